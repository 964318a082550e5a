"""An untimed observer whose parameters move with covariates, as PyTensor graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesconf._shared.graphs.native import KernelOp
from bayesconf.data.design import FEW_STRENGTHS, Design
from bayesconf.data.links import Link
from bayesconf.distributions.untimed import LEAST_PROBABILITY
from bayesconf.kernels import moving
from bayesconf.kernels.batches import moving_batch
from bayesconf.models.ops import MATRIX, SCALAR, TAILS, TRIALS, VECTOR
from bayesconf.models.responses import Perceiver, fractions_above, response_tails

#: The strengths share about this many nodes, but each has between these numbers of its own. Past
#: `FEW_STRENGTHS`, the signals are so close that the nodes serve for all.
NODES, FEWEST_EACH, MOST_EACH = 12, 2, 4
#: Nodes and sheets lie at least this far apart, so that nothing is divided by zero.
LEAST_GAP, LEAST_REACH = 1e-5, 1e-3
#: The outer knots lie this far beyond the thresholds, which few trials move further.
MARGIN = 1.0
_OBSERVER = (TAILS, VECTOR, MATRIX, VECTOR, VECTOR, MATRIX, MATRIX, SCALAR, MATRIX)
_TRIALS = (MATRIX, *TRIALS[:2])


class MovingProbabilities(KernelOp):
    """An observer and some trials, to each trial's probability. It has no gradient."""

    kernel, batched = staticmethod(moving.moving_probabilities), staticmethod(moving_batch)
    shared = (9, 10, 11, 12)
    takes, gives = (*_OBSERVER, *_TRIALS, TRIALS[2]), (VECTOR,)


class MovingDraws(KernelOp):
    """An observer, some trials and uniform numbers, to each trial's signed confidence."""

    kernel = staticmethod(moving.draw_moving_responses)
    takes, gives = (*_OBSERVER, *_TRIALS, MATRIX), (TRIALS[2],)


def moving_observer(
    one: Perceiver,
    bent: Sequence[str],
    slopes: Any,
    blur: Any,
    stretch: Any,
    covariance: Any,
    covariates: Any,
    places: Any,
) -> tuple[Any, ...]:
    """Return the moving kernels' arguments up to ``lapses``.

    ``bent`` names the later rows of the ``slopes``, ``covariance`` is the covariates', and the
    ``places`` are `node_places`. A move of the criterion takes the thresholds with it. One of the
    observer's own parameters leaves the ratings' shares as they were, so that it is not also an
    effect on confidence.
    """
    sigma, shift, own = one.parameters[0], slopes[moving.CONFIDENCE], one.mechanism.priors
    signal = one.signal / sigma
    nodes, reach = _spans(signal, slopes, covariates, places)
    variance = (shift[:, None] * covariance * shift).sum()
    knots, blur, masses = _knots(one.masses, variance, blur, stretch)
    unbiased = np.zeros(1)
    biases = unbiased if {*bent} <= {*own} else np.array([0.0, 1.0, -1.0]) * reach[0]
    sheets = [response_tails(one, masses, nodes * sigma, biases)]
    for row, name in ((x, y) for x, y in enumerate(bent) if y in own):
        place = 1 + len(one.mechanism.constants) + list(own).index(name)
        link, values = Link(own[name].low, own[name].high), one.parameters
        for move in (-reach[row], reach[row]):
            moved = link.inverse(link.forward(values[place]) + move)
            there = pt.concatenate([values[:place], moved[None], values[place + 1 :]])
            sheets.append(
                response_tails(one._replace(parameters=there), masses, nodes * sigma, unbiased)
            )
    tails = pt.concatenate(sheets, axis=1) if len(sheets) > 1 else sheets[0]
    moves = slopes, blur, pt.as_tensor(stretch)
    return tails, nodes, knots, reach, signal, *moves, one.lapses + 0 * one.p


def node_places(design: Design) -> np.ndarray:
    """Return for each node the number of its strength, and its place in the range of gains."""
    count = len(design.strengths)
    if count > FEW_STRENGTHS:
        strength, place = np.linspace(0, count - 1, NODES).round(), np.linspace(0, 1, NODES)
    else:
        each = np.clip(NODES // count, FEWEST_EACH, MOST_EACH)
        strength, place = np.repeat(range(count), each), np.tile(np.linspace(0, 1, each), count)
    return np.column_stack([strength, place])


def _spans(signal: Any, slopes: Any, covariates: Any, places: Any) -> tuple[Any, Any]:
    """Return the ``nodes`` and the ``reach`` that span all that these covariates can do."""
    ends = slopes * covariates.min(axis=1), slopes * covariates.max(axis=1)
    lowest, highest = pt.minimum(*ends).sum(axis=1), pt.maximum(*ends).sum(axis=1)
    least, most = lowest[moving.SENSITIVITY], highest[moving.SENSITIVITY]
    own = signal[places[:, 0].astype("int64")]
    nodes = pt.sort(own * pt.exp(least + places[:, 1] * (most - least)))
    reach = pt.maximum(pt.maximum(highest, -lowest), LEAST_REACH)
    return nodes + LEAST_GAP * pt.arange(places.shape[0]), reach[moving.FIRST_BENT :]


def _knots(masses: Any, variance: Any, blur: Any, stretch: Any) -> tuple[Any, Any, Any]:
    """Return the kernels' ``knots`` and ``blur``, and the knots' masses without that noise.

    The thresholds give the ratings' shares once moves of this ``variance`` are added. Knots are
    measured from the middle of those that many trials lie near, so a slope is the rate there.
    """
    chosen = masses[:, 0, None]
    scores = 2**0.5 * pt.erfcinv(2 * fractions_above(masses))
    inner, near = pt.sqrt(1 + variance) * scores - variance * stretch / 2, pt.exp(-(scores**2) / 2)
    knots = pt.concatenate([inner[:, :1] - MARGIN, inner, inner[:, -1:] + MARGIN], axis=1)
    centred = knots - (near * inner).sum() / near.sum()
    # The noise is a move that is not seen, so it stretches too, though it never changes sign.
    noise = blur * (1 + pt.tanh(stretch * centred))
    clean = knots * pt.sqrt(1 + noise**2)
    above, span = chosen * pt.erfc(clean / 2**0.5) / 2, pt.abs(clean[:, -1] - clean[:, 0])
    return centred, noise / span[:, None], pt.concatenate([chosen, above], axis=1)


def moving_dist(*arguments: Any) -> Any:
    """Return a random signed confidence for each trial."""
    *given, _ = arguments
    return MovingDraws()(*given, pm.Uniform.dist(size=(moving.UNIFORMS, given[-1].shape[0])))


def moving_logp(response: Any, *arguments: Any) -> Any:
    """Return the log probability of each trial's signed confidence."""
    found: Any = MovingProbabilities()(*arguments, response)
    return pt.log(pt.maximum(found, LEAST_PROBABILITY))
