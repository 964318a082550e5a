"""Running jobs in this process and in workers, or on a backend that the user gave joblib."""

import atexit
import gc
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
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

_workers: dict[int, ProcessPoolExecutor] = {}


def in_parallel(work: Callable, jobs: Mapping[int, tuple], n_jobs: int) -> Finished:
    """Yield each job's place with what ``work`` makes of its arguments, as they finish."""
    n_jobs = effective_n_jobs(n_jobs) if len(jobs) > 1 else 1
    if n_jobs > 1 and isinstance(get_active_backend()[0], LokyBackend):
        return _beside_workers(work, jobs, min(n_jobs, len(jobs)) - 1)
    run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return run(delayed(_placed)(place, work, job) for place, job in jobs.items())


def _placed(place: int, work: Callable, arguments: tuple) -> tuple[int, Any]:
    return place, work(*arguments)


def _beside_workers(work: Callable, jobs: Mapping[int, tuple], count: int) -> Finished:
    """Share the jobs between this process and some workers, each of which joins once it is ready.

    Numba cannot free the memory that compiling takes. So only this process compiles, and a worker
    hands back any job that needs a kernel which is not yet on disk.
    """
    left, idle, done = deque(jobs), list(range(count)), SimpleQueue[tuple[int, Any]]()
    # Pickled now, because a job that runs here may change what it shares with the others.
    sent = {place: cloudpickle.dumps((work, job)) for place, job in jobs.items()}

    def take() -> int | None:
        with suppress(IndexError):
            return left.popleft()
        return None

    def serve(number: int, ready: Future) -> None:
        for place in () if ready.exception() else iter(take, None):
            try:
                done.put((place, _workers[number].submit(_run, sent[place]).result()))
            except BaseException as error:
                idle.append(number)
                done.put((place, error))
                return

    unfinished = len(jobs)
    try:
        while unfinished:
            own = take()
            while idle and left:
                number = idle.pop()
                with _deaf_children():
                    Thread(target=serve, args=[number, _woken(number)], daemon=True).start()
            if own is not None:
                done.put((own, work(*jobs[own])))
            while unfinished and not (left and done.empty()):
                place, outcome = done.get()
                if isinstance(outcome, NotCompiled):
                    left.appendleft(place)
                elif isinstance(outcome, BaseException):
                    raise outcome
                else:
                    unfinished -= 1
                    yield place, outcome
    finally:
        left.clear()
        while unfinished and _workers:
            _workers.popitem()[1].shutdown(kill_workers=True)


def _woken(number: int) -> Future:
    """Start a worker unless it is running, and return a future that is done when it is ready."""
    with suppress(KeyError, BrokenProcessPool):  # It may have been killed since the last fit.
        return _workers[number].submit(int)
    one_thread = dict.fromkeys(LokyBackend.MAX_NUM_THREADS_VARS, "1")
    _workers[number] = ProcessPoolExecutor(1, timeout=IDLE, initializer=_settle, env=one_thread)
    return _workers[number].submit(int)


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
