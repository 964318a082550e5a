"""From what a user gives a fit to a validated crowd, or to one for each question."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import Source
from bayesconf._shared.interface.warning import warn
from ddcrowd.data.building import build_crowd
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.columns import named_workers
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.questions import gold_by_question, ordered_by_question
from ddcrowd.reading.tasks import Gold, read_features, read_gold
from ddcrowd.wording.doubts import warning_of


def prepare(
    labels: Source | LabelTable,
    features: Source | None = None,
    gold: Gold | None = None,
    *,
    ordered: bool | None = None,
    gold_sample: str = "auto",
    reviewers: Collection[Any] | None = None,
    workflow: bool = True,
    judges: Collection[Any] | None = None,
) -> Crowd:
    """Read the inputs of a fit, and give them to `build_crowd`."""
    crowd = build_crowd(
        read_votes(labels),
        None if features is None else read_features(features),
        None if gold is None else read_gold(gold),
        ordered,
        gold_sample,
        reviewers,
        workflow,
        judges,
    )
    return warned(crowd)


def warned(crowd: Crowd) -> Crowd:
    """Warn of what is wrong with the tables now, and not after a long fit."""
    if said := warning_of(crowd.doubts):
        warn(said)
    return crowd


def prepare_questions(
    read: LabelTable,
    features: Source | None,
    gold: Gold | None,
    *,
    ordered: bool | Collection[Any] | None,
    gold_sample: str,
    reviewers: Collection[Any] | None,
    workflow: bool,
    judges: Collection[Any] | None,
) -> dict[Any, Crowd]:
    """Prepare each question's crowd, so that every one is checked before any is fitted."""
    parts, crowds = read.by_question(), {}
    workers = pd.Index(read.table["worker"].unique(), tupleize_cols=False)
    reviewing = workers[named_workers(reviewers, workers, "reviewers")]
    judging = workers[named_workers(judges, workers, "judges")]
    known, graded = gold_by_question(gold, parts), ordered_by_question(ordered, parts)
    for question, votes in parts.items():
        present = reviewing[reviewing.isin(votes.table["worker"])]
        if votes.table["worker"].isin(present).all():  # They have nobody to review.
            present = present[:0]
        try:
            crowds[question] = prepare(
                votes,
                features,
                known.get(question),
                ordered=graded[question],
                gold_sample=gold_sample,
                reviewers=None if reviewers is None else present,
                workflow=workflow,
                judges=judging[judging.isin(votes.table["worker"])],
            )
        except ValueError as error:
            raise ValueError(f"Question {question!r}: {error}") from error
    return crowds
