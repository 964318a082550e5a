import warnings

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayesconf as bc
from bayesconf._shared.graphs.program import INTERPRETED


def test_arviz_reads_the_posterior(fit):
    tree = fit.idata["bayes"]
    assert tree.posterior["p"].dims == ("chain", "draw", "choice", "confidence")
    assert az.summary(tree, round_to="none")["r_hat"].max() < 1.05
    loo = az.loo(tree)
    assert 3 < loo.p < 15  # The model has ten parameters.
    assert loo.elpd > fit.evidence["log_evidence"]["bayes"]


@pytest.mark.parametrize("observer", ["max", "wev"])
def test_pymc_and_arviz_use_the_fits_own_draws(masking, observer):
    fit = masking.subjects[1]
    tree, model = fit.idata[observer].isel(draw=slice(10)), bc.build_model(fit.trials, observer)
    options = {"model": model, "progressbar": False, "compile_kwargs": {"mode": INTERPRETED}}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        predicted = pm.sample_posterior_predictive(tree, var_names=["p", "d_prime"], **options)
        pm.sample_posterior_predictive(tree, **options)
    for name in ("p", "d_prime"):
        np.testing.assert_allclose(predicted.posterior_predictive[name], tree.posterior[name])
    likelihood = pm.compute_log_likelihood(tree, extend_inferencedata=False, **options)
    np.testing.assert_allclose(likelihood["response"], tree.log_likelihood["response"], atol=1e-5)
    prior = pm.stats.compute_log_prior(tree, extend_inferencedata=False, **options)
    for name, values in prior.data_vars.items():
        np.testing.assert_allclose(values, tree.log_prior[name], atol=1e-9)
    sensitivity = az.psense_summary(fit.idata[observer], var_names=["sigma"]).iloc[0]
    assert sensitivity["prior"] < sensitivity["likelihood"]


def test_a_long_session_keeps_fewer_pointwise_draws_and_says_so(fit, tmp_path):
    long = bc.simulate("max", trials=10_008, levels=4).assign(subject="long")
    group = bc.fit_group(pd.concat([fit.trials, long]), "max", covariates=None, n_jobs=1)
    tree = group.subjects["long"].idata["max"]
    assert tree.posterior.sizes["draw"] == 250 and "only some of the draws" in group.account[-1]
    for kept in (tree.log_likelihood, tree.posterior_predictive):
        assert kept["draw"].to_numpy().tolist() == [*range(0, 250, 5)]
    predicted = bc.fit_subject(long, "max").idata["max"].posterior_predictive["response"].to_numpy()
    assert predicted.base.size == predicted.size  # It keeps no other draws in memory.
    some = tree.isel(trial=slice(100), missing_dims="ignore")
    mean = some.log_likelihood["response"].mean(["chain", "draw"]).sum()
    assert az.loo(some).elpd == pytest.approx(float(mean), abs=0.5)
    again = pm.compute_log_likelihood(
        xr.DataTree.from_dict(
            {"posterior": tree.posterior.to_dataset().sel(draw=[5, 10, 15, 245])}
        ),
        model=bc.build_model(long, "max"),
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": INTERPRETED},
    )
    ours = tree.log_likelihood["response"].sel(draw=[5, 10, 15, 245])
    np.testing.assert_allclose(again["response"], ours, atol=1e-5)

    group.save(tmp_path / "group.nc")
    loaded = bc.load(tmp_path / "group.nc")
    for one, fresh in group.subjects.items():
        xr.testing.assert_identical(loaded.subjects[one].idata["max"], fresh.idata["max"])
    assert bc.plots.roc(loaded).has_data() and not loaded.subjects["007"].thinned
