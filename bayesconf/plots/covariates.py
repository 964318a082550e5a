"""How responses follow the covariates, beside what a fitted observer predicts."""

from typing import Any

import numpy as np

from bayesconf._shared.interface.canvas import grid_axes, plain
from bayesconf.plots.predictive import against_band
from bayesconf.results.covariates import by_covariate
from bayesconf.results.group import GroupFit
from bayesconf.results.replicates import members, replicates
from bayesconf.results.subject import SubjectFit
from bayesconf.wording.slopes import axis_label

MOST_COLUMNS = 3
MEASURES = {
    "accuracy": "Share right",
    "choice": "Share of choice 2",
    "confidence": "Mean confidence",
    "time": "Mean log time",
    "resolution": "Confidence, right − wrong",
}


def changes(
    fit: SubjectFit | GroupFit, observer: str | None = None, *, ax: Any = None
) -> np.ndarray:
    """Draw the responses against each covariate, with 95% predictive bands.

    Differences between people's means are taken out. It takes Axes in rows of three.
    """
    fits, data = members(fit), replicates(fit, observer)
    if not (tables := by_covariate(fits, data)):
        raise ValueError("This fit has no covariates. Name some in covariates=.")
    columns = min(len(tables), MOST_COLUMNS)
    axes = grid_axes(ax, -(-len(tables) // columns), columns, (3.2, 2.5))
    for panel, ((measure, term), means) in zip(axes.flat, tables.items(), strict=False):
        x = means.index.to_numpy()
        against_band(panel, x, means.to_numpy().T, data)
        panel.set(xlabel=plain(axis_label(term)), ylabel=MEASURES[measure])
        if (x == x.round()).all():
            panel.set_xticks(x)
    for panel in axes.flat[len(tables) :]:
        panel.set_visible(False)
    axes.flat[0].legend(fontsize=7)
    return axes
