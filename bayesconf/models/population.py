"""The PyMC model of a population: how an observer's parameters vary over people and conditions.

Its data are the cells' likelihoods, and its Op integrates each person's own parameters out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Variable

from bayesconf._shared.graphs.native import KernelOp
from bayesconf.data.formulas import Terms, orthonormal
from bayesconf.data.links import Link, spread_name
from bayesconf.kernels.propagation import Cells, people_logp
from bayesconf.models.ops import MATRIX, SCALAR, VECTOR
from bayesconf.models.working import LAPSES

#: People's SD is this many widths, times the hyperbolic sine of a standard normal. That has a
#: median of 0.18 widths, and exceeds one width one time in 28. In five real studies people's slopes
#: have SDs of 0.1 to 0.3 widths. Their intercepts have 0.2 to 1.2, in the tail, but trials show
#: those far better. Lapse rates differ more still, and their SD is one width times the normal.
SPREAD_WIDTHS = 0.25
#: This many contrasts between conditions have an SD and correlations of their own.
MOST_FREE_CONTRASTS = 8
#: People's SD is never less than this many widths, which keeps their covariance invertible.
LEAST_SPREAD = 1e-3
#: A cell says next to nothing of its lapse, so components' small ripples there would add up over
#: hundreds of like cells, to false peaks. Letting the cells differ by this much smooths them.
#: It takes the place of their shared slopes.
LAPSE_SPREAD = 1.0
#: The types of the fields of `Cells`.
_CELLS = ("int64", 2), ("float64", 3), ("float64", 3), ("float64", 5), ("int64", 1), ("int64", 1)


class PeopleLogp(KernelOp):
    """A population's log likelihood, whose three gradients come in the same pass."""

    kernel = staticmethod(people_logp)
    takes = (MATRIX, MATRIX, VECTOR, *_CELLS)
    gives = (SCALAR, MATRIX, MATRIX, VECTOR)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[place < 3, False, False, False] for place in range(len(self.takes))]

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        slopes = [pt.mul(cotangents[0], slope) for slope in outputs[1:4]]
        return [*slopes, *(disconnected_type() for _ in inputs[3:])]


@dataclass(frozen=True)
class Population:
    """What the model is made from. Cells are in the order of their people."""

    links: dict[str, Link]
    #: The formulas' terms by parameter, for those cells that can show it, by their place.
    terms: dict[str, Terms]
    #: Each cell's subject, and its condition as a place among the ``labels``.
    subject: np.ndarray
    condition: np.ndarray
    labels: list[str]
    #: The centre of each cell's links, and its likelihood as `fit_mixture` gives it.
    centres: np.ndarray
    log_constants: np.ndarray
    components: np.ndarray

    @property
    def indicators(self) -> np.ndarray:
        """Cells by conditions, with a 1 where a cell is in one."""
        return np.eye(len(self.labels))[self.condition]

    @cached_property
    def designs(self) -> dict[str, pd.DataFrame]:
        """The matrix of each formula's terms, with zeros for the cells that it leaves out."""
        cells = range(len(self.subject))
        return {x: y.matrix.reindex(cells, fill_value=0.0) for x, y in self.terms.items()}

    @cached_property
    def served(self) -> np.ndarray:
        """The parameter of each random effect: its intercept, and its slopes if it is named."""
        most = min(len(self.labels), MOST_FREE_CONTRASTS)
        return np.repeat(
            range(len(self.links)), [most if x in self.terms else 1 for x in self.links]
        )

    @cached_property
    def loadings(self) -> np.ndarray:
        """Conditions by random effects. Those of a parameter are orthogonal contrasts."""
        example = np.unique(self.condition, return_index=True)[1]
        named = [self.designs[x][y.within].to_numpy()[example] for x, y in self.terms.items()]
        columns = np.column_stack([np.ones(len(example)), *named, np.eye(len(example))])
        places = np.arange(len(self.served)) - np.searchsorted(self.served, self.served)
        return orthonormal(columns)[0][:, places]

    @cached_property
    def data(self) -> Cells:
        """The arguments of `people_logp` after the first three."""
        first = np.flatnonzero(np.r_[True, self.subject[1:] != self.subject[:-1], True])
        loadings = self.loadings[self.condition]
        return Cells.of(first, self.served, loadings, self.log_constants, self.components)


