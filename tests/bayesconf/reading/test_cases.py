"""Tables as labs have them: each is read rightly, or asks a question whose answer works."""

import ast
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import bayesconf as bc
from bayesconf.data.subjects import split_subjects
from bayesconf.reading.columns import COLUMNS
from bayesconf.reading.scale import rating_values
from bayesconf.reading.study import read_study

pytestmark = pytest.mark.filterwarnings("ignore:Trials left out")
BACKWARDS = [6, 5, 4, 3, 2, 1]


@pytest.fixture(scope="module")
def clean():
    return bc.simulate("bayes", subjects=6)[COLUMNS]


def as_fitted(source, **options):
    """Return all that a fit takes from a table, for each subject."""
    study = read_study(source, **options)
    return [
        (one.id, one.trials.to_dict("list"), one.levels, one.ranked)
        for one in split_subjects(study, study.trials)
    ]


def in_order(trials):
    return trials[COLUMNS].sort_values(COLUMNS, ignore_index=True)


def advice(source, **options):
    """Return the first argument that an error spells out."""
    with pytest.raises(ValueError) as error:
        bc.read_trials(source, **options)
    name, value = re.search(r"(\w+)=(\{.*?\})", str(error.value)).groups()
    return {name: ast.literal_eval(value)}


def test_a_merge_changes_nothing_and_a_scale_is_not_reversed_twice_in_silence(clean):
    trials = bc.read_trials(clean.assign(confidence=7 - clean["confidence"]), levels=BACKWARDS)
    merged = trials.merge(pd.DataFrame({"subject": range(1, 7), "age": range(21, 27)}))
    assert as_fitted(merged) == as_fitted(trials) == as_fitted(clean)
    for table in (trials, merged):
        with pytest.raises(ValueError, match="needs no such list"):
            bc.fit_group(table, levels=BACKWARDS)


