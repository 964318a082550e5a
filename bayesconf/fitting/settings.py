"""The options of a fit, checked once and applied to each subject."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypedDict

import numpy as np

from bayesconf._shared.files.tables import listing
from bayesconf.catalogue import OBSERVERS
from bayesconf.data.changes import usual_formulas
from bayesconf.data.covariates import (
    Between,
    check_covariates,
    in_sequence,
    with_context,
    with_covariates,
)
from bayesconf.data.design import FEW_STRENGTHS, Design
from bayesconf.data.slopes import slope_parts, slopes_among
from bayesconf.data.variances import checked_switch, is_unequal
from bayesconf.fitting.kinds import Kind, kind_of
from bayesconf.inference.importance import LEAST_MAX_DRAWS, MOST_DRAWS, PAPER_DRAWS, PAPER_RUNS
from bayesconf.models.mechanisms import BUILT_IN, UNEQUAL, Mechanism
from bayesconf.models.observers import Observers, distinct_observers, is_simulated, listed, resolve
from bayesconf.models.priors import checked_prior, concentration_of
from bayesconf.models.structure import Structure
from bayesconf.reading.study import Study

type Noise = bool | Observers
type Covariates = Mapping[str, str] | str | None

AUTO = "auto"
PROPOSALS = ("adaptive", "paper")
TRANSDUCERS = ("auto", "linear", "power", "free")
SIMULATED_TOLERANCE, SIMULATED_DRAWS = 0.1, MOST_DRAWS // 8


class Options(TypedDict, total=False):
    """The keywords that fits of many subjects pass on to ``Settings``."""

    transducer: str
    metacognitive_noise: Noise
    likelihood: str
    proposal: str
    tolerance: float | None
    max_draws: int | None
    random_seed: int | None
    priors: Mapping[str, Any] | None
    covariates: Covariates
    unequal_variance: bool | str


@dataclass
class Settings:
    """The arguments of ``fit_subject``, which describes them."""

    observers: Observers = "all"
    transducer: str = "auto"
    metacognitive_noise: Noise = False
    likelihood: str = "auto"
    proposal: str = "adaptive"
    tolerance: float | None = None
    max_draws: int | None = None
    random_seed: int | None = 0
    priors: Mapping[str, Any] | None = None
    covariates: Covariates = AUTO
    unequal_variance: bool | str = AUTO

    def __post_init__(self) -> None:
        self.observers = distinct_observers(self.observers)
        for name, allowed in (("proposal", PROPOSALS), ("transducer", TRANSDUCERS)):
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name}={value!r} must be one of {listing(allowed)}.")
        if self.tolerance is not None and not self.tolerance > 0:
            raise ValueError(f"tolerance={self.tolerance!r} must be positive.")
        least = PAPER_RUNS * PAPER_DRAWS if self.proposal == "paper" else LEAST_MAX_DRAWS
        if self.max_draws is not None and not least <= self.max_draws < np.inf:
            raise ValueError(
                f"max_draws={self.max_draws!r} must be at least {least:,} with "
                f"proposal={self.proposal!r}."
            )
        for mechanism in self.mechanisms:
            is_simulated(mechanism, self.likelihood)
        self._noisy = self._check_noise()
        if self._noisy and "noise" not in self.kind.structure.RANGES:
            raise ValueError(
                "The timed observers take no metacognitive_noise=. The evidence after the choice "
                "and visibility_noise are their noise."
            )
        if checked_switch(self.unequal_variance) is True and not self.may_be_unequal:
            raise ValueError(
                f"unequal_variance=True is for {listing([x.name for x in UNEQUAL])}. Name one of "
                "those, or 'uvsd', which is Difference with unequal variance."
            )
        if self.covariates != AUTO:
            self.covariates = checked_formulas(self.covariates, self.mechanisms)
        self._check_priors()
        if self.random_seed is None:  # Drawn here, so that the result can record it.
            self.random_seed = int(np.random.default_rng().integers(2**32))
        if not isinstance(self.random_seed, int | np.integer) or self.random_seed < 0:
            raise ValueError(f"random_seed={self.random_seed!r} must be None or an integer from 0.")

    @classmethod
    def of(cls, observers: Any, options: Mapping[str, Any]) -> Self:
        """Return the settings that a caller's keywords name."""
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            raise TypeError(
                f"A fit has no option {listing(unknown)}, only {listing(names)}. Options for "
                "reading a table go to read_trials, or in reading=."
            )
        return cls(observers, **options)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Return the settings that are among a function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def mechanisms(self) -> list[Mechanism]:
        """The observers that were asked for."""
        return [resolve(observer) for observer in listed(self.observers)]

    def fitted(self, mechanism: Mechanism, unequal_variance: bool) -> Mechanism:
        """Return one of the `mechanisms` with all the parameters that it is fitted with."""
        return UNEQUAL.get(mechanism, mechanism) if unequal_variance else mechanism

    @property
    def may_be_unequal(self) -> bool:
        """Whether any of them has unequal variance, or can be given it."""
        return any("sd_ratio" in UNEQUAL.get(x, x).priors for x in self.mechanisms)

    @property
    def kind(self) -> Kind:
        """The kind of response that they explain."""
        return kind_of(self.mechanisms[0])

    def _check_noise(self) -> list[str]:
        """Return the names of the observers that have metacognitive noise."""
        names, asked = [mechanism.name for mechanism in self.mechanisms], self.metacognitive_noise
        if asked is None or isinstance(asked, int | np.bool_):
            self.metacognitive_noise = bool(asked)
            return names if asked else []
        noisy = [getattr(observer, "name", str(observer)) for observer in listed(asked)]
        if unknown := [name for name in noisy if name not in names]:
            raise ValueError(
                f"metacognitive_noise= names {listing(unknown)}. It takes True, or any of the "
                f"observers that are fitted: {listing(names, len(names))}."
            )
        self.metacognitive_noise = noisy
        return noisy

    def _ranges(self) -> list[tuple[str, tuple[float, float]]]:
        """Return each scalar parameter that takes a prior, with its range under each observer."""
        unused = {"linear": ["exponent", "steps"], "power": ["steps"], "free": ["exponent"]}
        lacking = unused.get(self.transducer, [])
        if not self._noisy:
            lacking.append("noise")
        shared = [(x, span) for x, span in self.kind.structure.RANGES.items() if x not in lacking]
        widest = (self.fitted(one, bool(self.unequal_variance)) for one in self.mechanisms)
        own = ((x, (y.low, y.high)) for one in widest for x, y in one.priors.items())
        slopes = [(x, (-np.inf, np.inf)) for x in slopes_among(self.priors or {})]
        return [*shared, *own, *slopes]

    def _check_priors(self) -> None:
        """Check each of the user's priors against every observer that has its parameter."""
        priors = dict(self.priors or {})
        self._concentration = concentration_of(priors.pop("p")) if "p" in priors else None
        ranges = self._ranges()
        known = [*dict(ranges), "p"]
        if unknown := [name for name in priors if name not in known]:
            hint = " d_prime follows from sigma and steps." if "d_prime" in unknown else ""
            raise ValueError(
                f"priors= names {listing(unknown)}, and these models have "
                f"{listing(known, len(known))}.{hint}"
            )
        self._priors = {x: checked_prior(x, priors[x], *span) for x, span in ranges if x in priors}

    def modelled(self, study: Study, by: Collection[Any] = ()) -> tuple[Study, Between]:
        """Return the study with its covariates and variances, and the terms between its fits."""
        unequal = any(x in UNEQUAL for x in self.mechanisms) and is_unequal(
            self.unequal_variance, study.trials, by
        )
        study = replace(study, unequal_variance=unequal)
        formulas, between = self.covariates, dict[str, list[str]]()
        table, history = in_sequence(study.trials, study.times)
        study = with_context(study, table, history)
        if formulas is not None:
            if isinstance(formulas, str):
                formulas = usual_formulas(table, history, by, self.mechanisms[0].timed)
            else:
                check_covariates(study, formulas, table, history)
            if formulas:
                chosen = self.covariates != AUTO
                study, between = with_covariates(study, formulas, table, history, by, chosen)
            study = replace(study, covariates=None if formulas is None else dict(formulas))
        slopes = slopes_among(study.columns)
        if unknown := [x for x in slopes_among(self._priors) if x not in slopes]:
            raise ValueError(
                f"priors= names {listing(unknown)}, and the slopes are "
                f"{listing(slopes) or 'none'}. Give its formula in covariates=."
            )
        return study, between

    def within_people(self, study: Study, by: Collection[Any] = ()) -> Study:
        """Return the `modelled` study, for fits that know nothing of each other."""
        study, between = self.modelled(study, by)
        if terms := [term for own in between.values() for term in own]:
            raise ValueError(
                f"covariates= names {listing(dict.fromkeys(terms))}, which is the same on all the "
                "trials of each fit. Remove it, or ask how people differ with fit_population."
            )
        return study

    def twins(self, design: Design, unequal_variance: bool) -> dict[str, str]:
        """Return the observers that this design makes the same model as another, with that one."""
        mechanisms = [self.fitted(one, unequal_variance) for one in self.mechanisms]
        return {
            one.name: one.twin
            for one in mechanisms
            if len(design.strengths) == 1
            and one.twin is not None
            and BUILT_IN[one.twin] in mechanisms
            and (one.name in self._noisy) == (one.twin in self._noisy)
        }

    def structures(
        self,
        design: Design,
        ranked: str | None,
        sds: Mapping[str, float] | None = None,
        unequal_variance: bool = False,
    ) -> list[Structure]:
        """Return the model structure of each observer that a design can tell from the others.

        ``sds`` has the SD of each slope's covariate.
        """
        transducer = choose_transducer(self.transducer, np.count_nonzero(design.strengths), ranked)
        twins = self.twins(design, unequal_variance)
        return [
            self.kind.structure(
                mechanism,
                transducer,
                mechanism.name in self._noisy,
                is_simulated(mechanism, self.likelihood),
                self._priors,
                self._concentration,
                slopes={
                    x: y for x, y in (sds or {}).items() if slope_parts(x)[0] in movable(mechanism)
                },
            )
            for mechanism in (self.fitted(one, unequal_variance) for one in self.mechanisms)
            if mechanism.name not in twins
        ]

    def goal(self, simulated: bool) -> tuple[float, int]:
        """Return the standard error to reach, and the most draws to spend on it."""
        tolerance = SIMULATED_TOLERANCE if simulated else self.kind.tolerance
        most = SIMULATED_DRAWS if simulated else MOST_DRAWS
        return self.tolerance or tolerance, int(self.max_draws or most)

    def record(self) -> dict[str, Any]:
        """Return the settings as plain values."""
        priors = {name: str(prior) for name, prior in self._priors.items()}
        if self._concentration is not None:
            priors["p"] = str(self._concentration.tolist())
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        names = [one.name for one in self.mechanisms]
        return plain | {
            "observers": names,
            "priors": priors,
            "replaced": list(priors),
            "automatic": self.covariates == AUTO,
        }

    def identity(self) -> list[Any]:
        """Return plain values that differ for any two settings that could give different fits."""
        priors = [(prior.key, prior.numbers) for prior in self._priors.values()]
        return [self.record(), priors, [one.fingerprint for one in self.mechanisms]]

    def applied(self, fitted: Sequence[Structure], levels: int) -> dict[str, Any]:
        """Return what the settings came to in some `structures`, as plain values."""
        structures = {one.mechanism.name: one for one in fitted}
        return {
            "observers": list(structures),
            "timed": self.mechanisms[0].timed,
            "twins": {x.name: x.twin for x in self.mechanisms if x.name not in structures},
            "families": {
                one.name: OBSERVERS[one.name].family if one in BUILT_IN.values() else one.name
                for one in self.mechanisms
            },
            "transducer": next(iter(structures.values())).transducer,
            "priors": {name: one.priors_in_words(levels) for name, one in structures.items()},
        }


