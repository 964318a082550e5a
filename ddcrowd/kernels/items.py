"""Each timed vote under each class that its task may have, with what the task adds to its drift."""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel


@kernel
def decision_rows(
    states: ndarray,
    probability: ndarray,
    logit: ndarray,
    typical: ndarray,
    task: ndarray,
    worker: ndarray,
    label: ndarray,
    upper: ndarray,
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the ``start``, ``process`` and ``rows`` that `time_density` takes.

    A task's ease is judged from its other votes: each vote is divided out of ``states``, so that it
    is not counted twice. A class has no row where its ``probability`` is 0.

    Parameters
    ----------
    logit, typical : (worker, class, node) and (worker, class)
        2μ/σ² at each node, and on a typical task.
    upper : (vote,)
        +1 if the vote counts as the upper boundary, and else -1.
    """
    _, n_classes, n_nodes = logit.shape
    start, against = np.zeros(task.size + 1, np.int32), np.exp(-logit)
    for j in range(task.size):
        start[j + 1] = start[j]
        for k in range(n_classes):
            start[j + 1] += probability[task[j], k] > 0
    process, rows, row = np.empty(start[-1], np.int32), np.empty((start[-1], 4)), 0
    for j in range(task.size):
        i, w = task[j], worker[j]
        for k in range(n_classes):
            if probability[i, k] > 0:
                right, mass, first, second = label[j] == k, 0.0, 0.0, 0.0
                for q in range(n_nodes):
                    odds = against[w, k, q] if right else 1 / against[w, k, q]
                    belief, added = (
                        states[i, k, q] * (1 + odds),
                        (logit[w, k, q] - typical[w, k]) / 2,
                    )
                    mass, first, second = (
                        mass + belief,
                        first + belief * added,
                        second + belief * added**2,
                    )
                process[row], mean = w * n_classes + k, first / mass
                rows[row, 0], rows[row, 1] = upper[j] if right else -upper[j], probability[i, k]
                rows[row, 2], rows[row, 3] = mean, max(second / mass - mean**2, 0.0)
                row += 1
    return start, process, rows