def test_recoded_ratings_are_taken_as_they_stand(clean):
    halved = bc.read_trials(clean, levels=6).assign(confidence=lambda x: (x.confidence + 1) // 2)
    assert read_study(halved).levels == 3
    jitter = np.random.default_rng(0).random(len(clean))
    slider = bc.read_trials(clean.assign(confidence=clean["confidence"] + jitter))
    turned = slider.assign(confidence=7 - slider["confidence"])
    assert list(slider) == [*COLUMNS, "confidence_original"]
    assert rating_values(slider).equals(clean["confidence"] + jitter)
    assert (rating_values(turned) == turned["confidence"]).all()
    assert_frame_equal(bc.read_trials(turned, levels=BACKWARDS), slider)


SCALES = {
    "levels": [1, 2, 3, 4, 5, 6],
    "percent": [50, 60, 70, 80, 90, 100],
    "probability": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
    "points": [5, 10, 15, 20, 25, 30],
    "bets": [-30, -20, -10, 10, 20, 30],
}


@given(st.sampled_from(sorted(SCALES)), st.integers(1, 3), st.integers(300, 2500))
def test_two_sessions_read_apart_are_fitted_as_the_whole(clean, scale, lowest, cut):
    levels = clean[(clean.index < cut) | (clean["confidence"] >= lowest)]
    whole = levels.assign(confidence=levels["confidence"].map(dict(enumerate(SCALES[scale], 1))))
    listed = {"levels": SCALES[scale]} if scale == "bets" and lowest > 1 else {}
    halves = [bc.read_trials(half, **listed) for half in (whole[:cut], whole[cut:])]
    assert as_fitted(pd.concat(halves)) == as_fitted(whole) == as_fitted(levels)


@given(st.integers(0, 999), st.sampled_from([*SCALES, "slider", "ties"]), st.booleans())
def test_reading_again_changes_nothing(clean, seed, scale, ranked):
    rng = np.random.default_rng(seed)
    table = clean.sample(600, random_state=seed).assign(RT=rng.random(600), Task="dots")
    slider = table["confidence"] + rng.random(600)
    ratings = {"slider": slider, "ties": slider.clip(upper=rng.uniform(3, 6))}.get(scale)
    if ratings is None:
        ratings = table["confidence"].map(dict(enumerate(SCALES[scale], 1)))
    table = table.assign(confidence=ratings, target=table["target"] - 1, choice=table["choice"] - 1)
    trials = bc.read_trials(table, ranked="higher-is-easier" if ranked else None)
    assert_frame_equal(bc.read_trials(trials), trials, check_exact=True)
    kept = ["confidence_original"] * (scale not in SCALES or scale in ("percent", "probability"))
    assert not trials.attrs and list(trials) == [*COLUMNS, "RT", "Task", *kept]


def test_a_reversed_scale_asks(clean):
    backwards = clean.assign(confidence=7 - clean["confidence"])
    for call in (bc.read_trials, bc.fit_group):
        with pytest.raises(ValueError, match=r"levels=, as in \[6, 5, 4, 3, 2, 1\]"):
            call(backwards)
    assert_frame_equal(bc.read_trials(backwards, levels=BACKWARDS), clean)
    assert_frame_equal(bc.read_trials(backwards, levels=BACKWARDS[::-1]), backwards)


def test_one_persons_reversed_scale_keeps_them_out_of_the_group(clean):
    study = read_study(
        clean.assign(confidence=clean.confidence.mask(clean.subject == 2, 7 - clean.confidence))
    )
    first, second, *_ = split_subjects(study, study.trials)
    first.check()
    with pytest.raises(ValueError, match="falls as confidence rises"):
        second.check()


def test_a_code_for_no_choice_spares_real_ratings(clean):
    late = clean.index % 20 == 0
    table = clean.assign(choice=clean["choice"].mask(late, 0), confidence=clean["confidence"] - 1)
    for options in (
        advice(table, missing=[0]),
        {"missing": {"Choice": 0}},
        {"missing": [0], "levels": range(6)},
    ):
        assert_frame_equal(bc.read_trials(table, **options), clean[~late].reset_index(drop=True))
    with pytest.raises(ValueError, match="missing= has the key 'rt'"):
        bc.read_trials(table, missing={"rt": [0]})


@pytest.mark.parametrize(
    "top, codes, options",
    [
        (6, [0], {}),
        (4, [7], {}),
        (4, [6], {}),
        (6, [7], {}),
        (6, [11, 22, 33, 44, 55, 66, 77], {"levels": 6}),
        (6, [11, 22, 33, 44, 55, 66, 77], {}),
    ],
)
def test_stray_ratings_ask(clean, top, codes, options):
    sound = clean.assign(confidence=np.ceil(clean["confidence"] * top / 6).astype(int))
    stray = np.random.default_rng(0).random(len(clean)) < 0.08
    table = sound.assign(confidence=sound["confidence"].mask(stray, np.resize(codes, len(clean))))
    with pytest.raises(ValueError, match="missing="):
        bc.read_trials(table, **options)
    trials = bc.read_trials(table, missing={"confidence": codes}, **options)
    assert_frame_equal(trials, sound[~stray].reset_index(drop=True))


@pytest.mark.parametrize("name", ["n", "Count", "freq", "n_trials", "Anzahl"])
def test_counts_are_that_many_trials(clean, name, tmp_path):
    clean.value_counts().rename(name).reset_index().to_csv(path := tmp_path / "a.csv", index=False)
    trials = bc.read_trials(path, **(advice(path) if name == "Anzahl" else {}))
    assert list(trials) == COLUMNS
    assert_frame_equal(in_order(trials), in_order(clean))


def test_a_staircase_has_no_repeats_and_yet_is_no_tally(clean):
    rng = np.random.default_rng(0)
    table = clean.assign(strength=clean["strength"] + rng.random(len(clean)) / 1000)
    sizes = rng.integers(1, 4, len(clean))
    assert len(bc.read_trials(table.assign(size=sizes))) == len(clean)
    with pytest.raises(ValueError, match="may count the trials"):
        bc.read_trials(table.assign(n=sizes))


def test_one_person_may_skip_the_middle_of_a_scale(clean):
    one = clean[:480].assign(
        confidence=lambda x: x.confidence.map({1: 1, 2: 1, 3: 2, 4: 3, 5: 3, 6: 9})
    )
    assert_frame_equal(bc.read_trials(one), one)


def test_files_may_differ_in_their_marks_but_not_be_copies(clean, tmp_path):
    clean[:480].to_csv(tmp_path / "a.csv", index=False)
    clean[480:].to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    assert_frame_equal(bc.read_trials(tmp_path), clean)
    clean[:480].to_csv(tmp_path / "c.csv", index=False)
    with pytest.raises(ValueError, match=r"c\.csv is a copy of a\.csv"):
        bc.read_trials(tmp_path)


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_other_dtypes(clean, backend):
    assert_frame_equal(bc.read_trials(clean.convert_dtypes(dtype_backend=backend)), clean)


def test_a_trial_number_or_a_spatial_frequency_is_no_count(clean):
    table = clean.assign(n=clean.index % 480 + 1, frequency=2 + clean.index % 3)
    assert_frame_equal(bc.read_trials(table), table)


@pytest.mark.parametrize(
    "column, practice, main",
    [
        ("Training", 1, 0),
        ("is_practice", True, False),
        ("phase", "Practice", "test"),
        ("practice.thisN", 3, None),
    ],
)
def test_practice_asks(clean, column, practice, main, tmp_path):
    early = clean.index % 480 < 30
    table = clean.assign(**{column: [practice if x else main for x in early]})
    table.to_csv(tmp_path / "a.csv", index=False)
    for source in (table, tmp_path / "a.csv"):
        trials = bc.read_trials(source, **advice(source))
        assert_frame_equal(bc.read_trials(trials)[COLUMNS], clean[~early].reset_index(drop=True))
    assert len(read_study(table, by=[column]).trials) == len(clean)


def test_a_trained_group_is_not_practice(clean):
    assert len(bc.read_trials(clean.assign(Training=clean["subject"] % 2))) == len(clean)


def test_the_column_that_can_play_a_role_gets_it(clean):
    pictures = [f"cat{number % 40}.png" for number in clean.index]
    table = clean.rename(columns={"target": "Stimulus"}).assign(Target=pictures)
    assert_frame_equal(bc.read_trials(table), clean.assign(Target=pictures))
    assert_frame_equal(bc.read_trials(clean.assign(stimulus=pictures))[COLUMNS], clean)


def test_rounding_error_is_zero(clean):
    zero = clean.replace({"strength": {0.015: 0.0}})
    zero["target"] = zero["target"].where(zero["strength"] > 0)
    noisy = zero.assign(
        strength=zero["strength"].mask(zero.strength.eq(0) & zero.subject.eq(3), -5e-16)
    )
    assert_frame_equal(bc.read_trials(noisy), bc.read_trials(zero))


def test_a_file_for_each_person(clean, tmp_path):
    for subject, rows in clean.groupby("subject"):
        rows = rows.drop(columns="subject").rename(columns=str.title if subject % 2 else str)
        rows.to_csv(tmp_path / f"{subject}.csv", index=False, encoding="utf-8-sig")
    (tmp_path / "README.txt").write_text("Six people.")
    files = sorted(tmp_path.glob("*.csv"))
    for source in (tmp_path, f"{tmp_path}/*.csv", files, tmp_path.glob("1.csv")):
        trials = bc.read_trials(source)
        assert_frame_equal(trials, clean[: len(trials)])
    assert len(bc.read_trials(tmp_path)) == len(clean)

    (tmp_path / "7.csv").write_text("target,strength,choice,confidence\n1,1,1,2\n1,1,5,2\n")
    with pytest.raises(ValueError, match=r"'5' on line 3 of 7\.csv"):
        bc.read_trials(tmp_path)
    (tmp_path / "7.csv").write_text("target,strength,choice\n1,1,1\n")
    with pytest.raises(ValueError, match=r"7\.csv has no column 'Confidence'"):
        bc.read_trials(tmp_path)


def test_files_joined_end_to_end(clean, tmp_path):
    texts = ["\ufeff" + rows.to_csv(index=False) for _, rows in clean.groupby("subject")]
    (tmp_path / "a.csv").write_text("".join(texts), encoding="utf-8")
    assert_frame_equal(bc.read_trials(tmp_path / "a.csv"), clean)
    turned = clean[COLUMNS[::-1]].to_csv(index=False)
    (tmp_path / "a.csv").write_text(texts[0] + turned, encoding="utf-8")
    with pytest.raises(ValueError, match="another order"):
        bc.read_trials(tmp_path / "a.csv")


def test_jspsych_records(clean, tmp_path):
    records = clean.rename(columns={"choice": "response"}).assign(stimulus="<p>+</p>")
    welcome = {"stimulus": "<p>Welcome</p>", "view_history": [{"page": 0}]}
    (tmp_path / "a.json").write_text(json.dumps([welcome, *records.to_dict("records")]))
    assert_frame_equal(bc.read_trials(tmp_path / "a.json")[COLUMNS], clean)


def test_jspsych_screens(clean, tmp_path):
    choices = clean.assign(task="choice", response=clean["choice"].map({1: "f", 2: "j"}))
    ratings = clean[["subject"]].assign(task="rating", response=clean["confidence"] - 1)
    screens = [clean[["subject"]].assign(task="fixation"), choices, ratings.drop(index=7)]
    table = pd.concat(screens).sort_index(kind="stable").drop(columns=["choice", "confidence"])
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match=r"screens=\{'task': \(\.\.\., 'rating'\)"):
        bc.read_trials(tmp_path / "a.csv")
    options = {"screens": {"task": ("choice", "rating")}, "codes": {"choice": ("f", "j")}}
    study = read_study(tmp_path / "a.csv", **options)
    assert_frame_equal(study.trials[COLUMNS], clean.drop(index=7).reset_index(drop=True))
    assert study.left_out == {"no confidence": {1: 1}}


