"""The figure of a leaderboard."""

from typing import Any

import numpy as np

from bayesconf._shared.interface.canvas import PALETTE, one_axes, plain
from bayesconf._shared.interface.fonts import drawable
from ddcrowd.plots.style import NAMED
from ddcrowd.results.ranking import Ranking

#: A longer name loses its middle, since names of systems often differ only at the end.
LONGEST_NAME = 32


def leaderboard(ranking: Ranking, *, elo: bool = False, top: int = NAMED, ax: Any = None) -> Any:
    """Draw the first items' scores with their 90% intervals, and the ranks that each may have.

    Groups that never meet are drawn apart, and cannot be compared.
    """
    table = (ranking.elo if elo else ranking.scores)[:top]
    ax = one_axes(ax, (6.5, 1.1 + 0.22 * (len(table) + table["group"].max())))
    y = np.arange(len(table)) + table["group"].to_numpy() - 1
    colours = [PALETTE[(x - 1) % 2] for x in table["group"]]
    ax.hlines(y, table["lower"], table["upper"], colours, linewidth=2.5, alpha=0.5)
    ax.scatter(table["score"], y, 18, colours, zorder=3)
    for gap in y[1:][np.diff(y) > 1] - 1:
        ax.axhline(gap, color="0.4", linewidth=0.8, linestyle=":")
    ax.set_yticks(y, map(_name, table.index), fontsize=9)
    spans = table[["rank_lower", "rank_upper"]].astype(str).to_numpy()
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(y, ["–".join(dict.fromkeys(x)) for x in spans], fontsize=8)
    beside.set_ylabel("Rank" if ranking.scores["group"].max() == 1 else "Rank within its group")
    beside.tick_params(length=0)
    shown = (
        f", first {len(table)} of {len(ranking.scores):,}"
        if len(table) < len(ranking.scores)
        else ""
    )
    ax.set(xlabel=f"{'Elo' if elo else 'Score (log odds)'}{shown}", ylim=(y[-1] + 0.7, -0.7))
    ax.grid(axis="y", color="0.93")
    ax.set_axisbelow(True)
    return ax


def _name(item: object) -> str:
    name, half = drawable(str(item)), LONGEST_NAME // 2
    return plain(name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")
