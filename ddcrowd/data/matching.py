"""Finding one table's ids and labels among another's, however each was spelled."""

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing


def positions(wanted: pd.Index, among: pd.Index, what: str) -> np.ndarray:
    """Return where each wanted id is, or -1. The id 7 matches the id "7", but not "007"."""
    wanted, among = wanted.to_flat_index(), among.to_flat_index()
    if among.has_duplicates:
        twice = listing(among[among.duplicated()].unique(), 5)
        raise ValueError(f"{what} has more than one row for task {twice}. Keep one of each.")
    row = among.get_indexer(wanted)
    if (row < 0).any():  # A file has spelled its ids, and stripped them.
        free = np.setdiff1d(np.arange(len(among)), row)
        place = dict(zip(_spelled(among[free]), free, strict=True))
        row[row < 0] = [place.pop(name, -1) for name in _spelled(wanted[row < 0])]
    return row


def class_positions(labels: pd.Series, classes: pd.Index) -> np.ndarray:
    """Return each label's place among the classes, in any letter case if need be.

    It is -1 for a label that is missing, or is none of them.
    """
    names = _spelled(classes)
    place = {name.casefold(): k for k, name in enumerate(names)}
    place |= {name: k for k, name in enumerate(names)}
    if classes.isin([0, 1]).all():  # True is 1, and False is 0.
        place |= {str(kind(c)).casefold(): k for k, c in enumerate(classes) for kind in (int, bool)}
    given, distinct = pd.factorize(labels)
    found = [place.get(x, place.get(x.casefold(), -1)) for x in _spelled(distinct)]
    return np.array([*found, -1])[given]


def _spelled(values: pd.Index | pd.Series) -> pd.Series:
    """Return values as the text that a file would hold."""
    return Table(pd.DataFrame({"value": np.asarray(values)})).text("value")
