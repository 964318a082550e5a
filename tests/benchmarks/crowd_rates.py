"""Rates and differences with 100 random gold tasks, against PPI++.

Usage: python -m tests.benchmarks.crowd_rates [systems] [overall] [designs] [favour] [population]
[planning] [speed] [ticks]

PPI++ is that of ``ppi_python``, with the vote's shares as its predictions.
Its intervals are for a population, so they are compared with ours for a population.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

import ddcrowd as dd
from tests.benchmarks.crowd_designs import each
from tests.benchmarks.crowd_sets import (
    BINARY,
    EVALUATION,
    JUDGES,
    MORE,
    RATED,
    fit,
    public,
    run,
    show,
)
from tests.ddcrowd import evaluations
from tests.ddcrowd.studies import f1, judged, tick_vote, ticked

GOLD, DRAWS = 100, 20


def with_gold(labels, truth, seed, count=GOLD, **options):
    gold = truth.iloc[np.random.default_rng([seed, len(truth)]).permutation(len(truth))[:count]]
    return fit(labels, gold=gold, gold_sample="random", **options), gold


def scored(table, actual, prefix=""):
    share, lower, upper = np.asarray(table, float).T
    held = (lower - 1e-9 <= actual) & (actual <= upper + 1e-9)
    found = {"error": np.abs(share - actual), "coverage": held, "width": upper - lower}
    return {prefix + name: np.mean(x) for name, x in found.items()}


def ppi(votes, gold):
    """Return each class's estimate and interval. Under two gold tasks, that is all of 0 to 1."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    gold, rows = gold[gold.index.isin(votes.index)], []
    for label, share in votes.items():
        data = (
            (gold == label).to_numpy(float),
            share[gold.index].values,
            share.drop(gold.index).values,
        )
        if len(gold) < 2:
            rows.append([share.mean(), 0, 1])
            continue
        options = {} if share.nunique() > 1 else {"lam": 0}
        ends = ppi_mean_ci(*data, alpha=0.1, **options)
        rows.append(np.hstack([ppi_mean_pointestimate(*data, **options), *ends]))
    return rows


def compared(name, by=None, draws=DRAWS):
    labels, truth = public(name, *[by] * bool(by))
    labels, truth = (
        labels[labels["task"].isin(truth.index)],
        truth[truth.index.isin(labels["task"])],
    )
    votes, rows = pd.crosstab(labels["task"], labels["label"], normalize="index"), []
    group = labels.groupby("task")[by].first() if by else pd.Series(0, votes.index)
    actual = pd.crosstab(group, truth, normalize="index").reindex(columns=votes.columns).fillna(0)
    actual = actual.to_numpy().ravel()
    for seed in range(draws):
        found, gold = with_gold(labels, truth, seed)
        theirs = np.vstack([ppi(x, gold) for _, x in votes.groupby(group)])
        row = scored(found.rates(by, population=False), actual) | scored(theirs, actual, "PPI++ ")
        rows.append(row | {"population width": scored(found.rates(by), actual)["width"]})
    print(name, pd.DataFrame(rows).mean().round(3).to_dict(), file=sys.stderr)
    return pd.DataFrame(rows).mean()


def systems():
    show("By system", {name: compared(name, "system", 2 * DRAWS) for name in EVALUATION[2:]})


def overall():
    names = [x for x in (*BINARY, *MORE, *JUDGES, *EVALUATION, *RATED) if len(public(x)[1]) >= 300]
    show("Overall", {name: compared(name) for name in names})


def evaluated(name, seed):
    made = getattr(evaluations, name)(np.random.default_rng([31, seed]))
    with warnings.catch_warnings(action="ignore"):
        found = fit(made.labels, gold=made.gold, gold_sample="random", **made.options)
        return evaluations.scores(found, made)


def designs():
    rows = {}
    for name in (x.__name__ for x in evaluations.EVALUATIONS):
        rows[name] = each(evaluated, [(name, x) for x in range(2 * DRAWS)]).astype(float).mean()
        print(name, rows[name].round(3).to_dict(), file=sys.stderr)
    show("Designs", rows)


