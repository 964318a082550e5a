"""The ways to split a person's trials, and whether their responses differ between the parts.

A fit gives a person one sensitivity and one set of thresholds. Where those really differ between
blocks, conditions or stretches of time, the mixture can look like another observer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesconf.data.conditions import QUARTER, quarters
from bayesconf.data.design import response_categories, strength_groups
from bayesconf.reading.checks.columns import is_outcome
from bayesconf.reading.checks.rows import keeps_its_order
from bayesconf.reading.responses import has_signal

#: A column needs this many trials for each value on average, and a part needs as many.
FEWEST_TRIALS = 15
MOST_PARTS = 4
#: A split is worth fitting if the responses differ at the first level, or the stimuli at the
#: second: a fit can absorb a change that goes with the stimuli, as on a staircase.
SUSPECT_RESPONSES, SUSPECT_STIMULI = 0.05, 0.001


@dataclass(frozen=True)
class Split:
    """A column's parts, numbered for each trial, and the p-value of responding alike in all."""

    column: str
    parts: np.ndarray
    p_value: float
    suspect: bool


def find_splits(trials: pd.DataFrame, others: pd.DataFrame, expected: np.ndarray) -> list[Split]:
    """Test time, and each condition that was pooled. The most doubtful comes first.

    ``expected`` holds a fitted observer's probability of each response on each trial. What it
    leaves unexplained of the choice, its correctness and the rating is compared between parts, and
    so is the response time, if the trials hold one.
    """
    levels = expected.shape[1] // 2
    choice, rating = np.divmod(np.arange(2 * levels), levels)
    category = response_categories(trials, levels)
    side = (2 * trials["target"].to_numpy() - 3) * has_signal(trials)
    chose, rated = (score[category] - expected @ score for score in (choice, rating))
    residuals = _whitened(np.column_stack([chose, chose * side, rated, *_slowness(trials)]))
    stimuli = _whitened(np.column_stack([side, trials["strength"].rank()]))
    splits = []
    for column, values in _candidates(trials, others):
        p_value = _alike(residuals, values)
        suspect = p_value < SUSPECT_RESPONSES or _alike(stimuli, values) < SUSPECT_STIMULI
        parts = _merged(values, residuals)
        # Time is no condition to fit apart: covariates follow it.
        splits.append(
            Split(column, parts, p_value, suspect and parts.max() > 0 and column != QUARTER)
        )
    return sorted(splits, key=lambda split: split.p_value)


def _slowness(trials: pd.DataFrame) -> list[np.ndarray]:
    """Return each time's rank among trials of like strength, if there are times."""
    if "rt" not in trials:
        return []
    groups = strength_groups(trials["strength"].to_numpy())
    return [trials["rt"].groupby(groups).rank(pct=True).fillna(0.5).to_numpy()]


def _candidates(trials: pd.DataFrame, others: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Yield time, and each column that holds conditions, with its values numbered."""
    if len(trials) >= 4 * FEWEST_TRIALS and keeps_its_order(trials):
        yield QUARTER, quarters(others.reindex(trials.index)) - 1
    for column, entries in others.items():
        values = pd.factorize(entries.astype(str), use_na_sentinel=False)[0]
        few = 0 < values.max() < len(values) / FEWEST_TRIALS
        if few and column != QUARTER and not is_outcome(column, values, trials):
            yield str(column), values


def _whitened(scores: np.ndarray) -> np.ndarray:
    """Return as many uncorrelated, standardised combinations of the columns as there are."""
    basis, sizes, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return basis[:, sizes > 1e-6] * np.sqrt(len(scores))


def _means(scores: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts, sums = np.bincount(values), np.zeros((values.max() + 1, scores.shape[1]))
    np.add.at(sums, values, scores)
    return counts, sums / counts[:, None]


def _alike(scores: np.ndarray, values: np.ndarray) -> float:
    """Return the chi-squared p-value of whitened scores having one mean in all parts."""
    counts, means = _means(scores, values)
    freedom = (len(counts) - 1) * scores.shape[1]
    return float(chdtrc(freedom, counts @ (means**2).sum(axis=1))) if freedom else 1.0


def _merged(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Join values with like responses, until the parts are few and large enough to fit."""
    while values.max() > 0:
        counts, means = _means(scores, values)
        if len(counts) <= MOST_PARTS and counts.min() >= FEWEST_TRIALS:
            break
        if len(counts) > 8 * MOST_PARTS:  # Too many to compare in pairs: neighbours join first.
            values = values // 2
            continue
        # Ward's criterion. Once the parts are few, only the smallest is joined to another.
        cost = ((means[:, None] - means) ** 2).sum(axis=-1) / (1 / counts[:, None] + 1 / counts)
        np.fill_diagonal(cost, np.inf)
        if len(counts) <= MOST_PARTS:
            cost[np.arange(len(counts)) != counts.argmin()] = np.inf
        one, other = np.unravel_index(cost.argmin(), cost.shape)
        values = pd.factorize(np.where(values == one, other, values))[0]
    return values
