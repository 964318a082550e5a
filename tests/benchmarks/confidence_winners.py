"""Try to make the default comparison name a false winner.

    python -m tests.benchmarks.confidence_winners [rivals] [paper] [near] [people]

``rivals`` simulates ten people of each built-in observer, and ``paper`` twenty of Max and of the
Bayesian one, in the paper's design. ``people`` are four Difference observers fitted as one person.
``near`` are wev people who come close to Max, which is a case of wev.
"""

import sys

import numpy as np
import pandas as pd

import bayesconf as bc

#: Values in the range of published fits.
PARAMETERS = {
    "difference": {},
    "max": {},
    "bayes": {},
    "weighted": {"w": 0.5},
    "gn": {"meta_sigma": 0.6},
    "wev": {"meta_sigma": 0.5, "visibility": 0.4},
    "pda": {"duration": 0.5},
    "ig": {"m_ratio": 0.8},
    "itg": {"m_ratio": 0.7},
    "logn": {"meta_sigma": 0.6},
    "uvsd": {"sd_ratio": 1.3},
}
OPTIONS = {"tolerance": 0.05, "n_jobs": 1, "progressbar": False}


def _report(true, subjects, seed, **changed):
    trials = bc.simulate(true, subjects=subjects, random_seed=seed, **PARAMETERS[true] | changed)
    group = bc.fit_group(trials, **OPTIONS)
    protected = group.comparison.table["protected_exceedance"]
    families = group.comparison.families["protected_exceedance"]
    print(
        f"{subjects} of {true}: {protected.idxmax()} {protected.max():.2f}, true "
        f"{protected[true]:.2f}, max {protected['max']:.2f}, bayes {protected['bayes']:.2f}; "
        f"{families.idxmax()} {families.max():.2f}; named {group.winner}",
        flush=True,
    )
    return group


def rivals():
    for seed, true in enumerate(PARAMETERS):
        _report(true, 10, seed)


def paper():
    for seed, true in enumerate(["max", "bayes"], 100):
        _report(true, 20, seed)


def near():
    for seed, noise in enumerate([0.3, 0.6], 200):
        print(f"With meta_sigma = {noise}:", end=" ")
        _report("wev", 10, seed, meta_sigma=noise)


def people():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        monkeys = [
            bc.simulate(
                "difference",
                sigma=sigma,
                p=np.tile(rng.dirichlet(np.full(6, 3)) / 2, (2, 1)),
                random_seed=4 * seed + one,
            ).assign(monkey=one)
            for one, sigma in enumerate([0.04, 0.06, 0.09, 0.14], 1)
        ]
        for observers in ("paper", "all"):
            fit = bc.fit_subject(pd.concat(monkeys), observers)
            print(f"Pooled: {fit.best}. Said: {fit.conclusion}\n", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["rivals", "paper", "near", "people"]:
        globals()[part]()
