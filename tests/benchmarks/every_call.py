"""The time and memory of every public call and command, beside a peer's or the last release's.

    python -m tests.benchmarks.every_call [--parts cold warm sizes] [--alone] [PATTERN ...]

The patterns choose among the names in ``calls.py``. Times are on the clock, with all cores.

cold    A new process on the usual table, with nothing compiled.
warm    The same, with the kernels on disk.
sizes   A process that made the call before, on a small table, the usual one and ten times that.

``silent`` is the longest time in any of those calls for which a terminal would show no progress.
"""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from io import BytesIO
from pathlib import Path

import pandas as pd

from tests.benchmarks.calls import CALLS, UNRIVALLED, UNSIZED, write

ROOT, RELEASE, SIZES = Path(__file__).parents[2], "5f1f603", (0.1, 1, 10)
#: Runs a call at each size. Memory is the sum of the peaks of this process and of its workers.
CHILD = """
import contextlib, io, json, logging, os, sys, time, warnings
import numpy as np, pandas as pd, psutil
import bayesconf as bc, ddcrowd as dd

def save_figure(drawn):
    figure = drawn.viz["figure"].item() if hasattr(drawn, "viz") else np.ravel(drawn)[0].figure
    figure.savefig(io.BytesIO())

def peak(process):
    with open(f"/proc/{process.pid}/status") as status:
        return sum(int(x.split()[1]) for x in status if x.startswith("VmHWM")) / 2**20

@contextlib.contextmanager
def screen():
    yield lambda waits: waits and shown.append(time.perf_counter())

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    setup, code, STEADY, jobs = json.loads(sys.argv[1])
    if STEADY:  # Not the last release.
        from bayesconf._shared.interface import waiting
        waiting._screen = screen
    found, unsaved, shown = [], {}, []
    for size, path, saved in jobs:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(setup)
            shown = [start := time.perf_counter()]
            exec(code)
        end, me = time.perf_counter(), psutil.Process()
        memory = sum(map(peak, [me, *me.children(recursive=True)]))
        found.append([end - start, memory, np.diff([*shown, end]).max(), time.perf_counter() - end])
        if "fit :=" in code and not os.path.exists(saved):
            unsaved[saved] = fit
    end = time.perf_counter()
    for saved, fit in unsaved.items():
        fit.save(saved)
    found[-1][-1] += time.perf_counter() - end
    print(json.dumps(found))
"""


class Installation:
    """One version of the source, with its own saved results and compiled kernels."""

    def __init__(self, source, folder, tables):
        self.source, self.folder, self.tables, self.silent = source, folder, tables, 0
        folder.mkdir(exist_ok=True)

    def run(self, name, sizes, cache=None, peer=False):
        """Return the process's seconds, and the call's seconds and gigabytes at each size."""
        call, cache = CALLS[name], cache or self.folder
        if "saved" in call.setup + call.code:
            maker = next(x for x, y in CALLS.items() if y.table == call.table and ":=" in y.code)
            if lacking := [x for x in {*sizes} if not self.saved(call.table, x).exists()]:
                self.run(maker, lacking)
        jobs = [(x, self.table(call.table, x), str(self.saved(call.table, x))) for x in sizes]
        steady = {"covariates": None} if self.source == ROOT else {}
        given = json.dumps([call.setup, call.peer if peer else call.code, steady, jobs])
        environment = {"NUMBA_CACHE_DIR": str(cache), "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
        environment |= {"PYTHONPATH": str(self.source), "MPLBACKEND": "agg"}
        start = time.perf_counter()
        printed = subprocess.check_output(
            [sys.executable, "-c", CHILD, given], env=os.environ | environment, cwd=self.folder
        )
        whole, found = time.perf_counter() - start, json.loads(printed.splitlines()[-1])
        self.silent = max(self.silent, *(x[2] for x in found))
        return whole - sum(x[-1] for x in found), [x[:2] for x in found]

    def saved(self, table, size):
        return self.folder / f"{table}-{size}.nc"

    def table(self, name, size):
        if not (path := self.tables / f"{name}-{size}.csv").exists():
            write(name, size, path)
        return str(path)

    def measure(self, name, parts, peer=False):
        row, self.silent = {}, 0
        if "cold" in parts:
            with tempfile.TemporaryDirectory() as cache:
                row["cold"] = self.run(name, [1], cache, peer)[0]
                subprocess.run(["cp", "-rn", f"{cache}/.", self.folder], check=True)
        elif "warm" in parts:
            self.run(name, [1], peer=peer)
        if "warm" in parts:
            row["warm"], ((_, row["GB"]),) = self.run(name, [1], peer=peer)
        if "sizes" in parts and name not in UNSIZED:
            *_, small, usual, large = self.run(name, [1, *SIZES], peer=peer)[1]
            row |= {"small": small[0], "usual": usual[0], "large": large[0], "large GB": large[1]}
            row |= {"× time": large[0] / usual[0], "× memory": large[1] / usual[1]}
        return row


def main(arguments, scratch):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(scratch / "source", filter="data")
    sources = (x / y for x in (ROOT, scratch / "source") for y in ("bayesconf", "ddcrowd"))
    for folder in (*sources, sysconfig.get_path("purelib")):  # As pip leaves an installation.
        compileall.compile_dir(folder, quiet=2, workers=0)
    ours = Installation(ROOT, scratch / "ours", scratch)
    released, rows = Installation(scratch / "source", scratch / "released", scratch), {}
    for name in (x for x in CALLS if re.search("|".join(arguments.patterns), x)):
        rows[name] = row = ours.measure(name, arguments.parts) | {"silent": ours.silent}
        if not arguments.alone and name not in UNRIVALLED:
            rival, parts = ours if CALLS[name].peer else released, {*arguments.parts} - {"sizes"}
            theirs = rival.measure(name, parts, bool(CALLS[name].peer))
            row |= {f"rival {x}": y for x, y in theirs.items()}
        print(name, {x: round(y, 2) for x, y in row.items()}, flush=True)
    print(pd.DataFrame.from_dict(rows, "index").round(2).to_string(na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--parts", nargs="+", default=["cold", "warm", "sizes"])
    parser.add_argument("--alone", action="store_true", help="without the rivals")
    parser.add_argument("--folder", type=Path, help="keep tables, results and kernels here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments, (arguments.folder or Path(folder)).resolve())
