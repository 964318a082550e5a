"""The first level of a population: what one person's trials in one condition say."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from scipy.special import softmax

from bayesconf._shared.files.storage import PathLike, load_tree, save_tree
from bayesconf._shared.graphs.threads import on_one_thread
from bayesconf.data.accuracy import errs
from bayesconf.data.design import Design, design_of
from bayesconf.data.links import Link
from bayesconf.data.subjects import Subject
from bayesconf.fitting.compiled import evaluate
from bayesconf.fitting.population.summaries import summary_links, summary_prior, summary_values
from bayesconf.fitting.sampling import sample_posterior, subject_generator
from bayesconf.fitting.settings import Settings
from bayesconf.inference.importance import WeightedSample
from bayesconf.inference.mixture import fit_mixture, reflected, without
from bayesconf.models.mechanisms import BUILT_IN, Mechanism
from bayesconf.models.priors import Prior
from bayesconf.models.structure import Structure
from bayesconf.models.untimed import STRENGTH_BIAS
from bayesconf.models.working import cell_structure, pooled_links
from bayesconf.reading.scale import VALUE

#: The sessions that are simulated for the predictive check, and those of them kept for figures.
CHECK_DRAWS, KEPT_DRAWS = 200, 100
#: The mixture is fitted to about this many draws at most.
MIXTURE_DRAWS = 4_096
#: These observers measure how well ratings tell right from wrong. Where people also rate by the
#: strength itself, they would explain its sure errors as lapses, and its sure answers as insight.
MEASURING = [BUILT_IN[name] for name in ("itg", "ig", "gn", "logn")]
STRENGTH_BIAS_PRIOR = Prior(pm.Normal.dist(0, 1))


@dataclass
class CellSettings(Settings):
    """The settings for one observer, with what its cells must know of the whole study."""

    #: Whether any cell has several strengths, and the value of each level of confidence.
    several_strengths: bool = True
    ratings: tuple[float, ...] = ()
    #: Whether each choice's mean rating is wanted.
    rated_apart: bool = False
    #: By slope, its covariate's SD within the cells.
    covariate_sds: dict[str, float] = field(default_factory=dict)
    #: The observer's own parameters that each choice has one of.
    each_choice: tuple[str, ...] = ()

    def fitted(self, mechanism: Mechanism, unequal_variance: bool) -> Mechanism:
        return super().fitted(mechanism, unequal_variance).for_each_choice(self.each_choice)

    @property
    def _biased(self) -> bool:
        return self.several_strengths and self.mechanisms[0] in MEASURING

    def _ranges(self) -> list[tuple[str, tuple[float, float]]]:
        own = [(STRENGTH_BIAS, (-np.inf, np.inf))] if self._biased else []
        whole = self.mechanisms[0].priors
        return (
            super()._ranges() + own + [(x, (whole[x].low, whole[x].high)) for x in self.each_choice]
        )

    def structure(self, design: Design) -> Structure:
        """Return a cell's structure. Even with one strength it has every parameter of the rest."""
        (structure,) = self.structures(
            design, None, self.covariate_sds, self.unequal_variance is True
        )
        transducer = "power" if self.transducer == "power" else structure.transducer
        priors = {STRENGTH_BIAS: STRENGTH_BIAS_PRIOR} if self._biased else {}
        for name in {*self.each_choice} & {*structure.replaced}:
            priors |= dict.fromkeys([f"{name}_1", f"{name}_2"], structure.replaced[name])
        replaced = {**priors, **structure.replaced}
        return replace(structure, transducer=transducer, replaced=replaced, pooled=True)

    def summaries(self, structure: Structure) -> dict[str, Link]:
        """Return the link of each summary of the responses."""
        return summary_links(structure, self.ratings, self.rated_apart)

    def links(self, structure: Structure) -> dict[str, Link]:
        """Return the link of each parameter of a cell's likelihood, in its order."""
        return pooled_links(structure) | self.summaries(structure)


