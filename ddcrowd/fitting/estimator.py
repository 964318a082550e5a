"""`fit_crowd` behind the interface of crowd-kit's aggregators."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from bayesconf._shared.files.tables import number_ids
from bayesconf._shared.interface.waiting import progress
from ddcrowd.fitting.crowd import fit_crowd
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.labels import read_votes
from ddcrowd.results.crowd import CrowdFit

COLUMNS = ["task", "worker", "label"]


@dataclass(eq=False)
class DriftDiffusion:
    """A replacement for crowd-kit's ``DawidSkene``, with no other line changed.

    Parameters
    ----------
    n_iter, tol
        They say how long EM may take to converge. This fit has no EM, and runs until it has
        converged, so any values are met.
    initial_error_strategy
        Must be None, like ``initial_error``. Give what is known as ``true_labels``.
    method, random_seed, progressbar
        As for `fit_crowd`.

    Attributes
    ----------
    labels_ : Series
        The most probable label of each task.
    probas_ : DataFrame
        Tasks by classes.
    priors_ : Series
        Each class's share of the tasks.
    errors_ : DataFrame
        The probability of each answer, by worker and answer, with a column for each true class.
    skills_ : Series
        Each worker's balanced accuracy.
    loss_history_ : list of float
        The evidence lower bound for each label, at each step.
    result_ : CrowdFit
        The whole fit, unless the table was empty.

    Examples
    --------
    >>> from ddcrowd import simulate
    >>> DriftDiffusion(n_iter=100).fit_predict(simulate(random_seed=0).labels).name
    'agg_label'
    """

    n_iter: int = 100
    tol: float = 1e-5
    initial_error_strategy: str | None = None
    _: KW_ONLY
    method: str = "wiener"
    random_seed: int | None = 0
    progressbar: bool = True
    labels_: pd.Series = field(init=False, repr=False)
    probas_: pd.DataFrame = field(init=False, repr=False)
    priors_: pd.Series = field(init=False, repr=False)
    errors_: pd.DataFrame = field(init=False, repr=False)
    skills_: pd.Series = field(init=False, repr=False)
    loss_history_: list[float] = field(init=False, repr=False)
    result_: CrowdFit = field(init=False, repr=False)

    def fit(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> Self:
        """Fit a table of task, worker, label and perhaps rt and confidence, with any gold."""
        if initial_error is not None or self.initial_error_strategy is not None:
            raise ValueError(
                "DriftDiffusion finds its own starts, and cannot use initial_error= or "
                "initial_error_strategy=. Leave them out, and give known answers as true_labels=."
            )
        if isinstance(data, pd.DataFrame) and data.empty:
            self.probas_, self.errors_, self.loss_history_ = pd.DataFrame(), pd.DataFrame(), []
            self.labels_, self.priors_, self.skills_ = (
                pd.Series(dtype=float, name=name) for name in ("agg_label", "prior", "skill")
            )
            return self
        with progress("Aggregating", None, self.progressbar):
            self._aggregate(_as_given(data), true_labels)
        return self

    def _aggregate(self, votes: LabelTable, gold: pd.Series | None) -> None:
        fit: Any = fit_crowd(votes, None, gold, self.method, self.random_seed)
        self.result_ = fit
        order = number_ids(votes.table["task"].drop_duplicates())[0]  # As they first appear.
        self.labels_ = fit.labels.iloc[order].rename("agg_label")
        self.probas_ = fit.probabilities.iloc[order]
        self.priors_ = fit.prevalence["share"].rename("prior")
        errors = fit.confusion.stack().unstack("true_class").reindex(columns=self.probas_.columns)
        self.errors_ = errors.rename_axis(index=["worker", "label"], columns="label")
        self.skills_ = fit.annotators["accuracy"].rename("skill")
        elbo = fit.idata["elbo"]["labels"].to_numpy()
        self.loss_history_ = (elbo / fit.annotators["labels"].sum()).tolist()

    def fit_predict(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> pd.Series:
        """Fit, and return ``labels_``."""
        return self.fit(data, true_labels, initial_error).labels_

    def fit_predict_proba(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Fit, and return ``probas_``."""
        return self.fit(data, true_labels, initial_error).probas_


def _as_given(data: pd.DataFrame) -> LabelTable:
    """Read crowd-kit's table, in which every distinct label is a class, however it is spelled."""
    if not (isinstance(data, pd.DataFrame) and set(COLUMNS) <= set(data)):
        return read_votes(data)
    codes, classes = pd.factorize(data["label"])
    coded = data.filter([*COLUMNS, "rt", "confidence"]).assign(label=codes)
    votes = read_votes(coded, missing={"label": [-1]})
    labels = classes.take(votes.table["label"].to_numpy(int))
    return replace(votes, table=votes.table.assign(label=labels.array))
