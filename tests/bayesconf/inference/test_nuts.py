import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayesconf.inference.nuts import Preconditioner, Tuning, run_chain


def test_a_chain_has_the_moments_of_a_skewed_and_slanted_density():
    mix, shape = np.array([[1.0, 0.9], [0.0, 0.05]]), np.array([3.0, 20.0])

    def log_density(point):  # Of mix @ x, where x holds the logs of two gamma variables.
        x = np.linalg.solve(mix, point)
        return shape @ x - np.exp(x).sum(), np.linalg.solve(mix.T, shape - np.exp(x))

    preconditioner = Preconditioner.at_mode(log_density, np.zeros(2))
    np.testing.assert_allclose(preconditioner.centre, mix @ np.log(shape), atol=1e-3)
    points, statistics, _ = run_chain(
        log_density, preconditioner, Tuning(200, 0.8), 1_500, np.random.default_rng(0)
    )
    x = np.linalg.solve(mix, points.T)
    scores = (x - special.digamma(shape)[:, None]) / special.polygamma(1, shape)[:, None] ** 0.5
    for moment in (*scores, *(scores**2 - 1)):
        assert abs(moment.mean()) < 4 * array_stats.mcse(moment[None], method="mean")
    assert not statistics["diverging"].any() and statistics["n_steps"].mean() < 8


def test_a_paused_chain_goes_on_as_if_it_had_not_stopped():
    def chain(tune, draws, paused=None):
        given = lambda x: (-(x**4).sum(), -4 * x**3), Preconditioner(np.zeros(2), np.eye(2))
        return run_chain(*given, Tuning(tune, 0.8), draws, np.random.default_rng(tune), paused)

    first, _, paused = chain(120, 20)
    np.testing.assert_allclose(np.vstack([first, chain(0, 20, paused)[0]]), chain(120, 40)[0])


def test_a_least_step_keeps_a_rough_gradient_cheap_and_the_draws_right():
    def chain(least):
        given = lambda x: (-x @ x / 2, 0.5 - x), Preconditioner(np.zeros(4), np.eye(4))
        return run_chain(*given, Tuning(150, 0.8, least), 600, np.random.default_rng(0))

    (points, held, _), (_, free, _) = chain(0.2), chain(0.0)
    assert held["n_steps"].mean() < 20 < 40 < free["n_steps"].mean()
    assert set(held["step_size"]) == {0.2} and free["step_size"].max() < 0.2
    for moment in (*points.T, *(points.T**2 - 1)):
        assert array_stats.ess(moment[None]) > 50
        assert abs(moment.mean()) < 4 * array_stats.mcse(moment[None], method="mean")
