"""exp and log as plain arithmetic, good to about 1e-14.

A loop that calls the C library's cannot use the processor's vector instructions. With these it
can, which makes both likelihoods several times faster.
"""

import math

import numpy as np
from numba import njit

LOG_2 = math.log(2)
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
ATANH_SERIES = tuple(2 / n for n in range(17, 0, -2))
# exp is flat beyond this, so that products of a few results neither overflow nor go subnormal.
LIMIT = 200.0


@njit(cache=True, fastmath={"contract"}, forceinline=True)
def exp(x: float) -> float:
    """Return exp(x), as 2ⁿ exp(r) with small r. ``x`` is clipped to ±200."""
    x = min(max(x, -LIMIT), LIMIT)
    n = np.floor(x * (1 / LOG_2) + 0.5)
    r, series = x - n * LOG_2, 0.0
    for coefficient in EXP_SERIES:
        series = series * r + coefficient
    return series * np.int64((np.int32(n) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)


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
