"""What an untimed observer does at given parameter values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesconf._shared.graphs.program import Program
from bayesconf.data.design import Design, signed_confidence
from bayesconf.kernels.moving import FIRST_BENT, UNIFORMS
from bayesconf.kernels.points import quasi_random_points
from bayesconf.kernels.responses import draw_categories
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.moving import MovingDraws, moving_observer, node_places
from bayesconf.models.responses import Perceiver, response_table
from bayesconf.models.structure import Moves
from bayesconf.models.untimed import simulated_stimuli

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
    moves: Moves | None = None,
) -> dict[str, np.ndarray]:
    """Return a random ``response`` for each trial."""
    simulated, levels = mechanism.exact is None, values["p"].shape[1]
    if moves is not None:
        return {"response": _moved(moves, design, signal, values, rng)}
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
    key = (mechanism.code(simulated), values.get("noise") is not None)
    if key not in _evaluators:
        inputs, one = _perceiver(mechanism, simulated, key[1])
        _evaluators[key] = Program(inputs, [response_table(one)])
    points = _points(mechanism, weights.size, simulated, rng)
    return _evaluators[key](signal, weights, *_numbers(mechanism, values), points, strengths)[0]


def _moved(
    moves: Moves,
    design: Design,
    signal: np.ndarray,
    values: Mapping[str, Any],
    rng: np.random.Generator,
) -> np.ndarray:
    structure, mechanism = moves.structure, moves.structure.mechanism
    key = ("moving", *structure.key)
    if key not in _evaluators:
        inputs, one = _perceiver(mechanism, structure.simulated, structure.noisy)
        slopes, covariates, blend, uniforms = (pt.matrix() for _ in range(4))
        trials, zero = (covariates, pt.lmatrix(), blend), np.float64(0)
        covariance, places = pt.dot(covariates, covariates.T) / covariates.shape[1], pt.matrix()
        observer = moving_observer(
            one, structure.moved[FIRST_BENT:], slopes, zero, zero, covariance, covariates, places
        )
        drawn = MovingDraws().make_node(*observer, *trials, uniforms).out
        _evaluators[key] = Program([*inputs, slopes, *trials, places, uniforms], [drawn])
    points = _points(mechanism, simulated_stimuli(structure, design), structure.simulated, rng)
    person = signal, design.weights, *_numbers(mechanism, values), points, design.strengths
    chances = rng.random((UNIFORMS, len(design.blend)))
    return _evaluators[key](*person, *moves.arguments(design), node_places(design), chances)[0]


def _perceiver(mechanism: Mechanism, simulated: bool, noisy: bool) -> tuple[list[Any], Perceiver]:
    """Return an input for each of a `Perceiver`'s graphs, and the one that is made of them."""
    inputs = [pt.tensor(shape=(None,) * ndim) for ndim in (1, 2, 1, 2, 0, 0, 3, 1)]
    noise, points = inputs[5] if noisy else None, inputs[6] if simulated else None
    fields: list[Any] = [*inputs[:5], noise, points, inputs[7]]
    return inputs, Perceiver(mechanism, *fields)


def _numbers(mechanism: Mechanism, values: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return the values of a `Perceiver`'s fields from ``parameters`` to ``noise``."""
    sigma, lapse, noise = values["sigma"], values["lapse"], values.get("noise")
    if not (0 < sigma < np.inf and 0 <= lapse <= 1 and 0 <= (noise or 0) < 100):
        raise ValueError(
            f"sigma={sigma} must be positive, lapse={lapse} between 0 and 1, and noise={noise} "
            "None or between 0 and 100."
        )
    parameters = [sigma, *mechanism.constants, *(values[name] for name in mechanism.priors)]
    return parameters, values["p"], lapse, noise or 0.0


def _points(
    mechanism: Mechanism, stimuli: int, simulated: bool, rng: np.random.Generator
) -> np.ndarray:
    count = min(POINTS, 32 * POINTS // stimuli) if simulated else 1
    return quasi_random_points(stimuli, count, mechanism.noises, rng)
