"""What an untimed observer does at given parameter values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesconf._shared.graphs.program import Program
from bayesconf.data.design import Design, signed_confidence
from bayesconf.kernels.points import quasi_random_points
from bayesconf.kernels.responses import draw_categories
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.responses import Perceiver, response_table

#: The paper's Fig. 8.
DEFAULTS = {"sigma": 0.07, "noise": None}
#: Points for each of the paper's eight stimuli. They leave errors below 5e-4.
POINTS = 2**16

_evaluators: dict[tuple[Any, ...], Program] = {}


def session(
    mechanism: Mechanism,
    design: Design,
    signal: np.ndarray,
    values: Mapping[str, Any],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Return a random ``response`` for each trial."""
    simulated, levels = mechanism.exact is None, values["p"].shape[1]
    tables = table(mechanism, design.strengths, signal, design.weights, values, simulated, rng)
    (drawn,) = draw_categories(tables.reshape(1, -1, 2 * levels), design.stimuli, design.blend, rng)
    return {"response": signed_confidence(drawn.astype(np.int64), levels)}


def table(
    mechanism: Mechanism,
    strengths: np.ndarray,
    signal: np.ndarray,
    weights: np.ndarray,
    values: Mapping[str, Any],
    simulated: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Evaluate the model's own graph of the response probabilities."""
    sigma, lapse, noise = values["sigma"], values["lapse"], values.get("noise")
    if not (0 < sigma < np.inf and 0 <= lapse <= 1 and 0 <= (noise or 0) < 100):
        raise ValueError(
            f"sigma={sigma} must be positive, lapse={lapse} between 0 and 1, and noise={noise} "
            "None or between 0 and 100."
        )
    key = (mechanism.code(simulated), noise is not None)
    if key not in _evaluators:
        inputs = [pt.tensor(shape=(None,) * ndim) for ndim in (1, 2, 1, 2, 0, 0, 3, 1)]
        noisy, points = inputs[5] if key[1] else None, inputs[6] if simulated else None
        table = response_table(Perceiver(mechanism, *[*inputs[:5], noisy, points, inputs[7]]))
        _evaluators[key] = Program(inputs, [table])
    parameters = [sigma, *mechanism.constants, *(values[name] for name in mechanism.priors)]
    count = min(POINTS, 32 * POINTS // weights.size) if simulated else 1
    drawn = quasi_random_points(weights.size, count, mechanism.noises, rng)
    return _evaluators[key](
        signal, weights, parameters, values["p"], lapse, noise or 0.0, drawn, strengths
    )[0]
