"""A choice, its rating and its response time."""

from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayesconf.distributions.base import Given, Likelihood, around, belief_rows, entry_of, levels_of
from bayesconf.distributions.ops import DrawStated, exact_likelihood, tabled
from bayesconf.kernels.accumulation import FIRST_DELAY, PARAMETERS
from bayesconf.kernels.timed import LEAST_RANGE
from bayesconf.kernels.timed_draws import UNIFORMS

#: An observer that lacks one of the kernels' parameters has this in its place.
ABSENT = 0.0
DELAYS = PARAMETERS[FIRST_DELAY:]
_DEFAULTS = {
    **dict.fromkeys(["target", "drift", "boundary", "non_decision", "thresholds"]),
    **dict.fromkeys(["drift_sd", "non_decision_range", "lapse", "fast_guess"], 0.0),
    **dict.fromkeys(["drift_bias", "collapse", *DELAYS], 0.0),
    "start": 0.5,
}


class TimedConfidence:
    """A timed observer's signed confidence and response time, as a pair on the last axis.

    Evidence with unit noise starts at ``start`` × ``boundary``, and drifts until it reaches 0, for
    choice 1, or the boundary, for choice 2. The rating counts the thresholds that the observer's
    variable y has passed after a further ``post_decision``. With f the first-passage density,

        p(choice, rating, rt) = E[f(T, choice) P(y is between the rating's thresholds | T)],

    where T is rt less a uniform non-decision time. ``docs/timed-models.md`` gives each y. The
    parameters broadcast over the trials as those of `Confidence` do, and have gradients for NUTS.

    Parameters
    ----------
    name : str
        Leave it out of ``TimedConfidence.dist``, which takes the same other arguments.
    observer : str
        A timed observer's name.
    target, drift
        1 or 2, and the mean drift toward it.
    boundary, start, drift_sd, non_decision, non_decision_range
        By default the start is 0.5, and the drift and the non-decision time do not vary.
    drift_bias, collapse
        What is added to the drift toward choice 2, and the share of the boundary that is lost in a
        second. Both are 0 by default.
    rating_delay, middle_delay, choice_delay
        How the non-decision time differs with the response, in seconds. The first two average to
        zero over the ratings. All are 0 by default, and a deadline allows no other value.
    thresholds
        On y, with shape (..., choice, K − 1). Each choice's ascend.
    lapse, fast_guess
        The shares of uniformly random responses, at any time and at once. With neither, a time
        below ``non_decision`` is impossible.
    deadline, median_rt : float
        Every trial is one that was answered by the deadline. Lapses have the median time, which is
        taken to be within the deadline, and fast guesses an SD of a quarter of it.
    expected, frequencies
        For ``"dynbayes"``, the drifts that it expects, with shape (..., strength), and how often.
    **arguments
        Those above, the observer's own parameters, and such as ``observed``, ``shape`` or ``dims``.
        ``observed`` is ``np.column_stack([signed_confidence, rt])``, with 0 for an unknown time.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     response = TimedConfidence(
    ...         "response", "2dsd", target=[1, 2], drift=pm.Normal("drift"), boundary=1.5,
    ...         non_decision=0.3, post_decision=0.5, thresholds=[[0.6, 1.4], [0.8, 1.7]],
    ...         observed=[[-3, 0.62], [1, 1.35]],
    ...     )
    """

    def __new__(
        cls,
        name: str,
        observer: str,
        *,
        deadline: float = np.inf,
        median_rt: float = 1.0,
        **arguments: Any,
    ) -> Any:
        return _Timed(observer, deadline, median_rt).variable(name, arguments)

    @classmethod
    def dist(
        cls, observer: str, *, deadline: float = np.inf, median_rt: float = 1.0, **arguments: Any
    ) -> TensorVariable:
        """Return the distribution, outside any model."""
        return _Timed(observer, deadline, median_rt).variable(None, arguments)


def kernel_parameters(observer: Any, values: Given) -> list[Any]:
    """Return the kernels' parameters, given an entry or a mechanism, and numbers or graphs."""
    fixed = {x: values[y] if isinstance(y, str) else y for x, y in observer.fixed.items()}
    return [fixed.get(name, values.get(name, ABSENT)) for name in PARAMETERS]


class _Timed(Likelihood):
    VALUE = "v", np.array([1.0, 0.0])

    def __init__(self, observer: str, deadline: float, median_rt: float) -> None:
        if (
            not all(isinstance(x, Real) and x > 0 for x in (deadline, median_rt))
            or median_rt == np.inf
        ):
            raise ValueError("deadline and median_rt must each be one positive number.")
        self.entry = entry_of(observer, timed=True)
        self.deadline, self.typical = float(deadline), float(min(median_rt, deadline))
        super().__init__(observer, _DEFAULTS, self.entry)

    def support(self, value: Any, levels: Any) -> tuple[Any, str]:
        if pt.as_tensor(value).type.shape[-1:] not in [(None,), (2,)]:
            raise ValueError("A timed value is np.column_stack([signed_confidence, rt]).")
        time, (possible, words) = value[..., 1], super().support(value[..., 0], levels)
        possible &= (time >= 0) & (time <= self.deadline) & (time < np.inf)
        return possible, f"{words}; and then a time within the deadline, or 0 if it is unknown"

    def _valid(self, name: str, x: Any) -> tuple[Any, str]:
        valid, words = super()._valid(name, x)
        if name == "non_decision" and self.deadline < np.inf:
            return valid & (x < self.deadline), f"{words}, and under the deadline"
        if name in DELAYS and self.deadline < np.inf:
            return abs(x) <= 0, "0 under a deadline"
        return valid, words

    def _rows(self, given: Given, *observed: Any) -> list[Any]:
        """Return the table's rows, given the response, its time and the thresholds around it."""
        spread = pt.maximum(given["non_decision_range"], LEAST_RANGE * self.typical)
        own = kernel_parameters(self.entry, {**given, "non_decision_range": spread})
        return [*own, (2 * given["target"] - 3) * given["drift"], 0, *observed, *belief_rows(given)]

    def _limits(self, given: Given) -> Any:
        return pt.stack([self.typical, self.deadline, self.deadline, levels_of(given)])

    def density(self, value: Any, given: Given) -> Any:
        response = value[..., 0].astype("int64")
        rows = self._rows(given, response, value[..., 1], *around(response, given["thresholds"]))
        return exact_likelihood("timed", rows, self._limits(given))

    def draw(self, given: Given, shape: Any) -> Any:
        table, _ = tabled(self._rows(given, pt.zeros(shape), 0, 0, 0))
        trials, count = table.shape[1], levels_of(given) - 1
        thresholds = pt.broadcast_to(given["thresholds"], (*shape, 2, count))
        thresholds = thresholds.reshape((trials, 2, count)).transpose(1, 2, 0)
        uniforms = pm.Uniform.dist(size=(UNIFORMS, trials))
        drawn = DrawStated().make_node(table, self._limits(given), thresholds, uniforms).outputs
        return pt.stack(drawn, axis=-1).reshape((*shape, 2))
