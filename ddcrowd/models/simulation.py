"""Crowds drawn from the drift-diffusion model, with the truth that made them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from bayesconf._shared.interface.waiting import waiting
from ddcrowd.kernels.wiener import decide
from ddcrowd.reading.limits import refuse_beyond_limits, refuse_large_crowd

#: However few walks are left, a step costs as much as this many do, over the longest of them.
STEP_COST = 5_000


@dataclass(frozen=True)
class SimulatedCrowd:
    """What `simulate` returns.

    Attributes
    ----------
    labels : DataFrame
        Columns task, worker, label, rt and perhaps confidence, ready for `fit_crowd`.
    features : DataFrame
        Two features, by task.
    truth : Series
        The true class, by task.
    workers : DataFrame
        The true drift, diffusion and accuracy of workers' own decisions, by worker and class.
    """

    labels: pd.DataFrame
    features: pd.DataFrame
    truth: pd.Series
    workers: pd.DataFrame


@waiting("Simulating the crowd")
def simulate(
    n_tasks: int = 200,
    n_workers: int = 10,
    *,
    n_classes: int = 2,
    labels_per_task: int | None = None,
    drift: ArrayLike | None = None,
    diffusion: ArrayLike | None = None,
    non_decision: ArrayLike = 0.0,
    difficulty: float = 0.0,
    step: float | None = None,
    prevalence: ArrayLike | None = None,
    ambiguous: float = 0.0,
    misleading: float = 0.0,
    blocs: Sequence[Sequence[int]] = (),
    copying: ArrayLike = 1.0,
    bloc_drift: ArrayLike = 0.0,
    confusion: ArrayLike | None = None,
    ordered: bool = False,
    confidence: ArrayLike | None = None,
    random_seed: int | np.random.Generator | None = None,
) -> SimulatedCrowd:
    """Simulate a crowd. The defaults are the paper's first experiment, sampled exactly.

    Parameters
    ----------
    n_tasks, n_workers, n_classes : int
        The size of the project. Classes are bands that follow a sine wave across two features.
    labels_per_task : int, optional
        How many workers, chosen at random, label each task. By default all do.
    drift, diffusion : array_like, optional
        μ and σ, broadcast to (worker, class). By default they are drawn uniformly from
        0.1 to 0.5 and from 0.5 to 0.9.
    non_decision : array_like
        Seconds added to each worker's times.
    difficulty : float
        Standard deviation of the logarithm of the factor by which each item scales the drift.
    step : float, optional
        Walk in steps of this many seconds, as the paper does with 0.01. Steps overshoot the
        boundary; by default answers and times are drawn exactly.
    prevalence : array_like, optional
        The share of each class. Several rows make as many teams, who split the workers and the
        tasks evenly, and share none.
    ambiguous : float
        The share of tasks that give no drift at all.
    misleading : float
        The share of tasks that look to the whole crowd like another class.
    blocs : sequence of sequence of int
        Groups of workers who each repeat one source, which decides with a diffusion of 0.7.
    copying, bloc_drift : array_like
        How often each member does so, by worker; and each source's drift. At 0 it is a coin.
    confusion : array_like, optional
        The weight of each wrong answer, broadcast to (worker, class, answer). By default they are
        equal, or for grades a fifth as large with each step away.
    ordered : bool
        Make the labels an ordered categorical.
    confidence : array_like, optional
        By worker, the share of their drift that one SD of confidence adds. It gives the labels a
        column of ratings from 0 to 100.
    random_seed : int or Generator, optional

    Examples
    --------
    >>> crowd = simulate(50, 4, random_seed=0)
    >>> crowd.labels.shape
    (200, 4)
    """
    shares = None if prevalence is None else np.atleast_2d(prevalence).astype(float)
    n_teams = 1 if shares is None else len(shares)
    team_size = n_workers // n_teams
    per_task = team_size if labels_per_task is None else labels_per_task
    if n_tasks < 1 or n_classes < 2 or not 1 <= per_task <= team_size:
        raise ValueError(
            "A crowd needs n_tasks of at least 1, n_classes of at least 2, and labels_per_task "
            "between 1 and the number of workers in a team."
        )
    n_labels = int(n_tasks) * int(per_task)
    refuse_large_crowd(n_labels, int(n_tasks), int(n_workers), n_classes)
    if ordered or confusion is not None:
        refuse_beyond_limits({"labels × classes": n_labels * n_classes})
    if shares is not None and (shares.shape[1] != n_classes or (shares < 0).any()):
        raise ValueError(f"prevalence needs a share for each of the {n_classes} classes.")
    if not (0 <= ambiguous <= 1 and 0 <= misleading <= 1):
        raise ValueError("ambiguous and misleading are shares of the tasks, from 0 to 1.")
    rng = np.random.default_rng(random_seed)
    shape = (n_workers, n_classes)
    mu = np.broadcast_to(rng.uniform(0.1, 0.5, shape) if drift is None else drift, shape)
    sigma = np.broadcast_to(rng.uniform(0.5, 0.9, shape) if diffusion is None else diffusion, shape)
    if not (np.isfinite(mu).all() and (sigma > 0).all() and (step is None or step > 0)):
        raise ValueError("The drift must be finite, and the diffusion and the step positive.")

    if step is not None:  # A walk takes at most 1/σ² on average, and a step has a cost of its own.
        steps = np.mean(1 / sigma**2) * n_labels + STEP_COST * np.max(1 / sigma**2)
        refuse_beyond_limits({"steps of the walks": int(min(steps / step, 1e18))})
    team = np.arange(n_tasks) * n_teams // n_tasks
    features, truth = sine_tasks(n_tasks, rng, n_classes, None if shares is None else shares[team])
    task = np.repeat(np.arange(n_tasks), per_task)
    worker = team_size * team[task] + np.concatenate(
        [np.sort(rng.choice(team_size, per_task, replace=False)) for _ in range(n_tasks)]
    )
    ease = np.exp(difficulty * rng.standard_normal(n_tasks))

    # What the paper lacks has a generator of its own, so that it leaves the paper's draws alone.
    extra = rng.spawn(1)[0]
    errors = _errors(confusion, ordered, shape)
    usual, apparent = errors.mean(axis=0), truth.to_numpy()
    misled = extra.random(n_tasks) < misleading
    apparent = np.where(misled, _choose(usual[apparent], extra), apparent)
    ease *= extra.random(n_tasks) >= ambiguous
    sureness = extra.standard_normal(task.size)
    gain = (
        1 + np.broadcast_to(0 if confidence is None else confidence, n_workers)[worker] * sureness
    )

    seen = apparent[task]
    process = mu[worker, seen] * ease[task] * gain, sigma[worker, seen]
    right, time = decide(*process, rng) if step is None else _walk(*process, step, rng)
    mistake = (seen + rng.integers(1, n_classes, task.size)) % n_classes
    if ordered or confusion is not None:
        mistake = _choose(errors[worker, seen], extra)
    label = np.where(right, seen, mistake)
    for members, own in zip(blocs, np.broadcast_to(bloc_drift, len(blocs)), strict=True):
        hit = extra.random(n_tasks) < expit(2 * own * ease / 0.7**2 - np.log(n_classes - 1))
        source = np.where(hit, apparent, _choose(usual[apparent], extra))
        follows = np.isin(worker, members) * np.broadcast_to(copying, n_workers)[worker]
        label = np.where(extra.random(task.size) < follows, source[task], label)

    labels = pd.DataFrame(
        {
            "task": task,
            "worker": worker,
            "label": pd.Categorical(label, range(n_classes), ordered=True) if ordered else label,
            "rt": time + np.broadcast_to(non_decision, n_workers)[worker],
        }
    )
    if confidence is not None:
        labels["confidence"] = np.round(100 * ndtr(sureness))
    eases, repeats = np.unique(ease[:1000], return_counts=True)
    accuracy = sum(n * expit(2 * mu / sigma**2 * x) for x, n in zip(eases, repeats, strict=True))
    workers = pd.DataFrame(
        {
            "accuracy": np.ravel(accuracy) / repeats.sum(),
            "drift": mu.ravel(),
            "diffusion": sigma.ravel(),
        },
        index=pd.MultiIndex.from_product(map(range, shape), names=["worker", "true_class"]),
    )
    return SimulatedCrowd(labels, features, truth, workers)


def sine_tasks(
    n_tasks: int, rng: np.random.Generator, n_classes: int = 2, shares: np.ndarray | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Return points uniform on [0, 2π] × [-1, 1] and their classes: 1 below sin(x₁), if two.

    With ``shares`` by task and class, the bands are moved so that each class has that chance.
    """
    tasks = pd.RangeIndex(n_tasks, name="task")
    x1, x2 = rng.uniform(0, 2 * np.pi, n_tasks), rng.uniform(-1, 1, n_tasks)
    truth = np.digitize(np.sin(x1) - x2, np.linspace(-1.5, 1.5, n_classes + 1)[1:-1])
    if shares is not None:
        place = (np.argsort(np.argsort(np.sin(x1) - x2)) + 0.5) / n_tasks
        truth = _place(shares, place)
    return pd.DataFrame({"x1": x1, "x2": x2}, tasks), pd.Series(truth, tasks, name="label")


