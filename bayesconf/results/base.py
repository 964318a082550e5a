"""What every result can do."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import PathLike, save_tree
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.wording import Printable, Wording
from bayesconf.reading.study import NOT_SELECTED

CHAINS = 4
#: A posterior predictive p-value below this is reported as a misfit. Such p-values crowd toward
#: one half when the model is right, so it raises few false alarms.
MISFIT = 0.05
#: People skip the hard trials, so past this share without an answer the rest may be too easy.
MANY_UNANSWERED = 0.1


class Worded(Printable):
    """A result that `bayesconf.wording` has words for."""

    def _wording(self) -> Wording[Any]:
        from bayesconf.wording.results import wording_of

        return wording_of(self)


class Result(Worded):
    """What a fit found, which prints, saves and reports itself. `loading` undoes ``_nodes``."""

    if TYPE_CHECKING:

        @property
        def settings(self) -> dict[str, Any]: ...

    @waiting("Saving the result")
    def save(self, path: PathLike) -> None:
        """Write the whole result to one netCDF file, which ``load`` and ArviZ open.

        An earlier file at this path stays as it was unless the new one is complete.
        """
        tree = xr.DataTree.from_dict(self._nodes())
        save_tree(path, tree, f"bayesconf.{type(self).__name__}", self.settings)

    @waiting("Writing the report")
    def report(self, path: PathLike, *, pseudonyms: bool = False) -> Path:
        """Write one HTML page that opens offline, with subjects' ids replaced if asked."""
        from bayesconf.report.page import write_report

        return write_report(self, path, pseudonyms)

    def _nodes(self) -> dict[str, xr.Dataset]:
        """Return the datasets to save, by their path in the file."""
        raise NotImplementedError


def under(prefix: str, nodes: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Move datasets below a path."""
    return {f"{prefix}/{path}": dataset for path, dataset in nodes.items()}


def findable(table: pd.DataFrame) -> pd.DataFrame:
    """Order the index's levels as the rows are, so that pandas finds a row without a warning."""
    names = table.index.names
    codes, values = zip(*(table.index.get_level_values(x).factorize() for x in names), strict=True)
    return table.set_axis(pd.MultiIndex(values, codes, names=names))


def prior_table(settings: dict[str, Any]) -> pd.Series:
    """Return the priors that a result's settings record."""
    recorded = settings["priors"]
    words = {(x, name): text for x, priors in recorded.items() for name, text in priors.items()}
    index = pd.MultiIndex.from_tuples(list(words), names=["observer", "parameter"])
    return pd.Series(list(words.values()), index, str, "prior")


def unanswered(left_out: pd.DataFrame, fitted: Mapping[Any, int]) -> Iterator[Doubt]:
    """Yield the people many of whose trials had no answer, given how many of each were fitted."""
    lost = Counter[Any]()
    for one, reason, count in zip(
        left_out["subject"], left_out["reason"], left_out["trials"], strict=True
    ):
        if reason != NOT_SELECTED:
            lost[one] += count
    for one, count in lost.items():
        share = count / (count + fitted.get(one, 0))
        if share > MANY_UNANSWERED:
            yield Doubt("unanswered" if one in fitted else "no_trials", one, size=share)


def expect(result: object, kind: type[Result], *others: type) -> None:
    """Refuse a result that a figure cannot show."""
    if not isinstance(result, (kind, *others)):
        raise TypeError(
            f"This figure shows a {kind.__name__}, not a "
            f"{type(result).__name__}. fits[condition] is one condition's GroupFit, and "
            "group.subjects[id] is one person's SubjectFit."
        )
