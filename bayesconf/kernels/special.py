"""The normal distribution and the logarithm, as arithmetic that the compiler can vectorise."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx, ndtri

from bayesconf._shared.graphs.compiling import cached_kernel, compiled_helper
from bayesconf._shared.graphs.exponential import exponential, logarithm

# No "nnan" or "ninf": brackets start out infinite.
OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
}
#: For what Python calls.
kernel = cached_kernel(no_cfunc_wrapper=True, **OPTIONS)
#: For what only kernels call.
helper = compiled_helper(**OPTIONS)
#: The same, if it neither makes, is handed back nor returns an array. It then need not count the
#: references to those that it is given, which is half of the work on small ones.
in_place = compiled_helper(_nrt=False, **OPTIONS)
#: Likewise, for what must vanish into the loop that calls it.
inlined = compiled_helper(_nrt=False, forceinline=True, **OPTIONS)
#: For a loop whose every pass must round alike.
strict = compiled_helper(fastmath=False, error_model="numpy")

INVERSE_ROOT_TWO_PI = 1 / math.sqrt(2 * math.pi)
#: Under 1e-150 it stops falling.
exp = exponential(order=9, limit=345.0)
log = inlined(logarithm(terms=6))


def _mills_coefficients() -> tuple[float, ...]:
    """Fit Φ(−x)/φ(x) as t times a polynomial in t = 1/(1 + x/4), to a relative 1e-9."""

    def ratio(t: np.ndarray) -> np.ndarray:
        return math.sqrt(math.pi / 2) * erfcx((4 / t - 4) / math.sqrt(2)) / t

    return tuple(
        Chebyshev.interpolate(ratio, 12, domain=[0, 1]).convert(kind=Polynomial).coef[::-1]
    )


def _score_coefficients() -> tuple[float, ...]:
    """Fit t + Φ⁻¹(q) as a polynomial in 1/t, where t = √(−2 log q), to 1e-8."""

    def excess(x: np.ndarray) -> np.ndarray:
        return 1 / x + ndtri(np.exp(-0.5 / x**2))

    ends = 1 / np.sqrt(-2 * np.log([RAREST, 0.5]))
    return tuple(Chebyshev.interpolate(excess, 11, ends).convert(kind=Polynomial).coef[::-1])


#: `normal_score` takes any rarer tail as this.
RAREST = 1e-9
_MILLS, _SCORE = _mills_coefficients(), _score_coefficients()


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


@inlined
def normal_score(below: float) -> float:
    """Return Φ⁻¹ of a probability."""
    t = math.sqrt(-2 * log(max(min(below, 1 - below), RAREST)))
    x, series = 1 / t, 0.0
    for place in range(len(_SCORE)):
        series = series * x + _SCORE[place]
    return series - t if below < 0.5 else t - series


@kernel
def normal_above(z: float, lower: float) -> float:
    """Turn a standard normal draw into one that is truncated below at ``lower``."""
    tail = max(normal_tail(z)[0] * normal_tail(lower)[0], 1e-140)
    smaller = max(min(tail, 1 - tail), 1e-140)
    x = math.sqrt(-2 * math.log(2 * smaller)) * 0.85
    for _ in range(4):  # Newton's steps on the log of the tail, which is concave.
        beyond, density = normal_tail(x)
        x += math.log(beyond / smaller) * beyond / density
    return x if tail < 0.5 else -x
