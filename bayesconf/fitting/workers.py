"""Running jobs in joblib's processes."""

import atexit
import gc
import signal
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from multiprocessing import parent_process, resource_tracker
from typing import Any

from joblib import Parallel, delayed


def in_parallel(
    work: Callable, jobs: Mapping[int, tuple], n_jobs: int
) -> Iterator[tuple[int, Any]]:
    """Yield each job's place with what ``work`` makes of its arguments, as they finish."""
    run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    with warnings.catch_warnings():
        # Numba cannot free what compiling took. A worker that has compiled most of the kernels may
        # pass joblib's 300 MB, and is then replaced by one that reads them from disk.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        with _deaf_children():
            results = run(delayed(_placed)(place, work, job) for place, job in jobs.items())
        yield from results


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Start processes that never hear Ctrl-C, and so print nothing. joblib stops them itself."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows.
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _placed(place: int, work: Callable, arguments: tuple) -> tuple[int, Any]:
    _settle_worker()
    return place, work(*arguments)


@cache
def _settle_worker() -> None:
    """Spare the garbage collector the libraries' objects, and at the exit all of them."""
    if parent_process() is not None:
        gc.freeze()
        atexit.register(gc.freeze)
