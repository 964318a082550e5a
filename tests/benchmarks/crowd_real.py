"""Accuracy and calibration on public crowds, beside the vote and crowd-kit's Dawid-Skene.

Usage: python tests/benchmarks/crowd_real.py FOLDER

Each subfolder holds labels.csv and truth.csv. One that also has features.csv, test_features.csv
and test_truth.csv tests the classifier.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ddcrowd as dd

SEEDS = 5


def by_task(path):
    return pd.read_csv(path, index_col="task")


def score(probabilities, truth):
    """Return each task's top probability, credit (shared among ties) and log loss."""
    table = probabilities.loc[truth.index].to_numpy()
    given = table[np.arange(len(truth)), probabilities.columns.get_indexer(truth)]
    top = table.max(axis=1)
    credit = np.isclose(given, top) / np.isclose(table, top[:, None]).sum(axis=1)
    return pd.DataFrame({"top": top, "credit": credit, "loss": -np.log(given.clip(1e-6))})


def summarise(scores):
    sure = scores["credit"][scores["top"] > 0.99]
    return {
        "accuracy": scores["credit"].mean(),
        "log loss": scores["loss"].mean(),
        "sure wrong": 1 - sure.mean() if len(sure) >= 20 else np.nan,
    }


def dawid_skene(labels):
    with warnings.catch_warnings(action="ignore"):
        return DawidSkene().fit_predict_proba(labels)


def compare(folder):
    """Return one set's row of the table, and our scores by task."""
    labels, truth = dd.read_labels(folder / "labels.csv"), by_task(folder / "truth.csv")["label"]
    fit = dd.fit_crowd(labels)
    untimed = [
        dd.fit_crowd(labels[["task", "worker", "label"]], random_seed=s) for s in range(SEEDS)
    ]
    counts = pd.crosstab(labels["task"], labels["label"])
    counts += 1 / counts.shape[1]
    methods = {
        "vote": counts.div(counts.sum(axis=1), axis=0),
        "DS": dawid_skene(labels),
        "ours": fit.probabilities,
    }
    scores = {name: score(probabilities, truth) for name, probabilities in methods.items()}
    row = {f"{m} {name}": x for name in methods for m, x in summarise(scores[name]).items()}
    others = [score(other.probabilities, truth)["credit"].mean() for other in untimed]
    return scores["ours"], row | {
        "classes": counts.shape[1],
        "cost of times": others[0] - row["accuracy ours"],
        "accuracy over seeds": np.mean(others),
        "same labels": min((other.labels == fit.labels).mean() for other in untimed[1:]),
        "converged": float(fit.converged),
    }


def classifier(folder):
    labels, features = dd.read_labels(folder / "labels.csv"), by_task(folder / "features.csv")
    new = by_task(folder / "test_features.csv")
    truth, new_truth = (by_task(folder / name)["label"] for name in ("truth.csv", "test_truth.csv"))
    fit = dd.fit_crowd(labels, features)
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
    peer.fit(features, dawid_skene(labels).idxmax(axis=1)[features.index])
    print(
        f"{folder.name}: labels right with features {(fit.labels[truth.index] == truth).mean():.4f}"
        f"; new items right {(fit.predict(new) == new_truth[new.index]).mean():.4f}, against "
        f"{peer.score(new, new_truth[new.index]):.4f} for logistic regression on Dawid-Skene"
    )


def main(root):
    folders = sorted(path.parent for path in root.glob("*/labels.csv"))
    results = {folder.name: compare(folder) for folder in folders}
    table = pd.DataFrame({name: row for name, (_, row) in results.items()}).T
    for title, rows in table.groupby(np.where(table["classes"] == 2, "Binary", "More classes")):
        pooled = pd.concat(results[name][0] for name in rows.index)
        print(
            title, pd.concat([rows, rows.mean().to_frame("mean").T]).round(4).to_string(), sep="\n"
        )
        for level in (0.95, 0.99):
            sure = pooled["credit"][pooled["top"] > level]
            print(
                f"Pooled: {len(sure) / len(pooled):.1%} over {level}, {1 - sure.mean():.1%} wrong"
            )
    for folder in folders:
        if (folder / "features.csv").exists():
            classifier(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
