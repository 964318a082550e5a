"""A fit's probabilities for tasks that it has not seen, from their votes or their features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Source, listing, number_ids
from ddcrowd.data.building import task_columns
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.workflow.columns import suggestions, task_queues
from ddcrowd.reading.labels import LabelTable
from ddcrowd.reading.limits import refuse_beyond_limits
from ddcrowd.reading.tasks import read_features
from ddcrowd.results.scoring import Scoring, chance_of_a_move

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit

#: With more of the votes than this from new workers, the ids may be written in another way.
MOST_NEW = 0.5
#: A share has moved enough to mention if it has changed by this much, or doubled.
LEAST_MOVE = 0.05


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

    places = positions(queues, fit.scorer.queues, "The fit")
    scoring, moved = _with_own_shares(fit, table, queue, places, log_prior, control < 0)
    truth = scoring.truth()
    if moved:
        own = (
            truth[control < 0]
            if ticks is None
            else truth[:, 1].reshape(len(truth) // len(ticks), -1)
        )
        notes += _moved(fit.probabilities.mean(), own.mean(axis=0))
    about = task_columns(read, task).set_axis(tasks.rename("task"))
    return NewVotes(
        scoring, table, truth, control, about, workers[known.argsort()].rename("worker"), notes
    )


def _with_own_shares(
    fit: "CrowdFit",
    votes: pd.DataFrame,
    queue: np.ndarray,
    places: np.ndarray,
    log_prior: np.ndarray | None,
    usual: np.ndarray,
) -> tuple[Scoring, bool]:
    """Return what judges the votes, given the shares of their ``usual`` tasks, and if those moved.

    The shares are fitted to the votes one by one, and not to whole tasks. A worker who has gone
    wrong then sways them only by their own votes, and not by all that they now disagree with.
    """
    before, task = fit._counted(), votes["task"].to_numpy()
    counts = np.zeros((queue.size, len(fit.confusion.columns)))
    np.add.at(counts, (task, votes["label"]), votes["share"])
    # With several labels a task, each queue is of one class to tick, whose share moves by itself.
    asked, question = np.arange(queue.size) % len(before), np.zeros(places.size, int)
    question[queue] = asked
    moved = np.array(
        [chance_of_a_move(x, counts[usual & (asked == k)]) for k, x in enumerate(before)]
    )

    each = votes.assign(task=np.arange(task.size), share=1.0)
    apart = fit.scorer.scoring(
        each, queue[task], places, None if log_prior is None else log_prior[task]
    )
    shifts = apart.likeliest_shifts(
        question, votes["share"].to_numpy() * (usual / counts.sum(axis=1))[task]
    )
    scoring = fit.scorer.scoring(votes, queue, places, log_prior)
    return scoring.shifted((moved[:, None] * shifts)[:, question]), bool(moved.max() > 0.5)


def _moved(before: pd.Series, now: np.ndarray) -> list[str]:
    """Say which class's share has changed most, unless that is too little to matter."""
    change = np.abs(now - before.to_numpy()).round(9)
    k = np.lexsort((np.minimum(before, now), -change))[0]  # Of two classes, it is the rarer.
    if change[k] < min(LEAST_MOVE, before.iloc[k]):
        return []
    return [
        f"The classes' shares have moved: {before.index.tolist()[k]!r} has about {now[k]:.0%} of "
        f"these tasks, and had {before.iloc[k]:.0%} in the fit. The new shares were used."
    ]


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
