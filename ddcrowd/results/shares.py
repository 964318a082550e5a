"""Draws of each group's measures and their differences: among these tasks, and in the population.

A measure is a class's share or a mean grade. Three things leave it uncertain: the parameters of the
model of rates; the classes of the tasks without gold, given those; and for a population, which
prompts were sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.sampling import shared_prompts
from ddcrowd.data.strata import CORRELATION, sums


@dataclass(frozen=True)
class Shares:
    """The posterior of one question's measures.

    Attributes
    ----------
    group, prompt : (task,)
    value, doubt : (task, measure)
        Its estimate, and its variance given the parameters.
    stratum : (task,)
        Or -1 if it has gold.
    deviations : (stratum, draw, measure)
        What each draw of the parameters adds to the value.
    correlation : float
        That of the crowd's errors within a prompt.
    weights : (class, measure)
        A measure's value for each class.
    lost : (group,)
        The further tasks that nobody answered.
    seed : int
    """

    group: np.ndarray
    prompt: np.ndarray
    value: np.ndarray
    doubt: np.ndarray
    stratum: np.ndarray
    deviations: np.ndarray
    correlation: float
    weights: np.ndarray
    lost: np.ndarray
    seed: int

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each group's number of tasks, as a column."""
        return np.bincount(self.group)[:, None]

    @cached_property
    def estimate(self) -> np.ndarray:
        """The measures by group."""
        return sums(self.value, self.group) / self.sizes

    @cached_property
    def unseen(self) -> np.ndarray:
        """Their variance given the parameters."""
        return sums(self._cell_doubt(self.correlation), self._cells[1]) / self.sizes**2

    @property
    def sampling_variance(self) -> np.ndarray:
        """The population's variance, given every task's class."""
        gaps = (self.estimate - self.weights.min()) * (self.weights.max() - self.estimate)
        return gaps.clip(0) / (self._effective_tasks() + 1)

    def draws(self, population: bool) -> np.ndarray:
        """Return the measures by group, draw and measure.

        Given every task's class, a population's is beta distributed, with the effective number of
        tasks (Korn and Graubard 1998) and a prior of one task.
        """
        rng, low, span = np.random.default_rng(self.seed), self.weights.min(), np.ptp(self.weights)
        drawn = self._summed(self._by_stratum(self.group, 1 / self.sizes[self.group, 0]))
        drawn += self.estimate[:, None] + self.unseen[:, None] ** 0.5 * rng.normal(size=drawn.shape)
        unit = np.clip((drawn - low) / span, 0, 1)
        if population:
            size, prior = self._effective_tasks()[:, None], (self.weights.mean(axis=0) - low) / span
            unit = rng.beta(size * unit + prior, size * (1 - unit) + 1 - prior)
        return np.clip(low + span * unit + self._of_the_lost(), low, low + span)

    def differences(self, population: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each group the estimates and the draws of it less every other.

        Groups that are paired differ by the mean, over their shared prompts, of the difference
        between their means on each.
        """
        draws, pairs = self.draws(population), self.pairs
        paired = self._paired_differences(population) if pairs.any() else None
        for g, others in enumerate(pairs > 0):
            estimate, drawn = self.estimate[g] - self.estimate, draws[g] - draws
            if paired is not None:
                estimate[others], drawn[others] = next(paired)
            yield estimate, drawn.clip(-np.ptp(self.weights), np.ptp(self.weights))

    @cached_property
    def pairs(self) -> np.ndarray:
        """By group and other, the number of prompts on which they are compared, or 0."""
        return shared_prompts(self.prompt, self.group)

    def _paired_differences(self, population: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        cell, count = self._cells[0], self.pairs.clip(2)[..., None]
        answers = np.bincount(cell)[:, None]
        present = self._by_prompt(np.ones(answers.size))

        def shared(values: np.ndarray, other: bool = False) -> np.ndarray:
            """Return by group and other the mean of its cells' values, or of their products."""
            tables = map(self._by_prompt, values.T)
            return np.dstack([(x.T @ (x if other else present)).toarray() for x in tables]) / count

        means = sums(self.value, cell) / answers
        own, squares = shared(means), shared(means**2) - shared(means, other=True)
        doubt = shared(self._cell_doubt(self.correlation) / answers**2)
        estimate, doubt = own - own.swapaxes(0, 1), doubt + doubt.swapaxes(0, 1)
        variance = doubt / count
        if population:  # One imagined prompt on which they differ keeps it from being 0.
            spread = squares + squares.swapaxes(0, 1) - estimate**2 + doubt
            spread += (np.ptp(self.weights) / 2) ** 2 / count
            variance += spread / (count - 1) * _student(count - 1)

        tasks = self._by_stratum(self.prompt, 1 / answers[cell, 0])
        reach = (present.T @ tasks).toarray()  # By group: each stratum's weight on its prompts.
        member = self._by_stratum(self.group, np.ones(cell.size)).toarray() > 0
        noise = np.random.default_rng([self.seed, 1]).normal(size=self.deviations.shape[1:])
        lost = self._of_the_lost()
        for g, others in enumerate(map(np.flatnonzero, self.pairs)):
            loadings = (reach[others] * member[g] - reach[g] * member[others]) / count[g, others]
            error = np.sign(others - g)[:, None] * variance[g, others].clip(0) ** 0.5
            drawn = self._summed(sparse.csr_array(loadings)) + error[:, None] * noise
            yield estimate[g, others], estimate[g, others, None] + drawn + lost[g] - lost[others]

    def _of_the_lost(self) -> np.ndarray:
        """Return what lost tasks would add to the draws. Nothing is known of their classes."""
        if not self.lost.any():
            return np.zeros((len(self.sizes), 1, 1))
        shape = len(self.sizes), *self.deviations.shape[1:]
        theirs = np.random.default_rng([self.seed, 2]).beta(0.3, 0.3, shape)
        gaps = self.weights.min() + np.ptp(self.weights) * theirs - self.estimate[:, None]
        return gaps * (self.lost / (self.lost + self.sizes[:, 0]))[:, None, None]

    def _effective_tasks(self) -> np.ndarray:
        """Return by group and measure how many independent yes-or-no tasks would say as much.

        With prompts, the variance is the cluster-robust one, and never less than without.
        """
        (cell, group, _), span, size = self._cells, np.ptp(self.weights), self.sizes
        gaps, prompts = self.value - self.estimate[self.group], np.bincount(group)[:, None]
        alone = sums(gaps**2 + self.doubt, self.group)
        # What the crowd misses of a prompt's level goes together too, whatever its errors do.
        doubt = self._cell_doubt(max(self.correlation, CORRELATION))
        together = sums(sums(gaps, cell) ** 2 + doubt, group)
        # One imagined task of another class matters where all are of one.
        answers = sums(np.bincount(cell) ** 2, group)[:, None] / size
        variance = np.maximum(alone, together) / span**2 + (1 + CORRELATION * (answers - 1)) / 4
        freedom = (prompts - 1).clip(1)
        variance *= np.where(prompts < size, prompts / freedom * _student(freedom), 1)
        unit = (self.estimate - self.weights.min()) / span
        return size * (size * unit * (1 - unit) + 1 / 4) / variance

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each task's cell, which is a group's answers to a prompt, and each cell's two numbers."""
        count = np.int64(self.prompt.max() + 1)
        cells, cell = np.unique(self.group * count + self.prompt, return_inverse=True)
        return cell, *np.divmod(cells, count)

    def _cell_doubt(self, correlation: float) -> np.ndarray:
        """Return the variance of each cell's sum, given the parameters."""
        apart, cell = self.doubt.clip(0), self._cells[0]
        return (1 - correlation) * sums(apart, cell) + correlation * sums(apart**0.5, cell) ** 2

    def _by_prompt(self, values: np.ndarray) -> sparse.csr_array:
        """Return the cells' values by prompt and group."""
        return sparse.csr_array((values, self._cells[:0:-1]))

    def _by_stratum(self, place: np.ndarray, weight: np.ndarray) -> sparse.csr_array:
        """Return the weights of the tasks without gold, summed by their place and stratum."""
        unknown, shape = self.stratum >= 0, (place.max() + 1, len(self.deviations))
        return sparse.csr_array((weight[unknown], (place[unknown], self.stratum[unknown])), shape)

    def _summed(self, loadings: sparse.csr_array) -> np.ndarray:
        """Return weighted sums of the strata's deviations, by row, draw and measure."""
        summed = loadings.astype(np.float32) @ self.deviations.reshape(len(self.deviations), -1)
        return summed.reshape(-1, *self.deviations.shape[1:]).astype(float)


def _student(freedom: np.ndarray) -> np.ndarray:
    """Return the factor on a variance that gives a normal interval the width of Student's."""
    return (stdtrit(freedom, ENDS[1]) / ndtri(ENDS[1])) ** 2
