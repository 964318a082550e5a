"""exp and log as arithmetic that the compiler can vectorise, good to about 1e-14."""

import numpy as np
from numba import njit

from bayesconf._shared.exponential import LOG_2, MANTISSA_BITS, exponential

ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
ATANH_SERIES = tuple(2 / n for n in range(17, 0, -2))
#: exp is flat beyond this.
LIMIT = 200.0
exp = exponential(order=11, limit=LIMIT)


@njit(cache=True, fastmath={"contract"}, forceinline=True, error_model="numpy")
def log(x: float) -> float:
    """Return log(x) for a positive finite ``x``, as n log 2 + log m with m near 1."""
    bits = np.float64(x).view(np.int64)
    n = (bits - ROOT_HALF) >> MANTISSA_BITS
    m = np.int64(bits - (n << MANTISSA_BITS)).view(np.float64)
    s, series = (m - 1) / (m + 1), 0.0
    for coefficient in ATANH_SERIES:
        series = series * (s * s) + coefficient
    return np.int32(n) * LOG_2 + s * series
