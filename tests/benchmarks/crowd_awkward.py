"""Crowds that break a simpler model's assumptions, over five seeds each.

Usage: python -m tests.benchmarks.crowd_awkward [made] [constant]
"""

import sys

import pandas as pd
from scipy.special import logit

import ddcrowd as dd
from tests.benchmarks.crowd_sets import fit, public, run, score, show, vote

SEEDS = range(5)


def simulate(tasks, workers, accuracy, seed, **options):
    drift = logit(accuracy) / 2
    return dd.simulate(tasks, workers, drift=drift, diffusion=1, random_seed=seed, **options)


def teams(seed, second=300):
    crowd = simulate(600, 10, 0.9, seed, labels_per_task=3, prevalence=[[0.1, 0.9], [0.9, 0.1]])
    return crowd.labels[crowd.labels["task"] < 300 + second], crowd.truth[: 300 + second]


def whole(*arguments, **options):
    def make(seed):
        crowd = simulate(*arguments, seed, **options)
        return crowd.labels, crowd.truth

    return make


CROWDS = {
    "two teams": teams,
    "a small second team": lambda seed: teams(seed, 60),
    "three copy a coin": whole(400, 8, 0.8, blocs=[[5, 6, 7]]),
    "the same, sparse": whole(1200, 8, 0.8, blocs=[[5, 6, 7]], labels_per_task=4),
    "the same, four classes": whole(400, 8, 0.7, blocs=[[5, 6, 7]], n_classes=4),
    "two such blocs": whole(400, 11, 0.8, blocs=[[5, 6, 7], [8, 9, 10]]),
    "2% positives": whole(2000, 20, 0.8, labels_per_task=3, prevalence=[0.98, 0.02]),
}


def made():
    rows = {}
    for name, make in CROWDS.items():
        results = []
        for labels, truth in map(make, SEEDS):
            found = fit(labels.drop(columns="rt"))
            row = score(found.probabilities, truth)
            row["lead on the vote"] = row["accuracy"] - score(vote(labels), truth)["accuracy"]
            row["count ratio"] = found.probabilities[1].sum() / (truth == 1).sum()
            results.append(row | {"suspects": len(found.suspects())})
        table = pd.DataFrame(results)
        worst = {
            "least lead": table["lead on the vote"].min(),
            "top ratio": table["count ratio"].max(),
        }
        rows[name] = table.mean().to_dict() | worst
    show("Made-up crowds", rows)


def constant():
    """Add four workers who say 1 to every task."""
    rows = {}
    for name in ("rte_3", "zencrowd_us", "dog"):
        labels, truth = public(name)
        tasks = labels["task"].unique()
        added = [pd.DataFrame({"task": tasks, "worker": f"one{w}", "label": 1}) for w in range(4)]
        fits = [fit(pd.concat([labels, *added]), random_seed=seed) for seed in SEEDS]
        rows[name] = {
            "without": score(fit(labels).probabilities, truth)["accuracy"],
            "worst with": min(score(x.probabilities, truth)["accuracy"] for x in fits),
            "flagged": min(
                x.suspects().index.astype(str).str.startswith("one").sum() for x in fits
            ),
        }
    show("Constant workers", rows)


if __name__ == "__main__":
    run(made, constant, names=sys.argv[1:])
