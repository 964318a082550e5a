"""Fitting one observer to a population, with effects of conditions, groups and traits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import Source
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from bayesconf.fitting.population.preparing import Effects, cell_settings, prepare
from bayesconf.fitting.population.sampling import sample_population
from bayesconf.fitting.settings import Covariates
from bayesconf.models.observers import ObserverLike
from bayesconf.reading.scale import Levels
from bayesconf.reading.study import Reading
from bayesconf.results.population import PopulationFit


@waiting("Fitting the population")
def fit_population(
    trials: Source,
    observer: ObserverLike = "itg",
    effects: Effects = None,
    *,
    by: str | Sequence[str] | None = None,
    levels: Levels = None,
    reading: Reading = None,
    covariates: Covariates = None,
    unequal_variance: bool | str = "auto",
    transducer: str = "auto",
    metacognitive_noise: bool = False,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "auto",
    max_draws: int | None = None,
    draws: int = 500,
    n_jobs: int = -1,
    folder: PathLike | None = None,
    progressbar: bool = True,
    random_seed: int | None = 0,
) -> PopulationFit:
    """Find whether an observer's parameters differ between conditions, groups or traits.

    People are partially pooled, and any effect within people varies between them. Thresholds,
    sensitivity and every other parameter without a formula are free to differ in the same ways,
    so that a change in them is not taken for the effect.

    Parameters
    ----------
    trials
        What ``read_trials`` returns, with a column for each condition, group and trait.
    observer
        One built-in observer's name, or an ``Observer``. The default is meta-d′'s model.
    effects
        A formula for each parameter of interest, as in ``{"m_ratio": "condition * anxiety"}``, or
        one for all of the observer's own, or for a timed observer's ``boundary`` and ``drift``.
        ``confidence`` (the mean rating), ``criterion`` and ``d_prime`` take formulas too, and so do
        ``confidence_1``, ``m_ratio_2`` and the like, which are for one choice. A column of numbers,
        such as ``strength``, is one slope: write ``C(column)`` if they are labels. Effects are on a
        positive parameter's log, and a share's log odds.
    by
        Further conditions within people. They get no row in ``effects``, but their own
        parameters and thresholds, and a row in ``subjects`` and ``correlations``.
    covariates
        Formulas over single trials, as in ``fit_subject``. Each slope is pooled over people, and
        ``{"confidence": "pupil * group"}`` asks whether it differs by group.
    unequal_variance
        As in ``fit_subject``. ``sd_ratio`` is then pooled too, and can take a formula.
    levels, reading, transducer, metacognitive_noise, likelihood, max_draws, random_seed
        As in ``fit_subject``.
    priors
        As in ``fit_subject``. A scalar parameter's prior gives the centre and the scale of the
        population's priors.
    draws
        For each of four chains. If they fail ArviZ's diagnostics, they run up to thrice as long.
    n_jobs, folder, progressbar
        As in ``fit_group``. A folder also serves other formulas with the same conditions.

    Returns
    -------
    PopulationFit
        With a ``conclusion``, ``effects``, ``slopes``, ``means``, ``contrasts``, ``subjects``,
        ``correlations``, a paragraph of ``methods``, and an ArviZ DataTree in ``idata``.

    Examples
    --------
    >>> import pandas as pd
    >>> from bayesconf import simulate
    >>> study = dict(subjects=6, strengths=[0.05], levels=4)
    >>> rested = simulate("itg", m_ratio=1.0, **study).assign(state="rested")
    >>> tired = simulate("itg", m_ratio=0.5, random_seed=1, **study).assign(state="tired")
    >>> fit = fit_population(pd.concat([rested, tired]), effects={"m_ratio": "state"}, n_jobs=1)
    >>> bool(fit.effects.loc[("m_ratio", "state[tired]"), "upper"] < 0)
    True
    """
    settings = cell_settings(
        observer,
        transducer=transducer,
        metacognitive_noise=metacognitive_noise,
        likelihood=likelihood,
        max_draws=max_draws,
        random_seed=random_seed,
        priors=priors,
        covariates=covariates,
        unequal_variance=unequal_variance,
    )
    if not isinstance(draws, int | np.integer) or draws < 10:
        raise ValueError(f"draws={draws!r} must be a whole number, and at least 10.")
    prepared = prepare(trials, settings, effects, by, levels, reading, n_jobs, folder)
    seed = settings.random_seed or 0
    idata = sample_population(prepared.population, draws, seed, n_jobs)
    fit = PopulationFit(idata=idata, **prepared.fields)
    warn(*fit.shortfalls)
    return fit
