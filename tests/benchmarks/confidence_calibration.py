"""Simulation-based calibration, and the recovery matrix of the paper's design at 480 trials.

    python tests/benchmarks/confidence_calibration.py [PEOPLE] [N_JOBS]

For calibration, PEOPLE (100) are drawn from each observer's prior, with the linear transducer.
Half as many make the recovery matrix, at the defaults.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import bayesconf as bc

PAPER = ["difference", "max", "bayes"]


def main(people=100, n_jobs=-1):
    result = bc.recover([*PAPER, "weighted"], subjects=people, transducer="linear", n_jobs=n_jobs)
    ranks = result.estimates["rank"].groupby(["true", "parameter"], sort=False)
    uniform = ranks.apply(lambda x: stats.kstest(x, "uniform").pvalue).rename("uniform_ranks_p")
    print(result.parameters.join(uniform).round(3).to_string(), end="\n\n")

    evidence = result.evidence.reset_index()
    evidence["right"] = evidence["true"] == evidence["observer"]
    evidence["variance"] = evidence["probability"] * (1 - evidence["probability"])
    bins = evidence.groupby(pd.cut(evidence["probability"], [-0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 1]))
    table = bins[["probability", "right"]].mean().assign(count=bins.size())
    table["standard_error"] = np.sqrt(bins["variance"].sum()) / bins.size()
    print(table.round(3).to_string(), end="\n\n")
    print(f"Reliable: {evidence['reliable'].sum()} of {len(evidence)}", end="\n\n")

    print(bc.recover(subjects=people // 2, n_jobs=n_jobs))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
