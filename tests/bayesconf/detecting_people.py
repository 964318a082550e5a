"""Signal detection observers of memory and detection studies, written apart from the package."""

import numpy as np
import pandas as pd

#: The thresholds' distances from the criterion.
CUTS = np.array([0.35, 0.75, 1.2])


def detect(rng, trials=400, criterion=0.7, sd=1.0, old=0.5, noise=(0.0, 0.0), mean=1.4):
    """New items are N(0, 1) and old ones N(mean, sd). Each choice's rating gets its own noise."""
    target = 1 + (rng.random(trials) < old)
    x = rng.normal(mean * (target - 1), np.where(target == 2, sd, 1.0)) - criterion
    distance = np.abs(x) + rng.normal(0, np.take(noise, x > 0))
    columns = {"target": target, "strength": 1.0, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": 1 + np.searchsorted(CUTS, distance)})


def study(people, seed, **conditions):
    """Return people who each do some conditions, given as the options of `detect`."""
    rng = np.random.default_rng(seed)
    return pd.concat(
        [
            detect(rng, **options).assign(subject=one + 1, condition=name)
            for one in range(people)
            for name, options in conditions.items()
        ],
        ignore_index=True,
    )


def shifting(people, seed, sd):
    """Ideal observers, whose criterion is lenient in one condition and strict in the other."""
    criteria = {"lenient": 0.1, "strict": 1.3}
    return study(people, seed, **{x: {"criterion": y, "sd": sd} for x, y in criteria.items()})
