"""Compiling kernels: kept on disk, never stale, and announced while it lasts."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from bayesconf._shared.interface.interrupts import holding_ctrl_c
from bayesconf._shared.interface.waiting import progress


@cache
def source_digest(folder: Path) -> int:
    """Return a hash of the Python files in and below a folder, and of the shared kernels."""
    here = Path(__file__)
    shared = [here.with_name("exponential.py"), *sorted(here.parents[1].glob("diffusion/*.py"))]
    paths = [*sorted(folder.rglob("*.py")), *shared]
    sources = b"".join(path.read_bytes() for path in paths)
    return int(sha256(sources).hexdigest()[:16], 16)


#: Taken as the code is imported, since an upgrade may replace the files under a running process.
IMPORTED_SOURCE = source_digest(Path(__file__).parents[2])


def cached_kernel(**options: Any) -> Callable[[Callable], Any]:
    """Return ``njit(cache=True, **options)``, made to notice a change anywhere in the folder.

    Numba watches only the file that defines a function, though the code that it keeps holds all
    that the function calls. It names its files after the function, so the name gets the hash.
    """

    def decorate(function: Callable) -> Any:
        function.__qualname__ += f"_{source_digest(Path(inspect.getfile(function)).parent):x}"
        _announcer.kernels.add(function)
        kernel = njit(**options)(function)
        with suppress(RuntimeError):  # There is no folder that Numba can write to.
            kernel._cache = _OptionalCache(function)
        return kernel

    return decorate


def compiled_helper(**options: Any) -> Callable[[Callable], Any]:
    """Return ``njit(**options)`` for what only kernels call.

    Numba would optimise it alone, and then again inside every caller up to the kernel. Only that
    last time counts, and without the others a kernel compiles up to twice as fast.
    """
    private: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(pipeline_class=_AsPart, **private, **options)


class _Part(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy.
        for function in self._final_module.functions:
            if not function.is_declaration:  # So no machine code is made of it.
                function.linkage = "available_externally"


class _AsPart(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Part(target.codegen(), "helper"), *rest)


class NotCompiled(BaseException):
    """A kernel is not on disk. It is no ``Exception``, which a fit would take for a failure."""


def refuse_to_compile() -> None:
    """Make this process raise `NotCompiled`, where it would compile a kernel for the disk."""
    _OptionalCache.refusing = True


class _OptionalCache(FunctionCache):
    """Numba's cache, where a full disk or a damaged file costs only the time to compile again."""

    refusing = False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):
            if kept := super().load_overload(sig, target_context):
                return kept
        if self.refusing:
            raise NotCompiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            try:
                super().save_overload(sig, data)
            except (EOFError, UnpicklingError):  # The index is damaged, so begin a new one.
                self.flush()
                super().save_overload(sig, data)


class _Announcer(event.Listener):
    """Numba tells it of each compilation. Loading from the cache is not one.

    LLVM calls back into Python, where Ctrl-C would be printed and then lost. So that is held until
    the next function's turn.
    """

    def __init__(self) -> None:
        self.kernels: set[Callable] = set()
        self._outermost: Any = None
        self._wait = ExitStack()
        self._heed: Callable[[], None] = lambda: None

    def on_start(self, event: Any) -> None:
        if self._outermost is not None:
            self._heed()
        elif event.data["dispatcher"].py_func in self.kernels:
            self._outermost = event.data
            self._wait.enter_context(progress("Compiling for this computer, this once"))
            self._heed = self._wait.enter_context(holding_ctrl_c())

    def on_end(self, event: Any) -> None:
        if event.data is self._outermost:
            self._outermost = None
            self._wait.close()


_announcer = _Announcer()
event.register("numba:compile", _announcer)
