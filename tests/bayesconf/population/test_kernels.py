"""Expectation propagation against the exact sum over every combination of components."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax

from bayesconf.fitting.population.draws import draw_cells
from bayesconf.kernels.gaussians import COMPONENTS
from bayesconf.kernels.propagation import Cells, people_logp


def arguments_of(mean, covariance, log_constants, components, first=None, condition=None):
    """Return the kernels' arguments, given each parameter's covariance between conditions.

    The residual takes more than the least variance, so that the rest is not positive definite.
    """
    (cells, size), count = mean.shape, covariance.shape[1]
    residual = 1.2 * np.linalg.eigvalsh(covariance)[:, 0]
    shared = block_diag(*(covariance - residual[:, None, None] * np.eye(count)))
    loadings = np.tile(np.eye(count)[range(cells) if condition is None else condition], size)
    served, same = np.repeat(range(size), count), np.arange(COMPONENTS) % log_constants.shape[1]
    mixture = (log_constants - np.log(np.bincount(same)))[:, same], components[:, same]
    laid_out = Cells.of(np.array(first or [0, cells]), served, loadings, *mixture)
    return mean, shared, residual, *laid_out


def drawn(arguments, rng):
    return draw_cells(*arguments[:3], Cells(*arguments[3:]), rng)


def person(seed, cells, size, count):
    """Return a prior and overlapping components for one person."""
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(size, cells, cells + 2)) * 0.3 + 0.2
    shapes = rng.normal(size=(cells, count, size, size + 3))
    curvatures, peaks = shapes @ shapes.mT, rng.normal(0, 0.35, (cells, count, size, 1))
    heights = rng.normal(size=(cells, count))
    log_constants = heights - 0.5 * (peaks.mT @ curvatures @ peaks)[..., 0, 0]
    components = np.concatenate([curvatures, curvatures @ peaks], axis=-1)
    return rng.normal(0, 0.3, (cells, size)), roots @ roots.mT, log_constants, components


def two_cells(peaks, curvatures, tops, correlation):
    """Return a person whose two cells have one parameter, and two peaks each."""
    components = np.stack([curvatures, curvatures * peaks], axis=-1)[:, :, None]
    covariance = 4 * np.array([[[1, correlation], [correlation, 1]]])
    return np.zeros((2, 1)), covariance, tops - 0.5 * curvatures * peaks**2, components


def logp(*one):
    return people_logp(*arguments_of(*one))[0]


def exact(mean, covariance, log_constants, components):
    """Return the log likelihood, and the posterior's mean and covariance."""
    cells, size = mean.shape
    prior = np.einsum("dab,de->adbe", covariance, np.eye(size)).reshape(mean.size, -1)
    precision, logs, means, squares = np.linalg.inv(prior), [], [], []
    for chosen in product(range(log_constants.shape[1]), repeat=cells):
        own = components[range(cells), chosen]
        after = np.linalg.inv(precision + block_diag(*own[..., :-1]))
        slope = precision @ mean.ravel() + own[..., -1].ravel()
        log = slope @ after @ slope - mean.ravel() @ precision @ mean.ravel()
        log += np.linalg.slogdet(after @ precision).logabsdet
        logs.append(log_constants[range(cells), chosen].sum() + log / 2)
        means.append(after @ slope)
        squares.append(after + np.outer(means[-1], means[-1]))
    centre = softmax(logs) @ np.array(means)
    spread = np.tensordot(softmax(logs), squares, 1) - np.outer(centre, centre)
    return logsumexp(logs), centre, spread


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 5), st.booleans())
def test_it_is_exact_with_one_cell_or_one_component(seed, size, many, one_cell):
    one = person(seed, 1, size, many) if one_cell else person(seed, many, size, 1)
    assert logp(*one) == pytest.approx(exact(*one)[0], abs=1e-8)


@given(st.integers(0, 999), st.integers(2, 3), st.integers(1, 3))
def test_it_is_within_a_hundredth_of_the_exact_sum(seed, cells, size):
    one = person(seed, cells, size, 4)
    assert logp(*one) == pytest.approx(exact(*one)[0], abs=0.01)


def test_people_add_and_may_lack_conditions():
    mean, covariance, log_constants, components = both = person(0, 3, 2, 3)
    where = np.array([0, 2, 1])  # One person did conditions 0 and 2, and the other only 1.
    apart = [
        exact(mean[x], covariance[:, where[x]][..., where[x]], log_constants[x], components[x])[0]
        for x in (slice(2), slice(2, 3))
    ]
    assert logp(*both, [0, 2, 3], where) == pytest.approx(sum(apart), abs=0.01)


