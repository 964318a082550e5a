"""Check ``evidence`` on five models whose evidence is known, and time it against ``pm.sample_smc``.

    python -m tests.benchmarks.any_evidence [accuracy|speed|hard] [SEEDS]

Times are processor seconds on one thread, after a first run that compiles. SMC's time is a fixed
part plus a part for each particle, and its variance falls as one over their number. Both parts are
measured, and only the second is scaled to our root mean square error. SMC's bias is forgiven.
"""

import logging
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm

import bayesconf as bc
from tests.bayesconf import known_evidence as known

FEW, MANY = 200, 2_000
HARD = {
    "centred schools": partial(known.schools, centred=True),
    "centred hierarchy": known.hierarchy,
    "curved ridge": known.ridge,
    "two far modes": known.far_modes,
    "outlier's mode": known.conflict,
    "6 modes": known.switching,
    "64 modes": known.signs,
    "spike in 3 dimensions": partial(known.spike, 3),
}


def ours(model, truth, seeds):
    rows = []
    for seed in range(seeds):
        start = time.process_time()
        found = bc.evidence(model, random_seed=seed, progressbar=False)
        seconds, error = time.process_time() - start, found.log_evidence - truth
        rows.append((found.dimensions, seconds, error, found.standard_error, found.reliable))
    runs = pd.DataFrame(rows, columns=["size", "seconds", "error", "reported", "reliable"])
    z = (runs["error"] / runs["reported"]).abs()
    return {
        "parameters": runs["size"].max(),
        "seconds": runs["seconds"][1:].mean(),
        "error": np.sqrt((runs["error"] ** 2).mean()),
        "reported": runs["reported"].mean(),
        "worst_z": z.max(),
        "doubted": (~runs["reliable"]).sum(),
        "sure_and_wrong": (runs["reliable"] & (z > 3)).sum(),
    }


def smc(model, particles, seed):
    start, alone = time.process_time(), {"chains": 1, "cores": 1, "progressbar": False}
    found = pm.sample_smc(
        particles, model=model, random_seed=seed, compute_convergence_checks=False, **alone
    )
    stages = np.hstack(found.sample_stats["log_marginal_likelihood"].values.ravel()).astype(float)
    return time.process_time() - start, stages[np.isfinite(stages)][-1]


def against_smc(model, truth, seeds):
    row = ours(model, truth, 10)
    few = min(smc(model, FEW, seed)[0] for seed in range(2))
    seconds, estimates = np.transpose([smc(model, MANY, seed) for seed in range(seeds)])
    each, sd = (seconds.mean() - few) / (MANY - FEW), estimates.std(ddof=1)
    matched = few + each * (MANY * (sd / row["error"]) ** 2 - FEW)
    theirs = {"smc_seconds": seconds.mean(), "smc_sd": sd, "smc_bias": estimates.mean() - truth}
    return row | theirs | {"smc_matched": matched, "ratio": matched / row["seconds"]}


def main(part="accuracy", seeds="20"):
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)
    models = HARD if part == "hard" else {x.__name__: x for x in known.FIVE}
    for name, build in models.items():
        row = (against_smc if part == "speed" else ours)(*build(), int(seeds))
        print(f"{name}:", ", ".join(f"{x} {y:.3g}" for x, y in row.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
