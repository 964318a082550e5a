import os
import subprocess
import sys

import pytest

from bayesconf.fitting.worker import IDLE

POSIX = pytest.mark.skipif(os.name == "nt", reason="there are no signal masks")


def run(code, **environment):
    """It fails if the exit waits for a worker to grow idle."""
    command = [sys.executable, "-c", code]
    options = {"capture_output": True, "text": True, "timeout": IDLE - 20}
    done = subprocess.run(command, env=os.environ | environment, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


#: ``shared`` runs a function in two jobs, of which the first waits until a worker has begun one.
SHARED = """
import os, signal, tempfile, time
from bayesconf.fitting.parallel import in_parallel
caller = os.getpid()
def shared(function):
    def work(folder):
        open(f"{folder}/{os.getpid()}", "w").close()
        while len(os.listdir(folder)) < 2:
            time.sleep(0.01)
        return function()
    with tempfile.TemporaryDirectory() as folder:
        return [x for _, x in sorted(in_parallel(work, {0: (folder,), 1: (folder,)}, 2))]
"""


@POSIX
def test_workers_never_hear_ctrl_c_and_a_lost_one_is_an_error_and_then_replaced():
    code = """
deaf = lambda: signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])
print(*shared(deaf), deaf())
for fail in (lambda: os._exit(1), lambda: 1 / 0):
    try:
        shared(lambda: os.getpid() == caller or fail())
    except (RuntimeError, ZeroDivisionError) as error:
        print(str(error).split()[0])
os.kill(shared(os.getpid)[1], signal.SIGKILL)
print(*shared(deaf))
"""
    assert " ".join(run(SHARED + code)) == "False True False A division False True"


def test_ctrl_c_stops_a_busy_worker_and_one_that_is_starting_at_the_exit_prints_nothing():
    code = """
import multiprocessing
def interrupted():
    if os.getpid() == caller:
        raise KeyboardInterrupt
    time.sleep(10_000)
try:
    shared(interrupted)
except KeyboardInterrupt:
    print("heard")
while multiprocessing.active_children():
    time.sleep(0.01)
print(*(x for _, x in in_parallel(lambda: time.sleep(0.05), {0: (), 1: ()}, 2)))
"""
    assert run(SHARED + code) == ["heard", "None", "None"]


@POSIX
def test_a_worker_follows_the_callers_path_and_a_forked_child_has_none_of_it(tmp_path):
    (tmp_path / "later.py").write_text("def name(): return __name__")
    code = """
import warnings
from bayesconf.fitting import parallel
shared(int)
os.chdir(os.environ["FOLDER"])
import later
print(*shared(later.name), flush=True)
warnings.simplefilter("ignore", DeprecationWarning)
if not os.fork():
    os._exit(len(parallel._workers))
print(os.wait()[1], len(parallel._workers))
"""
    assert run(SHARED + code, FOLDER=str(tmp_path)) == ["later", "later", "0", "1"]


@POSIX
def test_a_worker_that_gets_half_a_job_ends_quietly():
    code = """
from bayesconf.fitting import parallel
shared(int)
with (worker := parallel._workers[0]).lock:
    os.write(worker._pipe.fileno(), (100).to_bytes(4) + b"half")
    worker._pipe.close()
worker._process.join()
print(worker._process.exitcode)
"""
    assert run(SHARED + code) == ["0"]


def test_a_worker_never_compiles_but_takes_what_the_caller_has_compiled(tmp_path):
    code = """
def compiled():
    from bayesconf.kernels.special import normal_above as kernel
    kernel(0.0, 1.0)
    return "caller" if os.getpid() == caller else f"worker:{len(kernel.stats.cache_misses)}"
calls = iter([False, True])  # The caller's first job compiles nothing, so the worker finds nothing.
print(*shared(lambda: compiled() if os.getpid() != caller or next(calls) else "caller"))
print(*shared(compiled))
"""
    found = run(SHARED + code, NUMBA_CACHE_DIR=str(tmp_path))
    assert found == ["caller", "caller", "caller", "worker:0"]


@POSIX
def test_ctrl_c_while_a_kernel_compiles_is_not_lost(tmp_path):
    """It is sent from a callback of LLVM's, where Python can only print an exception."""
    code = """
import signal, numpy as np
from numba.core.codegen import CPUCodeLibrary as Library
hook = Library._object_compiled_hook.__func__
def interrupting(*arguments):
    if armed:
        signal.raise_signal(armed.pop())
    hook(*arguments)
armed, Library._object_compiled_hook = [], classmethod(interrupting)
from bayesconf.kernels.responses import trial_probabilities as kernel
from numba import njit
njit(lambda: 0)()
signal.signal(signal.SIGINT, signal.default_int_handler)
armed.append(signal.SIGINT)
arguments = np.ones((1, 1, 2, 2)), np.zeros((1, 1), int), np.ones((1, 1)), np.ones(1, int)
try:
    kernel(*arguments)
except KeyboardInterrupt:
    print("heard")
print(kernel(*arguments).item())
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["heard", "1.0"]


def test_ctrl_c_in_a_finaliser_is_not_lost():
    code = """
import signal, time
from bayesconf._shared.interface.waiting import progress
class Interrupted:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with progress("Saving"):
        Interrupted()
        for _ in range(1_000):
            time.sleep(0.01)
except KeyboardInterrupt:
    print("heard")
"""
    assert run(code) == ["heard"]


@pytest.mark.delivery
def test_kernels_free_every_array_that_they_make():
    """A helper that counts no references would leak any array that it was handed back."""
    code = """
import gc, warnings, bayesconf as bc
from numba.core.runtime import rtsys
warnings.simplefilter("ignore")
trials = bc.simulate("2dsd", trials=80, post_decision=0.5)
for name in ("bayes", "itg", "logn", "dynbayes"):
    for covariates in (None, {"confidence": "trials_done"}):
        bc.fit_subject(trials, name, covariates=covariates, tolerance=1)
bc.fit_population(bc.simulate(subjects=3, trials=80), draws=10, n_jobs=1)
gc.collect()
counts = rtsys.get_allocation_stats()
print(counts.alloc, counts.alloc - counts.free)
"""
    made, kept = map(int, run(code, NUMBA_NRT_STATS="1"))
    assert made > 10_000 and kept == 0
