"""Sharing jobs between this process and workers, or a backend that the user gave joblib."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from bayesconf._shared.graphs.compiling import NotCompiled
from bayesconf._shared.stack import roomy
from bayesconf.fitting.worker import Worker

type Finished = Iterator[tuple[int, Any]]

_workers: dict[int, Worker] = defaultdict(Worker)
if hasattr(os, "register_at_fork"):  # A forked child must not talk to its parent's workers.
    os.register_at_fork(after_in_child=_workers.clear)


def in_parallel(work: Callable, jobs: Mapping[int, tuple], n_jobs: int) -> Finished:
    """Yield each job's place with what ``work`` makes of its arguments, as they finish."""
    n_jobs = effective_n_jobs(n_jobs) if len(jobs) > 1 else 1
    if n_jobs > 1 and isinstance(get_active_backend()[0], LokyBackend):
        return _beside_workers(work, jobs, [_workers[x] for x in range(min(n_jobs, len(jobs)) - 1)])
    run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return run(delayed(_placed)(place, work, job) for place, job in jobs.items())


@roomy
def _placed(place: int, work: Callable, arguments: tuple) -> tuple[int, Any]:
    return place, work(*arguments)


def _beside_workers(work: Callable, jobs: Mapping[int, tuple], idle: list[Worker]) -> Finished:
    """Begin at once in this process, and let each worker join when it is ready.

    Numba cannot free the memory that compiling takes. So only this process compiles, and a worker
    hands back any job that needs a kernel which is not yet on disk.
    """
    left, busy, done = deque(jobs), set[Worker](), SimpleQueue[tuple[int, Any]]()
    # Pickled now, because a job that runs here may change what it shares with the others.
    sent = {place: cloudpickle.dumps((work, job)) for place, job in jobs.items()}

    def take() -> int | None:
        with suppress(IndexError):
            return left.popleft()
        return None

    def serve(worker: Worker) -> None:
        with worker.lock:
            if not left:  # They were done while it waited, and Python may be exiting.
                return
            if failure := worker.wake():
                logging.getLogger("bayesconf").info("A worker could not start: %r", failure)
                return
            busy.add(worker)
            for place in iter(take, None):
                if isinstance(outcome := worker.run(sent[place]), NotCompiled):
                    idle.append(worker)
                done.put((place, outcome))
                if isinstance(outcome, BaseException):
                    break
            busy.remove(worker)

    unfinished = len(jobs)
    try:
        while unfinished:
            own = take()
            while idle and left:
                Thread(target=serve, args=[idle.pop()], daemon=True).start()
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
        if unfinished:
            for worker in busy.copy():
                worker.stop()
