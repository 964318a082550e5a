import numpy as np
import pandas as pd
import pytest

from ddcrowd.fitting.preparing import prepare

LABELS = pd.DataFrame({"task": [3, 1, 1, 2], "worker": list("aabb"), "label": list("xyyx")})
FEATURES = pd.DataFrame({"size": [30.0, 10.0, 20.0]}, index=[3, 1, 2])


def test_features_and_gold_are_matched_by_id(tmp_path):
    FEATURES.to_csv(tmp_path / "features.csv", index_label="task")
    (tmp_path / "gold.csv").write_text("task,label\n3,Y\n2,\n")
    for features, gold in [
        (FEATURES, pd.Series({3: "y", 2: None})),
        (FEATURES.rename(index=str), {"3": "y"}),
        (tmp_path / "features.csv", tmp_path / "gold.csv"),
    ]:
        crowd = prepare(LABELS, features, gold)
        assert crowd.features["size"].tolist() == [10, 20, 30]
        assert crowd.gold.tolist() == [-1, -1, 1]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"features": FEATURES.reset_index(drop=True)}, "no row for 1 labelled tasks: 3"),
        ({"features": pd.concat([FEATURES, FEATURES[:1]])}, "more than one row for task 3"),
        ({"features": FEATURES.mask(FEATURES == 20)}, "'size' is missing for task 2"),
        ({"features": FEATURES.assign(colour="red")}, "'colour' is 'red'"),
        ({"gold": {7: "x"}}, "nobody labelled: 7"),
        ({"gold": {1: 0, 2: 1}}, "Code both in the same way"),
        ({"gold": {1: "yes", 2: "no"}}, "Code both in the same way"),
        ({"gold": pd.Series(["x", "y"], index=[1, 1])}, "more than one row"),
    ],
)
def test_a_mismatch_is_named(inputs, message):
    with pytest.raises(ValueError, match=message):
        prepare(LABELS, **inputs)


def test_an_array_has_no_ids_to_match():
    with pytest.raises(TypeError, match="never by row order"):
        prepare(LABELS, FEATURES.to_numpy())


def test_gold_for_other_tasks_warns_and_gold_can_add_a_class():
    with pytest.warns(UserWarning, match="nobody labelled, such as 9"):
        crowd = prepare(LABELS, gold={1: "z", 2: "x", 9: "x"})
    assert crowd.classes.tolist() == ["x", "y", "z"]
    assert crowd.gold.tolist() == [2, 0, -1]


def test_true_and_false_match_one_and_zero():
    assert prepare(LABELS.assign(label=[0, 1, 1, 0]), gold={1: True}).gold[0] == 1


def test_contradictory_repeats_share_one_vote():
    crowd = prepare(pd.concat([LABELS, LABELS[:1].assign(label="y")]))
    np.testing.assert_allclose(crowd.counts(), [[0, 2], [1, 0], [0.5, 0.5]])
    assert "share one vote" in crowd.notes[0]


def test_too_many_classes_are_refused():
    many = LABELS.assign(label=pd.Categorical([1, 2, 2, 1], categories=range(5000)))
    with pytest.raises(ValueError, match="classes: 5,000, and the limit is 200"):
        prepare(many)


def test_gold_in_other_codes_does_not_pass_unremarked(crowd):
    with pytest.raises(ValueError, match="gold has the labels 1, 2, and the workers used 0, 1"):
        prepare(crowd.labels, gold=1 + crowd.truth[:20])
    with pytest.warns(UserWarning, match="worse than chance"):
        assert prepare(crowd.labels, gold=1 - crowd.truth[:20]).doubts[0].doubt == "gold_disagrees"
    assert prepare(crowd.labels, gold=crowd.truth[:20]).doubts == []


def test_gold_that_says_na_is_unknown(crowd):
    labels = crowd.labels.replace({"label": {0: "no", 1: "yes"}})
    prepared = prepare(labels, gold={0: "yes", 1: "NA"})
    assert prepared.classes.tolist() == ["no", "yes"] and prepared.gold[:2].tolist() == [1, -1]
