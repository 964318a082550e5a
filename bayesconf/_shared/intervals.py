"""The 90% interval that every table gives."""

import numpy as np
import pandas as pd

#: The quantiles at its two ends.
ENDS = (0.05, 0.95)


def intervals(draws: np.ndarray, name: str = "mean", prefix: str = "") -> pd.DataFrame:
    """Return each column's mean under a name, and its 90% interval."""
    lower, upper = np.quantile(draws, ENDS, axis=0)
    return pd.DataFrame(
        {name: draws.mean(axis=0), f"{prefix}lower": lower, f"{prefix}upper": upper}
    )