@dataclass(frozen=True)
class CellFit:
    """A cell's likelihood for what can be pooled, with thresholds and steps integrated out."""

    #: The mean and SD of each parameter's working prior, and the likelihood as `fit_mixture`'s.
    centres: np.ndarray
    widths: np.ndarray
    log_constants: np.ndarray
    components: np.ndarray
    #: Simulated sessions, by draw and trial: signed confidence, and times or none.
    response: np.ndarray
    rt: np.ndarray
    checks: dict[str, Any]

    def without(self, places: Collection[int]) -> Self:
        """Return it with these parameters left to their working priors."""
        mixture = self.log_constants, self.components
        for place in sorted(places, reverse=True):
            mixture = without(*mixture, place, self.centres[place], self.widths[place])
        centres, widths = (np.delete(x, list(places)) for x in (self.centres, self.widths))
        return type(self)(centres, widths, *mixture, self.response, self.rt, self.checks)

    def with_d_prime(self) -> Self:
        """Return it with log d′ at the reference strength in place of log σ, which comes first."""
        total = np.log(2 * self.checks["reference_strength"])
        log_constants, components = reflected(self.log_constants, self.components, 0, total)
        return replace(
            self,
            centres=np.r_[total - self.centres[0], self.centres[1:]],
            log_constants=log_constants,
            components=components,
            checks=self.checks | {"d_prime_information": self.checks["sigma_information"]},
        )

    def save(self, path: PathLike) -> None:
        """Keep it in a fit's folder."""
        arrays = {x: y for x, y in asdict(self).items() if x != "checks"}
        named = {x: ([f"{x}_{axis}" for axis in range(y.ndim)], y) for x, y in arrays.items()}
        save_tree(path, xr.DataTree(xr.Dataset(named)), "bayesconf.CellFit", self.checks)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open what ``save`` wrote."""
        tree, _, checks = load_tree(path, "bayesconf")
        return cls(**{str(x): y.to_numpy() for x, y in tree.data_vars.items()}, checks=checks)


def fit_cell(subject: Subject, settings: CellSettings) -> CellFit:
    """Fit a cell, whose trials have a `VALUE`. The transducer is not "auto"."""
    trials = subject.trials
    design = design_of(trials, subject.reference)
    observer = settings.structure(design)
    links = pooled_links(observer)
    for name, scale in observer.prior_scales(design, trials).items():
        if links[name].name == "log":
            links[name] = replace(links[name], centre=links[name].centre + np.log(scale))
    structure, summaries = (
        cell_structure(observer, links),
        settings.summaries(observer),
    )
    usual = pd.Series(settings.ratings, range(1, subject.levels + 1))
    ratings = trials.groupby("confidence")[VALUE].mean().combine_first(usual).to_numpy()
    priors = [structure.priors[x].numbers for x in links]
    centres, widths = np.array(priors + [summary_prior(x, structure, ratings) for x in summaries]).T
    rng = subject_generator(settings, structure.mechanism.name, trials)
    with on_one_thread():
        data = structure.data(design, trials, subject.levels, rng)
        sample = sample_posterior(structure, data, design, subject, settings, rng)
        points, log_weights = _thinned(sample, rng)
        places = [x for x in structure.free for _ in range(data["step"] if x == "steps" else 1)]
        draws = evaluate(structure, points, data, thinning=len(points))
        pooled = np.column_stack(
            [points[:, places.index(x)] for x in links]
            + [summary_values(x, draws, design, ratings) for x in summaries]
        )
        mixture = fit_mixture(pooled, log_weights, centres, widths, rng)
        draws = evaluate(structure, sample.points[sample.resample(CHECK_DRAWS, rng)], data)
        sessions, checks = settings.kind.replicate(draws, design, trials, rng)
    checks |= {
        "effective_draws": sample.effective_draws,
        "pareto_k": sample.pareto_k,
        "reliable": sample.meets(settings.goal(structure.simulated)[0]),
    }
    gains = _information((pooled - centres) / widths, log_weights)
    # Without an error, sensitivity has no upper bound, and all else is measured against it.
    gains[: len(links) - len(observer.moving)] *= errs(trials)
    checks |= {f"{x}_information": y for x, y in zip([*links, *summaries], gains, strict=True)}
    checks |= settings.kind.limits(trials)
    step, none = CHECK_DRAWS // KEPT_DRAWS, np.empty((0, len(trials)), np.float32)
    kept = sessions["response"][::step], sessions.get("rt", none)[::step]
    return CellFit(
        centres, widths, *mixture, *kept, {"reference_strength": design.reference} | checks
    )


def _thinned(sample: WeightedSample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the heavy draws, and a random few of the light ones, which then stand for the rest."""
    expected = MIXTURE_DRAWS * softmax(sample.log_weights)
    kept = np.diff(np.floor(np.cumsum(expected.clip(max=1)) + rng.random()), prepend=0) > 0
    return sample.points[kept], np.log(expected[kept].clip(min=1))


def _information(scores: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """Return the nats by which each column's posterior, as a normal, differs from N(0, 1)."""
    weights = softmax(log_weights)
    mean = weights @ scores
    variance = weights @ (scores - mean) ** 2
    return (variance + mean**2 - 1 - np.log(variance)) / 2
