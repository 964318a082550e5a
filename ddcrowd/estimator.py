"""`fit_crowd` behind the interface of crowd-kit's aggregators."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from ddcrowd.fitting.crowd import fit_crowd
from ddcrowd.result import CrowdFit


@dataclass(eq=False, kw_only=True)
class DriftDiffusion:
    """A replacement for crowd-kit's ``DawidSkene``. Its parameters are `fit_crowd`'s.

    Attributes
    ----------
    labels_ : Series
        The most probable label of each task.
    probas_ : DataFrame
        Tasks by classes.
    skills_ : Series
        Each worker's balanced accuracy.
    result_ : CrowdFit
        The whole fit.

    Examples
    --------
    >>> from ddcrowd import simulate
    >>> DriftDiffusion().fit_predict(simulate(random_seed=0).labels).name
    'agg_label'
    """

    method: str = "wiener"
    random_seed: int | None = 0
    progressbar: bool = False
    labels_: pd.Series = field(init=False, repr=False)
    probas_: pd.DataFrame = field(init=False, repr=False)
    skills_: pd.Series = field(init=False, repr=False)
    result_: CrowdFit = field(init=False, repr=False)

    def fit(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> Self:
        """Fit a table of task, worker, label and optionally rt, with any known labels by task."""
        self.result_ = fit_crowd(
            data, None, true_labels, self.method, self.random_seed, progressbar=self.progressbar
        )
        self.labels_ = self.result_.labels.rename("agg_label")
        self.probas_ = self.result_.probabilities
        self.skills_ = self.result_.annotators["accuracy"].rename("skill")
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.Series:
        """Fit, and return ``labels_``."""
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, true_labels: pd.Series | None = None
    ) -> pd.DataFrame:
        """Fit, and return ``probas_``."""
        return self.fit(data, true_labels).probas_
