"""The fit of people and judges together, in which the people define the truth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Source
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from ddcrowd.data.matching import positions
from ddcrowd.reading.labels import read_votes
from ddcrowd.results.batch import Batch, label_batch
from ddcrowd.results.crowd import CrowdFit

#: A task that divides people is hard for judges too, so their log odds there count for this much.
DIVIDED = 0.5
#: A crowd's fit doubts a narrow majority, since tasks may mislead. Here people cannot be
#: misled, so a class's odds grow as this power of its votes.
MAJORITY = 2


@dataclass(frozen=True, repr=False, eq=False)
class PanelFit(CrowdFit):
    """What ``fit_crowd(judges=...)`` returns: a `CrowdFit` in which people define the truth.

    A task that people labelled has one of their answers, and the judges only help to choose among
    those. Any other has what the judges' votes predict that the people would say. In ``audit`` the
    people's label is the ``gold``, and ``annotators`` says who is a ``judge``.

    Attributes
    ----------
    people : CrowdFit
        The fit of the people's votes alone.
    models : CrowdFit
        The fit of the judges' votes, with the people's labels as gold.
    """

    people: CrowdFit
    models: CrowdFit

    def _people(self) -> np.ndarray:
        return self.tasks.index.isin(self.people.tasks.index)

    def _known(self) -> np.ndarray:
        known = super()._known()
        known[self._people()] = peoples_answers(self.people).to_numpy()
        return known

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """That of the people alone. See `CrowdFit.agreement`."""
        return self.people.agreement

    def score(self, new_votes: Source, features: Source | None = None) -> pd.DataFrame:
        """Return the probabilities of `next_batch`, and give its notes as a warning."""
        batch = self.next_batch(new_votes, features)
        if said := self._wording().of_scoring(batch.data_notes, batch._doubts):
            warn(said)
        return batch.probabilities

    @waiting("Scoring the new votes")
    def next_batch(self, new_votes: Source, features: Source | None = None) -> Batch:
        """Label new tasks as the fit did its own. Any worker who is not a judge is a person."""
        read = read_votes(new_votes, case_sensitive=True, graded=True)
        worker, names = pd.factorize(read.table["worker"])
        judged = (positions(names, self.judges.index, "judges") >= 0)[worker]
        if judged.all():
            return self.models.next_batch(read, features)
        votes = replace(read, table=read.table[~judged].reset_index(drop=True))
        new = self.people._matched(votes, features)
        batches = [label_batch(self.people, new)]
        counts = np.zeros(batches[0].probabilities.shape)
        np.add.at(counts, (new.votes["task"], new.votes["label"]), new.votes["share"])
        probabilities = among_answers(batches[0].probabilities, counts, self.settings["ordered"])
        if judged.any():
            votes = replace(read, table=read.table[judged].reset_index(drop=True))
            batches.append(self.models.next_batch(votes, features))
            probabilities = with_judges(probabilities, batches[1].probabilities)
        tasks = joined_tasks([x.tasks for x in batches], probabilities.index)
        best = self._tabulated(probabilities.to_numpy(), probabilities.index)[1]
        return replace(
            batches[0],
            probabilities=probabilities,
            tasks=tasks.assign(**best),
            annotators=pd.concat([x.annotators for x in batches]),
            answers={k: sum(x.answers[k] for x in batches) for k in batches[0].answers},
            _doubts=[
                x._replace(size=x.size * np.mean(~judged), against=len(names))
                if x.doubt.endswith("new_workers")
                else x
                for batch in batches
                for x in batch._doubts
            ],
        )


def peoples_answers(people: CrowdFit) -> pd.DataFrame:
    """Return the truth of each task as the people alone define it."""
    return among_answers(people.probabilities, people.counts.to_numpy(), people.settings["ordered"])


def among_answers(probabilities: pd.DataFrame, votes: np.ndarray, ordered: bool) -> pd.DataFrame:
    """Return them given that the class has ``votes``, or lies between grades that have.

    Gold, which has a probability of 1, stands.
    """
    possible = votes > 0
    if ordered:
        rising, falling = (
            np.logical_or.accumulate(x, axis=1) for x in (possible, possible[:, ::-1])
        )
        possible = rising & falling[:, ::-1]
    gold = (probabilities == 0).sum(axis=1).to_numpy() == votes.shape[1] - 1
    return _normalised(probabilities * (possible | gold[:, None]) * votes.clip(1) ** MAJORITY)


def with_judges(people: pd.DataFrame, judges: pd.DataFrame) -> pd.DataFrame:
    """Return probabilities from the people's answers, and from the judges' votes without those.

    On a task of both, the judges' odds, over what they usually are, multiply the people's.
    """
    ratio = (judges.clip(lower=1e-9) / judges.mean().clip(lower=1e-9)).reindex(people.index)
    both = _normalised(people * ratio.fillna(1).to_numpy() ** DIVIDED)
    return pd.concat([both, judges[~judges.index.isin(people.index)]])


def joined_tasks(tables: list[pd.DataFrame], tasks: pd.Index) -> pd.DataFrame:
    """Return each task's first row among some tables, with its votes in all of them."""
    rows = pd.concat(tables)
    votes = sum(x["votes"].reindex(tasks, fill_value=0) for x in tables)
    return rows[~rows.index.duplicated()].reindex(tasks).assign(votes=votes)


def _normalised(weights: pd.DataFrame) -> pd.DataFrame:
    return weights.div(weights.sum(axis=1), axis=0)
