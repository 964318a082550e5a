"""The classical measures of sensitivity and metacognition, which need no sampling.

References
----------
Maniscalco and Lau (2012), Consciousness and Cognition 21, for meta-d′.
Maniscalco and Lau (2014), The Cognitive Neuroscience of Metacognition, for unequal variance and for
each response.
Rahnev (2025), A comprehensive assessment of current methods for measuring metacognition, Nature
Communications, for the measures beside it.
Dayan (2023), Open Mind 7, for meta-I.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri, rel_entr

from bayesconf._shared.files.tables import Source, as_list
from bayesconf._shared.interface.waiting import waiting
from bayesconf.catalogue import OBSERVERS
from bayesconf.data.conditions import split_conditions
from bayesconf.data.subjects import split_subjects
from bayesconf.data.variances import is_unequal
from bayesconf.reading.scale import VALUE, Levels, as_probabilities, rating_values
from bayesconf.reading.study import Reading, checked_study

COLUMNS = ["d_prime", "criterion", "meta_d", "m_ratio", "auroc2"]
COLUMNS += ["accuracy", "mean_confidence", "delta_conf", "gamma", "phi", "m_diff", "meta_i"]
#: The SD of a person's log ratio of SDs a priori, which is that of ``uvsd``'s.
RATIO_SD = OBSERVERS["uvsd"].parameters["sd_ratio"].numbers[1]
_CHANCE = "confidence_probability"
#: The sign of each target, and of each choice.
_SIGNS = np.array([-1.0, 1.0])


@waiting("Computing the measures")
def measures(
    trials: Source,
    by: str | Sequence[str] | None = None,
    *,
    levels: Levels = None,
    reading: Reading = None,
    unequal_variance: bool | str = "auto",
    probabilities: bool | None = None,
) -> pd.DataFrame:
    """Return each person's d′, criterion, M-ratio, and the other measures that papers report.

    d′, the criterion and meta-d′ are computed after adding 1/(2K) to each of the 4K counts. Trials
    of zero strength have no right answer, and count only for the mean confidence. The other
    strengths are pooled, which inflates meta-d′ where they differ: ``fit_population`` allows for
    them.

    Parameters
    ----------
    trials, by, levels, reading
        As in ``fit_group``. ``by`` may also name ``"choice"``, for the measures of each response.
        d′ and the criterion are then those of both.
    unequal_variance
        Whether meta-d′ allows for it. By default it does if the ratings' zROC shows it.
    probabilities
        Whether the ratings are probabilities or percentages of being right. By default they are
        taken as such if nine in ten lie between a half and 1, or between 50 and 100.

    Returns
    -------
    pandas.DataFrame
        By subject, and then condition: ``d_prime``, ``criterion`` (positive for a bias toward
        choice 1), ``meta_d``, ``m_ratio``, ``auroc2`` (the area under the type-2 ROC),
        ``accuracy``, ``mean_confidence``, ``delta_conf`` (that of right answers less that of wrong
        ones), ``gamma`` and ``phi`` (Goodman and Kruskal's and Pearson's correlation of confidence
        with being right), ``m_diff`` (meta-d′ less d′) and ``meta_i`` (the bits that a rating gives
        of being right). Confidence is in levels from 1, or a slider's or probability's own unit.

        Unequal variance adds ``sd_ratio`` (target 2's SD over target 1's) and ``d_a``, which is d′
        in their root mean square. Meta-d′ is then in that unit, and is set against ``d_a``.
        Probabilities add ``overconfidence`` (their mean less the accuracy) and ``brier`` (their
        mean squared error), both on a scale of 0 to 1.

        A value is NaN where it is undefined: d′ without both targets, meta-d′ where d′ is zero or
        the rating never varies, and all that compares right with wrong answers without both.

    Examples
    --------
    >>> from bayesconf import simulate
    >>> trials = simulate("itg", m_ratio=0.6, strengths=[0.05], trials=20_000)
    >>> measures(trials)[["d_prime", "m_ratio"]].round(1).to_numpy().tolist()
    [[1.4, 0.6]]
    """
    asked = [] if by is None else as_list(by)
    choices = [(1,), (2,)] if "choice" in asked else [()]
    asked = [x for x in asked if x != "choice"]
    study = checked_study(trials, levels, reading, asked)
    values, unequal = rating_values(study.trials), is_unequal(unequal_variance, study.trials, asked)
    chances = as_probabilities(values, probabilities)
    own = {VALUE: values} | ({} if chances is None else {_CHANCE: chances})
    study = replace(study, trials=study.trials.assign(**own), columns=(*study.columns, *own))
    columns, parts = split_conditions(study.trials, asked)
    rows = {
        (subject.id, *condition, *choice): _measures(subject.trials, study.levels, unequal, *choice)
        for condition, part in parts.items()
        for subject in split_subjects(study, part)
        for choice in choices
    }
    keys = pd.DataFrame(list(rows), columns=["subject", *columns, *["choice"] * len(choices[0])])
    names = COLUMNS + ["sd_ratio", "d_a"] * unequal + ["overconfidence", "brier"] * (_CHANCE in own)
    table = pd.DataFrame(list(rows.values()), columns=names, dtype=float)
    return keys.join(table).set_index(list(keys.columns)).sort_index()


def _counts(trials: pd.DataFrame, levels: int) -> np.ndarray:
    """Return the counts by (target, choice, confidence)."""
    cells = trials.loc[trials["strength"] > 0, ["target", "choice", "confidence"]].to_numpy() - 1
    counts = np.zeros((2, 2, levels))
    np.add.at(counts, tuple(cells.T), 1)
    return counts


def _measures(
    trials: pd.DataFrame, levels: int, unequal: bool, choice: int | None = None
) -> dict[str, float]:
    """Return the measures that are defined, for one choice or for both."""
    both, found = _counts(trials, levels), {}
    if both.sum(axis=(1, 2)).all():
        found = _detection(both, unequal, choice)
    trials = trials if choice is None else trials[trials["choice"] == choice]
    counts, found["mean_confidence"] = _counts(trials, levels), trials[VALUE].mean()
    right, wrong = counts[0, 0] + counts[1, 1], counts[0, 1] + counts[1, 0]
    trials = trials[trials["strength"] > 0]
    correct, values = trials["target"] == trials["choice"], trials[VALUE]
    found["accuracy"] = correct.mean()
    if _CHANCE in trials:
        errors = trials[_CHANCE] - correct
        found |= {"overconfidence": errors.mean(), "brier": (errors**2).mean()}
    if right.any() and wrong.any():
        found["delta_conf"] = values[correct].mean() - values[~correct].mean()
        found |= _association(right, wrong)
        if values.nunique() > 1:
            found["phi"] = values.corr(correct.astype(float))
    return found


def _association(right: np.ndarray, wrong: np.ndarray) -> dict[str, float]:
    """Return how well ratings tell right from wrong, given the count of each at every level."""
    above, below = right @ (np.cumsum(wrong) - wrong), wrong @ (np.cumsum(right) - right)
    joint = np.array([right, wrong]) / (right.sum() + wrong.sum())
    return {
        "auroc2": 0.5 + (above - below) / (2 * right.sum() * wrong.sum()),
        "gamma": (above - below) / (above + below) if above + below else np.nan,
        "meta_i": rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum() / np.log(2),
    }


def _detection(counts: np.ndarray, unequal: bool, choice: int | None) -> dict[str, float]:
    """Return the measures of signal detection theory."""
    padded = counts + 0.5 / counts.shape[2]
    scores = false_alarm, hit = ndtri(padded[:, 1].sum(axis=1) / padded.sum(axis=(1, 2)))
    found = {"d_prime": hit - false_alarm, "criterion": -(hit + false_alarm) / 2}
    if abs(found["d_prime"]) < 1e-9:
        return found | {"d_prime": 0.0}
    # Without errors, or with one rating, only the padding would be fitted.
    chosen = [0, 1] if choice is None else [choice - 1]
    errs = any(counts[1 - x, x].any() for x in chosen)
    if not (errs and np.count_nonzero(counts.sum(axis=0)[chosen], axis=1).max() > 1):
        return found
    ratios, sd = _m_ratios(padded, scores, unequal, apart=choice is not None)
    ratio, d_a = ratios[chosen[0]], (sd * hit - false_alarm) / np.sqrt((1 + sd**2) / 2)
    meta = {"meta_d": ratio * d_a, "m_ratio": ratio, "m_diff": (ratio - 1) * d_a}
    return found | meta | {"sd_ratio": sd, "d_a": d_a}


def _m_ratios(
    counts: np.ndarray, scores: np.ndarray, unequal: bool, apart: bool
) -> tuple[np.ndarray, float]:
    """Return each choice's M-ratio, and the ratio of SDs, given the score of choice 2 by target.

    They maximise the ratings' likelihood given target and choice, together with the thresholds.
    """
    # How many of its own SDs each target's mean lies beyond the criterion, toward each choice.
    beyond = (_SIGNS * scores[:, None])[..., None]
    scale, totals = np.abs(beyond).max(), counts.sum()
    # The numbers sought are the M-ratio, its difference between the choices, log s, and log gaps.
    passed, stopped = np.cumsum(counts[..., :0:-1], axis=-1)[..., ::-1], counts[..., :-1]

    def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
        gaps, precision = np.exp(x[3:]).reshape(2, -1), np.exp([0, -x[2]])[:, None, None]
        cuts = precision * np.pad(np.cumsum(gaps, axis=1), ((0, 0), (1, 0)))
        scores = (x[0] + x[1] * _SIGNS[:, None]) * beyond / scale - cuts
        log_tails = log_ndtr(scores)
        # Each rating is a run of passed thresholds, and then a stop.
        log_passes = np.minimum(np.diff(log_tails), -1e-12)
        total = (passed * log_passes + stopped * np.log(-np.expm1(log_passes))).sum()
        on_passes = passed + stopped * np.exp(log_passes) / np.expm1(log_passes)
        hazards = np.exp(-0.5 * scores**2 - log_tails) / np.sqrt(2 * np.pi)
        on_scores = -np.diff(on_passes, prepend=0, append=0) * hazards
        on_gaps = -np.cumsum((on_scores * precision).sum(axis=0)[:, :0:-1], axis=1)[:, ::-1] * gaps
        on_ratios = (on_scores * beyond).sum(axis=(0, 2)) / scale
        on_sd = (on_scores * cuts)[1].sum() - x[2] / RATIO_SD**2
        slope = np.r_[on_ratios.sum(), on_ratios @ _SIGNS, on_sd, on_gaps.ravel()]
        return ((x[2] / RATIO_SD) ** 2 / 2 - total) / totals, -slope / totals

    start = np.r_[np.zeros(3), np.full(2 * counts.shape[2] - 2, np.log(1.5 / counts.shape[2]))]
    reaches = [30, 30 * apart, 3 * unequal]
    bounds = [*((-x, x) for x in reaches), *[(-20, 4)] * (len(start) - 3)]
    options = {"ftol": 1e-14, "gtol": 1e-9}
    x = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return (x[0] + x[1] * _SIGNS) / scale, float(np.exp(x[2]))
