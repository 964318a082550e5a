import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayesconf.kernels.accumulation import (
    BOUNDARY,
    COLLAPSE,
    DRIFT_BIAS,
    FAST_GUESS,
    FIRST_DELAY,
    IDEAL,
    LAPSE,
    NON_DECISION,
    PARAMETERS,
    POST_DECISION,
    START,
    VISIBILITY,
)
from bayesconf.kernels.timed import draw_timed, timed_densities, timed_probabilities
from bayesconf.kernels.timed_draws import draw_moving
from bayesconf.kernels.timed_trials import moving_densities
from tests.bayesconf.kernels.test_timed import random_observer

RESPONSES = np.array([-1, -2, -3, 1, 2, 3])
USUAL = dict(zip(PARAMETERS, [1.7, 0.45, 0.6, 0.3, 0.2, 0.6, 0.6, 0.5, 0.5, 0.8, 0], strict=False))
USUAL |= {"drift_bias": -0.3, "collapse": 0.3, "lapse": 0.03, "fast_guess": 0.02}
USUAL |= {"rating_delay": 0.1, "middle_delay": -0.03, "choice_delay": 0.04}
NO_DELAYS = dict.fromkeys(PARAMETERS[FIRST_DELAY:], 0)


def person(ideal=False, deadline=np.inf, **changes):
    values = USUAL | ({"ideal": 1, "visibility": 0, "time_exponent": 0} if ideal else {}) | changes
    shares, limits = np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]), [0.9, deadline, 2 * deadline]
    observer = [0.3, 1.0, 2.5], np.full((2, 3), 1 / 6), shares, list(values.values()), limits
    return tuple(np.array(x, float) for x in observer)


def steady(observer, stimuli):
    """Return the arguments from ``drift`` to ``target`` for trials on which nothing moves."""
    moved = np.repeat(observer[3][:, None], len(stimuli), axis=1)
    return observer[0][stimuli % 3], moved, np.zeros(len(stimuli)), 0.0, stimuli // 3


def unusual(observer, count):
    """Return those for one trial that is unlike the person's average, repeated."""
    own = observer[3].copy()
    own[[BOUNDARY, START, NON_DECISION, POST_DECISION, VISIBILITY]] *= [1.2, 0.9, 0.8, 0.6, 0.7]
    own[[LAPSE, FAST_GUESS]] *= 2
    drift, moved = np.full(count, 0.5 * observer[0][-1]), np.repeat(own[:, None], count, axis=1)
    return drift, moved, np.full(count, 0.4), 0.7, np.ones(count, np.int64)


def cells(observer, edges, steps=400):
    """Integrate the unusual trial's density of each response between some times."""
    width = np.diff(edges)[:, None] / steps
    times = np.tile(edges[:-1, None] + width * (np.arange(steps) + 0.5), (6, 1, 1))
    response = np.repeat(RESPONSES, times[0].size)
    found = moving_densities(*observer, *unusual(observer, times.size), response, times.ravel())
    return (found.reshape(times.shape) * width).sum(axis=2)


def counted(response, time, edges):
    return np.array([np.histogram(time[response == x], edges)[0] for x in RESPONSES])


def chi_square_p(counts, expected):
    enough = expected > 5
    return stats.chi2.sf(((counts - expected)[enough] ** 2 / expected[enough]).sum(), enough.sum())


@pytest.mark.parametrize("deadline", [np.inf, 2.0, 0.8])
@pytest.mark.parametrize("ideal", [False, True])
def test_a_steady_person_has_the_steady_densities(ideal, deadline):
    observer, rng = (
        person(ideal, deadline, **NO_DELAYS if deadline < 9 else {}),
        np.random.default_rng(0),
    )
    stimuli = rng.integers(6, size=600)
    trials = stimuli[:, None].copy(), np.ones((600, 1))
    response, time = draw_timed(*observer, *trials, rng)
    time[:20] = 0
    found = moving_densities(*observer, *steady(observer, stimuli), response, time)
    gaps = np.log(found / timed_densities(*observer, *trials, response, time))
    assert np.abs(gaps).max() < 0.003
    assert abs(gaps.sum()) < 0.05  # The standard error that a timed observer's evidence aims at.


