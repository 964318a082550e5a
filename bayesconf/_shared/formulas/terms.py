"""A checked formula's design matrix, with what each of its columns means."""

import logging
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import formulae
import numpy as np
import pandas as pd

from bayesconf._shared.formulas.syntax import BRACKETS, CODINGS, MATHS, Formula

# It counts the rows with a missing value, in words that read as if the others were dropped.
logging.getLogger("formulae").setLevel(logging.WARNING)


class Part(NamedTuple):
    """What one factor of a term stands for in one of the term's columns."""

    #: In words, as what an outcome is higher or lower for.
    where: str
    #: What it is the effect of, or "" if it picks a level and compares nothing.
    subject: str
    #: The SD of a number's values, or None for labels.
    sd: float | None = None
    #: For a column of labels, its name and its levels as text, with any reference first.
    column: str = ""
    levels: tuple[str, ...] = ()


class Meaning(NamedTuple):
    """What a column of a design matrix is made of."""

    #: Its term's factors as the formula spells them, and the table's columns in those.
    factors: tuple[str, ...]
    columns: frozenset[str]
    parts: tuple[Part, ...]

    @property
    def compared(self) -> list[Part]:
        """The parts that compare something. An intercept has none, and an interaction several."""
        return [part for part in self.parts if part.subject]


class Evaluated(NamedTuple):
    """A row for each row of a table, and a column for each term, named as Bambi names it."""

    matrix: pd.DataFrame
    meanings: list[Meaning]
    #: Returns the matrix for other rows, with any centre, scale or basis as in the first table.
    at: Callable[[pd.DataFrame], np.ndarray]


def evaluate_terms(
    formula: Formula, table: pd.DataFrame, functions: Mapping[str, Callable] | None = None
) -> Evaluated:
    """Return a formula's terms for a table, given any further ``functions`` that it calls."""
    try:
        with np.errstate(all="ignore"):
            text, known = formula.with_named_brackets, MATHS | {BRACKETS: lambda values: values}
            known |= functions or {}
            common = formulae.design_matrices(text, table, "pass", extra_namespace=known).common
        matrix = common.as_dataframe().astype(float).set_axis(table.index)
        matrix.columns = [_plain(x) for term in common.terms.values() for x in _bambi_names(term)]
    except Exception as error:  # formulae's errors share no narrower class.
        raise ValueError(
            f"The formula {formula.text!r} cannot be evaluated: {error!r}. Check its functions, "
            "and that each column holds only numbers or only text."
        ) from error
    meanings = []
    for term in common.terms.values():
        factors = getattr(term, "components", [])
        names, columns = tuple(_plain(x.name) for x in factors), frozenset(_columns_of(term))
        meanings += [Meaning(names, columns, parts) for parts in product(*map(_parts, factors))]

    def at(rows: pd.DataFrame) -> np.ndarray:
        with np.errstate(all="ignore"):
            return common.evaluate_new_data(rows).design_matrix.astype(float)

    return Evaluated(matrix, meanings, at)


def _plain(name: str) -> str:
    return name.replace(BRACKETS, "")


def _columns_of(part: Any) -> set[str]:
    # formulae lists a quoted argument as a nameless variable, and a coding as a variable too.
    return set(part.var_names) - {"", *CODINGS}


def _bambi_names(term: Any) -> list[str]:
    """Bambi puts an interaction's levels after its name, and formulae after each part."""
    if term.kind == "interaction" and term.levels:
        return [f"{term.name}[{level}]" for level in term.levels]
    return term.labels


def _parts(factor: Any) -> list[Part]:
    """Say what each of a factor's columns compares."""
    name = _plain(factor.name)
    if factor.kind == "numeric" and factor.value.dtype == bool:
        return [Part(f"where {name} is True than where it is False", name)]
    if factor.kind == "numeric":
        sds = np.atleast_1d(factor.value.std(axis=0))
        return [
            Part(f"for each unit of {x}", x, y)
            for x, y in zip(map(_plain, factor.labels), sds, strict=True)
        ]
    contrasts, name = factor.contrast_matrix, " and ".join(sorted(_columns_of(factor)))
    if factor.spans_intercept:
        return [Part(f"where {name} is {level}", "") for level in contrasts.labels]
    at_zero = [factor.levels[x] for x in np.flatnonzero(~contrasts.matrix.any(axis=1))]
    than, other = (
        (f"where it is {at_zero[0]}", at_zero[0]) if at_zero else ("on average", "average")
    )
    levels = tuple(dict.fromkeys(map(str, [*at_zero, *factor.levels])))
    return [
        Part(
            f"where {name} is {x} than {than}", f"{name} ({x} against {other})", None, name, levels
        )
        for x in contrasts.labels
    ]
