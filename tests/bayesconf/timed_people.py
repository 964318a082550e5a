"""Simulated people with response times."""

import numpy as np
import pandas as pd

import bayesconf as bc

TIMED = ("2dsd", "dynmax", "dynbayes", "dynwev", "dynavite")
STRENGTHS = (0.1, 0.25, 0.5, 1.0)
SHARED = {
    "drift": 2.5,
    "boundary": 1.7,
    "drift_sd": 0.6,
    "non_decision": 0.3,
    "non_decision_range": 0.2,
    "post_decision": 0.6,
}
VISIBILITY = {"visibility": 0.6, "visibility_noise": 0.5, "visibility_sd": 0.5}
OWN = {"dynwev": VISIBILITY, "dynavite": VISIBILITY | {"time_exponent": 0.8}}


def person(observer, trials=400, seed=0, **changes):
    values = SHARED | OWN.get(observer, {}) | {"levels": 4} | changes
    return bc.simulate(observer, trials=trials, random_seed=seed, **values)


def varied_people(observer, people, trials, seed, boundary=1.0):
    """Return the trials and the parameters of people who differ by 15% in each parameter."""
    rng, usual = np.random.default_rng(seed), pd.Series(SHARED | OWN.get(observer, {}))
    truth = pd.DataFrame(
        [usual * np.exp(0.15 * rng.standard_normal(len(usual))) for _ in range(people)],
        range(1, people + 1),
    )
    truth = truth.assign(boundary=truth["boundary"] * boundary, start=rng.beta(50, 50, people))
    tables = (
        person(observer, trials, [seed, one, round(100 * boundary)], **row).assign(subject=one)
        for one, row in truth.iterrows()
    )
    return pd.concat(tables, ignore_index=True), truth


def walked(
    trials, seed, boundary=1.6, noise=0.0, start_range=0.0, collapse=0.0, rate=None, bias=0.0
):
    """Return a 2dsd observer's trials from a random walk, with code of its own.

    It can do what no timed observer does: add ``noise`` to its confidence, vary its start, or let
    its bounds ``collapse`` exponentially. ``rate(evidence, time)`` replaces its rule for
    confidence, and a ``bias`` is added to every drift.
    """
    rng, step, later = np.random.default_rng(seed), 0.001, 0.5
    strength = rng.choice(STRENGTHS, trials)
    side = rng.choice([-1, 1], trials)
    drift = rng.normal(2.5 * strength * side + bias, 0.5)
    start = start_range * boundary * rng.uniform(-0.5, 0.5, trials)
    place, time, going = start.copy(), np.zeros(trials), np.arange(trials)
    half = np.broadcast_to(boundary / 2, trials)
    while len(going):
        place[going] += rng.normal(drift[going] * step, np.sqrt(step))
        time[going] += step
        # A walk overshoots by 0.5826 of a step's SD, so its bounds are that much nearer.
        bound = half[going] * np.exp(-collapse * time[going]) - 0.5826 * np.sqrt(step)
        going = going[np.abs(place[going]) < bound]
    moved = np.sign(place) * (place - start + rng.normal(drift * later, np.sqrt(later)))
    value = (
        moved + noise * rng.standard_normal(trials) if rate is None else rate(moved, time + later)
    )
    columns = {"target": (side > 0) + 1, "strength": strength, "choice": (place > 0) + 1}
    return pd.DataFrame({"subject": 1, **columns}).assign(
        confidence=pd.qcut(value, 4, labels=False) + 1, rt=time + rng.uniform(0.3, 0.5, trials)
    )
