"""First passage of a Wiener process through the boundaries at ±1.

A process with drift μ and diffusion σ is, on the clock ``u = σ² t``, one with unit noise and
drift ``a = μ / σ²``. Everything here is in those standard units, and is for the boundary at +1,
which lies ``distance`` from the start. For the other, negate ``a`` and take ``2 - distance``.

References
----------
Navarro and Fuss (2009), Fast and accurate calculations for first-passage times in Wiener
diffusion models. Journal of Mathematical Psychology 53, 222-230.
"""

import math

from bayesconf._shared.graphs.compiling import compiled_helper
from bayesconf._shared.graphs.exponential import exponential

exp = exponential(order=11, limit=200.0)
inlined = compiled_helper(error_model="numpy", fastmath={"contract"}, forceinline=True)

# The short-time and the long-time series meet here. The terms that they omit are under 1e-10 of the
# first, and under 1e-15 from a start in the middle.
CROSSOVER = 2 / math.pi
DECAY = math.pi**2 / 8
# Taylor's series in x², of cos(x) and of sin(x) / x. They are good to 1e-16 within ±π/2.
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))


@inlined
def _cos_sin(x: float) -> tuple[float, float]:
    """Return the cosine and the sine of an angle within ±π/2, as arithmetic that vectorises."""
    cosine = sine = 0.0
    for place in range(len(_SINE)):
        cosine, sine = cosine * (x * x) + _COSINE[place], sine * (x * x) + _SINE[place]
    return cosine, sine * x


@inlined
def driftless(u: float, distance: float) -> tuple[float, float, float]:
    """Return the density without drift as factor × exp(exponent), and its log's slope."""
    early, rate, rest = u < CROSSOVER, 1 / u, 2 - distance
    # From the middle these two are one, and the compiler then computes it once.
    far = exp(-4 * rest * rate if early else -DECAY * u)
    near = exp(-4 * distance * rate if early else -DECAY * u)

    # Early, the start's images in the two boundaries.
    first = (distance - 4) * far
    second = (distance + 4) * far * near * near
    third = (distance - 8) * (far * far * near) ** 2
    images = distance + first + second + third
    rise = rest * first + (2 + distance) * second + (8 - 2 * distance) * third

    # Late, the modes of the interval. The kth has k sin(kθ) far^(k² - 1).
    sine, cosine = _cos_sin((1 - distance) * math.pi / 2)
    square, cube = cosine * cosine, far**3
    eighth = cube * cube * far * far
    two, three = 4 * cosine * cube, 3 * (4 * square - 1) * eighth
    four = 16 * cosine * (2 * square - 1) * eighth * cube * cube * far
    five = 5 * (4 * square * (4 * square - 3) + 1) * eighth**3
    modes, fall = 1 + two + three + four + five, 3 * two + 8 * three + 15 * four + 24 * five

    series = images if early else modes
    factor = rate * math.sqrt(rate * (0.5 / math.pi)) if early else sine * math.pi / 4
    exponent = -distance * distance * rate / 2 if early else -DECAY * u
    slope = rate * (distance * distance * rate - 3) / 2 if early else -DECAY
    change = 4 * rate * rate * rise if early else -DECAY * fall
    return factor * series, exponent, slope + change / series


@inlined
def tilt(u: float, a: float, variance: float, distance: float) -> tuple[float, float]:
    """Return ``shrink`` and ``exponent`` for a drift of N(a, variance).

    It multiplies the driftless density by √shrink × exp(exponent).
    """
    shrink = 1 / (1 + variance * u)
    return shrink, (distance * (distance * variance + 2 * a) - a * a * u) * shrink / 2


@inlined
def passage(u: float, a: float, variance: float) -> tuple[float, float, float, float, float]:
    """Return the density at time ``u`` from a start at 0, for a drift of N(a, variance).

    The density is ``factor * exp(exponent)``, which keeps its logarithm finite at very short
    and very long times. Returns those two, then the logarithm's derivative in each argument.
    """
    factor, exponent, d_u = driftless(u, 1.0)
    shrink, tilted = tilt(u, a, variance, 1.0)
    seen = (a + variance) * shrink
    d_u -= (seen * seen + variance * shrink) / 2
    d_a = (1 - a * u) * shrink
    return factor * math.sqrt(shrink), exponent + tilted, d_u, d_a, (d_a * d_a - u * shrink) / 2
