import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddcrowd.data.sampling import find_sampling

TURN = np.arange(1200)
NONE = np.zeros(1200, bool)


@pytest.mark.parametrize(
    ("name", "values", "group", "found"),
    [
        ("prompt", np.random.default_rng(0).integers(300, size=1200), None, True),
        ("Question ID", TURN // 100, None, True),
        ("prompt", TURN % 3, None, False),  # Three wordings.
        ("prompt", TURN % 12, TURN % 12, False),  # The groups themselves.
        ("prompt", TURN, None, False),
        ("x", TURN // 10, None, True),
        ("x", TURN // 10, TURN // 300, True),
        ("x", np.append(range(1000), range(200)), 1 * (TURN >= 1000), True),
        ("x", np.append(range(600), TURN[:600] // 3), 1 * (TURN >= 600), True),
        ("x", np.sort(np.random.default_rng(0).integers(150, size=1200)), None, True),
        ("week", TURN // 60, None, False),
        ("length", np.random.default_rng(0).integers(500, size=1200), TURN % 2, False),
    ],
)
def test_a_column_of_prompts_is_told_by_its_name_or_its_shape(name, values, group, found):
    sampling = find_sampling(pd.DataFrame({name: values}), NONE, group)
    assert sampling.prompts == (name if found else None)
    assert sampling.prompt.max() + 1 == (np.unique(values).size if found else 1200)


def test_one_rate_is_seldom_taken_for_several():
    rng = np.random.default_rng(0)
    about = pd.DataFrame({size: rng.integers(size, size=1200) for size in (2, 5, 40, 400)})
    alarms = [bool(find_sampling(about, rng.permutation(TURN) < 100).tiers_by) for _ in range(300)]
    assert np.mean(alarms) < 0.02


def test_tiers_follow_several_columns_and_weights_undo_them():
    about = pd.DataFrame({"system": TURN // 600, "language": TURN % 2, "noise": TURN % 7})
    chance = np.where(TURN < 600, 0.05, np.where(TURN % 2, 0.2, 0.7))
    sampling = find_sampling(about, np.random.default_rng(0).random(1200) < chance)
    assert set(sampling.tiers_by) == {"system", "language"}
    np.testing.assert_allclose(sampling.chance, chance, rtol=0.3)
    assert np.average(TURN < 600, weights=sampling.weights) == pytest.approx(0.5)


def test_whole_prompts_and_a_mark_of_the_gold_make_no_tiers():
    about = pd.DataFrame({"prompt": TURN // 20, "topic": TURN // 200})
    asked = about["prompt"].isin([1, 2, 14, 33, 35]).to_numpy()
    assert find_sampling(about.assign(checked=asked), asked).tiers_by == ()


def test_a_group_that_alone_has_gold_is_a_tier():
    assert find_sampling(pd.DataFrame({"system": TURN < 100}), TURN < 100).tiers_by == ("system",)


def test_many_questions_come_before_a_few_wordings():
    about = pd.DataFrame({"prompt": TURN % 6, "question_id": TURN // 6})
    assert find_sampling(about, NONE).prompts == "question_id"


@given(st.integers(0, 999), st.integers(1, 200))
def test_chances_sum_to_the_sample_and_weights_to_no_more(seed, tasks):
    rng = np.random.default_rng(seed)
    about = pd.DataFrame({"g": rng.integers(3, size=tasks), "prompt": rng.integers(50, size=tasks)})
    asked = rng.random(tasks) < rng.random(3)[about["g"]] ** 3
    sampling = find_sampling(about, asked)
    assert sampling.chance.sum() == pytest.approx(asked.sum())
    assert sampling.weights.sum() <= asked.sum() + 1e-9 and not sampling.weights[~asked].any()
