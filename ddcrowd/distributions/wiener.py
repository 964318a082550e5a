"""An answer and its time, from a drift-diffusion process."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.distributions.ops import DrawTimes, TimeDensity

#: An outlier's log time is Cauchy, with this scale.
OUTLIER_SCALE = 1.5
#: A time is drawn by rejection, and this many attempts all fail less than once in ten million.
ATTEMPTS = 24
_MIXTURE_AXES = "(process,parameter),(row),(edge),(row,column),(vote),(vote)->(vote)"


class Wiener:
    """The boundary that a diffusion reaches first, and when, as one signed time.

    Evidence starts at 0, and moves with drift μ and diffusion σ until it reaches +1 or -1. The
    value is +t at the upper boundary and -t at the lower, where t includes the non-decision time:

        P(value > 0) = S(2μ/σ²),    E[t] = non_decision + tanh(μ/σ²) / μ.

    The density is that of Navarro and Fuss (2009), and has gradients for NUTS. Every parameter is a
    number, or an array that broadcasts against the others. The value and ``outlier_median`` have no
    gradient, and should be data.

    Parameters
    ----------
    name : str
        Leave it out of ``Wiener.dist``, which takes the same other arguments.
    drift, diffusion, non_decision
        μ, σ, and the time that is spent outside the decision.
    drift_sd
        The SD of a normal drift from one decision to the next.
    outliers, outlier_median
        The share of times that are no decision's, and their median. Their log is Cauchy, with a
        scale of 1.5. With none, a time below ``non_decision`` is impossible, which stalls ADVI.
    **options
        Such as ``observed``, ``shape`` and ``dims``.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     drift = pm.Normal("drift")
    ...     times = Wiener("times", drift, 0.7, 0.2, outliers=0.01, observed=[1.4, 0.9, -2.3])
    """

    def __new__(
        cls, name: str, drift: Any, diffusion: Any = 1.0, non_decision: Any = 0.0, **options: Any
    ) -> Any:
        parameters, rest = _parameters(drift, diffusion, non_decision, **options)
        return pm.CustomDist(name, *parameters, **_definition(), **rest)

    @classmethod
    def dist(
        cls, drift: Any, diffusion: Any = 1.0, non_decision: Any = 0.0, **options: Any
    ) -> TensorVariable:
        """Return the distribution, outside any model."""
        parameters, rest = _parameters(drift, diffusion, non_decision, **options)
        return pm.CustomDist.dist(*parameters, class_name="Wiener", **_definition(), **rest)

    @staticmethod
    def of_doubtful_tasks(
        name: str,
        processes: Any,
        process: Any,
        start: Any,
        rows: Any,
        weight: Any,
        median: Any,
        **options: Any,
    ) -> TensorVariable:
        """Return weighted decisions whose process depends on a class that is in doubt.

        It is the second stage of `fit_crowd`. With one class each, it is the plain distribution.
        `ddcrowd.kernels.wiener.time_density` describes the arguments.
        """
        arguments = processes, process, start, rows, weight, median
        return pm.CustomDist(
            name,
            *arguments,
            logp=_weighted_logp,
            dist=_draw_doubtful,
            signature=_MIXTURE_AXES,
            **options,
        )


def _parameters(
    drift: Any,
    diffusion: Any,
    non_decision: Any,
    drift_sd: Any = 0.0,
    outliers: Any = 0.0,
    outlier_median: Any = 1.0,
    **rest: Any,
) -> tuple[list[Any], dict[str, Any]]:
    given = drift, diffusion, non_decision, drift_sd, outliers, outlier_median
    return [x if isinstance(x, TensorVariable) else np.asarray(x, float) for x in given], rest


def _definition() -> dict[str, Any]:
    return {"logp": _logp, "dist": _draw, "support_point": _typical}


def _as_rows(shape: Any, *parameters: Any) -> list[Any]:
    """Return the arguments of `_weighted_logp`, with one process and one row for each decision."""
    drift, diffusion, non_decision, drift_sd, outliers, median = (
        pt.broadcast_to(x, shape).ravel() for x in parameters
    )
    variance, edges = diffusion**2, pt.arange(drift.size + 1)
    processes = 2 * drift / variance, variance, non_decision, outliers, drift_sd / variance
    rows = pt.ones((drift.size, 1)) * np.array([1.0, 1.0, 0.0, 1.0])
    return [pt.stack(processes, axis=1), edges[:-1], edges, rows, 1.0, median]


def _logp(value: Any, *parameters: Any) -> Any:
    _, diffusion, _, drift_sd, outliers, median = parameters
    shape = pt.broadcast_shape(value, *parameters)
    log_density = _weighted_logp(
        pt.broadcast_to(value, shape).ravel(), *_as_rows(shape, *parameters)
    )
    valid = (diffusion > 0) & (drift_sd >= 0) & (outliers >= 0) & (outliers <= 1) & (median > 0)
    return pt.where(valid, log_density.reshape(shape), -np.inf)


def _weighted_logp(
    value: Any, processes: Any, process: Any, start: Any, rows: Any, weight: Any, median: Any
) -> Any:
    time = pt.maximum(abs(value), 1e-100)
    stray = 1 / (np.pi * OUTLIER_SCALE * (1 + (pt.log(time / median) / OUTLIER_SCALE) ** 2) * time)
    return (
        weight * TimeDensity().make_node(processes, process, start, rows, value, stray).outputs[0]
    )


def _typical(_: Any, size: Any, *parameters: Any) -> Any:
    _, diffusion, non_decision, *_ = pt.broadcast_arrays(*parameters)
    time = non_decision + 0.5 / diffusion**2
    return pt.full(size, time) if isinstance(size, TensorVariable) else time


def _draw(*arguments: Any) -> Any:
    """The arguments are those of `_parameters`, and PyMC's ``size``."""
    *parameters, size = arguments
    shape = size if isinstance(size, TensorVariable) else pt.broadcast_shape(*parameters)
    return _draw_doubtful(*_as_rows(shape, *parameters)).reshape(shape)


def _draw_doubtful(
    processes: Any, process: Any, start: Any, rows: Any, weight: Any, median: Any, size: Any = None
) -> Any:
    count = median.shape[0]
    normal, uniform = (
        pm.Normal.dist(size=(count, 1 + ATTEMPTS)),
        pm.Uniform.dist(size=(count, 4 + 2 * ATTEMPTS)),
    )
    stray = median * pt.exp((OUTLIER_SCALE * pt.tan(np.pi * uniform[:, -1])).clip(-200, 200))
    return DrawTimes()(processes, process, start, rows, stray, normal, uniform)
