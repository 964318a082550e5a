"""Ctrl-C, where a library would hide or lose it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

#: Seconds after which a Ctrl-C that was lost is sent again.
AGAIN = 0.05


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise Ctrl-C as itself. If it comes while a kernel runs, Numba wraps it in SystemErrors."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def repeating_lost_ctrl_c() -> Iterator[None]:
    """Python can only print a Ctrl-C that comes in a finaliser, as of HDF5's. Send it again."""
    usual = sys.unraisablehook

    def hook(lost: Any) -> None:
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(AGAIN, signal.raise_signal, [signal.SIGINT]).start()
        else:
            usual(lost)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


@contextmanager
def holding_ctrl_c() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C back until the block ends, or calls the function that this yields."""
    handler: Any = signal.getsignal(signal.SIGINT)
    held: list[Any] = []

    def heed() -> None:
        if held:
            handler(*held.pop())

    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield heed
        return
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield heed
    finally:
        signal.signal(signal.SIGINT, handler)
    heed()
