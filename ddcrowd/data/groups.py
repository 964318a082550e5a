"""The groups of tasks that rates are asked for."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import as_list, listing, number_ids
from ddcrowd.data.matching import positions
from ddcrowd.reading.about import FITTED

type By = Hashable | list[Hashable] | pd.Series | pd.DataFrame | None

#: The name of the group of the tasks that have no value.
NO_VALUE = "(none)"


@dataclass(frozen=True)
class Groups:
    """Tasks in groups.

    Attributes
    ----------
    names : Index or None
        A level for each column. None if all the tasks are one group.
    group : (task,)
    """

    names: pd.Index | None
    group: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """How many tasks each has."""
        return np.bincount(self.group)

    @property
    def effects(self) -> np.ndarray:
        """By group, the numbers of its effects. With several columns, each value has one too."""
        if self.names is None or len(self.names) == 1:
            return np.zeros((1, 0), int)
        codes = [np.arange(len(self.names)), *getattr(self.names, "codes", [])]
        varied = np.column_stack([x for x in codes if x.max() > 0])
        counts = varied.max(axis=0) + 1
        return varied + np.cumsum(counts) - counts

    def places(self, tasks: pd.DataFrame, by: By) -> np.ndarray:
        """Return the group of each of some other tasks, or -1 if it has none of these."""
        if self.names is None:
            return np.zeros(len(tasks), int)
        if isinstance(by, pd.Series | pd.DataFrame):
            known = positions(tasks.index, by.index.unique(), "by") >= 0
        else:
            known = np.full(len(tasks), all({x, f"task_{x}"} & {*tasks} for x in as_list(by)))
        places = np.full(len(tasks), -1)
        if known.any():
            group, names = numbered(task_values(tasks[known], by, "by"))
            places[known] = self.names.get_indexer(names)[group]
        return places


def find_groups(tasks: pd.DataFrame, by: By) -> Groups:
    """Group some of a fit's tasks. See `CrowdFit.rates`."""
    if by is None:
        return Groups(None, np.zeros(len(tasks), int))
    group, names = numbered(task_values(tasks, by, "by"))
    return Groups(names, group)


def task_values(tasks: pd.DataFrame, by: By, what: str) -> pd.DataFrame:
    """Return the columns of the tasks that ``by`` names, or its own rows for them."""
    own = tasks.columns.difference(["label", *FITTED], sort=False)
    if isinstance(by, pd.Series):
        by = by.to_frame("group" if by.name is None else by.name)
    if isinstance(by, pd.DataFrame):
        return _matched(by, tasks.index, what)
    if isinstance(by, np.ndarray | dict):
        raise TypeError(f"{what} is matched by task id, so give a Series indexed by task.")
    columns = {x: f"task_{x}" if f"task_{x}" in own and x not in own else x for x in as_list(by)}
    if (unknown := [x for x in columns.values() if x not in tasks]) or not columns:
        raise ValueError(
            f"{what} names {listing(unknown, 3) or 'nothing'}, and the tasks' own columns are "
            f"{listing(own) or 'none'}. A column is kept only if it is the same on all of a task's "
            "rows; naming it in columns={'about': [...]} shows where it is not. Or give a Series "
            "indexed by task."
        )
    return tasks[list(columns.values())].set_axis(list(columns), axis=1)


def _matched(given: pd.DataFrame, tasks: pd.Index, what: str) -> pd.DataFrame:
    """Return a row for each task, from a table that may repeat its rows or have others."""
    rows = pd.concat([given.index.to_frame(index=False), given.reset_index(drop=True)], axis=1)
    given = given[~rows.set_axis(range(rows.shape[1]), axis=1).duplicated().to_numpy()]
    if ((row := positions(tasks, given.index, what)) < 0).any():
        raise ValueError(
            f"{what} has no value for {np.sum(row < 0):,} tasks ({listing(tasks[row < 0], 3)}). "
            f"Its own are {listing(given.index, 3)}. Index it by the fit's task ids."
        )
    return given.iloc[row]


def numbered(table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    """Return each row's place among the distinct rows, and those, sorted or in declared order."""
    codes, levels = [], []
    for _, values in table.items():
        known = values.notna().to_numpy()
        if isinstance(values.dtype, pd.CategoricalDtype):
            place, level = pd.factorize(values[known], sort=True)
        else:
            place, level = number_ids(values[known])
        names = level.tolist()
        names += [NO_VALUE] * (not known.all() and NO_VALUE not in names)
        codes.append(np.full(len(values), 0 if known.all() else names.index(NO_VALUE)))
        codes[-1][known] = place
        levels.append(pd.Index(names, tupleize_cols=False))
    place = pd.Series(codes[0]).groupby(codes).ngroup().to_numpy()
    first = np.unique(place, return_index=True)[1]
    index = pd.MultiIndex(levels, [x[first] for x in codes], names=list(table))
    return place, index if len(levels) > 1 else index.get_level_values(0)
