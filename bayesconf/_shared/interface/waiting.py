"""Saying what a wait is for, in a terminal and in Jupyter.

Waits nest, and each is a line of one display. It appears once the outermost has lasted a second,
and leaves nothing behind. Workers, other threads and redirected output show nothing.
"""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import wraps
from html import escape

from bayesconf._shared.interface.interrupts import interruptible, repeating_lost_ctrl_c
from bayesconf._shared.stack import roomy

#: Seconds before anything is shown, and between drawings.
PATIENCE, PAUSE = 1.0, 0.15


@dataclass
class _Wait:
    description: str
    total: int | None
    show: bool
    done: int = 0

    def advance(self, steps: int) -> None:
        self.done += steps


#: While it is entered, its function draws some waits in place of those that it drew last.
type _Screen = AbstractContextManager[Callable[[list[_Wait]], None]]

_waits: list[_Wait] = []


@contextmanager
def progress(
    description: str, total: int | None = None, show: bool = True
) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs, and yield the function that advances it by some steps.

    Without ``show``, the waits inside the block are not shown either.
    """
    wait = _Wait(description, total, show)
    in_front = threading.current_thread() is threading.main_thread()
    if not in_front or multiprocessing.current_process().name != "MainProcess":
        yield wait.advance
        return
    over = threading.Event()
    screen = _screen() if show and not _waits else None
    painter = threading.Thread(target=_paint, args=(screen, over), daemon=True) if screen else None
    place = len(_waits)
    _waits.append(wait)
    try:
        if painter:
            painter.start()
        with interruptible(), repeating_lost_ctrl_c():
            yield wait.advance
    finally:
        del _waits[place:]
        over.set()
        if painter:
            painter.join()


def waiting[**Arguments, Result](
    description: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a call one wait, since a run of short ones shows nothing. It heeds ``progressbar=``."""

    def decorate(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @roomy
        @wraps(call)
        def shown(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            with progress(description, None, bool(options.get("progressbar", True))):
                return call(*arguments, **options)

        return shown

    return decorate


def _paint(screen: _Screen, over: threading.Event) -> None:
    if over.wait(PATIENCE):
        return
    with screen as draw:
        while not over.is_set():
            waits = _waits.copy()
            draw(waits[: [*(wait.show for wait in waits), False].index(False)])
            over.wait(PAUSE)


def _screen() -> _Screen | None:
    """Choose where to draw. The libraries are imported here, and not by the painter's thread."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):  # In a notebook rich would need ipywidgets.
        return _notebook()
    return _terminal() if sys.stderr is not None and sys.stderr.isatty() else None


def _terminal() -> _Screen:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    @contextmanager
    def screen() -> Iterator[Callable[[list[_Wait]], None]]:
        def draw(waits: list[_Wait]) -> None:
            lines = Table.grid(padding=(0, 1))
            for wait in waits:
                share = f"{min(wait.done / wait.total, 1):.0%}" if wait.total else ""
                lines.add_row(Text(wait.description), ProgressBar(wait.total, wait.done, 24), share)
            live.update(lines, refresh=True)

        console = Console(stderr=True)
        with Live(
            None, console=console, auto_refresh=False, transient=True, redirect_stdout=False
        ) as live:
            yield draw

    return screen()


def _notebook() -> _Screen:
    from IPython.display import HTML, DisplayHandle

    @contextmanager
    def screen() -> Iterator[Callable[[list[_Wait]], None]]:
        def draw(waits: list[_Wait]) -> None:
            bars = (f'value="{x.done}" max="{x.total}"' if x.total else "" for x in waits)
            lines = (
                f"{escape(wait.description)} <progress {bar}></progress>"
                for wait, bar in zip(waits, bars, strict=True)
            )
            handle.update(HTML("<br>".join(lines)))

        handle = DisplayHandle()
        handle.display(HTML(""))
        try:
            yield draw
        finally:
            draw([])

    return screen()
