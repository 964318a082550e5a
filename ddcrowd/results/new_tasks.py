"""A fit's probabilities for tasks that it has not seen, from their votes or their features."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import Source, listing, number_ids
from ddcrowd.data.building import task_columns
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.ticks import queue_ticks
from ddcrowd.data.workflow.columns import suggestions, task_queues
from ddcrowd.data.workflow.design import have_one_vote
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.limits import refuse_beyond_limits
from ddcrowd.reading.tasks import read_features
from ddcrowd.results.batch_shares import LEAST_SHIFT, largest_move, own_shifts
from ddcrowd.results.batch_workers import check_workers, trust_in
from ddcrowd.results.scoring import Scoring

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit

#: With more of the votes than this from new workers, the ids may be written in another way.
MOST_NEW = 0.5


@dataclass(frozen=True)
class NewVotes:
    """Votes that are matched to a fit, and judged by it. `Scorer.scoring` describes the ``votes``.

    Attributes
    ----------
    truth : (task, class)
    known : (task,)
        The class of a control task, or -1.
    """

    scoring: Scoring
    votes: pd.DataFrame
    truth: np.ndarray
    known: np.ndarray
    about: pd.DataFrame
    workers: pd.Index
    origins: dict[str, str]
    notes: list[str]
    doubts: list[Doubt]


def match_votes(
    fit: "CrowdFit", read: LabelTable, features: Source | None, ticks: pd.Index | None = None
) -> NewVotes:
    """Match new votes to the fitted workers and classes. ``ticks`` are those of `pool_ticks`."""
    votes, classes = read.single_question(), fit.confusion.columns
    label = class_positions(votes["label"], classes)
    if len(unknown := votes["label"][label < 0].unique()):
        raise ValueError(
            f"The new votes have the labels {listing(unknown)}, and the fit has "
            f"{listing(classes)}. Code both in the same way, or fit all the votes together."
        )
    (task, tasks), (worker, workers) = (number_ids(votes[x]) for x in ("task", "worker"))
    known = positions(workers, fit.annotators.index, "The fit")
    refuse_beyond_limits({"labels": len(votes), "tasks × classes": len(tasks) * len(classes)})
    notes, doubts = list(read.account), []
    if (share := np.mean(known[worker] < 0)) > MOST_NEW:
        new, fitted = workers[known < 0].tolist()[0], fit.annotators.index.tolist()[0]
        doubts.append(Doubt("mostly_new_workers", new, fitted, share))
    elif share:
        doubts.append(Doubt("new_workers", None, int(np.sum(known < 0)), share, known.size))
    known[known < 0] = len(fit.annotators) + np.arange(np.sum(known < 0))

    log_prior = None
    if features is not None:
        predicted = predict_proba(fit, features)
        if ((row := positions(tasks, predicted.index, "features")) < 0).any():
            raise ValueError(f"features has no row for {listing(tasks[row < 0], 5)}. Add them.")
        log_prior = np.log(predicted.to_numpy()[row].clip(1e-12))
    shown = suggestions(votes, classes, notes)
    if "accepting" not in fit.annotators and (shown >= 0).any():
        notes.append("The fit had no suggestions, so it counts these votes as made without them.")
        shown[:] = -1
    reviewers = np.flatnonzero(fit.annotators.get("reviewer", False))
    numbered = {"task": task, "worker": known[worker], "label": label, "suggestion": shown}
    numbered |= {"confidence": read.confidence, "review": np.isin(known[worker], reviewers)}
    table = pd.DataFrame(numbered).sort_values("task", kind="stable", ignore_index=True)
    table["share"] = 1 / table.groupby(["task", "worker"])["label"].transform("size")
    table["alone"] = have_one_vote(table["task"], table["share"] * ~table["review"])[table["task"]]
    queue, queues = task_queues(votes, task)
    control = np.full(len(tasks), -1)
    if "known_label" in votes:
        np.maximum.at(control, task, class_positions(votes["known_label"], classes))
    about = task_columns(read, task, tasks)

    # A part of the batch has its own shares. It is a queue's control tasks, or its others.
    part, parts = pd.factorize(2 * queue + (control >= 0))
    first = np.unique(part, return_index=True)[1]
    tick, names = first % len(fit._counted()), queues[parts // 2]
    like = _like_fitted(names, fit.scorer.queues, None if ticks is None else tick)
    steady = fit.scorer.scoring(table, part, like, log_prior)
    fitted = [_fitted_tasks(fit, x) for x in (names if ticks is None else [None] * len(names))]
    counts = fit._counted()  # They may be empty, and then no move is found.
    before = [counts[k][x[: len(counts[k])]] for k, x in zip(tick, fitted, strict=True)]
    shifts = own_shifts(before, steady, np.ones(len(table)))
    if np.abs(shifts).max() > LEAST_SHIFT / 2:  # A worker who has gone wrong can pass for a move.
        found = check_workers(steady.shifted(shifts), table, control, expected_confusions(fit))
        shifts = own_shifts(before, steady, trust_in(table, found))
    scoring = steady.shifted(shifts)
    truth = scoring.truth()
    for p in np.flatnonzero((np.ptp(shifts, axis=2).max(axis=0) > LEAST_SHIFT) & (parts % 2 == 0)):
        was, now = fit.probabilities[fitted[p]].mean(), truth[part == p].mean(axis=0)
        if ticks is not None:
            was, now = was.iloc[[tick[p]]], now[1:]
        doubts += largest_move(was, now, names[p] if "queue" in about and ticks is None else None)
    workers = workers[known.argsort()].rename("worker")
    return NewVotes(scoring, table, truth, control, about, workers, read.origins, notes, doubts)


def expected_confusions(fit: "CrowdFit") -> np.ndarray:
    """Return P(answer | class) for each of the fit's workers, and then for a new one."""
    classes = len(fit.confusion.columns)
    confusions = fit.confusion.to_numpy().reshape(-1, classes, classes)
    sound = fit.annotators["labels"].mask(fit.annotators.index.isin(fit.suspects().index), 1e-9)
    return np.concatenate([confusions, [np.average(confusions, axis=0, weights=sound)]])


