"""Fisher's method, which joins the p-values of different people into one."""

from typing import Any

import numpy as np
from scipy.special import chdtrc


def joined_chance(log_p_values: Any) -> Any:
    """Return the p-value of all those along the first axis, leaving out NaN. With none it is 1."""
    tests = np.sum(~np.isnan(log_p_values), axis=0)
    return chdtrc(2 * np.maximum(tests, 1), -2 * np.nansum(log_p_values, axis=0))
