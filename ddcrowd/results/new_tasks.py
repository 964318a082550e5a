"""A fit's probabilities for tasks that it has not seen, from their votes or their features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Source, listing, number_ids
from ddcrowd.data.building import task_columns
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.ticks import queue_ticks
from ddcrowd.data.workflow.columns import suggestions, task_queues
from ddcrowd.reading.labels import LabelTable
from ddcrowd.reading.limits import refuse_beyond_limits
from ddcrowd.reading.tasks import read_features
from ddcrowd.results.batch_shares import notes_of_a_move, own_shifts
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
    notes: list[str]


def match_votes(
    fit: "CrowdFit", read: LabelTable, features: Source | None, ticks: pd.Index | None = None
) -> NewVotes:
    """Match new votes to the fitted workers and classes. ``ticks`` are those of `pool_ticks`."""
    votes, classes = read.single_question(), fit.confusion.columns
    given, names = pd.factorize(votes["label"])
    if ((places := class_positions(pd.Series(names), classes)) < 0).any():
        raise ValueError(
            f"The new votes have the labels {listing(names[places < 0])}, and the fit has "
            f"{listing(classes)}. Code both in the same way, or fit all the votes together."
        )
    (task, tasks), (worker, workers) = (number_ids(votes[x]) for x in ("task", "worker"))
    known = positions(workers, fit.annotators.index, "The fit")
    refuse_beyond_limits({"labels": len(votes), "tasks × classes": len(tasks) * len(classes)})
    notes = list(read.account)
    if (strange := known[worker] < 0).mean() > MOST_NEW:
        notes.append(
            f"{strange.mean():.0%} of the new votes are by workers whom the fit does not know "
            f"({listing(workers[known < 0], 3)}), so each counts as an average worker. The fit's "
            f"are {listing(fit.annotators.index, 3)}: check that the ids are written alike."
        )
    elif strange.any():
        notes.append(
            f"The fit does not know {np.sum(known < 0):,} of these {len(workers):,} workers, who "
            f"gave {strange.mean():.0%} of the votes. Each counts as an average worker."
        )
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
    numbered = {"task": task, "worker": known[worker], "label": places[given], "suggestion": shown}
    numbered |= {"confidence": read.confidence, "review": np.isin(known[worker], reviewers)}
    table = pd.DataFrame(numbered).sort_values("task", kind="stable", ignore_index=True)
    table["share"] = 1 / table.groupby(["task", "worker"])["label"].transform("size")
    table["alone"] = (
        np.bincount(table["task"], table["share"] * ~table["review"])[table["task"]] < 1.5
    )
    queue, queues = task_queues(votes, task)
    control = np.full(len(tasks), -1)
    if "known_label" in votes:
        stated, names = pd.factorize(votes["known_label"])
        np.maximum.at(
            control, task, np.append(class_positions(pd.Series(names), classes), -1)[stated]
        )

    question = np.zeros(len(queues), int)
    question[queue] = np.arange(len(tasks)) % (1 if ticks is None else len(ticks))
    like = _like_fitted(queues, fit.scorer.queues, None if ticks is None else question)
    own = table["task"].to_numpy()
    each = table.assign(task=np.arange(own.size), share=1.0)
    apart = fit.scorer.scoring(
        each, queue[own], like, None if log_prior is None else log_prior[own]
    )
    # Control tasks and chosen gold are no sample of either's tasks. Format 1 kept no votes.
    usual = ~fit.tasks.index.isin(fit.audit.index[~fit.audit["random"].astype(bool)])
    before = [x[usual[: len(x)]] for x in fit._counted()]
    shifts = own_shifts(before, apart, own, table["share"].to_numpy() * (control < 0)[own])
    scoring = fit.scorer.scoring(table, queue, like, log_prior).shifted(shifts[:, question])
    truth = scoring.truth()
    if shifts.any():
        now = truth[control < 0]
        if ticks is not None:
            now = truth[:, 1].reshape(-1, len(ticks))[control[:: len(ticks)] < 0]
        notes += notes_of_a_move(shifts, fit.probabilities[usual].mean(), now.mean(axis=0))
    about = task_columns(read, task).set_axis(tasks.rename("task"))
    return NewVotes(
        scoring, table, truth, control, about, workers[known.argsort()].rename("worker"), notes
    )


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
