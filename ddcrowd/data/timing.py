"""Response times, made ready for the models that use them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import constants

from ddcrowd.data.crowd import Crowd
from ddcrowd.kernels.clock import tick_widths
from ddcrowd.kernels.items import decision_rows

# Leaving out less probable classes keeps the work near one density for each vote.
LEAST_PROBABILITY = 0.01
# The SD of a passage time is at most this multiple of its mean, which it reaches at zero drift.
VARIATION = np.sqrt(2 / 3)


@dataclass(frozen=True)
class MeanTimes:
    """Mean times by worker and class, and the precision of their logarithms."""

    mean: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True)
class TimedVotes:
    """Each timed vote, once for each class that its task may have.

    Attributes
    ----------
    process, start, rows, time
        As `ddcrowd.kernels.wiener.time_density` takes them. There is a process for each worker and
        class. The upper boundary is the task's likeliest class.
    worker, weight : (vote,)
    unit : float
        The median time in seconds. Every other time here is a multiple of it.
    median : (worker,)
        Each worker's median time.
    rough_logit, rough_log_sigma : (worker, class)
    rough_idle : (worker,)
        Values to start from; the last is non-decision time as a share of the median.
    """

    process: np.ndarray
    start: np.ndarray
    rows: np.ndarray
    time: np.ndarray
    worker: np.ndarray
    weight: np.ndarray
    unit: float
    median: np.ndarray
    rough_logit: np.ndarray
    rough_log_sigma: np.ndarray
    rough_idle: np.ndarray


def unrounded(rt: np.ndarray, worker: np.ndarray) -> np.ndarray:
    """Spread each worker's tied times evenly over the interval that the clock rounded them to.

    A density can grow without bound on tied times, such as whole seconds, and has none at zero.
    """
    timed = np.flatnonzero(np.isfinite(rt))
    # Many short sorts take a third of the time of one sort by worker and time.
    own = (timed[rows] for rows in pd.Series(timed).groupby(worker[timed]).indices.values())
    order = np.concatenate([rows[np.argsort(rt[rows], kind="stable")] for rows in own])
    times, owner = rt[order], worker[order]
    first = np.flatnonzero((np.diff(times, prepend=-1) != 0) | (np.diff(owner, prepend=-1) != 0))
    counts = np.diff(first, append=times.size)
    widths = tick_widths(times[first], counts, owner[first], times[times > 0].min())
    evenly = np.arange(1, times.size + 1) * constants.golden % 1
    spread = rt.copy()
    spread[order] = np.abs(times + np.repeat(widths, counts) * (evenly - 0.5))
    return spread


def mean_times(crowd: Crowd, probabilities: np.ndarray) -> MeanTimes:
    """Average each worker's times on each class, given the tasks' class probabilities."""
    timed = np.isfinite(crowd.rt)
    rt, worker = unrounded(crowd.rt, crowd.worker)[timed], crowd.worker[timed]
    weights = probabilities[crowd.task[timed]].T * crowd.weight[timed]
    count = np.column_stack([np.bincount(worker, w, len(crowd.workers)) for w in weights])
    total = np.column_stack([np.bincount(worker, w * rt, len(crowd.workers)) for w in weights])
    return MeanTimes((total + 1e-3 * np.median(rt)) / (count + 1e-3), count / VARIATION**2)


def decisions(
    crowd: Crowd, states: np.ndarray, item_logit: np.ndarray, typical: np.ndarray
) -> TimedVotes:
    """Weight the timed votes by the first stage's posterior.

    Parameters
    ----------
    states : (task, class, node)
        The posterior of each task's class and difficulty.
    item_logit : (worker, class, node)
        2μ/σ² at each node of difficulty.
    typical : (worker, class)
        The same on a typical item.
    """
    probability = states.sum(axis=2)
    kept = probability >= np.minimum(LEAST_PROBABILITY, probability.max(axis=1, keepdims=True))
    probability /= np.sum(probability * kept, axis=1, keepdims=True)
    timed = np.flatnonzero(np.isfinite(crowd.rt))
    task, worker, label = crowd.task[timed], crowd.worker[timed], crowd.label[timed]
    upper = np.where(label == probability.argmax(axis=1)[task], 1.0, -1.0)
    start, process, rows = decision_rows(
        states, probability * kept, item_logit, typical, task, worker, label, upper
    )

    unit = float(np.median(seconds := unrounded(crowd.rt, crowd.worker)[timed]))
    quantiles = pd.Series(seconds / unit).groupby(worker).quantile([0.05, 0.5]).unstack()
    quantiles = quantiles.reindex(range(len(crowd.workers)))
    idle, median = 0.7 * quantiles[0.05].fillna(0.5).to_numpy(), quantiles[0.5].fillna(1).to_numpy()

    # With little drift the median passage takes about 0.75/σ², and less with more.
    median_passage = 0.75 / np.sqrt(1 + typical**2 / 8)
    return TimedVotes(
        process=process,
        start=start,
        rows=rows,
        time=upper * seconds / unit,
        worker=worker,
        weight=crowd.weight[timed],
        unit=unit,
        median=median,
        rough_logit=typical,
        rough_log_sigma=np.log(median_passage / (median - idle)[:, None]) / 2,
        rough_idle=idle / median,
    )
