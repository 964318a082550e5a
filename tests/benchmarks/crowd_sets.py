"""The public crowds, and how their probabilities are scored."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ddcrowd as dd

ROOT = Path(__file__).parents[3] / "shared" / "data" / "crowd"
BINARY = [
    *("blast_accuracy", "blast_accuracy_3", "bluebird", "lexical_speed", "medical_treat"),
    *("polarity_amt", "product", "rte", "rte_3", "zencrowd_us"),
]
MORE = ["dog", "geirhos_silhouette", "music", "weather_amt"]
JUDGES = ["judgebench", "llmbar_adversarial", "llmjudge"]
EVALUATION = ["cebab_aspects", "mtbench", "summeval_coherence", "summeval_consistency"]
RATED = ["rated_dots", "rated_gratings", "rated_masking", "rated_motion"]
PANELS = ["10k_prompts", "framing", "lgbteen"]


def by_task(path):
    return pd.read_csv(path, index_col="task")


def public(name, *more):
    """Return a set's votes, with these further columns, and its truth.

    A panel's truth is its people's majority, where they have one.
    """
    if name in PANELS:
        labels = pd.read_csv(ROOT.with_name("panels") / name / "labels.csv")
        people = labels[labels["worker"].str.startswith("person")]
        counts = pd.crosstab(people["task"], people["label"])
        clear = counts.eq(counts.max(axis=1), axis=0).sum(axis=1) == 1
        return labels, counts.idxmax(axis=1)[clear]
    folder = (ROOT.with_name("evaluation") if name in EVALUATION else ROOT) / name
    labels = pd.read_csv(folder / "labels.csv")[["task", "worker", "label", *more]]
    return labels, by_task(folder / "truth.csv")["label"]


def fit(labels, **options):
    with warnings.catch_warnings(action="ignore"):
        return dd.fit_crowd(labels, progressbar=False, **options)


def score(probabilities, truth):
    """Return accuracy (shared among ties), log loss, and how those over 95% sure did."""
    table = probabilities.loc[truth.index].to_numpy()
    given = table[np.arange(len(truth)), probabilities.columns.get_indexer(truth)]
    top = table.max(axis=1)
    credit = np.isclose(given, top) / np.isclose(table, top[:, None]).sum(axis=1)
    return {
        "accuracy": credit.mean(),
        "log loss": -np.log(given.clip(1e-6)).mean(),
        "expected": top.mean(),
        "sure": np.mean(top > 0.95),
        "sure wrong": 1 - credit[top > 0.95].mean() if (top > 0.95).any() else np.nan,
    }


def vote(labels):
    counts = pd.crosstab(labels["task"], labels["label"])
    counts += 1 / counts.shape[1]
    return counts.div(counts.sum(axis=1), axis=0)


def show(title, rows):
    table = pd.DataFrame(rows).T.astype(float)
    print(title, pd.concat([table, table.mean().to_frame("mean").T]).round(4).to_string(), sep="\n")
    print(flush=True)


def run(*parts, names):
    parts = {part.__name__: part for part in parts}
    for name in names or parts:
        parts[name]()
