"""The mathematics of each observer in the `catalogue`, as a model needs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pymc as pm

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

    def code(self, simulated: bool) -> tuple[Any, ...]:
        """Return what is the same for observers whose likelihood is one Op."""
        return (self.fingerprint, self.sees_criterion) if simulated else (self.exact,)


def _two_signals(name: str, *constants: float, **priors: Prior) -> Mechanism:
    return Mechanism(name, forms.two_signal_variables, "two signals", "direct", constants, priors)


def _one_signal(name: str, form: int, twin: str | None = None, **priors: Prior) -> Mechanism:
    variables, sees = forms.one_signal_variables, form in (forms.TRUNCATED, forms.LOGNORMAL)
    return Mechanism(name, variables, "one signal", "direct", (form,), priors, 1, sees, twin)


def _lognormal(mu: float, sigma: float) -> Prior:
    return Prior(pm.LogNormal.dist(mu, sigma), low=0)


def _timed(name: str, fixed: Mapping[str, float | str], **priors: Prior) -> Mechanism:
    priors = {"post_decision": TimePrior(0.5, 1, power=1), **priors}
    return Mechanism(name, None, name, name, priors=priors, timed=True, fixed=fixed)


_VISIBILITY = {
    "visibility": Prior(pm.Uniform.dist(0, 1), 0, 1),
    "visibility_noise": _lognormal(-0.3, 0.8),
    "visibility_sd": TimePrior(0.5, 0.8, power=-0.5),
}
# These observers mimic each other closely, so a prior that is needlessly wide costs the comparison.
# Published M-ratios centre near 0.8.
_META_SIGMA, _M_RATIO = _lognormal(-0.5, 1), _lognormal(-0.2, 0.5)
BUILT_IN = {
    mechanism.name: mechanism
    for mechanism in (
        _two_signals("difference", forms.DETECTION, 1),
        _two_signals("max", forms.WEIGHTED, 0),
        Mechanism("bayes", bayes_variables, "bayes", "bayes", twin="difference"),
        # Max and Difference are equally likely under this prior, and both lie well inside it.
        _two_signals("weighted", forms.WEIGHTED, w=Prior(pm.Normal.dist(0.5, 0.75))),
        _one_signal("gn", forms.NOISY, meta_sigma=_META_SIGMA),
        _one_signal(
            "wev",
            forms.VISIBILITY,
            twin="gn",
            meta_sigma=_META_SIGMA,
            visibility=Prior(pm.Uniform.dist(0, 1), 0, 1),
        ),
        _one_signal("pda", forms.ACCUMULATING, duration=_lognormal(-0.5, 1)),
        _one_signal("ig", forms.INDEPENDENT, m_ratio=_M_RATIO),
        _one_signal("itg", forms.TRUNCATED, m_ratio=_M_RATIO),
        _one_signal("logn", forms.LOGNORMAL, meta_sigma=_lognormal(-0.5, 0.75)),
        _one_signal("uvsd", forms.DETECTION, sd_ratio=_lognormal(0, 0.4)),
        _timed("2dsd", {}),
        _timed("dynmax", {"visibility": 0.5, "visibility_noise": 1.0, "visibility_sd": "drift_sd"}),
        _timed("dynbayes", {"ideal": 1.0}),
        _timed("dynwev", {}, **_VISIBILITY),
        _timed("dynavite", {}, **_VISIBILITY, time_exponent=_lognormal(-0.4, 0.6)),
    )
}