@pytest.mark.parametrize("deadline", [2.0, 1.3, 0.8])
def test_one_delay_stands_for_all_in_the_chance_of_missing_a_deadline(deadline):
    observer, stimuli = person(False, deadline), np.repeat(range(6), 6)
    untimed = np.tile(RESPONSES, 6), np.zeros(36)
    totals = moving_densities(*observer, *steady(observer, stimuli), *untimed).reshape(6, 6).sum(1)
    late = 0.02 if deadline < 1 else 0.002  # At 0.8 s, over half of the answers are too late.
    assert totals.mean() == pytest.approx(1, abs=late)


@given(st.integers(0, 10**6), st.floats(0.15, 3))
@settings(max_examples=25, derandomize=True, deadline=None)
def test_densities_integrate_to_one_under_any_deadline(seed, deadline):
    observer = random_observer(seed, deadline, delays=False)
    untimed = moving_densities(*observer, *unusual(observer, 6), RESPONSES, np.zeros(6))
    assert untimed.sum() == pytest.approx(1, abs=1e-3)
    edges = np.linspace(0, observer[4][2], 9)
    assert cells(observer, edges).sum(axis=1) == pytest.approx(untimed, abs=1e-3)


@pytest.mark.parametrize("seed, deadline", [(0, 0.4), (1, 0.4), (2, 0.1), (3, 3), (4, 3)])
def test_draws_follow_the_densities(seed, deadline):
    observer, count = random_observer(seed, deadline, delays=deadline > 1), 100_000
    response, time = draw_moving(*observer, *unusual(observer, count), np.random.default_rng(seed))
    edges = observer[4][1] * np.r_[np.linspace(0, 1, 21), 2]
    expected = cells(observer, edges)
    assert chi_square_p(counted(response, time, edges), count * expected) > 0.001


def walk(drift, moved, rng, step=0.002):
    """Return the choice, decision time, and the evidence and visibility by the rating."""
    a, z, eta, _, _, later, _, noise, varies = moved[:9]
    own, place, time = rng.normal(drift + moved[DRIFT_BIAS], eta), a * z, np.zeros(len(drift))
    going, margin = np.arange(len(drift)), 0.5826 * np.sqrt(step)  # A walk's mean overshoot.
    now, state = 0.0, np.array([place, own * step, a, a * moved[COLLAPSE] / 2])
    while len(going):
        now += step
        here, gain, top, falls = state
        here += gain + np.sqrt(step) * rng.standard_normal(len(going))
        inside = np.abs(here - top / 2) < top / 2 - margin - falls * now
        place[going[~inside]], time[going[~inside]] = here[~inside], now
        going, state = going[inside], state.compress(inside, axis=1)
    upper, t = place > a / 2, time + later
    evidence = (2 * upper - 1) * (a * (upper - z) + rng.normal(own * later, np.sqrt(later)))
    evidence -= a * moved[COLLAPSE] * time / 2
    seen = rng.normal(rng.normal(np.abs(drift), varies) * t, noise * np.sqrt(t))
    return upper, time, evidence, seen


