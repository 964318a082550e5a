"""Figures of a population: its effects, its means and its people."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import as_list, listing
from bayesconf._shared.interface.canvas import PALETTE, grid_axes, name_axis, one_axes, plain
from bayesconf.results.base import expect
from bayesconf.results.estimates import Columns, Estimates
from bayesconf.results.grid import At
from bayesconf.results.population import PopulationFit
from bayesconf.wording.findings import described
from bayesconf.wording.names import as_title, in_words

#: The share of a level's room on the x axis that its people take, and that its lines are spread in.
CROWD, DODGE = 0.5, 0.24
#: A curve over a trait has this many points.
CURVE_POINTS = 40
MARKERS = "osD^vPX*"
TITLE_CHARACTERS = 70
GOLDEN = (5**0.5 - 1) / 2
#: A column that no formula can name.
ESTIMATE = "`estimate`"


def effects(study: PopulationFit, *, ax: Any = None) -> np.ndarray:
    """Draw each effect's posterior, with its mean and 90% interval. It takes an Axes a term.

    These are the rows of ``study.effects``. An effect on a log scale is drawn as a ratio. An
    intercept is drawn only where it stands alone, or is a slope on a covariate.
    """
    expect(study, PopulationFit)
    meanings = [
        y for x in study.settings["effects"] for y in study.estimates(x).grid.terms.meanings
    ]
    compares = any(one.compared for one in meanings)
    rows = zip(meanings, study.effects.iterrows(), strict=True)
    shown_rows: list[Any] = [(one, *row) for one, row in rows]
    slopes = [x for x in study.links if study.estimates(x).is_slope]
    if compares or slopes:
        shown_rows = [x for x in shown_rows if x[0].compared or x[1][0] in slopes]
    axes = grid_axes(ax, len(shown_rows), 1, (5.5, 1.6)).ravel()
    for panel, (meaning, (name, term), row) in zip(axes, shown_rows, strict=True):
        link = study.links[name].name
        shown = np.exp if link == "log" else np.asarray
        draws = np.asarray(study.idata["posterior"][f"{name}_effect"].sel({f"{name}_term": term}))
        low, high = np.quantile(draws, [0.003, 0.997])
        heights, edges = np.histogram(draws, 30, (low, high))
        panel.stairs(heights / heights.max(), shown(edges), fill=True, color=PALETTE[0], alpha=0.3)
        panel.plot(shown(row[["lower", "upper"]]), [0, 0], color=PALETTE[0], linewidth=3)
        panel.plot(shown(row["mean"]), 0, "o", color="black")
        title = ", ".join([in_words(name), *(part.where for part in meaning.parts)])
        scale = "Log odds" if link == "logit" else ""
        if compares or slopes:
            panel.axvline(shown(0), color="0.4", linewidth=0.8, linestyle=":")
        if meaning.compared:
            title = " ".join(described(in_words(name), meaning))
            title += _at_reference(study.estimates(name), meaning)
            scale = {"log": "Ratio", "logit": "Difference in log odds"}.get(link, "Difference")
        panel.set(yticks=[], ylim=(-0.15, 1.05), xlabel=scale)
        title = textwrap.fill(plain(as_title(title)), TITLE_CHARACTERS)
        panel.set_title(title, loc="left", fontsize=9)
        panel.spines[["left", "top", "right"]].set_visible(False)
    return axes


def interaction(
    study: PopulationFit,
    parameter: str | None = None,
    by: Columns = None,
    *,
    at: At = None,
    ax: Any = None,
) -> Any:
    """Draw the ``means`` with their 90% intervals, and each person's estimate behind them.

    The first column of ``by`` goes along the x axis, and a second gets a line for each value. By
    default they are the first two of the first formula. ``at`` chooses their values and the order.
    Lines join only conditions of the same people. People are drawn beside the intervals.
    """
    one = _estimates(study, parameter)
    columns = one.columns(one.grid.columns[:2] if by is None else by, at)
    if not 1 <= len(columns) <= 2:
        raise ValueError(
            f"An interaction plot takes one or two of {listing(one.grid.columns) or 'no columns'}. "
            "plots.people draws a fit that has none."
        )
    across, *lines = columns
    at, curve = dict(at or {}), one.grid.is_number(across)
    values = {x: as_list(at[x]) if x in at else one.grid.values(x) for x in columns}
    if curve:
        at[across] = _range(values[across] if across in at else study.cells[across])
    means, people = one.means(columns, at), _people(study, one, columns, at)
    ax = one_axes(ax, (4.8, 3.8))
    traces, joined = values[lines[0]] if lines else [None], across in study.settings["conditions"]
    for place, trace in enumerate(traces):
        own = means[means.index.get_level_values(1) == trace] if lines else means
        behind = people[people[lines[0]] == trace] if lines else people
        shift = DODGE * (place - (len(traces) - 1) / 2) / max(len(traces) - 1, 1)
        x, where = (
            y.to_numpy() if curve else pd.Index(values[across]).get_indexer(y) + shift
            for y in (own.index.get_level_values(0), behind[across])
        )
        colour = PALETTE[place % len(PALETTE)]
        if not curve:
            room = DODGE / max(len(traces) - 1, 1) if lines else CROWD
            where = where + room * _beside(behind["subject"])
        _draw_people(ax, behind.assign(**{across: where}), across, colour, len(people))
        label = plain(f"{trace:.3g}" if isinstance(trace, float) else trace)
        _draw_means(
            ax, x, own, curve, colour, fmt="-" * joined + MARKERS[place % len(MARKERS)], label=label
        )
    if lines and one.grid.is_number(lines[0]):  # Nobody is at just those values.
        x = people[across] if curve else pd.Index(values[across]).get_indexer(people[across])
        _draw_people(ax, people.assign(**{across: x}), across, "0.5", len(people))
    if lines:
        title = plain(as_title(lines[0]))
        ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    if not curve:
        name_axis(ax, values[across])
        ax.set_xlim(-0.4, len(values[across]) - 0.6)
    _label(ax, across, one.name)
    return ax


def people(
    study: PopulationFit,
    parameter: str | None = None,
    against: str | None = None,
    *,
    ax: Any = None,
) -> Any:
    """Draw each person's pooled estimate with its interval, and what the formula expects.

    By default it is the first parameter with a formula, against the first condition or trait. With
    neither, people are in the order of their estimates.
    """
    one = _estimates(study, parameter)
    columns = [*study.settings["conditions"], *study.settings["traits"]]
    against = next(iter(columns), None) if against is None else against
    if against not in [*columns, None]:
        raise ValueError(f"This fit can draw people against {listing(columns) or 'no column'}.")
    ax, name, cells = one_axes(ax), one.name, one.grid.cells
    table = study.subjects[study.shows(name)].reset_index(drop=True)
    x = table[name].rank(method="first") if against is None else cells[against]
    curve = against is None or one.grid.is_number(against)
    levels = [] if against is None else _range(x) if curve else one.grid.values(against)
    if not curve:
        level = pd.Index(levels).get_indexer(x)
        order = table[name].groupby(cells["subject"], observed=True).transform("mean")
        x = level + CROWD * (order.groupby(level).rank(pct=True) - 0.5)
        name_axis(ax, levels)
    faint = min(0.5, 3 / np.sqrt(len(table)))
    ax.vlines(x, table[f"{name}_lower"], table[f"{name}_upper"], "0.6", lw=0.7, alpha=faint)
    ax.plot(x, table[name], "o", color=PALETTE[0], markersize=3, alpha=2 * faint, label="People")
    if against is not None and against in one.grid.columns:
        means, label = one.means(against, {against: levels}), "The median person, with 90% interval"
        places = levels if curve else range(len(levels))
        _draw_means(ax, np.array(places), means, curve, PALETTE[4], fmt="D", label=label)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=8)
    _label(ax, against or "People, in order", name)
    return ax


def _estimates(study: PopulationFit, parameter: str | None) -> Estimates:
    expect(study, PopulationFit)
    return study.estimates(
        next(iter(study.settings["effects"])) if parameter is None else parameter
    )


def _at_reference(one: Estimates, meaning: Any) -> str:
    """Say where a coefficient holds, if its term is part of an interaction."""
    above = (x for x in one.grid.terms.meanings if set(meaning.factors) < set(x.factors))
    others = dict.fromkeys(x for term in above for x in term.factors if x not in meaning.factors)
    return f", at the reference of {' and '.join(others)}" if others else ""


def _range(values: Any) -> list[float]:
    return np.linspace(min(values), max(values), CURVE_POINTS).tolist()


def _people(study: PopulationFit, one: Estimates, columns: list[str], at: At) -> pd.DataFrame:
    """Return each person's estimate at their values of some columns, averaged over the rest."""
    linked = one.link.forward(study.subjects[one.name].to_numpy())
    cells = study.cells.assign(**{ESTIMATE: linked})[study.shows(one.name)]
    for column, values in (at or {}).items():
        cells = cells if one.grid.is_number(column) else cells[cells[column].isin(as_list(values))]
    averaged = cells.groupby(["subject", *columns], observed=True)[ESTIMATE].mean()
    return averaged.map(one.link.inverse).reset_index()


