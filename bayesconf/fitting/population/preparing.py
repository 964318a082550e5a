"""From a study and its formulas to all that the population's model is made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import Source, as_list, listing, number_ids
from bayesconf.data.accuracy import near_chance, reversed_scales
from bayesconf.data.conditions import split_conditions
from bayesconf.data.design import build_design
from bayesconf.data.formulas import (
    Terms,
    evaluate_formula,
    formula_columns,
    number_conditions,
    sort_columns,
)
from bayesconf.data.links import Link
from bayesconf.data.sensitivity import reference_strengths
from bayesconf.data.sequence import LAST_RESPONSE, LAST_TIME
from bayesconf.data.slopes import covariate_sds, slope_parts, slopes_among
from bayesconf.data.subjects import Subject, left_out_table, split_subjects, without_trials
from bayesconf.data.times import with_shared_deadline
from bayesconf.fitting.batch import fit_each
from bayesconf.fitting.kinds import kind_of
from bayesconf.fitting.population.cells import CellFit, CellSettings, fit_cell
from bayesconf.fitting.population.summaries import CONFIDENCE, OF_CHOICES
from bayesconf.fitting.settings import choose_transducer
from bayesconf.models.mechanisms import UNEQUAL
from bayesconf.models.observers import ObserverLike, is_simulated, resolve
from bayesconf.models.population import Population
from bayesconf.models.structure import Structure
from bayesconf.reading.checks.scale import refuse_quantile_levels
from bayesconf.reading.coding import ranking
from bayesconf.reading.responses import signed_responses
from bayesconf.reading.scale import VALUE, Levels, rating_values
from bayesconf.reading.study import Reading, Study, checked_study
from bayesconf.results.population import by_cell

type Effects = Mapping[str, str] | str | None

FEWEST_PEOPLE = 3
#: Cells' errors average out in a population, so each needs fewer draws than an evidence does.
CELL_TOLERANCE = 0.03
#: What a timed observer has in place of the parameters of signal detection.
IN_A_DIFFUSION = "Sensitivity is drift, and a bias toward one choice is start or drift_bias."


@dataclass(frozen=True)
class Prepared:
    """The model's data, and every field of a ``PopulationFit`` but its draws."""

    population: Population
    fields: dict[str, Any]


def cell_settings(observer: ObserverLike, **options: Any) -> CellSettings:
    """Return the settings of each cell's fit."""
    mechanism = resolve(observer)
    exact = not is_simulated(mechanism, options["likelihood"])
    tolerance = max(CELL_TOLERANCE, kind_of(mechanism).tolerance) if exact else None
    options["metacognitive_noise"] = bool(options["metacognitive_noise"])
    return CellSettings([observer], tolerance=tolerance, **options)


