"""How responses follow the covariates, beside what a fitted observer predicts."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.interface.canvas import grid_axes, plain
from bayesconf.data.changes import PRACTICE
from bayesconf.data.slopes import TRIALS_DONE, slope_parts, slopes_among
from bayesconf.plots.predictive import against_band
from bayesconf.results.group import GroupFit
from bayesconf.results.replicates import Replicates, members, replicates
from bayesconf.results.subject import SubjectFit
from bayesconf.wording.names import as_title
from bayesconf.wording.slopes import TERMS

MOST_BINS, MOST_COLUMNS = 8, 3
RIGHT, SECOND, SURE, SLOW, APART = (
    "Share right",
    "Share of choice 2",
    "Mean confidence",
    "Mean log time",
    "Confidence, right − wrong",
)
#: What shows each parameter. An observer's own show in how well ratings tell right from wrong.
SHOWN_BY = {
    **dict.fromkeys(["d_prime", "drift"], RIGHT),
    **dict.fromkeys(["criterion", "start"], SECOND),
    **dict.fromkeys(["boundary", "non_decision"], SLOW),
    "confidence": SURE,
}


def changes(
    fit: SubjectFit | GroupFit, observer: str | None = None, *, ax: Any = None
) -> np.ndarray:
    """Draw the responses against each covariate, with 95% predictive bands.

    Differences between people's means are taken out. It takes Axes in rows of three.
    """
    trials = pd.concat([x.trials.assign(subject=at) for at, x in enumerate(members(fit))])
    data, panels = replicates(fit, observer), dict[tuple[str, str], str]()
    for name in slopes_among(trials):
        parameter, term = slope_parts(name)
        panels[SHOWN_BY.get(parameter, APART), term] = TRIALS_DONE if term == PRACTICE else name
    if not panels:
        raise ValueError("This fit has no covariates. Name some in covariates=.")
    columns, person = min(len(panels), MOST_COLUMNS), trials["subject"].to_numpy()
    axes = grid_axes(ax, -(-len(panels) // columns), columns, (3.2, 2.5))
    for panel, ((measure, term), name) in zip(axes.flat, panels.items(), strict=False):
        x = trials[name].reset_index(drop=True)
        whole = x.where(x == x.round())  # Where a run begins, a lag is a mean instead.
        if whole.nunique() <= MOST_BINS and 2 * whole.count() > len(x):
            x = whole
            panel.set_xticks(x.dropna().unique())
        elif x.nunique() > MOST_BINS:
            bins = np.ceil(MOST_BINS * x.groupby(person).rank(pct=True))
            x = x.groupby(bins).transform("mean")
        means = _means(data, measure, person, x.to_numpy())
        against_band(panel, means.index.to_numpy(), means.to_numpy().T, data)
        label = "Trials done" if term == PRACTICE else as_title(TERMS.get(term, "")) or term
        panel.set(xlabel=plain(label), ylabel=measure)
    for panel in axes.flat[len(panels) :]:
        panel.set_visible(False)
    axes.flat[0].legend(fontsize=7)
    return axes


def _means(data: Replicates, measure: str, person: np.ndarray, x: np.ndarray) -> pd.DataFrame:
    """Return a measure by value of x, with a column for each session."""

    def by_x(values: np.ndarray, counted: Any = True) -> pd.DataFrame:
        table = pd.DataFrame(np.where(counted, values, np.nan).T)
        return (table - table.groupby(person).transform("mean") + table.mean()).groupby(x).mean()

    signal, ratings = data.strength > 0, np.abs(data.responses)
    if measure == APART:
        return by_x(ratings, signal & data.correct) - by_x(ratings, signal & ~data.correct)
    if measure == SLOW:
        return by_x(np.log(data.times), data.times[0] > 0)
    if measure == RIGHT:
        return by_x(data.correct, signal)
    return by_x(data.responses > 0 if measure == SECOND else ratings)
