"""From an observer's posterior draws to what a result keeps of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf.design import Design, signed_confidence, strength_groups
from bayesconf.kernels.responses import discrepancy, replay
from bayesconf.kernels.simulation import place_signals, quasi_random_points
from bayesconf.models.observer import Structure
from bayesconf.observers import Mechanism

#: Draws are dealt into chains that come from separate importance draws, so R-hat compares these.
CHAINS = 4
GRID_POINTS, QUANTILE_POINTS = 48, 6_000


def posterior_tree(
    structure: Structure,
    values: Mapping[str, np.ndarray],
    design: Design,
    trials: pd.DataFrame,
    rng: np.random.Generator,
) -> tuple[xr.DataTree, dict[str, float]]:
    """Return the ArviZ DataTree of some draws, and the p-values of its predictive checks."""
    draws, cells = values["p"].shape
    levels = cells // 2
    target, strength, choice, confidence = (
        trials[name].to_numpy() for name in ("target", "strength", "choice", "confidence")
    )
    observed = (choice - 1) * levels + confidence - 1
    by_strength = strength_groups(strength)
    groups = 2 * by_strength + np.where(strength > 0, target - 1, 0)
    tables = np.ascontiguousarray(values["_table"]).reshape(draws, -1, cells)
    uniforms = rng.random((draws, len(trials)))
    drawn, expected = replay(tables, design.conditions, design.blend, groups, uniforms)
    actual = np.tile(observed, (draws, 1))
    # The psychometric function alone: the same counts, summed over confidence.
    choices = expected.reshape(draws, -1, 2, levels).sum(axis=-1)
    checks = {
        "predictive_p": _exceeds(drawn, actual, groups, expected),
        "psychometric_p": _exceeds(drawn // levels, actual // levels, groups, choices),
    }

    sample = {"chain": np.arange(CHAINS), "draw": np.arange(draws // CHAINS)}
    axes = {"p": {"choice": np.arange(1, 3), "confidence": np.arange(1, levels + 1)}}
    axes["d_prime"] = {"strength": design.knots}
    by_trial = {"trial": np.arange(len(trials))}

    def dataset(arrays: Mapping[str, tuple[np.ndarray, dict[str, np.ndarray]]]) -> xr.Dataset:
        variables, coords = {}, dict[str, np.ndarray]()
        for name, (array, dims) in arrays.items():
            variables[name] = (list(dims), array.reshape([len(axis) for axis in dims.values()]))
            coords |= dims
        return xr.Dataset(variables, coords, {"inference_library": "bayesconf"})

    def responses(array: np.ndarray, dims: dict[str, np.ndarray]) -> xr.Dataset:
        return dataset({"response": (array, dims | by_trial)})

    posterior = {x: (values[x].copy(), sample | axes.get(x, {})) for x in structure.parameters}
    signed = signed_confidence(np.arange(cells), levels).astype(np.int8)
    tree = {
        "posterior": dataset(posterior),
        "log_likelihood": responses(values["log_likelihood"].astype(np.float32), sample),
        "posterior_predictive": responses(signed[drawn], sample),
        "observed_data": responses(signed[observed], {}),
        "constant_data": dataset({"target": (target, by_trial), "strength": (strength, by_trial)}),
    }
    return xr.DataTree.from_dict(tree), checks


def _exceeds(
    drawn: np.ndarray, actual: np.ndarray, groups: np.ndarray, expected: np.ndarray
) -> float:
    """Return how often simulated counts lie at least as far from expectation as the real ones."""
    return float(
        np.mean(discrepancy(drawn, groups, expected) >= discrepancy(actual, groups, expected))
    )


def signal_regions(
    mechanism: Mechanism, values: Mapping[str, np.ndarray], design: Design, rng: np.random.Generator
) -> xr.Dataset:
    """Map the observer's variables and thresholds over the signal plane, at the posterior mean.

    A result keeps this so that it can be drawn without the observer's code.
    """
    own, signal = values["_own"].mean(axis=0), values["_signal"].mean(axis=0)
    p = values["p"].mean(axis=0).reshape(2, -1)
    points = quasi_random_points(design.weights.size, QUANTILE_POINTS // design.weights.size, rng)
    pooled = mechanism.variables(
        *place_signals(signal, own[0], points), signal, design.weights, own
    )
    mass = (points[2] * design.weights.clip(0).reshape(-1, 1)).ravel()

    def quantiles(variable: np.ndarray, weights: np.ndarray, below: np.ndarray) -> np.ndarray:
        order = np.argsort(variable)
        return np.interp(below * weights.sum(), np.cumsum(weights[order]), variable[order])

    decision = quantiles(pooled[0], mass, p[0].sum())
    thresholds = [
        quantiles(pooled[1 + choice], mass * chosen, np.cumsum(p[choice])[:-1] / p[choice].sum())
        for choice, chosen in enumerate([pooled[0] <= decision, pooled[0] >= decision])
    ]
    axis = np.linspace(-2 * own[0], signal.max() + 2 * own[0], GRID_POINTS)
    first, second = (x.ravel() for x in np.meshgrid(axis, axis))
    fields = mechanism.variables(first, second, signal, design.weights, own)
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
