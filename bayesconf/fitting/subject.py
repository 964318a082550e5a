"""Fitting observers to one subject."""

import warnings
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

from bayesconf._shared.tables import Source
from bayesconf.design import Design, build_design
from bayesconf.fitting.posterior import posterior_tree, signal_regions
from bayesconf.fitting.settings import Settings
from bayesconf.inference.density import Density
from bayesconf.inference.importance import WeightedSample, sample_adaptively, sample_fixed
from bayesconf.models.observer import Structure, observer_model, simulation_points, subject_data
from bayesconf.observers import PAPER_OBSERVERS, ObserverLike
from bayesconf.results.subject import SubjectFit
from bayesconf.trials.scale import Levels
from bayesconf.trials.subjects import Reading, Subject, only_subject

POSTERIOR_DRAWS = 1_000
START_DRAWS = 1_500

_densities: dict[Any, Density] = {}
_threads = cache(ThreadpoolController)
#: Compiled models hold state, and a Dask worker's threads would share them.
_one_at_a_time = Lock()


def build_model(
    trials: Source,
    observer: ObserverLike,
    *,
    levels: Levels = None,
    transducer: str = "auto",
    metacognitive_noise: bool = False,
    likelihood: str = "auto",
    random_seed: int | None = 0,
) -> pm.Model:
    """Return the PyMC model that ``fit_subject`` fits, for one subject and one observer.

    The arguments are those of ``fit_subject``, and ``random_seed`` fixes the points of a simulated
    likelihood. The observed variable ``response`` is confidence signed by choice. With an exact
    likelihood the model has gradients, so ``pm.sample`` uses NUTS.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> [rv.name for rv in build_model(simulate(), "max", transducer="linear").free_RVs]
    ['sigma', 'log10_lapse', 'cells']
    """
    subject = only_subject(trials, levels)
    settings = Settings([observer], transducer, metacognitive_noise, likelihood)
    design, response = subject_arrays(subject.trials)
    (structure,) = settings.structures(design, subject.ranked)
    rng = np.random.default_rng(random_seed)
    return observer_model(structure, subject_data(structure, design, response, subject.levels, rng))


def fit_subject(
    trials: Source,
    observers: ObserverLike | Iterable[ObserverLike] = PAPER_OBSERVERS,
    *,
    levels: Levels = None,
    reading: Reading = None,
    transducer: str = "auto",
    metacognitive_noise: bool = False,
    likelihood: str = "auto",
    proposal: str = "adaptive",
    tolerance: float | None = None,
    max_draws: int | None = None,
    random_seed: int | None = 0,
) -> SubjectFit:
    """Find which observer best explains one person's choices and confidence.

    Parameters
    ----------
    trials
        One subject's rows of what ``read_trials`` returns, or a table or file that it reads as is.
    observers
        Any of ``"difference"``, ``"max"``, ``"bayes"``, ``"weighted"`` and your own ``Observer``.
    levels
        The number of levels of the confidence scale. By default it is the highest rating here.
    reading
        Arguments of ``read_trials``, to read ``trials`` with. The result then counts every row of
        the original table that was left out.
    transducer
        How the signal grows with strength: ``"linear"`` (the paper's), ``"power"``, ``"free"``
        (one ordered value for each strength), or ``"auto"``: free for ranked strengths or up to
        eight, and power for more.
    metacognitive_noise
        Whether every observer's confidence variable gets noise after the choice.
    likelihood
        ``"exact"``, ``"simulation"``, or ``"auto"`` for the first where an observer has it.
    proposal
        ``"adaptive"``, or ``"paper"`` for the 10,000 draws of its Eq. 25 to 28.
    tolerance, max_draws
        The adaptive sampler draws until the standard error of each log evidence is at most
        ``tolerance``: 0.02 by default, or 0.1 by simulation. It gives up, and says so, after
        ``max_draws``: 200,000, or 25,000 by simulation.
    random_seed
        The same seed and trials give the same result.

    Returns
    -------
    SubjectFit
        With ``evidence`` by observer, and an ArviZ DataTree for each in ``idata``.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> fit = fit_subject(simulate("max", trials=2000), transducer="linear")
    >>> fit.evidence["probability"].idxmax()
    'max'
    """
    settings = Settings(
        observers,
        transducer,
        metacognitive_noise,
        likelihood,
        proposal,
        tolerance,
        max_draws,
        random_seed,
    )
    fit = fit_one(only_subject(trials, levels, reading), settings)
    for shortfall in fit.shortfalls:
        warnings.warn(shortfall, stacklevel=2)
    return fit


