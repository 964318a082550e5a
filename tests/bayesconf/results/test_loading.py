from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayesconf as bc
from bayesconf._shared.graphs.program import INTERPRETED

SAVED = Path(__file__).parents[1] / "saved"


def assert_same_fit(loaded, fresh):
    for name in ("evidence", "diagnostics", "pooling", "trials", "left_out"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fresh, name), check_exact=True)
    for name in fresh.idata:
        xr.testing.assert_identical(loaded.idata[name], fresh.idata[name])
    xr.testing.assert_identical(loaded.regions, fresh.regions)
    assert loaded.settings == fresh.settings and repr(loaded) == repr(fresh)


def test_a_subject_comes_back_whole_and_opens_in_arviz(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert_same_fit(bc.load(tmp_path / "fit.nc"), fit)
    tree = az.from_netcdf(tmp_path / "fit.nc")
    assert az.loo(tree["max"]).elpd == az.loo(fit.idata["max"]).elpd
    assert tree.attrs["format_version"] == 4 and '"random_seed": 0' in tree.attrs["settings"]
    tree.close()


@pytest.mark.filterwarnings("ignore:Subject")
def test_an_uneven_group_comes_back_whole(study, tmp_path):
    trials = study.drop(study.index[(study["subject"] == "007") & (study["strength"] != 0.07)])
    trials.loc[[250, 251], "choice"] = None
    nobody = study[:20].assign(subject="blank", strength=0.0)
    fresh = bc.fit_group(pd.concat([trials, nobody]), "paper", n_jobs=1)
    fresh.save(tmp_path / "group.nc")
    loaded = bc.load(tmp_path / "group.nc")
    assert list(loaded.subjects) == list(fresh.subjects) and repr(loaded) == repr(fresh)
    assert loaded.failures == fresh.failures != {}
    for subject, fit in fresh.subjects.items():
        assert_same_fit(loaded.subjects[subject], fit)
    stacked = xr.load_datatree(tmp_path / "group.nc")["subjects/max"]
    assert "sigma[007]" in az.summary(stacked, var_names="sigma").index
    responses = [fit.idata["max"].observed_data["response"] for fit in fresh.subjects.values()]
    assert stacked.observed_data["response"].to_numpy().tolist() == [*np.concatenate(responses)]
    each = [az.loo(fit.idata["max"]).elpd for fit in fresh.subjects.values()]
    assert az.loo(stacked).elpd == pytest.approx(sum(each), abs=0.1)


def test_a_recovery_comes_back_whole(recovery, tmp_path):
    recovery.save(tmp_path / "recovery.nc")
    loaded = bc.load(tmp_path / "recovery.nc")
    pd.testing.assert_frame_equal(loaded.estimates, recovery.estimates)
    assert repr(loaded) == repr(recovery)


@pytest.mark.parametrize("kind", ["subject", "group", "conditions", "recovery"])
def test_files_of_format_1_still_open_whole(kind, tmp_path):
    """These files hold simulated data. Never write them again: add files for a new format."""
    result = bc.load(SAVED / f"{kind}-1.nc")
    expected = pd.read_csv(SAVED / "log_evidence-1.csv", index_col="kind")["total"][kind]
    assert result.evidence["log_evidence"].sum() == pytest.approx(expected)
    assert "<img" in result.report(tmp_path / "report.html").read_text()


def test_format_1_gains_the_variables_that_pymc_needs():
    fit = bc.load(SAVED / "subject-1.nc")
    options = {name: fit.settings[name] for name in ("levels", "transducer")}
    tree = fit.idata[fit.best].isel(draw=slice(5))
    likelihood = pm.compute_log_likelihood(
        tree,
        model=bc.build_model(fit.trials, fit.best, **options),
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": INTERPRETED},
    )
    np.testing.assert_allclose(likelihood["response"], tree.log_likelihood["response"], atol=1e-4)


def test_the_file_of_format_2_opens_whole():
    """It holds simulated people with unequal trials, in two columns of conditions."""
    fits = bc.load(SAVED / "conditions-2.nc")
    assert list(fits) == [("left", 1)] and fits.evidence.shape == (3, 4)
    assert fits.evidence["log_evidence"].sum() == pytest.approx(-159.624111)
    assert fits["left", 1].priors["wev", "visibility"] == "Uniform(0, 1)"
