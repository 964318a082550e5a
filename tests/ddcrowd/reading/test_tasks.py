import numpy as np
import pandas as pd
import pytest

from ddcrowd.reading.tasks import read_features, read_gold

GOLD = pd.Series(["a", "b", "a"], pd.Index([2, 0, 1], name="task"), name="label")
FEATURES = pd.DataFrame({"x": [0.5, 1.5, 2.5], "flag": [1.0, 0.0, 1.0]}, GOLD.index)


@pytest.mark.parametrize("name", ["task", "task_id", "Item", "id", "HITId"])
def test_a_column_of_ids_counts_in_a_frame_as_in_a_file(tmp_path, name):
    gold, features = (x.rename_axis(name).reset_index() for x in (GOLD, FEATURES))
    features["flag"] = features["flag"].astype(bool)
    gold.to_csv(tmp_path / "gold.csv", index=False)
    features.to_csv(tmp_path / "features.csv", index=False)
    for source in (gold, tmp_path / "gold.csv"):
        assert read_gold(source).to_dict() == GOLD.to_dict()
    for source in (features, tmp_path / "features.csv"):
        pd.testing.assert_frame_equal(read_features(source), FEATURES)


def test_ids_under_another_name_are_not_replaced_by_row_order():
    with pytest.raises(ValueError, match="no task ids"):
        read_gold(GOLD.rename_axis("image").reset_index())
    with pytest.raises(ValueError, match="'image_id' of features looks like the task ids"):
        read_features(FEATURES.rename_axis("image_id").reset_index())


def test_the_truth_is_preferred_to_a_label_beside_it():
    assert read_gold(GOLD.to_frame().assign(truth="c")).tolist() == ["c"] * 3


def test_features_as_a_series_or_with_columns_in_levels():
    pd.testing.assert_frame_equal(read_features(FEATURES["x"]), FEATURES[["x"]])
    summed = FEATURES.groupby("task").agg({"x": ["min", "max"]})
    assert read_features(summed).columns.tolist() == ["x min", "x max"]


@pytest.mark.parametrize(
    ("values", "message"),
    [(["1", "red", "2"], "is 'red' for task 0"), (list(np.eye(3)), "lists or arrays")],
)
def test_features_that_are_not_numbers(values, message):
    with pytest.raises(ValueError, match=message):
        read_features(FEATURES.assign(x=values))
