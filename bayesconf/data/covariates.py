"""From formulas over single trials to a column for each slope."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing
from bayesconf._shared.formulas.syntax import LAG, RUNNING_MEAN, Formula
from bayesconf._shared.formulas.terms import Meaning, evaluate_terms
from bayesconf.data.conditions import check_predictor
from bayesconf.data.formulas import as_used, orthonormal, refuse_infinite_terms
from bayesconf.data.sequence import LAST_RESPONSE, LAST_TIME, History
from bayesconf.data.slopes import TRIALS_DONE, slope_name
from bayesconf.reading.checks.covariates import (
    refuse_response_among_terms,
    refuse_response_as_covariate,
)
from bayesconf.reading.responses import has_signal, is_right, signed_responses
from bayesconf.reading.scale import VALUE, rating_values
from bayesconf.reading.study import Study

type Formulas = Mapping[str, str]
#: By slope or parameter, the terms of a population's formula that the covariates' formulas imply.
type Between = dict[str, list[str]]

#: More slopes than this are more than importance sampling can integrate.
MOST_SLOPES = 20
RESPONSES = ("choice", "confidence", "correct", "rt")
#: Earlier responses, the count of trials and the stimulus cannot know a trial's own response.
_INNOCENT = (*RESPONSES, TRIALS_DONE, "target", "strength")


def in_sequence(trials: pd.DataFrame, times: Any = None) -> tuple[pd.DataFrame, History]:
    """Return the trials in order, with the columns that any formula may use, and their history."""
    right = np.where(has_signal(trials), is_right(trials), 0.5)
    table = trials.assign(correct=right, **{"rt": times} if isinstance(times, pd.Series) else {})
    history = History.of(table)
    table = table.iloc[history.rows].reset_index(drop=True)
    return table.assign(**{TRIALS_DONE: history.trials_done}), history


def with_context(study: Study, table: pd.DataFrame, history: History) -> Study:
    """Return the study with what checks and figures need: the last trial, and the ratings' unit."""
    columns, known = {}, history.known[history.person] & ("count" not in study.origins)
    if known.any():
        follows = known & (np.diff(history.stretch, prepend=0) == 0)
        last = {LAST_RESPONSE: np.where(follows, np.roll(signed_responses(table), 1), 0.0)}
        if "rt" in study.columns:
            last[LAST_TIME] = np.where(follows, np.roll(table["rt"], 1), np.nan)
        columns = {x: y[history.places] for x, y in last.items()}
    if ((values := rating_values(study.trials)) != study.trials["confidence"]).any():
        columns[VALUE] = values.to_numpy()
    return replace(study, trials=study.trials.assign(**columns), columns=(*study.columns, *columns))


def fit_numbers(table: pd.DataFrame, by: Collection[Any]) -> pd.Series:
    """Number the trials by their fit, which is of one person in one condition of ``by``."""
    keys = [table["subject"], *(table[x] for x in map(Table(table).find, by) if x is not None)]
    return table.groupby(keys, observed=True, dropna=False).ngroup()


def check_covariates(
    study: Study, formulas: Formulas, table: pd.DataFrame, history: History
) -> None:
    """Refuse a user's formulas if their columns are missing, out of order, or give answers away."""
    for text in formulas.values():
        formula = Formula(text, sequential=True)
        own = _spelled(formula, table)
        if _needs_order(formula) and ("count" in study.origins or not history.known.all()):
            who = table["subject"].unique()[~history.known | ("count" in study.origins)]
            raise ValueError(
                f"{text!r} needs the trials in the order in which they were done, and those of "
                f"subject {listing(who)} are counts, shuffled or sorted by the response. Give a "
                "row for each trial, with a column 'trial' that numbers all of a person's."
            )
        refuse_own_response(formula, table)
        others = [x for x in formula.columns if Table(table).find(x) not in _INNOCENT]
        for name in formula.columns:
            if name in formula.current or own[name].dtype.kind not in "biuf":
                check_predictor(name, own[name], own["subject"])
            if name in formula.current and name in others:
                refuse_response_as_covariate(name, own[name], table)
        matrix, meanings = term_values(formula, table, history)
        suspect = [x for x, y in zip(matrix, meanings, strict=True) if y.columns & {*others}]
        for term in suspect:
            refuse_response_as_covariate(term, matrix[term], table)
        if suspect:
            refuse_response_among_terms(text, matrix[suspect], table)


def _needs_order(formula: Formula) -> bool:
    return formula.looks_back or TRIALS_DONE in formula.columns


