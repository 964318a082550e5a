"""The ``bayesconf`` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bayesconf
from bayesconf._shared import console

_FIT_OPTIONS = ("transducer", "likelihood", "proposal", "max_draws")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="bayesconf", description="Find how people compute confidence, from their trials."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo = commands.add_parser("demo", help="simulate a small study, fit it and compare observers")
    demo.set_defaults(action=_demo)
    console.add_output_options(demo)

    fit = commands.add_parser("fit", help="fit every subject of a table, and compare observers")
    fit.set_defaults(action=_fit)
    console.add_file_options(fit, "trials as CSV, TSV, Excel, Parquet or JSON")
    repeated: dict[str, Any] = {"type": console.pair, "action": "append", "default": []}
    add = fit.add_argument
    add("--where", **repeated, metavar="COLUMN=A,B", help="keep only these rows; may be repeated")
    add("--codes", **repeated, metavar="ROLE=A,B", help="what means 1 and 2 in target or choice")
    add("--screens", **repeated, metavar="COLUMN=A,B", help="the rows of the choice and the rating")
    add(
        "--levels",
        type=console.values,
        metavar="K|A,B,...",
        help="the number of levels, or their values",
    )
    add(
        "--ranked",
        type=lambda text: console.values(text) if "," in text else text,
        help="higher-is-easier, higher-is-harder, or labels from hardest to easiest: A,B,...",
    )
    add("--signed-confidence", action="store_true", help="if the sign of confidence is the choice")
    add("--by", action="append", metavar="COLUMN", help="fit its conditions apart; may be repeated")
    add("--observers", type=console.values, default="all", help="all, paper, or names: A,B,...")
    add("--transducer", choices=["auto", "linear", "power", "free"], default="auto")
    add("--metacognitive-noise", action="store_true", help="give every observer such noise")
    add("--noise-for", type=console.values, metavar="A,B", help="give it only to these")
    add("--likelihood", choices=["auto", "exact", "simulation"], default="auto")
    add("--proposal", choices=["adaptive", "paper"], default="adaptive")
    add("--max-draws", type=int, metavar="N", help="the most importance draws for one evidence")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one for each core)")
    add("--folder", help="keep each finished subject here, and resume from it")
    console.add_output_options(fit)
    with warnings.catch_warnings():  # The printed result says all that these would.
        warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
        return console.run(parser, argv)


def _demo(arguments: argparse.Namespace) -> int:
    print("Simulating the paper's design: 10 people who follow max, with 480 trials each.")
    print("This compares the paper's three observers; `bayesconf fit` enters all eleven.")
    print("The first run compiles the models, which takes a minute or so.\n", flush=True)
    trials = bayesconf.simulate("max", subjects=10, random_seed=arguments.seed)
    group = bayesconf.fit_group(trials, "paper", n_jobs=1, random_seed=arguments.seed)
    return _show(arguments, group)


def _fit(arguments: argparse.Namespace) -> int:
    from bayesconf.trials.reading import read_study

    levels = arguments.levels
    where: dict[str, list[str]] = {}
    for column, values in arguments.where:
        where.setdefault(column, []).extend(console.values(values))
    study = read_study(
        where=where,
        codes={role: console.values(values) for role, values in arguments.codes},
        screens={column: console.values(values) for column, values in arguments.screens},
        levels=int(levels[0]) if levels and len(levels) == 1 and levels[0].isdigit() else levels,
        ranked=arguments.ranked,
        signed_confidence=arguments.signed_confidence,
        by=arguments.by or [],
        **console.reading_options(arguments),
    )
    if not study.named:
        print(
            "The file has no column 'subject', so it is fitted as one person. If it holds several, "
            "name theirs with --column subject=NAME.\n"
        )
    result = bayesconf.fit_group(
        replace(study, named=True),
        arguments.observers,
        by=arguments.by,
        metacognitive_noise=arguments.noise_for or arguments.metacognitive_noise,
        n_jobs=arguments.jobs,
        folder=arguments.folder,
        random_seed=arguments.seed,
        **{name: getattr(arguments, name) for name in _FIT_OPTIONS},
    )
    return _show(arguments, result)


def _show(arguments: argparse.Namespace, result: Any) -> int:
    """Print and write a result. The status is 1 if any subject could not be fitted."""
    groups = list(result.values()) if hasattr(result, "by") else [result]
    tables = result.tables()
    try:
        alone = len(groups) == 1 and len(groups[0].subjects) == 1 and not groups[0].failures
        print(next(iter(groups[0].subjects.values())) if alone else result)
    finally:  # A closed pipe must not cost the result.
        console.write_outputs(arguments, result, tables)
    if failed := sum(len(group.failures) for group in groups):
        print(
            f"bayesconf: error: {failed} subjects could not be fitted; see above.", file=sys.stderr
        )
    return int(failed > 0)
