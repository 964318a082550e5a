import numpy as np
import pandas as pd
from scipy import stats

from bayesconf.fitting.splits import find_splits


def responding(rng, strength, sigma, criterion=0.0, boldness=1.0):
    """A Difference observer's trials, written apart from the package."""
    target = rng.integers(1, 3, len(strength))
    x = rng.normal((2 * target - 3) * strength, sigma) - criterion
    confidence = 1 + np.searchsorted([0.04, 0.1], boldness * abs(x))
    columns = {"target": target, "strength": strength, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": confidence})


def splits_of(trials, **others):
    cell = 3 * trials["choice"] + trials["confidence"] - 4
    shares = pd.get_dummies(cell).groupby([trials["target"], trials["strength"]]).transform("mean")
    found = find_splits(trials, pd.DataFrame(others, trials.index), shares.to_numpy(float))
    return {split.column: split for split in found}


def steady(seed, count=300):
    rng = np.random.default_rng(seed)
    return responding(rng, rng.choice([0.03, 0.06, 0.12], count), 0.08)


def test_steady_people_have_uniform_p_values():
    found = [splits_of(steady(seed), hand=np.arange(300) % 3) for seed in range(60)]
    for column in ("trial_quarter", "hand"):
        assert stats.kstest([x[column].p_value for x in found], "uniform").pvalue > 0.005


def test_outcomes_and_restated_stimuli_are_not_conditions():
    trials = steady(0)
    found = splits_of(
        trials,
        won=trials["target"] == trials["choice"],
        key=trials["choice"] * 10 + trials["confidence"],
        RT_dec=trials["confidence"] + np.arange(300) % 3,
        ease=trials["strength"].rank(),
        picture=np.arange(300),
        lists=[[1, 2]] * 300,
        block=np.arange(300) // 20,
    )
    assert set(found) == {"trial_quarter", "block"} and found["block"].parts.max() == 3


def test_time_is_the_trial_number_and_sorted_rows_have_none():
    trials = steady(0)
    trials.loc[225:, "confidence"] = 3
    shuffled = trials.sample(frac=1, random_state=0)
    assert splits_of(shuffled)["trial_quarter"].p_value > 0.01
    assert splits_of(shuffled, Trial=shuffled.index)["trial_quarter"].p_value < 1e-9
    assert not splits_of(steady(0).sort_values(["strength", "target", "choice", "confidence"]))
