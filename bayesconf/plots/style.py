"""What the figures share: each observer's colour, and the axis of signed confidence."""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import numpy as np

from bayesconf.catalogue import OBSERVERS

#: For users' observers.
SPARE = ("#AA4499", "#117733", "#CC6677", "#663300", "#6699CC")


def colours(names: Iterable[str]) -> dict[str, str]:
    """Give each observer its own colour, which follows from its name unless two would clash."""
    chosen: dict[str, str] = {}
    for name in names:
        start = crc32(str(name).encode()) % len(SPARE)
        free = [x for x in SPARE[start:] + SPARE[:start] if x not in chosen.values()]
        spare = free[0] if free else SPARE[start]
        chosen[name] = OBSERVERS[name].colour if name in OBSERVERS else spare
    return chosen


def signed_levels(levels: int) -> np.ndarray:
    """Return the signed confidences in order, from surest of choice 1 to surest of choice 2."""
    return np.r_[-levels:0, 1 : levels + 1]


def signed_axis(ax: Any, levels: int, values: np.ndarray | None = None) -> None:
    """Mark an axis of signed confidence, with the levels' values if they have a unit."""
    ticks = np.arange(levels, 0, -1)[:: -(-levels // (4 if values is None else 2))]
    ticks = np.r_[-ticks, ticks[::-1]]
    ax.set_xticks(ticks)
    if values is not None:
        ax.set_xticklabels([f"{values[abs(x) - 1]:.3g}".replace("-", "−") for x in ticks])
    ax.axvline(0, color="0.8", linewidth=0.8, zorder=0)
