"""Simulated studies of M-ratio in two conditions, for the population benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri


def itg_trials(d_prime, m_ratio, criterion, unsure, trials, rng):
    """Simulate the story of meta-d′, with none of the package's code.

    ``unsure`` holds the thresholds' distances from the criterion, in ascending order.
    """
    side = np.arange(trials) % 2 * 2 - 1
    choice = np.where(side * d_prime / 2 + rng.normal(size=trials) > criterion, 1, -1)
    beyond = m_ratio * choice * (side * d_prime / 2 - criterion)
    sample = beyond - ndtri(rng.random(trials) * ndtr(beyond))
    rating = np.searchsorted(unsure, sample) + 1
    return pd.DataFrame(
        {"target": (side + 3) // 2, "choice": (choice + 3) // 2, "confidence": rating}
    )


def simulated_study(seed, *, people=20, trials=200, effect=0.0, shifted=False, levels=4):
    """Return a study's trials, and each person's true M-ratio in each condition.

    Log M-ratios have SD 0.25 in both conditions, and correlate at 0.7. Where it is ``shifted``,
    condition b has 1.8 times the d′, and a mean confidence about a level higher.
    """
    rng, tables, truth = np.random.default_rng(seed), [], {}
    for person in range(1, people + 1):
        own = rng.multivariate_normal([0, 0], 0.25**2 * np.array([[1, 0.7], [0.7, 1]]))
        d_prime, criterion = rng.lognormal(0, 0.2), rng.normal(0, 0.15)
        unsure = rng.lognormal(0, 0.25) * np.linspace(0, 2, levels + 1)[1:-1]
        for place, condition in enumerate("ab"):
            m_ratio = truth[person, condition] = 0.8 * np.exp(own[place] + effect * place)
            d, reach = ((1.2, 1.3), (2.16, 0.6))[place] if shifted else (1.5, 1.0)
            d *= d_prime * rng.lognormal(0, 0.1)
            rows = itg_trials(d, m_ratio, criterion, reach * unsure, trials, rng)
            tables.append(rows.assign(subject=person, condition=condition))
    return pd.concat(tables, ignore_index=True), pd.Series(truth)
