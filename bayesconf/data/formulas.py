"""From formulas and a study's columns to the matrices of a population model.

A *cell* is one person in one condition. A column that varies within people holds *conditions*, and
one that does not holds a *trait*, such as a group or a score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing
from bayesconf._shared.formulas.syntax import Formula
from bayesconf._shared.formulas.terms import Meaning, evaluate_terms
from bayesconf.data.conditions import MOST_CONDITIONS, QUARTER, check_predictor

#: Labels that vary within fewer of the people than this are taken for a trait with mistakes.
#: Numbers must vary within more, since a trait is more often a number than a condition is.
LABELS_VARY, NUMBERS_VARY = 0.2, 0.5
#: What is less than this, relative to the numbers that it comes from, is zero.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Terms:
    """One formula, evaluated for some cells."""

    #: Cells by terms, named as Bambi names them.
    matrix: pd.DataFrame
    meanings: list[Meaning]
    #: The terms that depend on conditions alone.
    within: list[str]

    @property
    def compares(self) -> bool:
        """Whether any term is a difference or a slope."""
        return any(meaning.compared for meaning in self.meanings)

    @property
    def compares_people(self) -> bool:
        """Whether any term depends on a group or a trait."""
        return len(self.within) < self.matrix.shape[1]

    def weights(self, indicators: np.ndarray) -> np.ndarray:
        """Return the matrix that takes the cells' means to the effects.

        ``indicators`` is cells by conditions. Those that the formula leaves out are held equal, and
        averaged over.
        """
        matrix, (terms, _) = self.matrix.to_numpy(), orthonormal(self.matrix.to_numpy())
        # A group with conditions of its own is a contrast of conditions, like a term within people.
        apart = terms - indicators @ (indicators.T @ terms / indicators.sum(axis=0)[:, None])
        sizes, axes = np.linalg.eigh(apart.T @ apart / len(terms))
        within = terms @ axes[:, sizes < ROUNDING]
        rest = orthonormal(np.column_stack([within, indicators]))[0][:, within.shape[1] :]
        return regression(np.column_stack([matrix, rest]))[0][: matrix.shape[1]]


def formula_columns(formulas: Iterable[str]) -> list[str]:
    """Return the columns that some formulas name, in the order in which they do."""
    return list(dict.fromkeys(name for text in formulas for name in Formula(text).columns))


def sort_columns(
    trials: pd.DataFrame, named: list[str], by: list[Any]
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Return the trials with these columns as they were spelled, and the conditions and traits."""
    table, conditions, traits = Table(trials), list[str](), list[str]()
    declared = [table.find(name) for name in by]
    named = [*named, *(x for x in by if x not in named and _is_new(table, x, named))]
    for name in named:
        if name == QUARTER and QUARTER not in trials:
            conditions.append(name)
            continue
        column = table.require(name, "Correct effects= or by=, or merge it into the trials.")
        if column in ("subject", "target", "choice", "confidence"):
            raise ValueError(
                f"{name!r} is part of what the observer explains, so it cannot be an effect or a "
                "condition. Name conditions, groups and traits. For one choice, give a formula to "
                "confidence_1, m_ratio_2 or the like."
            )
        trials = trials.assign(**{str(name): trials[column]})
        check_predictor(name, trials[column], trials["subject"])
        if column == "strength" and trials[column].nunique() > MOST_CONDITIONS:
            raise ValueError(
                "There are too many strengths for each to be a condition. Ask for a slope on it, "
                "as in covariates={'confidence': 'strength * condition'}."
            )
        varies = _varies(name, trials[column], trials["subject"], column in declared)
        (conditions if varies else traits).append(str(name))
    return trials, conditions, traits


def _is_new(table: Table, name: Any, named: list[str]) -> bool:
    return table.find(name) is None or table.find(name) not in map(table.find, named)


def _check_numbers(name: str, values: pd.Series, subject: pd.Series) -> None:
    """Refuse a trait whose few words would make labels of all its numbers."""
    if values.dtype.kind not in "biuf":
        distinct = pd.Series(values.unique())
        words = distinct[pd.to_numeric(distinct, errors="coerce").isna()]
        if 0 < 3 * len(words) < len(distinct):
            raise ValueError(
                f"Column {name!r} holds numbers, but {listing(words)} for subject "
                f"{listing(subject[values.isin(words)].unique())}. Fill in the numbers or leave "
                f"those people out. If its values are labels, write C({name})."
            )