def refuse_own_response(formula: Formula, table: pd.DataFrame) -> None:
    """Refuse a formula that names a response of the same trial."""
    for name in formula.current:
        if Table(table).find(name) in RESPONSES:
            raise ValueError(
                f"{name!r} is the trial's own response, so it cannot be a covariate of it. For "
                f"the trial before, write lag({name})."
            )


def term_values(
    formula: Formula, table: pd.DataFrame, history: History
) -> tuple[pd.DataFrame, list[Meaning]]:
    """Return a formula's terms but the intercept, for the result of `in_sequence`."""
    table = as_used(formula, _spelled(formula, table))
    formula.check_size(lambda x: table[x].nunique() - 1 if table[x].dtype.kind == "O" else 1)
    functions: Any = {LAG: history.lag, RUNNING_MEAN: history.running_mean}
    matrix, meanings, _ = evaluate_terms(formula, table, functions)
    if "Intercept" not in matrix or matrix.shape[1] == 1:
        raise ValueError(
            f"The formula {formula.text!r} must name what a parameter follows, as in "
            "'lag(confidence) + pupil', and leave the intercept alone."
        )
    refuse_infinite_terms(formula, matrix, table["subject"])
    return matrix.iloc[:, 1:], meanings[1:]


def _spelled(formula: Formula, table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a formula's columns as that spells them."""
    remedy = "Correct covariates=, or merge it into the trials."
    return table.assign(**{x: table[Table(table).require(x, remedy)] for x in formula.columns})


def with_covariates(
    study: Study,
    formulas: Formulas,
    table: pd.DataFrame,
    history: History,
    by: Collection[Any],
    chosen: bool,
) -> tuple[Study, Between]:
    """Return the study with a column for each slope, and the terms that differ between its fits.

    The formulas see a person's whole sequence. If the user has not ``chosen`` them, people whose
    order is unknown stay steady, and a term that never varies is left out.
    """
    fit = fit_numbers(table, by)
    columns, between = {TRIALS_DONE: table[TRIALS_DONE]}, dict[str, list[str]]()
    for parameter, text in formulas.items():
        formula = Formula(text, sequential=True)
        matrix, meanings = term_values(formula, table, history)
        if not chosen:
            matrix = matrix.mul(history.known[history.person], axis=0)
        spread = _spelled(formula, table)[sorted(formula.current)].groupby(fit).nunique()
        fixed = set(spread.columns[spread.max() == 1])
        terms = dict(zip(matrix, meanings, strict=True))
        slopes = {x: y for x, y in terms.items() if not y.columns & fixed}
        for meaning in (y for x, y in terms.items() if x not in slopes):
            _add_between(between, parameter, meaning, slopes, fixed)
        centred = (matrix - matrix.groupby(fit).transform("mean"))[list(slopes)]
        kept = orthonormal(centred.to_numpy())[1]
        if chosen and (lost := list(centred.columns.delete(kept))):
            raise ValueError(
                f"In {text!r}, the slope on {listing(lost)} cannot be told from the terms before "
                "it, or it never varies. Remove that term."
            )
        columns |= {slope_name(parameter, term): matrix[term] for term in centred.columns[kept]}
    if len(columns) - 1 > MOST_SLOPES:
        raise ValueError(
            f"covariates= has {len(columns) - 1} slopes, and the limit is {MOST_SLOPES}. For items "
            "or other labels of many values, build a hierarchy on bayesconf.distributions."
        )
    rows = history.places
    trials = study.trials.assign(**{x: y.to_numpy()[rows] for x, y in columns.items()})
    return replace(study, trials=trials, columns=(*study.columns, *columns)), between


def _add_between(
    between: Between, parameter: str, term: Meaning, slopes: Mapping[str, Meaning], fixed: set[str]
) -> None:
    """Make a term such as ``pupil:group`` the effect of ``group`` on the slope of ``pupil``."""
    spelled = {
        x: f"`{x}`" if x in term.columns and not x.isidentifier() else x for x in term.factors
    }
    outer = [x for x, y in spelled.items() if {*Formula(y, sequential=True).columns} <= fixed]
    inner = set(term.factors) - set(outer)
    names = [slope_name(parameter, x) for x, y in slopes.items() if set(y.factors) == inner]
    if not outer or (inner and not names):
        raise ValueError(
            f"In the formula of {parameter}, {':'.join(term.factors)} joins {listing(fixed)} to a "
            "covariate that has no slope of its own. Write it like 'pupil * group'."
        )
    for name in names or [parameter]:
        between.setdefault(name, []).append(":".join(spelled[x] for x in outer))
