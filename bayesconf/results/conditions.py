"""The result of fitting observers to a group in several conditions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import frame_to_dataset
from bayesconf.results.base import Result, under
from bayesconf.results.comparison import GroupComparison
from bayesconf.results.group import GroupFit, unanswered_in
from bayesconf.results.selection import keeping, same_shares

MOST_PAIRED = 6


@dataclass(frozen=True, repr=False, eq=False)
class ConditionFits(Result, Mapping[Any, GroupFit]):
    """A mapping from each condition in the column ``by`` to its ``GroupFit``.

    If ``by`` lists several columns, a condition is the tuple of their values.
    """

    by: str | list[str]
    groups: dict[Any, GroupFit]

    @property
    def columns(self) -> list[str]:
        """``by`` as a list."""
        return [self.by] if isinstance(self.by, str) else self.by

    def label(self, condition: Any) -> str:
        """Return a condition in words."""
        values = [condition] if isinstance(self.by, str) else condition
        return ", ".join(f"{x} = {y}" for x, y in zip(self.columns, values, strict=True))

    def __getitem__(self, condition: Any) -> GroupFit:
        return self.groups[condition]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def _fitted(self) -> dict[Any, GroupFit]:
        """The conditions in which anyone could be fitted."""
        return {condition: group for condition, group in self.items() if group.subjects}

    @property
    def evidence(self) -> pd.DataFrame:
        """Every ``evidence``, indexed by (condition, subject, observer)."""
        return self._stacked(lambda group: group.evidence)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """Every ``diagnostics``, indexed by (condition, subject, observer)."""
        return self._stacked(lambda group: group.diagnostics)

    @property
    def parameters(self) -> pd.DataFrame:
        """Every ``parameters``, indexed by (condition, subject, observer, parameter)."""
        return self._stacked(lambda group: group.parameters)

    @property
    def slopes(self) -> pd.DataFrame:
        """Every ``slopes``, indexed by (condition, subject, observer, parameter, term)."""
        return self._stacked(lambda group: group.slopes)

    @property
    def comparison(self) -> dict[Any, GroupComparison]:
        """Each condition's comparison."""
        return {condition: group.comparison for condition, group in self._fitted.items()}

    @cached_property
    def between(self) -> pd.DataFrame:
        """By (first, second) condition: whether the observers differ (Rigoux et al., 2014).

        Among the ``people`` who did both, ``same_observer`` is the probability that most keep one
        observer, and ``share_keeping`` is their expected share. For two separate groups,
        ``same_shares`` is the probability that each observer is as common in both. With more than
        six conditions, each is compared with the first.
        """
        evidence = {key: x.by_observer("log_evidence") for key, x in self._fitted.items()}
        pairs = list(combinations(evidence, 2))
        pairs = pairs if len(evidence) <= MOST_PAIRED else pairs[: len(evidence) - 1]
        rows = []
        for pair in pairs:
            names = list(dict.fromkeys(name for key in pair for name in evidence[key]))
            first, second = (self._with_twins(key, evidence[key], names) for key in pair)
            both = first.index.intersection(second.index)
            kept, alike = (np.nan, np.nan), np.nan
            if len(names) > 1 and len(both):
                kept = keeping(first.loc[both].to_numpy(), second.loc[both].to_numpy())
            elif len(names) > 1:
                alike = same_shares(first.to_numpy(), second.to_numpy())
            rows.append((*pair, len(both), *kept, alike))
        columns = ["first", "second", "people", "same_observer", "share_keeping", "same_shares"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    def _with_twins(self, condition: Any, evidence: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """Give an observer that this condition entered under another's name that one's evidence."""
        twins = self[condition].settings["twins"]
        return pd.DataFrame({name: evidence[twins.get(name, name)] for name in names})

    @property
    def differences(self) -> list[str]:
        """``between`` in plain words."""
        wording: Any = self._wording()
        return wording.differences()

    @property
    def settings(self) -> dict[str, Any]:
        """The options as they were applied."""
        return next(iter(self._fitted.values())).settings | {"by": self.by}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name, with the condition as first level."""
        each = {condition: group.tables() for condition, group in self._fitted.items()}
        joined = {
            name: pd.concat(
                {key: tables[name] for key, tables in each.items() if name in tables},
                names=self.columns,
            )
            for name in dict.fromkeys(name for tables in each.values() for name in tables)
        }
        return joined | {
            "between": self.between,
            "left_out": self.left_out.set_index("subject"),
            "doubts": self.doubts.set_index("doubt"),
        }

    @property
    def left_out(self) -> pd.DataFrame:
        """The trials that were left out, which happens before they are divided among conditions."""
        return pd.concat([group.left_out for group in self.values()]).drop_duplicates()

    @property
    def _doubts(self) -> list[Doubt]:
        """Those that are no one condition's."""
        return unanswered_in(self.values(), self.left_out)

    def _stacked(self, table: Callable[[GroupFit], pd.DataFrame]) -> pd.DataFrame:
        tables = {condition: table(group) for condition, group in self._fitted.items()}
        return pd.concat(tables, names=self.columns)

    def _nodes(self) -> dict[str, xr.Dataset]:
        rows = [[key] for key in self] if isinstance(self.by, str) else list(self)
        nodes = {"by": frame_to_dataset(pd.DataFrame(rows, columns=self.columns))}
        for place, group in enumerate(self.values()):
            nodes |= under(f"conditions/{place}", group._nodes())
        return nodes

    @classmethod
    def of(cls, columns: list[str], groups: Mapping[tuple[Any, ...], GroupFit]) -> Self:
        """Return the groups for tuples of these columns' values. One column needs no tuples."""
        if len(columns) > 1:
            return cls(columns, dict(groups))
        return cls(columns[0], {value: group for (value,), group in groups.items()})
