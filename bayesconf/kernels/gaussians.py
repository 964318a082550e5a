"""Arithmetic on small Gaussians, for expectation propagation.

A Gaussian is one array, with its vector as the last column: [P | h] in natural parameters, which
add where Gaussians multiply, or [V | m] in moments. Up to a constant, its log integral is

    Φ = ½ (hᵀP⁻¹h − log |P|) = ½ (mᵀV⁻¹m + log |V|).

Every number is `Lanes`, with one for each of several people.
"""

import math

import numpy as np

from bayesconf.kernels.lanes import Lanes, exp, larger, log, sqrt, where
from bayesconf.kernels.special import in_place

#: The components of a cell's likelihood.
COMPONENTS = 8


@in_place
def invert(gaussian: np.ndarray) -> tuple[Lanes, Lanes, Lanes]:
    """Turn [A | x] into [A⁻¹ | A⁻¹x] in place. Return xᵀA⁻¹x, |A|, and whether A is definite.

    This is Gauss-Jordan elimination.
    """
    size, square, determinant, definite = len(gaussian), 0.0, 1.0, 1.0
    for pivot in range(size):
        here, last = gaussian[pivot, pivot], gaussian[pivot, size]
        inverse, gaussian[pivot, pivot] = 1.0 / here, 1.0
        square += last * last * inverse
        determinant, definite = determinant * here, definite * (here > 0.0)
        for j in range(size + 1):
            gaussian[pivot, j] *= inverse
        for i in range(size):
            if i != pivot:
                factor, gaussian[i, pivot] = gaussian[i, pivot], 0.0
                for j in range(size + 1):
                    gaussian[i, j] -= factor * gaussian[pivot, j]
    return square, determinant, definite


@in_place
def to_natural(natural: np.ndarray, moments: np.ndarray) -> Lanes:
    """Fill in the natural parameters of a Gaussian, and return its Φ."""
    add(natural, moments, 0.0, moments)
    square, determinant, _ = invert(natural)
    return 0.5 * (square + log(determinant))


@in_place
def add(total: np.ndarray, first: np.ndarray, factor: float, second: np.ndarray) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] = first[i, j] + factor * second[i, j]


@in_place
def replace(target: np.ndarray, chosen: Lanes, source: np.ndarray) -> None:
    """Copy a matrix, for the people who are chosen."""
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = where(chosen, source[i, j], target[i, j])


@in_place
def clear(matrix: np.ndarray) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@in_place
def multiply(product: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Fill in the product of a Gaussian's square part and a matrix."""
    for i in range(len(left)):
        for j in range(product.shape[1]):
            total = left[i, 0] * right[0, j]
            for inner in range(1, len(left)):
                total += left[i, inner] * right[inner, j]
            product[i, j] = total


@in_place
def tilt(
    cavity: np.ndarray,
    log_constants: np.ndarray,
    components: np.ndarray,
    parts: np.ndarray,
    work: np.ndarray,
) -> Lanes:
    """Multiply the cavity by a cell's likelihood, and return the product's log integral, or NaN.

    The product is a mixture of ``parts``, in moments. Their shares end in ``work[0]``.
    """
    shares, roots, highest, total = work[0], work[1], -math.inf, 0.0
    for k in range(COMPONENTS):
        add(parts[k], cavity, 1.0, components[k])
        square, determinant, definite = invert(parts[k])
        shares[k] = log_constants[k] + 0.5 * square
        roots[k], highest = where(definite, sqrt(determinant), math.nan), larger(shares[k], highest)
    for k in range(COMPONENTS):
        shares[k] = exp(shares[k] - highest) / roots[k]
        total += shares[k]
    for k in range(COMPONENTS):
        shares[k] /= total
    return highest + log(total)


@in_place
def mix(parts: np.ndarray, shares: np.ndarray, moments: np.ndarray) -> None:
    """Fill in a mixture's moments."""
    size = len(moments)
    for i in range(size):
        mean = 0.0
        for k in range(COMPONENTS):
            mean += shares[k] * parts[k, i, size]
        moments[i, size] = mean
        for j in range(i + 1):  # The parts' means add their own spread.
            covariance = 0.0
            for k in range(COMPONENTS):
                apart = (parts[k, i, size] - mean) * (parts[k, j, size] - moments[j, size])
                covariance += shares[k] * (parts[k, i, j] + apart)
            moments[i, j] = moments[j, i] = covariance


@in_place
def draw(moments: np.ndarray, normals: np.ndarray) -> None:
    """Turn [V | m] into [0 | a draw] in place, one coordinate after another."""
    size = len(moments)
    for pivot in range(size):
        variance = where(moments[pivot, pivot], moments[pivot, pivot], 1e-300)
        step = normals[pivot] * sqrt(variance)
        for i in range(size - 1, pivot - 1, -1):
            slope = moments[i, pivot] / variance
            moments[i, size] += slope * step
            for j in range(pivot, size):
                moments[i, j] -= slope * moments[pivot, j]
    for i in range(size):
        for j in range(size):
            moments[i, j] = 0.0
