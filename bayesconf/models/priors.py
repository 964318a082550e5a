"""A scalar prior whose numbers can be data, so that models which differ in them are built once."""

import inspect
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import pymc as pm
from scipy.special import ndtri

from bayesconf._shared.graphs.internals import (
    family_of,
    generators_of,
    is_plain,
    parameters_of,
    resized,
    with_parameters,
)
from bayesconf._shared.graphs.program import INTERPRETED, Program

#: Under a smaller one, the share of an unused response underflows to zero.
LEAST_CONCENTRATION = 0.02
#: One SD of a covariate seldom moves a criterion or a score by more than 1, or multiplies d′ by
#: more than e.
SLOPE_SD = 0.5


class Prior:
    """A continuous scalar PyMC distribution, and the range that its parameter is defined on."""

    def __init__(self, dist: Any, low: float = -np.inf, high: float = np.inf) -> None:
        self.dist, self.low, self.high = dist, low, high

    @cached_property
    def draws(self) -> np.ndarray:
        """Always the same draws."""
        return pm.draw(resized(self.dist, 4_000), random_seed=0, mode=INTERPRETED)

    @cached_property
    def numbers(self) -> list[float]:
        """The distribution's parameters, or none if they are not plain numbers."""
        if not is_plain(self.dist):
            return []
        parameters = parameters_of(self.dist)
        if any(x.ndim for x in parameters) or generators_of(parameters):
            return []
        return [float(x) for x in Program([], parameters)()]

    @cached_property
    def key(self) -> str:
        """The same for priors that differ only in their ``numbers``."""
        kind = type(family_of(self.dist)).__name__
        return kind if self.numbers else kind + sha256(self.draws.tobytes()).hexdigest()

    def build(self, numbers: Sequence[Any], size: tuple[Any, ...] = ()) -> Any:
        """Return a new random variable, with these graphs in place of its ``numbers``."""
        rv = resized(self.dist, size)
        return with_parameters(rv, numbers) if self.numbers else rv

    def stretched(self, factor: float) -> list[float]:
        """Return the ``numbers`` for data in another unit. Only a default prior follows that."""
        return self.numbers

    def parameter(self, rv: Any) -> Any:
        """Return the parameter that a variable from ``build`` stands for."""
        return rv

    @cached_property
    def support(self) -> tuple[float, float]:
        """The ends of the range that PyMC would sample it on."""
        with pm.Model(model=None) as model:
            rv = model.register_rv(resized(self.dist, 2), "ends")
        ends = {model.rvs_to_values[rv]: np.array([-np.inf, np.inf])}
        (value,) = model.replace_rvs_by_values([rv])
        low, high = np.sort(value.eval(ends, mode=INTERPRETED))
        return float(low), float(high)

    def __str__(self) -> str:
        if self.numbers:
            return self._words
        low, middle, high = np.quantile(self.draws, [0.05, 0.5, 0.95])
        spread = f"median {middle:.2g} and 90% between {low:.2g} and {high:.2g}"
        return f"{_family_name(self.dist)}, with {spread}"

    @cached_property
    def _words(self) -> str:
        return in_words(self.dist)


class TimePrior(Prior):
    """A log-normal prior, with this median in a ``power`` of the person's median time."""

    def __init__(self, median: float, log_sd: float, power: float) -> None:
        super().__init__(pm.LogNormal.dist(np.log(median), log_sd), low=0)
        self.power = power

    def stretched(self, factor: float) -> list[float]:
        return [self.numbers[0] + np.log(factor), self.numbers[1]]

    def __str__(self) -> str:
        power = "" if self.power == 1 else f"^{self.power:g}"
        return f"{self._words} × median time{power}"


class SignedTimePrior(TimePrior):
    """A normal prior about zero, with this SD in a ``power`` of the person's median time."""

    def __init__(self, sd: float, power: float) -> None:
        Prior.__init__(self, pm.Normal.dist(0, sd))
        self.power = power

    def stretched(self, factor: float) -> list[float]:
        return [0.0, self.numbers[1] * factor]


