import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

from bayesconf._shared.graphs.program import INTERPRETED
from bayesconf.catalogue import OBSERVERS
from bayesconf.distributions import TimedConfidence
from tests.bayesconf.distributions.people import (
    RESPONSES,
    TIMED,
    logp,
    p_value,
    programs,
    random_trials,
    repeated,
)

TRIAL = {"target": 2, "drift": 1, "boundary": 1.5, "non_decision": 0.3, "post_decision": 0.5}
TRIAL |= {"thresholds": [[0.6, 1.4], [0.8, 1.7]]}


@pytest.mark.parametrize("observer", ["2dsd", "dynmax", "dynwev", "dynavite"])
def test_densities_match_dynconfir(reference, observer):
    rows = pd.read_csv(reference / "timed_densities.csv").query("observer == @observer")
    rows = rows[rows["density"] > 1e-3]
    given = {x: rows[x] for x in ("target", *TIMED, *OBSERVERS[observer].parameters) if x in rows}
    thresholds = rows.groupby(["choice", "confidence"])["upper"].first().unstack().iloc[:, :-1]
    value = np.column_stack([(2 * rows["choice"] - 3) * rows["confidence"], rows["rt"]])
    found = logp(TimedConfidence.dist(observer, **given, thresholds=thresholds), value)
    assert np.exp(found) == pytest.approx(rows["density"].to_numpy(), rel=1e-3)


@pytest.mark.parametrize("observer, deadline", [("dynavite", np.inf), ("dynbayes", 1.5)])
def test_draws_follow_each_trials_density(observer, deadline):
    given, edges = random_trials(observer, np.random.default_rng(2), 2), [0, 0.5, 0.7, 1, 1.5]
    dist = TimedConfidence.dist(observer, **given, deadline=deadline, size=(30_000, 2))
    drawn = pm.draw(dist, mode=INTERPRETED, random_seed=0)
    times = np.r_[0, np.arange(0.002, 1.5, 0.004)]
    grid = np.stack(np.meshgrid(RESPONSES, times, indexing="ij"), axis=-1).reshape(-1, 2)
    density = programs(observer, deadline=deadline)[0](
        np.tile(grid, (2, 1)), repeated(given, len(grid))
    )
    density = np.exp(density).reshape(2, 6, -1)
    cells = 0.004 * np.add.reduceat(
        density[..., 1:], np.searchsorted(times[1:], edges[:-1]), axis=-1
    )
    late = density[..., 0] - cells.sum(axis=-1)  # A time of 0 stands for any.
    bins = [[*RESPONSES, 4], [*edges, np.inf]]
    counts = np.array([np.histogram2d(*drawn[:, x].T, bins)[0] for x in (0, 1)])
    if deadline == np.inf:
        cells = np.dstack([cells, late])
    else:
        assert abs(late).max() < 1e-3 and not counts[..., -1].any()
    counts, cells = counts[..., : cells.shape[-1]].reshape(2, -1), cells.reshape(2, -1)
    assert min(map(p_value, counts, cells)) > 0.001 > p_value(counts[0], cells[1])


def test_the_ideal_observers_thresholds_are_on_the_log_odds():
    """Without a range of non-decision times, the time and a rating's share give the evidence."""
    expected, often, time = np.array([2.5, 0, 1]), np.array([0.2, 0.3, 0.5]), 0.6
    dist = TimedConfidence.dist(
        "dynbayes", **TRIAL, drift_sd=0.4, expected=expected, frequencies=often
    )
    shares = np.exp(logp(dist, [[x, 0.3 + time] for x in (3, 2, 1)]))
    q, t = 1 + 0.16 * time, time + 0.5
    mean, sd = 0.75 + 0.5 * (1 + 0.75 * 0.16) / q, np.sqrt(0.5 * (1 + 0.5 * 0.16 / q))
    evidence = stats.norm.isf(shares.cumsum()[:2] / shares.sum(), mean, sd)[:, None]
    right, wrong = (
        stats.norm.pdf(evidence, x * expected * t, np.sqrt(t + 0.16 * t * t)) @ often
        for x in (1, -1)
    )
    assert np.log(right / wrong) == pytest.approx([1.7, 0.8], abs=1e-5)


def test_only_a_lapse_comes_before_the_non_decision_time():
    assert logp(TimedConfidence.dist("2dsd", **TRIAL), [1, 0.2]) == -np.inf
    found = logp(TimedConfidence.dist("2dsd", **TRIAL, lapse=0.06, median_rt=0.8), [1, 0.2])
    assert np.exp(found) == pytest.approx(0.01 * stats.fisk.pdf(0.2, 1, scale=0.8))


def test_a_parameter_that_overflows_spoils_no_other_trials_draw():
    sizes = np.array([1, 1e-300, 1e300])
    trials = TRIAL | {"boundary": sizes, "drift": sizes[:, None], "drift_sd": sizes[:, None, None]}
    drawn = pm.draw(
        TimedConfidence.dist("2dsd", **trials, deadline=2), mode=INTERPRETED, random_seed=0
    )
    assert 0.3 < drawn[0, 0, 0, 1] < 2


def test_what_is_off_the_scale_or_late_has_no_density():
    dist = TimedConfidence.dist("2dsd", **TRIAL, lapse=0.1, deadline=2)
    assert (logp(dist, [[0, 1], [4, 1], [1.5, 1], [1, -1], [1, 2.1]]) == -np.inf).all()


@pytest.mark.parametrize(
    "observer, change, message",
    [
        ("max", {}, "no observer 'max'"),
        ("dynwev", {}, "needs visibility, visibility_noise, visibility_sd"),
        ("dynmax", {"visibility": 0.3}, "does not take visibility"),
        ("2dsd", {"start": 1}, "start must be above 0 and below 1"),
        ("2dsd", {"deadline": [1, 2]}, "one positive number"),
        ("2dsd", {"deadline": 0.01}, "under the deadline"),
        ("2dsd", {"observed": [1, 2, 3]}, "column_stack"),
        ("2dsd", {"observed": [[0.8, 1]]}, "signed confidence"),
        ("2dsd", {"observed": [[1, np.nan]]}, "0 if it is unknown"),
        ("2dsd", {"observed": [[1, 3]], "deadline": 2}, "within the deadline"),
    ],
)
def test_bad_numbers_are_refused(observer, change, message):
    with pm.Model(), pytest.raises((TypeError, ValueError), match=message):
        TimedConfidence("response", observer, **TRIAL | change)