def _beside(subject: pd.Series) -> np.ndarray:
    """Return a shift for each person, which spreads them evenly to the right of an interval."""
    return 0.15 + 0.5 * (pd.factorize(subject)[0] * GOLDEN % 1)


def _draw_people(ax: Any, people: pd.DataFrame, across: str, colour: str, among: int) -> None:
    """Draw a point for each estimate, and join those of one person. Many are drawn fainter."""
    paths = people.sort_values(across).groupby("subject", observed=True)[[across, ESTIMATE]]
    points = np.vstack([[np.nan] * 2, *(np.vstack([x, [np.nan] * 2]) for _, x in paths)])
    faint = np.clip(4 / np.sqrt(1 + among), 0.15, 0.6)
    ax.plot(*points.T, "-", color=colour, linewidth=0.6, alpha=faint / 2, zorder=1)
    ax.plot(*points.T, "o", color=colour, markersize=3.5, markeredgewidth=0, alpha=faint, zorder=1)


def _draw_means(
    ax: Any, x: np.ndarray, means: pd.DataFrame, curve: bool, colour: str, fmt: str, label: str
) -> None:
    if curve:
        ax.plot(x, means["mean"], color=colour, label=label)
        ax.fill_between(x, means["lower"], means["upper"], color=colour, alpha=0.2, linewidth=0)
    else:
        errors = means[["lower", "upper"]].sub(means["mean"], axis=0).abs().T
        ax.errorbar(
            x, means["mean"], errors, fmt=fmt, color=colour, capsize=4, label=label, zorder=3
        )


def _label(ax: Any, across: str, parameter: str) -> None:
    ax.set(xlabel=plain(as_title(across)), ylabel=plain(as_title(in_words(parameter))))
    ax.spines[["top", "right"]].set_visible(False)
