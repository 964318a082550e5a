"""Running the importance sampler on one observer and one subject."""

from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from bayesconf.data.design import Design, response_categories
from bayesconf.data.subjects import Subject
from bayesconf.fitting.compiled import compiled_density, log_terms_of
from bayesconf.fitting.settings import Settings
from bayesconf.inference.importance import WeightedSample, sample_adaptively, sample_fixed
from bayesconf.inference.scoring import near_posterior
from bayesconf.models.structure import Structure
from bayesconf.models.untimed import simulation_points

START_DRAWS = 1_500


def subject_generator(
    settings: Settings, observer: str, trials: pd.DataFrame
) -> np.random.Generator:
    """Seed a fit from its responses, so that no two subjects share their Monte Carlo error.

    Ids, the order of rows, the unit of strength and the other observers play no part.
    """
    rank = np.unique(trials["strength"], return_inverse=True)[1]
    rows = np.column_stack([rank, trials["choice"], trials["confidence"]]).astype("<i8")
    digest = sha256(observer.encode() + rows[np.lexsort(rows.T)].tobytes()).digest()
    return np.random.default_rng([settings.random_seed or 0, int.from_bytes(digest[:8])])


def sample_posterior(
    structure: Structure,
    data: dict[str, Any],
    design: Design,
    subject: Subject,
    settings: Settings,
    rng: np.random.Generator,
) -> WeightedSample:
    """Return weighted draws from one observer's posterior for one subject."""
    density, simulated = compiled_density(structure, data), structure.simulated
    log_terms = log_terms_of(structure, data)

    def log_density(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not simulated:
            return log_terms(points).sum(axis=0)
        scrambled = data | {"points": simulation_points(structure, design, rng)}
        return log_terms_of(structure, scrambled)(points).sum(axis=0)

    # The paper's proposal (Eq. 28) is the prior, with the counts added to the Dirichlet's own.
    counts = np.bincount(
        response_categories(subject.trials, subject.levels), minlength=2 * subject.levels
    )
    paper = data | {"concentration": data["concentration"] + counts}
    if simulated:  # Only its prior is used, so its likelihood may be as crude as can be.
        paper["points"] = data["points"][:, :, :1]

    def draw(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        points = density.draw_prior(count, paper, rng)
        return points, log_terms_of(structure, paper)(points)[0]

    if settings.proposal == "paper":
        return sample_fixed(log_density, draw, rng, simulated=simulated)
    tolerance, most = settings.goal(simulated)
    start = density.draw_prior(START_DRAWS, paper, rng)
    if structure.slopes:  # Each draw is dear, and most would go to finding the posterior.
        start = near_posterior(partial(density.pointwise, data), start, rng)
    return sample_adaptively(
        log_density,
        start,
        rng,
        tolerance,
        max_draws=most,
        simulated=simulated,
        splitting=bool(structure.slopes),
    )
