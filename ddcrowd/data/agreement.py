"""Who works with whom, and who agrees with whom beyond what their habits would give.

This decides which parameters the model has, and none of their values: it may find that the members
of a bloc copy nobody, or that teams' tasks are alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ddcrowd.data.crowd import Crowd

# Pairs are compared among this many of the busiest workers, on at most this many pairs of votes.
BUSIEST, MOST_PAIRS = 1000, 1_000_000
# A group's agreement is too skewed to be tested on fewer shared tasks than this, and a pair's says
# nothing of which group they are in on fewer than the second number, or a sixth of a weak link.
FEWEST_SHARED, FEWEST_FOR_A_PAIR = 20, 4
# Workers who share less than this part of their work can count double on too few tasks to matter,
# and a link between teams that is weaker than this part of their own does not join them.
WEAK_LINK = 0.2
# A bloc's odds of agreeing are this many times what the rest of the crowd explains, and its pairs
# together are this many standard errors above it, and the third number above what the luckiest of
# all the groups of its size would be. Tasks of unequal difficulty give smaller excesses.
EXCESS_ODDS, STANDARD_ERRORS, BEYOND_LUCK = 3.3, 4.0, 2.0
# Copies of one worker look just like perfect workers. So skill alone is not taken to explain a pair
# who disagree less often than the rest do by more than this factor; the model then weighs both.
BETTER = 4
# Agreement is kept this far from 0 and 1, so that its odds are finite.
EDGE = 0.02


@dataclass(frozen=True)
class Agreement:
    """How workers go together.

    Attributes
    ----------
    typical : (worker,)
        Correlation with the others' answers, shrunk toward the crowd's. It is near 0 for someone
        who guesses or always gives one answer, and negative for someone who is inverted.
    bloc : (worker,)
        The number of a group that agrees more than its agreement with the others explains, or -1.
    team : (worker,)
        The number of a group that shares few tasks or none with the others.
    """

    typical: np.ndarray
    bloc: np.ndarray
    team: np.ndarray


def measure_agreement(crowd: Crowd) -> Agreement:
    """Correlate each worker's answers with the others'."""
    n_workers, n_classes = len(crowd.workers), len(crowd.classes)
    cell = crowd.worker * np.int64(n_classes) + crowd.label
    counts = np.bincount(cell, crowd.weight, n_workers * n_classes).reshape(n_workers, n_classes)
    done = counts.sum(axis=1)
    habit = counts / np.maximum(done, 1e-9)[:, None]
    # One more answer, unlike the rest, keeps a constant worker's spread above zero.
    spread = np.sqrt(1 - np.sum(habit**2, axis=1) + 1 / (1 + done))

    def by_task(values: np.ndarray) -> sparse.csr_array:
        shape = len(crowd.tasks), n_workers
        table = sparse.csr_array((values, crowd.worker, crowd.start), shape, copy=True)
        table.sum_duplicates()
        return table

    def with_others(table: sparse.csr_array) -> np.ndarray:
        return table.sum(axis=1) @ table - table.power(2).sum(axis=0)

    def centred(k: int) -> sparse.csr_array:
        return by_task(((crowd.label == k) - habit[crowd.worker, k]) * scale)

    # With two classes the second's centred answers only mirror the first's.
    scale = crowd.weight / spread[crowd.worker] * (1 if crowd.multiclass else np.sqrt(2))
    present, bloc = by_task(crowd.weight), np.full(n_workers, -1)
    met = with_others(present)
    free = np.flatnonzero(~crowd.reviewer)  # Reviewers have seen the votes.
    busiest = np.sort(free[np.argsort(-met[free], kind="stable")[:BUSIEST]])
    every = int(met[busiest].sum() // (2 * MOST_PAIRS)) + 1

    def by_pair(table: sparse.csr_array) -> np.ndarray:
        sample = table[::every][:, busiest]
        return (sample.T @ sample).toarray()

    agreed, pairs = np.zeros(n_workers), np.zeros((busiest.size, busiest.size))
    for table in map(centred, range(n_classes if crowd.multiclass else 1)):
        agreed, pairs = agreed + with_others(table), pairs + by_pair(table)
    bloc[busiest] = _blocs(
        pairs,
        by_pair(present),
        1 / np.sum(np.average(habit, axis=0, weights=done + 1e-9) ** 2 + 1e-9),
    )
    overall = agreed.sum() / max(met.sum(), 1)
    return Agreement(
        (agreed + FEWEST_SHARED * overall) / (met + FEWEST_SHARED), bloc, _teams(crowd)
    )


def _blocs(agreed: np.ndarray, met: np.ndarray, n_classes: float) -> np.ndarray:
    """Cluster workers by their excess agreement, given its sums and their counts by pair.

    If workers err independently, i and j agree by r_i r_j, where r is their reliability. Then
    their mean agreements m_i and m_j with the rest, who agree by m, predict it as m_i m_j / m.
    ``n_classes`` is how many equally common answers would agree as often by chance.
    """
    done = met.diagonal().copy()
    enough = met >= np.maximum(FEWEST_FOR_A_PAIR, WEAK_LINK / 6 * np.minimum.outer(done, done))
    for table in (agreed, met, enough):
        np.fill_diagonal(table, 0)
    if len(met) < 4 or not enough.any():
        return np.full(len(met), -1)

    # Only those with a partner can be in a bloc, and in a large crowd they are few.
    some = np.flatnonzero(enough.any(axis=1))
    pairs = np.ix_(some, some)

    def with_rest(table: np.ndarray) -> np.ndarray:
        return table[some].sum(axis=1)[:, None] - table[pairs]

    def among_rest(table: np.ndarray) -> np.ndarray:
        return table.sum() - 2 * (with_rest(table) + with_rest(table).T + table[pairs])

    own, rest = (f(agreed) / np.maximum(f(met), 1) for f in (with_rest, among_rest))
    explained = np.minimum(own * own.T / np.maximum(rest, EDGE), 1 - (1 - rest) / BETTER)
    explained = explained.clip(EDGE, 1 - EDGE)
    observed = np.clip(agreed[pairs] / np.maximum(met[pairs], 1), EDGE, 1 - EDGE)
    # An agreement r has a variance of (1 - r²)/n with two classes, and less with more.
    errors = np.zeros(met.shape)
    errors[pairs] = (observed - explained) * np.sqrt(
        met[pairs] * np.clip(n_classes - 1, 1, 2) / (1 - explained**2)
    )
    odds = explained * (1 - observed) / (observed * (1 - explained))
    distance = np.where(enough[pairs], odds.clip(max=1), 1)
    tree = linkage(squareform(distance, checks=False), "average")

    def together(members: np.ndarray) -> bool:
        """Tell whether a cluster is a bloc. If all the rest are guessing, it is just who knows."""
        pairs = np.ix_(members, members)
        if (shared := met[pairs].sum()) < max(2 * FEWEST_SHARED, WEAK_LINK * done[members].sum()):
            return False
        pooled = np.sum(errors[pairs] * np.sqrt(met[pairs])) / np.sqrt(2 * shared)
        luck = np.sqrt(2 * members.size * np.log(len(met) / members.size))
        if pooled <= max(STANDARD_ERRORS, luck + BEYOND_LUCK):
            return False
        others = np.ix_(*[np.delete(np.arange(len(met)), members)] * 2)
        return bool(agreed[others].sum() >= EDGE * met[others].sum())

    group = fcluster(tree, 1 / EXCESS_ODDS, "distance")
    groups = (some[group == g] for g in np.flatnonzero(np.bincount(group) > 1))
    bloc = np.full(len(met), -1)
    for number, members in enumerate(filter(together, groups)):
        bloc[members] = number
    return bloc


def _teams(crowd: Crowd) -> np.ndarray:
    """Return the groups that chains of shared tasks join, once the weak links are cut."""
    task, worker = (x[crowd.weight > 0] for x in (crowd.task, crowd.worker))
    together = (task[1:] == task[:-1]) & (worker[1:] != worker[:-1])
    pairs = worker[:-1][together], worker[1:][together]
    count = len(crowd.workers)  # A task's votes are sorted by worker, so each pair has one order.
    links, shared = np.unique(pairs[0] * np.int64(count) + pairs[1], return_counts=True)
    one, other, most = *np.divmod(links, count), np.zeros(count, int)
    for ends in (one, other):
        np.maximum.at(most, ends, shared)
    strong = shared >= WEAK_LINK * np.minimum(most[one], most[other])
    graph = sparse.coo_array((shared[strong], (one[strong], other[strong])), (count, count))
    team = connected_components(graph, directed=False)[1]
    # A team that shares few tasks shows nothing of their classes, and joins the largest.
    n_shared = np.bincount(
        team[pairs[0][np.diff(task[1:][together], prepend=-1) > 0]], None, team.size
    )
    team[n_shared[team] < FEWEST_SHARED] = n_shared.argmax()
    return np.unique(team, return_inverse=True)[1]
