"""How good the labels are, as gold or the truth measures it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.strata import design_effects, error_correlation
from ddcrowd.results.rate_design import RateDesign

#: A label is sure above the first probability, and doubtful below the second.
SURE, DOUBTFUL = 0.95, 0.8


class Estimate(NamedTuple):
    """A measured value, with its 90% interval."""

    value: float
    lower: float
    upper: float


def share_right(
    right: pd.Series, weights: np.ndarray | None = None, blank: float = 0.0
) -> Estimate:
    """Return an accuracy with its Jeffreys interval. ``blank`` more tasks may be right or wrong."""
    weights = np.ones(len(right)) if weights is None else weights
    hits, misses = weights @ right, weights @ ~right
    either = np.array([0, blank])
    ends = betaincinv(hits + either + 0.5, misses + either[::-1] + 0.5, ENDS)
    return Estimate(hits / (hits + misses), *ends)


def mean_error(errors: np.ndarray, weights: np.ndarray) -> Estimate:
    """Return a mean absolute error in grades, with Student's interval."""
    mean, size = np.average(errors, weights=weights), weights.sum()
    # One imagined error of a grade keeps a flawless sample from having no interval.
    spread = np.sqrt((weights @ (errors - mean) ** 2 + 1) / (size + 1))
    half = stdtrit(max(size - 1, 1), ENDS[1]) * spread / np.sqrt(size)
    return Estimate(mean, max(mean - half, 0), mean + half)


def gold_weights(right: pd.Series, design: RateDesign) -> tuple[np.ndarray, float]:
    """Return what each random gold task counts for, and what the blank ones do together."""
    sampling, answered = design.sampling, design.answered
    errors = np.sqrt(2) * (right - right.mean()).to_numpy()[:, None]
    correlation = error_correlation(errors, sampling.prompt[answered])
    weights = sampling.weights / design_effects(sampling.prompt, sampling.asked, correlation)
    return weights[answered], weights[~answered].sum()
