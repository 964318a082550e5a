"""Figures of timed observers, for a subject, a group or (but for thresholds) a population.

The observer is the leading one unless named. Bands hold 95% of what it predicts for these trials.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesconf._shared.files.tables import as_list
from bayesconf._shared.interface.canvas import grid_axes, one_axes, plain
from bayesconf.plots.predictive import compared
from bayesconf.plots.style import colours
from bayesconf.results.replicates import Fit, Where, members, replicates
from bayesconf.results.sessions import Replicates
from bayesconf.results.subject import SubjectFit

QUANTILES = (0.1, 0.5, 0.9)
#: A threshold sets the axis only if this share of the ratings lie on each side of it.
RARE = 0.02
#: A legend names at most this many ratings.
MOST_NAMED = 7
_BOUND: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1}
_TO_THE_LEFT = {
    "xytext": (-4, 0),
    "textcoords": "offset points",
    "ha": "right",
    "va": "center",
    "fontsize": 7,
}


def times(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> np.ndarray:
    """Draw the 10%, 50% and 90% quantiles of time by strength, for right and for wrong answers.

    It takes two Axes. Trials of zero strength have no right answer, and count in both.
    """
    data = _timed(fit, observer, where)
    axes = grid_axes(ax, 1, 2, (3.6, 3.4), sharex=True, sharey=True).ravel()
    groups, places = list(data.strengths), np.array([*data.strengths.values()])

    def quantiles(share: float, right: bool, one: Replicates) -> np.ndarray:
        each = (one.answers(right) & (one.groups == x) for x in groups)
        return np.column_stack([one.quantile(share, here) for here in each])

    for panel, answers in zip(axes, ("Right", "Wrong"), strict=True):
        for share in QUANTILES:
            statistic = partial(quantiles, share, answers == "Right")
            compared(panel, places, statistic, data)
            real = statistic(data)[0]
            for first in np.flatnonzero(~np.isnan(real))[:1]:
                panel.annotate(f"{share:.0%}", (places[first], real[first]), **_TO_THE_LEFT)
        panel.set(title=f"{answers} answers", xlabel=data.unit.capitalize())
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.margins(x=0.15)
        if len(places) == 1:
            panel.set(xlabel="The one strength", xticks=[])
    axes[0].set_ylabel("Response time (s)")
    handles, labels = axes[0].get_legend_handles_labels()
    named = dict(zip(labels, handles, strict=True))
    axes[0].legend(named.values(), named, fontsize=8)
    return axes


def rating_times(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> Any:
    """Draw the median response time at each rating, for right and for wrong answers."""
    data, ax = _timed(fit, observer, where), one_axes(ax, (4.8, 3.4))

    def medians(right: bool, one: Replicates) -> np.ndarray:
        each = (one.answers(right) & (np.abs(one.responses) == x + 1) for x in range(one.levels))
        return np.column_stack([one.quantile(0.5, here) for here in each])

    for answers in ("right", "wrong"):
        statistic = partial(medians, answers == "right")
        compared(ax, data.level_values.mean(axis=0), statistic, data, answers)
    ax.set(xlabel="Confidence", ylabel="Median response time (s)")
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=data.in_levels))
    ax.legend(fontsize=8)
    return ax


def thresholds(fit: Fit, observers: Sequence[str] | None = None, *, ax: Any = None) -> np.ndarray:
    """Draw the evidence that each rating needs, against the time that the decision took.

    Darker is more confident. The evidence is that for the choice when the rating is made, in units
    of what the choice needed at first. The dotted line is the bound. Parameters are at their
    posterior means, and visibility at its mean over the strengths. A group's lines are its people's
    medians. It takes Axes of shape (2 choices, observers), and draws the leading observer unless
    some are named.
    """
    chosen = [_timed(fit, x) for x in ([None] if observers is None else as_list(observers))]
    names, people = [data.observer for data in chosen], members(fit)
    axes = grid_axes(ax, 2, len(names), (4.6, 2.6), sharex="col")
    for column, (name, colour) in enumerate(colours(names).items()):
        stored = [one.regions.sel(observer=name) for one in people]
        time = np.median([one["time"] for one in stored], axis=0)
        lines = np.median([one["thresholds"] / one["boundary"] for one in stored], axis=0)
        values = chosen[column].level_values.mean(axis=0)
        shades = LinearSegmentedColormap.from_list(name, ["white", colour])(
            np.linspace(0.1, 1, len(values))
        )
        bounds = np.median([_bounds(one, name) for one in people], axis=0)
        real = chosen[column].responses[0]
        for row, (panel, own) in enumerate(zip(axes[:, column], lines, strict=True)):
            counts = np.bincount(np.abs(real[(real > 0) == row]), minlength=len(own) + 2)[1:]
            below = np.cumsum(counts)[:-1] / counts.sum().clip(1)
            span = np.r_[1, own[(below > RARE) & (below < 1 - RARE)].ravel()]
            low, high = np.array([span.min(), span.max()]) + np.array([-0.15, 0.15]) * max(
                np.ptp(span), 1
            )
            edges = np.vstack([0 * time + low, own.clip(low, high), 0 * time + high])
            for level, shade in enumerate(shades):
                panel.fill_between(time, edges[level], edges[level + 1], color=shade, lw=0)
            panel.plot(time, own.T, color="0.25", linewidth=0.6)
            panel.plot(time, bounds[row], **_BOUND)
            panel.set(xlim=time[[0, -1]], ylim=(low, high), ylabel=f"Evidence for choice {row + 1}")
        named = np.unique(np.linspace(0, len(values) - 1, MOST_NAMED).round().astype(int))[::-1]
        handles = [
            Patch(facecolor=shades[x], edgecolor="0.25", lw=0.6, label=f"{values[x]:.3g}")
            for x in named
        ]
        bound = Line2D([], [], label="the bound", **_BOUND)
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}
        axes[0, column].legend(handles=[*handles, bound], title="Rating", **beside)
        axes[0, column].set_title(plain(name))
        axes[1, column].set_xlabel("Decision time (s)")
    return axes


def _timed(fit: Fit, observer: str | None, where: Where = None) -> Replicates:
    data = replicates(fit, observer, where)
    if not data.times.size:
        raise ValueError("This figure shows timed observers. Fit them with observers='timed'.")
    return data


def _bounds(fit: SubjectFit, observer: str) -> np.ndarray:
    """Return the bound by choice and time, as a share of its first distance from the start."""
    stored, means = fit.regions.sel(observer=observer), fit.parameters["mean"][observer]
    lost = means.get("collapse", 0) * means["boundary"] / 2 * stored["time"].to_numpy()
    return 1 - lost / stored["boundary"].to_numpy()[:, None]
