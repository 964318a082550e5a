"""The fit of tasks that may each have several labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Source
from ddcrowd.data.matching import positions
from ddcrowd.data.strata import Labelled
from ddcrowd.data.ticks import on_classes, pool_ticks
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.tasks import Gold, read_ticked_gold
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.new_tasks import NewVotes, match_votes


class MultilabelFit(CrowdFit):
    """What ``fit_crowd(multilabel=True)`` returns: a `CrowdFit` in which each class is a yes or no.

    ``labels``, ``probabilities`` and ``counts`` are tasks by classes, and shares need not sum to 1.
    In ``tasks`` and ``audit`` a label is the classes joined by "|", and it is right only if all of
    them are. A worker's ``accuracy`` is pooled over the classes: for the true class True it is
    their chance of ticking a class that applies, and for False of leaving one that does not.
    """

    @property
    def labels(self) -> pd.DataFrame:
        """Whether each class probably applies to each task."""
        return self.probabilities > 0.5

    def against(self, truth: Gold) -> pd.DataFrame:
        """Return the ``probability`` of each known task's labels, and if all are ``right``."""
        known = read_ticked_gold(truth, self.probabilities.columns)
        row = positions(self.tasks.index, known.index, "truth")
        if not (scored := (row >= 0) & ~self.tasks["gold"].to_numpy()).any():
            raise ValueError("truth has none of the fit's tasks, gold apart. Index it by task id.")
        actual = on_classes(known, self.probabilities.columns, "truth")[row[scored]]
        right = (self.labels[scored] == actual).all(axis=1)
        return self.tasks.loc[scored, ["probability"]].assign(right=right)

    def _labelled(self) -> list[Labelled]:
        known, blind = self.tasks["gold"].to_numpy(), self.probabilities.to_numpy(copy=True)
        blind[known] = self.held_out
        return [
            Labelled(_both(yes), _both(gold) * known[:, None], False, self._contested)
            for yes, gold in zip(blind.T, self.probabilities.to_numpy().T, strict=True)
        ]

    def _counted(self) -> list[np.ndarray]:
        votes = self.tasks["votes"].to_numpy()
        return [np.column_stack([votes - yes, yes]) for yes in self.counts.to_numpy().T]

    def _matched(self, new_votes: Source, features: Source | None) -> NewVotes:
        classes = self.probabilities.columns
        ticks = pool_ticks(read_votes(new_votes, multilabel=True, ticks=list(classes)), classes)
        return replace(match_votes(self, ticks.votes, features, ticks.classes), about=ticks.about)

    def _tabulated(self, truth: np.ndarray, tasks: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        yes = pd.DataFrame(truth[:, 1].reshape(len(tasks), -1), tasks, self.probabilities.columns)
        sure = np.maximum(yes, 1 - yes).prod(axis=1)
        return yes, pd.DataFrame({"label": joined_labels(yes), "probability": sure})


def _both(yes: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - yes, yes])


def joined_labels(probabilities: pd.DataFrame) -> pd.Series:
    """Return each task's probable classes as one text, such as "cat|dog"."""
    names = probabilities.columns.astype(str).to_numpy()
    joined = ["|".join(names[row]) for row in probabilities.to_numpy() > 0.5]
    return pd.Series(joined, probabilities.index, dtype=str)
