"""Whether the largest misfit points to a planted fault, and how often one is named without any.

python -m tests.benchmarks.confidence_misfits [planted sound] [PEOPLE]
"""

import sys
import warnings
from collections import Counter

import numpy as np

import bayesconf as bc
from tests.bayesconf.planted_faults import FAULTS, held
from tests.bayesconf.timed_people import person, walked

TRIALS = 1_000
OPTIONS = {"covariates": None, "tolerance": 0.2, "progressbar": False}


def planted(people):
    for name, (make, lacking, cause) in FAULTS.items():
        fits = (
            bc.fit_subject(make(TRIALS, seed), "2dsd", priors=held(*lacking), **OPTIONS)
            for seed in range(100, 100 + people)
        )
        rows = [fit.misfits.reset_index().iloc[0] for fit in fits]
        right = np.array([x.points_to == cause for x in rows])
        named = np.array([x.severity != "chance" for x in rows])
        print(
            f"{name}: points to it {right.mean():.2f}, beyond chance {(right & named).mean():.2f}"
        )
        print("  ", Counter(f"{x.statistic}, {x.among}" for x in rows).most_common(4), flush=True)


def sound(people):
    kinds = {
        "2dsd, by a random walk": ("2dsd", lambda x: walked(TRIALS, x)),
        "dynavite": ("dynavite", lambda x: person("dynavite", 400, x)),
        "bayes": ("bayes", lambda x: bc.simulate(random_seed=x)),
        "itg, 100 trials": (
            "itg",
            lambda x: bc.simulate("itg", m_ratio=0.7, trials=100, random_seed=x),
        ),
    }
    for name, (observer, make) in kinds.items():
        fits = (bc.fit_subject(make(seed), observer, **OPTIONS) for seed in range(people))
        print(name, Counter(fit.misfits["severity"].iloc[0] for fit in fits), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    count = next((int(x) for x in sys.argv[1:] if x.isdigit()), 50)
    for part in [x for x in sys.argv[1:] if not x.isdigit()] or ["planted", "sound"]:
        globals()[part](count)
