"""The ``ddcrowd`` command. Imports wait until they are needed, so ``--help`` answers at once."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ddcrowd
from bayesconf._shared.interface import console
from bayesconf._shared.interface.waiting import waiting

#: The lists to act on, which --csv writes in full.
LISTS = ("review", "relabel")
LABELS = "task, worker, label and optionally rt; or an export"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="ddcrowd", description="True labels and workers' accuracy from crowd labels and times."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    fit = commands.add_parser("fit", help="fit a file of labels")
    _add_reading_options(fit, LABELS)
    _add_fit_options(fit)
    fit.add_argument("--by", metavar="COLUMN", help="fit each question apart; usually 'question'")
    fit.set_defaults(action=_fit)

    score = commands.add_parser("score", help="label the next batch with a saved fit")
    score.add_argument("fit", type=Path, help="the file that fit --out wrote")
    _add_reading_options(score, "the new votes")
    score.add_argument("--csv", type=Path, metavar="FOLDER", help="write the labels and both lists")
    score.set_defaults(action=_score)

    rates = commands.add_parser("rates", help="print each class's share, by group")
    _add_reading_options(rates, f"a saved fit (.nc); or {LABELS}")
    _add_fit_options(rates)
    rates.add_argument(
        "--by",
        action="append",
        dest="groups",
        metavar="COLUMN",
        help="such as system; may be repeated",
    )
    rates.add_argument("--paired", metavar="COLUMN", help="of prompts, if it is not found")
    rates.add_argument("--mean", action="store_true", help="give the mean grade")
    rates.add_argument(
        "--population",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="of tasks like these (default, and always in a report), or of these alone",
    )
    rates.set_defaults(action=_rates, by=None)

    rank = commands.add_parser("rank", help="rank items from votes on which of two is better")
    console.add_file_options(rank, "left, right, winner, and optionally worker and prompt")
    rank.add_argument("--judges", nargs="+", metavar="WORKER", help="the language models")
    rank.add_argument("--control", nargs="+", metavar="FEATURE", help="to take out, such as length")
    rank.add_argument("--elo", action="store_true", help="show the scores on Elo's scale")
    rank.add_argument("--next", type=int, metavar="N", help="also list N pairs to compare next")
    console.add_output_options(rank)
    rank.set_defaults(action=_rank)

    demo = commands.add_parser("demo", help="fit a simulated crowd, and compare with the truth")
    demo.set_defaults(action=_demo)
    for command in (fit, rates, demo):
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


def _add_reading_options(parser: argparse.ArgumentParser, holding: str) -> None:
    console.add_file_options(parser, holding)
    parser.add_argument(
        "--layout",
        default="auto",
        help="long, wide, wide-by-worker, mturk, label-studio, toloka, prodigy or argilla",
    )
    parser.add_argument(
        "--time-unit", choices=["s", "ms", "mixed"], help="of the times (default: s)"
    )
    parser.add_argument("--case-sensitive", action="store_true", help="'A' and 'a' are two classes")
    parser.add_argument(
        "--features", type=Path, metavar="FILE", help="task, then a column a feature"
    )
    parser.add_argument("--features-sheet", metavar="SHEET", help="if it is not that of --sheet")


def _add_fit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gold", type=Path, metavar="FILE", help="task and its known label")
    parser.add_argument("--gold-sheet", metavar="SHEET", help="if it is not that of --sheet")
    parser.add_argument(
        "--gold-sample",
        choices=["auto", "random", "chosen"],
        default="auto",
        help="how the gold tasks were picked; only random ones measure accuracy",
    )
    parser.add_argument("--reviewers", nargs="*", metavar="WORKER", help="who had the last word")
    parser.add_argument(
        "--judges", nargs="+", metavar="WORKER", help="the models, where people define the truth"
    )
    parser.add_argument(
        "--multilabel", action=argparse.BooleanOptionalAction, help="a task may have several labels"
    )
    parser.add_argument(
        "--ordered",
        nargs="*",
        metavar="QUESTION",
        help="the labels are grades, as numbers; with several questions, those of these",
    )


def _fit(arguments: argparse.Namespace) -> None:
    _spare_the_inputs(arguments, [*_tables(), *LISTS])
    _show(arguments, _fitted(arguments))


def _score(arguments: argparse.Namespace) -> None:
    from ddcrowd.reading.tasks import read_features

    _spare_the_inputs(arguments, ["tasks", "probabilities", "annotators", "doubts", *LISTS])
    fit = _loaded(arguments.fit)
    several = fit.settings["multilabel"]
    ticks = list(fit.probabilities)
    votes = _votes(arguments, graded=True, multilabel=several, case_sensitive=True, ticks=ticks)
    batch = fit.next_batch(votes, _beside(arguments, "features", read_features))
    try:
        print(batch)
        if not arguments.csv:
            print("\nGive --csv FOLDER to write the labels, and both lists in full.")
    finally:
        names = ("tasks", "probabilities", "annotators", "doubts", *LISTS)
        console.write_outputs(arguments, batch, {name: _table(batch, name) for name in names})


def _rates(arguments: argparse.Namespace) -> None:
    from bayesconf._shared.interface.display import block_text
    from ddcrowd.wording.rates import can_compare, rate_blocks

    _spare_the_inputs(arguments, ["rates", "differences"])
    saved = Path(arguments.file[0]).suffix == ".nc"
    fitting = ("gold", "features", "reviewers", "judges", "ordered", "multilabel")
    if saved and (arguments.file[1:] or any(getattr(arguments, x) is not None for x in fitting)):
        raise ValueError("A saved fit takes no more files or options of a fit. Give its labels.")
    fit = _loaded(arguments.file[0]) if saved else _fitted(arguments)
    rates = fit._rates(fit._design(arguments.groups, arguments.paired), arguments.mean)
    tables = {"rates": rates.table(arguments.population)}
    if arguments.csv and can_compare(rates):
        tables["differences"] = rates.differences(arguments.population)
    try:
        blocks = [
            "\n".join(fit.account),
            *rate_blocks(rates, arguments.population, None),
            fit.notes,
        ]
        print("\n\n".join(block_text(block) for block in blocks if block))
    finally:
        console.write_outputs(arguments, fit, tables, by=arguments.groups)


def _rank(arguments: argparse.Namespace) -> None:
    from bayesconf._shared.interface.display import Rows, block_text
    from ddcrowd.results.ranking import TABLES
    from ddcrowd.wording.ranking import RankingWording

    _spare_the_inputs(arguments, [*TABLES, "doubts", "next_pairs"])
    reading = console.reading_options(arguments)
    options = {"judges": arguments.judges, "control": arguments.control}
    ranking = ddcrowd.fit_pairs(
        reading.pop("source"), reading=reading, random_seed=arguments.seed, **options
    )
    tables = ranking.tables() | ({"scores": ranking.elo} if arguments.elo else {})
    blocks = list(RankingWording(ranking, ranking._doubts, arguments.elo).blocks())
    if arguments.next:
        tables["next_pairs"] = ranking.next_pairs(arguments.next).rename_axis("order")
        blocks += ["Compare these next:", Rows(tables["next_pairs"], {"gain": ".2%"})]
    try:
        print("\n\n".join(block_text(block) for block in blocks if block))
    finally:
        console.write_outputs(arguments, ranking, tables, elo=arguments.elo)


def _loaded(path: Path) -> Any:
    if isinstance(fit := ddcrowd.load(path), Mapping):
        raise ValueError(f"{path} holds several questions. Fit and save the one that you want.")
    if isinstance(fit, ddcrowd.Ranking):
        raise ValueError(
            f"{path} holds a ranking of pairs, and this command takes a fit of labels."
        )
    return fit


def _fitted(arguments: argparse.Namespace) -> Any:
    ordered = True if arguments.ordered == [] else arguments.ordered
    options = {
        x: getattr(arguments, x) for x in ("by", "gold_sample", "reviewers", "judges", "multilabel")
    }
    return _run(arguments, *_inputs(arguments), ordered=ordered, **options)


def _spare_the_inputs(arguments: argparse.Namespace, tables: Sequence[str]) -> None:
    for name in tables if arguments.csv else ():
        console.spare_the_inputs(arguments, arguments.csv / f"{name}.csv")


@waiting("Reading the labels")
def _votes(arguments: argparse.Namespace, question: str | None = None, **options: Any) -> Any:
    from ddcrowd.reading.labels import read_votes

    given = {name: getattr(arguments, name) for name in ("layout", "time_unit", "case_sensitive")}
    options = given | console.reading_options(arguments) | options
    if question not in (None, "question"):
        options["columns"] = {**options["columns"], "question": question}
    return read_votes(**options, every_question=question is not None)


def _inputs(arguments: argparse.Namespace) -> tuple[object, object, object]:
    """Return the votes, the features and the gold."""
    from ddcrowd.reading.questions import gold_by_question
    from ddcrowd.reading.tasks import read_features, read_gold, read_ticked_gold

    several = bool(arguments.multilabel)
    votes = _votes(
        arguments, arguments.by, graded=arguments.ordered is not None, multilabel=several
    )
    read_known: Callable[..., object] = read_gold
    if several:
        read_known = partial(read_ticked_gold, classes=votes.table["question"].unique())
    if arguments.by:
        read_known = partial(gold_by_question, questions=votes.by_question())
    features = _beside(arguments, "features", read_features)
    return votes, features, _beside(arguments, "gold", read_known)


def _beside(arguments: argparse.Namespace, name: str, read: Callable[..., object]) -> object:
    """Read the gold or the features, with the file options that suit that file."""
    if (path := getattr(arguments, name)) is None:
        return None
    sheet = getattr(arguments, f"{name}_sheet")
    own = {"encoding": arguments.encoding, "decimal": arguments.decimal, "sheet": sheet}
    try:
        return read(
            path, **own | {"sheet": sheet or arguments.sheet}, separator=arguments.separator
        )
    except ValueError as error:
        with suppress(ValueError):  # The sheet or the separator may be the labels' alone.
            return read(path, **own)
        raise ValueError(f"--{name}: {error}") from error


def _demo(arguments: argparse.Namespace) -> None:
    crowd = ddcrowd.paper_experiment(1, step=None, random_seed=arguments.seed)
    print("A simulated crowd: the first experiment of Lalvani and Katsaggelos (2024).\n")
    _show(arguments, fit := _run(arguments, crowd.labels, crowd.features))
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
    arguments: argparse.Namespace,
    labels: object,
    features: object,
    gold: object = None,
    **options: Any,
) -> Any:
    return ddcrowd.fit_crowd(
        labels,
        features,
        gold,
        arguments.method,
        arguments.seed,
        max_steps=arguments.max_steps,
        **options,
    )


def _show(arguments: argparse.Namespace, fit: Any) -> None:
    try:
        print(fit)
    finally:  # A closed pipe must not cost the files, nor a full disk the printed result.
        tables = {name: _table(fit, name) for name in (*_tables(), *LISTS)}
        console.write_outputs(arguments, fit, tables)


def _table(fit: Any, name: str) -> Any:
    import pandas as pd

    if isinstance(fit, Mapping):
        return pd.concat({key: _table(one, name) for key, one in fit.items()}, names=["question"])
    return getattr(fit, f"to_{name}")() if name in LISTS else getattr(fit, name)


def _tables() -> Sequence[str]:
    from ddcrowd.results.saving import TABLES

    return [*TABLES, "doubts"]