def movable(mechanism: Mechanism) -> list[str]:
    """Return the parameters of an observer that covariates can move."""
    return [*kind_of(mechanism).structure.MOVABLE, *mechanism.priors]


def checked_formulas(covariates: Any, mechanisms: Sequence[Mechanism]) -> dict[str, str] | None:
    """Return the formulas of ``covariates=``, if each is for a parameter of these observers."""
    if covariates is None:
        return None
    if not isinstance(covariates, Mapping) or {*map(type, covariates.values())} - {str}:
        raise ValueError(
            f"covariates={covariates!r} must give a formula for each parameter, as in "
            "{'confidence': 'lag(confidence) + pupil'}."
        )
    known = list(dict.fromkeys(name for one in mechanisms for name in movable(one)))
    if unknown := [name for name in covariates if name not in known]:
        raise ValueError(
            f"covariates= names {listing(unknown)}. For these observers it takes "
            f"{listing(known, len(known))}."
        )
    return dict(covariates) or None


def choose_transducer(asked: str, strengths: int | np.integer, ranked: str | None) -> str:
    """Return the transducer for so many positive strengths. One says nothing of their growth."""
    if strengths <= 1:
        return "linear"
    return asked if asked != "auto" else "free" if ranked or strengths <= FEW_STRENGTHS else "power"
