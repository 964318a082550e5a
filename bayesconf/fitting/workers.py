"""Running jobs in this process and in workers, or on a backend that the user gave joblib."""

import atexit
import gc
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import lru_cache
from multiprocessing import resource_tracker
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.parallel import LokyBackend, get_active_backend

from bayesconf._shared.graphs.compiling import NotCompiled, refuse_to_compile

#: Workers wait so many seconds for another fit.
IDLE = 300

type Finished = Iterator[tuple[int, Any]]


def in_parallel(work: Callable, jobs: Mapping[int, tuple], n_jobs: int) -> Finished:
    """Yield each job's place with what ``work`` makes of its arguments, as they finish."""
    n_jobs = effective_n_jobs(n_jobs) if len(jobs) > 1 else 1
    if n_jobs > 1 and isinstance(get_active_backend()[0], LokyBackend):
        return _beside_workers(work, jobs, n_jobs - 1)
    run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return run(delayed(_placed)(place, work, job) for place, job in jobs.items())


def _placed(place: int, work: Callable, arguments: tuple) -> tuple[int, Any]:
    return place, work(*arguments)


def _beside_workers(work: Callable, jobs: Mapping[int, tuple], count: int) -> Finished:
    """Share the jobs between this process and some workers, each of which joins once it is ready.

    Numba cannot free the memory that compiling takes. So only this process compiles, and a worker
    hands back any job that needs a kernel which is not yet on disk.
    """
    left, done = deque(jobs), SimpleQueue[tuple[int, Any]]()
    # Pickled now, because a job that runs here may change what it shares with the others.
    sent = {place: cloudpickle.dumps((work, job)) for place, job in jobs.items()}

    def take() -> int | None:
        with suppress(IndexError):
            return left.popleft()
        return None

    def serve(ready: Future) -> None:
        if ready.exception():
            return
        for place in iter(take, None):
            try:
                done.put((place, pool.submit(_run, sent[place]).result()))
            except BaseException as error:
                done.put((place, error))
                return

    unfinished, idle = len(jobs), min(count, len(jobs) - 1)
    try:
        while unfinished:
            own = take()
            while idle and left:
                with _deaf_children():
                    pool, ready = _prepared(count)
                    Thread(target=serve, args=[ready], daemon=True).start()
                idle -= 1
            if own is not None:
                done.put((own, work(*jobs[own])))
            while unfinished and not (left and done.empty()):
                place, outcome = done.get()
                if isinstance(outcome, NotCompiled):
                    left.appendleft(place)
                    idle += 1
                elif isinstance(outcome, BaseException):
                    raise outcome
                else:
                    unfinished -= 1
                    yield place, outcome
    finally:
        if unfinished:
            left.clear()
            _pool(count).shutdown(kill_workers=True)
            _pool.cache_clear()


@lru_cache(maxsize=1)
def _pool(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, timeout=IDLE, initializer=_settle)


def _prepared(count: int) -> tuple[ProcessPoolExecutor, Future]:
    """Return the workers, and a future that is done when one of them is ready."""
    try:
        return _pool(count), _pool(count).submit(int)
    except BrokenProcessPool:  # One was killed since the last fit.
        _pool.cache_clear()
        return _pool(count), _pool(count).submit(int)


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Start processes that never hear Ctrl-C, and so print nothing. This process stops them."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows.
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _settle() -> None:
    """Load what a worker needs, and spare the garbage collector the libraries' objects."""
    gc.disable()
    import bayesconf.fitting.evidence  # noqa: F401

    refuse_to_compile()
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def _run(job: bytes) -> Any:
    work, arguments = pickle.loads(job)
    return work(*arguments)
