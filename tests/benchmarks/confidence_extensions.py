"""Ask whether the weighted observer, the transducer or noise changes a real study's conclusion.

python -m tests.benchmarks.confidence_extensions [N_JOBS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bayesconf as bc

STUDY = Path(__file__).parents[3] / "shared" / "data" / "confidence" / "bang2017" / "exp2-S.csv"
VARIANTS = {
    "linear": {"transducer": "linear"},
    "power": {"transducer": "power"},
    "free": {"transducer": "free"},
    "free, weighted": {"observers": ["difference", "max", "bayes", "weighted"]},
    "free, noise": {"metacognitive_noise": True},
}


def main(n_jobs=-1):
    for name, options in VARIANTS.items():
        group = bc.fit_group(
            STUDY, n_jobs=n_jobs, **{"observers": "paper", "covariates": None} | options
        )
        fits = group.subjects.values()
        table = group.comparison.table[["log_evidence", "frequency", "protected_exceedance"]]
        table = table.assign(best=pd.Series([fit.best for fit in fits]).value_counts())
        print(f"\n{name}: {sum(fit.misfit for fit in fits)} misfits, ", end="")
        print(f"{(~group.diagnostics['reliable']).sum()} unreliable\n{table.round(2)}", flush=True)
        for observer, parameter in (("weighted", "w"), ("bayes", "exponent"), ("bayes", "noise")):
            posteriors = [fit.idata[observer].posterior for fit in fits if observer in fit.idata]
            if means := [float(x[parameter].mean()) for x in posteriors if parameter in x]:
                print(parameter, "quartiles:", np.quantile(means, [0.25, 0.5, 0.75]).round(2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
