"""The interpolated likelihood of a moving observer, against exact ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

import bayesconf as bc
from bayesconf.data.design import design_of
from bayesconf.fitting.compiled import compiled_density
from bayesconf.fitting.settings import Settings
from bayesconf.fitting.subject import only_subject

EVERYTHING = dict.fromkeys(["d_prime", "criterion", "confidence"], "x")
#: Every response to every stimulus, at each of three values of the covariate.
GRID = pd.MultiIndex.from_product(
    [[-1.0, 0.0, 1.0], [1, 2], [0.0, 0.3, 1.0], [1, 2], [1, 2, 3, 4]],
    names=["x", "target", "strength", "choice", "confidence"],
).to_frame(index=False)


def probabilities(observer, covariates, **values):
    """Return the model's probability of each row of the grid, and its variables there."""
    settings = Settings([observer], "linear", covariates=covariates)
    sound = bc.simulate(trials=GRID[["x", "target", "strength"]], sigma=0.6, levels=4)
    subject = only_subject(sound, settings, 4)
    trials = subject.trials.assign(choice=GRID["choice"], confidence=GRID["confidence"])
    design, rng = design_of(trials), np.random.default_rng(0)
    (structure,) = settings.structures(design, *subject.particulars)
    data = structure.data(design, trials, 4, rng)
    usual = {"sigma": np.log(0.6), "log10_lapse": -30.0} | values
    sticks = [-2.2, -1.6, -1.9, -1.2, -1.3, -0.5, 0.2]
    point = np.r_[[usual.get(x, 0.0) for x in structure.free[:-1]], sticks][None]
    found = compiled_density(structure, data).values(point, data)
    return np.exp(found["log_likelihood"][0].astype(float)), found["p"][0]


@pytest.mark.parametrize("observer", ["difference", "max", "bayes", "wev", "itg", "logn", "uvsd"])
def test_slopes_of_zero_are_the_steady_observer_and_others_sum_to_one(observer):
    steady, _ = probabilities(observer, None)
    np.testing.assert_allclose(probabilities(observer, EVERYTHING)[0], steady, atol=1e-4)
    slopes = {"d_prime~x": 0.5, "criterion~x": -0.4, "confidence~x": 0.7, "stretch": 0.3}
    moved, _ = probabilities(observer, EVERYTHING, **slopes)
    assert np.abs(moved - steady).max() > 0.1
    np.testing.assert_allclose(moved.reshape(-1, 8).sum(axis=1), 1, atol=1e-4)


def test_a_moving_difference_observer_has_the_closed_form():
    gain, lean, rise = 0.4, 0.3, 0.5
    slopes = {"d_prime~x": gain, "criterion~x": lean, "confidence~x": rise}
    ours, p = probabilities("difference", EVERYTHING, **slopes)
    means = ((2 * GRID["target"] - 3) * GRID["strength"] / 0.6).to_numpy()

    def threshold(side, mass):
        return brentq(lambda t: ndtr(side * means - t).mean() - mass, -9, 9)

    expected = []
    for row, mean in zip(GRID.itertuples(), means, strict=True):
        side, shares = 2 * row.choice - 3, p[row.choice - 1]
        scores = -ndtri(shares[::-1].cumsum()[::-1][1:] / shares.sum())
        scores = scores * np.sqrt(1 + rise**2 * GRID["x"].var(ddof=0)) - rise * row.x
        cuts = [threshold(side, shares.sum() * x) for x in (1, *ndtr(-scores))]
        above = ndtr(side * (mean * np.exp(gain * row.x) - lean * row.x) - np.r_[cuts, np.inf])
        expected.append((1 - 1e-3) * -np.diff(above)[row.confidence - 1] + 1e-3 / 8)
    np.testing.assert_allclose(ours, expected, atol=6e-3)


def test_a_very_strong_signal_spoils_no_other():
    sharp = {"sigma": np.log(0.02)}
    steady, _ = probabilities("difference", None, **sharp)
    moved, _ = probabilities("difference", EVERYTHING, **sharp, **{"d_prime~x": 0.01})
    np.testing.assert_allclose(moved[GRID["x"] == 0], steady[GRID["x"] == 0], atol=1e-3)