def _errors(confusion: ArrayLike | None, ordered: bool, shape: tuple[int, int]) -> np.ndarray:
    """Return P(answer | worker, class, wrong)."""
    distance = np.abs(np.subtract.outer(*[np.arange(shape[1])] * 2))
    weights = np.asarray(0.2 ** (distance * ordered) if confusion is None else confusion)
    weights = np.broadcast_to(weights * (distance > 0), (*shape, shape[1]))
    if (weights < 0).any() or not weights.any(axis=2).all():
        raise ValueError("confusion needs a positive weight on some wrong answer to every class.")
    return weights / weights.sum(axis=2, keepdims=True)


def _choose(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a column from each row of weights."""
    return _place(weights, rng.random(len(weights)))


def _place(weights: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the column in which each row's weights reach its quantile."""
    reached = np.cumsum(weights, axis=1)
    return np.sum(reached < quantiles[:, None] * reached[:, -1:], axis=1)


def _walk(
    drift: np.ndarray, diffusion: np.ndarray, step: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Do what `decide` does by the paper's Euler steps (its Eq. 12)."""
    evidence, time = np.zeros(drift.size), np.zeros(drift.size)
    going = np.arange(drift.size)
    while going.size:
        noise = rng.normal(0, np.sqrt(step), going.size)
        evidence[going] += drift[going] * step + diffusion[going] * noise
        time[going] += step
        going = going[np.abs(evidence[going]) < 1]
    return evidence > 0, time
