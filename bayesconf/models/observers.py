"""Naming observers, and defining your own."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.waiting import waiting
from bayesconf.catalogue import SETS
from bayesconf.kernels.custom import AFTER_CHOICE, argument_sources, variables_kernel
from bayesconf.kernels.simulation import list_stimuli
from bayesconf.models.mechanisms import BUILT_IN, Mechanism
from bayesconf.models.names import reserved_names
from bayesconf.models.priors import Prior, checked_prior
from bayesconf.reading.checks.evidence import UNLIKE_DATA

LIKELIHOODS = ("auto", "exact", "simulation")
#: Past this, a simulation's points are too sparse.
MOST_NOISES = 6
#: A saved result keeps each observer under its name, beside groups of its own.
_TAKEN = (*SETS["paper"], "tables", "manifest")


class Observer:
    """Your own observer, to pass wherever a built-in one is named.

    Both functions take plain numbers, in the unit of strength, and are compiled by Numba: use
    arithmetic, ``if``, ``math`` and NumPy's scalar functions. Only the order of their values
    matters. After the two signals they may name any of these:

    - a parameter in ``priors``, a noise in ``noises``, or ``sigma``;
    - the trial's ``target`` (1 or 2), its ``strength``, or ``signal``, the target's mean signal;
    - in ``confidence`` alone, the ``choice`` (1 or 2), or ``criterion``, the value of ``decision``
      above which the choice is 2.

    Parameters
    ----------
    name
        What results call it.
    confidence
        ``confidence(chosen, other)``, higher for more confidence.
    decision
        ``decision(first, second)``, higher in favour of choice 2. By default ``second - first``.
    priors
        A continuous scalar PyMC distribution, made with ``.dist``, for each extra parameter.
    noises
        The names of standard normal noises, drawn afresh on each trial. The functions must not
        draw random numbers themselves.

    Examples
    --------
    >>> import pymc as pm
    >>> leaky = Observer(
    ...     "leaky",
    ...     confidence=lambda chosen, other, leak: chosen - leak * max(other, 0.0),
    ...     priors={"leak": pm.HalfNormal.dist(1.0)},
    ... )
    >>> noisy = Observer(
    ...     "noisy",
    ...     confidence=lambda chosen, other, sigma, blur, z: (chosen - other) / sigma + blur * z,
    ...     priors={"blur": pm.HalfNormal.dist(1.0)},
    ...     noises=["z"],
    ... )
    """

    def __init__(
        self,
        name: str,
        confidence: Callable[..., float],
        decision: Callable[..., float] = lambda first, second: second - first,
        priors: Mapping[str, Any] | None = None,
        noises: str | Sequence[str] = (),
    ) -> None:
        if not re.fullmatch(r"\w[\w +-]*", name) or name in _TAKEN:
            raise ValueError(
                f"An observer cannot be called {name!r}. Use letters, digits, spaces, + and -, "
                f"and none of {listing(_TAKEN)}."
            )
        priors, noises = dict(priors or {}), [noises] if isinstance(noises, str) else list(noises)
        names = [*priors, *noises]
        for taken in (x for x in names if x in reserved_names() or names.count(x) > 1):
            raise ValueError(f"The model already uses the name {taken!r}. Rename it.")
        if len(noises) > MOST_NOISES:
            raise ValueError(
                f"noises= names {len(noises)}, and the limit is {MOST_NOISES}. A sum of normal "
                "noises is one normal noise."
            )
        stated = {x: checked_prior(x, dist) for x, dist in priors.items()}
        sources = argument_sources(list(priors), noises)
        before_choice = {x: source for x, source in sources.items() if source not in AFTER_CHOICE}
        deciding = _extra_arguments(decision, "decision", before_choice)
        rating = _extra_arguments(confidence, "confidence", sources)
        variables = variables_kernel(decision, confidence, deciding, rating)
        self.name = name
        self.mechanism = Mechanism(
            name,
            variables=variables,
            fingerprint=_fingerprint(name, variables, (decision, confidence), stated, len(noises)),
            priors=stated,
            noises=len(noises),
            sees_criterion="criterion" in rating,
        )

    def __repr__(self) -> str:
        return f"Observer({self.name!r}, parameters={list(self.mechanism.priors)})"


type ObserverLike = str | Observer
type Observers = ObserverLike | Iterable[ObserverLike]


def resolve(observer: ObserverLike) -> Mechanism:
    """Return the mechanism of a built-in observer's name, or of a user's observer."""
    if isinstance(observer, Observer):
        return observer.mechanism
    if not isinstance(observer, str) or observer not in BUILT_IN:
        raise ValueError(
            f"There is no observer {observer!r}. Name one of {listing(BUILT_IN, len(BUILT_IN))}, "
            "or pass a bayesconf.Observer."
        )
    return BUILT_IN[observer]


def is_simulated(mechanism: Mechanism, likelihood: str) -> bool:
    """Return whether a choice of likelihood means simulation for this observer."""
    if likelihood not in LIKELIHOODS:
        raise ValueError(f"likelihood={likelihood!r} must be one of {listing(LIKELIHOODS)}.")
    if likelihood == "exact" and mechanism.exact is None:
        raise ValueError(f"{mechanism.name!r} has no exact likelihood. Use likelihood='auto'.")
    if likelihood == "simulation" and mechanism.variables is None:
        raise ValueError(f"{mechanism.name!r} has only an exact likelihood. Use likelihood='auto'.")
    return likelihood == "simulation" or mechanism.exact is None


def listed(observers: Observers) -> tuple[ObserverLike, ...]:
    """Return one observer or several as a tuple, with the names of sets spelled out."""
    given = (observers,) if isinstance(observers, str | Observer) else observers
    return tuple(y for x in given for y in (SETS.get(x, [x]) if isinstance(x, str) else [x]))


def distinct_observers(observers: Observers) -> tuple[ObserverLike, ...]:
    """Return what ``listed`` does, after checking that the observers' names differ."""
    chosen = listed(observers)
    names = [resolve(observer).name for observer in chosen]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"observers={names} must hold at least one observer, and each name once.")
    if len({resolve(observer).timed for observer in chosen}) > 1:
        raise ValueError(f"observers={names} mixes timed and untimed observers. {UNLIKE_DATA}")
    return chosen


