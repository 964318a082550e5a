"""From an observer's posterior draws to what a result keeps of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from bayesconf.design import Design, signed_confidence, strength_groups
from bayesconf.fitting.compiled import Draws
from bayesconf.kernels.responses import discrepancy, replay
from bayesconf.kernels.simulation import list_stimuli, quasi_random_points, sense
from bayesconf.mechanisms import Mechanism
from bayesconf.models.observer import Structure

#: Draws are dealt into chains that come from separate importance draws, so R-hat compares these.
CHAINS = 4
GRID_POINTS, QUANTILE_POINTS = 48, 6_000


def posterior_tree(
    structure: Structure,
    draws: Draws,
    design: Design,
    trials: pd.DataFrame,
    rng: np.random.Generator,
) -> tuple[xr.DataTree, dict[str, float]]:
    """Return the ArviZ DataTree of some draws, and the p-values of its predictive checks.

    It has the model's free variables and the data behind their priors, without which PyMC would
    draw them anew.
    """
    count, _, cells = draws.tables.shape
    levels = cells // 2
    target, strength, choice, confidence = (
        trials[name].to_numpy() for name in ("target", "strength", "choice", "confidence")
    )
    observed = (choice - 1) * levels + confidence - 1
    drawn, checks = predictive_checks(draws.tables, design, trials, rng)

    sample = {"chain": np.arange(CHAINS), "draw": np.arange(count // CHAINS)}
    axes = {"p": {"choice": np.arange(1, 3), "confidence": np.arange(1, levels + 1)}}
    axes["d_prime"] = {"strength": design.knots}
    axes["cells"] = {"cell": np.arange(cells)}
    axes["steps"] = {"step": np.arange(len(design.knots) - 1)}
    by_trial = {"trial": np.arange(len(trials))}

    def dataset(arrays: Mapping[str, tuple[np.ndarray, dict[str, np.ndarray]]]) -> xr.Dataset:
        variables, coords = {}, dict[str, np.ndarray]()
        for name, (array, dims) in arrays.items():
            variables[name] = (list(dims), array.reshape([len(axis) for axis in dims.values()]))
            coords |= dims
        return xr.Dataset(variables, coords, {"inference_library": "bayesconf"})

    def responses(array: np.ndarray, dims: dict[str, np.ndarray]) -> xr.Dataset:
        return dataset({"response": (array, dims | by_trial)})

    names = dict.fromkeys([*structure.parameters, *structure.free])
    posterior = {x: (draws.variables[x], sample | axes.get(x, {})) for x in names}
    log_prior = {
        x: (values, sample | (axes[x] if values.ndim > 1 else {}))
        for x, values in draws.log_priors.items()
    }
    constants: dict[str, Any] = {
        x: ([f"{x}_place"] * np.ndim(value), value) for x, value in draws.prior_data.items()
    }
    stimuli = dataset({"target": (target, by_trial), "strength": (strength, by_trial)})
    signed = signed_confidence(np.arange(cells), levels).astype(np.int8)
    tree = {
        "posterior": dataset(posterior),
        "log_likelihood": responses(draws.log_likelihood, sample),
        "log_prior": dataset(log_prior),
        "posterior_predictive": responses(signed[drawn], sample),
        "observed_data": responses(signed[observed], {}),
        "constant_data": stimuli.assign(constants),
    }
    return xr.DataTree.from_dict(tree), checks


def predictive_checks(
    tables: np.ndarray, design: Design, trials: pd.DataFrame, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, float]]:
    """Return a response for each of some draws' tables and each trial, and the checks' p-values."""
    count, levels = len(tables), tables.shape[2] // 2
    target, strength = trials["target"].to_numpy(), trials["strength"].to_numpy()
    observed = ((trials["choice"] - 1) * levels + trials["confidence"] - 1).to_numpy()
    by_strength = strength_groups(strength)
    groups = 2 * by_strength + np.where(strength > 0, target - 1, 0)
    uniforms = rng.random((count, len(trials)))
    drawn, expected = replay(tables, design.conditions, design.blend, groups, uniforms)
    actual = np.tile(observed, (count, 1))
    # The psychometric function alone: the same counts, summed over confidence.
    choices = expected.reshape(count, -1, 2, levels).sum(axis=-1)
    checks = {
        "predictive_p": _exceeds(drawn, actual, groups, expected),
        "psychometric_p": _exceeds(drawn // levels, actual // levels, groups, choices),
    }
    return drawn, checks


def _exceeds(
    drawn: np.ndarray, actual: np.ndarray, groups: np.ndarray, expected: np.ndarray
) -> float:
    """Return how often simulated counts lie at least as far from expectation as the real ones."""
    return float(
        np.mean(discrepancy(drawn, groups, expected) >= discrepancy(actual, groups, expected))
    )


def signal_regions(
    mechanism: Mechanism, draws: Draws, design: Design, rng: np.random.Generator
) -> xr.Dataset:
    """Map the observer's variables and thresholds over the signal plane, at the posterior mean.

    A result keeps this so that it can be drawn without the observer's code. Further noises are at
    zero, and the variables are averaged over the stimuli that could have given the two signals.
    """
    own, signal = draws.own.mean(axis=0), draws.signal.mean(axis=0)
    p = draws.variables["p"].mean(axis=0).reshape(2, -1)
    stimuli = list_stimuli(design.strengths, signal, design.weights)
    each = QUANTILE_POINTS // len(stimuli)
    points = quasi_random_points(len(stimuli), each, mechanism.noises, rng)
    sensed, weights = sense(stimuli, own[0], points), design.weights.clip(1e-300).reshape(-1, 1)
    mass = (points[0] * weights).ravel()

    def quantiles(variable: np.ndarray, weights: np.ndarray, below: np.ndarray) -> np.ndarray:
        order = np.argsort(variable)
        return np.interp(below * weights.sum(), np.cumsum(weights[order]), variable[order])

    decision = float(quantiles(mechanism.variables(sensed, stimuli, own, 0.0)[0], mass, p[0].sum()))
    pooled = mechanism.variables(sensed, stimuli, own, decision)
    thresholds = [
        quantiles(pooled[1 + choice], mass * chosen, np.cumsum(p[choice])[:-1] / p[choice].sum())
        for choice, chosen in enumerate([pooled[0] <= decision, pooled[0] >= decision])
    ]
    axis = np.linspace(-2 * own[0], signal.max() + 2 * own[0], GRID_POINTS)
    first, second = (x.ravel() for x in np.meshgrid(axis, axis))
    grid = np.vstack([first, second, np.zeros((mechanism.noises, first.size))])
    fields = mechanism.variables(np.tile(grid, len(stimuli)), stimuli, own, decision)
    mean, seen = stimuli[:, 2:3], np.where(stimuli[:, :1] == 1, first, second)
    likely = softmax(np.log(weights) + mean * (2 * seen - mean) / own[0] ** 2, axis=0)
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
