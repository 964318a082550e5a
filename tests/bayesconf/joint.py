"""The full joint model of a population in two conditions, written without our likelihood."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import bayesconf as bc

SIDES = np.array([-1.0, 1.0])


def cdf(x):
    return pt.erfc(-x / 2**0.5) / 2


def pooled(name, link, people, correlated):
    """Return a parameter on its link's scale, by person and condition. docs has the priors."""
    middle = pm.Normal(f"{name}_middle", link.centre, link.width)
    half = pm.Normal(f"{name}_half", 0, link.width * link.effect)
    scores = pm.HalfNormal(f"{name}_spreads", shape=2)
    intercept, slope = link.width * (scores * [1, 0] if name == "lapse" else pt.sinh(scores) / 4)
    lean = pm.Normal(f"{name}_lean") if correlated else 0.0
    rho = lean / pt.sqrt(1 + lean**2)
    z = pm.Normal(f"{name}_z", shape=(2, people, 1))
    own = intercept * z[0] + SIDES * slope * (rho * z[0] + pt.sqrt(1 - rho**2) * z[1])
    if name == "lapse":
        own += link.width * pm.Normal("lapse_cell", shape=(people, 2))
    sd = pt.sqrt(intercept**2 + slope**2 + 2 * SIDES * rho * intercept * slope)
    pm.Deterministic(f"{name}_sd", sd)
    pm.Deterministic(f"{name}_effect", pt.stack([middle - half, 2 * half]))
    pm.Deterministic(f"{name}_correlation", ((intercept**2 - slope**2) / sd.prod())[None])
    return pm.Deterministic(name, link.inverse(middle + SIDES * half + own).ravel())


def joint_model(counts, links):
    """``counts`` is by (cell, target, choice, confidence). The thresholds are free variables."""
    cells, levels = len(counts), counts.shape[-1]
    with pm.Model() as model:
        sigma, lapse, m = (
            pooled(name, links[name], cells // 2, name == "m_ratio")[:, None, None, None]
            for name in ("sigma", "lapse", "m_ratio")
        )
        criterion = pm.Flat("criterion", shape=cells)[:, None, None, None]
        beyond = SIDES[:, None] * (SIDES[:, None, None] / sigma - criterion)
        # A threshold is placed by the share of right answers that pass it, which suits NUTS.
        odds = pm.Flat("odds", shape=(cells, 1, 2, levels - 1))
        passing = pt.exp(pt.cumsum(-pt.softplus(-odds), axis=-1))
        right = m * (1 / sigma - SIDES[:, None] * criterion)
        at_right = -(2**0.5) * pt.erfcinv(2 * passing * cdf(right))
        chosen, scores = cdf(beyond), m * beyond - right + at_right
        above = chosen * cdf(scores) / cdf(m * beyond)
        tails = pt.concatenate([chosen, above, 0 * chosen], axis=-1)
        clean = tails[..., :-1] - tails[..., 1:]
        shares = clean.mean(axis=1, keepdims=True)
        table = (1 - lapse) * clean + lapse * shares
        pm.Potential("trials", (counts * pt.log(table)).sum())
        # The responses' shares have a Dirichlet prior, and their Jacobian is triangular.
        on_criterion = pt.exp(-0.5 * beyond[:, :, 0] ** 2).sum(axis=1)
        densities = chosen * pt.exp((at_right**2 - scores**2) / 2) * cdf(right) / cdf(m * beyond)
        on_odds = (densities * passing * pt.sigmoid(-odds)).sum(axis=1)
        prior = (1 / levels - 1) * pt.log(shares).sum()
        pm.Potential("shares", pt.log(on_criterion).sum() + pt.log(on_odds).sum() + prior)
    return model


def against_nuts(trials, draws, chains, seed=0):
    """Return how far fit_population is from NUTS on the joint model, and NUTS's divergences."""
    effects = {"m_ratio": "condition"}
    ours = bc.fit_population(trials, effects=effects, draws=draws, n_jobs=1, random_seed=seed)
    cell = trials.groupby(["subject", "condition"]).ngroup()
    counts = np.zeros((cell.max() + 1, 2, 2, trials["confidence"].max()))
    np.add.at(counts, (cell, *(trials[["target", "choice", "confidence"]].to_numpy() - 1).T), 1)
    with joint_model(counts, ours.links):
        options = {"nuts_sampler": "pymc", "progressbar": False, "random_seed": seed, "cores": 1}
        options |= {"target_accept": 0.9, "init": "adapt_diag", "initvals": {"sigma_middle": 0.0}}
        joint = pm.sample(draws, tune=draws, chains=chains, **options)
    names = ["m_ratio_effect", "m_ratio_sd", "m_ratio_correlation", "sigma_sd", "m_ratio", "sigma"]
    first, second = (az.summary(x, var_names=names, round_to="none") for x in (ours.idata, joint))
    second.index = first.index
    table = pd.DataFrame({"ours": first["mean"], "joint": second["mean"]})
    table["z_mean"] = (first["mean"] - second["mean"]) / np.hypot(
        first["mcse_mean"], second["mcse_mean"]
    )
    table["sd_ratio"] = first["sd"] / second["sd"]
    table["z_sd"] = (first["sd"] - second["sd"]) / np.hypot(first["mcse_sd"], second["mcse_sd"])
    table["in_sds"] = (first["mean"] - second["mean"]) / second["sd"]
    return table, int(joint.sample_stats["diverging"].sum())
