"""What the PyMC model of one observer and one subject is, whatever the kind of response."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesconf._shared.graphs.internals import Transform
from bayesconf.data.changes import LAST_RATING, RECENT_RATINGS
from bayesconf.data.design import Design
from bayesconf.data.slopes import slope_name, slope_parts
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.priors import Prior, SlopePrior, in_words

DIMENSIONS = ("trial", "cell", "step")
#: 95% of the exponent's prior lies between 0.23 and 4.3.
EXPONENT = Prior(pm.LogNormal.dist(0, 0.75))
#: The free variables of each transducer.
GROWTH = {"linear": [], "power": ["exponent"], "free": ["steps"]}
#: Where a person's use of the scale wanders, their earlier ratings show only a part of that. The
#: rest is noise, whose SD is ``wander`` times that of the part shown. For an AR(1) with an SD of
#: 0.3 to 1 and a memory of 10 to 50 trials, the Kalman filter leaves a ratio of 0.5 to 2.
WANDER = Prior(pm.LogNormal.dist(0, 0.5), low=0)
#: An untimed observer's high thresholds may move more than its low ones, or less. For a Difference
#: observer it is about 0.4 if all are multiplied, as when the noise falls.
STRETCH = Prior(pm.Normal.dist(0, 0.3))
_REMEMBERED = [slope_name("confidence", x) for x in (RECENT_RATINGS, LAST_RATING)]


class Inner(NamedTuple):
    """Graphs that lie inside a model, and are not among its variables."""

    #: The probabilities of the responses for each stimulus.
    table: Any
    #: What the observer's kernels are given: its numbers, which begin with its sensitivity, and the
    #: mean signal at each strength.
    parameters: Any
    signal: Any
    #: With covariates, the above are at their means, and these are what the kernels for single
    #: trials take besides: all up to the ``covariates``, or a timed observer's slopes and blur.
    moving: tuple[Any, ...] = ()


class Moves(NamedTuple):
    """What moves a simulated person's parameters."""

    structure: "Structure"
    #: A value for each of the structure's slopes, and the covariates by trial and slope.
    values: np.ndarray
    covariates: np.ndarray

    def arguments(self, design: Design) -> tuple[Any, ...]:
        """Return the kernels' ``slopes``, ``covariates``, ``stimuli`` and ``blend``."""
        centred = np.ascontiguousarray(covariate_data(self.covariates)["covariates"].T)
        return self.structure.slope_rows * self.values, centred, design.stimuli, design.blend


