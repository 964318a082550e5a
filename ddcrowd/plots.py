"""Figures of a fitted crowd. Each takes ``ax``, returns what it drew on, and shows nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.stats import beta

from bayesconf._shared.canvas import PALETTE, grid_axes, one_axes, plain
from ddcrowd.reading.tasks import Gold, class_positions, positions, read_gold
from ddcrowd.result import CrowdFit

__all__ = ["accuracies", "boundary", "drift_diffusion", "elbo", "paths", "reliability", "times"]

# Up to this many workers are named on an axis.
NAMED = 30
MARKERS = "osD^v<>P"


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
    colours = np.array([to_rgb(_style(k)["color"]) for k in range(len(classes))])
    sureness = (probabilities.max(axis=2) * len(classes) - 1) / (len(classes) - 1)
    image = np.dstack([colours[probabilities.argmax(axis=2)], 0.45 * sureness.clip(0, 1)])
    ax.imshow(image, extent=(x.min(), x.max(), y.min(), y.max()), origin="lower", aspect="auto")
    handles = []
    for k, label in enumerate(classes):
        own = points[fit.labels[points.index] == label]
        ax.plot(*own[names].to_numpy().T, linestyle="", markersize=3, **_style(k))
        handles.append(Line2D([], [], linestyle="", **_style(k)))
    entries = [_short(label) for label in classes]
    if len(classes) == 2:
        styles = [":", "-", ":"]
        ax.contour(x, y, probabilities[..., 1], [0.1, 0.5, 0.9], colors="k", linestyles=styles)
        handles += [Line2D([], [], color="k"), Line2D([], [], color="k", linestyle=":")]
        entries += ["boundary", "90% sure"]
    _legend(ax, handles, entries, "Label")
    ax.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    return ax


def _curves(fit: CrowdFit, points: pd.DataFrame, name: Any, ax: Axes) -> Axes:
    """Draw each class's probability along one feature."""
    grid = pd.DataFrame(np.tile(points.mean(), (120, 1)), columns=points.columns)
    grid[name] = _span(points[name])
    curves = fit.predict_proba(grid)
    lines = [
        ax.plot(grid[name], curves[label], markevery=20, **_style(k))[0]
        for k, label in enumerate(curves)
    ]
    _legend(ax, lines, [_short(label) for label in curves], "Label")
    ax.set(xlabel=plain(name), ylabel="Probability")
    return ax


