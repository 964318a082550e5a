"""The ways to split a person's trials, and whether their responses differ between the parts.

A fit gives a person one sensitivity and one set of thresholds. Where those really differ between
blocks, conditions or stretches of time, the mixture can look like another observer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesconf._shared.files import header_key
from bayesconf.conditions import QUARTER, quarters
from bayesconf.design import response_cells

#: A column needs this many trials for each value on average, and a part needs as many.
FEWEST_TRIALS = 15
MOST_PARTS = 4
#: A split is worth fitting if the responses differ at the first level, or the stimuli at the
#: second: a fit can absorb a change that goes with the stimuli, as on a staircase.
SUSPECT_RESPONSES, SUSPECT_STIMULI = 0.05, 0.001
#: A column follows from others if they leave this share of the errors of guessing it.
DETERMINED = 0.2
_OUTCOME = (
    r"^(is)?(acc|accuracy|correct|error|slider)$|^(rt|resp|conf|rating)|(rt|accuracy|correct"
    r"|response|choice|confidence|rating)\d*$|^(reaction|decision)time"
)


@dataclass(frozen=True)
class Split:
    """A column's parts, numbered for each trial, and the p-value of responding alike in all."""

    column: str
    parts: np.ndarray
    p_value: float
    suspect: bool


def find_splits(trials: pd.DataFrame, others: pd.DataFrame, expected: np.ndarray) -> list[Split]:
    """Test each condition that was pooled, and time. The most doubtful comes first.

    ``expected`` holds a fitted observer's probability of each response on each trial. What it
    leaves unexplained of the choice, its correctness and the rating is compared between parts.
    """
    levels = expected.shape[1] // 2
    choice, rating = np.divmod(np.arange(2 * levels), levels)
    cell = response_cells(trials, levels)
    side = ((2 * trials["target"] - 3) * (trials["strength"] > 0)).to_numpy()
    chose, rated = (score[cell] - expected @ score for score in (choice, rating))
    residuals = _whitened(np.column_stack([chose, chose * side, rated]))
    stimuli = _whitened(np.column_stack([side, trials["strength"].rank()]))
    splits = []
    for column, values in _candidates(trials, others):
        p_value = _alike(residuals, values)
        suspect = p_value < SUSPECT_RESPONSES or _alike(stimuli, values) < SUSPECT_STIMULI
        parts = _merged(values, residuals)
        splits.append(Split(column, parts, p_value, suspect and parts.max() > 0))
    return sorted(splits, key=lambda split: split.p_value)


def _candidates(trials: pd.DataFrame, others: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Yield time, and each column that holds conditions, with its values numbered."""
    responses = trials.groupby(["target", "choice", "confidence"]).ngroup().to_numpy()
    strength = np.ceil(20 * trials["strength"].rank(pct=True)).to_numpy(int)
    stimuli = 2 * strength + trials["target"].to_numpy()
    # Rows that are sorted by the response have lost their order in time.
    in_order = all(_interleaved(trials[role].to_numpy()) for role in ("choice", "confidence"))
    if in_order and len(trials) >= 4 * FEWEST_TRIALS:
        yield QUARTER, quarters(others.reindex(trials.index)) - 1
    for column, cells in others.items():
        values = pd.factorize(cells.astype(str), use_na_sentinel=False)[0]
        if not 0 < values.max() < len(values) / FEWEST_TRIALS or column == QUARTER:
            continue
        outcome = re.search(_OUTCOME, header_key(column))
        restated = _follows(values, responses) or _follows(values, stimuli)
        if not (outcome or (restated and _interleaved(values))):
            yield str(column), values


def _interleaved(values: np.ndarray) -> bool:
    """Tell values that change from row to row from values in long runs."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return bool(np.mean(values[1:] != values[:-1]) >= DETERMINED * (1 - shares @ shares))


def _follows(values: np.ndarray, keys: np.ndarray) -> bool:
    counts = np.zeros((keys.max() + 1, values.max() + 1))
    np.add.at(counts, (keys, values), 1)
    errors = len(values) - counts.max(axis=1).sum()
    return bool(errors <= DETERMINED * (len(values) - counts.sum(axis=0).max()))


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