def _fitted_tasks(fit: "CrowdFit", queue: Hashable) -> np.ndarray:
    """Return which of a fit's tasks show a queue's shares: its own, or all if it is new."""
    usual = ~fit.tasks.index.isin(fit.audit.index[~fit.audit["random"].astype(bool)])
    if queue is None or "queue" not in fit.about:
        return usual
    own = usual & (fit.about["queue"].astype(str) == str(queue)).to_numpy()
    return own if own.any() else usual


def _like_fitted(queues: pd.Index, fitted: pd.Index, tick: np.ndarray | None) -> np.ndarray:
    """Return by queue its weights on the fitted ones: itself, or none if it is new.

    With several labels a task, a new one is like all those of its class to ``tick``.
    """
    like = positions(queues, fitted, "The fit")[:, None] == np.arange(len(fitted))
    if tick is not None:
        same = tick[:, None] == queue_ticks(fitted)
        like = np.where(like.any(axis=1, keepdims=True), like, same)
    return like / like.sum(axis=1, keepdims=True).clip(1)


def predict_proba(fit: "CrowdFit", features: Source | np.ndarray) -> pd.DataFrame:
    """Match new features to the fitted ones, and return the classifier's probabilities."""
    if fit.classifier is None or fit.examples is None:
        raise ValueError("This fit has no classifier. Fit again with features=.")
    names = fit.examples.columns
    if isinstance(features, np.ndarray | list):
        if np.ndim(features) != 2 or np.shape(features)[1] != len(names):
            raise ValueError(f"An array of features must have the shape (items, {len(names)}).")
        features = pd.DataFrame(features, columns=names)
    table = read_features(features, names)
    refuse_beyond_limits({"tasks × classes": len(table) * fit.probabilities.shape[1]})
    probabilities = fit.classifier.probabilities(table.to_numpy())
    return pd.DataFrame(probabilities, table.index, fit.probabilities.columns)