def prepare(
    source: Source,
    settings: CellSettings,
    effects: Effects,
    by: str | Sequence[str] | None,
    levels: Levels,
    reading: Reading = None,
    n_jobs: int = -1,
    folder: PathLike | None = None,
) -> Prepared:
    """Divide a study into cells, and fit each. The arguments are those of ``fit_population``."""
    own = list(settings.mechanisms[0].priors)
    if settings.metacognitive_noise:
        own.append("noise")
    formulas = _formulas(effects, settings.kind.questions or own or ["sigma"])
    named, asked = formula_columns(formulas.values()), [] if by is None else as_list(by)
    study = settings.kind.prepare(checked_study(source, levels, reading, [*named, *asked]))
    study = replace(study, ranked=ranking(study.ranked, study.trials["strength"]))
    settings = _as_asked(settings, formulas)
    study, between = settings.modelled(study, [*named, *asked])
    for name in [*between, *slopes_among(study.columns)]:
        terms_of = [formulas[name]] if formulas.get(name, "1") != "1" else []
        formulas[name] = " + ".join(dict.fromkeys(terms_of + between.get(name, []))) or "1"
    cells, members, design = _divide(study, formula_columns(formulas.values()), asked)
    conditions, linear = design["conditions"], settings.transducer == "linear"
    settings = _for_study(settings, study, members)
    structure = settings.structure(build_design(np.array([1, 1]), np.array([1, 2])))
    links, unasked = _links(settings, structure, formulas)
    sensitivity = next(iter(links))
    # A faulty formula is better found before the wait.
    needs_signal = [x for x in links if _needs_signal(x, sensitivity, structure)]
    terms = _terms(formulas, cells, members, conditions, needs_signal)
    for name in (x for x in (CONFIDENCE, *OF_CHOICES) if x in terms and terms[x].compares):
        _check_ratings(members, terms[name].compares_people)
    one_strength = _most_strengths(members) <= 1 and not (linear and sensitivity != "d_prime")
    references = reference_strengths(
        [one.trials["strength"].to_numpy() for one in members],
        cells["subject"],
        terms.get(sensitivity),
        "one strength" if one_strength else settings.transducer,
        sensitivity,
    )
    members = [replace(x, reference=float(y)) for x, y in zip(members, references, strict=True)]
    reversed_p = _reversed(members, cells["subject"])
    everyone = [*dict.fromkeys(one.id for one in members), *without_trials(study)]

    done = dict(fit_each(members, settings, n_jobs, folder, fit_cell, CellFit.load))
    cells, fits, failures = _fitted(cells, [done[place] for place in cells.index], conditions)
    members, fits = [members[place] for place in cells.index], [x.without(unasked) for x in fits]
    fits = [one.with_d_prime() for one in fits] if sensitivity == "d_prime" else fits
    terms = _terms(formulas, cells, members, conditions, needs_signal)
    condition, labels = number_conditions(cells, conditions)
    centres, constants, components = (
        np.array([getattr(x, y) for x in fits]) for y in ("centres", "log_constants", "components")
    )
    people = cells["subject"].to_numpy()
    population = Population(links, terms, people, condition, labels, centres, constants, components)

    checks = pd.DataFrame([fit.checks for fit in fits]).assign(reversed_p=reversed_p[cells.index])
    checks["blank"] = [not one.trials["strength"].any() for one in members]
    checks.insert(0, "trials", [len(one.trials) for one in members])
    for guessed in _at_chance(members, condition):
        untold = (x for x in structure.scalars[1:] if x not in structure.moving)
        checks.loc[guessed, [f"{x}_information" for x in untold]] = 0.0
    design |= {"effects": formulas, "links": {x: list(astuple(y)) for x, y in links.items()}}
    design |= {"needs_signal": needs_signal}
    fields = {
        "cells": cells.reset_index(drop=True),
        "checks": by_cell(checks, cells, conditions),
        "failures": failures,
        "left_out": left_out_table(study.left_out, everyone),
        "settings": _record(settings, structure, study, links) | design,
        "sessions": _sessions(members, fits),
    }
    return Prepared(population, fields)


def _formulas(effects: Effects, usual: Sequence[str]) -> dict[str, str]:
    """Return each parameter's formula. Without names, they are for the ``usual`` parameters."""
    effects = effects or "1"
    if isinstance(effects, str):
        return dict.fromkeys(usual, effects)
    if not isinstance(effects, Mapping) or not all(isinstance(x, str) for x in effects.values()):
        raise ValueError(
            f"effects={effects!r} must give a formula for each parameter, as in "
            "{'m_ratio': 'condition + anxiety'}."
        )
    return dict(effects)


def _needs_signal(name: str, sensitivity: str, structure: Structure) -> bool:
    """Tell whether a parameter means nothing where the strength is zero."""
    own = () if structure.mechanism.timed else structure.mechanism.priors
    return slope_parts(name)[0] in (sensitivity, "d_prime", "exponent", *own)


def _terms(
    formulas: Mapping[str, str],
    cells: pd.DataFrame,
    members: Sequence[Subject],
    conditions: list[str],
    needs_signal: Sequence[str],
) -> dict[str, Terms]:
    """Return each formula's terms for the cells that can show its parameter, by their place."""
    cells, terms = cells.reset_index(drop=True), {}
    for name, formula in formulas.items():
        own = cells[[name not in needs_signal or x.trials["strength"].any() for x in members]]
        found = evaluate_formula(formula, own.reset_index(drop=True), conditions)
        terms[name] = replace(found, matrix=found.matrix.set_axis(own.index))
    return terms


