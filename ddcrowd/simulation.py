"""Crowds drawn from the drift-diffusion model, with the truth that made them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from ddcrowd.kernels.wiener import sample_times


@dataclass(frozen=True)
class SimulatedCrowd:
    """What `simulate` returns.

    Attributes
    ----------
    labels : DataFrame
        Columns task, worker, label and rt, ready for `fit_crowd`.
    features : DataFrame
        Two features, by task.
    truth : Series
        The true class, by task.
    workers : DataFrame
        The true drift, diffusion and accuracy, by worker and true class.
    """

    labels: pd.DataFrame
    features: pd.DataFrame
    truth: pd.Series
    workers: pd.DataFrame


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
    random_seed : int or Generator, optional

    Examples
    --------
    >>> crowd = simulate(50, 4, random_seed=0)
    >>> crowd.labels.shape
    (200, 4)
    """
    per_task = n_workers if labels_per_task is None else labels_per_task
    if n_tasks < 1 or n_classes < 2 or not 1 <= per_task <= n_workers:
        raise ValueError(
            "A crowd needs n_tasks of at least 1, n_classes of at least 2, and labels_per_task "
            "between 1 and n_workers."
        )
    rng = np.random.default_rng(random_seed)
    shape = (n_workers, n_classes)
    mu = np.broadcast_to(rng.uniform(0.1, 0.5, shape) if drift is None else drift, shape)
    sigma = np.broadcast_to(rng.uniform(0.5, 0.9, shape) if diffusion is None else diffusion, shape)
    if not (np.isfinite(mu).all() and (sigma > 0).all() and (step is None or step > 0)):
        raise ValueError("The drift must be finite, and the diffusion and the step positive.")

    features, truth = sine_tasks(n_tasks, rng, n_classes)
    task = np.repeat(np.arange(n_tasks), per_task)
    worker = np.concatenate(
        [np.sort(rng.choice(n_workers, per_task, replace=False)) for _ in range(n_tasks)]
    )
    true_class = truth.to_numpy()[task]
    ease = np.exp(difficulty * rng.standard_normal(n_tasks))
    process = mu[worker, true_class] * ease[task], sigma[worker, true_class]
    right, time = decide(*process, rng) if step is None else _walk(*process, step, rng)
    mistake = (true_class + rng.integers(1, n_classes, task.size)) % n_classes
    labels = pd.DataFrame(
        {
            "task": task,
            "worker": worker,
            "label": np.where(right, true_class, mistake),
            "rt": time + np.broadcast_to(non_decision, n_workers)[worker],
        }
    )
    accuracy = expit((2 * mu / sigma**2)[..., None] * ease[:1000]).mean(axis=-1)
    workers = pd.DataFrame(
        {"accuracy": accuracy.ravel(), "drift": mu.ravel(), "diffusion": sigma.ravel()},
        index=pd.MultiIndex.from_product(map(range, shape), names=["worker", "true_class"]),
    )
    return SimulatedCrowd(labels, features, truth, workers)


def sine_tasks(
    n_tasks: int, rng: np.random.Generator, n_classes: int = 2
) -> tuple[pd.DataFrame, pd.Series]:
    """Return points uniform on [0, 2π] × [-1, 1] and their classes: 1 below sin(x₁), if two."""
    tasks = pd.RangeIndex(n_tasks, name="task")
    x1, x2 = rng.uniform(0, 2 * np.pi, n_tasks), rng.uniform(-1, 1, n_tasks)
    truth = np.digitize(np.sin(x1) - x2, np.linspace(-1.5, 1.5, n_classes + 1)[1:-1])
    return pd.DataFrame({"x1": x1, "x2": x2}, tasks), pd.Series(truth, tasks, name="label")


def decide(
    drift: np.ndarray, diffusion: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each process ends at the right boundary, and when, drawn exactly."""
    standard = drift / diffusion**2
    return rng.random(drift.size) < expit(2 * standard), sample_times(standard, rng) / diffusion**2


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