class SlopePrior(Prior):
    """The normal prior of a slope, whose covariate has this SD."""

    def __init__(self, covariate_sd: float) -> None:
        self.low, self.high = self.support = -np.inf, np.inf
        self.numbers, self.key = [0.0, SLOPE_SD / covariate_sd], "slope"

    @cached_property
    def draws(self) -> np.ndarray:
        return self.numbers[1] * ndtri((np.arange(1_000) + 0.5) / 1_000)

    def build(self, numbers: Sequence[Any], size: tuple[Any, ...] = ()) -> Any:
        return pm.Normal.dist(*numbers, size=size)

    def __str__(self) -> str:
        return f"Normal(0, {SLOPE_SD}) / the covariate's SD"


def in_words(dist: Any) -> str:
    """Return a distribution's family and parameters. One that is an input is given by its name."""

    def spelled(parameter: Any) -> str:
        if parameter.name:
            return parameter.name
        values = [f"{x:.6g}" for x in np.ravel(Program([], [parameter])()[0])]
        return values[0] if len(set(values)) == 1 else f"[{', '.join(values)}]"

    shown = [*map(spelled, parameters_of(dist))]
    names = list(inspect.signature(family_of(dist).__call__).parameters)
    if "scale" in names:  # PyTensor's Gamma has a scale where PyMC's has a rate.
        shown = [f"{name}={value}" for name, value in zip(names, shown, strict=False)]
    return f"{_family_name(dist)}({', '.join(shown)})"


def _family_name(dist: Any) -> str:
    return type(family_of(dist)).__name__.removesuffix("RV")


def checked_prior(name: str, dist: Any, low: float = -np.inf, high: float = np.inf) -> Prior:
    """Return a user's prior for a scalar parameter, if it keeps to the parameter's range."""
    unnamed = family_of(dist) is not None and dist.name is None
    if not (unnamed and dist.ndim == 0 and dist.dtype.startswith("float")):
        raise ValueError(
            f"The prior of {name!r} must be a continuous scalar PyMC distribution made with "
            ".dist, such as pm.HalfNormal.dist(1.0)."
        )
    prior = Prior(dist, low, high)
    _check_density(name, prior)
    if not ((low <= prior.draws) & (prior.draws <= high)).all():
        raise ValueError(
            f"{name} lies between {low:g} and {high:g}, but its prior {prior} does not. Choose "
            "another, or cut it with pm.Truncated.dist."
        )
    return prior


def _check_density(name: str, prior: Prior) -> None:
    """Refuse a prior that the importance sampler cannot draw from, or whose density omits mass."""
    whose = f"The prior of {name!r}, {_family_name(prior.dist)},"
    try:
        with np.errstate(all="ignore"):
            graph = pm.logp(prior.dist, prior.draws, warn_rvs=False)
            random = generators_of([graph])
            log_density = graph.eval(mode=INTERPRETED)
    except Exception as error:  # Each distribution fails in its own way.
        raise ValueError(
            f"{whose} cannot be drawn from ({str(error).partition(chr(10))[0]}). Evidence needs a "
            "proper prior with valid parameters, such as pm.HalfNormal.dist(1.0)."
        ) from error
    if random:
        raise ValueError(f"{whose} has a random parameter. Give each a number.")
    values, counts = np.unique(prior.draws, return_counts=True)
    piled = np.r_[values[counts > 1], prior.draws[~np.isfinite(log_density)]]
    if len(piled):
        raise ValueError(
            f"{whose} puts mass on the single value {piled[0]:g}, by censoring or by being too "
            "vague for a computer's numbers. Choose a narrower one, or cut it with "
            "pm.Truncated.dist."
        )


def concentration_of(dist: Any) -> np.ndarray:
    """Return the concentration of a user's prior for ``p``."""
    if not isinstance(family_of(dist), pm.Dirichlet) or dist.ndim != 1:
        raise ValueError(
            "The prior of 'p' must be pm.Dirichlet.dist(a), with one number in a for each "
            "confidence of choice 1, and then for each of choice 2."
        )
    concentration = np.asarray(pm.draw(parameters_of(dist)[0], mode=INTERPRETED), dtype=float)
    if not (np.isfinite(concentration) & (concentration >= LEAST_CONCENTRATION)).all():
        raise ValueError(
            f"The prior of 'p' has the numbers {concentration.tolist()}. Each must be at least "
            f"{LEAST_CONCENTRATION}."
        )
    return concentration
