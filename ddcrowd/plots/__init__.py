"""Figures of a fitted crowd. Each takes ``ax``, returns what it drew on, and shows nothing."""

from ddcrowd.plots.labels import boundary, elbo, reliability
from ddcrowd.plots.ranking import leaderboard
from ddcrowd.plots.rates import rates
from ddcrowd.plots.workers import accuracies, confusion, drift_diffusion, paths, times

__all__ = [
    "accuracies",
    "boundary",
    "confusion",
    "drift_diffusion",
    "elbo",
    "leaderboard",
    "paths",
    "rates",
    "reliability",
    "times",
]
