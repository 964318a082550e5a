"""Features and known answers: tables by task."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.sources import read_table
from bayesconf._shared.files.tables import Source, Table, listing
from ddcrowd.reading.answers import read_answers
from ddcrowd.reading.checks.ids import refuse_unnamed_task_ids
from ddcrowd.reading.layouts import LONG
from ddcrowd.reading.platforms.known import PLATFORMS
from ddcrowd.reading.ticks import are_ticked, split_ticks

type Gold = pd.Series | Mapping | Source

TASK_IDS = ("task", *LONG["task"], *(one.columns["task"] for one in PLATFORMS.values()))


def read_features(
    source: Source | pd.Series, names: pd.Index | None = None, **options: Any
) -> pd.DataFrame:
    """Return the named features, or all, as finite floats indexed by task.

    ``options`` are those of `read_table`.
    """
    source = source.to_frame() if isinstance(source, pd.Series) else source
    table, tasks = _by_task(source, "features", options, [] if names is None else list(names))
    if table.frame.columns.empty or table.frame.columns.has_duplicates:
        raise ValueError("features needs at least one column, and a different name for each.")
    columns = table.frame.columns
    if names is not None:
        columns = [table.require(name, "Give the features that were fitted.") for name in names]
    features = pd.DataFrame({column: table.numbers(column, strict=False) for column in columns})
    for column in features.columns[features.isna().any()]:
        truth = table.text(column).str.casefold().map({"true": 1.0, "false": 0.0})
        features[column] = features[column].fillna(truth)
        if (wrong := features[column].isna().to_numpy()).any():
            value = table.text(column)[wrong].iloc[0]
            fault = "is missing" if table.blank(column)[wrong].iloc[0] else f"is {value!r}"
            raise ValueError(
                f"Feature {column!r} {fault} for task {listing(tasks[wrong][:1])}, and features "
                "must be finite numbers. Fill in missing values, give each category a column of "
                "0 and 1, or leave the column out."
            )
    return features.set_axis(tasks)


def read_gold(source: Gold, **options: Any) -> pd.Series:
    """Return known labels by task. One that was left blank is missing."""
    table, tasks, column = _gold_table(source, options)
    if column is None:
        table.require("label", "Name the column of known answers 'label'.")
    return read_answers(table, column, True, []).set_axis(tasks).infer_objects()


def read_ticked_gold(source: Gold, classes: Iterable[Any], **options: Any) -> pd.DataFrame:
    """Return whether each class applies, by task. A task whose cells are empty is missing.

    It may be written in any way that several labels may. ``classes`` are the workers'.
    """
    table, tasks, column = _gold_table(source, options)
    if column is None or all(isinstance(x, bool) for x in table.frame[column].dropna()):
        ticks = pd.DataFrame({x: are_ticked(table, x) for x in table.frame})
        given = (table.frame.notna() & table.frame.ne("")).any(axis=1).to_numpy()
    else:
        names = split_ticks(table, column, classes)
        ticks = pd.get_dummies(names).groupby(level=0).any()
        ticks = ticks.reindex(range(len(tasks)), fill_value=False)
        values = table.frame[column]
        given = (values.notna() if table.typed else table.text(column) != "").to_numpy()
    place, tasks = pd.factorize(tasks)
    ticks = ticks.groupby(place).any().astype(object)
    ticks.loc[np.bincount(place, given) == 0] = None
    return ticks.set_axis(pd.Index(tasks, name="task", tupleize_cols=False))


def _gold_table(source: Gold, options: Mapping[str, Any]) -> tuple[Table, pd.Index, Any]:
    """Return the cells, their tasks, and the column of known answers if there is one."""
    if isinstance(source, pd.Series | Mapping):
        known = pd.Series(source)
        source = known.set_axis(known.index.to_flat_index().rename("task")).to_frame("label")
    table, tasks = _by_task(source, "gold", options, [])
    column = table.find("truth", "gold", "true_label", "ground_truth", "label", *LONG["label"])
    if table.frame.shape[1] == 1:
        return table, tasks, table.frame.columns[0]
    if column is not None and _unnamed(tasks):
        raise ValueError(
            f"gold has the columns {listing(table.frame.columns)}, and no task ids. Name their "
            "column 'task', or give a Series indexed by them."
        )
    return table, tasks, column


def _unnamed(index: pd.Index) -> bool:
    """Tell whether an index may be no more than pandas' numbering of the rows."""
    return index.name is None and index.dtype.kind == "i"


def _by_task(
    source: Source, what: str, options: Mapping[str, Any], features: list[Any]
) -> tuple[Table, pd.Index]:
    """Split a table into its task ids, from a column or a DataFrame's index, and the rest.

    Columns that are known to be ``features`` are not taken for ids.
    """
    if isinstance(source, pd.DataFrame):
        if source.columns.nlevels > 1:
            names = [" ".join(map(str, name)).strip() for name in source.columns]
            source = source.set_axis(names, axis=1)
        table = Table(source.reset_index(drop=True), what)
        numbered = _unnamed(source.index)
        found = (table.find(name) for name in (TASK_IDS if numbered else ["task"]))
        if (column := next((x for x in found if x not in (None, *features)), None)) is None:
            if numbered:
                refuse_unnamed_task_ids(source.drop(columns=features, errors="ignore"), what)
            return table, source.index.to_flat_index()
    elif isinstance(source, str | os.PathLike):
        try:
            table = read_table(source, [*TASK_IDS, "label"], **options)
        except ValueError as error:
            if options:
                raise
            raise ValueError(f"{error} For {what}=, read it with pandas instead.") from error
        column = table.find(*TASK_IDS) or table.require("task", "Name the column of ids 'task'.")
    else:
        raise TypeError(
            f"{what} is matched by task id, never by row order, so it must be a pandas object "
            f"indexed by task, or a file's path, not {type(source).__name__}."
        )
    tasks = pd.Index(table.ids(column), name="task", tupleize_cols=False)
    return replace(table, frame=table.frame.drop(columns=column)), tasks
