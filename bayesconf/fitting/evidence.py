"""The work of a fit: each observer's evidence and posterior for one person, and the checks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from bayesconf._shared.graphs.threads import on_one_thread
from bayesconf._shared.interface.waiting import progress, waiting
from bayesconf.data.design import Design, category_of, design_of
from bayesconf.data.subjects import Subject
from bayesconf.fitting.compiled import evaluate, log_terms_of
from bayesconf.fitting.posterior import POSTERIOR_DRAWS, posterior_tree, thinning_for
from bayesconf.fitting.sampling import sample_posterior, subject_generator
from bayesconf.fitting.settings import Settings
from bayesconf.fitting.splits import find_splits
from bayesconf.inference.parts import Peak
from bayesconf.models.structure import Structure
from bayesconf.results.pooling import pooling_table
from bayesconf.results.subject import SubjectFit

#: Of a person's suspect splits, only this many are fitted apart.
MOST_REFITS = 4


@dataclass(frozen=True)
class _Fitted:
    """One observer's fit, with the model and the draws that it came from."""

    summary: dict[str, Any]
    tree: xr.DataTree
    regions: xr.Dataset
    structure: Structure
    data: dict[str, Any]
    points: np.ndarray
    #: The posterior mean probability of each response, by trial.
    expected: Callable[[], np.ndarray]

    @cached_property
    def _peak(self) -> Peak:
        return Peak(log_terms_of(self.structure, self.data), self.points)

    def gain(self, parts: np.ndarray) -> float:
        """Return the nats gained if each numbered part of the trials has its own parameters."""
        pieces = []
        for here in (parts == part for part in np.unique(parts)):
            own = {x: self.data[x][here] for x in self.structure.by_trial}
            pieces.append((log_terms_of(self.structure, self.data | own), here.mean()))
        return self._peak.gain(pieces)


def fit_one(subject: Subject, settings: Settings) -> SubjectFit:
    """Fit each observer to a subject who has passed ``check``."""
    design, fits = design_of(subject.trials, subject.reference), {}
    structures = settings.structures(design, *subject.particulars)
    with on_one_thread():
        for place, structure in enumerate(structures, 1):
            name = structure.mechanism.name
            with progress(f"Fitting {name}, observer {place} of {len(structures)}"):
                fits[name] = _fit(structure, subject, design, settings)
        pooling = _pooling(fits, subject)
    table = pd.DataFrame.from_dict({name: fit.summary for name, fit in fits.items()}, "index")
    table = table.rename_axis("observer")
    regions = xr.concat([fit.regions for fit in fits.values()], "observer")
    read = {"ranked": subject.ranked, "levels": subject.levels, "scale": subject.scale}
    read |= {**subject.record, "several_strengths": len(design.strengths) > 1}
    return SubjectFit(
        evidence=table.iloc[:, :3].assign(probability=softmax(table["log_evidence"].to_numpy())),
        diagnostics=table.iloc[:, 3:],
        pooling=pooling,
        idata={name: fit.tree for name, fit in fits.items()},
        regions=regions.assign_coords(observer=list(fits)),
        trials=subject.trials,
        left_out=subject.left_out,
        settings=settings.record() | settings.applied(structures, subject.levels) | read,
    )


def _fit(structure: Structure, subject: Subject, design: Design, settings: Settings) -> _Fitted:
    rng = subject_generator(settings, structure.mechanism.name, subject.trials)
    data = structure.data(design, subject.trials, subject.levels, rng)
    sample = sample_posterior(structure, data, design, subject, settings, rng)
    points = sample.points[sample.resample(POSTERIOR_DRAWS, rng)]
    draws = evaluate(structure, points, data, thinning_for(len(subject.trials)))
    drawn, checks = settings.kind.replicate(draws, design, subject.trials, rng)
    tree = posterior_tree(structure, draws, drawn, design, subject.trials)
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
    regions = settings.kind.regions(structure.mechanism, draws, design, rng)
    table = draws.tables.mean(axis=0)

    def expected() -> np.ndarray:
        if not structure.slopes:
            return (table[design.stimuli] * design.blend[..., None]).sum(axis=1)
        simulated = category_of(tree["posterior_predictive/response"].to_numpy(), subject.levels)
        return np.transpose([(simulated == x).mean(axis=(0, 1)) for x in range(table.shape[1])])

    return _Fitted(summary, tree, regions, structure, data, points, expected)


@waiting("Checking for changes over time and between conditions")
def _pooling(fits: dict[str, _Fitted], subject: Subject) -> pd.DataFrame:
    """Test each way to split the trials, and fit the suspect conditions apart."""
    best = max(fits.values(), key=lambda fit: fit.summary["log_evidence"])
    splits = find_splits(subject.trials, subject.others, best.expected())
    apart = [x.column for x in splits if x.suspect and len(fits) > 1][:MOST_REFITS]
    return pooling_table(
        {
            (x.column, name): (x.p_value, fit.gain(x.parts) if x.column in apart else np.nan)
            for x in splits
            for name, fit in fits.items()
        }
    )
