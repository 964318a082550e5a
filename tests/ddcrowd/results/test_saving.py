import warnings
from html import escape
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import ddcrowd as dd
from ddcrowd.results.saving import TABLES
from tests.ddcrowd.helpers import HASTY, votes


def assert_survives(fit, path):
    fit.save(path)
    loaded = dd.load(path)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name))
    xr.testing.assert_equal(loaded.idata, fit.idata)
    assert loaded.settings == fit.settings
    assert repr(loaded) == repr(fit)
    return loaded


def test_a_loaded_fit_predicts_the_same_and_arviz_opens_the_file(tmp_path, crowd, vetting):
    fit, _ = vetting
    loaded = assert_survives(fit, tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(
        loaded.predict_proba(crowd.features), fit.predict_proba(crowd.features)
    )
    with az.from_netcdf(tmp_path / "fit.nc") as tree:
        assert len(az.summary(tree, var_names=["drift"], kind="stats")) == 22


texts = st.lists(st.text("ab07=é/", min_size=1, max_size=4), min_size=2, max_size=2, unique=True)


two_values = texts | st.sampled_from([[False, True], [-1, 1], [0.5, 1.5], ["NA", "None"]])


@settings(max_examples=3)
@given(tasks=two_values, workers=two_values, classes=two_values)
def test_save_then_load_returns_equal_tables(tmp_path_factory, tasks, workers, classes):
    rows = [
        (task, worker, label)
        for task, label in zip(tasks, classes, strict=True)
        for worker in workers
    ]
    fit = dd.fit_crowd(pd.DataFrame(rows, columns=["task", "worker", "label"]), **HASTY)
    assert set(fit.labels) == set(classes)
    assert_survives(fit, tmp_path_factory.mktemp("saved") / "fit.nc")


SAVED = Path(__file__).parents[1] / "saved"


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_file_of_each_format_opens_whole_and_saves_again(tmp_path, version):
    path = SAVED / f"crowd-{version}.nc"
    fit = dd.load(path)
    stored = xr.load_datatree(path, engine="h5netcdf")["tables/probabilities"]
    assert np.array_equal(fit.probabilities[1], stored["column_1"])
    assert fit.workers["drift"].notna().sum() == 6
    assert fit.predict([[1.5, -0.5], [4.7, 0.5]]).tolist() == [1, 0]
    assert fit.tasks["gold"].sum() == fit.settings["gold"]
    with warnings.catch_warnings(
        action="ignore"
    ):  # Format 1 did not record whether gold is random.
        np.testing.assert_allclose(fit.rates()["share"], fit.prevalence["share"], atol=0.1)
    assert escape(fit.account[0]) in fit.report(tmp_path / "fit.html").read_text()
    assert_survives(fit, tmp_path / "again.nc")


def test_a_damaged_file_is_a_clear_error(tmp_path, crowd_fit):
    path = tmp_path / "fit.nc"
    crowd_fit.save(path)
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(ValueError, match="damaged"):
        dd.load(path)


@pytest.mark.parametrize(
    "recode",
    [
        lambda ids: ids + 0.5,
        lambda ids: pd.util.hash_array(ids.to_numpy()),
        lambda ids: pd.Timestamp("2020-01-01") + pd.to_timedelta(ids, "D"),
    ],
)
def test_ids_come_back_as_they_were_given_and_binned_labels_save(tmp_path, recode):
    labels = dd.simulate(20, 4, random_seed=0).labels.drop(columns="rt")
    labels = labels.assign(task=recode(labels["task"]), worker=recode(labels["worker"]))
    fit = dd.fit_crowd(labels.assign(label=pd.cut(labels["label"], [-1, 0, 1])), **HASTY)
    assert set(labels["task"].map(fit.labels)) == {"(-1, 0]", "(0, 1]"}
    assert_survives(fit, tmp_path / "fit.nc")


@pytest.mark.filterwarnings("ignore:The fit does not know")
@pytest.mark.parametrize(
    ("version", "released"), [(2, [0.7355, 0.0253, 0.8137]), (3, [0.0338, 0.2267, 0.3089])]
)
def test_an_earlier_file_scores_as_its_release_did(version, released):
    new = votes((0, 0, 1), (0, 1, 1), (0, 2, 0), (1, 0, 0), (1, 9, 0), (2, 1, 1))
    scored = dd.load(SAVED / f"crowd-{version}.nc").score(new)[1]
    np.testing.assert_allclose(scored, released, atol=0.05)


def test_a_file_of_format_1_scores_by_its_workers_records():
    fit = dd.load(SAVED / "crowd-1.nc")
    scored = fit.score(votes(*[(w, w, 1) for w in range(3)]))[1]
    says_one = fit.confusion[1].unstack() * fit.probabilities.mean().to_numpy()
    np.testing.assert_allclose(scored, says_one[1] / says_one.sum(axis=1), atol=0.05)
