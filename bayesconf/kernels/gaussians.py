"""Arithmetic on small Gaussians, for expectation propagation.

A Gaussian is one array, with its vector as the last column: [P | h] in natural parameters, which
add where Gaussians multiply, or [V | m] in moments. Up to a constant, its log integral is

    Φ = ½ (hᵀP⁻¹h − log |P|) = ½ (mᵀV⁻¹m + log |V|).

A mixture has its components on the last axis, so that one instruction serves several.
"""

import math

import numpy as np

from bayesconf.kernels.special import helper, inlined

#: The components of a cell's likelihood. The compiler must know how many, to unroll their loops.
COMPONENTS = 8


@helper
def invert(gaussian: np.ndarray) -> tuple[float, float]:
    """Turn [A | x] into [A⁻¹ | A⁻¹x] in place, and return ½ xᵀA⁻¹x and ½ log |A|.

    This is Gauss-Jordan elimination. Those two numbers mean nothing unless A is positive definite.
    """
    size, square, determinant = len(gaussian), 0.0, 1.0
    for pivot in range(size):
        inverse = 1 / gaussian[pivot, pivot]
        square += gaussian[pivot, size] ** 2 * inverse
        determinant *= gaussian[pivot, pivot]
        gaussian[pivot, pivot] = 1.0
        for j in range(size + 1):
            gaussian[pivot, j] *= inverse
        for i in range(size):
            if i != pivot:
                factor, gaussian[i, pivot] = gaussian[i, pivot], 0.0
                for j in range(size + 1):
                    gaussian[i, j] -= factor * gaussian[pivot, j]
    return 0.5 * square, 0.5 * math.log(determinant)


@inlined
def add(total: np.ndarray, first: np.ndarray, factor: float, second: np.ndarray) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] = first[i, j] + factor * second[i, j]


@inlined
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = source[i, j]


@inlined
def multiply(product: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Fill in the product of a Gaussian's square part and a matrix."""
    for i in range(len(left)):
        for j in range(product.shape[1]):
            product[i, j] = left[i, 0] * right[0, j]
        for inner in range(1, len(left)):
            factor = left[i, inner]
            for j in range(product.shape[1]):
                product[i, j] += factor * right[inner, j]


@inlined
def _invert_each(parts: np.ndarray, work: np.ndarray) -> None:
    """Do `invert` for each component. ``work`` gets xᵀA⁻¹x in its first row, and |A| next.

    A component that is not positive definite becomes NaN.
    """
    size = len(parts)
    for k in range(COMPONENTS):
        work[0, k], work[1, k] = 0.0, 1.0
    for pivot in range(size):
        for k in range(COMPONENTS):
            here = parts[pivot, pivot, k]
            work[2, k] = 1 / here if here > 0 else math.nan
            work[0, k] += parts[pivot, size, k] ** 2 * work[2, k]
            work[1, k] *= here
            parts[pivot, pivot, k] = 1.0
        for j in range(size + 1):
            for k in range(COMPONENTS):
                parts[pivot, j, k] *= work[2, k]
        for i in range(size):
            if i != pivot:
                for k in range(COMPONENTS):
                    work[2, k], parts[i, pivot, k] = parts[i, pivot, k], 0.0
                for j in range(size + 1):
                    for k in range(COMPONENTS):
                        parts[i, j, k] -= work[2, k] * parts[pivot, j, k]


@helper
def tilt(
    cavity: np.ndarray,
    log_constants: np.ndarray,
    components: np.ndarray,
    parts: np.ndarray,
    work: np.ndarray,
    tilted: np.ndarray,
) -> float:
    """Multiply the cavity by a cell's likelihood, and return the product's log integral, or NaN.

    The product is a mixture of ``parts``, whose shares end in the first row of ``work``. Its
    moments go in ``tilted``.
    """
    size, highest, total = len(cavity), -math.inf, 0.0
    for i in range(size):
        for j in range(size + 1):
            natural = cavity[i, j]
            for k in range(COMPONENTS):
                parts[i, j, k] = natural + components[i, j, k]
    _invert_each(parts, work)
    for k in range(COMPONENTS):
        work[0, k] = log_constants[k] + 0.5 * work[0, k]
        highest = max(highest, work[0, k])
    for k in range(COMPONENTS):
        work[0, k] = math.exp(work[0, k] - highest) / math.sqrt(work[1, k])
        total += work[0, k]
    for k in range(COMPONENTS):
        work[0, k] /= total
    for i in range(size):
        mean = 0.0
        for k in range(COMPONENTS):
            mean += work[0, k] * parts[i, size, k]
        tilted[i, size] = mean
        for j in range(i + 1):  # The parts' means add their own spread.
            covariance = 0.0
            for k in range(COMPONENTS):
                apart = (parts[i, size, k] - mean) * (parts[j, size, k] - tilted[j, size])
                covariance += work[0, k] * (parts[i, j, k] + apart)
            tilted[i, j] = tilted[j, i] = covariance
    return highest + math.log(total)


@helper
def draw(moments: np.ndarray, normals: np.ndarray) -> None:
    """Turn [V | m] into [0 | a draw] in place, one coordinate after another."""
    size = len(moments)
    for pivot in range(size):
        variance = max(moments[pivot, pivot], 1e-300)
        step = normals[pivot] * math.sqrt(variance)
        for i in range(size - 1, pivot - 1, -1):
            slope = moments[i, pivot] / variance
            moments[i, size] += slope * step
            for j in range(pivot, size):
                moments[i, j] -= slope * moments[pivot, j]
    for i in range(size):
        for j in range(size):
            moments[i, j] = 0.0
