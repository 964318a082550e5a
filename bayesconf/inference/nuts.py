"""PyMC's NUTS on a log density that is a Python function, in coordinates that make it round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import Mode
from pytensor.graph import Apply, Op
from scipy.optimize import approx_fprime, minimize

from bayesconf._shared.graphs.density import LogDensity

#: A round posterior needs three or four. A chain that is stuck must end soon, and be reported.
MAX_TREE_DEPTH = 7
#: What ArviZ calls the statistics that NUTS reports.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "depth": "tree_depth",
    "tree_size": "n_steps",
    "step_size_bar": "step_size",
    "model_logp": "lp",
}


@dataclass(frozen=True)
class Preconditioner:
    """Coordinates in which a posterior is roughly standard normal: a point is centre + root z."""

    centre: np.ndarray
    root: np.ndarray

    @classmethod
    def at_mode(cls, log_density: LogDensity, start: np.ndarray) -> Self:
        """Return the Laplace approximation, but nowhere wider than a standard normal prior."""

        def depth(point: np.ndarray) -> tuple[Any, np.ndarray]:
            value, gradient = log_density(point)
            return (-value, -gradient) if np.isfinite(value) else (1e12, np.zeros(len(point)))

        mode = minimize(depth, start, jac=True, method="L-BFGS-B").x
        curvature = approx_fprime(mode, lambda point: depth(point)[1], 1e-3).reshape(len(mode), -1)
        precisions, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        return cls(mode, axes / np.sqrt(precisions.clip(1)))


class Tuning(NamedTuple):
    """How a chain finds its step size."""

    steps: int
    target_accept: float
    #: A rough gradient costs acceptance that no step size wins back. Tuning would then shrink the
    #: step until no path could cross the posterior, so it may be held above this.
    least_step: float = 0.0


@dataclass(frozen=True)
class Paused:
    """Where a chain stopped, and what its sampler had learned."""

    point: np.ndarray
    state: Any


def run_chain(
    log_density: LogDensity,
    preconditioner: Preconditioner,
    tuning: Tuning,
    draws: int,
    rng: np.random.Generator,
    paused: Paused | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray], Paused]:
    """Return a chain's points, its statistics and its end.

    It goes on from where it ``paused``, or else starts at a draw from the preconditioner.
    """
    evaluate, tune = _Evaluate(log_density, preconditioner), 0 if paused else tuning.steps
    start = rng.normal(size=len(preconditioner.centre)) if paused is None else paused.point
    while not np.isfinite(evaluate.at(start)[0]) and np.abs(start).max() > 1e-3:
        start = start / 2
    with pm.Model(model=None) as model:
        pm.Potential("density", evaluate.make_node(pm.Flat("z", shape=len(start))).outputs[0])
    point, points, records = {"z": start}, [], []
    options = {"mode": Mode(linker="py", optimizer="fast_run")}
    step = pm.NUTS(
        model=model,
        target_accept=tuning.target_accept,
        step_rand=lambda size, rng: max(size, tuning.least_step),
        max_treedepth=MAX_TREE_DEPTH,
        initial_point=point,
        rng=rng,
        compile_kwargs=options,
    )
    if paused is not None:
        step.sampling_state = paused.state
    for done in range(tune + draws):
        if done == tune:
            step.stop_tuning()
        point, (record,) = step.step(point)
        points.append(point["z"])
        records.append(record)
    statistics = {y: np.array([one[x] for one in records[tune:]]) for x, y in STATISTICS.items()}
    statistics["step_size"] = statistics["step_size"].clip(tuning.least_step)
    drawn = preconditioner.centre + np.array(points[tune:]) @ preconditioner.root.T
    return drawn, statistics, Paused(points[-1], step.sampling_state)


class _Evaluate(Op):
    """A log density and its gradient, in a preconditioner's coordinates."""

    def __init__(self, log_density: LogDensity, preconditioner: Preconditioner) -> None:
        self._log_density, self._preconditioner = log_density, preconditioner

    def at(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = self._log_density(
            self._preconditioner.centre + self._preconditioner.root @ z
        )
        if not np.isfinite(value):
            return np.array(-np.inf), np.zeros(len(z))
        return np.asarray(value), gradient @ self._preconditioner.root

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), inputs[0].type()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        output_storage[0][0], output_storage[1][0] = self.at(inputs[0])

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]
