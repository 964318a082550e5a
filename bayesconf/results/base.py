"""What every result can do."""

from collections.abc import Sequence
from typing import Any, ClassVar

import pandas as pd
import xarray as xr

from bayesconf._shared.display import Printable
from bayesconf._shared.storage import PathLike, save_tree


class Record(Printable):
    """What a fit found, which prints and saves. ``_nodes`` and ``_from_tree`` are inverses."""

    #: Its name in saved files and in messages, which is that of its class in ``bayesconf.fits``.
    kind: ClassVar[str]

    def save(self, path: PathLike) -> None:
        """Write the whole result to one netCDF file, which ``load`` and ArviZ open.

        An earlier file at this path stays as it was unless the new one is complete.
        """
        tree = xr.DataTree.from_dict(self._nodes())
        save_tree(path, tree, f"bayesconf.{self.kind}", self._settings())

    def _nodes(self) -> dict[str, xr.Dataset]:
        """Return the datasets to save, by their path in the file."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        raise NotImplementedError


def under(prefix: str, nodes: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Move datasets below a path."""
    return {f"{prefix}/{path}": dataset for path, dataset in nodes.items()}


def prior_table(settings: dict[str, Any]) -> pd.Series:
    """Return the priors that a result's settings record. Format 1 recorded none."""
    recorded = settings.get("priors", {})
    words = {(x, name): text for x, priors in recorded.items() for name, text in priors.items()}
    index = pd.MultiIndex.from_tuples(list(words), names=["observer", "parameter"])
    return pd.Series(list(words.values()), index, str, "prior")


def what_was_read(trials: Sequence[pd.DataFrame], left_out: pd.DataFrame) -> str:
    """Count the trials of some subjects, their strengths, and the rows that were left out."""
    most = max(one["strength"].nunique() for one in trials)
    strengths = "one strength" if most == 1 else f"{most:,} strengths"
    if len(trials) > 1 and any(one["strength"].nunique() < most for one in trials):
        strengths = f"up to {strengths}"
    lost = f", with {count:,} more left out" if (count := left_out["trials"].sum()) else ""
    return f"{sum(map(len, trials)):,} trials at {strengths}{' each' * (len(trials) > 1)}{lost}"


def left_out_notes(left_out: pd.DataFrame) -> list[str]:
    """Say how many trials were left out, and why, if any were."""
    counts = left_out.groupby("reason", sort=False)["trials"].sum()
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())
    return (
        [f"Trials of the table that were left out: {counts.sum():,} ({reasons})."]
        if len(counts)
        else []
    )