def test_psychopy_lists_of_keys(clean, tmp_path):
    sides = {1: "left", 2: "right"}
    table = clean.assign(
        target=clean["target"].map(sides),
        choice=clean["choice"].map(sides).map("['{}']".format).mask(clean.index == 9, "[]"),
        confidence=clean["confidence"].map("['{}']".format),
    )
    table.loc[:4, "practice.thisN"] = range(5)
    table.to_csv(tmp_path / "a.csv", index=False)
    trials = bc.read_trials(tmp_path / "a.csv", where={"practice.thisN": None})
    assert_frame_equal(trials[COLUMNS], clean[5:].drop(index=9).reset_index(drop=True))


def test_metadpy_has_one_strength(clean):
    table = clean.drop(columns="strength").set_axis(
        ["Subject", "Stimuli", "Responses", "Confidence"], axis=1
    )
    table["Accuracy"] = table["Stimuli"] == table["Responses"]
    assert_frame_equal(bc.read_trials(table)[COLUMNS], clean.assign(strength=1.0))


@pytest.mark.parametrize("name", ["Coherence", "Kontrast"])
def test_a_strength_that_was_not_named_is_not_lost(clean, name):
    table = clean.rename(columns={"strength": name})
    assert_frame_equal(bc.read_trials(table, **advice(table)), clean)
    assert advice(table.assign(contrast=1)) == advice(table)
    assert set(bc.read_trials(table, {"strength": None})["strength"]) == {1}