@dataclass(frozen=True)
class Structure(ABC):
    """Everything that decides a model's graph, and its priors. The rest is data."""

    mechanism: Mechanism
    transducer: str
    noisy: bool
    simulated: bool
    #: The user's priors, by name, and their concentration for ``p``.
    replaced: Mapping[str, Prior] = field(default_factory=dict)
    concentration: np.ndarray | None = None
    #: Whether it is one cell of a population.
    pooled: bool = False
    #: The SD of each slope's covariate, by the slope's name.
    slopes: Mapping[str, float] = field(default_factory=dict)

    #: The range of each parameter that these observers share, and those with a plain `Prior`.
    RANGES: ClassVar[dict[str, tuple[float, float]]]
    PRIORS: ClassVar[dict[str, Prior]]
    #: The names under which results show some free variables.
    SHOWN: ClassVar[dict[str, str]]
    #: The data that have a row for each trial.
    BY_TRIAL: ClassVar[tuple[str, ...]]
    #: What covariates can move, besides the observer's own parameters. Sensitivity and confidence
    #: come first.
    MOVABLE: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def free(self) -> list[str]:
        """The model's free variables, in its order."""

    @abstractmethod
    def graphs(self, data: dict[str, Any]) -> tuple[pm.Model, Inner]:
        """Return the model. It depends on the data only through ``pm.Data`` and its dimensions."""

    @abstractmethod
    def prior_scales(self, design: Design, trials: pd.DataFrame) -> dict[str, float]:
        """Return the factor by which these trials' units stretch each default prior."""

    def data(
        self, design: Design, trials: pd.DataFrame, levels: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Return the value of every ``pm.Data`` and the length of every dimension, by name."""
        knots, scales = design.knots, self.prior_scales(design, trials)
        numbers = (prior.stretched(scales.get(x, 1.0)) for x, prior in self.priors.items())
        data = {
            "trial": len(trials),
            "cell": 2 * levels,
            "step": len(knots) - 1,
            "trial_stimuli": design.stimuli,
            "blend": design.blend,
            "weights": design.weights,
            "largest": design.reference,
            "relative_strength": design.strengths / design.reference,
            "concentration": self.concentration_for(levels),
            "prior_numbers": np.array([x for own in numbers for x in own]),
        }
        if self.slopes:
            data |= covariate_data(trials[list(self.slopes)].to_numpy(float))
        if self.transducer == "free":
            data["steps_left"] = np.array([1.0, *range(len(knots) - 2, 0, -1)])
            at, each = [*design.strengths, design.reference], np.eye(len(knots))
            blend = np.column_stack([np.interp(at, [0, *knots], [0, *x]) for x in each])
            data["knot_blend"] = blend[:-1]
            if self.pooled:  # Only there may the reference be another strength than the largest.
                data["reference_blend"] = blend[-1]
        return data

    def distinct_trials(self, data: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray]:
        """Return data that hold each kind of trial once, and each trial's number among those."""
        rows = np.column_stack([data[name] for name in self.by_trial])
        as_bytes = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, kind = np.unique(as_bytes, return_index=True, return_inverse=True)
        return data | {x: data[x][first] for x in self.by_trial} | {"trial": len(first)}, kind

    @property
    def by_trial(self) -> tuple[str, ...]:
        """The data that have a row for each trial."""
        return (*self.BY_TRIAL, "covariates") if self.slopes else self.BY_TRIAL

    @property
    def moving(self) -> list[str]:
        """The free variables that covariates add."""
        return [*self.slopes, "wander"] if _REMEMBERED[0] in self.slopes else [*self.slopes]

    @property
    def moved(self) -> list[str]:
        """What each row of the kernels' ``slopes`` moves."""
        named = {slope_parts(name)[0] for name in self.slopes}
        others = (*self.MOVABLE[2:], *self.mechanism.priors)
        return [*self.MOVABLE[:2], *dict.fromkeys(x for x in others if x in named)]

    @property
    def slope_rows(self) -> np.ndarray:
        """A row for each of ``moved`` and a column for each slope, with 1 where it moves that."""
        return 1.0 * np.array([[slope_parts(x)[0] == y for x in self.slopes] for y in self.moved])

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """The priors of the free variables that the model does not state itself."""
        known = {"exponent": EXPONENT, "wander": WANDER, "stretch": STRETCH}
        known |= {**self.PRIORS, **self.mechanism.priors}
        known |= {x: SlopePrior(y) for x, y in self.slopes.items()} | dict(self.replaced)
        return {name: known[name] for name in self.free if name in known}

    @property
    def key(self) -> tuple[Any, ...]:
        """The same for models that differ only in data, and in their parameters' names."""
        kinds = (self.priors[name].key if name in self.priors else name for name in self.free)
        own = {
            x: (place, y.low, y.high) for place, (x, y) in enumerate(self.mechanism.priors.items())
        }
        moved = (slope_parts(name)[0] for name in self.slopes)
        moves: list[Any] = [own.get(x, x) for x in moved]
        moves += [name in _REMEMBERED for name in self.slopes]
        if any(x in own for x in self.moved):
            moves.append(len(self.mechanism.constants))
        options = self.transducer, self.noisy, self.pooled
        return self.mechanism.code(self.simulated), *options, *kinds, *moves

    @property
    def parameters(self) -> list[str]:
        """The variables that results report, in their order."""
        return [self.SHOWN.get(name, name) for name in self.free]

    @property
    def scalars(self) -> list[str]:
        """Those of the ``parameters`` that are single numbers."""
        return [x for x in self.parameters if x not in ("p", self.SHOWN["steps"])]

    def concentration_for(self, levels: int) -> np.ndarray:
        """Return the Dirichlet's numbers for ``p``, on a scale of so many levels."""
        if self.concentration is None:
            # Across many cells, a pull toward even shares would add up to a bias.
            return np.full(2 * levels, 1 / levels if self.pooled else 1.0)
        if len(self.concentration) != 2 * levels:
            raise ValueError(
                f"The prior of 'p' has {len(self.concentration)} numbers. With {levels} levels of "
                f"confidence for each choice, it needs {2 * levels}."
            )
        return self.concentration

    def defaults_in_words(self, levels: int) -> dict[str, str]:
        """Describe the default priors that are no plain `Prior`, by the names in ``priors=``."""
        return _shared_in_words(tuple(self.concentration_for(levels)))

    def priors_in_words(self, levels: int) -> dict[str, str]:
        """Describe the prior of each free variable."""
        words = self.defaults_in_words(levels) | {x: str(y) for x, y in self.priors.items()}
        names = ("p" if self.SHOWN.get(name) == "p" else name for name in self.free)
        return {name: words[name] for name in names}


def covariate_data(values: np.ndarray) -> dict[str, np.ndarray]:
    """Return the centred covariates, by trial and slope, and their covariance."""
    centred = np.ascontiguousarray(values - values.mean(axis=0))
    return {"covariates": centred, "covariance": centred.T @ centred / len(centred)}


def steps_prior(steps_left: Any) -> Any:
    """Return the prior of a free transducer.

    The weakest signal is uniform below the strongest, and the rest are uniform in order between
    them: each step covers a Beta-distributed part of what is left.
    """
    return pm.Beta.dist(1, steps_left)


@cache
def _shared_in_words(concentration: tuple[float, ...]) -> dict[str, str]:
    return {
        "steps": in_words(steps_prior(pt.vector("steps left"))),
        "p": in_words(pm.Dirichlet.dist(np.array(concentration))),
    }


class StickBreaking(Transform):
    """The log odds of each share against those after it. Under a Dirichlet they are independent."""

    name = "sticks"
    ndim_supp = 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        after = pt.cumsum(value[..., ::-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1] / after[..., 1:])

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(self._log_shares(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self._log_shares(value).sum(axis=-1)

    @staticmethod
    def _log_shares(value: Any) -> Any:
        rest = -pt.cumsum(pt.softplus(value), axis=-1)
        return pt.concatenate([rest + value, rest[..., -1:]], axis=-1)


class Draft:
    """A model as it is written. Its variables must be stated in the order of ``free``."""

    def __init__(self, structure: Structure, data: dict[str, Any]) -> None:
        coords = {name: range(data[name]) for name in DIMENSIONS}
        coords |= {"choice": range(1, 3), "confidence": range(1, data["cell"] // 2 + 1)}
        self.structure, self.model = structure, pm.Model(coords=coords, model=None)
        with self.model:
            self.given = {x: pm.Data(x, data[x]) for x in data if x not in DIMENSIONS}
        self._numbers = (self.given["prior_numbers"][place] for place in count())

    def state(
        self, name: str, default: Any = None, dims: tuple[str, ...] = (), **options: Any
    ) -> Any:
        """Add a free variable, with its `Prior` or else the default, and return its parameter."""
        if (prior := self.structure.priors.get(name)) is None:
            return self.model.register_rv(default, name, dims=dims or None, **options)
        size = tuple(self.model.dim_lengths[dim] for dim in dims)
        rv = prior.build([next(self._numbers) for _ in prior.numbers], size)
        return prior.parameter(self.model.register_rv(rv, name, dims=dims or None))

    def slopes(self) -> tuple[Any, Any]:
        """Add the variables of the covariates, and return the kernels' ``slopes`` and ``blur``."""
        structure, blur = self.structure, pt.as_tensor(np.float64(0))
        values = pt.stack([self.state(name) for name in structure.slopes])
        if "wander" in structure.free:
            shown = values * np.isin([*structure.slopes], _REMEMBERED)
            variance = (shown[:, None] * self.given["covariance"] * shown).sum()
            blur = self.state("wander") * pt.sqrt(variance)
        return structure.slope_rows * values, blur

    @property
    def moving_trials(self) -> tuple[Any, ...]:
        """The ``covariates``, ``stimuli`` and ``blend`` of the kernels for single trials."""
        return self.given["covariates"].T, self.given["trial_stimuli"], self.given["blend"]

    def relative_signal(self, sensitivity: Any) -> Any:
        """Add the transducer, and return each strength's signal as a fraction of the reference's.

        A free one also reports the ``sensitivity``, which is the reference's, at each of its knots.
        """
        given, structure = self.given, self.structure
        strength = given["relative_strength"]
        if structure.transducer == "power":
            exponent = self.state("exponent")
            return (strength > 0) * pt.exp(exponent * pt.log(pt.switch(strength > 0, strength, 1)))
        if structure.transducer == "free":
            steps = self.state("steps", steps_prior(given["steps_left"]), ("step",))
            knots = pt.concatenate([1 - pt.exp(pt.cumsum(pt.log1p(-steps))), [1.0]])
            if structure.pooled:
                knots /= (given["reference_blend"] * knots).sum()
            pm.Deterministic(structure.SHOWN["steps"], sensitivity * knots)
            return (given["knot_blend"] * knots).sum(axis=1)
        return strength
