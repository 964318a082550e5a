"""The PyMC model of one observer and one subject."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.transforms import Transform

from bayesconf.design import Design
from bayesconf.kernels.simulation import quasi_random_points
from bayesconf.models.responses import response_dist, response_logp, response_table
from bayesconf.observers import Mechanism

#: Points in all for a session of 480 trials. They leave an SD of about 0.15 in log likelihood.
POINTS, POINTS_TRIALS = 32_768, 480
DIMENSIONS = ("trial", "cell", "step")


@dataclass(frozen=True)
class Structure:
    """Everything that decides a model's graph. The rest is data."""

    mechanism: Mechanism
    transducer: str
    noisy: bool
    simulated: bool

    @property
    def key(self) -> tuple[str, str, bool, bool]:
        return self.mechanism.fingerprint, self.transducer, self.noisy, self.simulated

    @property
    def parameters(self) -> list[str]:
        """Return the variables that results report, in their order."""
        growth = {"linear": [], "power": ["exponent"], "free": ["d_prime"]}[self.transducer]
        return ["sigma", "lapse", *self.mechanism.priors, *growth, *["noise"] * self.noisy, "p"]


class StickBreaking(Transform):
    """The log odds of each cell against those after it. Under a Dirichlet they are independent."""

    name = "sticks"
    ndim_supp = 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        after = pt.cumsum(value[..., ::-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1] / after[..., 1:])

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(self._log_cells(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self._log_cells(value).sum(axis=-1)

    @staticmethod
    def _log_cells(value: Any) -> Any:
        rest = -pt.cumsum(pt.softplus(value), axis=-1)
        return pt.concatenate([rest + value, rest[..., -1:]], axis=-1)


def subject_data(
    structure: Structure,
    design: Design,
    response: np.ndarray,
    levels: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """Return the value of every ``pm.Data`` and the length of every dimension, by name."""
    knots = design.knots
    data = {
        "trial": len(response),
        "cell": 2 * levels,
        "step": len(knots) - 1,
        "signed_confidence": response.astype(np.int64),
        "conditions": design.conditions,
        "blend": design.blend,
        "weights": design.weights,
        "largest": knots[-1],
        "relative_strength": design.strengths / knots[-1],
        "constants": np.array(structure.mechanism.constants, dtype=float),
        "concentration": np.ones(2 * levels),
    }
    if structure.transducer == "free":
        data["steps_left"] = np.array([1.0, *range(len(knots) - 2, 0, -1)])
        data["knot_blend"] = np.column_stack(
            [np.interp(design.strengths, [0, *knots], [0, *one]) for one in np.eye(len(knots))]
        )
    if structure.simulated:
        data["points"] = simulation_points(design, rng)
    return data


def simulation_points(design: Design, rng: np.random.Generator) -> np.ndarray:
    """Return enough points to keep the noise in log likelihood the same for any session."""
    total = POINTS * max(len(design.blend) / POINTS_TRIALS, 0.25) ** (2 / 3)
    count = total / 8 * (8 / design.weights.size) ** (2 / 3)
    return quasi_random_points(design.weights.size, round(count), rng)


def observer_model(structure: Structure, data: dict[str, Any]) -> pm.Model:
    """Return the model. It depends on the data only through ``pm.Data`` and its dimensions.

    ``model.table`` is the graph of the response probabilities in each condition, and ``model.own``
    and ``model.level_signal`` are what the observer's kernels are given.
    """
    mechanism = structure.mechanism
    coords = {name: range(data[name]) for name in DIMENSIONS}
    coords |= {"choice": range(1, 3), "confidence": range(1, data["cell"] // 2 + 1)}
    with pm.Model(coords=coords, model=None) as model:
        given = {name: pm.Data(name, data[name]) for name in data if name not in DIMENSIONS}
        # The paper's scale of 0.05 is a third of its largest contrast.
        sigma = pm.Gamma("sigma", alpha=2, beta=3 / given["largest"])
        lapse = pm.Deterministic("lapse", 10 ** pm.Uniform("log10_lapse", -3, -1))
        extra = [
            model.register_rv(change_dist_size(prior, ()), name)
            for name, prior in mechanism.priors.items()
        ]
        own = pt.concatenate([sigma[None], given["constants"], *(x[None] for x in extra)])
        signal = given["largest"] * _relative_signal(structure.transducer, given, sigma)
        noise = pm.HalfNormal("noise", 1) if structure.noisy else None
        cells = pm.Dirichlet(
            "cells", given["concentration"], default_transform=StickBreaking(), dims="cell"
        )
        p = cells.reshape((2, -1))
        pm.Deterministic("p", p, dims=("choice", "confidence"))
        table = response_table(
            mechanism, signal, given["weights"], own, p, lapse, noise, given.get("points")
        )
        pm.CustomDist(
            "response",
            table,
            given["conditions"],
            given["blend"],
            dist=response_dist,
            logp=response_logp,
            observed=given["signed_confidence"],
            dims="trial",
        )
    model.table, model.own, model.level_signal = table, own, signal
    return model


def _relative_signal(transducer: str, given: dict[str, Any], sigma: Any) -> Any:
    """Return the mean signal at each level, as a fraction of that at the largest strength."""
    strength = given["relative_strength"]
    if transducer == "power":  # 95% of the prior lies between 0.23 and 4.3.
        exponent = pm.LogNormal("exponent", 0, 0.75)
        return (strength > 0) * pt.exp(exponent * pt.log(pt.switch(strength > 0, strength, 1)))
    if transducer == "free":
        # The weakest signal is uniform below the strongest, and the rest are uniform in order
        # between them: each step covers a Beta-distributed part of what is left.
        steps = pm.Beta("steps", 1, given["steps_left"], dims="step")
        knots = pt.concatenate([1 - pt.exp(pt.cumsum(pt.log1p(-steps))), [1.0]])
        pm.Deterministic("d_prime", given["largest"] * knots / sigma)
        return (given["knot_blend"] * knots).sum(axis=1)
    return strength
