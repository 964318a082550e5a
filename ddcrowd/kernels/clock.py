"""How coarse the clock was, judged from tied times."""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel

# The next tick of the same clock holds at least this share as many times. Stray times from a finer
# clock hold far fewer.
COMPARABLE = 0.2


@kernel
def tick_widths(times: ndarray, counts: ndarray, worker: ndarray, shortest: float) -> ndarray:
    """Return the distance from each tied time to that worker's nearest one of comparable count.

    The times are distinct, and sorted within each worker. A width is at most the time itself, or
    the ``shortest`` positive time for a zero; and it is zero for a positive time without ties.
    """
    widths = np.zeros(times.size)
    for i in range(times.size):
        if counts[i] > 1 or times[i] == 0:
            widths[i] = max(times[i], shortest)
            for step in (-1, 1):
                j = i + step
                while 0 <= j < times.size and worker[j] == worker[i]:
                    if counts[j] >= COMPARABLE * counts[i]:
                        gap = abs(times[j] - times[i])
                        widths[i] = gap if times[i] == 0 else min(widths[i], gap)
                        break
                    j += step
    return widths
