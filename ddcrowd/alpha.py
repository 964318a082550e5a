"""Krippendorff's alpha, from the counts of each task's votes."""

import numpy as np
import pandas as pd
from nltk.metrics.agreement import AnnotationTask
from nltk.metrics.distance import binary_distance, interval_distance

# It is computed on about this many votes, which gives it to 0.005.
MOST_VOTES = 100_000


def krippendorff_alpha(counts: pd.DataFrame, ordered: bool) -> float | None:
    """Return the nominal alpha, or for grades the ordinal one; None if nothing can disagree."""
    table = counts.to_numpy().round().astype(int)
    table = table[table.sum(axis=1) > 1]
    table = table[:: table.sum() // MOST_VOTES + 1]
    totals = table.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return None
    # The ordinal distance between two grades is the interval distance between their mid-ranks.
    values = np.cumsum(totals) - totals / 2
    votes = [
        (place, task, value)
        for task, row in enumerate(table)
        for place, value in enumerate(np.repeat(values, row).tolist())
    ]
    return float(AnnotationTask(votes, interval_distance if ordered else binary_distance).alpha())
