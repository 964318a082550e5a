"""The prior on each task's apparent class: from its features, its queue and its workers."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.strata import sums
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.parts import TAILS, CrowdStructure, centred_logs, has, large_data, spread


def class_fields(crowd: Crowd, structure: CrowdStructure, usual: Any = 0.0) -> dict[str, Any]:
    """Return the fields of `CrowdParameters` for the classes, whose level is about ``usual``."""
    # With features, the level also depends on the spread of the Gaussian process.
    scale = assumed("balance") if structure.basis is None else 1.0
    usual = 0.0 if crowd.ticks else usual
    fields = {"level": pm.StudentT("class_level", nu=3, mu=usual, sigma=scale, dims="true_class")}
    if structure.basis is not None:
        fields["by_features"] = _gaussian_process(crowd, structure.basis.values)
    if has("queue"):
        fields["by_queue"] = _near_the_ticks(crowd) if crowd.ticks else _mix("queue")
    if has("team"):
        fields["by_worker"] = _mix("team")[pm.Data("worker_team", structure.agreement.team)]
    return fields


def _gaussian_process(crowd: Crowd, basis: np.ndarray) -> TensorVariable:
    """Return a function for each class. Two need only one, which is the second's log odds."""
    pm.modelcontext(None).add_coord("function", range(basis.shape[1]))
    weights = pm.Normal(
        "weights", dims=("function", "true_class") if crowd.multiclass else "function"
    )
    latent = large_data("task_basis", basis) @ (pm.LogNormal("amplitude", 0, 0.5) * weights)
    return latent if crowd.multiclass else latent[:, None] * pt.as_tensor([-0.5, 0.5])


def _near_the_ticks(crowd: Crowd) -> TensorVariable:
    """Return `_mix` for queues that are classes to tick. Each keeps near its own answers.

    Left free, a rare class would vanish, with its ticks taken for slips.
    """
    given = pm.Data(
        "tick_log_shares",
        centred_logs(sums(crowd.counts(), crowd.queue) + 1),
        dims=("queue", "true_class"),
    )
    return pm.Normal("queue_mix", given, 0.2, dims=("queue", "true_class"))


def _mix(group: str) -> TensorVariable:
    """Return how the classes' log weights differ in each queue, or in each team's tasks."""
    scale = spread(f"{group}_mix_sd", 0.7)
    return pm.StudentT(f"{group}_mix", nu=TAILS, sigma=scale, dims=(group, "true_class"))
