"""Joint draws of the coefficients of a sparse regression, about a fitted mean.

ADVI takes the coefficients one at a time, so it cannot say how unsure a long chain of differences
is. A perturbed gradient g moves the mode by H⁻¹g, where H is the information. If g has the variance
H, those moves are Laplace's approximation (Papandreou and Yuille 2010). If it also has the variance
that dependent observations add, they have the sandwich covariance (Liang and Zeger 1986).
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

#: Up to so many coefficients, matrices are dense.
DENSE = 1_500
#: The conjugate gradients end at this relative residual, or after so many steps.
RESIDUAL, MOST_STEPS = 1e-3, 2_000
#: Noise is drawn about this many numbers at a time.
NUMBERS = 4_000_000


def deviations(
    information: sparse.sparray, roots: list[sparse.sparray], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return mirrored draws of H⁻¹g, one a row, where g's variance is the sum of each RᵀR."""
    size, half = information.shape[0], count // 2
    if size <= DENSE:
        noise = np.linalg.cholesky(
            np.sum([(x.T @ x).toarray() for x in roots], axis=0)
        ) @ rng.standard_normal((size, half))
    else:
        rows, step = sparse.vstack(roots, "csr"), NUMBERS // half
        parts = (rows[start : start + step] for start in range(0, rows.shape[0], step))
        each = (x.T @ rng.standard_normal((x.shape[0], half), np.float32) for x in parts)
        noise = sum(each, np.zeros((size, half)))
    found = solve(sparse.csr_array(information), noise)
    return np.vstack([found.T, -found.T])


def solve(matrix: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """Solve for all the columns at once, by preconditioned conjugate gradients if large.

    SciPy's takes one column at a time, which reads the matrix hundreds of times as often.
    """
    if len(columns) <= DENSE:
        return cho_solve(cho_factor(matrix.toarray()), columns)
    scale, found, residual = 1 / matrix.diagonal()[:, None], 0 * columns, columns.copy()
    direction = scale * residual
    first = size = (residual * direction).sum(axis=0)
    for _ in range(MOST_STEPS):
        pushed = matrix @ direction
        step = size / (direction * pushed).sum(axis=0)
        found += step * direction
        residual -= step * pushed
        last, size = size, (scale * residual**2).sum(axis=0)
        if (size <= RESIDUAL**2 * first).all():
            break
        direction = scale * residual + size / last * direction
    return found
