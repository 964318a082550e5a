"""A worker: one of loky's processes, which runs jobs until it has long been idle.

loky's own pool would wait at the exit for a worker that is still starting, and can print a
traceback when it is stopped.
"""

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module, invalidate_caches
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.parallel import LokyBackend

from bayesconf._shared.graphs.compiling import refuse_to_compile
from bayesconf._shared.stack import roomy

#: A worker waits so many seconds for another job.
IDLE = 300


class Worker:
    """Hold its ``lock`` to wake it or to run a job, in a thread that is for nothing else."""

    def __init__(self) -> None:
        self.lock = Lock()
        self._process: Any = None

    def wake(self) -> BaseException | None:
        """Start it unless it is running. Return when it is ready, or with why it will not be."""
        try:
            greeting = pickle.dumps((_follow, (os.getcwd(), sys.path)))
            if self._process and not self.run(greeting):
                return None
            self._start()
        except OSError as error:
            return error
        return self.run(greeting)

    def run(self, job: bytes) -> Any:
        """Return what a pickled function makes of its arguments, or the error that came of it."""
        try:
            self._pipe.send_bytes(job)
            reply = self._pipe.recv_bytes()
        except (EOFError, OSError, MemoryError):
            self._pipe.close()  # It may hold half of a reply.
            return RuntimeError(
                "A worker process ended, perhaps for lack of memory. Give a lower n_jobs=, and a "
                "folder= to keep the subjects that are finished."
            )
        try:
            return pickle.loads(reply)
        except Exception as error:
            return error

    def stop(self) -> None:
        """End it at once."""
        self._process.terminate()

    def _start(self) -> None:
        _block_ctrl_c()
        loky, one_thread = get_context("loky"), dict.fromkeys(LokyBackend.MAX_NUM_THREADS_VARS, "1")
        self._pipe, theirs = loky.Pipe()
        process = loky.Process(target=_serve, args=[theirs], env=one_thread, daemon=True)
        with theirs:
            process.start()
        self._process = process


def _block_ctrl_c() -> None:
    """Keep Ctrl-C from this thread and its children, which would each print a traceback."""
    if hasattr(signal, "pthread_sigmask"):  # Windows has none.
        for tracker in (resource_tracker, loky_tracker):  # Starting one would lift the mask.
            tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


@roomy
def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    refuse_to_compile()
    gc.disable()  # Collecting the libraries' objects is a waste of time, now and later.
    import_module("bayesconf.fitting.evidence")
    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError):  # The caller has gone, perhaps halfway through a job.
        while pipe.poll(IDLE):
            pipe.send_bytes(_outcome(pipe.recv_bytes()))


def _follow(folder: str, path: list[str]) -> None:
    """Find modules where the caller now does."""
    os.chdir(folder)
    sys.path[:] = path
    invalidate_caches()


def _outcome(job: bytes) -> bytes:
    try:
        work, arguments = pickle.loads(job)
        return cloudpickle.dumps(work(*arguments))
    except BaseException as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return cloudpickle.dumps(error)
