"""`read_labels`: one long table of votes, from any of the layouts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Source, Table, read_table
from ddcrowd.reading.answers import check_classes, read_answers
from ddcrowd.reading.layouts import HEADERS, find_votes
from ddcrowd.reading.studio import read_json

#: What the platforms call work that is not a vote.
NOT_VOTES = ("rejected", "cancelled", "canceled", "skipped", "expired")
UNITS_IN_A_SECOND = {"s": 1, "ms": 1000}
#: "rt_ms", "RTMS" and "latencyMs", but not "items".
NAMES_MILLISECONDS = r"(?:(?i:(?:^|[\W_]|rt|time|duration|latency)m)|[a-z]M)(?i:s|sec|illis\w*)\W*$"


def read_labels(
    source: Source,
    *,
    columns: Mapping[str, Any] | None = None,
    layout: str = "auto",
    time_unit: str | None = None,
    case_sensitive: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read crowd labels into a long table.

    Parameters
    ----------
    source : DataFrame or path
        A CSV, TSV, Excel, Parquet or JSON file. A DataFrame is never changed.
    columns : mapping, optional
        Your table's name for any of ``task``, ``worker``, ``label``, ``rt``, ``status`` and
        ``annotation`` (an id that marks a row exported twice).
    layout : {"auto", "long", "wide", "mturk", "label-studio", "toloka"}
        By default it is told from the header.
    time_unit : {"s", "ms"}, optional
        By default seconds, unless the column's name ends in "ms".
    case_sensitive : bool
        Keep labels apart that differ only in letter case.
    encoding, sheet, separator, decimal : optional
        For a file that is not UTF-8, or is ambiguous. The error says when one is needed.

    Returns
    -------
    DataFrame
        Columns task, worker, label and, if there are times, rt in seconds.
        ``attrs["left_out"]`` counts the rows that are not votes, by reason, and
        ``attrs["notes"]`` says what else was changed. A fit shows both.

    Examples
    --------
    >>> wide = pd.DataFrame({"task": ["a", "b"], "ann": ["cat", "dog"], "bo": ["cat", None]})
    >>> read_labels(wide).shape
    (3, 3)
    """
    if time_unit not in (None, *UNITS_IN_A_SECOND):
        raise ValueError(f"time_unit={time_unit!r} must be 's' or 'ms'.")
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        table = read_json(Path(source).expanduser(), encoding)
    else:
        headers = [*HEADERS, *(columns or {}).values()]
        table = read_table(
            source, headers, encoding=encoding, sheet=sheet, separator=separator, decimal=decimal
        )
    earlier = source.attrs if isinstance(source, pd.DataFrame) else {}
    left_out, notes = dict(earlier.get("left_out", {})), list(earlier.get("notes", []))

    table, roles = find_votes(table, layout, columns or {})
    table = _without_non_votes(table, roles, left_out)
    answers = read_answers(table, roles["label"], case_sensitive, notes)
    table = _keep(table, answers.notna(), "no label", left_out)
    if table.frame.empty:
        reasons = "".join(f"; {count} left out as {why}" for why, count in left_out.items())
        raise ValueError(f"{table.name} has no labels{reasons}. Check the file and its columns.")

    votes = pd.DataFrame({role: table.ids(roles[role]).array for role in ("task", "worker")})
    votes["label"] = answers.dropna().infer_objects().array
    if "rt" in roles:
        votes["rt"] = _seconds(table, roles["rt"], time_unit, notes)
    check_classes(votes)
    votes.attrs = {"left_out": left_out, "notes": notes}
    return votes


def _keep(table: Table, keep: pd.Series, reason: str, left_out: dict[str, int]) -> Table:
    if keep.all():
        return table
    left_out[reason] = left_out.get(reason, 0) + int((~keep).sum())
    return table.rows(keep)


def _without_non_votes(table: Table, roles: Mapping[str, Any], left_out: dict[str, int]) -> Table:
    """Leave out rejected and cancelled work, and all but the latest copy of an annotation."""
    identity = [roles[role] for role in ("annotation", "task", "worker") if role in roles]
    if "status" in roles:
        status = table.text(roles["status"]).str.casefold().to_numpy()
        for reason in NOT_VOTES:
            refused = pd.Series(status == reason)
            if reason == "rejected" and "annotation" in roles:  # In any one of its copies.
                refused = refused.groupby(_copies(table, identity)).transform("any")
            table, status = _keep(table, ~refused, reason, left_out), status[~refused]
    if "annotation" not in roles:
        return table

    updated = table.find("updated_at")
    copies = pd.DataFrame(
        {
            "id": _copies(table, identity),
            "updated": "" if updated is None else table.text(updated).to_numpy(),
            "label": table.text(roles["label"]).str.casefold().to_numpy(),
        }
    ).sort_values("updated", ascending=False, kind="stable")
    clash = copies.duplicated(["id", "updated"]) & ~copies.duplicated()
    if clash.any():
        raise ValueError(
            f"{table.locate(roles['annotation'], clash.sort_index())}, and on another row with "
            "another label. Remove the older of the two."
        )
    latest = ~copies.duplicated("id").sort_index()
    return _keep(table, latest, "exported twice", left_out)


def _copies(table: Table, identity: list[Any]) -> np.ndarray:
    """Number the rows so that copies of one annotation share a number."""
    keys = [table.text(column).to_numpy() for column in identity]
    number = pd.Series(keys[0]).groupby(keys).ngroup().to_numpy()
    return np.where(keys[0] == "", -1 - np.arange(number.size), number)


def _seconds(table: Table, column: Any, unit: str | None, notes: list[str]) -> np.ndarray:
    """Return the times. One that cannot be a duration is missing, and its label still counts."""
    values = table.frame[column]
    if pd.api.types.is_timedelta64_dtype(values):
        seconds = values.dt.total_seconds()
    else:
        unit = unit or ("ms" if re.search(NAMES_MILLISECONDS, str(column)) else "s")
        seconds = table.numbers(column, strict=False) / UNITS_IN_A_SECOND[unit]
    unusable = ~(seconds >= 0)
    if unusable.any() and (wrong := unusable & ~table.blank(column).to_numpy()).any():
        if seconds.isna().all():
            raise ValueError(
                f"{table.locate(column, wrong)}, which is not a duration. Give the times as "
                "numbers of seconds, or remove the column."
            )
        notes.append(
            f"{wrong.sum():,} times are negative or not numbers, and are treated as missing. "
            f"{table.locate(column, wrong)}."
        )
    return seconds.mask(unusable).to_numpy()
