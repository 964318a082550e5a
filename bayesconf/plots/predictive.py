"""Data beside what a fitted observer predicts, for a subject, a group or a population.

The observer is the leading one unless named. Bands hold 95% of what it predicts for these trials.
Everyone's trials are shown together, and ``where={"task": "easy"}`` chooses some of a population's.
Opposite misfits cancel in a sum, so triangles mark each person who is far from their own
prediction. They are drawn as far from everyone's line as the person is from theirs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from bayesconf._shared.interface.canvas import grid_axes, one_axes, plain
from bayesconf.plots.style import colours, signed_axis, signed_levels
from bayesconf.results.base import expect
from bayesconf.results.replicates import Fit, Where, replicates
from bayesconf.results.sessions import Replicates
from bayesconf.results.subject import RESTATED, SubjectFit

#: From some trials to a value for each session and place.
type Curve = Callable[[Replicates], np.ndarray]

BAND = (0.025, 0.975)
#: A person is marked from this many SDs of their own predictions.
FAR = 3.5
PERSON = "one person's misfit"


def distributions(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> np.ndarray:
    """Draw signed confidence by target and strength, with 95% predictive bands (Fig. 6).

    It takes Axes of shape (2, groups of strengths).
    """
    data = replicates(fit, observer, where)
    levels, columns = signed_levels(data.levels), data.groups.max() + 1
    size = (2.5 if columns > 1 else 4.0, 2.1)
    axes = grid_axes(ax, 2, columns, size, sharex=True, sharey=True)
    for (row, column), panel in np.ndenumerate(axes):
        blank = not data.strength[data.groups == column].any()  # Both rows show all of these.

        def shares(
            one: Replicates, row: int = row, column: int = column, blank: bool = blank
        ) -> np.ndarray:
            here = (one.groups == column) & ((one.target == row + 1) | blank)
            return np.column_stack([one.mean(one.responses == x, here, 1) for x in levels])

        if np.isfinite(shares(data)).any():
            compared(panel, levels, shares, data)
        signed_axis(panel, data.levels, None if data.in_levels else data.level_values.mean(axis=0))
        if row == 1:
            panel.set_xlabel(
                "Signed confidence" if data.in_levels else "Rating of choice 1 | of choice 2"
            )
        elif columns > 1:
            word = "Percentile" if data.unit.startswith("percentile") else "Strength"
            panel.set_title(f"{word} {data.span(data.groups == column)}", fontsize=10)
        if column == 0:
            panel.set_ylabel(f"Target {row + 1}\nshare of trials")
    drawn = [panel for panel in axes[0, ::-1].tolist() + axes[1].tolist() if panel.collections]
    named = {
        y: x for panel in drawn for x, y in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    drawn[0].legend(named.values(), named, fontsize=7)
    return axes


def psychometric(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> Any:
    """Draw the share of choice 2 against signed strength, with its 95% predictive band (Fig. 7)."""
    data = replicates(fit, observer, where)
    ax = one_axes(ax, (4.8, 3.4))

    def sides(one: Replicates) -> np.ndarray:
        return (2 * one.target - 3) * (one.strength > 0) * (one.groups + 1)

    def shares(one: Replicates) -> np.ndarray:
        return np.column_stack([one.mean(one.responses > 0, sides(one) == x, 1) for x in groups])

    groups = np.unique(sides(data))
    places = np.array([np.sign(x) * data.strength[sides(data) == x].mean() for x in groups])
    compared(ax, places, shares, data)
    ax.set(xlabel=f"Signed {data.unit} (positive: target 2)", ylabel="Share of choice 2")
    ax.set_ylim(-0.03, 1.03)
    ax.legend(fontsize=8)
    return ax


def confidence(
    fit: Fit, observer: str | None = None, *, where: Where = None, ax: Any = None
) -> Any:
    """Draw mean confidence by strength, for right and for wrong answers, with 95% bands.

    Trials of zero strength have no right answer, and start both lines.
    """
    data, ax = replicates(fit, observer, where), one_axes(ax, (4.8, 3.4))
    places = data.strengths

    def means(right: bool, one: Replicates) -> np.ndarray:
        each = (one.answers(right) & (one.groups == x) for x in places)
        return np.column_stack([one.mean(one.ratings, here, 1) for here in each])

    for answers in ("right", "wrong"):
        compared(ax, [*places.values()], partial(means, answers == "right"), data, answers)
    ax.set(xlabel=data.unit.capitalize(), ylabel="Mean confidence")
    ax.xaxis.set_major_locator(MaxNLocator(6))
    if len(places) == 1:
        ax.set(xlabel="The one strength", xticks=[])
    ax.legend(fontsize=8)
    return ax


def posterior(fit: SubjectFit, observer: str | None = None, **options: Any) -> Any:
    """Draw an observer's scalar parameters with ``arviz.plot_dist``, and return its collection."""
    import arviz as az  # It takes half a second, which no other figure should wait for.

    expect(fit, SubjectFit)
    data = replicates(fit, observer)
    tree = fit.idata[fit.entered_as(data.observer)]
    scalars = [x for x, y in tree.posterior.data_vars.items() if y.ndim == 2 and x not in RESTATED]
    defaults = {
        "var_names": scalars,
        "backend": "matplotlib",
        "visuals": {"dist": {"color": colour_of(data)}, "point_estimate_text": False},
        "figure_kwargs": {"figsize": (3 * min(len(scalars), 4), 2.4 * -(-len(scalars) // 4))},
    }
    return az.plot_dist(tree, **(defaults | options))


def compared(ax: Any, x: Any, statistic: Curve, data: Replicates, answers: str = "") -> None:
    """Draw a statistic `against_band` where the real trials have one, and who is far from it."""
    values = statistic(data)
    seen, x = ~np.isnan(values[0]), np.asarray(x)
    against_band(ax, x[seen], values[:, seen], data, answers)
    if len(np.unique(data.cell)) == 1:
        return
    each = np.ma.masked_invalid([statistic(one) for one in data.cells()])
    gaps, sds = each[:, 0] - each[:, 1:].mean(axis=1), each[:, 1:].std(axis=1)
    shown = np.ma.masked_invalid(values[1:]).mean(axis=0) + gaps
    for marker, side in (("^", 1), ("v", -1)):
        far = ((side * gaps > FAR * sds) & (sds > 0)).filled(False)
        if far.any():
            label = None if PERSON in ax.get_legend_handles_labels()[1] else PERSON
            places = np.broadcast_to(x, far.shape)[far]
            ax.scatter(places, shown[far], 26, "0.3", marker=marker, lw=0, alpha=0.6, label=label)


def against_band(
    ax: Any, x: np.ndarray, values: np.ndarray, data: Replicates, answers: str = ""
) -> None:
    """Draw row 0 of the values as points, and the other rows as a line and a band."""
    whose, wrong = f", {answers}" if answers else "", answers == "wrong"
    defined = ~np.isnan(values[1:]).all(axis=0)
    places, drawn = x[defined], values[1:, defined]
    if len(places) == 1:  # A band needs some width.
        places, drawn = places * [0.9, 1.1], np.tile(drawn, 2)
    if len(places):
        band = np.nanquantile(drawn, BAND, axis=0)
        ax.fill_between(places, *band, color=colour_of(data), alpha=0.13 if wrong else 0.25, lw=0)
        label = f"{plain(data.observer)}{whose}, 95% band"
        line = "--" if wrong else "-"
        ax.plot(places, np.nanmean(drawn, axis=0), line, color=colour_of(data), label=label)
    face = {"markerfacecolor": "white" if wrong else "black", "markersize": 4 if answers else 3.5}
    ax.plot(x, values[0], "o", color="black", label=f"data{whose}", **face)


def colour_of(data: Replicates) -> str:
    return colours(data.among)[data.observer]
