"""Simulated studies of systems, and of tasks with several labels."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

TAGS = pd.Series({"bird": 0.1, "cat": 0.4, "dog": 0.3, "fish": 0.05, "horse": 0.15, "mouse": 0.2})


def judged(seed, passes=(0.7, 0.7), lenient=0.1, tasks=1000):
    """Three judges of two systems, who pass a ``lenient`` share of A's failures and 10% of B's."""
    rng, system = np.random.default_rng(seed), np.repeat(["A", "B"], tasks)
    truth = np.concatenate([rng.permutation(tasks) < round(x * tasks) for x in passes])
    view = rng.random(2 * tasks) < np.where(truth, 0.95, np.where(system == "A", lenient, 0.1))
    task, worker = np.indices((2 * tasks, 3)).reshape(2, -1)
    label = view[task] ^ (rng.random(task.size) > 0.92)
    labels = {"task": task, "worker": worker, "label": label.astype(int), "system": system[task]}
    return pd.DataFrame(labels), pd.Series(truth.astype(int))


def ticked(seed, tasks=400, votes=3, unequal=0.0):
    """Twelve workers, some of whom miss much or tick too much. Each label is a list.

    Classes differ in how easily they are seen and imagined, by an SD of ``unequal`` log odds.
    """
    rng = np.random.default_rng(seed)
    truth = rng.random((tasks, len(TAGS))) < TAGS.to_numpy()
    usual = logit([rng.beta(1, 9, 12), rng.beta(6, 2, 12)])
    rates = expit(usual[..., None] + unequal * rng.standard_normal((2, 1, len(TAGS))))
    task, worker = (
        np.repeat(range(tasks), votes),
        rng.random((tasks, 12)).argsort()[:, :votes].ravel(),
    )
    ticks = rng.random((task.size, len(TAGS))) < np.where(truth[task], *rates[::-1, worker])
    labels = {"task": task, "worker": worker, "label": [TAGS.index[x].tolist() for x in ticks]}
    return pd.DataFrame(labels), pd.DataFrame(truth, columns=TAGS.index)


def tick_vote(labels):
    """Return the share of ticks for each class, with a tie as half a label."""
    ticks = labels["label"].str.join("|").str.get_dummies().groupby(labels["task"]).mean()
    return (np.sign(ticks - 0.5) + 1) / 2


def f1(labels, truth):
    labels = labels.astype(float)
    return (2 * (labels * truth).sum() / (labels.sum() + truth.sum())).mean()


def panel(seed, judges, tasks=300, people=3, right=0.85, classes=2, ordered=False, shares=None):
    """People who are ``right`` so often, and ``judges`` with their own accuracies, on every task.

    An error is any other class, or with ``ordered`` a grade nearby.
    """
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, tasks, p=shares)
    workers = {f"person_{x}": right for x in range(people)} | judges
    task, worker = np.indices((tasks, len(workers))).reshape(2, -1)
    wrong = (truth[task] + rng.integers(1, classes, task.size)) % classes
    if ordered:
        wrong = truth[task] + rng.choice([-1, 1], task.size)
        wrong = np.where((wrong < 0) | (wrong == classes), 2 * truth[task] - wrong, wrong)
    label = np.where(
        rng.random(task.size) < np.array([*workers.values()])[worker], truth[task], wrong
    )
    labels = {"task": task, "worker": np.array([*workers])[worker], "label": label}
    return pd.DataFrame(labels), pd.Series(truth)


def advantage(labels, judge, ordered=False):
    """Calderon et al.'s, by plain loops."""
    answers = labels.pivot(index="task", columns="worker", values="label")
    people, wins = answers.filter(like="person"), {}
    for task, row in people.iterrows():
        for person, own in row.dropna().items():
            rest, theirs = row.dropna().drop(person), answers.loc[task, judge]
            if len(rest) and pd.notna(theirs):
                scores = [
                    -np.sqrt(np.mean((rest - x) ** 2)) if ordered else np.mean(rest == x)
                    for x in (theirs, own)
                ]
                wins.setdefault(person, []).append(scores[0] >= scores[1] - 1e-9)
    return np.mean([np.mean(x) for x in wins.values()])
