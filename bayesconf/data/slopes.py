"""A slope is named ``parameter~term``. So is the column of the trials that holds its covariate."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesconf.data.formulas import ROUNDING

#: A column that formulas may use and fits keep: how many of the person's trials came before.
TRIALS_DONE = "trials_done"


def slope_name(parameter: str, term: str) -> str:
    """Return the name. A netCDF file allows no "/" in one."""
    return f"{parameter}~{term.replace('/', '÷')}"


def slope_parts(name: str) -> tuple[str, str]:
    """Undo `slope_name`."""
    parameter, _, term = name.partition("~")
    return parameter, term.replace("÷", "/")


def slopes_among(names: Iterable[Any]) -> list[str]:
    """Return those of some names of parameters, or of a model's columns, that are slopes'."""
    return [name for name in names if "~" in name]


def covariate_sds(sessions: Iterable[pd.DataFrame]) -> dict[str, float]:
    """Return the SD within some people's trials of each covariate that varies there."""
    each = [one[slopes_among(one)] for one in sessions]
    values = [one.to_numpy(float) for one in each]
    sds = np.sqrt(np.mean(np.vstack([x - x.mean(axis=0) for x in values]) ** 2, axis=0))
    sizes = np.abs(np.vstack(values)).max(axis=0)
    return {
        x: float(y) for x, y, size in zip(each[0], sds, sizes, strict=True) if y > ROUNDING * size
    }
