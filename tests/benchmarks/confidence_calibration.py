"""Simulation-based calibration, and the recovery matrix of the paper's design at 480 trials.

    python -m tests.benchmarks.confidence_calibration [ranks] [new] [probabilities] [matrix]

Calibration draws people from each observer's prior, with the linear transducer. The matrix is
at the defaults.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import bayesconf as bc

OBSERVERS = ["difference", "max", "bayes", "weighted"]


def ranks():
    """Test that the true parameters' ranks among their posterior draws are uniform."""
    for seed, observer in enumerate(OBSERVERS):
        result = bc.recover([observer], subjects=500, transducer="linear", random_seed=seed)
        rank = result.estimates["rank"].groupby(["true", "parameter"], sort=False)
        uniform = rank.apply(lambda x: stats.kstest(x, "uniform").pvalue).rename("uniform_ranks_p")
        print(result.parameters.join(uniform).round(3).to_string(), end="\n\n")


def new(people=200):
    """The same for the observers of one signal, at 240 trials and four levels, with controls.

    A control's people have metacognitive noise that the fitted model lacks, or for ``uvsd`` a
    signal that is not linear.
    """
    options = {"trials": 240, "levels": 4, "transducer": "linear", "tolerance": 0.1, "n_jobs": 1}
    for seed, observer in enumerate(["gn", "wev", "pda", "ig", "itg", "logn", "uvsd"]):
        wrong = {"exponent": 2.0} if observer == "uvsd" else {"noise": 1.5}
        for name, count, fixed in (("right", people, {}), ("control", people // 5, wrong)):
            result = bc.recover(
                observer, subjects=count, parameters=fixed, random_seed=seed, **options
            )
            rank = result.estimates["rank"].groupby("parameter", sort=False)
            p_values = rank.apply(lambda x: float(f"{stats.kstest(x, 'uniform').pvalue:.2g}"))
            coverage = result.parameters["coverage"].round(2).tolist()
            print(observer, name, p_values.to_dict(), "coverage", coverage, flush=True)


def probabilities():
    """Print how often an observer is the true one, by the probability that it was given."""
    evidence = bc.recover(OBSERVERS, subjects=100, transducer="linear").evidence.reset_index()
    evidence["right"] = evidence["true"] == evidence["observer"]
    evidence["variance"] = evidence["probability"] * (1 - evidence["probability"])
    bins = evidence.groupby(pd.cut(evidence["probability"], [-0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 1]))
    table = bins[["probability", "right"]].mean().assign(count=bins.size())
    table["standard_error"] = np.sqrt(bins["variance"].sum()) / bins.size()
    print(table.round(3).to_string(), end="\n\n")
    print(f"Reliable: {evidence['reliable'].sum()} of {len(evidence)}", end="\n\n")


def matrix():
    print(bc.recover())


if __name__ == "__main__":
    for part in sys.argv[1:] or ["ranks", "new", "probabilities", "matrix"]:
        globals()[part]()
