"""Difference observers who change from trial to trial, written apart from the package."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

STRENGTHS = np.array([0.015, 0.035, 0.07, 0.15])
#: The thresholds on the distance from the criterion, for six levels.
CUTS = np.array([0.02, 0.045, 0.07, 0.1, 0.145])


def respond(rng, strength, sigma=0.07, criterion=0.0, boldness=1.0, cuts=CUTS):
    """Return one person's trials. ``criterion`` is in units of ``sigma``."""
    target = rng.integers(1, 3, len(strength))
    x = rng.normal((2 * target - 3) * strength, sigma) - criterion * sigma
    confidence = 1 + (boldness * np.abs(x) > cuts[:, None]).sum(axis=0)
    columns = {"target": target, "strength": strength, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": confidence})


def steady(rng, trials=480):
    return respond(rng, rng.choice(STRENGTHS, trials))


def learner(rng, trials=480):
    """The noise falls to a quarter, and the strength follows it as it does on a staircase."""
    sigma = 0.05 * (1 + 3 * np.exp(-np.arange(trials) / 150))
    return respond(rng, np.round(0.6 * sigma * rng.lognormal(0, 0.25, trials) + 0.01, 2), sigma)


def on_a_staircase(rng, trials=480):
    """The signal that a strength gives triples, while two right answers in a row lower it."""
    gain = 1 / (1 + 2 * np.exp(-np.arange(trials) / 150))
    target, noise = rng.integers(1, 3, trials), rng.normal(0, 0.07, trials)
    steps, step, run = np.empty(trials), 8, 0
    for trial in range(trials):
        steps[trial] = step
        right = 0.03 * 1.25**step * gain[trial] + (2 * target[trial] - 3) * noise[trial] > 0
        run = run + 1 if right else 0
        step, run = (step - 1, 0) if run == 2 else (step + (not right), run)
    strength = np.round(0.03 * 1.25**steps, 5)
    x = (2 * target - 3) * strength * gain + noise
    columns = {"target": target, "strength": strength, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": 1 + np.searchsorted(CUTS, np.abs(x))})


def wanderer(rng, trials=480, sd=0.5, memory=30):
    """The log of the thresholds' scale is an AR(1) process."""
    kept = np.exp(-1 / memory)
    scale = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(0, sd, 2 * trials))[trials:]
    return respond(rng, rng.choice(STRENGTHS, trials), boldness=np.exp(scale))


def study(person, people, seed, **options):
    rng = np.random.default_rng(seed)
    each = [person(rng, **options).assign(subject=one + 1) for one in range(people)]
    return pd.concat(each, ignore_index=True)
