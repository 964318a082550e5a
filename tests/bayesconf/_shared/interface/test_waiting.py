import inspect
import io
import sys
import threading
import time
from types import SimpleNamespace

import IPython.display
import pytest

import bayesconf as bc
import ddcrowd as dd
from bayesconf._shared.interface import waiting as module
from bayesconf._shared.interface.waiting import progress, waiting


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "PATIENCE", 0.0)
    monkeypatch.setattr(module, "PAUSE", 0.005)


def until(seen):
    for _ in range(2_000):
        if seen():
            return True
        time.sleep(0.005)
    return False


def test_a_terminal_shows_nested_waits_as_text_but_not_those_that_are_off(impatient, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with progress("Fitting [bold]x", 4, True) as advance, progress("Compiling"):
        with progress("Hidden", 1, False), progress("Hidden too"):
            advance(3)
            assert until(lambda: "75%" in screen.getvalue())
        assert "Fitting [bold]x" in screen.getvalue() and "Compiling" in screen.getvalue()
    assert "Hidden" not in screen.getvalue() and sys.stderr is screen


def test_a_notebook_shows_a_wait_and_clears_it_after_an_error(impatient, monkeypatch):
    shown = []
    handle = SimpleNamespace(display=shown.append, update=shown.append)
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr(IPython.display, "DisplayHandle", lambda: handle)
    with pytest.raises(KeyError), progress("a < b"):
        assert until(lambda: any("a &lt; b <progress" in x.data for x in shown))
        raise KeyError
    assert shown[-1].data == ""


def test_a_short_wait_shows_nothing(monkeypatch):
    monkeypatch.setattr(module, "PATIENCE", 60.0)
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    threads = threading.active_count()
    assert waiting("Adding")(sum)([1, 2]) == 3
    assert screen.getvalue() == "" and threading.active_count() == threads


@pytest.mark.parametrize("stream, show", [(io.StringIO, True), (Terminal, False)])
def test_a_log_and_a_fit_without_a_bar_get_nothing(impatient, monkeypatch, stream, show):
    monkeypatch.setattr(sys, "stderr", screen := stream())
    with progress("Fitting", 2, show), progress("Compiling"):
        time.sleep(0.05)
    assert screen.getvalue() == ""


@pytest.mark.parametrize("options", [{}, {"progressbar": False}])
def test_a_fit_is_one_wait_unless_its_bar_is_off(impatient, monkeypatch, options):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())

    @waiting("Fitting")
    def fit(progressbar=True):
        with progress("Compiling"):
            time.sleep(0.05)
            return until(lambda: "Compiling" in screen.getvalue() or not progressbar)

    assert fit(**options) and ("Fitting" in screen.getvalue()) == (not options)


def test_every_fit_can_turn_its_bar_off():
    fits = [getattr(x, name) for x in (bc, dd) for name in x.__all__ if name.startswith("fit_")]
    assert dd.fit_pairs in fits
    assert not [x for x in fits if "progressbar" not in inspect.signature(x).parameters]


def test_a_warning_names_the_line_that_called_the_fit():
    with pytest.warns(UserWarning, match="Every trial is subject 1's") as caught:
        bc.fit_group(bc.simulate(trials=80), "max", covariates=None)
    assert {x.filename for x in caught} == {__file__}
