import numpy as np
import pytest

import ddcrowd as dd


def mean_time(mu, sigma):
    return np.tanh(mu / sigma**2) / mu


def test_exact_sampling_has_the_closed_form_accuracy_and_mean_time():
    crowd = dd.simulate(4000, drift=0.3, diffusion=0.7, non_decision=0.25, random_seed=0)
    labels = crowd.labels
    right = labels["label"].to_numpy() == crowd.truth[labels["task"]].to_numpy()
    assert crowd.workers["accuracy"].to_numpy() == pytest.approx(1 / (1 + np.exp(-0.6 / 0.49)))
    assert right.mean() == pytest.approx(crowd.workers["accuracy"].mean(), abs=0.007)
    assert labels["rt"].mean() == pytest.approx(0.25 + mean_time(0.3, 0.7), abs=0.025)


def test_the_papers_steps_act_like_a_boundary_four_percent_further_out():
    labels = dd.simulate(4000, drift=0.3, diffusion=0.7, step=0.01, random_seed=0).labels
    boundary = 1 + 0.5826 * 0.7 * 0.01**0.5  # Siegmund's correction for overshoot.
    assert labels["rt"].mean() == pytest.approx(
        mean_time(0.3 / boundary, 0.7 / boundary), abs=0.025
    )


def test_classes_follow_the_sine_and_workers_can_be_sparse():
    crowd = dd.simulate(100, 20, labels_per_task=3, random_seed=0)
    assert (crowd.truth == (np.sin(crowd.features["x1"]) > crowd.features["x2"])).all()
    assert (crowd.labels.groupby("task")["worker"].nunique() == 3).all()


@pytest.mark.parametrize("bad", [{"labels_per_task": 11}, {"diffusion": 0}, {"step": 0}])
def test_refuses_impossible_settings(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        dd.simulate(**bad)
