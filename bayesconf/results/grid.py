"""The reference grid: the combinations of a study's columns at which its means are given.

Every mean, contrast and effect is a weighted sum of the cells' expected values, on the link's
scale. This module finds the weights.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import as_list, listing
from bayesconf._shared.formulas.syntax import Formula
from bayesconf._shared.formulas.terms import Meaning, evaluate_terms
from bayesconf.data.formulas import (
    ROUNDING,
    Terms,
    as_used,
    evaluate_formula,
    number_conditions,
    regression,
)

type At = Mapping[str, Any] | None

#: A trait with no more numbers than this is shown at each. Another is at its mean, and ± its SD.
MOST_LEVELS = 6
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Grid:
    """One formula in one study. ``order`` has each column of labels in the user's order."""

    cells: pd.DataFrame
    conditions: list[str]
    formula: str
    order: Mapping[str, Sequence[str]]

    @cached_property
    def indicators(self) -> np.ndarray:
        """Cells by conditions, with a 1 where a cell is in one."""
        number, labels = number_conditions(self.cells, self.conditions)
        return np.eye(len(labels))[number]

    @cached_property
    def columns(self) -> list[str]:
        """Those that the means can be given by: the formula's, and then any other condition."""
        return list(dict.fromkeys([*self._formula.columns, *self.conditions]))

    @cached_property
    def terms(self) -> Terms:
        """The formula's terms."""
        return evaluate_formula(self.formula, self.cells, self.conditions)

    @cached_property
    def _terms_at(self) -> Callable[[pd.DataFrame], np.ndarray]:
        """The terms for other rows. It cannot be pickled, so no result or model may keep a grid."""
        return evaluate_terms(self._formula, as_used(self._formula, self.cells)).at

    @cached_property
    def _formula(self) -> Formula:
        return Formula(self.formula)

    def is_number(self, column: str, most: int = MOST_LEVELS) -> bool:
        """Tell whether a column is a trait with more than so many numbers, and no labels."""
        values, numeric = self.cells[column], self.cells[column].dtype.kind in "iuf"
        labels = column in self.conditions or column in self._formula.labels
        return numeric and not labels and values.nunique() > most

    def values(self, column: str, shown: bool = True) -> list[Any]:
        """Return a column's values in the user's order. If averaged over, a number has its mean."""
        values = self.cells[column]
        if self.is_number(column, MOST_LEVELS if shown else 2):
            people = values[~self.cells["subject"].duplicated()]
            steps = np.array([-1, 0, 1] if shown else [0])
            return list(
                dict.fromkeys(
                    (people.mean() + steps * people.std()).clip(*people.agg(["min", "max"]))
                )
            )
        distinct = values.drop_duplicates().sort_values().tolist()
        if column not in self.order or isinstance(values.dtype, pd.CategoricalDtype):
            return distinct
        return sorted(distinct, key=lambda x: self.order[column].index(str(x)))

    def coded_order(self, column: str) -> list[Any] | None:
        """Return a column's values in the order that gives the formula's effects their signs."""
        parts = (part for meaning in self.terms.meanings for part in meaning.parts)
        levels = next((part.levels for part in parts if part.column == column), ())
        values = self.values(column)
        if not set(map(str, values)) <= set(levels):
            return None
        return sorted(values, key=lambda x: levels.index(str(x)))

    def means(self, by: Sequence[str], at: At = None) -> tuple[pd.DataFrame, np.ndarray]:
        """Return each combination of some columns, and its weights. Others are averaged evenly."""
        chosen = {x: self.values(x, x in by) for x in self.columns}
        chosen |= {x: self._chosen(x, as_list(y)) for x, y in (at or {}).items()}
        places = _crossed({x: range(len(y)) for x, y in chosen.items()})
        rows = self._rows(chosen, places)
        examples = self.cells.iloc[self.indicators.argmax(axis=0)]
        matches = np.ones((len(rows), len(examples)), bool)
        for column in self.conditions:
            matches &= rows[column].to_numpy(object)[:, None] == examples[column].to_numpy(object)
        design = np.column_stack([self._design(rows), matches])
        whole = np.column_stack([self.terms.matrix, self.indicators])
        weights, added = regression(whole)
        # There is no mean for conditions that nobody did, or that only another group did.
        missed = (design[:, added] @ (weights @ whole) - design) / np.abs(whole).max(axis=0)
        real = matches.any(axis=1) & (np.abs(missed).max(axis=1) < np.sqrt(ROUNDING))
        if not real.any():
            raise ValueError(
                f"Nobody has those values of {listing(self.columns)} together. Name each trait "
                "that decides the conditions in by=, or choose other values with at=."
            )
        real = _comparable(places, real, by)
        group = places[real].groupby(list(by)).ngroup().to_numpy() if by else np.zeros(real.sum())
        averaged = pd.DataFrame(design[real][:, added]).groupby(group).mean().to_numpy()
        keys = rows[real].iloc[np.unique(group, return_index=True)[1]][list(by)]
        return keys, averaged @ weights

    def effects(self) -> Iterator[tuple[list[int], np.ndarray, list[str]]]:
        """Yield each term's places, its effects' weights, and the columns they are averaged over.

        A coefficient is the effect where the other columns of its interactions are zero. Leaving
        those interactions out, in an even design, gives the average effect that papers report.
        """
        meanings, weights = self.terms.meanings, self.terms.weights(self.indicators)
        for factors in dict.fromkeys(one.factors for one in meanings):
            own = [x for x, y in enumerate(meanings) if y.factors == factors and y.compared]
            above = [x for x, y in enumerate(meanings) if set(factors) < set(y.factors)]
            if own and not above:
                yield own, weights[own], []
            elif own:
                varied = {x for place in above for x in meanings[place].columns}
                design = self._even_design(varied)
                order = [*own, *(x for x in range(len(meanings)) if x not in own + above)]
                fitted = regression(design[:, order])[0] @ design
                over = [x for x in self.columns if x in varied - meanings[own[0]].columns]
                yield own, fitted[: len(own)] @ weights, over

    def _even_design(self, varied: set[str]) -> np.ndarray:
        """Return the terms at every combination of these columns. A number has everyone's."""
        people = self.cells.drop_duplicates("subject")
        chosen = {
            x: self.values(x, shown=False)[: None if x in varied else 1] for x in self.columns
        }
        numbers = [x for x in self.columns if x in varied and self.is_number(x, 2)]
        places = _crossed(
            {x: range(len(y)) for x, y in chosen.items()}
            | {"subject": range(len(people) if numbers else 1)}
        )
        chosen |= {x: people[x].tolist() for x in numbers}
        return self._design(
            self._rows(chosen, places.assign(**dict.fromkeys(numbers, places["subject"])))
        )

    def _rows(self, chosen: Mapping[str, list[Any]], places: pd.DataFrame) -> pd.DataFrame:
        def column(name: str) -> pd.Series:
            dtype = float if self.is_number(name, 1) else self.cells[name].dtype
            return pd.Series(chosen[name], dtype=dtype).take(places[name]).set_axis(places.index)

        return pd.DataFrame({name: column(name) for name in chosen}, places.index)

    def _design(self, rows: pd.DataFrame) -> np.ndarray:
        # Beside the cells, the rows' columns get the types and the levels that those had.
        both = pd.concat([self.cells, rows], ignore_index=True)
        design = self._terms_at(as_used(self._formula, both))[len(self.cells) :]
        if not np.isfinite(design).all():
            raise ValueError(f"{self.formula!r} is not finite at those values. Change at=.")
        return design

    def _chosen(self, column: str, wanted: list[Any]) -> list[Any]:
        if self.is_number(column, 1):
            if wanted and np.isfinite(pd.to_numeric(pd.Series(wanted), errors="coerce")).all():
                return list(dict.fromkeys(map(float, wanted)))
            raise ValueError(f"at= must give {column!r} numbers, and not {wanted!r}.")
        known = self.values(column)
        if not wanted or any(x not in known for x in wanted):
            raise ValueError(f"at= gives {column!r} {wanted!r}, and it has {listing(known, 12)}.")
        return list(dict.fromkeys(wanted))


