"""A choice and its rating."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayesconf.distributions.base import Given, Likelihood, around, belief_rows, entry_of, levels_of
from bayesconf.distributions.ops import SimulatedCells, exact_likelihood, tabled
from bayesconf.kernels import forms
from bayesconf.kernels.points import quasi_random_points

#: A possible response keeps this probability, where the kernels could round it to zero.
LEAST_PROBABILITY = 1e-12
#: A user's observer is simulated at this many points, which are always the same.
POINTS = 2**14
_DEFAULTS = {"target": None, "d_prime": None, "criterion": 0.0, "thresholds": None, "lapse": 0.0}


class Confidence:
    """An observer's choice and rating, as one signed confidence.

    The value is −K to −1 for choice 1, and 1 to K for choice 2. The evidence is x ~ N(±d′/2, 1),
    with the plus for target 2, and the choice is 2 if x is above the criterion. The rating counts
    the thresholds that the observer's confidence passes in the direction of the choice. With T_k
    the probability of making that choice and passing the kth,

        P(choice, rating k) = (1 − lapse) (T_(k−1) − T_k) + lapse / 2K.

    Every argument is a number, or an array or variable that broadcasts over the trials. A built-in
    observer has gradients for NUTS. ``docs/distributions.md`` gives each one's confidence variable.

    Parameters
    ----------
    name : str
        Leave it out of ``Confidence.dist``, which takes the same other arguments.
    observer : str or Observer
        Your own is simulated, and has no gradient. It also takes ``sigma``, which is 1 by default.
    target
        1 or 2.
    d_prime, criterion
        The criterion is 0 by default. For ``"bayes"`` it is on the log odds of choice 2.
    thresholds
        With shape (..., choice, K − 1). Each choice's ascend: those of choice 1 are on −x.
    lapse
        The share of responses that are uniformly random, 0 by default.
    sd_ratio
        The SD of x when the target is 2. ``"uvsd"`` needs it. For ``"itg"``, ``"ig"``, ``"gn"``,
        ``"logn"`` and ``"pda"`` it is 1 by default.
    expected, frequencies
        For ``"bayes"``, the d′ values that it expects, with shape (..., strength), and how often.
        By default they are equally frequent.
    **arguments
        Those above, the observer's own parameters, and such as ``observed``, ``shape`` or ``dims``.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     response = Confidence(
    ...         "response", "itg", target=[1, 2, 2], d_prime=1.5, m_ratio=pm.LogNormal("m_ratio"),
    ...         thresholds=[[0.5, 1.0], [0.4, 1.2]], observed=[-3, 2, -1],
    ...     )
    """

    def __new__(cls, name: str, observer: Any, **arguments: Any) -> Any:
        return _likelihood(observer).variable(name, arguments)

    @classmethod
    def dist(cls, observer: Any, **arguments: Any) -> TensorVariable:
        """Return the distribution, outside any model."""
        return _likelihood(observer).variable(None, arguments)


def _likelihood(observer: Any) -> Likelihood:
    return _Simulated(observer.mechanism) if hasattr(observer, "mechanism") else _BuiltIn(observer)


class _Untimed(Likelihood):
    VALUE = "", 1

    def attentive(self, response: Any, given: Given) -> Any:
        """Return each response's probability without lapses."""
        raise NotImplementedError

    def density(self, value: Any, given: Given) -> Any:
        lapse = given["lapse"]
        return (1 - lapse) * self.attentive(value, given) + lapse / (2 * levels_of(given))

    def draw(self, given: Given, shape: Any) -> Any:
        levels = levels_of(given)
        responses = pt.concatenate([pt.arange(-levels, 0), pt.arange(1, levels + 1)])
        below = pt.cumsum(self.density(pt.shape_padright(responses, len(shape)), given), axis=0)
        return responses[(below < pm.Uniform.dist(size=shape) * below[-1]).sum(axis=0)]


class _BuiltIn(_Untimed):
    def __init__(self, observer: str) -> None:
        self.entry = entry_of(observer, timed=False)
        unequal = {"sd_ratio": 1.0} if self.entry.takes_sd_ratio else {}
        super().__init__(observer, _DEFAULTS | unequal, self.entry)

    def attentive(self, response: Any, given: Given) -> Any:
        side, target, d = pt.sign(response), given["target"], given["d_prime"]
        mu, criterion = side * (target - 1.5) * d, side * given["criterion"]
        ends = around(response, given["thresholds"])
        if "sd_ratio" in given:  # A blank trial has no target.
            sd = pt.where((target > 1) & (abs(d) > 0), given["sd_ratio"], 1.0)
            # An infinity would spoil the gradient.
            ends = [
                pt.where(abs(x) < np.inf, pt.where(abs(x) < np.inf, x, 0) / sd, x) for x in ends
            ]
            mu, criterion = mu / sd, criterion / sd
        if self.entry.form == "BAYES":
            points = [pt.where(x > criterion, x, -np.inf) for x in ends]
            exact, own, constants = "bayes", belief_rows(given), np.empty(0)
        else:
            form = getattr(forms, self.entry.form)
            own = [*self.entry.constants, *(given[x] for x in self.entry.parameters)]
            points = [_point(form, x, criterion, own[0], own[-1]) for x in ends]
            exact, constants = "direct", np.array([form])
        found = exact_likelihood(exact, [mu, criterion, *points, *own], constants)
        return (points[1] > points[0]) * (pt.maximum(found, 0) + LEAST_PROBABILITY)


def _point(form: int, threshold: Any, criterion: Any, a: Any, b: Any) -> Any:
    """Return the kernels' point for a threshold, or −inf if the choice alone passes it."""
    finite = abs(threshold) < np.inf
    inner = pt.where(finite, threshold, 0.0)  # An infinity would spoil the gradient.
    if form <= forms.INDEPENDENT:
        on_x, _, _, on_z = forms.coefficients.py_func(form, a, b)
        point = (2 if form == forms.WEIGHTED else 1) * inner / (on_x**2 + on_z**2) ** 0.5
        return pt.where(finite, point, threshold)
    excess = inner - (a * criterion if form == forms.TRUNCATED else criterion)
    point = excess if form == forms.TRUNCATED else inner
    if form == forms.LOGNORMAL:
        point = pt.log(pt.where(excess > 0, excess, 1.0)) - a**2 / 2
    return pt.where(finite, pt.where(excess > 0, point, -np.inf), threshold)


class _Simulated(_Untimed):
    def __init__(self, mechanism: Any) -> None:
        self.own = ["sigma", *mechanism.priors]
        if taken := {*mechanism.priors} & {*_DEFAULTS, "expected", "frequencies"}:
            raise ValueError(f"Confidence already uses the name {taken.pop()!r}. Rename it.")
        super().__init__(mechanism.name, _DEFAULTS | dict.fromkeys(self.own) | {"sigma": 1.0})
        self.op = SimulatedCells(mechanism.variables, mechanism.fingerprint)
        self.points = quasi_random_points(1, POINTS, mechanism.noises, np.random.default_rng(0))

    def attentive(self, response: Any, given: Given) -> Any:
        trial = given["target"], given["d_prime"] * given["sigma"] / 2, given["criterion"]
        ends = around(response, given["thresholds"])
        table, shape = tabled([pt.sign(response), *ends, *trial, *(given[x] for x in self.own)])
        return pt.reshape(self.op.make_node(table, self.points).out, shape) + LEAST_PROBABILITY