def paths(
    drift: float = 0.3,
    diffusion: float = 0.7,
    *,
    count: int = 8,
    random_seed: int | None = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw evidence on its way to a decision (the paper's Figs. 1 and 2).

    For a fitted worker, pass the ``drift`` and ``diffusion`` of a row of ``fit.workers``.
    """
    if not (np.isfinite(drift) and diffusion > 0):
        raise ValueError("Paths need a finite drift and a positive diffusion, so a fit with times.")
    ax, rng = one_axes(ax), np.random.default_rng(random_seed)
    # Decisions take about this long on average, and almost never twenty times as long.
    step = min(1 / diffusion**2, 1 / max(abs(drift), 1e-12)) / 400
    for _ in range(count):
        evidence = np.append(0, np.cumsum(rng.normal(drift * step, diffusion * step**0.5, 8000)))
        evidence = evidence[: np.argmax(np.abs(evidence) >= 1) + 1].clip(-1, 1)
        colour = PALETTE[0] if evidence[-1] > 0 else PALETTE[4]
        time = step * np.arange(evidence.size)
        ax.plot(time, evidence, color=colour, linewidth=0.7, marker="o", markevery=[-1])
    for level, style in ((1, "-"), (0, ":"), (-1, "-")):
        ax.axhline(level, color="k", linewidth=0.8, linestyle=style)
    ax.set_yticks([-1, 0, 1], ["wrong, −1", "0", "right, +1"])
    title = f"Drift {drift:.3g}, diffusion {diffusion:.3g}"
    ax.set(xlabel="Decision time (s)", ylabel="Evidence", title=title)
    return ax


def drift_diffusion(fit: CrowdFit, ax: Axes | None = None) -> Axes:
    """Draw workers' drift against diffusion, with 90% intervals. Misfits are hollow."""
    table = fit.workers.dropna(subset="drift")
    if table.empty:
        raise ValueError("This fit has no drift or diffusion. They need times, and not 'svgpcr'.")
    ax, handles = one_axes(ax, (6.5, 4.0)), []
    size, opacity = _crowding(len(table))
    for k, label in enumerate(classes := fit.probabilities.columns):
        own, style = table.xs(label, level="true_class"), _style(k)
        faint = {"color": style["color"], "alpha": opacity**2 / 2, "linewidth": 0.7}
        ax.hlines(own["diffusion"], own["drift_low"], own["drift_high"], **faint)
        ax.vlines(own["drift"], own["diffusion_low"], own["diffusion_high"], **faint)
        for misfit, group in own.groupby("misfit"):
            face = "white" if misfit else style["color"]
            ax.plot(group["drift"], group["diffusion"], linestyle="", ms=size, mfc=face, **style)
        handles.append(Line2D([], [], linestyle="", **style))
    entries = [_short(label) for label in classes]
    if table["misfit"].any():
        handles.append(Line2D([], [], linestyle="", marker="o", color="k", mfc="white"))
        entries.append("misfit")
    _legend(ax, handles, entries, "True class")
    ax.set(xlabel="Drift μ (per second)", ylabel="Diffusion σ (per √second)")
    return ax


def accuracies(fit: CrowdFit, ax: Axes | None = None) -> Axes:
    """Draw workers' accuracies with 90% intervals, worst first.

    Two classes are shown apart, as specificity and sensitivity; more are averaged.
    """
    ax, classes = one_axes(ax, (7.0, 3.8)), fit.probabilities.columns
    order = np.argsort(fit.annotators["accuracy"].to_numpy(), kind="stable")
    draws = fit.idata["posterior"]["accuracy"].to_numpy()[0][:, order]
    entries = [_short(label) for label in classes]
    if len(classes) > 2:
        draws, entries = draws.mean(axis=2, keepdims=True), ["all"]
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    size, opacity = _crowding(low.size)
    handles = []
    for k in range(len(entries)):
        place = np.arange(1, len(order) + 1) + 0.25 * (k - (len(entries) - 1) / 2)
        ax.vlines(place, low[:, k], high[:, k], color=PALETTE[k], alpha=opacity, linewidth=size / 4)
        ax.plot(place, draws[..., k].mean(axis=0), linestyle="", ms=size, zorder=3, **_style(k))
        handles.append(Line2D([], [], linestyle="", **_style(k)))
    handles.append(ax.axhline(1 / len(classes), color="k", linestyle=":", linewidth=1))
    _legend(ax, handles, [*entries, "chance"], "True class")
    if len(order) <= NAMED:
        names = [_short(worker) for worker in fit.annotators.index[order]]
        ax.set_xticks(range(1, len(order) + 1), names, rotation=90 * (max(map(len, names)) > 2))
    ax.set(xlabel="Workers, from least to most accurate", ylabel="Accuracy", ylim=(0, 1.02))
    return ax


def times(fit: CrowdFit, ax: Any = None) -> np.ndarray:
    """Draw each worker's observed against predicted time quantiles, and accuracy beside them."""
    check = fit.time_check
    if check.empty:
        raise ValueError("This fit has no diffusion to check. It needs times, and not 'svgpcr'.")
    axes = grid_axes(ax, 1, 2, (4.2, 3.8))[0]
    size, _ = _crowding(5 * len(check))
    groups = {
        "too few labels": ("0.7", check["verdict"] == "too few labels"),
        "fits": (PALETTE[0], check["verdict"] == "fits"),
        "misfit": (PALETTE[4], check["verdict"].str.contains("differ")),
    }
    for name, (colour, rows) in groups.items():
        if rows.any():
            for panel, measure in zip(axes, ("q", "accuracy"), strict=True):
                x, y = (
                    check[rows].filter(like=f"{kind}_{measure}")
                    for kind in ("predicted", "observed")
                )
                panel.plot(np.ravel(x), np.ravel(y), "o", ms=size, color=colour, label=name)
    axes[0].set(xscale="log", yscale="log", title="10, 30, 50, 70 and 90% quantiles")
    decades = np.log10(np.divide(*axes[0].get_xlim()[::-1]))
    for axis in (axes[0].xaxis, axes[0].yaxis):
        axis.set_minor_formatter(NullFormatter())
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        if decades < 2:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades > 0.7 else "all"))
    axes[1].set(title="Share of right answers")
    for panel, what in zip(axes, ("time (s)", "accuracy"), strict=True):
        ends = (*panel.get_xlim(), *panel.get_ylim())
        limits = min(ends), max(ends)
        panel.plot(limits, limits, color="k", linewidth=0.8, zorder=1)
        panel.set(xlim=limits, ylim=limits, xlabel=f"Predicted {what}", ylabel=f"Observed {what}")
    axes[1].legend(frameon=False, loc="upper left", markerscale=5 / size)
    return axes


