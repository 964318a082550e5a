"""What each task's difficulty adds to the drift of the decisions about it."""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel
from ddcrowd.kernels.elementary import exp


@kernel
def item_effects(
    states: ndarray,
    logit: ndarray,
    typical: ndarray,
    task: ndarray,
    worker: ndarray,
    k: ndarray,
    side: ndarray,
) -> tuple[ndarray, ndarray]:
    """Return the mean and variance of what each vote's item adds to μ/σ², if its class is ``k``.

    They are judged from the task's other votes: this one, right if ``side`` is +1 and wrong if
    -1, is divided out of ``states``, so that it is not counted twice. ``typical`` is 2μ/σ² on a
    typical item, by worker and class.
    """
    n_nodes = logit.shape[2]
    mean, variance = np.empty(task.size), np.empty(task.size)
    for j in range(task.size):
        odds, posterior = logit[worker[j], k[j]], states[task[j], k[j]]
        mass = first = second = 0.0
        for q in range(n_nodes):
            belief = posterior[q] * (1 + exp(-side[j] * odds[q]))
            added = (odds[q] - typical[worker[j], k[j]]) / 2
            mass, first, second = mass + belief, first + belief * added, second + belief * added**2
        mean[j], variance[j] = first / mass, max(second / mass - (first / mass) ** 2, 0.0)
    return mean, variance
