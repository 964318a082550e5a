"""The work of a fit: each observer's evidence and posterior for one person, and the checks."""

from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

from bayesconf.design import Design, build_design
from bayesconf.fits import SubjectFit
from bayesconf.fitting.compiled import compiled_density, evaluate
from bayesconf.fitting.posterior import posterior_tree, signal_regions
from bayesconf.fitting.settings import Settings
from bayesconf.fitting.splits import find_splits
from bayesconf.inference.density import Density
from bayesconf.inference.importance import WeightedSample, sample_adaptively, sample_fixed
from bayesconf.inference.parts import Peak
from bayesconf.models.observer import Structure, simulation_points, subject_data
from bayesconf.results.pooling import pooling_table
from bayesconf.trials.subjects import Subject

POSTERIOR_DRAWS = 1_000
START_DRAWS = 1_500
#: Of a person's suspect splits, only this many are fitted apart.
MOST_REFITS = 4

_threads = cache(ThreadpoolController)
#: Compiled models hold state, and a Dask worker's threads would share them.
_one_at_a_time = Lock()


@dataclass(frozen=True)
class _Fitted:
    """One observer's fit, with the model and the draws that it came from."""

    summary: dict[str, Any]
    tree: xr.DataTree
    regions: xr.Dataset
    density: Density
    data: dict[str, Any]
    points: np.ndarray
    #: The posterior mean probability of each response, by condition.
    table: np.ndarray

    @cached_property
    def _peak(self) -> Peak:
        return Peak(self.density.bind(self.data), self.points)

    def gain(self, parts: np.ndarray) -> float:
        """Return the nats gained if each numbered part of the trials has its own parameters."""
        pieces = []
        for here in (parts == part for part in np.unique(parts)):
            own = {x: self.data[x][here] for x in ("signed_confidence", "conditions", "blend")}
            pieces.append((self.density.bind(self.data | own | {"trial": here.sum()}), here.mean()))
        return self._peak.gain(pieces)


def fit_one(subject: Subject, settings: Settings) -> SubjectFit:
    """Fit each observer to a subject who has passed ``check``."""
    design, response = subject_arrays(subject.trials)
    # One thread: the matrices are tiny, and sums then round alike in every process.
    with _one_at_a_time, _threads().limit(limits=1):
        fits = {
            structure.mechanism.name: _fit(structure, subject, design, response, settings)
            for structure in settings.structures(design, subject.ranked)
        }
        pooling = _pooling(fits, subject, design)
    table = pd.DataFrame.from_dict({name: fit.summary for name, fit in fits.items()}, "index")
    table = table.rename_axis("observer")
    regions = xr.concat([fit.regions for fit in fits.values()], "observer")
    read = {"ranked": subject.ranked, "levels": subject.levels, "scale": subject.scale}
    return SubjectFit(
        evidence=table.iloc[:, :3].assign(probability=softmax(table["log_evidence"].to_numpy())),
        diagnostics=table.iloc[:, 3:],
        pooling=pooling,
        idata={name: fit.tree for name, fit in fits.items()},
        regions=regions.assign_coords(observer=list(fits)),
        trials=subject.trials,
        left_out=subject.left_out,
        settings=settings.record() | settings.applied(design, subject.ranked) | read,
    )


def _fit(
    structure: Structure, subject: Subject, design: Design, response: np.ndarray, settings: Settings
) -> _Fitted:
    rng = _generator(settings, structure.mechanism.name, subject.trials)
    data = subject_data(structure, design, response, subject.levels, rng)
    sample = _sample(structure, data, design, subject, settings, rng)
    points = sample.points[sample.resample(POSTERIOR_DRAWS, rng)]
    draws = evaluate(structure, points, data)
    tree, checks = posterior_tree(structure, draws, design, subject.trials, rng)
    tolerance, _ = settings.goal(structure.simulated)
    summary = {
        "log_evidence": sample.log_evidence,
        "standard_error": sample.standard_error,
        "pareto_k": sample.pareto_k,
        "likelihood": "simulation" if structure.simulated else "exact",
        "draws": len(sample.points),
        "effective_draws": sample.effective_draws,
        "tolerance": tolerance,
        "reliable": sample.meets(tolerance),
        **checks,
    }
    regions = signal_regions(structure.mechanism, draws, design, rng)
    density = compiled_density(structure, data)
    return _Fitted(summary, tree, regions, density, data, points, draws.tables.mean(axis=0))


def _pooling(fits: dict[str, _Fitted], subject: Subject, design: Design) -> pd.DataFrame:
    """Test each way to split the trials, and fit the suspect ones apart."""
    best = max(fits.values(), key=lambda fit: fit.summary["log_evidence"])
    expected = (best.table[design.conditions] * design.blend[..., None]).sum(axis=1)
    splits = find_splits(subject.trials, subject.others, expected)
    apart = [x.column for x in splits if x.suspect and len(fits) > 1][:MOST_REFITS]
    return pooling_table(
        {
            (x.column, name): (x.p_value, fit.gain(x.parts) if x.column in apart else np.nan)
            for x in splits
            for name, fit in fits.items()
        }
    )


def subject_arrays(trials: pd.DataFrame) -> tuple[Design, np.ndarray]:
    """Return the design of some trials, and their confidence signed by choice."""
    design = build_design(trials["target"].to_numpy(), trials["strength"].to_numpy())
    return design, trials["confidence"].to_numpy() * (2 * trials["choice"].to_numpy() - 3)


def _generator(settings: Settings, observer: str, trials: pd.DataFrame) -> np.random.Generator:
    """Seed a fit from its responses, so that no two subjects share their Monte Carlo error.

    Ids, the order of rows, the unit of strength and the other observers play no part.
    """
    rank = np.unique(trials["strength"], return_inverse=True)[1]
    rows = np.column_stack([rank, trials[["choice", "confidence"]]]).astype("<i8")
    digest = sha256(observer.encode() + rows[np.lexsort(rows.T)].tobytes()).digest()
    return np.random.default_rng([settings.random_seed or 0, int.from_bytes(digest[:8])])


def _sample(
    structure: Structure,
    data: dict[str, Any],
    design: Design,
    subject: Subject,
    settings: Settings,
    rng: np.random.Generator,
) -> WeightedSample:
    density, simulated = compiled_density(structure, data), structure.simulated

    def log_density(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scramble = {"points": simulation_points(structure, design, rng)} if simulated else {}
        return density.log_terms(points, data | scramble).sum(axis=0)

    # The paper's proposal (Eq. 28) is the prior, with the counts added to the Dirichlet's own.
    cell = (subject.trials["choice"] - 1) * subject.levels + subject.trials["confidence"] - 1
    counts = np.bincount(cell, minlength=2 * subject.levels)
    paper = data | {"concentration": data["concentration"] + counts}
    if simulated:  # Only its prior is used, so its likelihood may be as crude as can be.
        paper["points"] = data["points"][:, :, :1]

    def draw(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        points = density.draw_prior(count, paper, rng)
        return points, density.log_terms(points, paper)[0]

    if settings.proposal == "paper":
        return sample_fixed(log_density, draw, rng, simulated=simulated)
    tolerance, most = settings.goal(simulated)
    start = density.draw_prior(START_DRAWS, paper, rng)
    return sample_adaptively(
        log_density, start, rng, tolerance, max_draws=most, simulated=simulated
    )
