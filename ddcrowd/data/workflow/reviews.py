"""Reviewers: workers who see the others' votes, and may leave a row only to overrule them."""

import numpy as np
from scipy.special import bdtr

from ddcrowd.data.crowd import Crowd

#: Fewer rows than this say nothing of how they came about, however many of them overrule.
FEWEST_CORRECTIONS = 10
#: Reviewers overrule narrow leads. To outvote this lead as a rule is to have the classes swapped.
WIDE_LEAD = 2
#: Rows are corrections if at most the first share of them agree with the vote: an inverted worker
#: agrees whenever one side slips. Up to the second share, they could be either.
STRAY, DOUBTFUL = 0.03, 0.25
#: A guesser would agree as seldom as a reviewer does with at most this chance.
GUESSED = 0.001


def seeming_reviewers(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """Return by worker whether their rows are corrections, and whether they might be.

    Such rows are all extra votes, which overrule a narrow lead. The work may be shared out, so the
    workers who give only extra votes are judged together as well as one by one.
    """
    votes = np.bincount(crowd.task, crowd.weight).round()
    extra = np.bincount(crowd.worker, votes[crowd.task] <= np.median(votes)) == 0
    extra &= ~crowd.reviewer
    lead = lead_against(crowd.task, crowd.label, crowd.weight, extra[crowd.worker])
    counts = crowd.counts(~extra) if extra.any() else np.zeros((len(votes), 1))
    decided = np.sum(counts == counts.max(axis=1, keepdims=True), axis=1) == 1
    rows = np.isfinite(lead) & decided[crowd.task]
    totals = np.array(
        [np.bincount(crowd.worker[rows], x[rows], extra.size) for x in (rows, lead == 0, lead)]
    )
    totals = np.stack([totals, np.broadcast_to(totals.sum(axis=1, keepdims=True), totals.shape)], 1)
    given, agreed, leads = totals
    odd = (given >= FEWEST_CORRECTIONS) & (leads < WIDE_LEAD * given) & extra
    sure = odd & (agreed <= STRAY * given)
    sure &= bdtr(agreed, given.astype(int), 1 / len(crowd.classes)) < GUESSED
    return sure.any(axis=0), (odd & (agreed <= DOUBTFUL * given)).any(axis=0)


def corrections(crowd: Crowd) -> np.ndarray:
    """Return by vote whether it is a review by someone who records little but disagreement.

    Such rows exist because the others were wrong, so they cannot show how often that happens.
    """
    lead = lead_against(crowd.task, crowd.label, crowd.weight, crowd.reviewer[crowd.worker])
    reviews = np.isfinite(lead)
    changed, reviewed = (np.bincount(crowd.worker, x) for x in (lead > 0, reviews))
    return reviews & (changed > reviewed / 2)[crowd.worker]


def overruled(crowd: Crowd) -> np.ndarray:
    """Return by vote whether a reviewer overruled its task, with another answer than its own."""
    lead = lead_against(crowd.task, crowd.label, crowd.weight, crowd.reviewer[crowd.worker])
    final = crowd.counts(crowd.reviewer)[crowd.task, crowd.label] > 0
    return (np.bincount(crowd.task, lead > 0) > 0)[crowd.task] & ~final


def lead_against(
    task: np.ndarray, label: np.ndarray, weight: np.ndarray, review: np.ndarray
) -> np.ndarray:
    """Return how far each review's class trails in the others' vote, and NaN for other votes."""
    lead = np.full(task.size, np.nan)
    if review.any():
        others = np.zeros((task.max() + 1, label.max() + 1))
        np.add.at(others, (task, label), weight * ~review)
        top = others.max(axis=1)[task]
        lead = np.where(review & (top > 0), (top - others[task, label]).round(6), np.nan)
    return lead
