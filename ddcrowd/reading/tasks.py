"""Features and known answers: tables by task, matched to the votes by id."""

import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Source, Table, listing, read_table
from ddcrowd.reading.answers import read_answers
from ddcrowd.reading.layouts import LONG

type Gold = pd.Series | Mapping | Source


def read_features(source: Source, names: pd.Index | None = None) -> pd.DataFrame:
    """Return the named features, or all, as finite floats indexed by task."""
    table, tasks = _by_task(source, "features")
    if table.frame.columns.empty or table.frame.columns.has_duplicates:
        raise ValueError("features needs at least one column, and a different name for each.")
    columns = table.frame.columns
    if names is not None:
        columns = [table.require(name, "Give the features that were fitted.") for name in names]
    features = pd.DataFrame({column: table.numbers(column) for column in columns})
    missing = features.isna()
    if missing.any(axis=None):
        column = missing.any().idxmax()
        raise ValueError(
            f"Feature {column!r} is missing for task {listing(tasks[missing[column]], 5)}. Fill "
            "in the missing values, or leave the column out."
        )
    return features.set_axis(tasks)


def read_gold(source: Gold) -> pd.Series:
    """Return known labels by task, without the tasks that have none."""
    if isinstance(source, pd.Series | Mapping):
        source = pd.Series(source).to_frame("label")
    table, tasks = _by_task(source, "gold")
    column = table.find("label", "truth", "gold", "true_label", *LONG["label"])
    if column is None and table.frame.shape[1] == 1:
        column = table.frame.columns[0]
    elif column is None:
        table.require("label", "Name the column of known answers 'label'.")
    return read_answers(table, column, False, []).set_axis(tasks).dropna().infer_objects()


def positions(wanted: pd.Index, among: pd.Index, what: str) -> np.ndarray:
    """Return where each wanted id is, or -1. The id 7 matches the id "7", but not "007"."""
    wanted, among = (pd.Index(_spelled(ids)) for ids in (wanted, among))
    if among.has_duplicates:
        twice = listing(among[among.duplicated()].unique(), 5)
        raise ValueError(f"{what} has more than one row for task {twice}. Keep one of each.")
    return among.get_indexer(wanted)


def class_positions(labels: pd.Series, classes: pd.Index) -> np.ndarray:
    """Return each label's place among the classes, or -1, in any letter case if need be."""
    names = _spelled(classes)
    place = {name.casefold(): k for k, name in enumerate(names)}
    place |= {name: k for k, name in enumerate(names)}
    if classes.isin([0, 1]).all():  # True is 1, and False is 0.
        place |= {str(kind(c)).casefold(): k for k, c in enumerate(classes) for kind in (int, bool)}
    return np.array(
        [place.get(x, place.get(x.casefold(), -1)) for x in _spelled(labels)], dtype=int
    )


def _spelled(values: pd.Index | pd.Series) -> pd.Series:
    """Return values as the text that a file would hold."""
    return Table(pd.DataFrame({"value": np.asarray(values)})).text("value")


def _by_task(source: Source, what: str) -> tuple[Table, pd.Index]:
    """Split a table into its task ids, from a column or a DataFrame's index, and the rest."""
    if isinstance(source, pd.DataFrame):
        table = Table(source, what)
        if (column := table.find("task")) is None:
            return replace(table, frame=source.reset_index(drop=True)), source.index
    elif isinstance(source, str | os.PathLike):
        table = read_table(source, ["task", "label"])
        column = table.find("task", *LONG["task"], "id")
        column = column or table.require("task", "Name the column of task ids 'task'.")
    else:
        raise TypeError(
            f"{what} is matched by task id, never by row order, so it must be a pandas object "
            f"indexed by task, or a file's path, not {type(source).__name__}."
        )
    tasks = pd.Index(table.ids(column), name="task")
    return replace(table, frame=table.frame.drop(columns=column)), tasks
