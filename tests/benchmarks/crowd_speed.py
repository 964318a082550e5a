"""Speed and memory beside crowd-kit, on one thread, after compilation.

Usage: python -m tests.benchmarks.crowd_speed LABELS.csv [real] [million] [features] [classes]
[grades]

LABELS.csv is a real set of about 10,000 labels with times.
"""

import os
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd

import ddcrowd as dd
from tests.benchmarks import crowd_sets


def timed(function, *arguments):
    """Return a result and its processor time, which other work on the machine disturbs least."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        result = function(*arguments)
    return result, time.process_time() - start


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def alone(function, *arguments):
    """Run in a new process, so that peak memory is that of this work only."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compile_models(with_features=False):
    small = dd.simulate(random_seed=0)
    dd.fit_crowd(small.labels, small.features if with_features else None)


def real(path):
    from crowdkit.aggregation import MACE

    labels = dd.read_labels(path)
    dd.fit_crowd(labels)
    ours = np.median([timed(dd.fit_crowd, labels)[1] for _ in range(3)])
    theirs = timed(MACE().fit, labels)[1]
    print(f"{len(labels):,} real labels: {ours:.2f} s; MACE {theirs:.2f} s; {theirs / ours:.1f}×")


def large(n_tasks):
    compile_models()
    crowd = dd.simulate(n_tasks, n_tasks // 50, labels_per_task=10, non_decision=0.3, random_seed=0)
    fit, seconds = timed(dd.fit_crowd, crowd.labels)
    memory = peak_gigabytes()
    untimed = timed(dd.fit_crowd, crowd.labels.drop(columns="rt"))[1]

    from crowdkit.aggregation import DawidSkene

    labels, theirs = timed(DawidSkene().fit_predict, crowd.labels)
    return {
        "seconds": seconds,
        "without times": untimed,
        "Dawid-Skene": theirs,
        "ratio": seconds / theirs,
        "peak GB": memory,
        "accuracy": (fit.labels == crowd.truth).mean(),
        "its accuracy": (labels.sort_index() == crowd.truth).mean(),
        "converged": fit.converged,
    }


def million(_):
    print(pd.DataFrame({f"{10 * n:,} labels": alone(large, n) for n in (10_000, 100_000)}))


def wide():
    compile_models()
    compile_models(with_features=True)
    crowd = dd.simulate(50_000, 1000, labels_per_task=5, non_decision=0.3, random_seed=0)
    rng = np.random.default_rng(0)
    mixed = crowd.features.to_numpy() @ rng.normal(size=(2, 100)) + rng.normal(size=(50_000, 100))
    rows = {}
    for name, labels in (("times", crowd.labels), ("no times", crowd.labels.drop(columns="rt"))):
        plain, without = timed(dd.fit_crowd, labels)
        fit, seconds = timed(dd.fit_crowd, labels, pd.DataFrame(mixed))
        rows[name] = {
            "seconds": seconds,
            "without features": without,
            "ratio": seconds / without,
            "peak GB": peak_gigabytes(),
            "accuracy": (fit.labels == crowd.truth).mean(),
            "accuracy without": (plain.labels == crowd.truth).mean(),
            "converged": fit.converged,
        }
    return pd.DataFrame(rows)


def features(_):
    print("50,000 tasks with 100 features", alone(wide), sep="\n")


def many_classes():
    dd.fit_crowd(dd.simulate(n_classes=3, random_seed=0).labels)
    crowd = dd.simulate(
        40_000, 1000, n_classes=50, labels_per_task=5, non_decision=0.3, random_seed=0
    )
    fit, seconds = timed(dd.fit_crowd, crowd.labels)
    with tempfile.TemporaryDirectory() as folder:
        saving = timed(fit.save, f"{folder}/fit.nc")[1]
        megabytes = os.path.getsize(f"{folder}/fit.nc") / 1e6
    found = {"seconds": seconds, "saving": saving, "saved MB": megabytes}
    found |= {"peak GB": peak_gigabytes(), "accuracy": (fit.labels == crowd.truth).mean()}
    return pd.Series(found | {"converged": fit.converged})


def classes(_):
    print("200,000 labels, 1,000 workers, 50 classes", alone(many_classes), sep="\n")


def grades(_):
    """A real panel's 14,000 votes on five grades, as grades and as classes, each fitted twice."""
    labels = crowd_sets.public("10k_prompts")[0]
    seconds = {
        x: [timed(partial(crowd_sets.fit, ordered=x), labels)[1] for _ in range(2)]
        for x in (True, False)
    }
    print("Grades: {:.1f} s; classes: {:.1f} s".format(*(x[1] for x in seconds.values())))


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    parts = {part.__name__: part for part in (real, million, features, classes, grades)}
    with threadpool_limits(1):
        for name in sys.argv[2:] or parts:
            parts[name](sys.argv[1])
