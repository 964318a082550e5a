import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score, roc_auc_score

import bayesconf as bc


def test_meta_d_matches_the_reference(shared_data, reference):
    known = pd.read_csv(reference / "meta_d.csv", index_col=["subject", "TMSsite"])
    ours = bc.measures(shared_data / "confidence/database/data_Shekhar_2018.csv", by="TMSsite")
    pd.testing.assert_frame_equal(ours[known.columns], known, atol=1e-3, rtol=0)


def test_a_biased_observers_values_are_recovered():
    p = np.array([[0.3, 0.25, 0.15], [0.15, 0.1, 0.05]])
    trials = bc.simulate("itg", m_ratio=0.6, trials=40_000, strengths=[0.05], lapse=0, p=p)
    row = bc.measures(trials).loc[1]
    # About three standard errors each.
    assert row["d_prime"] == pytest.approx(0.1 / 0.07, abs=0.045)
    assert row["m_ratio"] == pytest.approx(0.6, abs=0.05) and row["criterion"] > 0.5
    right = trials["target"] == trials["choice"]
    assert row["auroc2"] == pytest.approx(roc_auc_score(right, trials["confidence"]))


@given(seed=st.integers(0, 1000))
def test_swapping_the_answers_flips_only_the_criterion(seed):
    trials = bc.simulate("max", trials=80, levels=3, random_seed=seed)
    swapped = trials.assign(target=3 - trials["target"], choice=3 - trials["choice"])
    one, other = (
        bc.measures(x, levels=[1, 2, 3], unequal_variance=False).loc[1] for x in (trials, swapped)
    )
    np.testing.assert_allclose(one, other.mask(other.index == "criterion", -other), atol=1e-4)


def test_what_is_undefined_is_nan():
    trials = bc.simulate(subjects=3, trials=80, levels=3)
    trials.loc[trials["subject"] == 1, "choice"] = trials["target"]
    trials.loc[trials["subject"] == 2, "choice"] = 1
    table = bc.measures(trials[(trials["subject"] < 3) | (trials["target"] == 1)])
    assert [row.index[row.isna()].tolist() for _, row in table.iterrows()] == [
        ["meta_d", "m_ratio", "auroc2", "delta_conf", "gamma", "phi", "m_diff", "meta_i"],
        ["meta_d", "m_ratio", "m_diff"],
        ["d_prime", "criterion", "meta_d", "m_ratio", "m_diff"],
    ]


@given(seed=st.integers(0, 1000))
def test_the_other_measures_follow_their_definitions(seed):
    every = bc.simulate("max", trials=120, levels=4, strengths=[0, 0.03, 0.06], random_seed=seed)
    row, trials = (
        bc.measures(every, levels=[1, 2, 3, 4], unequal_variance=False).loc[1],
        every[every["strength"] > 0],
    )
    right, rating = (
        (trials["target"] == trials["choice"]).to_numpy(),
        trials["confidence"].to_numpy(),
    )
    pairs = np.sign(rating[right][:, None] - rating[~right])
    expected = {
        "accuracy": right.mean(),
        "mean_confidence": every["confidence"].mean(),
        "delta_conf": rating[right].mean() - rating[~right].mean(),
        "gamma": pairs.sum() / np.abs(pairs).sum(),
        "phi": np.corrcoef(right, rating)[0, 1],
        "m_diff": row["meta_d"] - row["d_prime"],
        "meta_i": mutual_info_score(right, rating) / np.log(2),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("whole", [1, 100])
def test_probabilities_keep_their_unit_and_are_scored(whole):
    trials = bc.simulate(levels=6, strengths=[0.05])
    said, right = 0.4 + 0.1 * trials["confidence"], trials["target"] == trials["choice"]
    table = trials.assign(confidence=(whole * said).round(2))
    for source in (table, bc.read_trials(table)):
        found = bc.measures(source).iloc[0]
        assert found["mean_confidence"] == pytest.approx(whole * said.mean())
        assert found["overconfidence"] == pytest.approx(said.mean() - right.mean())
        assert found["brier"] == pytest.approx(((said - right) ** 2).mean())


def test_a_scale_that_starts_at_a_guess_is_no_probability_unless_it_is_said_to_be():
    trials = bc.simulate(levels=6, strengths=[0.05])
    slider = trials.assign(confidence=20 * (trials["confidence"] - 1))
    assert "brier" not in bc.measures(slider) and "brier" not in bc.measures(trials)
    assert "brier" in bc.measures(slider, probabilities=True)
    with pytest.raises(ValueError, match="ends at 1 or 100"):
        bc.measures(trials, probabilities=True)
