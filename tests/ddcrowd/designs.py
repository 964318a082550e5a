"""Ways of organising a labelling project: cuts of real votes, and made-up workflows.

A cut takes a set's shuffled votes, its truth and a generator, and returns the votes that a leaner
project would have had. A workflow takes a generator, and returns votes and their truth.
"""

import numpy as np
import pandas as pd

SURE = 0.95
#: An error rate among fewer sure labels than this is mostly chance.
FEWEST_SURE = 50


def shuffled(labels, rng):
    """Return the votes in random order, with one for each worker and task."""
    return labels.sample(frac=1, random_state=rng).drop_duplicates(["task", "worker"])


def _first(labels, count):
    return labels[labels.groupby("task").cumcount() < count]


def _some_tasks(labels, count, rng):
    return labels["task"].isin(rng.permutation(labels["task"].unique())[:count])


def one_vote(labels, truth, rng):
    return _first(labels, 1)


def tenth_checked(labels, truth, rng):
    return _first(labels, 1 + _some_tasks(labels, labels["task"].nunique() // 10, rng))


def two_votes(labels, truth, rng):
    return _first(labels, 2)


def queues(labels, truth, rng):
    """A third of the workers are specialists in the rarest class, and a task has one vote."""
    workers = rng.permutation(labels["worker"].unique())
    specialist = labels["worker"].isin(workers[: len(workers) // 3])
    rare = labels["task"].map(truth) == truth.value_counts().idxmin()
    return _first(labels[(specialist == rare) | (rng.random(len(labels)) < 0.2)], 1)


def two_workers(labels, truth, rng):
    """The two busiest workers."""
    return labels[labels["worker"].isin(labels["worker"].value_counts().index[:2])]


def thirty_tasks(labels, truth, rng):
    """A pilot: 30 tasks with three votes each."""
    return _first(labels[_some_tasks(labels, 30, rng)], 3)


def positives_checked(labels, truth, rng):
    """One vote, and two more where the first is not the commonest answer."""
    first = labels.groupby("task")["label"].transform("first")
    return _first(labels, 1 + 2 * (first != labels["label"].mode()[0]))


def one_expert(labels, truth, rng):
    """Two votes a task, and an expert who is right 19 times in 20 on a fifth of the tasks."""
    seen = truth.sample(frac=0.2, random_state=rng)
    classes = pd.Index(np.unique(truth))
    answer = classes[_answers(classes.get_indexer(seen), 0.95, rng, len(classes))]
    expert = pd.DataFrame({"task": seen.index, "worker": -1, "label": answer})
    return pd.concat([_first(labels, 2), expert])


CUTS = [
    *(one_vote, tenth_checked, two_votes, queues),
    *(two_workers, thirty_tasks, positives_checked, one_expert),
]


def cut(how, labels, truth, seed):
    """Return a cut of a set's votes, and the truth of the tasks that are left."""
    rng = np.random.default_rng(seed)
    labels = how(shuffled(labels, rng), truth, rng)
    return labels, truth[truth.index.isin(labels["task"])]


def against_the_vote(probabilities, labels, truth):
    """Return what a design is judged by. Ties share their credit.

    ``kept`` is the least share of its tasks that a class keeps, among those that the vote gives to
    a twentieth of them. ``recall`` is the least of any class.
    """
    ours = probabilities.loc[truth.index]
    counts = pd.crosstab(labels["task"], labels["label"]).reindex_like(ours).fillna(0)
    actual = ours.columns.to_numpy() == truth.to_numpy()[:, None]
    tops = [np.isclose(x, x.to_numpy().max(axis=1, keepdims=True)) for x in (ours, counts)]
    given, voted = (x / x.sum(axis=1, keepdims=True) for x in tops)
    right, sure = (given * actual).sum(axis=1), ours.max(axis=1).to_numpy() > SURE
    common, present = voted.mean(axis=0) >= 0.05, actual.any(axis=0)
    return {
        "accuracy": right.mean(),
        "lead": right.mean() - (voted * actual).sum(axis=1).mean(),
        "kept": np.min(given.sum(axis=0)[common] / voted.sum(axis=0)[common], initial=1),
        "recall": np.min((given * actual).sum(axis=0)[present] / actual.sum(axis=0)[present]),
        "expected": ours.max(axis=1).mean(),
        "log loss": -np.log((ours * actual).sum(axis=1).clip(1e-6)).mean(),
        "sure": sure.mean(),
        "sure wrong": 1 - right[sure].mean() if sure.sum() >= FEWEST_SURE else np.nan,
    }


def faults(scores):
    """Return the standards that these scores fall short of."""
    failed = {
        "below the vote": scores["lead"] < -0.02,
        "lost a class": scores["kept"] < 0.25,
        "sure and wrong": scores["sure wrong"] > 0.15,
    }
    return [name for name, fails in failed.items() if fails]


def _answers(truth, accuracy, rng, n_classes=2):
    """Return answers that are right this often, and otherwise any other class."""
    wrong = rng.random(np.shape(truth)) >= accuracy
    return (truth + wrong * rng.integers(1, n_classes, np.shape(truth))) % n_classes


def _assigned(n_tasks, n_workers, each, rng):
    """Return the tasks and workers of votes, with each task's workers chosen at random."""
    worker = rng.random((n_tasks, n_workers)).argsort(axis=1)[:, :each]
    return np.repeat(np.arange(n_tasks), each), worker.ravel()


def _table(task, worker, label, **more):
    return pd.DataFrame({"task": task, "worker": worker, "label": label, **more})


def routed(rng):
    """Eight workers at 95%. Two have 50% positives and the rest 5%, and a checker sees a tenth."""
    task = np.arange(1200)
    worker = task // 150
    truth = (rng.random(1200) < np.where(worker < 2, 0.5, 0.05)).astype(int)
    task = np.append(task, rng.permutation(1200)[:120])
    queue = np.where(worker[task] < 2, "flagged", "rest")
    worker = np.append(worker, np.full(120, 8))
    return _table(task, worker, _answers(truth[task], 0.95, rng), queue=queue), pd.Series(truth)


def suggested(rng, each=3, n_classes=2):
    """A model at 80%, and workers at 95%. Workers 0 to 7 accept 90% of it, and the rest 10%."""
    truth, (task, worker) = rng.integers(n_classes, size=1000), _assigned(1000, 12, each, rng)
    suggestion = _answers(truth, 0.8, rng, n_classes)[task]
    accepts = rng.random(task.size) < np.where(worker < 8, 0.9, 0.1)
    label = np.where(accepts, suggestion, _answers(truth[task], 0.95, rng, n_classes))
    return _table(task, worker, label, suggestion=suggestion), pd.Series(truth)


def well_suggested(rng):
    """A model and eight workers, all at 80%. Workers 0 to 5 accept 90% of it, and the rest none."""
    truth, (task, worker) = rng.integers(2, size=1000), _assigned(1000, 8, 3, rng)
    suggestion = _answers(truth, 0.8, rng)[task]
    accepts = rng.random(task.size) < 0.9 * (worker < 6)
    label = np.where(accepts, suggestion, _answers(truth[task], 0.8, rng))
    return _table(task, worker, label, suggestion=suggestion), pd.Series(truth)


def corrected(rng, each=1, n_classes=3):
    """Workers at 85%. Worker 99, at 99%, sees half, and leaves a row only to overrule the vote."""
    truth, (task, worker) = rng.integers(n_classes, size=1000), _assigned(1000, 8, each, rng)
    labels = _table(task, worker, _answers(truth[task], 0.85, rng, n_classes))
    review = _answers(truth, 0.99, rng, n_classes)
    differs = review != pd.crosstab(task, labels["label"]).idxmax(axis=1)
    rows = np.flatnonzero(differs & (rng.random(1000) < 0.5))
    return pd.concat([labels, _table(rows, 99, review[rows])]), pd.Series(truth)


def adjudicated(rng):
    """Two workers at 80%, and worker 99, at 98%, on their ties."""
    truth, (task, worker) = rng.integers(2, size=1000), _assigned(1000, 2, 2, rng)
    label = _answers(truth[task], 0.8, rng)
    ties = np.flatnonzero(label[::2] != label[1::2])
    third = _table(ties, 99, _answers(truth[ties], 0.98, rng))
    return pd.concat([_table(task, worker, label), third]), pd.Series(truth)


def tiring(rng, n_classes=2):
    """Eight workers at 90%, a task a minute. Workers 0 to 2 guess from task 600 of 900."""
    truth, (task, worker) = rng.integers(n_classes, size=900), _assigned(900, 8, 3, rng)
    accuracy = np.where((worker < 3) & (task >= 600), 1 / n_classes, 0.9)
    submitted = pd.Timestamp("2026-03-02") + pd.to_timedelta(task, "min")
    label = _answers(truth[task], accuracy, rng, n_classes)
    return _table(task, worker, label, submitted=submitted), pd.Series(truth)


def camps(rng, each=5):
    """14 and 6 workers, 95% true to views that differ on tasks 0 to 199 of 500."""
    view, (task, worker) = rng.integers(2, size=500), _assigned(500, 20, each, rng)
    label = _answers(view[task] ^ ((worker >= 14) & (task < 200)), 0.95, rng)
    return _table(task, worker, label), pd.Series(view)


def unequal_graders(rng):
    """Five grades, six votes a task. Few workers are sharp, and the rest are often misled alike."""
    truth = rng.choice(5, 2000, p=[0.1, 0.15, 0.25, 0.25, 0.25])
    busy = rng.lognormal(0, 1.2, 120)
    task = np.repeat(np.arange(2000), 6)
    worker = np.argsort(rng.exponential(size=(2000, 120)) / busy, axis=1)[:, :6].ravel()
    noise = np.exp(rng.choice([-1.4, 0.1, 0.8], 120, p=[0.2, 0.5, 0.3]) + rng.normal(0, 0.25, 120))
    error = 0.6 * rng.normal(size=2000)[task] + 0.8 * rng.normal(size=task.size)
    seen = truth[task] + noise[worker] * (rng.normal(0, 0.4, 120)[worker] + error)
    return _table(task, worker, seen.round().clip(0, 4).astype(int)), pd.Series(truth)


def graded(rng, n_grades, n_tasks, n_workers, noise=0.0):
    """Three grades a task, off by this SD in grades. Without noise they are unanimous."""
    truth = rng.permutation(np.arange(n_tasks) % n_grades)
    task, worker = _assigned(n_tasks, n_workers, 3, rng)
    seen = truth[task] + noise * (
        rng.normal(0, 0.5, n_workers)[worker] + rng.normal(size=task.size)
    )
    return _table(task, worker, seen.round().clip(0, n_grades - 1).astype(int)), pd.Series(truth)


def with_strays(labels, rng, count=5):
    """Change some votes to a class that there was not."""
    stray = "stray" if isinstance(labels["label"].max(), str) else labels["label"].max() + 1
    changed = np.isin(np.arange(len(labels)), rng.permutation(len(labels))[:count])
    return labels.assign(label=labels["label"].mask(changed, stray))


def easy_gold(labels, truth, count, rng):
    """Return the truth of some tasks on which at least 80% of the votes are right."""
    share = (labels["label"] == labels["task"].map(truth)).groupby(labels["task"]).mean()
    easy = truth[share.index[share >= 0.8]]
    return easy.sample(min(count, len(easy)), random_state=rng)