def favour():
    rows = {}
    for title, design in {"favour": {"lenient": 0.5}, "B at 55%": {"passes": (0.7, 0.55)}}.items():
        found = []
        for seed in range(200):
            row = with_gold(*judged(seed, **design), seed)[0].differences("system").loc["A", "B", 1]
            found.append([row["lower"] > 0 or row["upper"] < 0, row["difference"]])
        rows[title] = pd.DataFrame(found, columns=["found", "difference"]).mean()
    show("A difference at the 10% level", rows)


def population():
    """Samples of 400 tasks from populations whose share is known."""
    rows, rng = [], np.random.default_rng(0)
    for seed in range(200):
        share, misleading = rng.uniform(0.05, 0.95), rng.uniform(0, 0.2)
        drawn = rng.binomial(400, share) / 400  # The simulator gives exactly the shares asked for.
        design = {"prevalence": [1 - drawn, drawn], "misleading": misleading, "random_seed": seed}
        crowd = dd.simulate(400, 8, labels_per_task=3, drift=0.4, **design)
        found = with_gold(crowd.labels.drop(columns="rt"), crowd.truth, seed)[0]
        row = scored(found.rates().loc[[1]], share)
        rows.append(row | scored(found.prevalence.loc[[1]], crowd.truth.mean(), "sample's "))
    show("A simulated population", {"400 tasks": pd.DataFrame(rows).mean()})


def planning():
    """Follow the plan for two thirds of the widest interval, and measure what that gives."""
    rows = {}
    for name, by in [("product", None), ("dog", None), ("summeval_coherence", "system")]:
        (labels, truth), ratios = public(name, *[by] * bool(by)), []
        for seed in range(5):
            found, gold = with_gold(labels, truth, seed)
            widest = lambda x, by=by: x.rates(by, population=False).eval("upper - lower").max()  # noqa: E731
            wanted = widest(found) * 2 / 3
            more = found.draw_for_gold(found.gold_needed(wanted, by, population=False), seed)
            after = fit(labels, gold=truth[[*gold.index, *more.index]], gold_sample="random")
            ratios.append({"more gold": len(more), "width / wanted": widest(after) / wanted})
        rows[name] = pd.DataFrame(ratios).mean()
    show("Plans", rows)


def speed():
    rows = {}
    for n_classes, count in [(2, 100), (2, 5000), (5, 1000)]:
        crowd = dd.simulate(100_000, 200, n_classes=n_classes, labels_per_task=3, random_seed=0)
        labels = crowd.labels.drop(columns="rt").assign(system=crowd.labels["task"] % 50)
        start = time.process_time()
        found, times = with_gold(labels, crowd.truth, 0, count)[0], [time.process_time()]
        for call in (found.rates, found.differences):
            call("system")
            times.append(time.process_time())
        seconds = np.diff([start, *times])
        rows[f"{n_classes} classes, {count} gold"] = pd.Series(
            seconds, ["fit", "rates", "differences"]
        )
    show("Seconds for 100,000 tasks in 50 groups", rows)


def ticks():
    rows = {}
    designs = {"3 votes": {}, "5 votes": {"votes": 5}, "2 votes": {"votes": 2}}
    for title, design in (designs | {"unequal classes": {"unequal": 1.0}}).items():
        found = []
        for seed in range(5):
            labels, truth = ticked(seed, **design)
            apart = fit(dd.read_labels(labels, multilabel=True), by="question").labels
            methods = {"ours": fit(labels, multilabel=True).labels, "apart": apart}
            found.append(
                {x: f1(y, truth) for x, y in (methods | {"vote": tick_vote(labels)}).items()}
            )
        rows[title] = pd.DataFrame(found).mean()
    show("F1, as a mean over the classes", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run(systems, overall, designs, favour, population, planning, speed, ticks, names=sys.argv[1:])
