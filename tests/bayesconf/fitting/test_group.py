import pandas as pd
import pytest

import bayesconf as bc

QUICK = {"observers": ["max"], "n_jobs": 1}


def test_the_group_is_its_subjects(study, group):
    assert group.evidence.index.names == ["subject", "observer"]
    alone = bc.fit_subject(study[study["subject"] == "=1+1"], "paper")
    pd.testing.assert_frame_equal(group.evidence.loc["=1+1"], alone.evidence)
    expected = bc.compare_group(group.evidence["log_evidence"].unstack()).table
    pd.testing.assert_frame_equal(group.comparison.table, expected, check_like=True)
    assert "&lt;b&gt;" in group.subjects["<b>$x_$"]._repr_html_()


def test_conditions_are_fitted_apart(study, tmp_path):
    trials = study[:480].assign(Half=lambda x: (x.index % 2).map({0: "even", 1: "odd"}))
    fits = bc.fit_group(trials, by="half", **QUICK)
    assert list(fits) == ["even", "odd"] and fits.evidence.index.names[0] == "Half"
    alone = bc.fit_group(trials[trials["Half"] == "odd"], **QUICK)
    pd.testing.assert_frame_equal(fits["odd"].evidence, alone.evidence)
    assert f"Half = odd: {alone.conclusion}" in fits.conclusion.splitlines()
    assert {f"Half = odd: {note}" for note in alone.notes} <= set(fits.notes)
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


def test_reading_options_are_sent_to_the_reader(study):
    with pytest.raises(TypeError, match=r"no option 'missing'.*read_trials"):
        bc.fit_group(study, missing=[0])


def test_a_fit_that_reads_its_table_counts_what_it_left_out(study):
    trials = study[:480].assign(Training=lambda x: x.index % 240 < 20)
    trials["subject"] = [("lab", name) for name in trials["subject"]]
    result = bc.fit_group(trials, reading={"where": {"Training": False}}, **QUICK)
    assert repr(result).startswith(
        "2 subjects: 440 trials at 4 strengths each. Trials left out: 40"
    )
    assert set(result.evidence.index.get_level_values("subject")) == set(trials["subject"])
