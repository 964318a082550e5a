"""How does a person compute confidence? Fit observers to their trials, and compare the evidence.

Start with ``read_trials``, then ``fit_subject`` or ``fit_group``.
"""

from typing import TYPE_CHECKING

from bayesconf._shared.lazy import lazy_exports

if TYPE_CHECKING:
    from bayesconf import datasets, plots
    from bayesconf.classical import measures
    from bayesconf.comparison import compare_group
    from bayesconf.fits import load
    from bayesconf.fitting.group import fit_group
    from bayesconf.fitting.recovery import recover
    from bayesconf.fitting.subject import build_model, fit_subject
    from bayesconf.observers import Observer
    from bayesconf.simulation import response_probabilities, simulate
    from bayesconf.trials.reading import read_trials

__all__ = [
    "Observer",
    "build_model",
    "compare_group",
    "datasets",
    "fit_group",
    "fit_subject",
    "load",
    "measures",
    "plots",
    "read_trials",
    "recover",
    "response_probabilities",
    "simulate",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "Observer": "observers",
        "build_model": "fitting.subject",
        "compare_group": "comparison",
        "datasets": "datasets",
        "fit_group": "fitting.group",
        "fit_subject": "fitting.subject",
        "load": "fits",
        "measures": "classical",
        "plots": "plots",
        "read_trials": "trials.reading",
        "recover": "fitting.recovery",
        "response_probabilities": "simulation",
        "simulate": "simulation",
    },
)
