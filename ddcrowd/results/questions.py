"""The fits of a form's questions, together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import PathLike, save_tree
from bayesconf._shared.interface.waiting import waiting
from ddcrowd.results import saving
from ddcrowd.results.base import Worded
from ddcrowd.results.crowd import CrowdFit


@dataclass(frozen=True, repr=False, eq=False)
class QuestionFits(Worded, Mapping[Any, CrowdFit]):
    """What ``fit_crowd(by=...)`` returns: a mapping from each question to its `CrowdFit`."""

    fits: dict[Any, CrowdFit]

    def __getitem__(self, question: Any) -> CrowdFit:
        return self.fits[question]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    @property
    def labels(self) -> pd.DataFrame:
        """The most probable labels, by task and question."""
        return pd.DataFrame({name: fit.labels for name, fit in self.items()})

    @property
    def overview(self) -> pd.DataFrame:
        """By question: its tasks, classes, expected accuracy and number of suspect workers."""
        rows = [
            (*fit.probabilities.shape, fit.expected_accuracy, len(fit.suspects()))
            for fit in self.values()
        ]
        columns = ["tasks", "classes", "expected_accuracy", "suspects"]
        return pd.DataFrame(rows, pd.Index(self, name="question", tupleize_cols=False), columns)

    def save(self, path: PathLike) -> None:
        """Write every fit to one netCDF file, which `load` opens."""
        trees, records = zip(*(saving.to_tree(fit) for fit in self.values()), strict=True)
        tree = xr.DataTree(children={f"question_{place}": x for place, x in enumerate(trees)})
        save_tree(path, tree, "ddcrowd.QuestionFits", {"questions": [*self], "fits": records})

    @waiting("Writing the report")
    def report(self, path: PathLike, *, pseudonyms: bool = False) -> Path:
        """Write one HTML page with every question's report, and return its path."""
        from ddcrowd.report.page import write_questions

        return write_questions(self, path, pseudonyms)