def population_model(population: Population) -> tuple[pm.Model, list[Any]]:
    """Return the model, and the graphs of the first three arguments of `people_logp`.

    Its free variables are all standard normal a priori. Its deterministic ones are those of a
    result's posterior, but for the cells' own.
    """
    pairs = [f"{first} with {second}" for first, second in combinations(population.labels, 2)]
    coords = {f"{x}_term": list(y.matrix.columns) for x, y in population.terms.items()}
    coords |= {"condition": population.labels} | ({"pair": pairs} if pairs else {})
    with pm.Model(coords=coords, model=None) as model:
        moments = [_mean(population), *_covariance(population)]
        pm.Potential("trials", PeopleLogp().make_node(*moments, *population.data).outputs[0])
        for place, name in enumerate(population.links):
            _report(population, name, place, *moments)
    return model, moments


def _mean(population: Population) -> Any:
    """Let every parameter differ with each condition and each term of any formula.

    A difference that had no place in the mean would pass for people's variation, or for an effect
    on another parameter. The basis is orthonormal, so no predictor's unit or origin matters.
    """
    named = [one.to_numpy() for one in population.designs.values()]
    ones, centres = np.ones(len(population.condition)), population.centres.copy()
    basis = orthonormal(np.column_stack([ones, *named, population.indicators]))[0]
    # σ's centres follow the strengths, which are given. Others follow times or ratings: the data.
    shared = [name in population.terms or name != "sigma" for name in population.links]
    centres[:, shared] = centres[:, shared].mean(axis=0)
    scales = np.tile([link.width for link in population.links.values()], (basis.shape[1], 1))
    scales[1:] = [link.effect_sd for link in population.links.values()]
    return centres + pt.dot(basis, scales * pm.Normal("effects", shape=scales.shape))


def _covariance(population: Population) -> tuple[Any, Any]:
    """Give people a random intercept, and a random slope for every contrast between conditions.

    A named parameter's have their own SDs and correlations. All have one prior, which favours
    neither sign of a correlation between conditions. Other slopes share one SD, and so are a
    residual in every cell, less its share in the contrasts that have their own. An SD keeps a
    sign, which no prediction sees, so that NUTS meets no wall at zero.
    """
    served, count = population.served, len(population.labels)
    widths = np.array([link.width for link in population.links.values()])
    own, size = np.bincount(served), len(served)
    lapses = np.isin([*population.links], LAPSES)
    sharing = np.flatnonzero((own < count) & ~lapses)
    scores, plain = pm.Normal("spreads", shape=size + len(sharing)), lapses[[*served, *sharing]]
    spreads = plain * scores + SPREAD_WIDTHS * pt.sinh(~plain * scores)
    root = np.eye(size) * (widths[served] * spreads[:size])[:, None]
    if (below := np.tri(size, k=-1) * (served[:, None] == served)).any():
        entries = pm.Normal("correlations", shape=int(below.sum())) / np.sqrt(own.max() - 1)
        rows = np.eye(size) + below * entries[below.cumsum().astype(int).reshape(size, size) - 1]
        root = rows * (widths[served] * spreads[:size] / pt.sqrt((rows**2).sum(axis=1)))[:, None]
    # Together, the slopes that share an SD have as much variance as one that has its own.
    variances = np.diag(widths**2 / (count - own).clip(1))[:, sharing]
    each = pt.dot(variances, spreads[size:] ** 2) if len(sharing) else pt.zeros(len(widths))
    floors = np.where(lapses, LAPSE_SPREAD, LEAST_SPREAD)
    taken = np.eye(size) * pt.dot(np.eye(len(widths))[served], each)
    return pt.dot(root, root.T) - taken, count * each + (widths * floors) ** 2


def _report(
    population: Population, name: str, place: int, mean: Any, shared: Any, residual: Any
) -> None:
    """Add one parameter's deterministic variables. Effects and SDs stay on its link's scale."""
    loadings, within = population.loadings * (population.served == place), population.indicators
    covariance = pt.dot(pt.dot(loadings, shared), loadings.T)
    sd = pt.sqrt((pt.dot(loadings, shared) * loadings).sum(axis=1) + residual[place])
    if name in population.terms:
        cells = population.terms[name].matrix.index.to_numpy()
        shown = population.terms[name].weights(within[cells][:, within[cells].any(axis=0)])
        weights = np.zeros((len(shown), len(within)))
        weights[:, cells] = shown
        effects = pt.dot(weights, mean[:, place])
        pm.Deterministic(f"{name}_effect", effects, dims=f"{name}_term")
        if len(population.labels) > 1:
            correlations = (covariance / sd / sd[:, None])[np.triu_indices(len(loadings), 1)]
            pm.Deterministic(f"{name}_correlation", correlations, dims="pair")
    typical = pt.dot(mean[:, place], within / within.sum(axis=0))
    pm.Deterministic(f"{name}_median", population.links[name].inverse(typical), dims="condition")
    pm.Deterministic(spread_name(name, population.links), sd, dims="condition")
