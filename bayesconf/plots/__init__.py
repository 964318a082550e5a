"""Figures of results. Each takes ``ax``, returns the Axes that it drew on, and never shows them.

A figure of several panels takes and returns an array of Axes. ArviZ draws the posteriors in
``fit.idata``; ``posterior`` is a shortcut to that.
"""

from bayesconf.plots.comparison import evidence, recovery, shares, simplex, subjects
from bayesconf.plots.covariates import changes
from bayesconf.plots.detection import calibration, roc, zroc
from bayesconf.plots.observers import predictions, regions
from bayesconf.plots.population import effects, interaction, people
from bayesconf.plots.predictive import confidence, distributions, posterior, psychometric
from bayesconf.plots.timed import rating_times, thresholds, times

__all__ = [
    "calibration",
    "changes",
    "confidence",
    "distributions",
    "effects",
    "evidence",
    "interaction",
    "people",
    "posterior",
    "predictions",
    "psychometric",
    "rating_times",
    "recovery",
    "regions",
    "roc",
    "shares",
    "simplex",
    "subjects",
    "thresholds",
    "times",
    "zroc",
]
