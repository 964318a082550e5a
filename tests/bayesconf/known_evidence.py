"""Models whose evidence is known without sampling. Each returns itself and its log evidence."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

ORDERED = pm.distributions.transforms.ordered
EFFECTS, ERRORS = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]], float)


def quadrature(log_density, *ranges, points=401):
    """Return the log integral over a box, at whose sides the density vanishes."""
    axes = [np.linspace(*ends, points) for ends in ranges]
    cell = np.prod([x[1] - x[0] for x in axes])
    return special.logsumexp(log_density(*np.meshgrid(*axes))) + np.log(cell)


def logistic():
    """2 parameters, with nearly separated data, so that the posterior is skewed."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    y = rng.random(30) < special.expit(1 + 3 * x)
    with pm.Model() as model:
        a, b = pm.StudentT("a", 4, sigma=2), pm.StudentT("b", 4, sigma=2)
        pm.Bernoulli("y", logit_p=a + b * x, observed=y)

    def log_density(a, b):
        likelihood = special.log_expit((2 * y - 1) * (a[..., None] + b[..., None] * x)).sum(-1)
        return likelihood + stats.t.logpdf([a, b], 4, scale=2).sum(0)

    return model, quadrature(log_density, (-8, 20), (-3, 40))


def dirichlet():
    """6 parameters: seven shares, of which two are never seen."""
    counts = np.array([40, 0, 7, 0, 130, 1, 22])
    with pm.Model() as model:
        pm.Multinomial("y", counts.sum(), pm.Dirichlet("p", np.ones(7)), observed=counts)
    return model, stats.dirichlet_multinomial.logpmf(counts, np.ones(7), counts.sum())


def schools(centred=False, errors=ERRORS):
    """10 parameters: the eight schools of Rubin (1981)."""
    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            theta = pm.Deterministic(
                "theta", mu + tau * pm.Normal("z", dims="school"), dims="school"
            )
        pm.Normal("y", theta, errors, observed=EFFECTS, dims="school")

    def log_density(mu, log_tau):
        tau = np.exp(log_tau)
        each = stats.norm.logpdf(EFFECTS, mu[..., None], np.hypot(tau[..., None], errors))
        prior = stats.norm.logpdf(mu, 0, 5) + stats.halfcauchy.logpdf(tau, scale=5) + log_tau
        return each.sum(-1) + prior

    return model, quadrature(log_density, (-30, 30), (-15, 7))


def rates(size=20):
    """A Poisson rate for each of many small counts, so that every margin is skewed."""
    counts = np.random.default_rng(0).poisson(2, size)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1, shape=size), observed=counts)
    return model, stats.nbinom.logpmf(counts, 2, 0.5).sum()


def regression(size=40, rows=120):
    """Correlated predictors, whose slopes' prior scales with an unknown variance."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, size - 1)) + rng.normal(size=(rows, 1))
    y = x @ rng.normal(size=size - 1) + rng.normal(size=rows)
    with pm.Model() as model:
        sd = pt.sqrt(pm.InverseGamma("variance", 3, 2))
        pm.Normal("y", x @ pm.Normal("slopes", 0, sd, shape=size - 1), sd, observed=y)
    return model, stats.multivariate_t(shape=2 / 3 * (np.eye(rows) + x @ x.T), df=6).logpdf(y)


def far_modes():
    """Two narrow modes of unequal mass, hundreds of their SDs apart."""
    with pm.Model() as model:
        pm.Normal("y", abs(pm.Normal("x", 1, 3)), 0.02, observed=5.0)
        pm.Normal("rest", pm.Normal("others", shape=4), observed=np.zeros(4))
    rest = 4 * stats.norm.logpdf(0, 0, np.sqrt(2))
    return model, rest + special.logsumexp(stats.norm.logpdf([5, -5], 1, np.hypot(3, 0.02)))


def switching(size=3, ordered=False):
    """A mixture of clusters so far apart that no observation's cluster is in doubt."""
    centres = 15 * (np.arange(size) - (size - 1) / 2)
    y = centres[:, None] + np.random.default_rng(0).normal(size=(size, 8))
    order = {"transform": ORDERED, "initval": np.arange(size)} if ordered else {}
    with pm.Model() as model:
        means = pm.Normal("means", 0, 20, shape=size, **order)
        pm.NormalMixture("y", np.full(size, 1 / size), means, 1, observed=y.ravel())
    one = stats.multivariate_normal(cov=np.eye(8) + 20**2).logpdf(y).sum() - y.size * np.log(size)
    return model, one + special.gammaln(size + 1)


def spike(size=1, width=1e-3, place=1.0):
    """Half of the likelihood is in a narrow spike, and half in a broad slab."""
    with pm.Model() as model:
        x = pm.Normal("x", shape=size)
        parts = [pm.logp(pm.Normal.dist(x, sd), y).sum() for y, sd in [(place, width), (0, 1)]]
        pm.Potential("y", pt.logaddexp(*parts))
    each = stats.norm.logpdf([place, 0], 0, np.hypot(1, [width, 1]))
    return model, special.logsumexp(size * each)


def bounded(size=3):
    """The likelihood is zero for nine in ten draws of each parameter, and highest at that edge."""
    y = np.random.default_rng(0).uniform(0, 3.5, (10, size))
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("upper", 2, 1, shape=size), observed=y)
    return model, np.log(2 / 12 * y.max(axis=0) ** -12).sum()


def hierarchy(size=20, spread=1.4):
    """A centred hierarchy whose funnel has some of its mass in the neck."""
    y = stats.zscore(np.random.default_rng(0).normal(size=size)) * spread
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0, pm.HalfNormal("sd", 2), shape=size), observed=y)

    def log_density(log_sd):
        sd = np.exp(log_sd)
        each = stats.norm.logpdf(y, 0, np.hypot(1, sd)[:, None])
        return each.sum(-1) + stats.halfnorm.logpdf(sd, scale=2) + log_sd

    return model, quadrature(log_density, (-15, 3))


def ridge(width=0.1):
    """A thin parabola, with no data."""
    with pm.Model() as model:
        pm.Normal("y", 3 * pm.Normal("x") ** 2, width)
    return model, 0.0


def conflict(y=1_000.0):
    """Half of the mass is at the prior's centre, and half at an observation far in its tail."""
    with pm.Model() as model:
        pm.Cauchy("y", pm.Cauchy("x", 0, 1), 1, observed=y)
    return model, stats.cauchy.logpdf(y, 0, 2)


def signs(size=6):
    """No parameter's sign is known, so there are 2 to the ``size`` equal modes."""
    with pm.Model() as model:
        pm.Normal("y", abs(pm.Normal("x", shape=size)), 0.05, observed=np.ones(size))
    return model, size * (np.log(2) + stats.norm.logpdf(1, 0, np.hypot(1, 0.05)))


FIVE = [logistic, dirichlet, schools, rates, regression]
