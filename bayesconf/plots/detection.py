"""How well ratings tell targets and answers apart, beside what a fitted observer predicts.

The arguments are those of the figures in `predictive`. Trials of zero strength have no right
answer, and count only as the first target of a design that has no other.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesconf._shared.interface.canvas import grid_axes, one_axes, plain
from bayesconf.plots.predictive import BAND, colour_of, compared
from bayesconf.plots.style import signed_levels
from bayesconf.results.replicates import Fit, Where, replicates
from bayesconf.results.sessions import Replicates

#: A band is drawn at this many points.
POINTS = 101


def roc(fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None) -> Any:
    """Draw the type-2 ROC: how often right and wrong answers get each rating or more.

    The band holds 95% of the simulated curves.
    """
    data, ax = replicates(fit, observer, where), one_axes(ax, (4.0, 4.0))
    sets = ((data.correct == x) & (data.strength > 0) for x in (False, True))
    wrong, right = (
        _rates(data, np.abs(data.responses), range(data.levels, -1, -1), x) for x in sets
    )
    _curves(ax, wrong, right, data, "data: no errors, or nothing else")
    ax.set(xlabel="Share of wrong answers this confident", xlim=(0, 1))
    ax.set(ylabel="Share of right answers this confident", ylim=(0, 1))
    return ax


def zroc(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> np.ndarray:
    """Draw the ROC of the ratings, and its normal scores, with 95% bands. It takes two Axes.

    Each point is how often the two targets get a signed confidence or more. The slope of one
    person's zROC at one strength is 1 over ``sd_ratio``.
    """
    data = replicates(fit, observer, where)
    axes = grid_axes(ax, 1, 2, (3.8, 3.9)).ravel()
    first, second = ((data.target == x) & (data.strength > 0) for x in (1, 2))
    cuts = [*signed_levels(data.levels)[::-1], -np.inf]
    alarms, hits = (
        _rates(data, data.responses, cuts, x)
        for x in (first if first.any() else data.strength == 0, second)
    )
    _curves(axes[0], alarms, hits, data, "data: one target only")
    _curves(axes[1], ndtri(alarms), ndtri(hits), data, "data: one target only")
    axes[0].set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(0, 1), ylim=(0, 1))
    axes[1].set(xlabel="z(false-alarm rate)", ylabel="z(hit rate)")
    return axes


def calibration(
    fit: Fit,
    observer: str | None = None,
    *,
    where: Where = None,
    probabilities: bool | None = None,
    ax: Any = None,
) -> Any:
    """Draw accuracy against the rating, with its 95% band.

    If the ratings are ``probabilities``, as ``measures`` decides, a diagonal marks where they are
    calibrated. Points under it are overconfident.
    """
    data, ax = replicates(fit, observer, where), one_axes(ax, (4.4, 4.0))
    levels, value = np.arange(1, data.levels + 1), pd.Series(data.value)

    def accuracy(one: Replicates) -> np.ndarray:
        each = ((np.abs(one.responses) == x) & (one.strength > 0) for x in levels)
        return np.column_stack([one.mean(one.correct, here) for here in each])

    compared(ax, value.groupby(np.abs(data.responses[0])).mean().reindex(levels), accuracy, data)
    if (chances := data.chances(probabilities)) is not None:
        ends = np.array([min(chances.min(), 0.5), 1])
        whole = value.max() / chances.max()
        ax.plot(ends * whole, ends, color="0.6", linewidth=0.8, zorder=0, label="calibrated")
    ax.set(xlabel="Confidence", ylabel="Share of right answers")
    ax.legend(fontsize=8)
    return ax


def _rates(data: Replicates, values: np.ndarray, cuts: Any, counted: np.ndarray) -> np.ndarray:
    return np.column_stack([data.mean(values > cut, counted, 1) for cut in cuts])


def _curves(ax: Any, x: np.ndarray, y: np.ndarray, data: Replicates, lacking: str) -> None:
    """Draw the first session's inner points, and the other sessions' curves as a band."""
    known = np.isfinite(x) & np.isfinite(y)
    curves = [(a[c], b[c]) for a, b, c in zip(x[1:], y[1:], known[1:], strict=True) if c.any()]
    if curves:
        low, high = np.median([(a[0], a[-1]) for a, _ in curves], axis=0)
        grid = np.linspace(low, high, POINTS)
        drawn = [np.interp(grid, *curve) for curve in curves]
        ax.fill_between(
            grid, *np.quantile(drawn, BAND, axis=0), color=colour_of(data), alpha=0.25, lw=0
        )
        label = f"{plain(data.observer)}, 95% band"
        ax.plot(grid, np.mean(drawn, axis=0), color=colour_of(data), label=label)
    inner = np.flatnonzero(known[0, 1:-1]) + 1
    label = "data" if known[0].any() else lacking
    ax.plot(x[0, inner], y[0, inner], "o", color="black", markersize=3.5, label=label)
    ax.axline((0, 0), slope=1, color="0.8", linewidth=0.8, zorder=0)
    ax.set_aspect("equal")
    ax.legend(fontsize=8, loc="lower right")
