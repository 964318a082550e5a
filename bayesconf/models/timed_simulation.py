"""What a timed observer does at given parameter values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesconf.data.design import Design, signed_confidence
from bayesconf.distributions.timed import DELAYS, kernel_parameters
from bayesconf.kernels.accumulation import FAST_GUESS, LAPSE
from bayesconf.kernels.moving_timed import draw_sloped
from bayesconf.kernels.timed import draw_timed, timed_densities, timed_probabilities
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.structure import Moves
from bayesconf.models.timed import DECISION

#: A person who takes some 0.9 s, and is right on 98% of the easiest trials.
DEFAULTS = {
    "drift": 2.5,
    "boundary": 1.6,
    "start": 0.5,
    "drift_sd": 0.5,
    "non_decision": 0.3,
    "non_decision_range": 0.2,
    **dict.fromkeys(["fast_guess", "drift_bias", "collapse", *DELAYS], 0.0),
}
#: The typical time is sought among these, in seconds.
_TIMES = np.geomspace(1e-3, 1e4, 400)


def session(
    mechanism: Mechanism,
    design: Design,
    signal: np.ndarray,
    values: Mapping[str, Any],
    rng: np.random.Generator,
    moves: Moves | None = None,
) -> dict[str, np.ndarray]:
    """Return a random ``response`` and ``rt`` for each trial."""
    observer = _observer(mechanism, signal / design.reference, design.weights, values)
    if moves is None:
        response, rt = draw_timed(*observer, design.stimuli, design.blend, rng)
    else:
        slopes, *trials = moves.arguments(design)
        response, rt = draw_sloped(*observer, slopes, 0.0, *trials, rng)
    return {"response": response, "rt": rt}


def table(
    mechanism: Mechanism,
    strengths: np.ndarray,
    signal: np.ndarray,
    weights: np.ndarray,
    values: Mapping[str, Any],
    *_: Any,
) -> np.ndarray:
    """Return P(choice, confidence | target, strength), or its density at each of ``times``."""
    order, times, levels = np.argsort(signal), values.get("times"), values["p"].shape[1]
    relative = signal[order] / strengths.max()
    observer = _observer(mechanism, relative, np.ascontiguousarray(weights[:, order]), values)
    shape = (weights.size, 2 * levels, 1 if times is None else len(times))
    stimulus, category, place = np.indices(shape).reshape(3, -1)
    trials = stimulus[:, None].copy(), np.ones((len(place), 1)), signed_confidence(category, levels)
    found = timed_densities(*observer, *trials, 0.0 * place if times is None else times[place])
    found = found.reshape(2, -1, 2, levels, shape[2])[:, np.argsort(order)]
    return found[..., 0] if times is None else found


def _observer(
    mechanism: Mechanism, relative: np.ndarray, weights: np.ndarray, values: Mapping[str, Any]
) -> tuple[np.ndarray, ...]:
    """Return the kernels' first five arguments. There is no deadline."""
    priors = DECISION | dict(mechanism.priors)
    # Without a drift the ideal observer's odds never move, and no threshold could divide them.
    inside = {"boundary", "start", "post_decision", "visibility_noise"}
    for name in sorted(inside.union(["drift"] if "ideal" in mechanism.fixed else []) & set(priors)):
        prior = priors[name]
        if not prior.low < values[name] < prior.high:
            raise ValueError(f"{name}={values[name]} must not lie at the end of its range.")
    if not (values["p"].sum(axis=1) > 0).all():
        raise ValueError("p must give each choice some ratings. The diffusion makes the choice.")
    shares = values["p"] / values["p"].sum(axis=1, keepdims=True)
    parameters = np.array(kernel_parameters(mechanism, values), dtype=float)
    steady, limits = parameters.copy(), np.array([1.0, np.inf, np.inf])
    steady[[LAPSE, FAST_GUESS]] = 0
    observer = values["drift"] * relative, weights, shares
    below = timed_probabilities(*observer, steady, limits, _TIMES)[0].sum(axis=2) @ weights.ravel()
    limits[0] = np.interp(0.5, below, _TIMES)
    return *observer, parameters, limits
