import errno
import os
import runpy
import subprocess
import sys
from contextlib import nullcontext

from numba.core.caching import IndexDataCacheFile

from bayesconf._shared.graphs import compiling

CALLER = """
import pathlib, runpy
from bayesconf._shared.graphs.compiling import cached_kernel

gain = runpy.run_path(str(pathlib.Path(__file__).with_name("neighbour.py")))["GAIN"]

@cached_kernel()
def scaled(x):
    return gain * x
"""


def test_a_kernel_compiles_once_says_so_and_again_when_a_neighbour_changes(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(compiling, "progress", lambda text: nullcontext(said.append(text)))
    (tmp_path / "caller.py").write_text(CALLER)

    def run(gain):
        (tmp_path / "neighbour.py").write_text(f"GAIN = {gain}")
        compiling.source_digest.cache_clear()
        return runpy.run_path(str(tmp_path / "caller.py"), run_name=__name__)["scaled"](1.0)

    assert [(run(gain), len(said)) for gain in (2, 2, 3)] == [(2, 1), (2, 1), (3, 2)]
    assert said[0].startswith("Compiling")


def test_a_full_disk_and_a_damaged_cache_cost_only_time(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "neighbour.py").write_text("GAIN = 2")

    def run():
        return runpy.run_path(str(tmp_path / "caller.py"), run_name=__name__)["scaled"](1.0)

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_open_for_write", full)
        assert run() == 2 and not list(tmp_path.rglob("*.nbi"))
    assert run() == 2
    (index,) = tmp_path.rglob("*.nbi")
    whole = index.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2]):
        index.write_bytes(damaged)
        assert run() == 2 and index.stat().st_size == len(whole)


def test_both_packages_work_with_nowhere_to_keep_a_cache(tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder in a file.
    unset = ("NUMBA_CACHE_DIR", "PYTENSOR_FLAGS", "XDG_CACHE_HOME")
    environment = {x: y for x, y in os.environ.items() if x not in unset}
    environment["HOME"] = str(tmp_path / "file" / "home")
    environment["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserWideCacheLocator"  # A read-only install.
    code = (
        "import ddcrowd as dd; dd.fit_crowd, dd.simulate(5, 2); import bayesconf; bayesconf.recover"
    )
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
