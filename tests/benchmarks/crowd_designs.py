"""Every real crowd under every way of organising a project, against the vote.

Usage: python -m tests.benchmarks.crowd_designs [cuts] [judges] [workflows] [gold] [grades] [seeds]
[strays] [batches]

`tests/ddcrowd/designs.py` has the recipes. A cut fails if it is over 0.02 below the vote, keeps
under a quarter of a class, or has over 15% of its sure labels wrong.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tests.benchmarks.crowd_sets import (
    BINARY,
    EVALUATION,
    JUDGES,
    MORE,
    PANELS,
    RATED,
    fit,
    public,
    run,
    show,
)
from tests.ddcrowd import designs

HUMAN = [name for name in (*BINARY, *MORE) if not name.endswith("_3")]
SEEDS = range(3)


def each(function, cases):
    rows = Parallel(n_jobs=2)(delayed(function)(*case) for case in cases)
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(cases))


def scored(how, name, seed):
    labels, truth = public(name)
    if how == "strays":
        labels = designs.with_strays(labels, np.random.default_rng(seed))
    elif how != "whole":
        labels, truth = designs.cut(getattr(designs, how), labels, truth, seed)
    found = fit(labels, random_seed=seed)
    row = designs.against_the_vote(found.probabilities, labels, truth)
    recalls = (found.labels[truth.index] == truth).groupby(truth).mean()
    faults = ", ".join(designs.faults(row))
    return row | {"faults": faults, "recalls": " ".join(f"{x:.2f}" for x in recalls)}


def summarised(table):
    print(table.round(3).to_string(), end="\n\n")
    summary = table.groupby(level=0, sort=False).agg(
        fits=("lead", "size"),
        failed=("faults", lambda faults: (faults != "").sum()),
        lead=("lead", "mean"),
        least_lead=("lead", "min"),
        least_kept=("kept", "min"),
        most_sure_wrong=("sure wrong", "max"),
        accuracy=("accuracy", "mean"),
        expected=("expected", "mean"),
    )
    print(summary.round(3).to_string(), end="\n\n", flush=True)


def cuts():
    names = [how.__name__ for how in designs.CUTS]
    summarised(each(scored, [(how, x, seed) for how in names for x in HUMAN for seed in SEEDS]))


def judges():
    """Language models need only not be sure and wrong, since their vote can be below chance."""
    names = ["whole", "one_vote", "tenth_checked", "two_votes", "queues", "one_expert"]
    summarised(each(scored, [(how, x, 0) for how in names for x in (*EVALUATION, *JUDGES)]))


def organised(name, option, seed):
    labels, truth = getattr(designs, name)(np.random.default_rng(seed))
    reviewed = name in ("corrected", "adjudicated")
    reviewing = {"reviewers": [99]} if reviewed and option == "declared" else {}
    if option == "undeclared":
        labels = labels[["task", "worker", "label"]]
    found = fit(labels, **reviewing)
    row, workers = designs.against_the_vote(found.probabilities, labels, truth), found.annotators
    last = labels[(labels["worker"] == 99) & reviewed].set_index("task")["label"]
    return row | {
        "suspects": len(found.suspects()),
        "99 stands": (found.labels[last.index] == last).mean(),
        "99's accuracy": workers["accuracy"][99] if reviewed else np.nan,
        "careful first": workers["accuracy"].nlargest(4).index.min() == 8,
        "contested sure": (found.tasks["probability"][:200] > designs.SURE).mean(),
    }


def workflows():
    """Fit each with what it declares, and as bare votes."""
    names = [
        "routed",
        "suggested",
        "well_suggested",
        "corrected",
        "adjudicated",
        "tiring",
        "camps",
        "unequal_graders",
    ]
    cases = [
        (x, how, seed) for x in names for how in ("declared", "undeclared") for seed in range(10)
    ]
    table = each(organised, cases).astype(float).groupby(level=[0, 1], sort=False)
    print(table.mean().assign(least_lead=table["lead"].min()).round(3).to_string(), flush=True)


def eased(name, count):
    labels, truth = public(name)
    easy = designs.easy_gold(labels, truth, count, np.random.default_rng(0))
    plain, told = fit(labels), fit(labels, gold=easy)
    return {
        "gold": len(easy),
        "seen as chosen": not told.audit["random"].any(),
        "labels' rise": told.expected_accuracy - plain.tasks["probability"].drop(easy.index).mean(),
        "workers' rise": (told.annotators["accuracy"] - plain.annotators["accuracy"]).mean(),
    }


def gold():
    """How much easy gold raises the accuracy that a fit states."""
    table = each(eased, [(x, n) for x in (*HUMAN, *JUDGES, *EVALUATION) for n in (20, 60)])
    print(table.round(3).to_string(), table.max().to_string(), sep="\n", flush=True)


def grades():
    """Unanimous grades. Memory is the process's peak so far, so run this part by itself."""
    rows = {}
    for case in ((5, 300, 10), (40, 400, 12), (101, 505, 15), (101, 1667, 50), (101, 1667, 290)):
        labels, truth = designs.graded(np.random.default_rng(0), *case)
        start, found = time.process_time(), fit(labels, ordered=True)
        rows["{} grades, {} tasks, {} workers".format(*case)] = {
            "kept": (found.labels == truth).mean(),
            "seconds": time.process_time() - start,
            "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        }
    show("Unanimous grades", rows)


def seeds():
    table = each(scored, [("whole", x, seed) for x in (*BINARY, *MORE) for seed in range(10)])
    accuracy = table["accuracy"].groupby(level=1, sort=False)
    print(accuracy.agg(["min", "max", np.ptp]).round(4).to_string(), flush=True)


def strayed(name, seed):
    labels, truth = public(name)
    plain, found = fit(labels), fit(designs.with_strays(labels, np.random.default_rng(seed)))
    right = (plain.labels[truth.index] == truth).mean()
    return {"accuracy": right, "changed": (found.labels != plain.labels).mean()}


def strays():
    """The share of labels that five votes for a new class change."""
    names = (*BINARY, *MORE, *JUDGES, *EVALUATION, *RATED, *PANELS)
    table = each(strayed, [(x, seed) for x in names for seed in range(2)])
    print(table.groupby(level=0, sort=False).max().round(4).to_string(), flush=True)


def moved(name, seed):
    """Fit on tasks of which a twentieth are of the rarer class, and label a batch with half."""
    labels, truth = public(name)
    truth = truth.sample(frac=1, random_state=seed)
    common, rare = (truth.index[truth == x] for x in truth.value_counts().index)
    many = min(len(common) // 2, 600)
    few = max(many // 19, 8)
    half = min(len(rare) - few, len(common) - many, 400)
    earlier = fit(labels[labels["task"].isin([*common[:many], *rare[:few]])])
    new = labels[labels["task"].isin([*common[many:][:half], *rare[few:][:half]])]
    batch = earlier.next_batch(new)
    row = designs.against_the_vote(batch.probabilities, new, truth[batch.tasks.index])
    right = (new["label"] == new["task"].map(truth)).groupby(new["worker"]).mean()
    listed = right[batch.annotators.query("worse > 0.5").index]
    row = {x: row[x] for x in ("accuracy", "lead", "expected")}
    said = any("have moved" in note for note in batch.notes)
    return row | {"said": said, "listed": len(listed), "of them over 90%": (listed > 0.9).sum()}


def batches():
    names = [x for x in BINARY if x != "bluebird"]
    table = each(moved, [(x, seed) for x in names for seed in range(3)]).astype(float)
    show("Moved shares", table.groupby(level=0, sort=False).mean().T.to_dict())


if __name__ == "__main__":
    run(cuts, judges, workflows, gold, grades, seeds, strays, batches, names=sys.argv[1:])
