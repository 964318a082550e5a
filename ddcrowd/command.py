"""The ``ddcrowd`` command. Imports wait until they are needed, so ``--help`` answers at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import ddcrowd
from bayesconf._shared import console


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="ddcrowd", description="True labels and workers' accuracy from crowd labels and times."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    fit = commands.add_parser("fit", help="fit a file of labels")
    fit.add_argument("file", type=Path, help="task, worker, label and optionally rt; or an export")
    fit.add_argument("--features", type=Path, metavar="FILE", help="task, then a column a feature")
    fit.add_argument("--gold", type=Path, metavar="FILE", help="task and its known label")
    fit.add_argument("--layout", default="auto", help="long, wide, mturk, label-studio or toloka")
    fit.add_argument("--time-unit", choices=["s", "ms"], help="of the times (default: s)")
    fit.add_argument("--case-sensitive", action="store_true", help="'A' and 'a' are two classes")
    console.add_file_options(fit)
    fit.set_defaults(action=_fit)

    demo = commands.add_parser("demo", help="fit a simulated crowd, and compare with the truth")
    demo.set_defaults(action=_demo)
    for command in (fit, demo):
        command.add_argument(
            "--method", default="wiener", help="wiener (default), regularised, rescaled or svgpcr"
        )
        command.add_argument("--max-steps", type=int, default=3000, help="of ADVI (default: 3000)")
        console.add_output_options(command)

    paper = commands.add_parser("paper", help="run the paper's experiments, and print its Table 1")
    paper.add_argument("--repeats", type=int, default=10, help="of each experiment (default: 10)")
    paper.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    paper.set_defaults(action=_paper)
    return console.run(parser, argv)


def _fit(arguments: argparse.Namespace) -> None:
    names = ("layout", "time_unit", "case_sensitive", *console.FILE_OPTIONS)
    options = {name: getattr(arguments, name) for name in names}
    inputs = {
        path.resolve() for path in (arguments.file, arguments.features, arguments.gold) if path
    }
    tables = [arguments.csv / f"{name}.csv" for name in _tables()] if arguments.csv else []
    for path in filter(None, [arguments.out, arguments.report, *tables]):
        if path.resolve() in inputs:
            raise ValueError(f"{path} is an input file. Write to another path.")
    labels = ddcrowd.read_labels(arguments.file, columns=dict(arguments.column), **options)

    from ddcrowd.reading.tasks import read_features, read_gold

    shared = {"encoding": arguments.encoding, "decimal": arguments.decimal}
    features = read_features(arguments.features, **shared) if arguments.features else None
    gold = read_gold(arguments.gold, **shared) if arguments.gold else None
    _run(arguments, labels, features, gold)


def _demo(arguments: argparse.Namespace) -> None:
    crowd = ddcrowd.paper_experiment(1, step=None, random_seed=arguments.seed)
    print("A simulated crowd: the first experiment of Lalvani and Katsaggelos (2024).\n")
    fit = _run(arguments, crowd.labels, crowd.features)
    error = ((fit.workers[crowd.workers.columns] - crowd.workers) ** 2).mean().dropna()
    errors = ", ".join(f"{value:.4f} for {name}" for name, value in error.items())
    print(f"\nAgainst the truth, {(fit.labels == crowd.truth).mean():.1%} of labels are right.")
    print(f"Mean squared error: {errors}.")


def _paper(arguments: argparse.Namespace) -> None:
    table = ddcrowd.paper_table(arguments.repeats, random_seed=arguments.seed)
    print(
        f"Table 1 of Lalvani and Katsaggelos (2024), as means over {arguments.repeats} repeats.\n"
    )
    print(table.to_string(float_format="{:.4f}".format, na_rep="–"))


def _run(
    arguments: argparse.Namespace, labels: object, features: object, gold: object = None
) -> "ddcrowd.CrowdFit":
    fit = ddcrowd.fit_crowd(
        labels, features, gold, arguments.method, arguments.seed, max_steps=arguments.max_steps
    )
    console.write_outputs(arguments, fit, {name: getattr(fit, name) for name in _tables()})
    print(fit.summary(most=200))
    return fit


def _tables() -> Sequence[str]:
    from ddcrowd.result import TABLES

    return TABLES
