"""The likelihood of the votes and of the truth, with each task's state summed out.

The work follows the number of votes, not tasks × workers. `ddcrowd.voting` says what each array is.
"""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import driver
from ddcrowd.kernels.answers import Terms, Votes, add_votes, count_votes, rows_of, settle, tabulate
from ddcrowd.kernels.blocs import add_blocs, count_blocs, describe_blocs, settle_blocs
from ddcrowd.kernels.classes import class_gradients, class_weights, count_prior, set_prior
from ddcrowd.kernels.elementary import normalise
from ddcrowd.kernels.truth import Truth, condition, true_classes

#: Tasks are taken in runs of about this many states, which stay in the processor's cache.
RUN = 24_000


@driver
def sweep(
    drift: ndarray,
    lean: ndarray,
    log_error: ndarray,
    slope: ndarray,
    tilt: ndarray,
    follow: ndarray,
    prior: ndarray,
    mix: ndarray,
    log_mass: ndarray,
    mislead: ndarray,
    rival: ndarray,
    truth_lean: ndarray,
    credit: ndarray,
    insight: ndarray,
    bloc: ndarray,
    start: ndarray,
    worker: ndarray,
    label: ndarray,
    weight: ndarray,
    cues: ndarray,
    gold: ndarray,
    keep: bool,
) -> tuple[ndarray, ...]:
    """Return each task's log P(votes), or if ``gold`` is not empty its log P(gold | votes).

    Then come the gradients of their sum, for each argument before ``bloc``, and two empty arrays.
    With ``keep`` the gradients are not worked out, and those two are each task's posterior over
    states and over true classes, given its votes. Only gold and ``keep`` need the `Truth`.
    """
    n_deciders, n_classes, n_nodes = drift.shape
    n_tasks, n_blocs = start.size - 1, n_deciders - bloc.size

    rows, row = rows_of(bloc.size, n_deciders, worker, cues)
    votes = Votes(start, row, worker, label, weight)
    terms, hit = tabulate(rows, drift, lean, slope, tilt, log_error)
    weights = class_weights(prior, mix, votes)
    truth = Truth(mislead, rival, truth_lean, credit, insight)
    if n_blocs:
        blocs = describe_blocs(votes, terms, follow, bloc, n_blocs)

    counts = Terms(np.zeros(hit.shape), np.zeros(hit.shape), np.zeros(terms.error.shape))
    d_weights, d_mass = np.zeros(weights.shape), np.zeros(n_nodes)
    d_truth = Truth(
        np.zeros(mislead.shape),
        np.zeros(rival.shape),
        np.zeros(truth_lean.shape),
        np.zeros(credit.shape),
        np.zeros(insight.shape),
    )
    log_likelihood = np.empty(n_tasks)
    kept = np.empty((n_tasks * keep, n_classes, n_nodes))
    truths = np.empty((n_tasks * keep, n_classes))

    step = RUN // (n_classes * n_nodes) + 1
    for first in range(0, n_tasks, step):
        last = min(first + step, n_tasks)
        some = Votes(start[first : last + 1], row, worker, label, weight)
        own = slice(first, last) if len(weights) > 1 else slice(0, 1)
        by_class = kept[first:last] if keep else np.empty((last - first, n_classes, n_nodes))
        states = by_class.reshape(last - first, -1)

        # The prior over states, then the votes, and so the posterior.
        set_prior(by_class, weights[own], log_mass)
        add_votes(states, some, terms)
        if n_blocs:
            sources = add_blocs(states, some, blocs, n_classes)
        log_likelihood[first:last] = normalise(states)

        if keep:
            truths[first:last] = true_classes(states, weights[own], some, truth)
            continue
        if gold.size:
            given, d_pull = condition(states, gold[first:last], weights[own], some, truth, d_truth)
            log_likelihood[first:last] = given
            d_weights[own] += d_pull if len(weights) > 1 else d_pull.sum(axis=0).reshape(1, -1)

        # Every other gradient is a count, in which each state has the share now in ``states``.
        count_prior(by_class, d_weights[own], d_mass)
        count_votes(states, some, counts)
        if n_blocs:
            count_blocs(states, sources, some, blocs)

    if not gold.size:  # Divide by the total of the classes' weights, which for gold cancels.
        shares = weights.copy()
        log_likelihood -= normalise(shares)
        d_weights -= shares * (n_tasks if len(shares) == 1 else 1)
    d_prior, d_mix = class_gradients(d_weights, prior, mix, votes)
    d_follow = settle_blocs(blocs, counts, follow) if n_blocs else np.zeros(follow.size)
    d_drift, d_lean, d_slope, d_tilt = settle(rows, counts, hit, drift, slope, tilt)
    d_error = counts.error.reshape(log_error.shape)
    return (
        log_likelihood,
        *(d_drift, d_lean, d_error, d_slope, d_tilt, d_follow, d_prior, d_mix, d_mass),
        *(d_truth.mislead, d_truth.rival, d_truth.truth_lean, d_truth.credit, d_truth.insight),
        *(kept, truths),
    )
