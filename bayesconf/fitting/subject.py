"""Fitting observers to one subject."""

from collections.abc import Mapping
from typing import Any

from bayesconf._shared.files.tables import Source, listing
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from bayesconf.data.subjects import Subject, split_subjects
from bayesconf.fitting.evidence import fit_one
from bayesconf.fitting.settings import Covariates, Noise, Settings
from bayesconf.models.observers import Observers
from bayesconf.reading.scale import Levels
from bayesconf.reading.study import Reading, Study, checked_study
from bayesconf.results.subject import SubjectFit


@waiting("Fitting the subject")
def fit_subject(
    trials: Source,
    observers: Observers = "all",
    *,
    levels: Levels = None,
    reading: Reading = None,
    covariates: Covariates = "auto",
    unequal_variance: bool | str = "auto",
    transducer: str = "auto",
    metacognitive_noise: Noise = False,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "auto",
    proposal: str = "adaptive",
    tolerance: float | None = None,
    max_draws: int | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> SubjectFit:
    """Find which observer best explains one person's choices and confidence.

    Parameters
    ----------
    trials
        One subject's rows of what ``read_trials`` returns, or a table or file that it reads as is.
    observers
        ``"all"`` eleven untimed ones, the ``"paper"``'s three, or a list of names and your own
        ``Observer``. The names are ``"difference"``, ``"max"``, ``"bayes"``, ``"weighted"``,
        ``"gn"``, ``"wev"``, ``"pda"``, ``"ig"``, ``"itg"``, ``"logn"`` and ``"uvsd"``. Two that the
        design makes one model are entered once. The ``"timed"`` ones also explain the response
        times, and are compared only with each other: ``"2dsd"``, ``"dynmax"``, ``"dynbayes"``,
        ``"dynwev"`` and ``"dynavite"``.
    levels
        The number of levels of the confidence scale. By default it is the highest rating here.
    reading
        Arguments of ``read_trials``, to read ``trials`` with. The result then counts every row of
        the original table that was left out.
    covariates
        ``"auto"`` gives every observer the same terms for practice and history, if the responses
        change or depend on earlier ones. None is the paper's steady person. Or give a formula over
        the trials' columns for any of ``d_prime``, ``criterion``, ``confidence`` and the observers'
        own parameters, as in ``{"confidence": "lag(confidence) + pupil"}``. A timed observer has
        ``drift``, ``drift_bias``, ``boundary``, ``start`` and ``non_decision`` in place of the
        first two. Formulas may use ``lag``, ``running_mean`` and the columns ``trials_done``,
        ``correct`` and ``rt``.
    unequal_variance
        Whether ``"itg"``, ``"ig"``, ``"gn"``, ``"logn"`` and ``"pda"`` get the ``sd_ratio`` of
        ``"uvsd"``. By default they do if the ratings' zROC shows it, as in memory and detection.
    transducer
        How the signal grows with strength: ``"linear"`` (the paper's), ``"power"``, ``"free"``
        (one ordered value for each strength), or ``"auto"``: free for ranked strengths or up to
        eight, and power for more.
    metacognitive_noise
        Whether every observer's confidence variable gets noise after the choice, or the names of
        those whose does.
    priors
        A PyMC distribution, made with ``.dist``, for any of ``sigma``, ``lapse``, ``p`` (a
        Dirichlet), ``exponent``, ``steps``, ``noise`` and the observers' own parameters, or for a
        slope, as ``"confidence~pupil"``. It serves every observer that has that parameter.
    likelihood
        ``"exact"``, ``"simulation"``, or ``"auto"`` for the first where an observer has it.
    proposal
        ``"adaptive"``, or ``"paper"`` for the 10,000 draws of its Eq. 25 to 28.
    tolerance, max_draws
        The adaptive sampler draws until the standard error of each log evidence is at most
        ``tolerance``: 0.02 by default, 0.05 for timed observers, or 0.1 by simulation. It gives up,
        and says so, after ``max_draws``: 200,000, or 25,000 by simulation. Those that adapt it come
        on top.
    random_seed
        The same seed and trials give the same result.
    progressbar
        Whether to show progress, if the fit takes more than a second.

    Returns
    -------
    SubjectFit
        With ``evidence`` by observer, and an ArviZ DataTree for each in ``idata``.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> fit = fit_subject(simulate("max", trials=2000), "paper", transducer="linear")
    >>> fit.evidence["probability"].idxmax()
    'max'
    """
    settings = Settings.among(locals())
    fit = fit_one(only_subject(trials, settings, levels, reading), settings)
    warn(*fit.shortfalls)
    return fit


def only_subject(
    source: Source | Study, settings: Settings, levels: Levels, reading: Reading = None
) -> Subject:
    """Return the one subject of a table, with what a fit of these settings needs."""
    study = settings.kind.prepare(checked_study(source, levels, reading))
    if len(ids := study.trials["subject"].unique()) > 1:
        raise ValueError(
            f"Column 'subject' holds {len(ids)} subjects ({listing(ids)}), and this takes one. "
            "Select that person's rows, or call fit_group."
        )
    study = settings.within_people(study)
    (subject,) = split_subjects(study, study.trials)
    subject.check(alone=True)
    return subject
