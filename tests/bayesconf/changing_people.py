"""Difference observers who change from trial to trial, written apart from the package."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

STRENGTHS = np.array([0.015, 0.035, 0.07, 0.15])
#: The thresholds on the distance from the criterion, for six levels.
CUTS = np.array([0.02, 0.045, 0.07, 0.1, 0.145])


def respond(rng, strength, sigma=0.07, criterion=0.0, boldness=1.0):
    """Return one person's trials. ``criterion`` is in units of ``sigma``."""
    target = rng.integers(1, 3, len(strength))
    x = rng.normal((2 * target - 3) * strength, sigma) - criterion * sigma
    confidence = 1 + (boldness * np.abs(x) > CUTS[:, None]).sum(axis=0)
    columns = {"target": target, "strength": strength, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": confidence})


def steady(rng, trials=480):
    return respond(rng, rng.choice(STRENGTHS, trials))


def learner(rng, trials=480):
    """The noise falls to a quarter, and the strength follows it as it does on a staircase."""
    sigma = 0.05 * (1 + 3 * np.exp(-np.arange(trials) / 150))
    return respond(rng, np.round(0.6 * sigma * rng.lognormal(0, 0.25, trials) + 0.01, 2), sigma)


def on_a_staircase(rng, trials=480, changes="noise"):
    """Two down, one up, while the ``"noise"`` falls to a third, or the ``"signal"`` triples."""
    rows, strength, streak = [], 0.2, 0
    for trial in range(trials):
        target, early = rng.integers(1, 3), 1 + (changes != "nothing") * 2 * np.exp(-trial / 150)
        x = rng.normal((2 * target - 3) * strength, 0.07 * early)
        x = x if changes == "noise" else x / early
        rows.append((target, round(strength, 6), 1 + (x > 0), 1 + np.searchsorted(CUTS, abs(x))))
        streak = streak + 1 if 1 + (x > 0) == target else 0
        if streak != 1:
            strength, streak = strength * (1 / 1.12 if streak else 1.12), 0
    return pd.DataFrame(rows, columns=["target", "strength", "choice", "confidence"])


def wanderer(rng, trials=480, sd=0.5, memory=30):
    """The log of the thresholds' scale is an AR(1) process."""
    kept = np.exp(-1 / memory)
    scale = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(0, sd, 2 * trials))[trials:]
    return respond(rng, rng.choice(STRENGTHS, trials), boldness=np.exp(scale))


def following(rng, trials=480, d_prime=0.0, criterion=0.0, confidence=0.0):
    """The signal, the criterion and the thresholds' scale follow a standard normal ``pupil``."""
    pupil, strength = rng.normal(size=trials), rng.choice(STRENGTHS, trials)
    moved = {"criterion": criterion * pupil, "boldness": np.exp(confidence * pupil)}
    rows = respond(rng, strength * np.exp(d_prime * pupil), **moved)
    return rows.assign(strength=strength, pupil=pupil)


def study(person, people, seed, **options):
    rng = np.random.default_rng(seed)
    each = [person(rng, **options).assign(subject=one + 1) for one in range(people)]
    return pd.concat(each, ignore_index=True)