def test_people_under_another_name_ask(clean):
    table = clean.rename(columns={"subject": "ppn"})
    assert_frame_equal(bc.read_trials(table, **advice(table)), clean)
    assert set(bc.read_trials(table, {"subject": None})["subject"]) == {1}


def test_ids_come_back_as_given(clean):
    for ids in (["a ", "a", " b", "c", "d", "07"], [("x", number) for number in range(6)]):
        table = clean.assign(subject=[ids[number - 1] for number in clean["subject"]])
        assert_frame_equal(bc.read_trials(table), table)
        assert {one[0] for one in as_fitted(table)} == set(ids)


def changed(**columns):
    return lambda table: table.assign(**columns)


@pytest.mark.parametrize(
    "change, options",
    [
        (changed(choice=lambda x: 3 - x.choice), {"codes": {"target": (1, 2), "choice": (2, 1)}}),
        (changed(choice=lambda x: x.choice + 4), {"codes": {"choice": (5, 6)}}),
        (changed(strength=lambda x: 1 / x.strength), {"ranked": "higher-is-harder"}),
        (changed(strength=lambda x: np.log(x.strength)), {"ranked": "higher-is-easier"}),
        (
            changed(strength=lambda x: x.strength.map("s{}".format)),
            {"ranked": ["s0.015", "s0.035", "s0.07", "s0.15"]},
        ),
        (
            changed(confidence=lambda x: x.confidence * (2 * x.choice - 3)),
            {"signed_confidence": True},
        ),
        (
            changed(confidence=lambda x: x.confidence.map("c{}".format)),
            {"levels": [f"c{k}" for k in range(1, 7)]},
        ),
        (
            changed(sure=lambda x: x.confidence, confidence=lambda x: x.index),
            {"columns": {"confidence": "sure"}},
        ),
        (
            changed(size=lambda x: x.strength, strength=lambda x: x.index),
            {"columns": {"strength": "size"}},
        ),
        (lambda x: x.rename(columns={"target": "side"}), {"columns": {"target": "side"}}),
        (lambda x: x.rename(columns={"choice": "key"}), {"columns": {"choice": "key"}}),
        (lambda x: pd.concat([x, x[:1].assign(strength=999)]), {"missing": [999]}),
        (lambda x: pd.concat([x, x[:1].assign(strength=-1)]), {"missing": {"strength": [-1]}}),
        (lambda x: pd.concat([x, x[:1].assign(choice=9)]), {"missing": [9]}),
    ],
)
def test_the_argument_that_an_error_names_mends_it(clean, change, options):
    table = change(clean).reset_index(drop=True)
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        bc.read_trials(table)
    expected = (
        clean.assign(strength=clean["strength"].rank(method="dense"))
        if "ranked" in options
        else clean
    )
    assert_frame_equal(bc.read_trials(table, **options)[COLUMNS], expected)


