"""Numbers as people write them, with either decimal mark and with marks between thousands."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd


def find_decimal_mark(cells: Iterable[str], separator: str | None, column: str) -> str:
    """Return the mark that some cells use. ``column`` names them, in case it is unclear."""
    numeric = [x for x in cells if re.fullmatch(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?", x)]
    points, commas = ([x for x in numeric if mark in x] for mark in ".,")
    if not (marked := commas or points):
        return "."
    # 1,234 is a thousand or about one. Only a semicolon file's habit is the decimal comma.
    mark, usual = "," if commas else ".", "," if separator == ";" else "."
    thousands = mark != usual and all(re.fullmatch(_in_thousands(mark), x) for x in marked)
    if thousands or (points and commas):
        raise ValueError(
            f"{column} holds {marked[0]!r}, whose decimal mark is unclear. Give decimal='.' or "
            "decimal=','."
        )
    return mark


def as_float(cell: str, decimal: str) -> float:
    """Return the number in a cell, or NaN if it holds none."""
    grouping = "," if decimal == "." else "."
    if grouping in cell and not re.fullmatch(rf"{_in_thousands(grouping)}([{decimal}]\d*)?", cell):
        return np.nan
    try:
        return float(cell.replace(grouping, "").replace(decimal, "."))
    except ValueError:
        return np.nan


def _in_thousands(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def without_rounding_error(numbers: pd.Series) -> pd.Series:
    """Round to twelve digits, so that 0.1 + 0.2 is 0.3, and their difference is 0."""
    distinct, place = np.unique(numbers, return_inverse=True)
    least = 1e-10 * np.nanmax(np.abs(distinct), initial=0)
    rounded = np.array([0.0 if abs(x) < least else float(f"{x:.12g}") for x in distinct.tolist()])
    return pd.Series(rounded[place], numbers.index, name=numbers.name)
