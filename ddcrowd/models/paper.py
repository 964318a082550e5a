"""The paper's three methods, in which workers are unrelated and items are all alike.

Methods 1 and 2 are defined only in the paper's supplement; these are reconstructions.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import expit

from ddcrowd.classifier.basis import Basis
from ddcrowd.data import Crowd
from ddcrowd.models.parts import BY_CLASS, class_prior, error_spread, new_model, observe_votes
from ddcrowd.models.starts import from_vote
from ddcrowd.timing import MeanTimes


def paper_model(crowd: Crowd, basis: Basis | None, times: MeanTimes | None = None) -> pm.Model:
    """Return the model with uniform priors on each worker's sensitivity and specificity.

    With a ``basis`` it is the control, SVGPCR. With ``times`` it is Method 1, which penalises
    the gap between expected and observed mean times. With neither it is Method 2's first step.
    """
    start = from_vote(crowd)
    with new_model(crowd) as model:
        accuracy = pm.Uniform("accuracy", dims=BY_CLASS, initval=expit(start.logit))
        logit = pt.log(accuracy) - pt.log1p(-accuracy)
        log_prior, log_error = class_prior(crowd, basis, start), error_spread(crowd)
        observe_votes(crowd, logit[:, :, None], log_prior, log_error, np.zeros(1))
        if times is not None:
            _penalise(logit, times)
    return model


def _penalise(logit: TensorVariable, times: MeanTimes) -> None:
    """Add a diffusion, held to the mean times as tightly as they are known."""
    observed = pm.Data("mean_time", times.mean)
    diffusion = pm.LogNormal(
        "diffusion", -pt.log(observed) / 2, 2, dims=BY_CLASS, initval=times.mean**-0.5
    )
    pm.Deterministic("drift", logit * diffusion**2 / 2, dims=BY_CLASS)
    standard_drift = pt.sqrt(logit**2 / 4 + 1e-12)
    expected = pt.tanh(standard_drift) / (standard_drift * diffusion**2)
    gap = pt.log(expected / observed)
    pm.Potential("penalty", -pt.sum(pm.Data("precision", times.precision) * gap**2) / 2)


def rescale(
    accuracy: np.ndarray, times: MeanTimes, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Solve P(right) = S(2μ/σ²) and E[T] = tanh(μ/σ²)/μ for each draw: Method 2's second step."""
    standard_drift = np.arctanh(2 * accuracy - 1)
    mean_time = times.mean * np.exp(rng.normal(0, (times.precision + 1) ** -0.5, accuracy.shape))
    drift = (2 * accuracy - 1) / mean_time
    return {"drift": drift, "diffusion": np.sqrt(drift / standard_drift)}
