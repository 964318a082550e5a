"""Fitting observers to every subject of a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import Source, as_list
from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from bayesconf.data.conditions import split_conditions
from bayesconf.data.subjects import Subject, left_out_table, split_subjects, without_trials
from bayesconf.fitting.batch import fit_each
from bayesconf.fitting.evidence import fit_one
from bayesconf.fitting.settings import Options, Settings
from bayesconf.models.observers import Observers
from bayesconf.reading.scale import Levels
from bayesconf.reading.study import Reading, Study, checked_study
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.loading import load
from bayesconf.results.subject import SubjectFit


@waiting("Comparing the observers")
def fit_group(
    trials: Source | Study,
    observers: Observers = "all",
    *,
    by: str | Sequence[str] | None = None,
    levels: Levels = None,
    reading: Reading = None,
    n_jobs: int = -1,
    folder: PathLike | None = None,
    progressbar: bool = True,
    **options: Unpack[Options],
) -> GroupFit | ConditionFits:
    """Fit every subject, and compare the observers across the group.

    Each subject's result is what ``fit_subject`` gives with the group's settings, whatever
    ``n_jobs`` is. Covariates and unequal variance are decided from everyone's trials. A subject who
    cannot be fitted is named in a warning and in ``failures``, and the others are kept.

    Parameters
    ----------
    trials
        What ``read_trials`` returns, or a table or file that it reads as is.
    observers, levels, reading, **options
        As in ``fit_subject``: ``covariates``, ``unequal_variance``, ``transducer``, ``priors``,
        ``metacognitive_noise``, ``likelihood``, ``proposal``, ``tolerance``, ``max_draws`` and
        ``random_seed``.
    by
        A column whose conditions are fitted and compared apart, or several. ``"trial_quarter"``
        stands for the four quarters of each person's trials.
    n_jobs
        How many processes fit, this one included; -1 is one for each core.
    folder
        Where to keep each finished subject. The same call later takes up where this one stopped.
    progressbar
        Whether to show progress.

    Returns
    -------
    GroupFit or ConditionFits
        With ``by``, a mapping from each condition to its ``GroupFit``.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> group = fit_group(simulate("max", subjects=3), "paper", transducer="linear", n_jobs=1)
    >>> group.evidence.shape
    (9, 4)
    """
    settings = Settings.of(observers, options)
    asked = [] if by is None else as_list(by)
    study = settings.kind.prepare(checked_study(trials, levels, reading, asked))
    if not study.named and not asked:
        raise ValueError(
            "The trials have no column 'subject', so everyone would be fitted as one person. Name "
            "it with read_trials(..., columns={'subject': ...}). If they are one person's, call "
            "fit_subject, or add a constant 'subject' before reading them."
        )
    if by is None and not isinstance(trials, Study) and (study.trials["subject"] == 1).all():
        warn(
            "Every trial is subject 1's, as in a table that was read without ids. If there are "
            "several people, name their column, or read their files together as a list."
        )
    study = settings.within_people(study, asked)
    columns, parts = split_conditions(study.trials, asked)
    members = {condition: split_subjects(study, part) for condition, part in parts.items()}
    jobs = [(condition, one) for condition, subjects in members.items() for one in subjects]
    done = dict(fit_each([one for _, one in jobs], settings, n_jobs, folder, fit_one, load))
    outcomes: dict[Any, list[tuple[Subject, SubjectFit | str]]] = {key: [] for key in parts}
    for place, (condition, subject) in enumerate(jobs):
        outcomes[condition].append((subject, done[place]))
    if all(isinstance(outcome, str) for outcome in done.values()):
        raise ValueError(f"No subject could be fitted. Subject {jobs[0][1].id!r}: {done[0]}")

    groups = {condition: _group(study, pairs, columns) for condition, pairs in outcomes.items()}
    fits = ConditionFits.of(columns, groups) if columns else groups[()]
    warn(*fits.shortfalls)
    return fits


def _group(
    study: Study, outcomes: list[tuple[Subject, SubjectFit | str]], by: list[str]
) -> GroupFit:
    fits = {one.id: fit for one, fit in outcomes if isinstance(fit, SubjectFit)}
    if by:  # So that advice names only the columns that are still pooled.
        fits = {one: replace(fit, settings=fit.settings | {"by": by}) for one, fit in fits.items()}
    failures = {one.id: why for one, why in outcomes if isinstance(why, str)}
    everyone = [*fits, *failures, *without_trials(study)]
    return GroupFit(fits, failures, left_out_table(study.left_out, everyone))
