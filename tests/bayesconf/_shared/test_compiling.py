import runpy
from contextlib import nullcontext

from bayesconf._shared import compiling

CALLER = """
import pathlib, runpy
from bayesconf._shared.compiling import cached_kernel

gain = runpy.run_path(str(pathlib.Path(__file__).with_name("neighbour.py")))["GAIN"]

@cached_kernel()
def scaled(x):
    return gain * x
"""


def test_a_kernel_compiles_once_says_so_and_again_when_a_neighbour_changes(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(compiling, "waiting", lambda text: nullcontext(said.append(text)))
    (tmp_path / "caller.py").write_text(CALLER)

    def run(gain):
        (tmp_path / "neighbour.py").write_text(f"GAIN = {gain}")
        compiling.source_digest.cache_clear()
        return runpy.run_path(str(tmp_path / "caller.py"), run_name=__name__)["scaled"](1.0)

    assert [(run(gain), len(said)) for gain in (2, 2, 3)] == [(2, 1), (2, 1), (3, 2)]
    assert said[0].startswith("Compiling")