def unit_of(meaning: Meaning) -> float:
    """Return the change in a term that counts as one step: a label's, or two SDs of a number."""
    return prod(1.0 if part.sd is None else 2 * part.sd for part in meaning.compared)


def _comparable(places: pd.DataFrame, real: np.ndarray, by: Sequence[str]) -> np.ndarray:
    """Return the real rows whose other columns have values that go with every value of ``by``.

    Means that were averaged over unlike conditions would differ by those. Where no values are
    shared, the columns are nested, and every real row counts.
    """
    shown, rest = (
        np.unique(x.to_numpy(int), axis=0, return_inverse=True)[1]
        for x in (places[list(by)], places.drop(columns=by))
    )
    shared = np.bincount(rest, real)[rest] == len(np.unique(shown[real]))
    return real & shared if shared.any() else real


def _crossed(values: Mapping[str, range]) -> pd.DataFrame:
    """Return a row for each combination of these values."""
    if prod(map(len, values.values())) > MOST_ROWS:
        raise ValueError(
            f"{listing(values)} have over {MOST_ROWS:,} combinations. Choose some with at=."
        )
    columns = (pd.DataFrame({name: one}) for name, one in values.items())
    return reduce(lambda x, y: x.merge(y, how="cross"), columns, pd.DataFrame(index=[0]))
