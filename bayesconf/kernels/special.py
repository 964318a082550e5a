"""The exponential and the normal distribution, as arithmetic that the compiler can vectorise.

A call to the C library's ``exp`` or ``erfc`` keeps a loop scalar, and those calls are nearly all
of the likelihood's work.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

# No "nnan" or "ninf": brackets start out infinite.
OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
}
kernel = njit(cache=True, **OPTIONS)
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined = njit(forceinline=True, **_NO_WRAPPERS, **OPTIONS)

INVERSE_ROOT_TWO_PI = 1 / math.sqrt(2 * math.pi)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))


def _mills_coefficients() -> tuple[float, ...]:
    """Fit Φ(−x)/φ(x) as t times a polynomial in t = 1/(1 + x/4), to a relative 1e-9."""

    def ratio(t: np.ndarray) -> np.ndarray:
        return math.sqrt(math.pi / 2) * erfcx((4 / t - 4) / math.sqrt(2)) / t

    return tuple(
        Chebyshev.interpolate(ratio, 12, domain=[0, 1]).convert(kind=Polynomial).coef[::-1]
    )


_MILLS = _mills_coefficients()


@inlined
def exp(x: float) -> float:
    """Return exp(x) to a relative 1e-11 for x below 700. Under 1e-150 it stops falling."""
    x = max(x, -345.0)  # Products of two results must stay clear of slow subnormal numbers.
    doublings = np.floor(x * 1.4426950408889634 + 0.5)
    rest = x - doublings * 0.6931471805599453
    series = 0.0
    for place in range(len(_TAYLOR)):
        series = series * rest + _TAYLOR[place]
    return series * np.int64((np.int64(np.int32(doublings)) + 1023) << 52).view(np.float64)


@inlined
def normal_density(x: float) -> float:
    return INVERSE_ROOT_TWO_PI * exp(-0.5 * x * x)


@inlined
def normal_tail(x: float) -> tuple[float, float]:
    """Return P(Z > x) and the density at x, for a standard normal Z."""
    density = normal_density(x)
    t = 1 / (1 + 0.25 * abs(x))
    series = 0.0
    for place in range(len(_MILLS)):
        series = series * t + _MILLS[place]
    beyond = density * t * series
    return (beyond if x > 0 else 1 - beyond), density