def _extra_arguments(function: Callable, role: str, sources: Mapping[str, str]) -> list[str]:
    """Return the source of each argument that a function takes after the signals."""
    arguments = list(inspect.signature(function).parameters)
    if len(arguments) < 2 or not set(arguments[2:]) <= set(sources):
        raise ValueError(
            f"The {role} function takes {arguments}. It must take two signals, and after them "
            f"only names among {list(sources)}. Give every other parameter a prior, or list it in "
            "noises=."
        )
    if arguments[:2] in (["other", "chosen"], ["second", "first"]):
        raise ValueError(
            f"The {role} function takes {arguments[:2]}, but the signals are passed by position, "
            f"as {arguments[1::-1]}. Swap the two."
        )
    return [sources[argument] for argument in arguments[2:]]


@waiting("Compiling your observer")
def _fingerprint(
    name: str,
    variables: Any,
    functions: Iterable[Callable],
    priors: Mapping[str, Prior],
    noises: int,
) -> str:
    """Try an observer out, and hash its code with what it returned.

    The values catch what the code alone would miss: a changed global, closure or prior.
    """
    rng = np.random.default_rng(0)
    draws = [rng.choice(prior.draws, 16) for prior in priors.values()]
    digest = sha256(repr(list(priors)).encode())
    for function in functions:
        digest.update(getattr(function, "py_func", function).__code__.co_code)
    for sigma, *drawn in zip(np.geomspace(1e-3, 1e3, 16), *draws, strict=True):
        first, second = rng.normal(sigma, 2 * sigma, (2, 256))
        sensed = np.vstack([first, second, rng.normal(size=(noises, 256))])
        strengths = sigma * np.array([0.5, 2])
        stimuli = list_stimuli(strengths, 0.9 * strengths, np.full((2, 2), 0.25))
        parameters = np.array([sigma, *drawn])
        try:
            values, again = (variables(sensed, stimuli, parameters, 0.1 * sigma) for _ in range(2))
        except NumbaError as error:
            raise ValueError(
                f"Numba cannot compile the functions of {name!r}. They must return one number, "
                "using arithmetic, if, math, NumPy's scalar functions or other @numba.njit "
                "functions, and not pm.math or SciPy."
            ) from error
        if not np.array_equal(values, again, equal_nan=True):
            raise ValueError(
                f"{name!r} draws random numbers of its own, which no seed would fix. Name each "
                "standard normal noise in noises=, as in noises=['z'], and take it as an argument."
            )
        if np.isnan(values).all(axis=1).any() or (0.01 < sigma < 10 and np.isnan(values).any()):
            place = np.isnan(values).any(axis=0).argmax()
            raise ValueError(
                f"{name!r} gives NaN for the signals {first[place]:.3g} and {second[place]:.3g}. "
                "Signals can be negative: define both functions for all real numbers."
            )
        digest.update(parameters.tobytes() + values.tobytes())
    return digest.hexdigest()
