"""The mathematics of each observer in the `catalogue`, as a model needs it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import pymc as pm

from bayesconf.catalogue import OBSERVERS, Entry, OwnParameter
from bayesconf.kernels import forms
from bayesconf.kernels.odds import bayes_variables
from bayesconf.models.priors import Prior, TimePrior


@dataclass(frozen=True, eq=False)
class Mechanism:
    """What a model needs of an observer.

    An untimed one's kernels take the parameters (σ, *constants, *priors). A timed one's take theirs
    by name.
    """

    name: str
    #: The kernel that gives the decision and confidence variables, and a name for its code.
    variables: Any
    fingerprint: str
    #: The name of its exact likelihood, if it has one. An untimed one's is in ``ops.EXACT``.
    exact: str | None = None
    constants: tuple[float, ...] = ()
    priors: Mapping[str, Prior] = field(default_factory=dict)
    #: How many standard normal noises ``variables`` takes, and whether it needs the criterion.
    noises: int = 0
    sees_criterion: bool = False
    #: The built-in observer that it becomes in a design with one strength.
    twin: str | None = None
    #: Whether it explains response times. If so, the kernels' parameters that it holds at a number,
    #: or at the value of another.
    timed: bool = False
    fixed: Mapping[str, float | str] = field(default_factory=dict)
    #: If parameters differ with the choice, the places of each choice's among the kernels'.
    by_choice: tuple[tuple[int, ...], ...] = ()

    def code(self, simulated: bool) -> tuple[Any, ...]:
        """Return what is the same for observers whose likelihood is one Op."""
        op = (self.fingerprint, self.sees_criterion) if simulated else (self.exact,)
        return *op, *self.by_choice

    def for_each_choice(self, names: Collection[str]) -> Self:
        """Return it with ``name_1`` and ``name_2`` in place of each of these own parameters."""
        shared = list(range(1 + len(self.constants)))
        priors, places = dict[str, Prior](), (shared, shared.copy())
        for name, prior in self.priors.items():
            for choice, own in enumerate(places, 1):
                priors[f"{name}_{choice}" if name in names else name] = prior
                own.append(len(self.constants) + len(priors))
        return replace(self, priors=priors, by_choice=tuple(map(tuple, places))) if names else self


@cache
def _prior(own: OwnParameter) -> Prior:
    if own.power:
        return TimePrior(*own.numbers, own.power)
    return Prior(getattr(pm, own.family).dist(*own.numbers), *own.ends)


def _mechanism(name: str, entry: Entry) -> Mechanism:
    priors = {x: _prior(own) for x, own in entry.parameters.items()}
    if entry.timed:
        return Mechanism(name, None, name, name, priors=priors, timed=True, fixed=entry.fixed)
    if entry.form == "BAYES":
        return Mechanism(name, bayes_variables, "bayes", "bayes", twin=entry.twin)
    form = getattr(forms, entry.form)
    exact = "direct", (form, *entry.constants), priors
    if entry.two_signals:
        return Mechanism(name, forms.two_signal_variables, "two signals", *exact)
    sees = form in (forms.TRUNCATED, forms.LOGNORMAL)
    return Mechanism(name, forms.one_signal_variables, "one signal", *exact, 1, sees, entry.twin)


BUILT_IN = {name: _mechanism(name, entry) for name, entry in OBSERVERS.items()}
#: Those that can be given unequal variance, and the same with it.
UNEQUAL = {
    one: replace(one, priors={**one.priors, **BUILT_IN["uvsd"].priors})
    for name, one in BUILT_IN.items()
    if OBSERVERS[name].takes_sd_ratio
}
