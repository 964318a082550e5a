"""Running ADVI on a crowd's models, with effort that suits the crowd's size."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.timing import TimedVotes
from ddcrowd.inference.posterior import Draws, Posterior, Target
from ddcrowd.models.batches import time_batches
from ddcrowd.models.diffusion import diffusion_model, diffusion_start

# Draws kept: the most, the fewest, and the budget of numbers for one variable.
DRAWS, FEWEST_DRAWS, DRAW_BUDGET = 1000, 200, 500_000
# Past this many votes a fit averages fewer steps and draws. Their Monte Carlo error is a share
# of the posterior's width, and by then that is small.
MANY_VOTES = 50_000
# About how many steps a fit takes, for the progress bar.
USUAL_STEPS = 800


@dataclass
class Run:
    """The stages of one fit: how much work each gets, and how far along the bar is."""

    crowd: Crowd
    rng: np.random.Generator
    max_steps: int = 3000
    advance: Callable[[int], None] = lambda percent: None
    stages: dict[str, Posterior] = field(default_factory=dict)
    steps: int = 0
    shown: int = 0

    @property
    def size(self) -> int:
        """The work in one evaluation, in votes; a cell of a confusion matrix is a fifth of one."""
        return self.crowd.task.size + len(self.crowd.workers) * len(self.crowd.classes) ** 2 // 5

    @property
    def draws(self) -> int:
        """How many draws the result keeps."""
        cells = len(self.crowd.workers) * len(self.crowd.classes)
        return int(np.clip(DRAW_BUDGET // cells, FEWEST_DRAWS, DRAWS)) // 2 * 2

    def target(self, model: pm.Model, split: Callable, **options: Any) -> Target:
        """Return a model ready to be fitted, in batches if it is large."""
        batches = split(self.rng) if self.size > MANY_VOTES else [{}]
        return Target(model, "worker", batches=batches, built_in=True, **options)

    def fit(self, target: Target, start: Mapping[str, Any]) -> Posterior:
        """Run ADVI once."""
        large = self.size > MANY_VOTES
        return target.fit(
            self.rng,
            start,
            window=16 if large else 75,
            tolerance=0.05 if large else 0.002,
            max_steps=self.max_steps,
            on_step=self._step,
        )

    def fit_diffusion(self, decisions: TimedVotes) -> Draws:
        """Fit the second stage, and return its draws."""
        target = self.target(
            diffusion_model(self.crowd, decisions), partial(time_batches, decisions)
        )
        posterior = self.fit(target, diffusion_start(decisions)).widened(self.rng)
        self.stages["diffusion"] = posterior
        return posterior.draws(self.draws, self.rng)

    def _step(self) -> None:
        # How many steps remain is not known, so the bar slows down and never fills.
        self.steps += 1
        percent = int(100 * np.tanh(self.steps / USUAL_STEPS))
        self.advance(percent - self.shown)
        self.shown = percent
