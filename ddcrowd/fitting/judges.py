"""Whether each judge can replace a person, by leaving each person out in turn.

The design is that of Calderon, Reichart and Dror (2025). On each of a person's tasks, both they
and the judge are scored against the remaining people: by the share who agree, or for grades by
minus the root mean squared gap.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.crowd import Crowd, grade_values
from ddcrowd.data.sampling import find_sampling
from ddcrowd.data.strata import sums
from ddcrowd.results.crowd import JUDGE_COLUMNS
from ddcrowd.results.rate_design import FEWEST_CHECKED

#: A judge passes once it is 95% sure that their accuracy is within this much of a person's. So one
#: who is five points worse passes less than one time in twenty.
MARGIN = 0.04
#: They must not clearly fall this far behind a person on the tasks of any one class.
CLASS_MARGIN = 0.15
#: More labels are planned to settle it this often, if the estimate is right.
POWER = 0.8
#: A verdict mentions a judge's failures to answer from this share of the tasks.
FAILURES = 0.02
CHOSEN = (
    "Not known: the people's tasks seem to have been chosen, so these figures hold only for such "
    "tasks. Draw some at random; or if these were, say so with gold_sample='random'."
)


@dataclass(frozen=True)
class LeftOut:
    """A row for each person on each task that another person answered.

    Attributes
    ----------
    task, person : (row,)
    others : (row, class)
        The remaining people's shares of each answer.
    scores : (row, answer)
    own : (row,)
        The score of the person's answer.
    agreement : float
        How often two people give the same answer.
    """

    task: np.ndarray
    person: np.ndarray
    others: np.ndarray
    scores: np.ndarray
    own: np.ndarray
    agreement: float


def judge_table(crowd: Crowd, chosen: bool = False) -> pd.DataFrame:
    """Return `CrowdFit.judges`. There is no verdict if the people's tasks were ``chosen``."""
    rows = []
    if crowd.judge.any():
        people = _left_out(crowd)
        prompt = find_sampling(crowd.about, crowd.blank).prompt
        rows = [_compared(crowd, people, prompt, x) for x in np.flatnonzero(crowd.judge).tolist()]
    table = pd.DataFrame(rows, crowd.workers[crowd.judge].rename("judge"), JUDGE_COLUMNS)
    return table.assign(verdict=CHOSEN) if chosen else table


def _left_out(crowd: Crowd) -> LeftOut:
    counts = crowd.counts(~crowd.judge)
    votes = ~crowd.judge[crowd.worker] & (counts.sum(axis=1) > 1.5)[crowd.task]
    pair = crowd.task[votes] * np.int64(len(crowd.workers)) + crowd.worker[votes]
    pairs, row = np.unique(pair, return_inverse=True)
    task, person = np.divmod(pairs, len(crowd.workers))
    answers = np.zeros((pairs.size, len(crowd.classes)))
    np.add.at(answers, (row, crowd.label[votes]), crowd.weight[votes])
    others = (counts[task] - answers).clip(0)
    scores = others = others / others.sum(axis=1, keepdims=True)
    if crowd.ordered:
        values = grade_values(crowd.classes)
        scores = -np.sqrt(others @ (values - values[:, None]) ** 2)
    agreement = np.sum(answers * others) / max(pairs.size, 1)
    return LeftOut(task, person, others, scores, np.sum(answers * scores, axis=1), agreement)


def _compared(crowd: Crowd, people: LeftOut, prompt: np.ndarray, judge: int) -> list[object]:
    answers = crowd.counts(np.arange(len(crowd.workers)) == judge)[people.task]
    if not (used := answers.any(axis=1)).any():
        verdict = (
            "Not known: none of their tasks has two people's answers. Have two people, or better "
            "three, label about 300 tasks that are drawn at random."
        )
        return [*[np.nan] * 4, 0, verdict]
    task, gaps = people.task[used], (np.sum(answers * people.scores, axis=1) - people.own)[used]
    advantage = pd.Series(gaps >= -1e-9).groupby(people.person[used]).mean().mean()
    weight, unit = 1 / np.bincount(task)[task], 1.0
    if crowd.ordered:
        unit = np.abs(np.diff(grade_values(crowd.classes))).min()
    difference, error, half = _mean(gaps, weight, prompt[task], unit)

    # A point of accuracy is worth less than a point of agreement with people who err too.
    chance = 1 / len(crowd.classes)
    margin = unit * MARGIN * np.sqrt(max(people.agreement - chance, 0) / (1 - chance))
    count = np.unique(task).size
    weak = (
        []
        if crowd.ordered
        else _weak_classes(crowd, gaps, people.others[used], weight, prompt[task])
    )
    if count < FEWEST_CHECKED or abs(difference + margin) <= half:
        verdict = _more_needed(count, abs(difference + margin) / error)
    elif difference < -margin:
        verdict = "Cannot replace a person: clearly worse."
    else:
        verdict = f"Can replace a person: {'better' if difference > half else 'about as good'}."
    if weak and "clearly" not in verdict:
        errors, label = max(weak, key=lambda x: x[0])
        verdict = f"Cannot replace a person: clearly worse where people say {label!r}."
        if errors < ndtri(ENDS[1]) or count < FEWEST_CHECKED:
            verdict = f"{_more_needed(count, errors)} It seems worse where people say {label!r}."
    failed = 1 - count / np.unique(people.task).size
    if failed >= FAILURES:
        verdict += (
            f" That leaves out the {failed:.0%} of the people's tasks that it did not answer."
        )
    return [difference, difference - half, difference + half, advantage, count, verdict]


def _mean(
    gaps: np.ndarray, weight: np.ndarray, prompt: np.ndarray, unit: float
) -> tuple[float, float, float]:
    """Return a weighted mean, its standard error over prompts, and half its 90% interval."""
    mean, count = np.average(gaps, weights=weight), np.unique(prompt[weight > 0]).size
    # One imagined task on which they differ keeps perfect agreement from having no error.
    squares = np.sum(sums(weight * (gaps - mean), prompt) ** 2) + unit**2
    error = np.sqrt(squares * count / max(count - 1, 1)) / weight.sum()
    return mean, error, error * stdtrit(max(count - 1, 1), ENDS[1])


def _weak_classes(
    crowd: Crowd, gaps: np.ndarray, others: np.ndarray, weight: np.ndarray, prompt: np.ndarray
) -> list[tuple[float, object]]:
    """Return the classes on which a judge is past `CLASS_MARGIN`, after by how many errors.

    A rare class hardly moves the mean, so a judge who never finds it would otherwise pass.
    """
    weak = []
    for label, share in zip(crowd.classes.tolist(), others.T, strict=True):
        if (own := weight * (share == 1)).any():
            mean, _, half = _mean(gaps, own, prompt, 1.0)
            if mean < -CLASS_MARGIN:
                weak.append(((-CLASS_MARGIN - mean) / half * ndtri(ENDS[1]), label))
    return weak


def _more_needed(count: int, errors: float) -> str:
    """Say how many tasks would settle it, if the estimate is this many errors from the margin."""
    factor = ((ndtri(ENDS[1]) + ndtri(POWER)) / max(errors, 1e-9)) ** 2
    more = max(count * (min(factor, 11) - 1), FEWEST_CHECKED)
    rounded = int(float(f"{more:.2g}"))
    about = "over" if factor > 11 else "about"
    return f"More labels are needed: {about} {rounded:,} more tasks with two people's answers."
