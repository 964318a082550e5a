"""A rough approximation of a posterior, by Fisher's scoring on finite differences.

The information is the outer product of the observations' scores (Berndt et al., 1974), so a step
takes two points a dimension, where a Hessian would take two for each pair.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import pchip_interpolate
from scipy.special import ndtr

#: Returns the log prior at some points, and each observation's log likelihood at each.
type Pointwise = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

#: Differences span this many SDs each way, and no step goes further than so many of the start's.
DIFFERENCE, LONGEST = 0.5, 2.0
#: These parts of each step are tried. The search ends when one gains fewer nats than this.
LENGTHS, ENOUGH, MOST_STEPS = 2.0 ** np.arange(1, -7, -1), 0.3, 30
#: The density is followed along each axis to these numbers of SDs.
PLACES = np.array([-12, -6, -3, -1.5, -0.5, 0.5, 1.5, 3, 6, 12])


def near_posterior(pointwise: Pointwise, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return points from about the posterior, given as many that are spread at least as widely.

    They are normal scores about the mode. Each coordinate then takes the skew and the tails that
    the density has along its own axis.
    """
    mode, information = _mode(pointwise, start)
    size, along = len(mode), information.diagonal() ** -0.5
    offsets = (np.diag(along)[:, None] * PLACES[:, None]).reshape(-1, size)
    prior, each = pointwise(mode + offsets)
    heights = np.nan_to_num(prior + each.sum(axis=1), nan=-np.inf).reshape(size, -1)
    covariance = np.linalg.inv(information)
    sds = np.sqrt(covariance.diagonal())
    scores = rng.multivariate_normal(0 * mode, covariance / sds / sds[:, None], len(start))
    fine = np.linspace(PLACES[0], PLACES[-1], 400)
    for place, height in enumerate(heights):
        below = np.exp(pchip_interpolate(PLACES, (height - height.max()).clip(-30), fine)).cumsum()
        scores[:, place] = np.interp(ndtr(scores[:, place]), below / below[-1], fine)
    return mode + scores * sds


def _mode(pointwise: Pointwise, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mode, and the information there."""
    point, widest = np.median(start, axis=0), start.std(axis=0)
    size, sds = len(point), widest / 10
    for _ in range(MOST_STEPS):
        steps = DIFFERENCE * sds
        prior, each = pointwise(
            point + np.vstack([np.zeros(size), np.diag(steps), -np.diag(steps)])
        )
        heights = prior + each.sum(axis=1)
        above, below = heights[1 : size + 1], heights[size + 1 :]
        scores = (each[1 : size + 1] - each[size + 1 :]) / (2 * steps[:, None])
        information = np.cov(scores, ddof=0) * scores.shape[1]
        # The scores miss the prior's curvature, and that of a response which was never given.
        curvature = np.maximum((2 * heights[0] - above - below) / steps**2, widest**-2)
        information += np.diag(np.maximum(curvature - information.diagonal(), widest**-2 / 2))
        covariance, sds = np.linalg.inv(information), information.diagonal() ** -0.5
        step = covariance @ ((above - below) / (2 * steps))
        tried = point + LENGTHS[:, None] * step / max(np.abs(step / widest).max() / LONGEST, 1)
        prior, each = pointwise(tried)
        gains = np.nan_to_num(prior + each.sum(axis=1) - heights[0], nan=-np.inf)
        point = tried[gains.argmax()] if gains.max() > 0 else point
        if gains.max() < ENOUGH:
            break
    return point, information