def _as_asked(settings: CellSettings, formulas: Mapping[str, str]) -> CellSettings:
    """Return the settings with what only a formula adds: each choice's own, and ``sd_ratio``."""
    mechanism = settings.mechanisms[0]
    own = [
        x for x in mechanism.priors if x != "sd_ratio" and mechanism.exact and not mechanism.timed
    ]
    names = [x for x in (CONFIDENCE, *own) if {f"{x}_1", f"{x}_2"} & {*formulas}]
    moved = [x for x in own if isinstance(settings.covariates, dict) and x in settings.covariates]
    if both := [x for x in names if x in formulas or x in moved]:
        raise ValueError(
            f"{both[0]} has a formula both as a whole and for one choice. Ask those in two fits."
        )
    each = tuple(x for x in names if x != CONFIDENCE)
    if "sd_ratio" in formulas and mechanism in UNEQUAL and settings.unequal_variance:
        settings = replace(settings, unequal_variance=True)
    return replace(settings, each_choice=each, rated_apart=CONFIDENCE in names)


def _check_ratings(members: Sequence[Subject], between: bool) -> None:
    """Refuse to compare mean ratings that were made equal, in each cell or in each person."""
    trials = pd.concat(
        [x.trials.assign(cell=place, person=x.id) for place, x in enumerate(members)]
    )
    if (trials[VALUE] == trials["confidence"]).all():
        for whose in ("cell", "person")[: 1 + between]:
            refuse_quantile_levels(trials["confidence"], trials[whose])


def _reversed(members: Sequence[Subject], subject: pd.Series) -> np.ndarray:
    """Return each cell's `reversed_scales`. A person may reverse it throughout, or in one cell."""
    cells, person = [x.trials for x in members], pd.factorize(subject)[0]
    whole = [x for _, x in pd.concat(cells).groupby(np.repeat(person, list(map(len, cells))))]
    return np.fmin(reversed_scales(cells), reversed_scales(whole)[person])


def _most_strengths(members: Sequence[Subject]) -> int:
    return max(int(np.count_nonzero(one.trials["strength"].unique())) for one in members)


def _for_study(settings: CellSettings, study: Study, members: Sequence[Subject]) -> CellSettings:
    """Return the settings with what depends on all the cells."""
    values, levels = rating_values(study.trials), np.arange(1.0, study.levels + 1)
    if (values != study.trials["confidence"]).any():
        levels = np.linspace(values.min(), values.max(), 2 * study.levels + 1)[1::2]
    return replace(
        settings,
        transducer=choose_transducer(settings.transducer, _most_strengths(members), study.ranked),
        several_strengths=any(one.trials["strength"].nunique() > 1 for one in members),
        ratings=tuple(levels.tolist()),
        unequal_variance=study.unequal_variance,
        covariate_sds=covariate_sds(one.trials for one in members),
    )


def _links(
    settings: CellSettings, structure: Structure, formulas: Mapping[str, str]
) -> tuple[dict[str, Link], list[int]]:
    """Return the links of what is pooled, sensitivity first, and the places of what is not.

    A summary is pooled only if it has a formula. So is d′, which then takes the place of σ.
    """
    links, timed = settings.links(structure), structure.mechanism.timed
    known = list(links) if timed else [*links, "d_prime"]
    if unknown := [name for name in formulas if name not in known]:
        raise ValueError(
            f"effects= names {listing(unknown)}, and {structure.mechanism.name!r} has "
            f"{listing(known, len(known))}. Name one of those, or another observer. "
            f"{IN_A_DIFFUSION if timed else ''}".strip()
        )
    if {"sigma", "d_prime"} <= {*formulas}:
        raise ValueError("sigma and d_prime are one parameter, turned over. Name one of them.")
    unasked = [x for x in settings.summaries(structure) if x not in formulas]
    places = [list(links).index(name) for name in unasked]
    if "d_prime" in formulas:
        sigma = links.pop("sigma")
        links = {"d_prime": replace(sigma, centre=float(np.log(2) - sigma.centre))} | links
    return {x: y for x, y in links.items() if x not in unasked}, places


