"""An observer's variables and thresholds over a plane, which a result keeps for its figures."""

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from bayesconf.data.design import Design
from bayesconf.fitting.checks import timed_observer
from bayesconf.fitting.compiled import ModelValues
from bayesconf.kernels.accumulation import (
    BOUNDARY,
    FAST_GUESS,
    FIRST_DELAY,
    LAPSE,
    NON_DECISION,
    RANGE,
    START,
)
from bayesconf.kernels.points import quasi_random_points
from bayesconf.kernels.simulation import list_stimuli, sense
from bayesconf.kernels.timed import draw_timed, evidence_thresholds
from bayesconf.models.mechanisms import Mechanism

GRID_POINTS, QUANTILE_POINTS = 48, 6_000
LIKELY_TIMES = (0.005, 0.98)


def signal_regions(
    mechanism: Mechanism, draws: ModelValues, design: Design, rng: np.random.Generator
) -> xr.Dataset:
    """Map the observer's variables and thresholds over the signal plane, at the posterior mean.

    A result keeps this so that it can be drawn without the observer's code. Further noises are at
    zero, and the variables are averaged over the stimuli that could have given the two signals.
    """
    parameters, signal = draws.parameters.mean(axis=0), draws.signal.mean(axis=0)
    p = draws.variables["p"].mean(axis=0)
    stimuli = list_stimuli(design.strengths, signal, design.weights)
    each = QUANTILE_POINTS // len(stimuli)
    points = quasi_random_points(len(stimuli), each, mechanism.noises, rng)
    sensed, weights = (
        sense(stimuli, parameters[0], points),
        design.weights.clip(1e-300).reshape(-1, 1),
    )
    mass = (points[0] * weights).ravel()

    def quantiles(variable: np.ndarray, weights: np.ndarray, below: np.ndarray) -> np.ndarray:
        order = np.argsort(variable)
        return np.interp(below * weights.sum(), np.cumsum(weights[order]), variable[order])

    decision = float(
        quantiles(mechanism.variables(sensed, stimuli, parameters, 0.0)[0], mass, p[0].sum())
    )
    pooled = mechanism.variables(sensed, stimuli, parameters, decision)
    thresholds = [
        quantiles(pooled[1 + choice], mass * chosen, np.cumsum(p[choice])[:-1] / p[choice].sum())
        for choice, chosen in enumerate([pooled[0] <= decision, pooled[0] >= decision])
    ]
    axis = np.linspace(-2 * parameters[0], signal.max() + 2 * parameters[0], GRID_POINTS)
    first, second = (x.ravel() for x in np.meshgrid(axis, axis))
    grid = np.vstack([first, second, np.zeros((mechanism.noises, first.size))])
    fields = mechanism.variables(np.tile(grid, len(stimuli)), stimuli, parameters, decision)
    mean, seen = stimuli[:, 2:3], np.where(stimuli[:, :1] == 1, first, second)
    likely = softmax(np.log(weights) + mean * (2 * seen - mean) / parameters[0] ** 2, axis=0)
    with np.errstate(invalid="ignore"):  # A user's variable may be infinite.
        fields = (fields.reshape(3, *likely.shape) * likely).sum(axis=1)
    fields = fields.reshape(3, GRID_POINTS, GRID_POINTS)
    return xr.Dataset(
        {
            "axis": ("point", axis),
            "signal": ("level", signal),
            "decision": (("second", "first"), fields[0] - decision),
            "confidence": (("choice", "second", "first"), fields[1:]),
            "thresholds": (("choice", "threshold"), np.array(thresholds)),
        }
    )


def time_regions(
    mechanism: Mechanism, draws: ModelValues, design: Design, rng: np.random.Generator
) -> xr.Dataset:
    """Map the evidence that each threshold needs at each decision time, at the posterior mean.

    The times span the decisions that are likely, and ``boundary`` is each choice's own distance.
    """
    observer = timed_observer(draws, design)
    drifts, weights, shares, parameters = (x.mean(axis=0) for x in observer)
    evidence, log_times = evidence_thresholds(drifts, weights, shares, parameters)
    steady = parameters.copy()
    steady[[NON_DECISION, RANGE, LAPSE, FAST_GUESS]] = steady[FIRST_DELAY:] = 0
    limits = np.array([1.0, np.inf, np.inf])
    _, drawn = draw_timed(
        drifts, weights, shares, steady, limits, design.stimuli, design.blend, rng
    )
    earliest, latest = np.quantile(drawn, LIKELY_TIMES)
    times = np.linspace(earliest, latest, GRID_POINTS)
    start = parameters[START]
    return xr.Dataset(
        {
            "time": ("point", times),
            "boundary": ("choice", parameters[BOUNDARY] * np.array([start, 1 - start])),
            "thresholds": (
                ("choice", "threshold", "point"),
                CubicSpline(log_times, evidence, axis=-1)(np.log(times)),
            ),
        }
    )
