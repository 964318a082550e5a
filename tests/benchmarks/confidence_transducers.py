"""Measure how often a wrong transducer decides which observer wins.

    python -m tests.benchmarks.confidence_transducers [PEOPLE] [N_JOBS]

For each shape of signal growth, PEOPLE (12) follow each observer for 480 trials in the paper's
design. "Sure and wrong" gives a wrong observer over 0.9; "silent" also passes both checks.
"""

import sys

import numpy as np
import pandas as pd

import bayesconf as bc

STRENGTHS = np.array([0.015, 0.035, 0.07, 0.15])
OBSERVERS = ["difference", "max", "bayes"]
#: d′ at each strength.
SHAPES = {
    "linear": 2.5 * STRENGTHS / 0.15,
    "power 0.5": 2.5 * (STRENGTHS / 0.15) ** 0.5,
    "power 2.5": 3.5 * (STRENGTHS / 0.15) ** 2.5,
    "sigmoid": 2.5 * STRENGTHS**3 / (STRENGTHS**3 + 0.05**3),
}


def main(people=12, n_jobs=-1):
    rows = {}
    for seed, (shape, d_prime) in enumerate(SHAPES.items()):
        trials = bc.simulate(
            OBSERVERS, subjects=3 * people, strengths=d_prime, sigma=1.0, random_seed=seed
        )
        trials["strength"] = STRENGTHS[np.searchsorted(d_prime, trials["strength"])]
        truth = trials.groupby("subject")["observer"].first()
        for transducer in ("linear", "power", "free"):
            group = bc.fit_group(
                trials, OBSERVERS, transducer=transducer, tolerance=0.1, n_jobs=n_jobs
            )
            probability = group.by_observer("probability")
            wrong = probability.idxmax(axis=1) != truth
            sure = wrong & (probability.max(axis=1) > 0.9)
            flagged = [
                fit.doubts["doubt"].str.endswith("misfit").any() for fit in group.subjects.values()
            ]
            rows[shape, transducer] = {
                "wrong": wrong.mean(),
                "sure_and_wrong": sure.mean(),
                "silent": (sure & ~np.array(flagged)).mean(),
                "flagged": np.mean(flagged),
                "log_loss": -np.log([probability.at[x] for x in truth.items()]).mean(),
            }
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(2).to_string())
    print(table.groupby(level=1).mean().round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
