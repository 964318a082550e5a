"""Rough explanations of the votes, from which fits of the first stage begin."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import logit, softmax

from ddcrowd.data.agreement import EDGE, Agreement
from ddcrowd.data.crowd import Crowd

# Dawid and Skene's EM stops after this many steps, or once fewer labels than this change in one.
EM_STEPS, SETTLED = 20, 0.001
# Each worker is shrunk toward the crowd as if by this many labels.
POOLED_LABELS = 4
# Two sets of labels tell one story if they agree on this much of what chance would not give.
ALIKE = 0.8
# Blocs that agree on this much are looking at the same thing, so neither is a rival explanation.
RELATED = 0.25
# The classes might be the other way round if inverted workers gave this share of the votes. With
# fewer, the prior that the crowd beats chance leaves that no weight.
MANY_INVERTED = 0.15
# The views of only this many of the busiest blocs are tried, since each costs a fit.
BLOCS_TRIED = 3


def vote(crowd: Crowd, agreement: Agreement, among: np.ndarray | None = None) -> np.ndarray:
    """Return probabilities from a vote in which a guesser has no say.

    It is ``among`` some workers, as if they were independent; or among all, with a bloc as one.
    """
    say, bloc = _say(agreement), agreement.bloc
    if among is None:
        say /= np.where(bloc >= 0, np.bincount(bloc + 1)[bloc + 1], 1)
    else:
        say *= np.where(among, 1, EDGE)
    # A good worker is right about four times in five, whatever the number of classes.
    return softmax(crowd.counts(np.log(4 * (len(crowd.classes) - 1)) * say), axis=1)


def _say(agreement: Agreement) -> np.ndarray:
    """Return each worker's agreement with the others, as a share of a good worker's."""
    good = np.quantile(np.abs(agreement.typical), 0.75)
    return np.clip(agreement.typical / good, -1, 1) if good > EDGE else np.ones(agreement.bloc.size)


def guesses(
    crowd: Crowd, agreement: Agreement, voted: np.ndarray, rivals: bool
) -> list[np.ndarray]:
    """Return the ways of reading the votes that differ enough to need a fit each.

    Without ``rivals`` there is one: the gold's view of the workers if there is gold, or the vote.
    """
    if not rivals:
        return [_from_gold(crowd) if (crowd.gold >= 0).any() else voted]
    return _distinct(_readings(crowd, agreement, voted), ALIKE)


def _distinct(readings: Iterable[np.ndarray], kappa: float) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for guess in readings:
        if not any(alike(guess, other, kappa) for other in kept):
            kept.append(guess)
    return kept


def alike(one: np.ndarray, other: np.ndarray, kappa: float) -> bool:
    """Tell whether two tables of probabilities give much the same labels, by Cohen's kappa.

    Tasks that either finds a toss-up count for little.
    """
    first, second = one.argmax(axis=1), other.argmax(axis=1)
    weight = np.maximum(one.max(axis=1), other.max(axis=1)) - 1 / one.shape[1] + 1e-9
    weight /= weight.sum()
    shares = [np.bincount(labels, weight, one.shape[1]) for labels in (first, second)]
    return bool(weight @ (first != second) <= (1 - kappa) * (1 - shares[0] @ shares[1]) + 1e-12)


def _readings(crowd: Crowd, agreement: Agreement, voted: np.ndarray) -> Iterator[np.ndarray]:
    yield voted
    yield _with_prevalence(voted)
    yield (biased := dawid_skene(crowd, voted))

    bloc = agreement.bloc
    work = np.bincount(bloc[crowd.worker] + 1, minlength=bloc.max() + 2)
    if bloc.max() >= 0:
        tried = [
            *np.argsort(-work[1:], kind="stable")[:BLOCS_TRIED],
            *([-1] if work[0] > 0 else []),
        ]
        views = _distinct((vote(crowd, agreement, bloc == g) for g in tried), RELATED)
        yield from views if len(views) > 1 else []

    if (crowd.gold >= 0).any():
        yield _from_gold(crowd)
    if not crowd.multiclass:
        table = crowd.confusions(biased) + 1
        inverted = np.sum(table.diagonal(axis1=1, axis2=2) / table.sum(axis=2), axis=1) < 0.8
        if inverted[crowd.worker].mean() > MANY_INVERTED:
            yield biased[:, ::-1]


def _from_gold(crowd: Crowd) -> np.ndarray:
    """Return a vote weighted by each worker's record on gold, counted from three right in four."""
    known, n_classes = crowd.gold[crowd.task], len(crowd.classes)
    right, asked = (
        np.bincount(crowd.worker, x * crowd.weight) for x in (known == crowd.label, known >= 0)
    )
    say = logit((right + 0.75 * POOLED_LABELS) / (asked + POOLED_LABELS)) + np.log(n_classes - 1)
    return softmax(crowd.counts(say), axis=1)


def _with_prevalence(voted: np.ndarray) -> np.ndarray:
    """Return the vote's probabilities if a rare class is as rare as workers' slips allow."""
    shares = np.ones(voted.shape[1])
    for _ in range(EM_STEPS):
        shares = shares * ((1 / (voted @ shares)) @ voted) + 1
    return voted * shares / (voted @ shares)[:, None]


def dawid_skene(crowd: Crowd, probabilities: np.ndarray) -> np.ndarray:
    """Return the probabilities that EM reaches from these, with each worker shrunk to the crowd."""
    for _ in range(EM_STEPS):
        before, probabilities = probabilities, _posterior(crowd, probabilities)
        if np.mean(before.argmax(axis=1) != probabilities.argmax(axis=1)) < SETTLED:
            break
    return probabilities


def _posterior(crowd: Crowd, probabilities: np.ndarray) -> np.ndarray:
    """Return each task's class probabilities, if workers keep to their record on these."""
    table = crowd.confusions(probabilities)
    typical = table.sum(axis=0) + 1
    table += POOLED_LABELS * typical / typical.sum(axis=1, keepdims=True)
    log_answer = np.log(table / table.sum(axis=2, keepdims=True)).swapaxes(1, 2)
    scores = crowd.answers @ log_answer.reshape(-1, len(crowd.classes))
    return softmax(scores + np.log(probabilities.sum(axis=0) + 1), axis=1)
