"""Figures of the workers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bayesconf._shared.interface.canvas import PALETTE, grid_axes, one_axes
from bayesconf._shared.interface.fonts import legible
from bayesconf._shared.intervals import ENDS
from ddcrowd.plots.style import NAMED, SUSPECT, class_style, crowding, legend, short
from ddcrowd.results.crowd import CrowdFit


@legible
def accuracies(fit: CrowdFit, ax: Axes | None = None) -> Axes:
    """Draw workers' accuracies with 90% intervals, worst first, and shade the suspects.

    Up to 40 workers are named, and with two classes their specificity and sensitivity are shown
    apart. Otherwise each has one accuracy, averaged over the classes.
    """
    ax, classes = one_axes(ax, (7.5, 3.8)), fit.confusion.columns
    order = np.argsort(fit.annotators["accuracy"].to_numpy(), kind="stable")
    workers, places = fit.annotators.index[order], np.arange(1, len(order) + 1)
    posterior = fit.idata["posterior"].to_dataset()
    draws = posterior.get("audited_accuracy", posterior["accuracy"]).to_numpy()[0][:, order]
    entries = [short(label) for label in classes]
    if len(classes) > 2 or len(order) > NAMED:
        draws, entries = draws.mean(axis=2, keepdims=True), ["all"]
    low, high = np.quantile(draws, ENDS, axis=0)
    size, opacity = crowding(low.size)
    handles: list = []
    for k in range(len(entries)):
        place = places + 0.25 * (k - (len(entries) - 1) / 2)
        ax.vlines(place, low[:, k], high[:, k], color=PALETTE[k], alpha=opacity, linewidth=size / 4)
        ax.plot(
            place, draws[..., k].mean(axis=0), linestyle="", ms=size, zorder=3, **class_style(k)
        )
        handles.append(Line2D([], [], linestyle="", **class_style(k)))
    handles.append(ax.axhline(1 / len(classes), color="k", linestyle=":", linewidth=1))
    entries.append("chance")
    if (suspect := workers.isin(fit.suspects().index)).any():
        shade: dict[str, Any] = {"color": SUSPECT, "alpha": 0.2, "linewidth": 0, "zorder": 0}
        handles.append(ax.bar(places[suspect], 1.02, 1, **shade))
        entries.append("suspect")
    legend(ax, handles, entries, "True class")
    if len(order) <= NAMED:
        names = [short(worker) for worker in workers]
        upright = max(map(len, names)) * len(names) > 50
        ax.set_xticks(places, names, rotation=90 * upright, fontsize="small")
    ax.set(xlabel="Workers, from least to most accurate", ylabel="Accuracy", ylim=(0, 1.02))
    return ax


@legible
def confusion(fit: CrowdFit, worker: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the probability of each answer for each true class, for one worker or the crowd.

    The crowd's weighs each worker by the labels that they gave.
    """
    classes, workers = fit.confusion.columns, fit.annotators.index
    weights = fit.annotators["labels"].to_numpy()
    if worker is not None:
        if worker not in workers:
            raise ValueError(f"There is no worker {worker!r}. They are in fit.annotators.index.")
        weights = np.arange(len(workers)) == workers.get_loc(worker)
    matrices = fit.confusion.to_numpy().reshape(len(workers), len(classes), len(classes))
    matrix = np.average(matrices, axis=0, weights=weights)

    side = float(np.clip(1.8 + 0.35 * len(classes), 3.2, 8))
    ax = one_axes(ax, (side + 1, side))
    image = ax.imshow(matrix, vmin=0, vmax=1, cmap="Blues")
    ax.figure.colorbar(image, ax=ax, label="Probability", shrink=0.8)
    if len(classes) <= NAMED:
        names = [short(label) for label in classes]
        ax.set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 24))
        ax.set_yticks(range(len(names)), names)
    for (k, answer), share in np.ndenumerate(matrix):
        if len(classes) <= 16 and (share >= 0.05 or len(classes) <= 5):
            ink = "white" if share > 0.55 else "black"
            ax.text(answer, k, f"{share:.2f}", ha="center", va="center", color=ink, size="small")
    title = "The whole crowd" if worker is None else short(worker)
    ax.set(xlabel="Answer", ylabel="True class", title=title)
    return ax


@legible
def drift_diffusion(fit: CrowdFit, ax: Axes | None = None) -> Axes:
    """Draw workers' drift against diffusion, with 90% intervals.

    Misfits are hollow, suspects are ringed, and up to 40 workers are named where there is room.
    """
    table = fit.workers.dropna(subset="drift")
    if table.empty:
        raise ValueError("This fit has no drift or diffusion. They need times, and not 'svgpcr'.")
    ax, handles = one_axes(ax, (6.5, 4.0)), []
    size, opacity = crowding(len(table))
    for k, label in enumerate(classes := fit.confusion.columns):
        own, style = table.xs(label, level="true_class"), class_style(k)
        faint = {"color": style["color"], "alpha": opacity**2 / 2, "linewidth": 0.7}
        ax.hlines(own["diffusion"], own["drift_low"], own["drift_high"], **faint)
        ax.vlines(own["drift"], own["diffusion_low"], own["diffusion_high"], **faint)
        for misfit, group in own.groupby("misfit"):
            face = "white" if misfit else style["color"]
            ax.plot(group["drift"], group["diffusion"], linestyle="", ms=size, mfc=face, **style)
        handles.append(Line2D([], [], linestyle="", **style))
    entries = [short(label) for label in classes]
    if table["misfit"].any():
        handles.append(Line2D([], [], linestyle="", marker="o", color="k", mfc="white"))
        entries.append("misfit")
    suspects = table[table.index.isin(fit.suspects().index, level="worker")]
    if len(suspects):
        ring: dict[str, Any] = {"linestyle": "", "marker": "o", "mfc": "none", "color": SUSPECT}
        handles += ax.plot(suspects["drift"], suspects["diffusion"], ms=size + 5, **ring)
        entries.append("suspect")
    if len(centres := table.groupby("worker")[["drift", "diffusion"]].first()) <= NAMED:
        suspects_first = np.argsort(~centres.index.isin(fit.suspects().index), kind="stable")
        _name(ax, centres.iloc[suspects_first])
    legend(ax, handles, entries, "True class")
    ax.set(xlabel="Drift μ (per second)", ylabel="Diffusion σ (per √second)")
    return ax


def _name(ax: Axes, places: pd.DataFrame) -> None:
    """Write each name beside its place, in order, unless an earlier one is in the way."""
    room = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1) * [0.06, 0.035]
    taken: list[np.ndarray] = []
    for worker, place in zip(places.index, places.to_numpy(), strict=True):
        if not any((np.abs(place - other) < room).all() for other in taken):
            ax.annotate(short(worker), place, (4, 4), textcoords="offset points", size="x-small")
            taken.append(place)


@legible
def times(fit: CrowdFit, ax: Any = None) -> np.ndarray:
    """Draw each worker's observed against predicted time quantiles, and accuracy beside them."""
    check = fit.time_check
    if check.empty:
        raise ValueError("This fit has no diffusion to check. It needs times, and not 'svgpcr'.")
    axes = grid_axes(ax, 1, 2, (4.2, 3.8))[0]
    size, _ = crowding(5 * len(check))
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
