"""A worker: one of loky's processes, which runs jobs until it has long been idle.

loky's own pool would wait at the exit for a worker that is still starting, and can print a
traceback when it is stopped.
"""

import gc
import pickle
import signal
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.parallel import LokyBackend

from bayesconf._shared.graphs.compiling import refuse_to_compile

#: A worker waits so many seconds for another job.
IDLE = 300
_NOTHING = pickle.dumps((type(None), ()))


class Worker:
    """Hold its ``lock`` to wake it or to run a job, in a thread that is for nothing else."""

    def __init__(self) -> None:
        self.lock = Lock()
        self._process: Any = None

    def wake(self) -> BaseException | None:
        """Start it unless it is running. Return when it is ready, or with why it will not be."""
        if self._process and not self.run(_NOTHING):
            return None
        context, one_thread = get_context("loky"), LokyBackend.MAX_NUM_THREADS_VARS
        try:
            _block_ctrl_c()
            self._pipe, theirs = context.Pipe()
            process = context.Process(
                target=_serve, args=[theirs], env=dict.fromkeys(one_thread, "1"), daemon=True
            )
            with theirs:
                process.start()
        except OSError as error:
            return error
        self._process = process
        return self.run(_NOTHING)

    def run(self, job: bytes) -> Any:
        """Return what a pickled function makes of its arguments, or the error that came of it."""
        try:
            self._pipe.send_bytes(job)
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            return RuntimeError(
                "A worker process ended, perhaps for lack of memory. Give a lower n_jobs=, and a "
                "folder= to keep the subjects that are finished."
            )
        except Exception as error:  # Its result could not be unpickled.
            return error

    def stop(self) -> None:
        """End it at once."""
        self._process.terminate()


def _block_ctrl_c() -> None:
    """Keep Ctrl-C from this thread and its children, which would each print a traceback."""
    if hasattr(signal, "pthread_sigmask"):  # Windows has none.
        for tracker in (resource_tracker, loky_tracker):  # Starting one would lift the mask.
            tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    refuse_to_compile()
    gc.disable()  # Collecting the libraries' objects is a waste of time, now and later.
    import_module("bayesconf.fitting.evidence")
    gc.freeze()
    gc.enable()
    with suppress(EOFError, ConnectionError):  # The caller has gone.
        while pipe.poll(IDLE):
            pipe.send_bytes(_outcome(pipe.recv_bytes()))


def _outcome(job: bytes) -> bytes:
    try:
        work, arguments = pickle.loads(job)
        return cloudpickle.dumps(work(*arguments))
    except BaseException as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return cloudpickle.dumps(error)
