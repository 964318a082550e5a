"""The ``bayesconf`` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bayesconf
from bayesconf._shared.interface import console

_SWITCHES = {"auto": "auto", "yes": True, "no": False}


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
    _add_study_options(fit)
    add = fit.add_argument
    add("--by", action="append", metavar="COLUMN", help="fit its conditions apart; may be repeated")
    add(
        "--observers",
        type=console.values,
        default="all",
        help="all, paper, timed, or names: A,B,...",
    )
    add(
        "--noise-for",
        type=console.values,
        metavar="A,B",
        help="give only these metacognitive noise",
    )
    add("--proposal", choices=["adaptive", "paper"], default="adaptive")

    population = commands.add_parser(
        "population", help="find whether a parameter differs between conditions, groups or traits"
    )
    population.set_defaults(action=_population)
    _add_study_options(population)
    add = population.add_argument
    add(
        "--effects",
        action="append",
        default=[],
        metavar="PARAMETER=FORMULA",
        help="as in --effects 'm_ratio=condition + anxiety'; may be repeated",
    )
    add("--by", action="append", metavar="COLUMN", help="a further condition; may be repeated")
    add("--observer", default="itg", help="its name (default: itg, the model behind meta-d′)")
    add("--draws", type=int, default=500, metavar="N", help="for each of four chains")
    with warnings.catch_warnings():  # The printed result says all that these would.
        warnings.filterwarnings("ignore", category=UserWarning, module=__name__)
        return console.run(parser, argv)


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for reading trials, fitting them and writing the result."""
    console.add_file_options(parser, "trials as CSV, TSV, Excel, Parquet or JSON")
    repeated: dict[str, Any] = {"type": console.pair, "action": "append", "default": []}
    add = parser.add_argument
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
    add("--time-unit", choices=["s", "ms"], help="of response times, where that is unclear")
    add("--signed-confidence", action="store_true", help="if the sign of confidence is the choice")
    add(
        "--covariates",
        action="append",
        default=[],
        metavar="PARAMETER=FORMULA",
        help="as in --covariates 'confidence=lag(confidence) + pupil'; may be repeated. Or auto, "
        "for practice and history (the default of fit), or none",
    )
    add("--unequal-variance", choices=list(_SWITCHES), default="auto", help="of the two targets")
    add("--transducer", choices=["auto", "linear", "power", "free"], default="auto")
    add("--metacognitive-noise", action="store_true", help="give every observer such noise")
    add("--likelihood", choices=["auto", "exact", "simulation"], default="auto")
    add("--max-draws", type=int, metavar="N", help="the most importance draws for one fit")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one for each core)")
    add("--folder", help="keep each finished subject here, and resume from it")
    console.add_output_options(parser)


def _demo(arguments: argparse.Namespace) -> int:
    print("Simulating the paper's design: 10 people who follow max, with 480 trials each.")
    print("This compares the paper's three observers; `bayesconf fit` enters all eleven.\n")
    trials = bayesconf.simulate("max", subjects=10, random_seed=arguments.seed)
    group = bayesconf.fit_group(trials, "paper", n_jobs=1, random_seed=arguments.seed)
    return _show(arguments, group)


def _read(arguments: argparse.Namespace, by: list[str]) -> Any:
    from bayesconf.reading.study import read_study

    levels = arguments.levels
    where: dict[str, list[str]] = {}
    for column, values in arguments.where:
        where.setdefault(column, []).extend(console.values(values))
    return read_study(
        where=where,
        codes={role: console.values(values) for role, values in arguments.codes},
        screens={column: console.values(values) for column, values in arguments.screens},
        levels=int(levels[0]) if levels and len(levels) == 1 and levels[0].isdigit() else levels,
        ranked=arguments.ranked,
        signed_confidence=arguments.signed_confidence,
        time_unit=arguments.time_unit,
        by=by,
        **console.reading_options(arguments),
    )


def _fit_options(arguments: argparse.Namespace) -> dict[str, Any]:
    alike = ("by", "transducer", "likelihood", "max_draws", "folder")
    renamed = {"n_jobs": arguments.jobs, "random_seed": arguments.seed}
    renamed["unequal_variance"] = _SWITCHES[arguments.unequal_variance]
    if arguments.covariates in (["auto"], ["none"]):
        renamed["covariates"] = {"auto": "auto", "none": None}[arguments.covariates[0]]
    elif arguments.covariates:
        renamed["covariates"] = _formulas(arguments.covariates, "--covariates 'confidence=pupil'")
    return {name: getattr(arguments, name) for name in alike} | renamed


def _formulas(texts: list[str], example: str) -> dict[str, str]:
    formulas = {name.strip(): formula for name, _, formula in (x.partition("=") for x in texts)}
    if len(formulas) < len(texts) or not all(formulas.values()):
        raise ValueError(f"Give each parameter one formula, as in {example}.")
    return formulas


def _fit(arguments: argparse.Namespace) -> int:
    study = _read(arguments, arguments.by or [])
    if not study.named:
        print(
            "The file has no column 'subject', so it is fitted as one person. If it holds several, "
            "name theirs with --column subject=NAME.\n"
        )
    result: Any = bayesconf.fit_group(
        replace(study, named=True),
        arguments.observers,
        metacognitive_noise=arguments.noise_for or arguments.metacognitive_noise,
        proposal=arguments.proposal,
        **_fit_options(arguments),
    )
    groups = list(result.values()) if arguments.by else [result]
    failed = sum(len(group.failures) for group in groups)
    alone = len(groups) == 1 and len(groups[0].subjects) == 1 and not failed
    return _show(arguments, result, failed, *groups[0].subjects.values() if alone else ())


def _population(arguments: argparse.Namespace) -> int:
    from bayesconf.data.formulas import formula_columns

    effects = _formulas(arguments.effects, "--effects 'm_ratio=condition'")
    result = bayesconf.fit_population(
        _read(arguments, [*formula_columns(effects.values()), *(arguments.by or [])]),
        arguments.observer,
        effects,
        metacognitive_noise=arguments.metacognitive_noise,
        draws=arguments.draws,
        **_fit_options(arguments),
    )
    return _show(arguments, result, len(result.failures))


def _show(arguments: argparse.Namespace, result: Any, failed: int = 0, shown: Any = None) -> int:
    """Print a result, or the part to be shown, and write it. The status is 1 if any fit failed."""
    tables = result.tables()
    try:
        print(result if shown is None else shown)
    finally:  # A closed pipe must not cost the result.
        console.write_outputs(arguments, result, tables)
    if failed:
        print(f"bayesconf: error: {failed} fits failed; see above.", file=sys.stderr)
    return int(failed > 0)
