"""What the two distributions share: their arguments, the checks of those, and the thresholds."""

from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorVariable

from bayesconf.catalogue import OBSERVERS, Entry

type Given = Mapping[str, Any]

#: PyMC's own arguments of a distribution.
OPTIONS = ("observed", "dims", "shape", "size", "initval", "total_size", "rng")
#: The arguments that have axes besides the trials'.
AXES = {"thresholds": "c,k", "expected": "s", "frequencies": "s"}
#: The ranges that the catalogue does not give. Any other parameter has only to be finite.
RANGES = dict.fromkeys(["lapse", "fast_guess", "start"], (0.0, 1.0)) | dict.fromkeys(
    ["sigma", "boundary", "drift_sd", "non_decision", "non_decision_range", "collapse", "sd_ratio"],
    (0.0, np.inf),
)
#: These cannot lie at an end of their range.
INSIDE = {
    "sigma",
    "boundary",
    "start",
    "post_decision",
    "visibility_noise",
    "meta_sigma",
    "sd_ratio",
}


class Likelihood:
    """One observer's log density and draws, as `pm.CustomDist` takes them."""

    #: The axes of one trial's value, and the value that a chain may start from.
    VALUE: ClassVar[tuple[str, Any]]

    def __init__(self, name: str, defaults: Given, entry: Entry | None = None) -> None:
        """``defaults`` has None for an argument that must be given."""
        own = entry.parameters if entry else {}
        self.name, self.defaults = name, {**defaults, **dict.fromkeys(own)}
        self.ranges = RANGES | {x: y.ends for x, y in own.items()}
        if entry and (entry.form == "BAYES" or "ideal" in entry.fixed):
            self.defaults |= {"expected": None, "frequencies": 1.0}

    def density(self, value: Any, given: Given) -> Any:
        """Return each value's probability or density, where the arguments are valid."""
        raise NotImplementedError

    def draw(self, given: Given, shape: Any) -> Any:
        """Return a random value for each trial."""
        raise NotImplementedError

    def support(self, value: Any, levels: Any) -> tuple[Any, str]:
        """Return where a value is possible, and what it must be. It is an array or a graph."""
        return (abs(value) >= 1) & (abs(value) <= levels) & (value % 1 <= 0), (
            "a signed confidence: −K to −1 for choice 1 and 1 to K for choice 2, where each "
            "choice has K − 1 thresholds"
        )

    def variable(self, name: str | None, arguments: Given) -> Any:
        """Return the random variable, in the enclosing model if it has a name."""
        options = {x: y for x, y in arguments.items() if x in OPTIONS}
        given = self._checked({x: y for x, y in arguments.items() if x not in OPTIONS})
        observed, thresholds = options.get("observed"), pt.as_tensor(given["thresholds"])
        if observed is not None and not isinstance(observed, TensorVariable):
            count = thresholds.type.shape[-1]
            values = np.asarray(observed, float)
            _require(
                "observed", values, *self.support(values, np.inf if count is None else count + 1)
            )
        axes = ",".join(f"({AXES.get(x, '')})" for x in given)
        options |= {"logp": self._logp, "dist": self._dist, "support_point": self._support_point}
        options |= {"signature": f"{axes}->({self.VALUE[0]})", "class_name": self.name}
        if name is None:
            return pm.CustomDist.dist(*given.values(), **options)
        return pm.CustomDist(name, *given.values(), **options)

    def _checked(self, arguments: Given) -> dict[str, Any]:
        """Return all the arguments in order. Those that are no graphs must be valid."""
        given = self.defaults | dict(arguments)
        unknown = [x for x in given if x not in self.defaults]
        if wrong := unknown or [x for x, y in given.items() if y is None]:
            raise TypeError(
                f"{self.name!r} {'does not take' if unknown else 'needs'} {', '.join(wrong)}. "
                f"Its arguments are {', '.join(self.defaults)}."
            )
        given = {x: _graph_or_array(y) for x, y in given.items()}
        if pt.as_tensor(given["thresholds"]).type.shape[-2:-1] not in [(None,), (1,), (2,)]:
            raise ValueError(
                "thresholds must have the shape (..., choice, K − 1). The axis of choices has "
                "length 2, or 1 if they share their thresholds."
            )
        if "expected" in given:
            count = (None, *pt.as_tensor(given["expected"]).type.shape)[-1]
            if count is None:
                raise ValueError(
                    "expected must have a last axis of strengths, whose length is known. Pass a "
                    "list or an array, or use pytensor.tensor.specify_shape."
                )
            if pt.as_tensor(given["frequencies"]).type.shape[-1:] not in [(), (None,), (count,)]:
                raise ValueError(f"frequencies must have one for each of the {count} expected.")
            given["frequencies"] = given["frequencies"] * np.ones(count)
        for name, value in given.items():
            if isinstance(value, np.ndarray):
                _require(name, value, *self._valid(name, value))
        return given

    def _valid(self, name: str, x: Any) -> tuple[Any, str]:
        """Return on which trials an array or a graph is valid, and what it must be."""
        finite, (low, high) = abs(x) < np.inf, self.ranges.get(name, (-np.inf, np.inf))
        if name == "target":
            return (x >= 1) & (x <= 2) & (x % 1 <= 0), "1 or 2"
        if name == "thresholds":
            ascending = (x[..., 1:] >= x[..., :-1]).all(axis=(-2, -1))
            return finite.all(axis=(-2, -1)) & ascending, "finite, and ascending for each choice"
        if name in AXES:
            return (finite & (x >= 0)).all(axis=-1) & (x > 0).any(
                axis=-1
            ), "0 or more, and not all 0"
        if name in INSIDE:
            return (x > low) & (x < high), f"above {low:g} and below {high:g}"
        return finite & (x >= low) & (x <= high), f"finite, and from {low:g} to {high:g}"

    def _given(self, parameters: Any) -> tuple[Given, Any]:
        """Return the parameters by name, and on which trials they are all valid."""
        given = dict(zip(self.defaults, parameters, strict=True))
        return given, reduce(and_, (self._valid(*pair)[0] for pair in given.items()))

    def _logp(self, value: Any, *parameters: Any) -> Any:
        given, valid = self._given(parameters)
        valid &= self.support(value, levels_of(given))[0]
        return pt.where(valid, pt.log(self.density(value, given)), -np.inf)

    def _dist(self, *arguments: Any) -> Any:
        *parameters, size = arguments
        given, valid = self._given(parameters)
        check = CheckAndRaise(ValueError, f"{self.name!r} cannot be drawn at invalid parameters.")
        checked = {**given, "target": check(given["target"], valid.all())}
        return self.draw(checked, tuple(size if isinstance(size, TensorVariable) else valid.shape))

    def _support_point(self, rv: Any, size: Any, *parameters: Any) -> Any:
        shape = size if isinstance(size, TensorVariable) else self._given(parameters)[1].shape
        return pt.full((*shape, *np.shape(self.VALUE[1])), self.VALUE[1], dtype=rv.dtype)


