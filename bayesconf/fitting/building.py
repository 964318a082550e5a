"""The PyMC models that the fits use, for PyMC's own tools."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import Source
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from bayesconf.data.design import design_of
from bayesconf.fitting.population.preparing import Effects, cell_settings, prepare
from bayesconf.fitting.settings import Covariates, Noise, Settings
from bayesconf.fitting.subject import only_subject
from bayesconf.models.mechanisms import UNEQUAL
from bayesconf.models.observers import ObserverLike, resolve
from bayesconf.models.population import population_model
from bayesconf.reading.scale import Levels


@waiting("Building the model")
def build_model(
    trials: Source,
    observer: ObserverLike = "itg",
    effects: Effects = None,
    *,
    by: str | Sequence[str] | None = None,
    levels: Levels = None,
    covariates: Covariates = None,
    unequal_variance: bool | str = "auto",
    transducer: str = "auto",
    metacognitive_noise: Noise = False,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "auto",
    random_seed: int | None = 0,
    n_jobs: int = -1,
    folder: PathLike | None = None,
) -> pm.Model:
    """Return the PyMC model of one observer, for one subject or for a population.

    For a subject, the arguments are those of ``fit_subject``, and ``random_seed`` fixes the points
    of a simulated likelihood. The observed variable ``response`` is confidence signed by choice.
    With an exact likelihood the model has gradients, so ``pm.sample`` uses NUTS.

    The person is steady unless there are ``covariates``, and then the model has no gradient. For
    the model of a fit, give that fit's ``settings["covariates"]``.

    A timed observer's model has no gradient. Its ``timed_response`` has a row for each trial, with
    the signed confidence and the time in seconds, which is 0 if there is none. Its draws also come
    apart, as the ``response`` and the ``rt`` of a fit's ``idata``.

    With ``effects`` or ``by`` it is the model that ``fit_population`` samples, and the arguments
    are that function's. Its data are the cells' likelihoods, so each cell is fitted first, or taken
    from ``folder``. Its deterministic variables are the fit's, such as ``m_ratio_effect``. People
    are integrated out, so it has gradients for any observer, but cannot draw trials.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> [rv.name for rv in build_model(simulate(), "max", transducer="linear").free_RVs]
    ['sigma', 'log10_lapse', 'cells']
    """
    if effects is not None or by is not None:
        options: dict[str, Any] = {
            "transducer": transducer,
            "likelihood": likelihood,
            "priors": priors,
        }
        options |= {"covariates": covariates, "unequal_variance": unequal_variance}
        cells = cell_settings(
            observer, metacognitive_noise=metacognitive_noise, random_seed=random_seed, **options
        )
        prepared = prepare(trials, cells, effects, by, levels, n_jobs=n_jobs, folder=folder)
        for one, *_, why in prepared.fields["failures"].itertuples(index=False):
            warn(f"A cell of subject {one} was not fitted: {why}")
        return population_model(prepared.population)[0]
    if folder is not None:
        raise ValueError("folder= keeps a population's cells. Give effects= too, or leave it out.")
    # A fit's setting serves for each of its observers, though only some have use for it.
    spare = resolve(observer) not in UNEQUAL and unequal_variance is True
    settings = Settings(
        [observer],
        transducer,
        metacognitive_noise,
        likelihood,
        priors=priors,
        covariates=covariates,
        unequal_variance=False if spare else unequal_variance,
    )
    subject = only_subject(trials, settings, levels)
    design = design_of(subject.trials)
    (structure,) = settings.structures(design, *subject.particulars)
    rng = np.random.default_rng(random_seed)
    model = structure.graphs(structure.data(design, subject.trials, subject.levels, rng))[0]
    if structure.mechanism.timed:
        with model:
            pm.Deterministic("response", model["timed_response"][:, 0].astype("int64"))
            pm.Deterministic("rt", model["timed_response"][:, 1])
    return model