def reliability(fit: CrowdFit, truth: Gold, ax: Axes | None = None) -> Axes:
    """Draw how often labels are right against how sure they are, with 90% intervals.

    Parameters
    ----------
    truth : Series, mapping or path
        True labels by task. Use ones that the fit was not given as gold.
    """
    known = read_gold(truth)
    row = positions(fit.tasks.index, known.index, "truth")
    actual = class_positions(known, fit.probabilities.columns)[row[row >= 0]]
    if not (actual >= 0).any():
        raise ValueError("truth has none of the fit's tasks and labels. Index it by task id.")
    probabilities = fit.probabilities.to_numpy()[row >= 0]
    scored = pd.DataFrame(
        {"sure": probabilities.max(axis=1), "right": probabilities.argmax(axis=1) == actual}
    )
    bins = scored.groupby(np.digitize(scored["sure"], [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]))
    sure, right, count = bins["sure"].mean(), bins["right"].sum(), bins.size()
    low, high = (beta.ppf(level, right + 0.5, count - right + 0.5) for level in (0.05, 0.95))
    ax = one_axes(ax, (4.4, 4.0))
    start = min(sure.min(), 0.55) - 0.05
    ax.plot([start, 1], [start, 1], color="k", linewidth=0.8, label="calibrated")
    ax.vlines(sure, low, high, color=PALETTE[0])
    ax.plot(sure, right / count, "o", color=PALETTE[0], label=f"{len(scored):,} tasks, in bins")
    ax.set(xlabel="Probability given to the label", ylabel="Share of labels that are right")
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def _style(k: int) -> dict[str, Any]:
    """Return a class's colour and marker; no two of the first 64 classes share both."""
    return {"color": PALETTE[k % 8], "marker": MARKERS[(k + k // 8) % 8]}


def _short(text: object) -> str:
    name = str(text)
    return plain(name if len(name) <= 20 else f"{name[:19]}…")


def _legend(ax: Axes, handles: list, entries: list[str], title: str) -> None:
    """Put a legend beside the axes, unless it would have too many entries to read."""
    if len(entries) <= 36:
        columns = -(-len(entries) // 12)
        where: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
        ax.legend(handles, entries, title=title, frameon=False, fontsize="small", **where)


def _crowding(count: int) -> tuple[float, float]:
    """Return a marker size and an opacity that keep this many points readable."""
    return float(np.clip(60 / count**0.5, 1.5, 5)), float(np.clip(12 / count**0.5, 0.15, 0.9))


def _span(values: pd.Series) -> np.ndarray:
    margin = 0.02 * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, 120)
