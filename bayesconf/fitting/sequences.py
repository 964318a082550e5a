"""Simulated people whose parameters follow covariates, their own earlier responses among them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing
from bayesconf._shared.formulas.syntax import Formula
from bayesconf.data.covariates import RESPONSES, in_sequence, refuse_own_response, term_values
from bayesconf.data.design import Design
from bayesconf.data.slopes import TRIALS_DONE, slope_name, slope_parts
from bayesconf.fitting.kinds import kind_of
from bayesconf.fitting.settings import movable
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.observers import is_simulated
from bayesconf.models.structure import Moves

type Slopes = Mapping[tuple[str, str], float]

#: A response depends on the earlier ones, so all are drawn again until none changes. The pull of a
#: response fades within a few dozen trials, and so does what is left wrong after so many passes.
MOST_PASSES = 50


class Person(NamedTuple):
    """An observer in a design, with the mean signal at its strengths and the parameters' values."""

    mechanism: Mechanism
    design: Design
    signal: np.ndarray
    values: Mapping[str, Any]

    def respond(self, rng: np.random.Generator, moves: Moves | None = None) -> dict[str, Any]:
        """Return the columns of one session's responses."""
        drawn = kind_of(self.mechanism).session(*self, rng, moves)
        response = drawn.pop("response")
        return {"choice": (response > 0) + 1, "confidence": np.abs(response), **drawn}

    def moves(self, slopes: Mapping[str, float], covariates: pd.DataFrame) -> Moves | None:
        """Return what moves this person: those of the slopes that their observer can have."""
        mechanism = self.mechanism
        own = {x: y for x, y in slopes.items() if slope_parts(x)[0] in movable(mechanism)}
        options = "linear", self.values.get("noise") is not None, is_simulated(mechanism, "auto")
        structure = kind_of(mechanism).structure(mechanism, *options, slopes=dict.fromkeys(own, 1))
        columns = covariates[list(own)].to_numpy(float)
        return Moves(structure, np.array([*own.values()]), columns) if own else None


def with_unknown_columns(
    trials: pd.DataFrame, formulas: Mapping[str, str], rng: np.random.Generator
) -> pd.DataFrame:
    """Return the trials with a standard normal column for each that the formulas lack."""
    named = (x for text in formulas.values() for x in Formula(text, sequential=True).columns)
    known = Table(trials.assign(**dict.fromkeys([*RESPONSES, TRIALS_DONE], 0)))
    lacking = [name for name in dict.fromkeys(named) if known.find(name) is None]
    return trials.assign(**{name: rng.normal(size=len(trials)) for name in lacking})


def follow_covariates(
    people: Sequence[Person],
    trials: pd.DataFrame,
    formulas: Mapping[str, str],
    slopes: Slopes,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return these people's trials, one person's after another's, with their responses."""
    parsed = {x: Formula(text, sequential=True) for x, text in formulas.items()}
    if not all(isinstance(key, tuple) and len(key) == 2 for key in slopes):
        raise ValueError(f"slopes={slopes!r} must name each as (parameter, term).")
    given = {slope_name(*key): float(value) for key, value in slopes.items()}
    seeds = rng.integers(2**63, size=len(people))
    ends = np.cumsum([0, *(len(one.design.blend) for one in people)])

    def respond(slopes: Mapping[str, float], covariates: pd.DataFrame) -> pd.DataFrame:
        each = (
            one.respond(np.random.default_rng(seed), one.moves(slopes, covariates.iloc[start:end]))
            for one, seed, (start, end) in zip(people, seeds, pairwise(ends), strict=True)
        )
        return pd.concat(map(pd.DataFrame, each), ignore_index=True)

    drawn = respond({}, trials)
    for _ in range(MOST_PASSES):
        table, history = in_sequence(trials.assign(**drawn))
        columns: dict[str, np.ndarray] = {}
        for parameter, formula in parsed.items():
            refuse_own_response(formula, table)
            terms = term_values(formula, table, history)[0].iloc[history.places]
            columns |= {slope_name(parameter, x): y.to_numpy() for x, y in terms.items()}
        if unknown := [name for name in given if name not in columns]:
            raise ValueError(
                f"slopes= names {listing(unknown)}, and covariates= gives {listing(columns, 20)}. "
                "Write each as (parameter, term)."
            )
        covariates = pd.DataFrame(columns)[list(given)]
        if fixed := list(
            covariates.columns[covariates.groupby(trials["subject"]).nunique().max() == 1]
        ):
            raise ValueError(
                f"The term of {listing(fixed)} varies within nobody, so it moves nothing. Simulate "
                "each group by itself, with its own parameters."
            )
        before, drawn = drawn, respond(given, covariates)
        if np.allclose(before, drawn):
            break
    return trials.assign(**drawn)