def _varies(name: str, values: pd.Series, subject: pd.Series, declared: bool) -> bool:
    """Tell a condition from a trait, and refuse a trait that is not constant within a person."""
    pairs = pd.DataFrame({"subject": subject, "value": values}).drop_duplicates()
    several = pairs.groupby("subject", observed=True).size() > 1
    if declared and not several.any():
        raise ValueError(
            f"by= takes conditions, and nobody has two values of {name!r}. Name a group or a trait "
            "in effects= alone."
        )
    if declared or not several.any():
        return declared
    if values.dtype.kind in "iuf":  # A design's levels are shared among people.
        shared = pairs["value"].value_counts().median() >= NUMBERS_VARY * len(several)
        if shared and several.mean() >= NUMBERS_VARY:
            return True
    elif several.mean() >= LABELS_VARY:
        return True
    who = several.index[several]
    raise ValueError(
        f"Column {name!r} is not constant within subject {listing(who)}: the first has "
        f"{listing(pairs['value'][pairs['subject'] == who[0]])}. A trait or a group needs one "
        "value for each person, so check how it was merged. If it is a condition that varies "
        "within people, name it in by= as well."
    )


def number_conditions(cells: pd.DataFrame, conditions: list[str]) -> tuple[np.ndarray, list[str]]:
    """Return each cell's condition as a number, and the conditions' labels."""
    if not conditions:
        return np.zeros(len(cells), dtype=np.int64), ["all"]
    number = cells.groupby(conditions, observed=True).ngroup().to_numpy(np.int64)
    examples = cells[conditions].iloc[np.unique(number, return_index=True)[1]]
    return number, [", ".join(map(str, row)) for row in examples.itertuples(index=False)]


def evaluate_formula(formula: str, cells: pd.DataFrame, conditions: list[str]) -> Terms:
    """Return a formula's terms for a table with a row for each cell."""
    checked = Formula(formula)
    names = checked.columns
    cells = as_used(checked, cells)
    checked.check_size(
        lambda x: cells[x].nunique() - 1 if x in checked.labels or cells[x].dtype.kind == "O" else 1
    )
    for name in (x for x in names if cells[x].nunique() == 1):
        raise ValueError(
            f"Column {name!r} is {listing(cells[name].unique())} for everyone who can be fitted, "
            f"so it has no effect to estimate. Remove it from {formula!r}."
        )
    matrix, meanings, _ = evaluate_terms(checked, cells)
    refuse_infinite_terms(checked, matrix, cells["subject"])
    if lost := list(matrix.columns.delete(orthonormal(matrix.to_numpy())[1])):
        raise ValueError(
            f"In {formula!r}, the effect of {listing(lost)} cannot be told from those before it: "
            "the columns go together, or nobody has that combination. Remove a term."
        )
    within = [
        x for x, y in zip(matrix.columns, meanings, strict=True) if y.columns <= {*conditions}
    ]
    between = matrix.groupby(cells["subject"], observed=True).nunique().max() == 1
    if between.sum() >= (people := cells["subject"].nunique()):
        raise ValueError(
            f"{formula!r} has {between.sum()} terms that differ only between people, and there "
            f"are {people} people. It needs more people than that. Is a trait being read as text?"
        )
    return Terms(matrix, meanings, within)


def refuse_infinite_terms(formula: Formula, matrix: pd.DataFrame, subject: pd.Series) -> None:
    """Refuse a term that is not finite on some row, such as the log of 0."""
    for term in matrix.columns[~np.isfinite(matrix).all()]:
        who = listing(subject[~np.isfinite(matrix[term])].unique())
        raise ValueError(f"{term} is not finite for subject {who}. Change {formula.text!r}.")


def as_used(formula: Formula, cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells with a formula's columns in the types that it takes them as."""
    return cells.assign(**{name: _as_used(formula, name, cells) for name in formula.columns})


def _as_used(formula: Formula, name: str, cells: pd.DataFrame) -> pd.Series:
    """Return a column as labels, as truth values, or as floats, whatever type it was stored in."""
    values = cells[name]
    if isinstance(values.dtype, pd.CategoricalDtype) and name not in formula.computed:
        return values.cat.remove_unused_categories()
    values = pd.Series(values.tolist(), values.index)
    kind = values.dtype.kind
    if name not in formula.labels:
        _check_numbers(name, values, cells["subject"])
    if kind not in "biuf" and name in formula.computed:
        raise ValueError(
            f"{formula.text!r} computes with {name!r}, which holds {listing(values.unique(), 3)}. "
            "Make the column numbers."
        )
    if kind not in "biuf":
        return values.astype(str)
    as_it_is = name in formula.labels or (kind == "b" and name not in formula.computed)
    return values if as_it_is else values.astype(float)


def orthonormal(columns: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return orthogonal columns of mean square 1, and the given column that added each."""
    basis, added = np.empty((len(columns), 0)), list[int]()
    for place, column in enumerate(columns.T):
        rest = column
        for _ in range(2):  # Twice, to stay orthogonal where a trait lies far from zero.
            rest = rest - basis @ (rest @ basis) / len(columns)
        if (size := np.sqrt(np.mean(rest**2))) > ROUNDING * np.abs(column).max():
            basis, added = np.column_stack([basis, rest / size]), [*added, place]
    return basis, added


def regression(columns: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return the matrix that takes a vector to its least-squares coefficients, and their columns.

    A column that those before it span has none.
    """
    basis, added = orthonormal(columns)
    return np.linalg.solve(basis.T @ columns[:, added], basis.T), added
