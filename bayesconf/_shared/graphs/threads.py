"""Linear algebra on one thread.

A fit's matrices are small, and NumPy's threads and SciPy's then fight for the cores, which can take
five times as long. On one thread, sums also round alike in every process.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

import scipy.linalg  # noqa: F401 (Its library must be loaded before the libraries are listed.)
from threadpoolctl import ThreadpoolController

_threads = cache(ThreadpoolController)
#: The limit on threads is the whole process's, and a Dask worker's threads would share it.
_one_at_a_time = RLock()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Run a fit alone."""
    with _one_at_a_time, _threads().limit(limits=1):
        yield
