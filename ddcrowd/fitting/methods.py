"""What each ``method`` of `fit_crowd` is made of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesconf._shared.files.tables import listing
from ddcrowd.data import timing
from ddcrowd.data.crowd import Crowd
from ddcrowd.fitting.stages import Run
from ddcrowd.inference.posterior import Draws
from ddcrowd.models.labels import label_model
from ddcrowd.models.paper import paper_model, regularised_model, rescale
from ddcrowd.models.parts import CrowdStructure, LabelModel

type Timing = Callable[[Run, timing.TimedVotes, np.ndarray, Draws], Draws]


@dataclass(frozen=True)
class Method:
    """One way from votes and times to labels, drift and diffusion.

    Attributes
    ----------
    model : callable
        Builds the first stage.
    diffusion : callable or None
        Returns further draws, given the timed votes, the labels' probabilities and the first
        stage's draws. None if the method has no use for times.
    gaussian_process : bool
        Whether features are in the model. Otherwise a regressor is fitted to its labels.
    workflow : bool
        Whether the model has ratings, blocs, and what `ddcrowd.data.workflow` finds.
    rival_starts : bool
        Whether to look for other explanations than the one that the vote leads to.
    """

    model: Callable[[Crowd, CrowdStructure], LabelModel]
    diffusion: Timing | None
    gaussian_process: bool = False
    workflow: bool = False
    rival_starts: bool = False

    @property
    def second_stage(self) -> bool:
        """Whether drift and diffusion have a PyMC model of their own."""
        return self.diffusion is _second_stage


def _second_stage(
    run: Run, decisions: timing.TimedVotes, labels: np.ndarray, draws: Draws
) -> Draws:
    return run.fit_diffusion(decisions)


def _in_the_model(
    run: Run, decisions: timing.TimedVotes, labels: np.ndarray, draws: Draws
) -> Draws:
    return {}


def _rescaled(run: Run, decisions: timing.TimedVotes, labels: np.ndarray, draws: Draws) -> Draws:
    return rescale(draws["accuracy"], timing.mean_times(run.crowd, labels), run.rng)


METHODS = {
    "wiener": Method(
        label_model,
        _second_stage,
        gaussian_process=True,
        workflow=True,
        rival_starts=True,
    ),
    "regularised": Method(regularised_model, _in_the_model),
    "rescaled": Method(paper_model, _rescaled),
    "svgpcr": Method(paper_model, None, gaussian_process=True),
}


def method_named(name: str) -> Method:
    """Return a method, or say which there are."""
    if name not in METHODS:
        raise ValueError(f"method={name!r} must be one of {listing(METHODS)}.")
    return METHODS[name]
