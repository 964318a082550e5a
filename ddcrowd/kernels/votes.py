"""The likelihood of the votes and of the truth, with each task's state summed out.

The work follows the number of votes, not tasks × workers. `ddcrowd.voting` says what each array is.
"""

import numpy as np
from numba import njit
from numpy import ndarray

from ddcrowd.kernels.answers import add, describe, gather, normalise, scatter, settle
from ddcrowd.kernels.blocs import boosts, discount, sum_out
from ddcrowd.kernels.truth import condition, truth_by_state


@njit(cache=True, error_model="numpy", fastmath={"contract"})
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

    Then come the gradients of their sum, for each argument before ``bloc``. Last, if ``keep``, come
    each task's posterior over states and over true classes, given its votes; or else empty arrays.
    """
    n_deciders, n_classes, n_nodes = drift.shape
    n_tasks, n_states, told = start.size - 1, n_classes * n_nodes, gold.size > 0
    n_blocs, per_bloc = n_deciders - bloc.size, n_classes * n_states

    rows, row = gather(lean, slope, tilt, worker, label, cues)
    log_answer, d_answer = describe(rows, drift, log_error)
    boost = boosts(rows, log_answer, follow, bloc)
    counts, matched = np.zeros(log_answer.size), np.zeros(log_answer.size * (n_blocs > 0))

    state, scratch = np.empty(n_states), np.empty(2 * n_states)
    present, source = np.zeros(n_blocs, np.bool_), np.empty(n_blocs * per_bloc)
    expected, pull, support = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)

    log_likelihood = np.empty(n_tasks)
    d_prior, d_mix, d_mass = np.zeros_like(prior), np.zeros_like(mix), np.zeros_like(log_mass)
    d_mislead, d_rival = np.zeros_like(mislead), np.zeros_like(rival)
    d_truth_lean, d_class = np.zeros(n_classes), np.empty(n_classes)
    d_credit, d_insight = np.zeros_like(credit), np.zeros_like(insight)
    states = np.empty((n_tasks * keep, n_classes, n_nodes))
    truths = np.zeros((n_tasks * keep, n_classes))

    for i in range(n_tasks):
        votes, own_prior, total = range(start[i], start[i + 1]), i if len(prior) > 1 else 0, 0.0
        for j in votes:
            total += weight[j]
        each = 1 / total

        # The prior over states.
        for k in range(n_classes):
            total = 0.0
            for j in votes:
                total += weight[j] * mix[worker[j], k]
            expected[k] = pull[k] = prior[own_prior, k] + each * total
        log_total = normalise(expected)
        for k in range(n_classes):
            d_class[k] = 0.0 if told else -expected[k]
            for q in range(n_nodes):
                state[np.uint64(k * n_nodes + q)] = pull[k] - log_total + log_mass[q]

        # The votes, and so the posterior over states.
        for j in votes:
            add(state, 0, weight[j], log_answer, row[j] * n_states, n_states)
            g = bloc[worker[j]] if n_blocs else -1
            if g >= 0:
                if not present[g]:
                    present[g], at = True, np.uint64(g * per_bloc)
                    for s in range(np.uint64(per_bloc)):
                        source[at + s] = log_answer[at + s]
                said = g * per_bloc + label[j] * n_states
                add(source, said, weight[j], boost, row[j] * n_states, n_states)
        for g in range(n_blocs):
            if present[g]:
                sum_out(state, source, g * per_bloc, n_classes, scratch)
        log_likelihood[i] = normalise(state)

        # The truth.
        if keep or told:
            for k in range(n_classes):
                pull[k], support[k] = pull[k] + truth_lean[k], 0.0
            for j in votes:
                pull[label[j]] += each * weight[j] * insight[worker[j]]
                support[label[j]] += each * weight[j] * credit[worker[j]]
            normalise(pull)
            truth = truth_by_state(mislead, rival, support, pull)
            for k in range(n_classes * keep):
                for q in range(n_nodes):
                    states[i, k, q] = state[k * n_nodes + q]
                    for z in range(n_classes):
                        truths[i, z] += states[i, k, q] * truth[k, q, z]
            if told:
                log_likelihood[i], d_support, d_pull = condition(
                    state, truth, gold[i], rival, support, d_mislead, d_rival
                )
                for k in range(n_classes):
                    d_class[k] += d_pull[k]
                    d_truth_lean[k] += d_pull[k]
                for j in votes:
                    d_insight[worker[j]] += each * weight[j] * d_pull[label[j]]
                    d_credit[worker[j]] += each * weight[j] * d_support[label[j]]

        # Every other gradient is a count, in which each state has the share now in ``state``.
        for k in range(n_classes):
            total = d_class[k]
            for q in range(n_nodes):
                total += state[np.uint64(k * n_nodes + q)]
                d_mass[q] += state[np.uint64(k * n_nodes + q)]
            d_prior[own_prior, k] += total
            for j in votes:
                d_mix[worker[j], k] += each * weight[j] * total
        for g in range(n_blocs):
            for b in range(n_classes * present[g]):
                at = np.uint64(g * per_bloc + b * n_states)
                for s in range(np.uint64(n_states)):
                    source[at + s] *= state[s]
                    counts[at + s] += source[at + s]
            present[g] = False
        for j in votes:
            add(counts, row[j] * n_states, weight[j], state, 0, n_states)
            g = bloc[worker[j]] if n_blocs else -1
            if g >= 0:
                said = g * per_bloc + label[j] * n_states
                add(matched, row[j] * n_states, weight[j], source, said, n_states)

    d_follow = discount(rows, counts, matched, boost, follow, bloc)
    d_error = np.zeros_like(log_error)
    d_drift, d_gain, d_own = settle(rows, counts, d_answer, drift, d_error)
    d_lean, d_slope, d_tilt = scatter(rows, row, d_gain, d_own, cues, lean, tilt)
    return (
        log_likelihood,
        *(d_drift, d_lean, d_error, d_slope, d_tilt, d_follow, d_prior, d_mix, d_mass),
        *(d_mislead, d_rival, d_truth_lean, d_credit, d_insight),
        *(states, truths),
    )
