"""The account of what was read, and the one table of doubts."""

from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest

import bayesconf as bc
from bayesconf._shared.doubts import Doubt
from bayesconf.catalogue import OBSERVERS
from bayesconf.data.accuracy import reversed_scales
from bayesconf.report.pseudonyms import with_pseudonyms
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.statistics import Cause
from bayesconf.wording.doubts import PHRASES
from bayesconf.wording.misfits import _advice
from bayesconf.wording.names import REFERENCES
from bayesconf.wording.observers import GroupWording
from tests.bayesconf.population.quick import shorten

QUICK = {"tolerance": 0.2, "n_jobs": 1}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Two people's own files, with a lab's names and codes, and some trials unanswered."""
    trials, folder = (
        bc.simulate("max", subjects=2, trials=200, levels=3),
        tmp_path_factory.mktemp("lab"),
    )
    sides = {1: "left", 2: "right"}
    table = trials.assign(target=trials["target"].map(sides), choice=trials["choice"].map(sides))
    table.loc[:59, "choice"] = "timeout"
    for one, own in table.rename(columns={"choice": "key", "confidence": "Sure"}).groupby(
        "subject"
    ):
        own.drop(columns="subject").to_csv(folder / f"ann{one}.csv", index=False)
    reading = {"columns": {"choice": "key", "confidence": "Sure"}}
    return bc.fit_group(folder, ["max", "difference"], reading=reading, **QUICK), trials[60:]


def test_a_result_opens_with_what_was_read_printed_saved_and_reported(lab, tmp_path):
    group, kept = lab
    who, columns, answers, _ = group.account
    assert who == "2 subjects: 340 trials at 4 strengths each. Trials left out: 60 (no choice: 60)."
    assert "subject from the files' names; choice from 'key'; confidence from 'Sure'" in columns
    left, right = kept["choice"].value_counts().sort_index()
    counts = ", ".join(map(str, kept["confidence"].value_counts().sort_index()))
    assert f"'left' ({left}), 'right' ({right})" in answers and f"({counts} trials)" in answers
    assert repr(group).startswith(who)
    group.save(tmp_path / "group.nc")
    assert bc.load(tmp_path / "group.nc").account == group.account
    page = group.report(tmp_path / "group.html").read_text("utf-8")
    assert page.index(escape(who)) < page.index("<h2>")


def test_a_doubt_says_what_for_whom_how_large_and_what_to_do(lab):
    group, _ = lab
    (row,) = group.doubts.query("doubt == 'unanswered'").to_dict("records")
    assert row["who"] == "ann1" and row["size"] == pytest.approx(60 / 200)
    assert f"{row['what']} {row['remedy']}" in group.notes and "30%" in row["what"]
    assert group.subjects["ann1"].doubts["doubt"].tolist().count("unanswered") == 1


def test_rows_that_the_user_left_out_are_no_doubt(study):
    trials = study[study["subject"] == "007"].assign(block=lambda x: np.arange(len(x)) % 2)
    fit = bc.fit_subject(trials, "max", reading={"where": {"block": 0}}, tolerance=0.2)
    assert "120 (not selected" in fit.account[0] and "unanswered" not in {*fit.doubts["doubt"]}


def test_conditions_name_theirs(lab):
    group, _ = lab
    fits = ConditionFits.of(["a", "b"], {(1, "x"): group, (2, "x"): group})
    named = fits.doubts["condition"].dropna()
    assert named.unique().tolist() == [(1, "x"), (2, "x")] and len(named) == 2 * len(group.doubts)


def test_trials_without_an_answer_are_set_against_all_of_a_persons_conditions():
    trials = bc.simulate("max", subjects=2, trials=400, levels=3)
    trials = trials.assign(part=trials.index % 4, choice=trials["choice"].astype(float))
    trials.loc[[*range(20), *range(400, 500)], "choice"] = None
    doubts = bc.fit_group(trials, "max", by="part", **QUICK).doubts.query("doubt == 'unanswered'")
    assert doubts[["who", "size"]].to_numpy().tolist() == [[2, 0.25]]


def test_a_column_named_after_anyone_is_hidden_with_pseudonyms(lab):
    group, _ = lab
    origins = {"origins": {"confidence": "'ann2_rating'", "choice": "'ann1_key'"}}
    fits = {x: replace(y, settings=y.settings | origins) for x, y in group.subjects.items()}
    assert "ann" not in " ".join(with_pseudonyms(replace(group, subjects=fits)).account)


def test_advice_names_no_option_that_is_on(group, masking):
    def advice(group, kind, **settings):
        fits = {x: replace(y, settings=y.settings | settings) for x, y in group.subjects.items()}
        doubts = [Doubt(kind, one, "max", 0.01) for one in fits]
        return GroupWording(replace(group, subjects=fits), doubts).table()["remedy"][0]

    def step(group, cause, **settings):
        return _advice(cause, group.settings | settings)

    assert "observers='all', or use metacognitive_noise=True" in step(group, Cause.INSIGHT)
    assert "observers=" not in step(masking, Cause.INSIGHT)
    assert "=" not in step(masking, Cause.INSIGHT, metacognitive_noise=True)
    assert "unequal_variance" in step(masking, Cause.ASYMMETRY)
    assert "unequal_variance" not in step(group, Cause.ASYMMETRY)
    assert "covariates" in step(group, Cause.BIAS)
    assert "covariates" not in step(group, Cause.BIAS, several_strengths=False)
    assert all(step(group, cause).startswith(f"To allow for {cause}, ") for cause in Cause)
    assert "transducer" not in advice(masking, "choices_misfit")
    assert "transducer='free'" in advice(group, "choices_misfit", transducer="linear")


def test_every_template_can_be_filled(group):
    kinds = [x for x, y in PHRASES.items() if isinstance(y.what, str) and isinstance(y.remedy, str)]
    table = GroupWording(group, [Doubt(x, "007", "max", 0.5, 1.0) for x in kinds]).table()
    assert len(table) > 15 and not table["what"].str.contains(r"[{}]|nan\b").any()


def test_the_catalogues_sources_are_known():
    assert {x.citation for x in OBSERVERS.values()} - {""} <= REFERENCES.keys()


def two_groups(trials, backward, seed=0):
    study = bc.simulate(
        "itg", subjects=16, trials=trials, m_ratio=0.9, strengths=[0.05], levels=4, random_seed=seed
    )
    study["group"] = np.where(study["subject"] <= 8, "patient", "control")
    study["confidence"] = study["confidence"].mask(
        study["subject"].isin(backward), 5 - study["confidence"]
    )
    return study


def test_reversed_scales_are_found_in_short_sessions_and_seldom_where_there_are_none():
    def named(backward, seed, shuffled=False):
        study = two_groups(100, backward, seed)
        if shuffled:
            study["confidence"] = np.random.default_rng(seed).permutation(study["confidence"])
        return np.isfinite(reversed_scales([x for _, x in study.groupby("subject")]))

    found = np.mean([named([1, 2, 3, 4], seed) for seed in range(20)], axis=0)
    assert found[:4].mean() > 0.9 and found[4:].mean() < 0.02
    # Ratings that say nothing are the hardest case. Two alarms in 40 have a chance of 2%.
    assert sum(named([], seed, shuffled=True).any() for seed in range(40)) <= 1


@pytest.mark.filterwarnings("ignore")
def test_half_of_a_group_on_a_reversed_scale_is_named_and_is_no_effect(monkeypatch):
    shorten(monkeypatch, 100)
    study = bc.fit_population(two_groups(100, [1, 2, 3, 4]), effects={"m_ratio": "group"}, n_jobs=1)
    named = study.doubts.query("doubt in ['many_reversed', 'not_fitted']")["who"]
    assert sorted(named) == [1, 2, 3, 4] and not study.reliable
    assert "No effect is stated" in study.conclusion and "m_ratio is" not in study.conclusion
    assert study.checks.index.name == "subject"
    vouched = replace(study, settings=study.settings | {"vouched": True})
    assert "group is patient" in vouched.conclusion and "reversed_scale" in {
        *vouched.doubts["doubt"]
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("formula", ["group", "T(group, 'patient')"])
def test_a_contrast_has_the_sign_of_its_effect(monkeypatch, formula):
    shorten(monkeypatch, 100)
    trials = two_groups(200, []).query("subject % 2 == 0")
    study = bc.fit_population(trials, effects={"m_ratio": formula}, n_jobs=1, draws=20)
    contrast, effect = study.contrasts("m_ratio", "group", scale="link"), study.effects.iloc[1]
    assert contrast["mean"].iloc[0] == pytest.approx(effect["mean"])
    turned = contrast.index[0].split(" - ")
    own = study.contrasts("m_ratio", "group", at={"group": turned}, scale="link")
    pd.testing.assert_series_equal(own["mean"], -contrast["mean"], check_index=False)
