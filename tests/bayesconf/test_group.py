from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bayesconf as bc
from bayesconf.fitting.person import fit_one

QUICK = {"observers": ["max"], "n_jobs": 1}


def test_the_group_is_its_subjects(study, group):
    assert group.evidence.index.names == ["subject", "observer"]
    alone = bc.fit_subject(study[study["subject"] == "=1+1"], "paper")
    pd.testing.assert_frame_equal(group.evidence.loc["=1+1"], alone.evidence)
    expected = bc.compare_group(group.evidence["log_evidence"].unstack()).table
    pd.testing.assert_frame_equal(group.comparison.table, expected, check_like=True)
    assert "&lt;b&gt;" in group.subjects["<b>$x_$"]._repr_html_()


def test_processes_give_the_same_numbers(study, group):
    parallel = bc.fit_group(study, "paper", n_jobs=2)
    pd.testing.assert_frame_equal(parallel.evidence, group.evidence, check_exact=True)


@pytest.mark.delivery
def test_a_dask_cluster_gives_the_same_numbers(study, own_max, tmp_path):
    options = {"observers": ["max", own_max], "transducer": "linear"}
    trials = study.groupby("subject").head(40)[:80]
    serial = bc.fit_group(trials, n_jobs=1, **options)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = bc.fit_group(trials, **options, folder=tmp_path)
        assert any(cluster.scheduler.task_prefixes)
    pd.testing.assert_frame_equal(remote.evidence, serial.evidence, check_exact=True)


def test_conditions_are_fitted_apart(study, tmp_path):
    trials = study[:480].assign(Half=lambda x: (x.index % 2).map({0: "even", 1: "odd"}))
    fits = bc.fit_group(trials, by="half", **QUICK)
    assert list(fits) == ["even", "odd"] and fits.evidence.index.names[0] == "Half"
    alone = bc.fit_group(trials[trials["Half"] == "odd"], **QUICK)
    pd.testing.assert_frame_equal(fits["odd"].evidence, alone.evidence)
    fits.save(tmp_path / "fits.nc")
    assert repr(bc.load(tmp_path / "fits.nc")) == repr(fits)
    assert "Half = odd" in fits.report(tmp_path / "fits.html").read_text()


def test_several_columns_make_conditions(study, tmp_path):
    trials = study[:240].assign(hand=lambda x: (x.index % 2).map({0: "l", 1: "r"}))
    trials["day"] = trials.index // 120
    fits = bc.fit_group(trials, by=["hand", "day"], tolerance=0.2, **QUICK)
    assert list(fits) == [("l", 0), ("l", 1), ("r", 0), ("r", 1)]
    assert fits.parameters.index.names == ["hand", "day", "subject", "observer", "parameter"]
    chosen = trials["choice"][121::2]
    assert fits["r", 1].subjects["007"].trials["choice"].tolist() == chosen.tolist()
    fits.save(tmp_path / "fits.nc")
    assert repr(bc.load(tmp_path / "fits.nc")) == repr(fits)
    assert "hand = r, day = 1" in repr(fits)


@pytest.mark.filterwarnings("error")
def test_parameters_summarise_each_posterior(group):
    draws = group.subjects["007"].idata["max"].posterior["sigma"].to_numpy()
    expected = [draws.mean(), *np.quantile(draws, [0.05, 0.95])]
    assert group.parameters.loc["007", "max", "sigma"].tolist() == pytest.approx(expected)
    assert group.parameters.loc["007", "max"].columns.tolist() == ["mean", "lower", "upper"]


def test_a_twin_stands_in_where_only_some_designs_make_it_one(masking):
    table = masking.by_observer("log_evidence")
    assert "wev" not in masking.subjects[2].idata and table.shape == (2, 11)
    assert table.loc[2, "wev"] == table.loc[2, "gn"] and table.loc[1, "wev"] > table.loc[1, "gn"]
    assert masking.comparison.members["chosen evidence"] == ["max", "weighted"]