def _divide(
    study: Study, named: list[str], by: list[Any]
) -> tuple[pd.DataFrame, list[Subject], dict[str, Any]]:
    """Return a row and the trials for each cell, by person, and what the columns are."""
    if (people := study.trials["subject"].nunique()) < FEWEST_PEOPLE:
        raise ValueError(
            f"A population needs at least {FEWEST_PEOPLE} people, and the trials have {people}. If "
            "there are more, name their column with read_trials(..., columns={'subject': ...})."
        )
    trials, conditions, traits = sort_columns(study.trials, named, by)
    _, parts = split_conditions(trials.assign(**{VALUE: rating_values(trials)}), conditions)
    study = replace(study, columns=tuple(dict.fromkeys([*study.columns, VALUE])))
    rows, members = [], []
    for part in parts.values():
        firsts = part.drop_duplicates("subject")
        order = np.argsort(number_ids(firsts["subject"])[0])
        rows.append(firsts.iloc[order][["subject", *conditions, *traits]])
        people = split_subjects(study, part)
        own = zip(people, with_shared_deadline([one.trials for one in people]), strict=True)
        members += [replace(one, trials=rows, others=pd.DataFrame()) for one, rows in own]
    cells = pd.concat(rows)
    order = np.argsort(number_ids(cells["subject"])[0], kind="stable")
    # Labels are shown in the order in which the table first has them.
    labels = (x for x in cells.columns[1:] if isinstance(cells[x].iloc[0], str))
    seen = {name: [*map(str, trials[name].unique())] for name in labels}
    design = {"conditions": conditions, "traits": traits, "order": seen}
    return cells.iloc[order].reset_index(drop=True), [members[x] for x in order], design


def _fitted(
    cells: pd.DataFrame, outcomes: list[CellFit | str], conditions: list[str]
) -> tuple[pd.DataFrame, list[CellFit], pd.DataFrame]:
    """Return the cells that were fitted with their fits, and why each other one was not."""
    failed = np.array([isinstance(one, str) for one in outcomes])
    failures = cells.loc[failed, ["subject", *conditions]].reset_index(drop=True)
    why = pd.Series([one for one in outcomes if isinstance(one, str)], dtype=str)
    failures.insert(failures.shape[1], "why", why, allow_duplicates=True)
    if 2 * failed.sum() >= len(cells) or cells["subject"][~failed].nunique() < FEWEST_PEOPLE:
        raise ValueError(
            f"Too few people could be fitted: {failed.sum()} of {len(cells)} fits failed. Subject "
            f"{listing(failures['subject'][:1])}: {why[0]}"
        )
    return cells[~failed], [one for one in outcomes if isinstance(one, CellFit)], failures


def _at_chance(cells: list[Subject], condition: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the cells of each condition in which people, taken together, may be guessing.

    One short session cannot show that, and its ratings then seem to limit the parameters.
    """
    for here in (condition == one for one in np.unique(condition)):
        if near_chance(pd.concat([cells[place].trials for place in np.flatnonzero(here)])):
            yield here


def _sessions(members: Sequence[Subject], fits: Sequence[CellFit]) -> xr.Dataset:
    """Return every cell's trials, with its real session first and its simulated ones after."""
    trials = pd.concat([one.trials for one in members])
    real = {"response": signed_responses(trials)}
    real |= {"rt": trials["rt"].to_numpy()} if "rt" in trials else {}
    kept = trials.filter(["target", "strength", VALUE, LAST_RESPONSE, LAST_TIME])
    variables: dict[Any, Any] = {x: ("trial", y.to_numpy()) for x, y in kept.items()}
    variables["cell"] = "trial", np.repeat(range(len(members)), [len(x.trials) for x in members])
    for name, values in real.items():
        drawn = np.hstack([getattr(one, name) for one in fits])
        variables[name] = ("session", "trial"), np.vstack([values.astype(drawn.dtype), drawn])
    return xr.Dataset(variables)


def _record(
    settings: CellSettings, structure: Structure, study: Study, links: Mapping[str, Link]
) -> dict[str, Any]:
    """Return the options as they were applied, in plain values."""
    record = {x: y for x, y in settings.record().items() if x not in ("observers", "proposal")}
    name, priors = structure.mechanism.name, structure.priors_in_words(study.levels)
    priors = {x: y for x, y in priors.items() if x in ("p", "steps")} | {
        x: f"{y.name} link on ({y.low:g}, {y.high:g}), centre {y.centre:.2f}, width {y.width:.2f}"
        for x, y in links.items()
    }
    applied = {
        "observer": name,
        "heavy_tailed": True,
        "timed": structure.mechanism.timed,
        "ranked": study.ranked,
        "levels": study.levels,
        "scale": study.scale,
        "ratings": list(settings.ratings),
        "version": version("bayesconf"),
        "priors": {name: priors},
    }
    return record | study.record | applied