@pytest.mark.parametrize("name", ["Hainguerlot_2018", "Kantner_2012_E1", "Mazancieux_2018"])
def test_real_studies_without_a_strength(shared_data, name):
    trials = bc.read_trials(shared_data / "confidence" / "database" / f"data_{name}.csv")
    assert set(trials["strength"]) == {1}


def test_real_practice_trials(shared_data):
    path = shared_data / "confidence" / "database" / "data_Rausch_2016.csv"
    assert advice(path) == {"where": {"Training": [0]}}


def test_a_file_without_a_header_asks(clean, tmp_path):
    clean.to_csv(tmp_path / "a.csv", index=False, header=False)
    with pytest.raises(ValueError, match="header=False"):
        bc.read_trials(tmp_path / "a.csv")
    columns = {role: place for place, role in enumerate(COLUMNS, 1)}
    assert_frame_equal(bc.read_trials(tmp_path / "a.csv", columns, header=False), clean)


def test_halves_give_the_evidence_of_the_whole(clean):
    whole = (
        clean[:480]
        .query("index < 240 or confidence > 2")
        .assign(confidence=lambda x: 40 + 10 * x.confidence)
    )
    joined = pd.concat([bc.read_trials(whole[:240]), bc.read_trials(whole[240:])])
    fits = [bc.fit_subject(table, "max", tolerance=0.1) for table in (whole, joined)]
    assert_frame_equal(fits[0].evidence, fits[1].evidence, check_exact=True)
