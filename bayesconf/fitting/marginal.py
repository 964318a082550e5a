"""The evidence, or marginal likelihood, of any PyMC model."""

import math
from typing import Any

import numpy as np
import pymc as pm
from arviz_base import dict_to_dataset

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import listing
from bayesconf._shared.graphs.internals import frozen, is_built_on
from bayesconf._shared.graphs.program import Program
from bayesconf._shared.graphs.threads import on_one_thread
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from bayesconf.fitting.posterior import POSTERIOR_DRAWS
from bayesconf.inference.importance import LARGEST_PARETO_K, LEAST_MAX_DRAWS, MOST_DRAWS
from bayesconf.inference.integration import Integral, integrate
from bayesconf.inference.joint import Joint
from bayesconf.results.base import CHAINS
from bayesconf.results.evidence import Evidence

#: Past this many parameters the draws take gigabytes, and are seldom worth anything.
MOST_PARAMETERS = 300
#: Past this many, their number is the likeliest reason for uneven weights.
MANY_PARAMETERS = 50
#: A share of the posterior that is this small may be lost without a doubt.
SLIGHT = 0.01
#: A prior whose integral is less certain than this, and than the tolerance, may have none.
UNSURE_PRIOR = 0.05


@waiting("Estimating the evidence")
def evidence(
    model: pm.Model | None = None,
    *,
    tolerance: float = 0.02,
    max_draws: int = MOST_DRAWS,
    starts: int = 48,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Evidence:
    """Estimate the log evidence of any PyMC model with continuous parameters and proper priors.

    This is adaptive importance sampling around the posterior's modes, and needs no gradient. Every
    ``Potential`` counts as likelihood. A prior that a transform such as ``ordered`` leaves
    unnormalised is divided by its integral. A result that cannot be trusted warns, and says why.

    Parameters
    ----------
    model
        By default, that of the enclosing ``with`` block.
    tolerance, max_draws
        It draws until the standard error is at most ``tolerance``, and gives up after
        ``max_draws``. Those that adapt the proposal come on top.
    starts
        The number of searches for modes. Up to four times as many are run if modes are many.
    random_seed
        The same seed and model give the same result.
    progressbar
        Whether to show progress, if it takes more than a second.

    Returns
    -------
    Evidence
        With ``log_evidence``, ``standard_error``, ``pareto_k``, ``reliable`` and ``idata``.

    Examples
    --------
    >>> with pm.Model():
    ...     _ = pm.Binomial("heads", 9, pm.Beta("p", 1, 1), observed=7)
    ...     found = evidence()
    >>> round(math.exp(found.log_evidence), 2), found.reliable
    (0.1, True)
    """
    model = _checked(pm.modelcontext(model))
    if not (tolerance > 0 and max_draws >= LEAST_MAX_DRAWS and starts > 0):
        raise ValueError(
            f"tolerance and starts must be positive, and max_draws at least {LEAST_MAX_DRAWS}."
        )
    rng = np.random.default_rng(random_seed)
    with on_one_thread():
        found = _estimate(model, rng, tolerance, int(max_draws), starts)
    warn(*found.shortfalls)
    return found


def _checked(model: Any) -> pm.Model:
    if not hasattr(model, "free_RVs"):
        raise TypeError(f"evidence takes a PyMC model, not a {type(model).__name__}.")
    if discrete := [x.name for x in model.free_RVs if not x.dtype.startswith("float")]:
        raise ValueError(
            f"evidence needs continuous parameters, but these are discrete: {listing(discrete)}. "
            "Sum them out, as pm.Mixture does, or drop the missing values that they stand for."
        )
    for rv in model.free_RVs:
        if is_built_on(model, rv, "Flat"):
            raise ValueError(
                f"The prior of {rv.name!r} is improper (Flat or HalfFlat), so the model has no "
                "evidence. Give it a proper prior. The evidence depends on its width."
            )
        if is_built_on(model, rv, "Censored", "Hurdle", "DiracDelta"):
            raise ValueError(
                f"The prior of {rv.name!r} puts mass on single values, so it is not continuous. "
                "Use pm.Truncated, or find the evidence with it fixed and with it free."
            )
    return model


def _estimate(
    model: pm.Model, rng: np.random.Generator, tolerance: float, max_draws: int, starts: int
) -> Evidence:
    idata = pm.to_inference_data(prior={}, model=model)  # It has only the data.
    idata = idata.drop_nodes(["prior", "prior_predictive"], errors="ignore")
    known: dict[str, Any] = {"idata": idata, "potentials": [x.name for x in model.potentials]}
    if not model.free_RVs:
        (exact,) = Program([], frozen([model.logp()]))()
        return Evidence(float(exact), 0.0, math.nan, **known)
    joint = Joint(model, rng)
    if (size := joint.prior(model.free_RVs).shape[1]) > MOST_PARAMETERS:
        raise ValueError(
            f"The model has {size:,} parameters, and evidence takes at most {MOST_PARAMETERS}. "
            "Integrate some out, or compare predictions with pm.sample and az.loo."
        )
    # The prior's integral is needed too if it may not be one, and the two errors add.
    unnormalised = [x.name for x in joint.unnormalised]
    each = tolerance / math.sqrt(2 if unnormalised else 1)

    def integral(free: list[Any], *others: Any) -> Integral:
        height = joint.height(free, others)
        return integrate(height, joint.prior(free), rng, each, max_draws, starts)

    priors = [integral(joint.unnormalised)] if unnormalised else []
    if any(max(x.sample.standard_error, x.unreached) > max(each, UNSURE_PRIOR) for x in priors):
        raise ValueError(
            f"The prior of {listing(unnormalised)} may not integrate to one, and its integral "
            "could not be found. If it is improper, the model has no evidence: give it a proper "
            "prior. Otherwise write it in its non-centred form, or raise max_draws."
        )
    posterior = integral(model.free_RVs, *model.observed_RVs, *model.potentials)
    integrals, sample = [posterior, *priors], posterior.sample
    points = sample.points[sample.resample(POSTERIOR_DRAWS, rng)]
    draws = joint.variables(points)
    idata["posterior"] = dict_to_dataset(
        {name: x.reshape(CHAINS, -1, *x.shape[1:]) for name, x in draws.items()},
        coords={name: np.array(x) for name, x in model.coords.items() if x is not None},
        dims={name: list(x) for name, x in model.named_vars_to_dims.items()},
    )
    error = math.hypot(*(x.sample.standard_error for x in integrals))
    pareto_k = max(x.sample.pareto_k for x in integrals)
    checks = [
        Doubt("standard_error", None, "this model", error, tolerance),
        Doubt("pareto_k", None, "this model", pareto_k, LARGEST_PARETO_K),
        Doubt("unreached", size=max(x.unreached for x in integrals), against=max(error, SLIGHT)),
        Doubt("missed_modes", size=max(x.unseen for x in integrals), against=max(error, SLIGHT)),
        *(Doubt("rounding", None, *pair, SLIGHT) for pair in joint.rounded(points).items()),
    ]
    doubts = [x for x in checks if x.size > x.against]
    if any(x.funnel for x in integrals):
        doubts.append(Doubt("funnel"))
    if doubts and size > MANY_PARAMETERS:
        doubts.append(Doubt("many_dimensions", size=size, against=MANY_PARAMETERS))
    log_prior_mass = sum(x.sample.log_evidence for x in priors)
    return Evidence(
        log_evidence=sample.log_evidence - log_prior_mass,
        standard_error=error,
        pareto_k=pareto_k,
        dimensions=size,
        draws=len(sample.points),
        effective_draws=sample.effective_draws,
        modes=posterior.modes,
        normalised=unnormalised,
        log_prior_mass=log_prior_mass,
        _doubts=doubts,
        **known,
    )
