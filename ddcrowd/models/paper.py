"""The paper's three methods, in which workers are unrelated and items are all alike.

Methods 1 and 2 are defined only in the paper's supplement; these are reconstructions.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.timing import MeanTimes, mean_times
from ddcrowd.kernels.crowd import CrowdParameters
from ddcrowd.models.classes import class_fields
from ddcrowd.models.observed import observe
from ddcrowd.models.parts import (
    BY_CLASS,
    OWN_CONFUSIONS,
    CrowdStructure,
    LabelModel,
    new_model,
    size,
)


def paper_model(crowd: Crowd, structure: CrowdStructure) -> LabelModel:
    """Return the model with uniform priors on each worker's sensitivity and specificity.

    With a Gaussian process it is the control, SVGPCR. Without, it is Method 2's first step.
    """
    with new_model(crowd) as model:
        accuracy, right = pm.Uniform("accuracy", dims=BY_CLASS)[:, :, None], pt.eye(size("answer"))
        errors = 1 - right
        if crowd.multiclass:
            errors *= pt.exp(pm.Normal("crowd_confusion", dims=("true_class", "answer")))
            if len(crowd.workers) * len(crowd.classes) ** 2 <= OWN_CONFUSIONS:
                spread = pm.Gamma("own_confusion_sd", 2, 4)
                errors *= pt.exp(pm.Normal("own_confusion", 0, spread, dims=(*BY_CLASS, "answer")))
            errors /= errors.sum(axis=-1, keepdims=True)
        parameters = CrowdParameters(
            drift=pt.log(accuracy * right + (1 - accuracy) * errors),
            bias=pt.zeros((size("worker"), size("answer"))),
            ease=pt.ones(1),
            log_mass=pt.zeros(1),
            link=right,
            sway=pt.zeros(()),
            **class_fields(crowd, structure),
        )
        observe(crowd, structure, parameters)
        return LabelModel(model, parameters)


def regularised_model(crowd: Crowd, structure: CrowdStructure) -> LabelModel:
    """Return Method 1, which penalises the gap between expected and observed mean times."""
    built = paper_model(crowd, structure)
    if crowd.timed:
        with built.model:
            _penalise(pm.math.logit(built.model["accuracy"]), mean_times(crowd, structure.guess))
    return built


def _penalise(logit: TensorVariable, times: MeanTimes) -> None:
    """Add a diffusion, held to the mean times as tightly as they are known."""
    observed = pm.Data("mean_time", times.mean, dims=BY_CLASS)
    diffusion = pm.LogNormal("diffusion", -pt.log(observed) / 2, 2, dims=BY_CLASS)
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
