"""What a comparison of timed observers says of time and of visibility."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp, softmax

from bayesconf.catalogue import OBSERVERS, SETS, TIME, VISIBILITY
from bayesconf.results.selection import protected_exceedance

#: The observers whose confidence depends on each thing, besides the evidence for the choice.
DEPENDS = {
    x: [name for name, one in OBSERVERS.items() if x in one.weighs] for x in (TIME, VISIBILITY)
}
#: A weight on visibility below this counts as none. Without that, a person who weighs only time
#: would be said to weigh visibility, since only ``dynavite`` is free to weigh time.
NO_VISIBILITY = 0.1


def dependence_shares(idata: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """Return, by observer, the share of its posterior in which confidence depends on each thing."""
    shares = pd.DataFrame(
        {x: np.isin([*idata], y) for x, y in DEPENDS.items()}, [*idata], dtype=float
    )
    for name, tree in idata.items():
        if "visibility" in tree.posterior:
            weighs = tree.posterior["visibility"].to_numpy() > NO_VISIBILITY
            shares.loc[name, VISIBILITY] = (weighs.sum() + 0.5) / (weighs.size + 1)
    return shares


def dependence(log_evidence: pd.DataFrame, shares: Sequence[pd.DataFrame]) -> pd.Series:
    """Return the probability that confidence depends on each thing.

    The table is subjects by observers, and each subject has their `dependence_shares`. For several
    subjects it is the protected probability that most people's does.
    """
    found = {}
    for thing, observers in DEPENDS.items():
        does = np.array([one[thing][log_evidence.columns] for one in shares])
        weights = does / len(observers), (1 - does) / (log_evidence.shape[1] - len(observers))
        sides = np.column_stack([logsumexp(log_evidence, axis=1, b=x) for x in weights])
        found[thing] = (softmax(sides[0]) if len(sides) == 1 else protected_exceedance(sides))[0]
    return pd.Series(found, dtype=float)


def dependence_range(fits: Sequence[Any], pooled: Sequence[str]) -> pd.DataFrame:
    """Return the ``least`` and ``most`` probability that confidence depends on each thing.

    The ``fits`` are subjects', and the range is over allowing for each of the ``pooled`` columns.
    It needs all five observers: among fewer, one that weighs time may win for weighing visibility.
    With one strength, nothing is known of visibility.
    """
    if not fits or not all(set(SETS["timed"]) <= set(fit.idata) for fit in fits):
        return pd.DataFrame(columns=["least", "most"])
    shares = [dependence_shares(fit.idata) for fit in fits]
    evidence = pd.DataFrame([fit.evidence["log_evidence"].to_dict() for fit in fits])
    gains = [np.array([fit.gains(column) for fit in fits]) for column in pooled]
    found = pd.concat([dependence(evidence + gain, shares) for gain in (0, *gains)], axis=1)
    if all(fit.trials["strength"].nunique() == 1 for fit in fits):
        found.loc[VISIBILITY] = np.nan
    return pd.DataFrame({"least": found.min(axis=1), "most": found.max(axis=1)})
