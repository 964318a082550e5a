"""Running ADVI on a crowd's models, with effort that suits the crowd's size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from scipy.special import softmax

from ddcrowd import timing
from ddcrowd.classifier.basis import Basis, choose_basis
from ddcrowd.data import Crowd
from ddcrowd.inference.posterior import Posterior, infer
from ddcrowd.models import starts
from ddcrowd.models.batches import MOST_BATCHES, time_batches, vote_batches
from ddcrowd.models.labels import average_over_own_items, label_model
from ddcrowd.models.paper import paper_model
from ddcrowd.models.parts import vote_tables

# Draws kept: the most, the fewest, and the budget of numbers for one variable.
DRAWS, FEWEST_DRAWS, DRAW_BUDGET = 1000, 200, 500_000
# Past this many votes a fit averages fewer steps and draws. Their Monte Carlo error is a share
# of the posterior's width, and by then that is small.
MANY_VOTES = 50_000
# About how many steps a stage takes, for the progress bar.
USUAL_STEPS = 400


def first_model(crowd: Crowd, method: str) -> tuple[pm.Model, Basis | None]:
    """Return a method's model of the labels, and the basis of its Gaussian process if any."""
    basis = None
    if crowd.features is not None and method in ("wiener", "svgpcr"):
        basis = choose_basis(crowd, crowd.features.to_numpy())
    if method == "wiener":
        return label_model(crowd, basis, starts.from_vote(crowd)), basis
    times = None
    if method == "regularised" and crowd.timed:
        times = timing.mean_times(crowd, softmax(crowd.vote_scores(), axis=1))
    return paper_model(crowd, basis, times), basis


@dataclass
class Run:
    """The stages of one fit: how much work each gets, and how far along the bar is."""

    crowd: Crowd
    rng: np.random.Generator
    max_steps: int = 3000
    advance: Callable[[int], None] = lambda percent: None
    stages: int = 1
    steps: int = 0
    shown: int = 0

    @property
    def size(self) -> int:
        """The work in one evaluation, in votes; a cell of a confusion matrix is a fifth of one."""
        return self.crowd.task.size + len(self.crowd.workers) * len(self.crowd.classes) ** 2 // 5

    def fit_labels(
        self, model: pm.Model, basis: Basis | None, method: str
    ) -> tuple[Posterior, list[np.ndarray]]:
        """Return the first stage, and the posterior means of its `vote_tables`.

        If the fit loses a class, a second starts from another explanation, and the better stays.
        """

        def attempt(model: pm.Model) -> tuple[Posterior, list[np.ndarray]]:
            posterior = self._fit(model, vote_batches, watched=vote_tables(model))
            pairs = int(np.clip(1_500_000 // self.size, 2, 64))
            tables = posterior.expect(pairs, self.rng, keep_states=1)
            if method == "wiener":
                average_over_own_items(model, tables[0])
            return posterior, tables

        attempts = [attempt(model)]
        if method == "wiener" and starts.lost_a_class(self.crowd, attempts[0][1][0].sum(axis=2)):
            attempts.append(attempt(label_model(self.crowd, basis, starts.from_bias(self.crowd))))
        return max(attempts, key=lambda result: result[0].approximation.elbo[-48:].mean())

    def fit_diffusion(self, model: pm.Model) -> Posterior:
        """Return the second stage."""
        return self._fit(model, time_batches)

    def _fit(self, model: pm.Model, split: Callable, **options: Any) -> Posterior:
        large = self.size > MANY_VOTES
        return infer(
            model,
            self.rng,
            unit="worker",
            batches=split(model, self.rng) if large else [{}],
            window=MOST_BATCHES if large else 75,
            tolerance=0.05 if large else 0.002,
            max_steps=self.max_steps,
            on_step=self._step,
            **options,
        )

    def draws(self, posterior: Posterior) -> dict[str, np.ndarray]:
        """Return the draws of a stage that the result keeps."""
        cells = len(self.crowd.workers) * len(self.crowd.classes)
        count = int(np.clip(DRAW_BUDGET // cells, FEWEST_DRAWS, DRAWS))
        return posterior.draws(count, self.rng, skip=["own_confusion"])

    def _step(self) -> None:
        # How many steps remain is not known, so the bar slows down and never fills.
        self.steps += 1
        percent = int(100 * np.tanh(self.steps / (USUAL_STEPS * self.stages)))
        self.advance(percent - self.shown)
        self.shown = percent
