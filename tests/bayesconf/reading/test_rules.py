"""The reader's four rules. A refusal is tested by following its advice."""

import numpy as np
import pandas as pd
import pytest

import bayesconf as bc
from bayesconf.reading.columns import COLUMNS
from bayesconf.reading.study import read_study
from tests.bayesconf.reading.test_cases import advice


@pytest.fixture(scope="module")
def clean():
    trials = bc.simulate("difference", subjects=3, trials=300, strengths=[0.07], random_seed=0)[
        COLUMNS
    ]
    times = 0.3 + np.random.default_rng(0).lognormal(-0.7, 0.5, len(trials))
    return trials.assign(trial=trials.groupby("subject").cumcount(), rt=times.round(3))


def seconds(table, **options):
    return read_study(table, **options).with_times().trials["rt"]


# An id names one thing


@pytest.mark.parametrize(
    "name", ["sub-0{}/func/sub-0{}_task-dots_run-{}_events", "p{}{}_session{}", "p{}{}/day_{}"]
)
def test_one_persons_runs_are_one_subject(tmp_path, clean, name):
    for (subject, run), own in clean.groupby(["subject", clean["trial"] // 150]):
        path = tmp_path / f"{name.format(subject, subject, run)}.tsv"
        path.parent.mkdir(parents=True, exist_ok=True)
        own.drop(columns="subject").to_csv(path, sep="\t", index=False)
    assert bc.read_trials(f"{tmp_path}/**/*.tsv")["subject"].value_counts().tolist() == [300] * 3


@pytest.mark.parametrize("name", ["session_{}", "sub-ctrl-{}", "ctrl_part{}", "siteA_session{}"])
def test_files_whose_numbers_may_be_people_stay_apart(tmp_path, clean, name):
    for subject, own in clean.groupby("subject"):
        own.drop(columns="subject").to_csv(tmp_path / f"{name.format(subject)}.csv", index=False)
    assert bc.read_trials(tmp_path)["subject"].nunique() == 3


@pytest.mark.parametrize("copies", [(4, 4, 4), (1, 2, 1)])
@pytest.mark.parametrize("without", [[], ["rt"], ["trial"]])
def test_trials_that_a_merge_repeated_ask(clean, copies, without):
    items = pd.DataFrame({"subject": np.repeat([1, 2, 3], copies), "item": range(sum(copies))})
    with pytest.raises(ValueError, match=f"is there {max(copies)} times"):
        bc.read_trials(clean.drop(columns=without).merge(items))


# What is not an answer is not counted


@pytest.mark.parametrize("code", ["CONSENT_REVOKED", "DATA_EXPIRED"])
def test_a_withdrawn_trait_is_missing(clean, code):
    person = clean["subject"]
    table = clean.assign(
        sex=person.map({1: "F", 2: "M", 3: code}), age=person.map({1: "20", 2: "31", 3: code})
    )
    read = bc.read_trials(table).groupby("subject").first()
    assert read.loc[3, ["sex", "age"]].isna().all() and read.loc[2, "age"] == 31


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_code_is_no_time_in_either_unit(clean, unit):
    coded = clean.index % 7 == 0
    found = seconds(clean.assign(rt=(unit * clean["rt"]).round(3).mask(coded, 999)))
    np.testing.assert_allclose(found, clean["rt"].mask(coded | (unit * clean["rt"] == 999)))


# A column has one unit and one meaning


def test_slow_people_in_two_units_ask(clean):
    slow = clean["rt"] * np.where(clean["subject"] == 3, 8, 4000)
    with pytest.raises(ValueError, match="not for subject 3"):
        seconds(clean.assign(rt=slow))


def test_sliders_of_two_ranges_ask(clean):
    slider = (clean["confidence"] + np.random.default_rng(0).random(len(clean))) / 7
    with pytest.raises(ValueError, match="on one range"):
        bc.read_trials(clean.assign(confidence=slider * np.where(clean["subject"] == 1, 1, 100)))
    assert bc.read_trials(clean.assign(confidence=100 * slider))["confidence"].max() == 6


def test_a_clock_that_was_never_reset_asks(clean):
    with pytest.raises(ValueError, match="clock that was not reset"):
        seconds(clean.assign(rt=1000 + clean.groupby("subject")["rt"].cumsum()))
    assert seconds(clean.sort_values("rt")).max() == clean["rt"].max()


def test_signed_and_listed_times_are_used(clean):
    signed = clean["rt"] * (2 * clean["choice"] - 3)
    for times in (signed, clean["rt"].map("[{}]".format)):
        np.testing.assert_allclose(seconds(clean.assign(rt=times)), clean["rt"])


def test_premature_answers_stay_without_a_time(clean):
    early = clean.index % 25 == 0
    assert (seconds(clean.assign(rt=clean["rt"].mask(early, -clean["rt"]))).isna() == early).all()


def test_a_response_that_says_whether_the_answer_was_right_asks(clean):
    right = 1 * (clean["target"] == clean["choice"])
    table = clean.drop(columns="choice").assign(response=right, target=clean["target"] - 1)
    assert bc.read_trials(table, **advice(table))["choice"].equals(clean["choice"])


@pytest.mark.parametrize(
    "said", ["choice", "choice == target", "confidence > 3", "(choice + subject) % 2"]
)
def test_a_condition_that_restates_the_response_is_refused(clean, said):
    table = clean.assign(said=clean.eval(said).astype(str))
    with pytest.raises(ValueError, match="restates the choice"):
        bc.measures(table, by="said")
    with pytest.raises(ValueError, match="restates the choice"):
        bc.fit_population(table, effects={"m_ratio": "said"})
    assert len(bc.measures(clean.assign(shown=clean["target"]), by="shown")) == 6
