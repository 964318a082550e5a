"""Figures of which observer wins."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.canvas import grid_axes, name_axis, one_axes, plain
from bayesconf.plots.style import colours
from bayesconf.results.base import expect
from bayesconf.results.comparison import DECISIVE, GroupComparison
from bayesconf.results.group import GroupFit
from bayesconf.results.recovery import Recovery
from bayesconf.results.subject import SubjectFit

#: The corners of the simplex.
CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])
MOST_LABELLED = 15


def evidence(fit: SubjectFit | GroupFit, *, ax: Any = None) -> np.ndarray:
    """Draw log evidence against the first observer's, and the probabilities (the paper's Fig. 4).

    Error bars are two Monte Carlo standard errors. A group's evidence is summed over its subjects,
    and its probabilities are those of its conclusion: protected exceedance. It takes two Axes.
    """
    expect(fit, SubjectFit, GroupFit)
    if isinstance(fit, GroupFit):
        table, variance = fit.comparison.table, (fit.by_observer("standard_error") ** 2).sum()
        probability, doubted = table["protected_exceedance"], bool(fit._objections)
    else:
        table, variance = fit.evidence, fit.evidence["standard_error"] ** 2
        probability, doubted = table["probability"], bool(fit.confounds) or fit.near_chance
    axes = grid_axes(ax, 1, 2, (max(3.6, 0.46 * len(table)), 3.2)).ravel()
    places, colour = range(len(table)), [*colours(table.index).values()]
    labels = {"padding": 2, "fontsize": 8 if len(table) > 4 else 10}
    gain = table["log_evidence"] - table["log_evidence"].iloc[0]
    error = 2 * np.sqrt(variance + variance.iloc[0]) * (np.arange(len(table)) > 0)
    bars = axes[0].bar(places, gain, yerr=error, color=colour, capsize=3)
    axes[0].bar_label(bars, fmt="%.1f" if gain.abs().max() < 100 else "%.0f", **labels)
    axes[0].axhline(0, color="black", linewidth=0.8)
    axes[0].use_sticky_edges = False
    axes[0].margins(y=0.15)
    axes[0].set_ylabel(f"Log evidence minus that\nof {plain(table.index[0])}")
    bars = axes[1].bar(places, probability, color="0.8" if doubted else colour)
    axes[1].set(ylabel="Probability of the observer", ylim=(0, 1.12))
    if isinstance(fit, GroupFit):
        axes[1].set_ylabel("Probability of being the most\ncommon (protected exceedance)")
        axes[1].axhline(DECISIVE, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
    if doubted:
        axes[1].set_title("Not to be relied on: see the conclusion", fontsize=10)
    else:
        axes[1].bar_label(bars, fmt="%.2f", **labels)
    for panel in axes:
        name_axis(panel, table.index)
    return axes


def shares(group: GroupFit | GroupComparison, *, families: bool = False, ax: Any = None) -> Any:
    """Draw each observer's share of the population, or each family's, with its 90% interval."""
    expect(group, GroupFit, GroupComparison)
    comparison = group.comparison if isinstance(group, GroupFit) else group
    table = comparison.families if families else comparison.shares
    if table is None:
        raise ValueError("These observers do not fall into families. Leave out families=.")
    ax = one_axes(ax, (4.8, 1.0 + 0.27 * len(table)))
    for place, (name, colour) in enumerate(colours(table.index).items()):
        row, shade = table.loc[name], "black" if families else colour
        ax.plot([row["lower"], row["upper"]], [place, place], color=shade, linewidth=2)
        ax.plot(row["frequency"], place, "o", color=shade)
    ax.axvline(1 / len(table), color="0.7", linewidth=0.8, linestyle=":", zorder=0)
    ax.set_yticks(range(len(table)), map(plain, table.index))
    ax.set(xlim=(0, 1), ylim=(len(table) - 0.4, -0.6), xlabel="Share of people (90% interval)")
    return ax


def simplex(group: GroupFit | GroupComparison, observers: Any = None, *, ax: Any = None) -> Any:
    """Draw the posterior of three observers' shares of the population (the paper's Fig. 5A).

    The regions hold 50, 80 and 95% of it. Of more than three observers, the most frequent are
    drawn unless ``observers`` names others, and the shares are then among those three.
    """
    expect(group, GroupFit, GroupComparison)
    table = (group.comparison if isinstance(group, GroupFit) else group).table
    names = _three(table["alpha"], observers)
    alpha, ax = table.loc[names, "alpha"].to_numpy(), one_axes(ax, (4.8, 4.2))
    draws = np.random.default_rng(0).dirichlet(alpha, 20_000)
    levels = np.quantile(xlogy(alpha - 1, draws).sum(axis=1), [0.05, 0.2, 0.5])
    # The grid spans the draws, so that a thousand subjects' small region is still smooth.
    u, v = np.meshgrid(
        *(
            np.linspace(max(x.min() - 0.01, 1e-9), min(x.max() + 0.01, 1 - 1e-9), 150)
            for x in (draws[:, 2], draws[:, 1] / (1 - draws[:, 2]))
        )
    )
    grid = np.stack([(1 - u) * (1 - v), (1 - u) * v, u], axis=-1)
    x, y = np.moveaxis(grid @ CORNERS, -1, 0)
    if np.all(np.diff(levels) > 0):
        height = xlogy(alpha - 1, grid).sum(axis=-1)
        ax.contourf(x, y, height, [*levels, 1e9], colors=["0.85", "0.68", "0.48"])
    ax.plot(*(alpha / alpha.sum()) @ CORNERS, "o", color="black", markersize=4)
    for corner, (name, colour) in enumerate(colours(names).items()):
        here, after, before = (CORNERS[(corner + step) % 3] for step in range(3))
        ax.plot(*np.column_stack([here, after]), color="black", linewidth=1)
        outward = (here + before) / 2 - after
        for share in (0.25, 0.5, 0.75):
            ends = share * here + (1 - share) * np.array([before, after])
            ax.plot(*ends.T, color=colour, linewidth=0.6, alpha=0.7)
            place = ends[0] + 0.06 * outward
            ax.text(*place, f"{share:.0%}", color=colour, fontsize=8, ha="center", va="center")
        place = here[0], here[1] + (0.05 if corner == 2 else -0.13)
        ax.text(*place, f"all {plain(name)}", color=colour, weight="bold", ha="center", va="center")
    ax.set(aspect="equal", xlim=(-0.2, 1.2), ylim=(-0.18, 0.97))
    among = "of the population" if len(table) == 3 else "among these three"
    ax.set_title(f"Shares {among} (50, 80, 95% regions)", fontsize=10)
    ax.set_axis_off()
    return ax


def subjects(group: GroupFit, observers: Any = None, *, ax: Any = None) -> Any:
    """Draw each subject's evidence for two observers against a third (the paper's Fig. 5C).

    ``observers`` are the baseline, the horizontal and the vertical one. Crosses are two standard
    errors, and a subject's colour is the best of the three.
    """
    expect(group, GroupFit)
    names = _three(group.comparison.table["alpha"], observers)
    values, errors = (group.by_observer(x)[names] for x in ("log_evidence", "standard_error"))
    gain = values.sub(values[names[0]], axis=0)
    error = 2 * (errors**2).add(errors[names[0]] ** 2, axis=0) ** 0.5
    ax, crowded = one_axes(ax, (4.8, 4.2)), len(values) > 100
    for name, colour in colours(names).items():
        won = values.idxmax(axis=1) == name
        ax.errorbar(
            *(gain.loc[won, other] for other in names[1:]),
            xerr=error.loc[won, names[1]],
            yerr=error.loc[won, names[2]],
            fmt="o",
            color=colour,
            markersize=2.5 if crowded else 4.5,
            alpha=0.6 if crowded else 0.9,
            label=f"{plain(name)} ({won.sum()})",
        )
    for one, (_, x, y) in gain.iterrows() if len(gain) <= MOST_LABELLED else ():
        ax.annotate(plain(one)[:12], (x, y), (3, 3), textcoords="offset points", fontsize=7)
    # Each line parts two observers' territory.
    far = 10 * (np.abs(gain.to_numpy()).max() + 1)
    for end in ((far, far), (-far, 0), (0, -far)):
        ax.plot([0, end[0]], [0, end[1]], color="0.7", lw=0.8, zorder=0)
    ax.set(xlim=_span(gain[names[1]]), ylim=_span(gain[names[2]]))
    ax.set_xlabel(f"Log evidence, {plain(names[1])} minus {plain(names[0])}")
    ax.set_ylabel(f"Log evidence, {plain(names[2])} minus {plain(names[0])}")
    ax.legend(title="Best (subjects)", fontsize=8, title_fontsize=8)
    return ax


def recovery(result: Recovery, *, ax: Any = None) -> Any:
    """Draw the model-recovery matrix."""
    matrix = result.matrix
    side = max(min(0.9 * len(matrix), 3.6), 0.5 * len(matrix))
    ax = one_axes(ax, (1.6 + side, 1.1 + side))
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(matrix.to_numpy()):
        colour = "white" if share > 0.6 else "black"
        ax.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)
    name_axis(ax, matrix.columns)
    ax.set_yticks(range(len(matrix)), map(plain, matrix.index))
    ax.set(xlabel="Best observer", ylabel="True observer")
    ax.set_title(f"Share of people, at {result.settings['trials']} trials", fontsize=10)
    return ax


def _three(alpha: pd.Series, observers: Any) -> list[Any]:
    frequent = alpha.index[alpha.index.isin(alpha.nlargest(3).index)]
    names = list(frequent if observers is None else observers)
    if len(set(names)) != 3 or not set(names) <= set(alpha.index):
        raise ValueError(
            f"This figure needs three fitted observers, and there are {listing(alpha.index)}. Use "
            "plots.evidence for fewer."
        )
    return names


def _span(values: pd.Series) -> tuple[float, float]:
    low, high = min(values.min(), 0), max(values.max(), 0)
    margin = 0.08 * (high - low) + 0.3
    return low - margin, high + margin