def test_a_persons_likelihood_does_not_depend_on_who_is_beside_them():
    """Among these are people with one cell, and people whose passes never settle."""
    rng, sizes = np.random.default_rng(0), [1, 2, 2] * 65
    people = [
        two_cells(*rng.normal(0, 2, (1, 2, 2)), rng.lognormal(1, 2, (2, 2)), 0, 0.98) for _ in sizes
    ]
    covariance = people[0][1]
    people = [[one[at][:size] for at in (0, 2, 3)] for one, size in zip(people, sizes, strict=True)]
    alone = [people_logp(*arguments_of(x, covariance, *rest)) for x, *rest in people]
    mean, *mixtures = map(np.concatenate, zip(*people, strict=True))
    conditions = np.concatenate([np.arange(x) for x in sizes])
    arguments = arguments_of(mean, covariance, *mixtures, [0, *np.cumsum(sizes)], conditions)
    assert drawn(arguments, rng)[1]["first_pass"] > 0
    for at, (together, join) in enumerate(
        zip(people_logp(*arguments), (sum, np.concatenate, sum, sum), strict=True)
    ):
        assert together == pytest.approx(join([x[at] for x in alone]), rel=1e-6, abs=1e-6)


def test_one_person_with_many_cells_adds_only_their_own_turns():
    first = np.cumsum([0, *[2] * 100, 60, *[2] * 99])
    assert len(Cells.of(first, np.zeros(1, int), *np.zeros((3, first[-1], 1))).row) == 60 + 2 * 24


def test_the_gradients_are_the_slopes_of_its_value():
    mean, shared, residual, row, loadings, *data = arguments_of(*person(1, 3, 2, 4))
    data, served = (row, loadings + 0.2, *data), data[2]

    def value(x):
        on_mean, change, on_residual = np.split(x, np.cumsum([mean.size, shared.size]))
        change = change.reshape(shared.shape) * (served[:, None] == served)
        moved = mean + on_mean.reshape(mean.shape), shared + (change + change.T) / 2
        return people_logp(*moved, residual + on_residual, *data)[0]

    slopes = np.concatenate(people_logp(mean, shared, residual, *data)[1:4], axis=None)
    assert slopes == pytest.approx(approx_fprime(0 * slopes, value, 1e-6), abs=4e-3)


def test_people_are_drawn_from_their_exact_posterior():
    one, rng, count = person(2, 3, 2, 4), np.random.default_rng(0), 8_000
    (_, centre, spread), arguments = exact(*one), arguments_of(*one)
    draws = [drawn(arguments, rng)[0] for _ in range(count)]
    scores = np.linalg.solve(np.linalg.cholesky(spread), (np.reshape(draws, (-1, 6)) - centre).T)
    assert np.abs(scores.mean(axis=1)).max() < 4 / count**0.5
    assert np.abs(np.cov(scores) - np.eye(6)).max() < 4 * (2 / count) ** 0.5


@pytest.mark.parametrize("correlation", [0.9, 0.99])
def test_a_cell_with_two_peaks_leaves_no_hole_in_the_density(correlation):
    """The second cell widens the posterior, so without the first it would have no integral."""
    peaks, curvatures = np.array([[0, 0], [-1.5, 1.5]]), np.array([[0.01, 4.0], [9.0, 9.0]])
    one = two_cells(peaks, curvatures, np.array([[-6, 0], [0, 0]]), correlation)
    found = people_logp(*arguments_of(*one))
    assert all(np.isfinite(x).all() for x in found)
    assert found[0] == pytest.approx(exact(*one)[0], abs=0.5)
    assert np.isfinite(drawn(arguments_of(*one), np.random.default_rng(0))[0]).all()


def test_no_false_solution_gives_more_than_the_likelihoods_peaks():
    rng = np.random.default_rng(0)
    for _ in range(1_500):
        peaks, curvatures = rng.normal(0, 2, (2, 2)), rng.lognormal(0, 2, (2, 2))
        tops, correlation = rng.normal(0, 2, (2, 2)), rng.uniform(0.8, 1)
        found = people_logp(*arguments_of(*two_cells(peaks, curvatures, tops, correlation)))
        assert found[0] < logsumexp(tops, axis=1).sum() + 0.2
        assert all(np.isfinite(x).all() for x in found)


def test_settled_passes_stand_however_far_they_are_from_the_first():
    """The first cell's peaks are equal, and the others show which is true."""
    peaks, curvatures = np.array([[-2.0, 2], [2, 2], [2, 2]]), np.full((3, 2), 25.0)
    components = np.stack([curvatures, curvatures * peaks], axis=-1)[:, :, None]
    covariance = 4 * (0.99 + 0.01 * np.eye(3))[None]
    one = np.zeros((3, 1)), covariance, -0.5 * curvatures * peaks**2, components
    assert logp(*one) == pytest.approx(exact(*one)[0], abs=0.01)


def test_people_who_are_counted_have_two_peaks_and_larger_errors():
    def counted(one):
        # With its own generator, the check cannot change which people come next.
        own = np.random.default_rng(rng.normal(size=one[0].size).view(np.uint64))
        return any(drawn(arguments_of(*one), own)[1].values())

    rng, found = np.random.default_rng(0), []
    assert not any(counted(person(seed, 2, 2, 4)) for seed in range(50))
    for _ in range(1_000):
        one = two_cells(rng.normal(0, 2, (2, 2)), rng.lognormal(1, 1, (2, 2)), 0, 0.95)
        found.append((counted(one), abs(logp(*one) - exact(*one)[0])))
    astray, error = np.array(found).T
    assert error.max() < 1
    assert np.median(error[astray == 0]) < 0.01 < 0.1 < np.median(error[astray == 1])
