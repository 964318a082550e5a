"""What a fit found, and all that a user does with it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt, doubt_list
from bayesconf._shared.files.storage import PathLike, save_tree
from bayesconf._shared.files.tables import Source
from bayesconf._shared.interface.display import block_text
from bayesconf._shared.interface.waiting import progress, waiting
from bayesconf._shared.interface.warning import warn
from ddcrowd.data.crowd import grade_values
from ddcrowd.data.groups import By
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.strata import Labelled
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.tasks import Gold, read_gold
from ddcrowd.results import new_tasks, saving
from ddcrowd.results.accuracy import DOUBTFUL
from ddcrowd.results.agreement import agreement_table
from ddcrowd.results.batch import Batch, label_batch
from ddcrowd.results.classifier import Classifier
from ddcrowd.results.rate_design import FEWEST_CHECKED
from ddcrowd.results.rates import RatesOfTasks
from ddcrowd.results.scoring import Scorer

FLAGS = ("guessing", "constant", "inverted")
#: A suspect's record is at least ten times likelier from their own accuracy than from a sound one.
LEAST_EVIDENCE = np.log(10)
#: Where no vote was checked, this share of the labels counts as contested.
UNCHECKED = 0.25
#: An explanation with this much weight, that changes this share of labels, is worth notice.
RIVAL = 0.05
#: Past this `mismatch`, the posterior's gradient differs from the approximation's by more than
#: the approximation's own size, by half. Fits that agree with exact sampling stay under 1.
MOST_MISMATCH = 1.5
ACCURACY = ["accuracy", "accuracy_low", "accuracy_high"]
JUDGE_COLUMNS = ["difference", "lower", "upper", "advantage", "tasks", "verdict"]


@dataclass(frozen=True, repr=False, eq=False)
class CrowdFit(RatesOfTasks):
    """A fitted crowd.

    Attributes
    ----------
    probabilities : DataFrame
        Tasks by classes.
    tasks : DataFrame
        By task: ``label``, its ``probability``, ``votes``, ``difficulty`` (minus the log of the
        factor by which the task scales the drift), ``information`` (the bits that one more
        label is expected to give) and whether it has ``gold``. Grades add ``expected_grade``: the
        mean of their values if they are numbers, and else of their places, from 0. Last come the
        tasks' own columns.
    prevalence : DataFrame
        By class: its ``share`` of these very tasks, with a 90% interval from ``lower`` to
        ``upper``. `rates` gives the share of tasks like these, and by group.
    audit : DataFrame
        By gold task: its ``gold``, the ``label`` and ``probability`` that it would have had without
        it, whether that is ``right``, and whether the task is of a ``random`` sample or is a
        ``control`` task. Only the first kind measures accuracy, and the second is in no rate.
    missing : DataFrame
        By task that lacks an answer: its own columns, the ``votes`` that workers failed to give,
        and whether its random ``gold`` was left blank. A task with no vote at all is only here.
    judges : DataFrame
        By worker who was named in ``judges=``: their ``difference`` from a person who is left
        out, in agreement with the other people or in grades, with a 90% interval from ``lower``
        to ``upper``; the ``advantage`` of Calderon et al. (2025); the ``tasks`` that those rest on;
        and a ``verdict`` on whether they can replace a person.
    held_out : DataFrame
        The probabilities that each gold task would have had without its gold.
    explanations : DataFrame
        Each distinct reading of the votes: its ``weight``, and the share of labels on which it
        ``differs`` from the first.
    counts : DataFrame
        How many workers gave each class, by task.
    workers : DataFrame
        By worker and true class: ``labels``, then ``accuracy``, ``drift`` and ``diffusion``,
        each with the ``_low`` and ``_high`` ends of its 90% interval, and ``misfit``, which is
        true where the diffusion model does not describe the worker.
    annotators : DataFrame
        By worker: their ``labels``, and how many were ``checked`` by another vote or random gold;
        their ``accuracy``, which is balanced (the mean over the true classes), and its 90% interval
        from ``accuracy_low`` to ``accuracy_high``;
        the probability of ``guessing``, ``constant`` and ``inverted``, and
        the ``evidence`` in their record that they are not a sound worker (a log likelihood ratio);
        their ``bloc`` or -1, the share of votes spent ``copying`` its source, and the probability
        that it is a ``camp``; ``non_decision`` time, share of ``outliers``, and
        ``diffusion_check``. With suggestions, the share that they spend ``accepting`` them without
        deciding. With reviewers, who is a ``reviewer``, and how many votes were ``overruled``. With
        times of submission, the probability of ``tiring``, and ``since`` when. With ratings,
        ``confidence_slope`` is the share of drift that one SD of confidence adds, and
        ``confidence_informative`` the probability that it is more than a trifle.
    confusion : DataFrame
        The probability of each answer, by worker and true class.
    time_check : DataFrame
        Observed and predicted accuracy and time quantiles, by worker with times.
    diagnostics : DataFrame
        By stage: ADVI's ``steps``, whether it ``converged``, and the ``mismatch`` between the
        posterior and its approximation, which should be under 1.5.
    idata : DataTree
        Both stages' draws in ``posterior``, their traces in ``elbo``, the priors' settings in
        ``constant_data``, and for some of the draws the ``log_likelihood`` of each task's votes.
    scorer : Scorer
    classifier : Classifier or None
    examples : DataFrame or None
        The features of up to 500 tasks, for figures.
    converged : bool
    data_notes : list of str
        What was left out of the data, or changed. The ``account`` ends with these.
    data_doubts : DataFrame
        Those of the ``doubts`` that were found in the tables, before the fit.
    settings : dict
    """

    probabilities: pd.DataFrame
    tasks: pd.DataFrame
    prevalence: pd.DataFrame
    audit: pd.DataFrame
    missing: pd.DataFrame
    judges: pd.DataFrame
    held_out: pd.DataFrame
    explanations: pd.DataFrame
    counts: pd.DataFrame
    workers: pd.DataFrame
    annotators: pd.DataFrame
    confusion: pd.DataFrame
    time_check: pd.DataFrame
    diagnostics: pd.DataFrame
    idata: xr.DataTree
    scorer: Scorer
    classifier: Classifier | None
    examples: pd.DataFrame | None
    converged: bool
    data_notes: list[str]
    data_doubts: pd.DataFrame
    settings: dict[str, Any]

    @property
    def labels(self) -> Any:
        """The most probable label of each task, as a Series."""
        return self.tasks["label"]

    @property
    def expected_accuracy(self) -> float:
        """The share of the tasks without gold that it expects to have right."""
        return float(self.tasks.loc[~self.tasks["gold"], "probability"].mean())

    def _labelled(self) -> list[Labelled]:
        blind, known = self.probabilities.to_numpy(copy=True), self._known()
        blind[self.tasks.index.get_indexer(self.audit.index)] = self.held_out
        return [Labelled(blind, known, self.settings["ordered"], self._contested)]

    def _known(self) -> np.ndarray:
        return self.probabilities.to_numpy() * self.tasks[["gold"]].to_numpy()

    @property
    def _contested(self) -> float:
        rivals = float(self.explanations["weight"] @ self.explanations["differs"])
        return rivals if self._measured else max(rivals, UNCHECKED)

    @property
    def _measured(self) -> bool:
        """Whether enough tasks were checked to say how accurate the workers are."""
        return self.settings["checked"] >= min(FEWEST_CHECKED, len(self.tasks) / 2)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Krippendorff's ``alpha`` and Fleiss's ``kappa``, overall and by class.

        Each has a 90% interval, as in ``alpha_lower`` and ``alpha_upper``.
        0 is chance and 1 is perfect. A class is set against all the others together. For grades the
        overall alpha is ordinal. Both are missing where no task has two votes.
        """
        classes, ordered = self.probabilities.columns, self.settings["ordered"]
        return agreement_table(self._counted(), classes, ordered)

    def _counted(self) -> list[np.ndarray]:
        return [self.counts.to_numpy()]

    def against(self, truth: Gold) -> pd.DataFrame:
        """Return the ``probability`` of each label with a known truth, and whether it is ``right``.

        Grades add the ``error``, which is the label less the truth. Tasks that the fit was given as
        gold are left out.
        """
        known = read_gold(truth).dropna()
        row = positions(self.tasks.index, known.index, "truth")
        scored = (row >= 0) & ~self.tasks["gold"].to_numpy()
        actual = class_positions(known, self.probabilities.columns)[row[scored]]
        if not (actual >= 0).any():
            raise ValueError(
                "truth has none of the fit's tasks and labels, gold apart. Index it by task id."
            )
        label = self.probabilities.to_numpy()[scored].argmax(axis=1)
        table = self.tasks.loc[scored, ["probability"]].assign(right=label == actual)
        if self.settings["ordered"]:
            values = np.append(grade_values(self.probabilities.columns), np.nan)
            table["error"] = values[label] - values[actual]
        return table

    def needs_labels(self, count: int = 20) -> pd.DataFrame:
        """Return the tasks about which one more label would say most, best first."""
        return self.tasks.nlargest(count, "information")

    def to_relabel(self, below: float = DOUBTFUL) -> pd.DataFrame:
        """Return all the tasks whose label is less probable than this, by ``information``."""
        doubtful = self.tasks[self.tasks["probability"] < below]
        return doubtful.sort_values("information", ascending=False, kind="stable")

    def to_review(self) -> pd.DataFrame:
        """Return the `suspects`, `copiers` and `acceptors` in one list, with the ``reason``."""
        suspects = self.suspects().filter([*FLAGS, "tiring"])
        reasons = [
            suspects.fillna(0).idxmax(axis=1),
            pd.Series("copying", self.copiers().index),
            pd.Series("accepting suggestions", self.acceptors().index),
        ]
        reason = pd.concat(reasons).astype(str).groupby(level=0, sort=False).agg(", ".join)
        return self.annotators.loc[reason.index, ["labels", *ACCURACY]].assign(reason=reason)

    def suspects(self, threshold: float = 0.5) -> pd.DataFrame:
        """Return the workers more likely than this to be guessing, constant, inverted or tiring.

        The first three need ``evidence`` in the worker's own record, and not just bad company.
        """
        table = self.annotators
        doubt = table[list(FLAGS)].sum(axis=1).mask(table["evidence"] < LEAST_EVIDENCE, 0)
        doubt = np.maximum(doubt, table.get("tiring", 0 * doubt).fillna(0)).sort_values(
            ascending=False, kind="stable"
        )
        return table.loc[doubt.index[doubt > threshold]]

    def copiers(self, threshold: float = 0.3) -> pd.DataFrame:
        """Return the workers who repeat their bloc's source on more than this share of tasks."""
        copiers = self.annotators[self.annotators["copying"] > threshold]
        return copiers.sort_values("bloc", kind="stable")

    def acceptors(self, threshold: float = 0.5) -> pd.DataFrame:
        """Return the workers who accept more than this share of suggestions without deciding."""
        share = self.annotators.get("accepting", self.annotators["labels"] * np.nan)
        return self.annotators.loc[share[share > threshold].sort_values(ascending=False).index]

    def score(self, new_votes: Source, features: Source | None = None) -> pd.DataFrame:
        """Return class probabilities for new tasks, from the fitted workers and with no refit.

        The classes' shares are learned from these votes too, as far as those show that they have
        moved. A warning says so, and how many workers are new.

        Parameters
        ----------
        new_votes : DataFrame or path
            Anything that `read_labels` reads. A new worker counts as one drawn from the crowd.
        features : DataFrame or path, optional
            The new tasks' features, if the fit had them.
        """
        with progress("Scoring the new votes"):
            new = self._matched(new_votes, features)
            probabilities = self._tabulated(new.truth, new.about.index)[0]
        if said := self._wording().of_scoring(new.notes, new.doubts):
            warn(said)
        return probabilities

    @waiting("Scoring the new votes")
    def next_batch(self, new_votes: Source, features: Source | None = None) -> Batch:
        """Label new tasks as `score` does, and find whom to review and what to relabel.

        Control tasks keep their known labels, and check the workers.
        """
        return label_batch(self, self._matched(new_votes, features))

    def _matched(self, new_votes: Source, features: Source | None) -> new_tasks.NewVotes:
        read = read_votes(new_votes, case_sensitive=True, graded=True)
        return new_tasks.match_votes(self, read, features)

    def _tabulated(self, truth: np.ndarray, tasks: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the scorer's probabilities by task and class, and each task's label."""
        classes = self.probabilities.columns
        best = {"label": classes[truth.argmax(axis=1)], "probability": truth.max(axis=1)}
        return pd.DataFrame(truth, tasks, classes), pd.DataFrame(best, tasks)

    def predict_proba(self, features: Source | np.ndarray) -> pd.DataFrame:
        """Return class probabilities for new items, from their features alone.

        A table's columns are matched to the fitted features by name, and an array's by position.
        """
        with progress("Classifying the new items"):
            return new_tasks.predict_proba(self, features)

    def predict(self, features: Source | np.ndarray) -> pd.Series:
        """Return the most probable label of each new item. See `predict_proba`."""
        probabilities = self.predict_proba(features)
        best = probabilities.columns[probabilities.to_numpy().argmax(axis=1)]
        return pd.Series(best, probabilities.index, name="label")

    def save(self, path: PathLike) -> None:
        """Write the whole fit to one netCDF file, which `load` and ArviZ open."""
        tree, record = saving.to_tree(self)
        save_tree(path, tree, "ddcrowd.CrowdFit", record)

    @waiting("Writing the report")
    def report(
        self, path: PathLike, *, pseudonyms: bool = False, truth: Gold | None = None, by: By = None
    ) -> Path:
        """Write one HTML page that opens offline, and return its path.

        Parameters
        ----------
        pseudonyms : bool
            Replace workers' ids.
        truth : Series, optional
            True labels that the fit did not see, by task. The page then opens with the measured
            accuracy, and has a reliability diagram.
        by : optional
            The groups whose `rates` the page opens with. By default it shows, after the summary,
            those of the first of the tasks' own columns that has a few values.
        """
        from ddcrowd.report.page import write_report

        return write_report(self, path, pseudonyms, truth, by)

    @cached_property
    def _doubts(self) -> list[Doubt]:
        doubts = [] if self.converged else [Doubt("not_converged")]
        for stage, mismatch in self.diagnostics["mismatch"].items():
            if mismatch > MOST_MISMATCH:
                doubts.append(Doubt("not_gaussian", None, stage, mismatch, MOST_MISMATCH))
        if (single := (self.tasks["votes"] == 1).mean()) > 0.5:
            doubts.append(Doubt("single_votes", size=single))
        if self.settings["ticked"]:
            doubts.append(Doubt("only_ticked"))
        misfits = self.workers.index[self.workers["misfit"]].get_level_values("worker").unique()
        doubts += [Doubt("diffusion_misfit", one) for one in misfits]
        if chosen := (~self.audit["random"] & self.tasks["gold"][self.audit.index]).sum():
            doubts.append(Doubt("chosen_gold", size=chosen))
        rivals = self.explanations["differs"][self.explanations["weight"] >= RIVAL]
        if rivals.max() >= RIVAL:
            doubts.append(Doubt("rival_explanations", None, len(rivals), rivals.max()))
        return doubts + doubt_list(self.data_doubts)

    def summary(self, most: int | None = None) -> str:
        """Return what the fit prints, with this many rows of each table, or all."""
        return "\n\n".join(block_text(block) for block in self._wording().blocks(most) if block)
