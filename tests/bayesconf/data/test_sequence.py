import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesconf.data.sequence import History

VALUES = [1.0, 2.0, 4.0, 8.0, 16.0, 5.0]
MEAN = 6.0
ALIKE = dict.fromkeys(["subject", "target", "choice", "confidence"], 1)


def lagged(**columns):
    table = pd.DataFrame(ALIKE | {"x": VALUES} | columns)
    history = History.of(table)
    return history.lag(table["x"].to_numpy()[history.rows])[np.argsort(history.rows)].tolist()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, [MEAN, 1, 2, 4, 8, 16]),
        ({"subject": [1, 2, 1, 2, 1, 2]}, [7, 5, 1, 2, 4, 8]),
        ({"trial": [1, 2, 3, 1, 2, 3]}, [MEAN, 1, 2, MEAN, 8, 16]),
        ({"trial": [1, 2, 3, 5, 6, 7]}, [MEAN, 1, 2, MEAN, 8, 16]),
        ({"trial_number": [6, 5, 4, 3, 2, 1]}, [2, 4, 8, 16, 5, MEAN]),
    ],
)
def test_a_lag_stays_within_a_person_and_a_run(columns, expected):
    assert lagged(**columns) == expected


def test_a_block_ends_a_run_unless_its_trials_are_interleaved():
    blocks = np.repeat([1, 2], 20)
    for column, runs in ((blocks, 2), (np.tile([1, 2], 20), 1)):
        history = History.of(pd.DataFrame(ALIKE | {"Block": column}))
        assert (history.lag(np.arange(40)) == 19.5).sum() == runs


def test_a_short_first_block_stays_in_front():
    table = pd.DataFrame(ALIKE | {"trial": np.r_[1:21, 1:461]})
    history = History.of(table)
    assert history.rows.tolist() == [*range(480)] and np.bincount(history.run)[1] == 20


def test_rows_sorted_by_the_rating_have_no_order_unless_their_numbers_restore_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(ALIKE | {"confidence": rng.integers(1, 7, 480)})
    table = table.assign(trial=table.index % 120, block=table.index // 120)
    table = table.sort_values("confidence", kind="stable")
    assert not History.of(table.drop(columns="block")).known.any()
    restored = History.of(table)
    assert restored.known.all() and table.index[restored.rows].is_monotonic_increasing


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=2, max_size=30), st.floats(0.5, 20))
def test_a_running_mean_weighs_only_earlier_values(values, half_life):
    kept, usual = 0.5 ** (1 / half_life), np.mean(values)
    expected = [usual]
    for value in values[:-1]:
        expected.append(kept * expected[-1] + (1 - kept) * value)
    history = History.of(pd.DataFrame(ALIKE | {"confidence": values}))
    np.testing.assert_allclose(history.running_mean(values, half_life), expected)
