"""Figures of the labels, the classifier and the fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from scipy.special import betaincinv

from bayesconf._shared.interface.canvas import PALETTE, grid_axes, one_axes, plain
from bayesconf._shared.interface.fonts import legible
from bayesconf._shared.intervals import ENDS
from ddcrowd.plots.style import class_style, legend, short
from ddcrowd.results.crowd import CrowdFit, Gold


def reliability(fit: CrowdFit, truth: Gold, ax: Axes | None = None) -> Axes:
    """Draw how often labels are right against how sure they are, with 90% intervals.

    Parameters
    ----------
    truth : Series, mapping or path
        True labels by task. Those that the fit was given as gold are left out.
    """
    scored = fit.against(truth).rename(columns={"probability": "sure"})
    bins = scored.groupby(np.digitize(scored["sure"], [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]))
    sure, right, count = bins["sure"].mean(), bins["right"].sum(), bins.size()
    low, high = (betaincinv(right + 0.5, count - right + 0.5, level) for level in ENDS)
    ax = one_axes(ax, (4.4, 4.0))
    start = min(sure.min(), 0.55) - 0.05
    ax.plot([start, 1], [start, 1], color="k", linewidth=0.8, label="calibrated")
    ax.vlines(sure, low, high, color=PALETTE[0])
    ax.plot(sure, right / count, "o", color=PALETTE[0], label=f"{len(scored):,} tasks, in bins")
    ax.set(xlabel="Probability given to the label", ylabel="Share of labels that are right")
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


@legible
def boundary(fit: CrowdFit, features: Sequence[Any] | None = None, ax: Axes | None = None) -> Axes:
    """Draw the classifier's regions, paler where it is unsure (the paper's Figs. 5 and 7).

    Parameters
    ----------
    features : pair of column names, optional
        The axes, by default the first two features. The rest are held at their means.
    """
    if fit.examples is None:
        raise ValueError("This fit has no classifier. Fit again with features=.")
    points, classes = fit.examples, fit.probabilities.columns
    names = list(points.columns[:2] if features is None else features)
    if len(names) > 2 or not set(names) <= set(points.columns):
        raise ValueError(f"features={features!r} must be two of the fitted features' names.")
    ax = one_axes(ax, (6.5, 3.8))
    if len(names) == 1:
        return _curves(fit, points, names[0], ax)

    x, y = np.meshgrid(*(_span(points[name]) for name in names))
    grid = pd.DataFrame(np.tile(points.mean(), (x.size, 1)), columns=points.columns)
    grid[names] = np.column_stack([x.ravel(), y.ravel()])
    probabilities = fit.predict_proba(grid).to_numpy().reshape(*x.shape, -1)
    colours = np.array([to_rgb(class_style(k)["color"]) for k in range(len(classes))])
    sureness = (probabilities.max(axis=2) * len(classes) - 1) / (len(classes) - 1)
    image = np.dstack([colours[probabilities.argmax(axis=2)], 0.45 * sureness.clip(0, 1)])
    ax.imshow(image, extent=(x.min(), x.max(), y.min(), y.max()), origin="lower", aspect="auto")
    handles = []
    for k, label in enumerate(classes):
        own = points[fit.labels[points.index] == label]
        ax.plot(*own[names].to_numpy().T, linestyle="", markersize=3, **class_style(k))
        handles.append(Line2D([], [], linestyle="", **class_style(k)))
    entries = [short(label) for label in classes]
    if len(classes) == 2:
        styles = [":", "-", ":"]
        ax.contour(x, y, probabilities[..., 1], [0.1, 0.5, 0.9], colors="k", linestyles=styles)
        handles += [Line2D([], [], color="k"), Line2D([], [], color="k", linestyle=":")]
        entries += ["boundary", "90% sure"]
    legend(ax, handles, entries, "Label")
    ax.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    return ax


def _curves(fit: CrowdFit, points: pd.DataFrame, name: Any, ax: Axes) -> Axes:
    """Draw each class's probability along one feature."""
    grid = pd.DataFrame(np.tile(points.mean(), (120, 1)), columns=points.columns)
    grid[name] = _span(points[name])
    curves = fit.predict_proba(grid)
    lines = [
        ax.plot(grid[name], curves[label], markevery=20, **class_style(k))[0]
        for k, label in enumerate(curves)
    ]
    legend(ax, lines, [short(label) for label in curves], "Label")
    ax.set(xlabel=plain(name), ylabel="Probability")
    return ax


def _span(values: pd.Series) -> np.ndarray:
    margin = 0.02 * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, 120)


def elbo(fit: CrowdFit, ax: Any = None) -> np.ndarray:
    """Draw the ELBO at each step, one panel for each stage (the paper's Fig. 6)."""
    traces = fit.idata["elbo"].data_vars
    axes = grid_axes(ax, 1, len(traces), (4.2, 3.0))[0]
    for panel, (stage, stored) in zip(axes, traces.items(), strict=True):
        trace = stored.to_series()
        panel.plot(trace, color=PALETTE[5], linewidth=0.6, label="each step")
        panel.plot(trace.rolling(25, center=True).mean(), color=PALETTE[0], label="mean of 25")
        panel.set(xlabel="Step", ylabel="ELBO (nats)", title=f"Stage: {stage}")
        panel.legend(loc="lower right", frameon=False)
    return axes
