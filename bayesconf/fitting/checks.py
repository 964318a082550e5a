"""Posterior predictive checks: simulate a session again for each draw, and compare the counts."""

import numpy as np
import pandas as pd

from bayesconf.data.design import (
    Design,
    category_of,
    response_categories,
    signed_confidence,
    strength_groups,
)
from bayesconf.data.times import time_limits
from bayesconf.fitting.compiled import ModelValues
from bayesconf.kernels.moving import UNIFORMS, draw_moving_responses
from bayesconf.kernels.moving_timed import draw_sloped
from bayesconf.kernels.responses import draw_categories
from bayesconf.kernels.timed import draw_timed, timed_probabilities

#: Sessions are simulated a few at a time, with about this many trials in all.
TRIALS_AT_ONCE = 2**16
#: Times are counted between these quantiles, as is usual for a diffusion.
TIME_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


def replicate_untimed(
    draws: ModelValues, design: Design, trials: pd.DataFrame, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Return a simulated ``response`` for each draw and trial, and the checks' p-values."""
    categories, drawn = draws.tables.shape[2], None
    if draws.moving:
        drawn, shape = np.empty((len(draws.tables), len(trials)), np.uint8), (UNIFORMS, len(trials))
        for draw, arguments in enumerate(draws.each_moving()):
            response = draw_moving_responses(*arguments, rng.random(shape))
            drawn[draw] = category_of(response, categories // 2)
    drawn, p_values = predictive_checks(draws.tables, design, trials, rng, drawn)
    signed = signed_confidence(np.arange(categories), categories // 2).astype(np.int8)
    return {"response": signed[drawn]}, p_values


def replicate_timed(
    draws: ModelValues, design: Design, trials: pd.DataFrame, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Return a simulated ``response`` and ``rt`` for each draw and trial, and the checks' p-values.

    Trials are counted by stimulus, response and bin of time. That table is too sparse to compare
    whole, so the check of all responses joins its three margins.
    """
    rt, levels = trials["rt"].to_numpy(), draws.tables.shape[2] // 2
    limits, edges, timed, group = (
        time_limits(trials),
        _time_edges(rt),
        rt > 0,
        _stimulus_groups(trials),
    )
    shape = (group.max() + 1, 2 * levels, len(edges) + 1)  # The last bin is for no time.
    order = np.lexsort((timed, trials["strength"], trials["target"]))
    shown = design.stimuli[order], design.blend[order]
    exposure = np.zeros((2, shape[0], draws.tables.shape[1]))
    np.add.at(exposure, (timed[:, None] * 1, group[:, None], design.stimuli), design.blend)

    def margins(counts: np.ndarray) -> list[np.ndarray]:
        by_choice = counts.reshape(len(counts), shape[0], 2, levels, -1).sum(axis=3)
        return [by_choice.sum(axis=3), by_choice, counts.sum(axis=3), counts.sum(axis=1)]

    def counted(category: np.ndarray, time: np.ndarray) -> np.ndarray:
        bins = np.where(timed, np.searchsorted(edges, time), len(edges))
        places = np.ravel_multi_index((group, category, bins), shape)
        return np.bincount(places, minlength=np.prod(shape)).reshape(shape)

    response, times = (np.empty((len(draws.tables), len(rt)), x) for x in (np.int8, np.float32))
    moving, counts = draws.each_moving(), []
    for draw, observer in enumerate(zip(*timed_observer(draws, design), strict=True)):
        if draws.moving:
            response[draw], times[draw] = draw_sloped(*observer, limits, *next(moving), rng)
        else:
            response[draw, order], times[draw, order] = draw_timed(*observer, limits, *shown, rng)
        below = timed_probabilities(*observer, limits, edges)[0]
        within = exposure[1] @ np.diff(below, axis=0, prepend=0)
        expected = np.dstack([*within, exposure[0] @ below[-1]])
        counts.append([counted(category_of(response[draw], levels), times[draw]), expected])
    simulated, expected = np.swapaxes(counts, 0, 1)
    expected = _recentred(expected, simulated) if draws.moving else expected
    actual = counted(response_categories(trials, levels), rt)[None]
    choices, speeds, ratings, by_rating = map(_excess, *map(margins, (simulated, actual, expected)))
    checks = {
        "predictive_p": speeds + ratings + by_rating,
        "psychometric_p": choices,
        "chronometric_p": speeds,
    }
    return {"response": response, "rt": times}, {x: np.mean(y >= 0) for x, y in checks.items()}


def timed_observer(draws: ModelValues, design: Design) -> tuple[np.ndarray, ...]:
    """Return the timed kernels' first four arguments, each with a row for every draw."""
    drifts = draws.parameters[:, :1] * draws.signal / design.reference
    weights = np.tile(design.weights, (len(drifts), 1, 1))
    given = drifts, weights, draws.variables["rating_shares"], draws.parameters[:, 1:]
    return tuple(np.array(x, order="C") for x in given)


def _time_edges(rt: np.ndarray) -> np.ndarray:
    """Return where each bin ends: halfway between two times, so that rounding moves none across."""
    distinct = np.unique(rt[rt > 0])
    quantiles = np.nanquantile(rt, TIME_QUANTILES, method="inverted_cdf")
    before = np.unique(np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 2))
    return np.r_[(distinct[before] + distinct[before + 1]) / 2, np.inf]


def _stimulus_groups(trials: pd.DataFrame) -> np.ndarray:
    """Number trials by target and strength. Without a signal, the targets are one stimulus."""
    target, strength = trials["target"].to_numpy(), trials["strength"].to_numpy()
    return 2 * strength_groups(strength) + np.where(strength > 0, target - 1, 0)


def predictive_checks(
    tables: np.ndarray,
    design: Design,
    trials: pd.DataFrame,
    rng: np.random.Generator,
    moved: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[str, float]]:
    """Return a simulated category for each draw and trial, and the p-values of the two checks.

    ``tables`` has shape (draws, stimuli, categories). Responses are counted by target and strength.
    With covariates, the sessions are those that were ``moved``, and see `_recentred`.
    """
    draws, n_stimuli, categories = tables.shape
    target, strength = trials["target"].to_numpy(), trials["strength"].to_numpy()
    group = _stimulus_groups(trials)
    shape = (group.max() + 1, categories)

    # Trials are drawn in the order of their stimuli, so that the table's order changes nothing.
    order = np.lexsort((strength, target))
    shown = design.stimuli[order], design.blend[order]

    def count(sessions: np.ndarray) -> np.ndarray:
        size = shape[0] * categories
        places = np.arange(len(sessions))[:, None] * size + group * categories + sessions
        return np.bincount(places.ravel(), minlength=len(sessions) * size).reshape(-1, *shape)

    drawn = np.empty((draws, len(trials)), np.uint8) if moved is None else moved
    simulated, step = np.empty((draws, *shape)), 1 + TRIALS_AT_ONCE // len(trials)
    for some in (slice(start, start + step) for start in range(0, draws, step)):
        if moved is None:
            drawn[some, order] = draw_categories(tables[some], *shown, rng)
        simulated[some] = count(drawn[some])
    exposure = np.zeros((shape[0], n_stimuli))
    np.add.at(exposure, (group[:, None], design.stimuli), design.blend)
    expected = exposure @ tables if moved is None else _recentred(exposure @ tables, simulated)
    counts = simulated, count(response_categories(trials, categories // 2)[None]), expected
    # The psychometric function alone: the same counts, summed over confidence.
    by_choice = np.repeat(np.eye(2), categories // 2, axis=0)
    return drawn, {
        "predictive_p": np.mean(_excess(*counts) >= 0),
        "psychometric_p": np.mean(_excess(*(x @ by_choice for x in counts)) >= 0),
    }


def _recentred(steady: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Return each draw's expected counts, given those that it has at the covariates' means."""
    return steady + (simulated - steady).mean(axis=0)


def _excess(simulated: np.ndarray, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return how much further each draw's simulated counts lie from expectation than the real ones.

    The distance is Freeman and Tukey's, Σ (√count − √expected)², which stays stable where counts
    are small. Both sessions have as many trials, so only its cross term differs.
    """
    gains = np.sqrt(actual) - np.sqrt(simulated)
    gains *= np.sqrt(np.maximum(expected, 0))
    return 2 * gains.reshape(len(gains), -1).sum(axis=1)
