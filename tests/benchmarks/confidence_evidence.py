"""Check the evidence of six real people against reference values, and its error over seeds.

    python -m tests.benchmarks.confidence_evidence [exact|simulation] [SEEDS] [SUBJECT ...]

``ratio`` is the SD over seeds divided by the root mean square of the reported standard errors.
"""

import sys
from pathlib import Path

import pandas as pd

import bayesconf as bc

SHARED = Path(__file__).parents[3] / "shared"


def main(likelihood="exact", seeds="20", *subjects):
    reference = pd.read_csv(
        Path(__file__).parents[1] / "bayesconf/reference/evidence.csv",
        index_col=["subject", "observer"],
    )
    trials = bc.read_trials(SHARED / "data" / "confidence" / "bang2017" / "exp2-S.csv")
    fits = {
        (subject, seed): bc.fit_subject(
            trials[trials["subject"] == subject],
            "paper",
            transducer="linear",
            covariates=None,
            likelihood=likelihood,
            random_seed=seed,
        ).evidence
        for subject in list(map(int, subjects)) or reference.index.unique("subject")
        for seed in range(int(seeds))
    }
    runs = pd.concat(fits, names=["subject", "seed"]).droplevel("seed")
    by_fit = ["subject", "observer"]
    error = (runs["log_evidence"] - reference["log_evidence"].reindex(runs.index)).groupby(by_fit)
    reported = (runs["standard_error"] ** 2).groupby(by_fit).mean() ** 0.5
    table = pd.DataFrame(
        {
            "bias": error.mean(),
            "worst": error.apply(lambda x: x.abs().max()),
            "spread": error.std(),
            "reported": reported,
            "ratio": error.std() / reported,
            "largest_k": runs["pareto_k"].groupby(by_fit).max(),
        }
    )
    print(table.round(3).to_string())
    print(table.abs().max().round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
