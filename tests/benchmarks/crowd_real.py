"""Accuracy and calibration on public crowds, beside the vote and crowd-kit's Dawid-Skene.

Usage: python -m tests.benchmarks.crowd_real [plain] [peers] [gold] [ratings] [grades] [scoring]
[classifier]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.benchmarks.crowd_sets import (
    BINARY,
    JUDGES,
    MORE,
    RATED,
    ROOT,
    by_task,
    fit,
    public,
    run,
    score,
    show,
    vote,
)

GOLD, DRAWS = 100, 5


def dawid_skene(labels):
    from crowdkit.aggregation import DawidSkene

    with warnings.catch_warnings(action="ignore"):
        return DawidSkene().fit_predict_proba(labels)


def plain():
    """Score the defaults, without gold."""
    for title, names in {"Two classes": BINARY, "More classes": MORE, "Judges": JUDGES}.items():
        rows = {}
        for name in names:
            labels, truth = public(name)
            found = fit(labels)
            rows[name] = score(found.probabilities, truth) | {"converged": found.converged}
            rows[name] |= {"explanations": len(found.explanations)}
        show(title, rows)


def peers():
    for title, method in {"The vote": vote, "Dawid-Skene": dawid_skene}.items():
        sets = {name: public(name) for name in (*BINARY, *MORE, *JUDGES)}
        show(title, {name: score(method(labels), truth) for name, (labels, truth) in sets.items()})


def with_gold(name, **options):
    """Return the mean scores on the other tasks, given random gold."""
    (labels, truth), rows = public(name), []
    for seed in range(DRAWS):
        known = truth.sample(GOLD, random_state=seed)
        found = fit(labels, gold=known, **options)
        shares = truth.value_counts(normalize=True).reindex(found.prevalence.index, fill_value=0)
        held = shares.between(found.prevalence["lower"], found.prevalence["upper"])
        row = score(found.probabilities, truth.drop(known.index))
        row |= {"gap": found.expected_accuracy - row["accuracy"], "shares held": held.mean()}
        rows.append(row | {"audit": found.audit["right"].mean()})
    print(name, pd.DataFrame(rows).mean().round(3).to_dict(), file=sys.stderr)
    return pd.DataFrame(rows).mean()


def gold():
    names = [name for name in (*BINARY, *MORE, *JUDGES) if len(public(name)[1]) >= 300]
    show(f"{GOLD} gold tasks", {name: with_gold(name) for name in names})


def ratings():
    """Score the rated crowds without their confidence, with it, and with it shuffled."""
    rows = {}
    for name in RATED:
        labels, truth = public(name, "confidence")
        shuffled = labels.groupby("worker")["confidence"].transform(
            np.random.default_rng(0).permutation
        )
        tables = {
            "without": labels.drop(columns="confidence"),
            "with": labels,
            "shuffled": labels.assign(confidence=shuffled),
        }
        scores = {key: score(fit(table).probabilities, truth) for key, table in tables.items()}
        rows[name] = {
            f"{x} {key}": scores[key][x] for x in ("accuracy", "log loss") for key in tables
        }
    show("Confidence", rows)


def grades():
    labels, truth = public("llmjudge")
    found, median = fit(labels, ordered=True), labels.groupby("task")["label"].median()
    guesses = {"label": found.labels, "expected": found.tasks["expected_grade"], "median": median}
    print(
        "Mean absolute error", {k: round((x - truth).abs().mean(), 4) for k, x in guesses.items()}
    )
    scores = {
        "no gold": score(found.probabilities, truth),
        "gold": with_gold("llmjudge", ordered=True),
    }
    show("llmjudge as grades", scores)


def scoring():
    """Label a tenth of the tasks from a fit to the rest, against a fit to all."""
    rows = {}
    for name in (*BINARY, *MORE, *RATED):
        labels, truth = public(name, *["confidence"] * (name in RATED))
        later = truth.sample(frac=0.1, random_state=0)
        new = labels["task"].isin(later.index)
        earlier, times = fit(labels[~new]), [time.process_time()]
        scored = earlier.score(labels[new])
        times.append(time.process_time())
        whole = fit(labels).probabilities
        rows[name] = {
            "scored": score(scored, later)["accuracy"],
            "refitted": score(whole, later)["accuracy"],
            "share of time": (times[1] - times[0]) / (time.process_time() - times[1]),
        }
    show("score", rows)


def classifier():
    labels, truth = public("music")
    features, new = (by_task(ROOT / "music" / f"{x}.csv") for x in ("features", "test_features"))
    new_truth = by_task(ROOT / "music" / "test_truth.csv")["label"][new.index]
    found = fit(labels, features=features)
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
    peer.fit(features, dawid_skene(labels).idxmax(axis=1)[features.index])
    print(
        f"music: labels right with features {(found.labels[truth.index] == truth).mean():.4f}; new "
        f"items right {(found.predict(new) == new_truth).mean():.4f}, against "
        f"{peer.score(new, new_truth):.4f} for logistic regression on Dawid-Skene"
    )


if __name__ == "__main__":
    run(plain, peers, gold, ratings, grades, scoring, classifier, names=sys.argv[1:])
