"""The observers: how each turns two signals into a choice and a confidence."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np
import pymc as pm
from numba.core.errors import NumbaError
from pymc.distributions.shape_utils import change_dist_size

from bayesconf._shared.density import INTERPRETED
from bayesconf._shared.tables import listing
from bayesconf.kernels.bayes import bayes_variables
from bayesconf.kernels.linear import linear_variables
from bayesconf.kernels.simulation import variables_kernel

PAPER_OBSERVERS = ("difference", "max", "bayes")
LIKELIHOODS = ("auto", "exact", "simulation")
RESERVED = frozenset(
    {"sigma", "lapse", "p", "exponent", "d_prime", "noise", "choice", "confidence", "response"}
    | {"chain", "draw", "trial", "strength", "step", "steps", "cell", "cells", "weights", "points"}
)


@dataclass(frozen=True, eq=False)
class Mechanism:
    """What a model needs of an observer. Its kernels' ``own`` is (σ, *constants, *priors)."""

    name: str
    #: The kernel that gives the decision and confidence variables.
    variables: Any
    #: The same for all observers that differ only in name and constants.
    fingerprint: str
    #: The family of its exact form, if it has one.
    family: str | None = None
    constants: tuple[float, ...] = ()
    priors: Mapping[str, Any] = field(default_factory=dict)


BUILT_IN = {
    mechanism.name: mechanism
    for mechanism in (
        Mechanism("difference", linear_variables, "linear", "linear", constants=(1.0,)),
        Mechanism("max", linear_variables, "linear", "linear", constants=(0.0,)),
        Mechanism("bayes", bayes_variables, "bayes", "bayes"),
        # Max and Difference are equally likely under this prior, and both lie well inside it.
        Mechanism(
            "weighted",
            linear_variables,
            "weighted",
            "linear",
            priors={"w": pm.Normal.dist(0.5, 0.75)},
        ),
    )
}
#: A saved result keeps each observer under its name, beside groups of its own.
_TAKEN = (*BUILT_IN, "tables", "manifest")


class Observer:
    """Your own observer, to pass wherever a built-in one is named.

    Both functions take plain numbers, in the unit of strength, and are compiled by Numba: use
    arithmetic, ``if``, ``math`` and NumPy's scalar functions. Only the order of their values
    matters. After the two signals they may name any parameter in ``priors``, or ``sigma``, and
    ``confidence`` may name ``choice`` (1 or 2).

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

    Examples
    --------
    >>> leaky = Observer(
    ...     "leaky",
    ...     confidence=lambda chosen, other, leak: chosen - leak * max(other, 0.0),
    ...     priors={"leak": pm.HalfNormal.dist(1.0)},
    ... )
    """

    def __init__(
        self,
        name: str,
        confidence: Callable[..., float],
        decision: Callable[..., float] = lambda first, second: second - first,
        priors: Mapping[str, Any] | None = None,
    ) -> None:
        if not re.fullmatch(r"\w[\w +-]*", name) or name in _TAKEN:
            raise ValueError(
                f"An observer cannot be called {name!r}. Use letters, digits, spaces, + and -, "
                f"and none of {listing(_TAKEN)}."
            )
        priors = dict(priors or {})
        for parameter, prior in priors.items():
            _check_prior(parameter, prior)
        names = ["sigma", *priors]
        variables = variables_kernel(
            decision,
            confidence,
            _extra_arguments(decision, "decision", names),
            _extra_arguments(confidence, "confidence", [*names, "choice"]),
        )
        fingerprint = _fingerprint(name, variables, (decision, confidence), priors)
        self.name = name
        self.mechanism = Mechanism(name, variables, fingerprint, priors=priors)

    def __repr__(self) -> str:
        return f"Observer({self.name!r}, parameters={list(self.mechanism.priors)})"


type ObserverLike = str | Observer


def resolve(observer: ObserverLike) -> Mechanism:
    """Return the mechanism of a built-in observer's name, or of a user's observer."""
    if isinstance(observer, Observer):
        return observer.mechanism
    if not isinstance(observer, str) or observer not in BUILT_IN:
        raise ValueError(
            f"There is no observer {observer!r}. Name one of {listing(BUILT_IN)}, or pass a "
            "bayesconf.Observer."
        )
    return BUILT_IN[observer]