@pytest.mark.parametrize("ideal", [False, True])
def test_densities_agree_with_a_random_walk(ideal):
    observer, rng, count = (
        person(ideal, 1.6, lapse=0, fast_guess=0, rating_delay=0.2),
        np.random.default_rng(0),
        60_000,
    )

    def rated(drift, moved):
        upper, time, evidence, seen = walk(drift, moved, rng)
        t, w = time + moved[POST_DECISION], moved[VISIBILITY]
        value = ((1 - w) * evidence + w * seen) / t**0.8
        if observer[3][IDEAL]:
            means, sd = observer[0][:, None] * t, np.sqrt(t + (0.6 * t) ** 2)
            right, wrong = (stats.norm.pdf(evidence, x * means, sd).sum(axis=0) for x in (1, -1))
            value = np.log(right / wrong)
        return upper, value, time + moved[NON_DECISION] + 0.2 * rng.random(len(t))

    drift, moved, _, _, target = steady(observer, np.arange(10 * count) % 6)
    upper, value, _ = rated(drift * (2 * target - 1), moved)
    cuts = np.array([np.quantile(value[upper == x], observer[2][x].cumsum()[:2]) for x in (0, 1)])
    drift, moved, _, _, target = unusual(observer, count)
    upper, value, time = rated(drift, moved)
    level = (value[:, None] > cuts[upper * 1]).sum(axis=1)
    delays = 0.2 * np.array([1, 0.5, 0]) - 0.03 * np.array([0, 1, 0])
    time += delays[level] - (observer[2] @ delays)[upper * 1] + 0.04 * (upper - 0.5)
    response = (2 * upper - 1) * (1 + level)

    edges = np.array([0, 0.55, 0.7, 0.9, 1.2, 1.6])
    times = np.tile(np.arange(0.001, 1.6, 0.002), 6)
    drift, moved, shift, _, target = unusual(observer, len(times))
    each = np.repeat(RESPONSES, len(times) // 6)
    found = moving_densities(*observer, drift, moved, 0 * shift, 0.0, target, each, times)
    expected = [
        np.histogram(times[each == x], edges, weights=found[each == x])[0] for x in RESPONSES
    ]
    counts = counted(response, time, edges)
    assert chi_square_p(counts, counts.sum() * np.array(expected) / np.sum(expected)) > 0.001


def test_a_shift_and_a_blur_act_on_the_probit_of_passing_a_threshold():
    # With so narrow a range, the response time gives the decision time.
    observer = person(non_decision_range=0, lapse=0, fast_guess=0, **NO_DELAYS)
    drift, moved, _, _, target = steady(observer, np.full(9, 4))
    shift, trials = np.repeat([0, 0.5, -1], 3), (np.tile([1, 2, 3], 3), np.full(9, 0.8))
    found = moving_densities(*observer, drift, moved, shift, 0.75, target, *trials).reshape(3, 3)
    probits = stats.norm.ppf(found[:, 2] / found.sum(axis=1))
    assert probits - probits[0] == pytest.approx(np.array([0, 0.5, -1]) / 1.25, abs=1e-6)


@pytest.mark.parametrize("ideal", [False, True])
def test_ratings_keep_their_shares_under_shifts_and_blur(ideal):
    observer, rng, count = person(ideal), np.random.default_rng(0), 120_000
    drift, moved, _, _, target = steady(observer, np.arange(count) % 6)
    response, _ = draw_moving(*observer, drift, moved, rng.standard_normal(count), 0.8, target, rng)
    p = timed_probabilities(*observer, np.array([np.inf]))[1]
    assert [np.mean(response == x) for x in RESPONSES] == pytest.approx(p, abs=4 * 0.5 / count**0.5)


def test_the_same_seed_gives_nearly_the_same_trials_after_a_small_change():
    observer = person()
    drift, *rest = unusual(observer, 2_000)
    before, after = (
        draw_moving(*observer, drift + x, *rest, np.random.default_rng(0)) for x in (0, 0.01)
    )
    assert np.mean((before[0] == after[0]) & (np.abs(before[1] - after[1]) < 0.01)) > 0.98


def test_draws_under_a_deadline_have_each_responses_delay():
    observer, count, edges = (
        person(False, 1.0),
        60_000,
        np.array([0, 0.4, 0.5, 0.7, 0.9, 0.97, 1, 2]),
    )
    trials = steady(observer, np.full(count, 4))
    response, time = draw_moving(*observer, *trials, np.random.default_rng(0))
    expected = np.diff(timed_probabilities(*observer, edges[1:])[0][:, 4], axis=0, prepend=0).T
    assert chi_square_p(counted(response, time, edges), count * expected) > 0.001