def test_a_failure_is_named_and_loses_nobody_else(study, group):
    trials = study.copy()
    trials.loc[trials["subject"] == "007", "choice"] = 3 - trials["choice"]
    trials.loc[300:304, "confidence"] = None
    with pytest.warns(UserWarning, match="Subject 007 was not fitted.*opposite senses"):
        result = bc.fit_group(trials, **QUICK)
    assert list(result.failures) == ["007"] and len(result.subjects) == 2
    assert "left out: 5 (no confidence: 5)" in result.notes[-1]
    kept = ("<b>$x_$", "max")
    assert result.evidence["log_evidence"][kept] == group.evidence["log_evidence"][kept]


def test_people_who_hold_one_key_do_not_name_the_winner(tmp_path):
    trials = bc.simulate("difference", subjects=12, trials=160, levels=4)
    trials["subject"] = "id-" + trials["subject"].astype(str)
    trials.loc[trials["subject"] != "id-9", "choice"] = 1
    group = bc.fit_group(trials, ["difference", "max"], tolerance=0.2, n_jobs=1)
    assert group.comparison.winner == "max"
    assert group.conclusion.startswith("The answer depends on 11 subjects")
    assert "do not rely on" in group.subjects["id-1"].conclusion
    assert "id-1" not in group.report(tmp_path / "group.html", pseudonyms=True).read_text()
    held = replace(group, subjects={x: y for x, y in group.subjects.items() if x != "id-9"})
    assert held.conclusion.startswith("No observer can be named")


def test_reading_options_are_sent_to_the_reader(study):
    with pytest.raises(TypeError, match=r"no option 'missing'.*read_trials"):
        bc.fit_group(study, missing=[0])


def test_a_fit_that_reads_its_table_counts_what_it_left_out(study):
    trials = study[:480].assign(Training=lambda x: x.index % 240 < 20)
    trials["subject"] = [("lab", name) for name in trials["subject"]]
    result = bc.fit_group(trials, reading={"where": {"Training": False}}, **QUICK)
    assert repr(result).startswith("2 subjects, 440 trials at 4 strengths each, with 40 more left")
    assert set(result.evidence.index.get_level_values("subject")) == set(trials["subject"])


def test_a_folder_that_cannot_be_written_costs_no_fit(study, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.warns(UserWarning, match="2 subjects are in the result but not.*No space left"):
        assert len(bc.fit_group(study[:480], folder=tmp_path, **QUICK).subjects) == 2
    assert not list(tmp_path.iterdir())


def test_a_folder_resumes_and_never_serves_stale_fits(study, group, tmp_path, monkeypatch):
    fitted = []

    def counting(subject, settings):
        fitted.append(subject.id)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit_one(subject, settings)

    monkeypatch.setattr("bayesconf.fitting.group.fit_one", counting)
    with pytest.raises(KeyboardInterrupt):
        bc.fit_group(study, folder=tmp_path, **QUICK)
    resumed = bc.fit_group(study, folder=tmp_path, **QUICK)
    assert fitted[2:] == ["=1+1", "=1+1"]
    expected = group.evidence["log_evidence"].xs("max", level="observer", drop_level=False)
    pd.testing.assert_series_equal(resumed.evidence["log_evidence"], expected, check_exact=True)

    changed = study.copy()
    changed.loc[0, "confidence"] = changed.loc[0, "confidence"] % 4 + 1
    bc.fit_group(changed, folder=tmp_path, **QUICK)
    bc.fit_group(study[:240], folder=tmp_path, random_seed=1, **QUICK)
    assert fitted[4:] == ["007", "007"]

    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:5000])
    bc.fit_group(study[:240], folder=tmp_path, **QUICK)
    assert fitted[6:] == ["007"]
    bc.fit_group(study[:240].assign(block=lambda x: x.index // 120), folder=tmp_path, **QUICK)
    assert fitted[7:] == ["007"]
