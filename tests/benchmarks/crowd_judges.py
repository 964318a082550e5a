"""People and language models together, with `judges=`.

Usage: python -m tests.benchmarks.crowd_judges [panels] [verdicts] [rates]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

from ddcrowd.fitting.judges import judge_table
from ddcrowd.fitting.preparing import prepare
from tests.benchmarks.crowd_designs import each
from tests.benchmarks.crowd_sets import PANELS, fit, public, run, show
from tests.ddcrowd import evaluations
from tests.ddcrowd.studies import advantage, panel


def models(labels):
    return [x for x in labels["worker"].unique() if not x.startswith("person")]


def panels():
    rows = {}
    for name in PANELS:
        labels, ordered, start = public(name)[0], name == "10k_prompts", time.process_time()
        found = fit(labels, judges=models(labels), ordered=ordered)
        seconds = time.process_time() - start
        people = labels[~labels["worker"].isin(models(labels))].groupby("task")["label"]
        unanimous = people.first()[people.nunique() == 1]
        direct = [advantage(labels, x, ordered) for x in found.judges.index]
        print(found.judges.to_string())
        rows[name] = {
            "unanimous kept": (found.labels[unanimous.index] == unanimous).mean(),
            "advantage's error": np.abs(found.judges["advantage"] - direct).max(),
            "seconds": seconds,
        }
    show("Panels", rows)


def verdicts():
    """How often a judge passes, in 400 panels of each kind."""
    kinds = {
        "two classes": {},
        "two people": {"people": 2},
        "people at 75%": {"right": 0.75},
        "people at 93%": {"right": 0.93},
        "four classes": {"classes": 4, "right": 0.75},
        "five grades": {"classes": 5, "ordered": True, "right": 0.7},
        "60 tasks": {"tasks": 60},
        "2,000 tasks": {"tasks": 2000},
    }
    rows = {}
    for name, kind in kinds.items():
        judges = {f"{x:+.2f}": kind.get("right", 0.85) + x for x in (-0.05, 0, 0.05)}
        crowds = (
            prepare(panel(x, judges, **kind)[0], ordered=kind.get("ordered"), judges=judges)
            for x in range(400)
        )
        passed = [judge_table(x)["verdict"].str.startswith("Can ") for x in crowds]
        rows[name] = pd.DataFrame(passed).mean()
    show("Passed", rows)


def both_ways(name, seed):
    """Return the errors of rates with people on 100 tasks: as workers, and their vote as gold."""
    rng, by = np.random.default_rng(seed), None
    if name in PANELS:
        labels = public(name)[0]
        judged, people = (labels[labels["worker"].isin(models(labels)) == x] for x in (True, False))
        counts = pd.crosstab(people["task"], people["label"])
        truth = (counts + rng.random(counts.shape) / 2).idxmax(axis=1)
        actual = truth.value_counts(normalize=True)
    else:
        made, by = evaluations.one_of_four_favoured(rng), "group"
        judged, truth, count = made.labels, made.truth, int(name.split()[0])
        people = pd.concat(
            pd.DataFrame({"task": truth.index, "worker": 100 + x, "label": truth ^ slips})
            for x, slips in enumerate(rng.random((count, len(truth))) < 0.08)
        ).assign(group=lambda x: x["task"] % 4)
        actual = truth.groupby(truth.index % 4).value_counts(normalize=True)
        counts = pd.crosstab(people["task"], people["label"])
        truth = (counts + rng.random(counts.shape) / 2).idxmax(axis=1)
    gold = truth.sample(100, random_state=seed)
    together = pd.concat([judged, people[people["task"].isin(gold.index)]])
    fits = {
        "judges": fit(together, judges=judged["worker"].unique(), gold_sample="random"),
        "gold": fit(judged, gold=gold, gold_sample="random"),
    }
    row = {}
    for how, found in fits.items():
        with warnings.catch_warnings(action="ignore"):
            table = found.rates(by, population=False).reindex(actual.index).dropna()
        own = actual[table.index]
        row[f"{how}: error"] = (table["share"] - own).abs().mean()
        row[f"{how}: coverage"] = own.between(table["lower"], table["upper"]).mean()
        row[f"{how}: width"] = table.eval("upper - lower").mean()
    return row


def rates():
    names = ["1 person", "2 people", "3 people", "framing", "lgbteen"]
    rows = {x: each(both_ways, [(x, seed) for seed in range(40)]).mean() for x in names}
    show("People on 100 tasks", rows)


if __name__ == "__main__":
    run(panels, verdicts, rates, names=sys.argv[1:])