def is_simulated(mechanism: Mechanism, likelihood: str) -> bool:
    """Return whether a choice of likelihood means simulation for this observer."""
    if likelihood not in LIKELIHOODS:
        raise ValueError(f"likelihood={likelihood!r} must be one of {listing(LIKELIHOODS)}.")
    if likelihood == "exact" and mechanism.family is None:
        raise ValueError(f"{mechanism.name!r} has no exact likelihood. Use likelihood='auto'.")
    return likelihood == "simulation" or mechanism.family is None


def distinct_observers(
    observers: ObserverLike | Iterable[ObserverLike],
) -> tuple[ObserverLike, ...]:
    """Return one observer or several as a tuple, after checking that their names differ."""
    chosen = (observers,) if isinstance(observers, str | Observer) else tuple(observers)
    names = [resolve(observer).name for observer in chosen]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"observers={names} must hold at least one observer, and each name once.")
    return chosen


def _check_prior(parameter: str, prior: Any) -> None:
    if parameter in RESERVED:
        raise ValueError(f"The model already uses the name {parameter!r}. Rename the parameter.")
    unnamed = getattr(prior, "owner", None) is not None and prior.name is None
    if not (unnamed and prior.ndim == 0 and prior.dtype.startswith("float")):
        raise ValueError(
            f"The prior of {parameter!r} must be a continuous scalar PyMC distribution made with "
            ".dist, such as pm.HalfNormal.dist(1.0)."
        )


def _extra_arguments(function: Callable, role: str, names: list[str]) -> list[int]:
    """Return the place in ``names`` of each argument that a function takes after the signals."""
    arguments = list(inspect.signature(function).parameters)
    if len(arguments) < 2 or not set(arguments[2:]) <= set(names):
        raise ValueError(
            f"The {role} function takes {arguments}. It must take two signals, and after them "
            f"only names among {names}. Give every other parameter a prior."
        )
    if arguments[:2] in (["other", "chosen"], ["second", "first"]):
        raise ValueError(
            f"The {role} function takes {arguments[:2]}, but the signals are passed by position, "
            f"as {arguments[1::-1]}. Swap the two."
        )
    return [names.index(argument) for argument in arguments[2:]]


def _fingerprint(
    name: str, variables: Any, functions: Iterable[Callable], priors: Mapping[str, Any]
) -> str:
    """Try an observer out, and hash its code with what it returned.

    The values catch what the code alone would miss: a changed global, closure or prior.
    """
    rng = np.random.default_rng(0)
    draws = [
        pm.draw(change_dist_size(prior, 16), random_seed=place, mode=INTERPRETED)
        for place, prior in enumerate(priors.values())
    ]
    digest = sha256(repr(list(priors)).encode())
    for function in functions:
        digest.update(getattr(function, "py_func", function).__code__.co_code)
    for sigma, *parameters in zip(np.geomspace(1e-3, 1e3, 16), *draws, strict=True):
        first, second = rng.normal(sigma, 2 * sigma, (2, 256))
        own = np.array([sigma, *parameters])
        try:
            values = variables(first, second, own[:1], np.full((2, 1), 0.5), own)
        except NumbaError as error:
            raise ValueError(
                f"Numba cannot compile the functions of {name!r}. They must return one number, "
                "using arithmetic, if, math, NumPy's scalar functions or other @numba.njit "
                "functions, and not pm.math or SciPy."
            ) from error
        if np.isnan(values).all(axis=1).any() or (0.01 < sigma < 10 and np.isnan(values).any()):
            place = np.isnan(values).any(axis=0).argmax()
            raise ValueError(
                f"{name!r} gives NaN for the signals {first[place]:.3g} and {second[place]:.3g}. "
                "Signals can be negative: define both functions for all real numbers."
            )
        digest.update(own.tobytes() + values.tobytes())
    return digest.hexdigest()
