"""The paper's experiments, the coverage of intervals, and each stage against NUTS.

Usage: python -m tests.benchmarks.crowd_synthetic [table] [coverage] [nuts]
"""

import sys

import numpy as np
import pandas as pd
import pymc as pm

import ddcrowd as dd

STAGES = {
    "labels": ("skill", "bias", "crowd_skill", "skill_sd", "crowd_bias", "bias_sd", "prevalence"),
    "diffusion": ("drift", "diffusion", "crowd_logit", "crowd_log_sigma", "log_sigma_sd"),
}


def table():
    """Print Table 1's results, over ten repeats of each experiment."""
    results = dd.paper_table(10)
    print(results[~results.index.get_level_values("measure").str.startswith("Workers")].round(4))


def coverage():
    """Print how often the 90% intervals hold the truth, on exactly simulated crowds."""
    crowds = {
        "experiment 1": lambda seed: dd.paper_experiment(1, step=None, random_seed=seed),
        "experiment 2": lambda seed: dd.paper_experiment(2, step=None, random_seed=seed),
        "0.3 s of non-decision time": lambda seed: dd.simulate(non_decision=0.3, random_seed=seed),
        "items of varied difficulty": lambda seed: dd.simulate(difficulty=0.5, random_seed=seed),
        "40 workers, 5 labels a task": lambda seed: dd.simulate(
            600, 40, labels_per_task=5, random_seed=seed
        ),
        "4 classes": lambda seed: dd.simulate(400, n_classes=4, random_seed=seed),
    }
    rows = {}
    for name, make in crowds.items():
        held = []
        for seed in range(40 if name.startswith("experiment") else 15):
            crowd = make(seed)
            features = crowd.features if name.startswith("experiment") else None
            found, truth = dd.fit_crowd(crowd.labels, features).workers, crowd.workers
            held.append(
                {x: truth[x].between(found[f"{x}_low"], found[f"{x}_high"]).mean() for x in truth}
            )
        rows[name] = pd.DataFrame(held).mean()
    print(pd.DataFrame(rows).T.round(3))


def nuts():
    """Print how ADVI's means and SDs differ from those of NUTS on the same models."""
    rows = {}
    for seed in range(2):
        crowd = dd.paper_experiment(1, step=None, random_seed=seed)
        advi = dd.fit_crowd(crowd.labels).idata["posterior"]
        for stage, names in STAGES.items():
            model = dd.build_model(crowd.labels, stage=stage)
            exact = pm.sample(
                750,
                tune=400,
                chains=2,
                cores=1,
                target_accept=0.9,
                nuts_sampler="pymc",
                model=model,
                random_seed=seed,
                progressbar=False,
            )
            for name in names:
                ours, theirs = (
                    x[name].stack(all=["chain", "draw"]) for x in (advi, exact.posterior)
                )
                gap = (ours.mean("all") - theirs.mean("all")) / theirs.std("all")
                rows[name, seed] = {
                    "gap in SDs (RMS)": float(np.sqrt((gap**2).mean())),
                    "ratio of SDs": float((ours.std("all") / theirs.std("all")).mean()),
                    "divergent": float(exact.sample_stats["diverging"].mean()),
                }
    print(pd.DataFrame(rows).T.groupby(level=0).mean().round(3))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (table, coverage, nuts)}
    for name in sys.argv[1:] or parts:
        parts[name]()