def _graph_or_array(value: Any) -> Any:
    """Return a graph, if a value is one or is a list that holds one."""
    parts = [*map(_graph_or_array, value)] if isinstance(value, list | tuple) else []
    if any(isinstance(x, TensorVariable) for x in parts):
        return pt.stack(parts)
    return value if isinstance(value, TensorVariable) else np.asarray(value, float)


def _require(name: str, values: np.ndarray, valid: Any, requirement: str) -> None:
    if not np.all(valid):
        raise ValueError(f"{name} must be {requirement}, but has {values[~valid][0].tolist()}.")


def entry_of(observer: Any, timed: bool) -> Entry:
    """Return a built-in observer's record."""
    names = [x for x, entry in OBSERVERS.items() if entry.timed == timed]
    if not isinstance(observer, str) or observer not in names:
        raise ValueError(
            f"{'Timed' * timed}Confidence has no observer {observer!r}. Name one of "
            f"{', '.join(names)}{'' if timed else ', or pass a bayesconf.Observer'}."
        )
    return OBSERVERS[observer]


def levels_of(given: Given) -> Any:
    """Return K."""
    return given["thresholds"].shape[-1] + 1


def around(response: Any, thresholds: Any) -> list[Any]:
    """Return the thresholds below and above each signed confidence, which may be infinite."""
    rating, count = abs(response), thresholds.shape[-1]
    own = pt.eq((response > 0)[..., None, None], np.array([[0], [1]]))
    found = []
    for passed, outer in ((rating - 1, -np.inf), (rating, np.inf)):
        here = own & pt.eq(passed[..., None, None], pt.arange(1, count + 1))
        inner = pt.where(here, thresholds, 0).sum(axis=(-2, -1))
        found.append(pt.where((passed >= 1) & (passed <= count), inner, outer))
    return found


def belief_rows(given: Given) -> list[Any]:
    """Return the kernels' rows for what an ideal observer expects. Other observers have none."""
    count = given["expected"].type.shape[-1] if "expected" in given else 0
    return [given[x][..., place] for x in ("expected", "frequencies") for place in range(count)]
