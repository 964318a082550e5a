"""One reason to trust a result less, as numbers. `interface.wording` puts it into words."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Doubt(NamedTuple):
    """A row of a result's ``doubts``."""

    #: Its kind, such as "misfit".
    doubt: str
    #: The subject, worker or group that it concerns, or None for the whole result.
    who: Any = None
    #: The observer, column, parameter or class that it concerns.
    about: Any = None
    #: How large it is, and the limit or the usual value that this is set against.
    size: float = np.nan
    against: float = np.nan
    condition: Any = None


def doubt_table(doubts: Iterable[Doubt]) -> pd.DataFrame:
    """Return a row for each doubt. Ids keep their types."""
    table = pd.DataFrame(list(doubts), columns=list(Doubt._fields), dtype=object)
    return table.astype({"doubt": str, "size": float, "against": float})


def doubt_list(table: pd.DataFrame) -> list[Doubt]:
    """Undo `doubt_table`."""
    return [Doubt(*row) for row in table.itertuples(index=False)]
