"""The exponential and the logarithm as plain arithmetic, for both packages' kernels.

A loop that calls the C library's ``exp`` cannot use the processor's vector instructions. With this
one it can, which makes the likelihoods several times faster.
"""

import math
from collections.abc import Callable

import numpy as np

from bayesconf._shared.graphs.compiling import compiled_helper

LOG_2 = math.log(2)
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023


def exponential(order: int, limit: float) -> Callable[[float], float]:
    """Return an exp to be inlined in kernels: 2ⁿ times a Taylor series of this order.

    Its argument is clipped to ±``limit``, so that products of results neither overflow nor become
    subnormal, which is slow. The relative error is 1e-11 at order 9, and 1e-14 at order 11.
    """
    taylor = tuple(1 / math.factorial(power) for power in range(order, -1, -1))

    @compiled_helper(fastmath={"contract"}, forceinline=True)
    def exp(x: float) -> float:
        x = min(max(x, -limit), limit)
        n = np.floor(x * (1 / LOG_2) + 0.5)
        rest, series = x - n * LOG_2, 0.0
        for place in range(len(taylor)):
            series = series * rest + taylor[place]
        return series * np.int64((np.int32(n) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)

    return exp


def logarithm(terms: int) -> Callable[[float], float]:
    """Return a log of positive finite numbers, to be compiled: n log 2, plus a series in the rest.

    The error is 1e-10 with 6 terms, and 1e-14 with 9.
    """
    artanh = tuple(2 / (2 * power + 1) for power in range(terms - 1, -1, -1))
    root_half = int(np.float64(0.5**0.5).view(np.int64))

    def log(x: float) -> float:
        bits = np.float64(x).view(np.int64)
        n = (bits - root_half) >> MANTISSA_BITS
        rest = np.int64(bits - (n << MANTISSA_BITS)).view(np.float64)
        s, series = (rest - 1) / (rest + 1), 0.0
        for place in range(len(artanh)):
            series = series * (s * s) + artanh[place]
        return np.int32(n) * LOG_2 + s * series

    return log
