"""True labels, and how each annotator decides, from crowd labels and response times.

Implements and extends Lalvani and Katsaggelos (2024), "Crowdsourcing with the drift diffusion
model of decision making", Scientific Reports 14.
"""

from typing import TYPE_CHECKING

from bayesconf._shared.lazy import lazy_exports

if TYPE_CHECKING:
    from ddcrowd import plots
    from ddcrowd.estimator import DriftDiffusion
    from ddcrowd.experiments import paper_experiment, paper_table
    from ddcrowd.fitting.crowd import build_model, fit_crowd
    from ddcrowd.reading.labels import read_labels
    from ddcrowd.results.fit import CrowdFit
    from ddcrowd.results.loading import load
    from ddcrowd.simulation import SimulatedCrowd, simulate

__all__ = [
    "CrowdFit",
    "DriftDiffusion",
    "SimulatedCrowd",
    "build_model",
    "fit_crowd",
    "load",
    "paper_experiment",
    "paper_table",
    "plots",
    "read_labels",
    "simulate",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "CrowdFit": "results.fit",
        "DriftDiffusion": "estimator",
        "SimulatedCrowd": "simulation",
        "build_model": "fitting.crowd",
        "fit_crowd": "fitting.crowd",
        "load": "results.loading",
        "paper_experiment": "experiments",
        "paper_table": "experiments",
        "plots": "plots",
        "read_labels": "reading.labels",
        "simulate": "simulation",
    },
)