def fit_one(subject: Subject, settings: Settings) -> SubjectFit:
    """Fit each observer to a subject who has passed ``check``."""
    design, response = subject_arrays(subject.trials)
    structures = settings.structures(design, subject.ranked)
    rows, idata, regions = {}, {}, []
    # One thread: the matrices are tiny, and sums then round alike in every process.
    with _one_at_a_time, _threads().limit(limits=1):
        for structure in structures:
            name = structure.mechanism.name
            rng = _generator(settings, name, subject.trials)
            data = subject_data(structure, design, response, subject.levels, rng)
            density = compiled_density(structure, data)
            sample = _sample(density, data, design, subject, settings, structure.simulated, rng)
            values = density.values(sample.points[sample.resample(POSTERIOR_DRAWS, rng)], data)
            idata[name], checks = posterior_tree(structure, values, design, subject.trials, rng)
            regions.append(signal_regions(structure.mechanism, values, design, rng))
            tolerance, _ = settings.goal(structure.simulated)
            rows[name] = {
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
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("observer")
    evidence = table.iloc[:, :3].assign(probability=softmax(table["log_evidence"].to_numpy()))
    used = {"transducer": structures[0].transducer, "ranked": subject.ranked}
    return SubjectFit(
        evidence=evidence,
        diagnostics=table.iloc[:, 3:],
        idata=idata,
        regions=xr.concat(regions, "observer").assign_coords(observer=list(rows)),
        trials=subject.trials,
        left_out=subject.left_out,
        settings=settings.record() | used | {"levels": subject.levels, "scale": subject.scale},
    )


def subject_arrays(trials: pd.DataFrame) -> tuple[Design, np.ndarray]:
    """Return the design of some trials, and their confidence signed by choice."""
    design = build_design(trials["target"].to_numpy(), trials["strength"].to_numpy())
    return design, trials["confidence"].to_numpy() * (2 * trials["choice"].to_numpy() - 3)


def compiled_density(structure: Structure, data: dict[str, Any]) -> Density:
    """Return the density of a model's structure, which a process compiles only once."""
    if structure.key not in _densities:
        model = observer_model(structure, data)
        outputs = {name: model[name] for name in structure.parameters}
        outputs |= {"_table": model.table, "_own": model.own, "_signal": model.level_signal}
        _densities[structure.key] = Density(model, outputs)
    return _densities[structure.key]


def _generator(settings: Settings, observer: str, trials: pd.DataFrame) -> np.random.Generator:
    """Seed a fit from its responses, so that no two subjects share their Monte Carlo error.

    Ids, the order of rows, the unit of strength and the other observers play no part.
    """
    rank = np.unique(trials["strength"], return_inverse=True)[1]
    rows = np.column_stack([rank, trials[["choice", "confidence"]]]).astype("<i8")
    digest = sha256(observer.encode() + rows[np.lexsort(rows.T)].tobytes()).digest()
    return np.random.default_rng([settings.random_seed or 0, int.from_bytes(digest[:8])])


def _sample(
    density: Density,
    data: dict[str, Any],
    design: Design,
    subject: Subject,
    settings: Settings,
    simulated: bool,
    rng: np.random.Generator,
) -> WeightedSample:
    def log_density(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scramble = {"points": simulation_points(design, rng)} if simulated else {}
        return density.log_terms(points, data | scramble).sum(axis=0)

    # The paper's proposal (Eq. 28) is the prior, with the counts added to the Dirichlet's ones.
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
