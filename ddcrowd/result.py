"""A fitted crowd: only tables and arrays, so that what is loaded does all that was saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.display import Block, Printable, Rows, block_text
from bayesconf._shared.storage import (
    PathLike,
    dataset_to_frame,
    frame_to_dataset,
    load_tree,
    save_tree,
)
from bayesconf._shared.tables import Source
from ddcrowd.classifier.fitted import Classifier
from ddcrowd.reading.tasks import read_features

TABLES = ("probabilities", "tasks", "workers", "annotators", "confusion", "time_check")
FLAGS = ("guessing", "constant", "inverted")
SURE = 0.95


@dataclass(frozen=True, repr=False, eq=False)
class CrowdFit(Printable):
    """What `fit_crowd` returns.

    Attributes
    ----------
    probabilities : DataFrame
        Tasks by classes.
    tasks : DataFrame
        By task: ``label``, its ``probability``, ``votes``, ``difficulty`` (minus the log of the
        factor by which the task scales the drift) and ``information`` (the bits that one more
        label is expected to give).
    workers : DataFrame
        By worker and true class: ``labels``, then ``accuracy``, ``drift`` and ``diffusion``,
        each with the ``_low`` and ``_high`` ends of its 90% interval, and ``misfit``, which is
        true where the diffusion model does not describe the worker.
    annotators : DataFrame
        By worker: balanced ``accuracy``; the probability of ``guessing``, ``constant`` and
        ``inverted``; ``non_decision`` time, share of ``outliers``, and ``diffusion_check``.
    confusion : DataFrame
        The probability of each answer, by worker and true class.
    time_check : DataFrame
        Observed and predicted accuracy and time quantiles, by worker with times.
    idata : DataTree
        Both stages' draws in ``posterior``, and their traces in ``elbo``.
    classifier : Classifier or None
    examples : DataFrame or None
        The features of up to 500 tasks, for figures.
    converged : bool
    data_notes : list of str
        What was left out of the data, or changed.
    settings : dict
    """

    probabilities: pd.DataFrame
    tasks: pd.DataFrame
    workers: pd.DataFrame
    annotators: pd.DataFrame
    confusion: pd.DataFrame
    time_check: pd.DataFrame
    idata: xr.DataTree
    classifier: Classifier | None
    examples: pd.DataFrame | None
    converged: bool
    data_notes: list[str]
    settings: dict[str, Any]

    @property
    def labels(self) -> pd.Series:
        """The most probable label of each task."""
        return self.tasks["label"]

    def needs_labels(self, count: int = 20) -> pd.DataFrame:
        """Return the tasks about which one more label would say most, best first."""
        return self.tasks.nlargest(count, "information")

    def suspects(self, threshold: float = 0.5) -> pd.DataFrame:
        """Return the workers more likely than this to be guessing, constant or inverted."""
        doubt = self.annotators[list(FLAGS)].sum(axis=1).sort_values(ascending=False, kind="stable")
        return self.annotators.loc[doubt.index[doubt > threshold]]

    def predict_proba(self, features: Source | np.ndarray) -> pd.DataFrame:
        """Return class probabilities for new items, from their features alone.

        A table's columns are matched to the fitted features by name, and an array's by position.
        """
        if self.classifier is None or self.examples is None:
            raise ValueError("This fit has no classifier. Fit again with features=.")
        names = self.examples.columns
        if isinstance(features, np.ndarray | list):
            if np.ndim(features) != 2 or np.shape(features)[1] != len(names):
                raise ValueError(f"An array of features must have the shape (items, {len(names)}).")
            features = pd.DataFrame(features, columns=names)
        table = read_features(features, names)
        probabilities = self.classifier.probabilities(table.to_numpy())
        return pd.DataFrame(probabilities, table.index, self.probabilities.columns)

    def predict(self, features: Source | np.ndarray) -> pd.Series:
        """Return the most probable label of each new item. See `predict_proba`."""
        probabilities = self.predict_proba(features)
        best = probabilities.columns[probabilities.to_numpy().argmax(axis=1)]
        return pd.Series(best, probabilities.index, name="label")

    def save(self, path: PathLike) -> None:
        """Write the whole fit to one netCDF file, which `load` and ArviZ open."""
        tree = self.idata.copy()
        for name in (*TABLES, "examples"):
            if (table := getattr(self, name)) is not None:
                tree[f"tables/{name}"] = xr.DataTree(frame_to_dataset(table))
        if self.classifier is not None:
            tree["classifier"] = xr.DataTree(self.classifier.to_dataset())
        record = self.settings | {"converged": self.converged, "notes": self.data_notes}
        save_tree(path, tree, "ddcrowd.CrowdFit", record)

    def report(
        self, path: PathLike, *, pseudonyms: bool = False, truth: pd.Series | None = None
    ) -> Path:
        """Write one HTML page that opens offline, and return its path.

        Parameters
        ----------
        pseudonyms : bool
            Replace workers' ids.
        truth : Series, optional
            True labels that the fit did not see, by task. They add a reliability diagram.
        """
        from ddcrowd.report import write_report  # It loads matplotlib and ArviZ.

        return write_report(self, path, pseudonyms, truth)

    @property
    def conclusion(self) -> str:
        """What the fit found, in plain words."""
        sure = (self.tasks["probability"] > SURE).mean()
        return (
            f"{_count(len(self.annotators), 'worker')} gave "
            f"{_count(self.annotators['labels'].sum(), 'answer')} on "
            f"{_count(len(self.tasks), 'task')}, in {self.probabilities.shape[1]} classes. The "
            f"model expects {self.tasks['probability'].mean():.0%} of its labels to be right, "
            f"and is over {SURE:.0%} sure of {sure:.0%} of them. "
            f"{_count(len(self.suspects()), 'worker')} seemed to be guessing, constant or inverted."
        )

    @property
    def notes(self) -> list[str]:
        """Everything that should lower trust in the fit."""
        notes = []
        if not self.converged:
            notes.append(
                "The fit did not converge, so do not rely on it. Fit again with a larger max_steps."
            )
        if (single := (self.tasks["votes"] == 1).mean()) > 0.5:
            notes.append(
                f"{single:.0%} of the tasks have one label. Workers can be judged only where they "
                "overlap or there is gold, so their accuracies rest mostly on the prior."
            )
        if misfits := self.workers["misfit"].groupby("worker").any().sum():
            notes.append(
                f"The diffusion model does not describe {misfits:,} of {len(self.time_check):,} "
                "timed workers (misfit). Do not interpret their drift and diffusion; labels and "
                "accuracies are unaffected."
            )
        if self.time_check.empty and self.settings["method"] != "svgpcr":
            notes.append(
                "There are no usable times, so drift and diffusion are missing. If the table "
                "has times, name their column with columns={'rt': ...}."
            )
        return notes + self.data_notes

    def worker_rows(self, most: int | None = 40) -> Rows:
        """Return the worker table for display, with each interval beside its estimate."""
        shown = pd.DataFrame({"labels": self.workers["labels"].round().astype(int)})
        for name in ("accuracy", "drift", "diffusion")[: 1 if self.time_check.empty else 3]:
            spec = ".2f" if name == "accuracy" else "#.3g"
            shown[f"{name} (90%)"] = [
                "–" if np.isnan(mean) else f"{mean:{spec}} ({low:{spec}}, {high:{spec}})"
                for mean, low, high in self.workers[[name, f"{name}_low", f"{name}_high"]].values
            ]
        if not self.time_check.empty:
            shown["misfit"] = np.where(self.workers["misfit"], "yes", "")
        return Rows(shown, most=most)

    def summary(self, most: int | None = None) -> str:
        """Return what the fit prints, with this many rows of each table, or all."""
        return "\n\n".join(block_text(block) for block in self._blocks(most) if block)

    def _blocks(self, most: int | None = 20) -> Iterator[Block]:
        steps = " + ".join(str(trace.size) for trace in self.idata["elbo"].data_vars.values())
        yield self.conclusion
        verdict = "converged" if self.converged else "had not converged"
        yield f"Method {self.settings['method']!r}. ADVI {verdict} after {steps} steps."
        yield self.notes
        yield self.worker_rows(most)
        if len(suspects := self.suspects()):
            yield "Workers to look at, with the probability of each fault:"
            yield Rows(suspects[["labels", "accuracy", *FLAGS]], most=most)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}" if number else f"No {noun}"


def load(path: PathLike) -> CrowdFit:
    """Open a fit that `CrowdFit.save` wrote."""
    tree, _, settings = load_tree(path, "ddcrowd")
    tables = {name: dataset_to_frame(stored) for name, stored in tree["tables"].children.items()}
    return CrowdFit(
        **{name: tables[name] for name in TABLES},
        idata=xr.DataTree.from_dict({name: tree[name].dataset for name in ("posterior", "elbo")}),
        classifier=Classifier.from_dataset(tree.children["classifier"])
        if "examples" in tables
        else None,
        examples=tables.get("examples"),
        converged=settings.pop("converged"),
        data_notes=settings.pop("notes"),
        settings=settings,
    )
