"""The kinds of response. A fit knows of them only what this record says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf.data.design import Design
from bayesconf.data.times import time_limits
from bayesconf.fitting import checks, regions
from bayesconf.fitting.compiled import ModelValues
from bayesconf.models import timed_simulation, untimed_simulation
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.structure import Structure
from bayesconf.models.timed import TimedStructure
from bayesconf.models.untimed import UntimedStructure
from bayesconf.reading.study import Study

type Rng = np.random.Generator
#: What each trial gave, by name: ``response``, which is signed confidence, and perhaps ``rt``.
type Responses = dict[str, np.ndarray]


@dataclass(frozen=True)
class Kind:
    """What is observed on a trial, and all that follows from that."""

    structure: type[Structure]
    #: Returns a study with the columns that the model needs, or says which it lacks.
    prepare: Callable[[Study], Study]
    #: The standard error of an exact likelihood's evidence.
    tolerance: float
    #: A session for each draw, and the p-values of the predictive checks.
    replicate: Callable[
        [ModelValues, Design, pd.DataFrame, Rng], tuple[Responses, dict[str, float]]
    ]
    #: Where an observer's thresholds lie, for ``plots.regions``.
    regions: Callable[[Mechanism, ModelValues, Design, Rng], xr.Dataset]
    #: The parameters of ``simulate`` that all its observers share, with their defaults.
    defaults: Mapping[str, Any]
    #: At given parameters and mean signals: one session, and each response's probability.
    session: Callable[..., Responses]
    table: Callable[..., np.ndarray]
    #: The parameters that a population's formula is for, if not the observer's own.
    questions: tuple[str, ...] = ()
    #: What bounds the responses of some trials, for a population's checks.
    limits: Callable[[pd.DataFrame], dict[str, float]] = lambda trials: {}


UNTIMED = Kind(
    UntimedStructure,
    prepare=lambda study: study,
    tolerance=0.02,
    replicate=checks.replicate_untimed,
    regions=regions.signal_regions,
    defaults=untimed_simulation.DEFAULTS,
    session=untimed_simulation.session,
    table=untimed_simulation.table,
)
TIMED = Kind(
    TimedStructure,
    prepare=Study.with_times,
    tolerance=0.05,
    replicate=checks.replicate_timed,
    regions=regions.time_regions,
    defaults=timed_simulation.DEFAULTS,
    session=timed_simulation.session,
    table=timed_simulation.table,
    questions=("boundary", "drift"),
    limits=lambda trials: {"deadline": time_limits(trials)[1]},
)


def kind_of(mechanism: Mechanism) -> Kind:
    """Return the kind of response that an observer explains."""
    return TIMED if mechanism.timed else UNTIMED
