"""Whether the workers of a new batch agree with each other as the fit expects."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from ddcrowd.data.strata import sums
from ddcrowd.data.workflow.design import checks_follow_answers
from ddcrowd.results.scoring import Scoring

#: A task's workers are left out one at a time, or in this many turns if they are more.
TURNS = 10
#: A worker's loss is the share of their votes that ignore the task; past 1, they are inverted.
LOSSES = np.linspace(0, 2, 41)
#: Its prior: most workers are as they were, within the first SD, and the second share are not.
STEADY, CHANGED = 0.2, 0.05
#: A loss counts from this much more than the batch's usual, which is taken for harder tasks up to
#: the second number.
SERIOUS, HARDER = 0.35, 0.25


def check_workers(
    scoring: Scoring,
    votes: pd.DataFrame,
    known: np.ndarray,
    confusions: np.ndarray,
    trust: np.ndarray | float = 1.0,
) -> pd.DataFrame:
    """Compare each worker's new votes with what the others made of the same tasks.

    `NewVotes` describes the first three arguments. ``confusions`` are expected of the fit's
    workers, and then of a new one. The others' votes count as far as they have ``trust``.
    """
    task, worker, label = (votes[x].to_numpy() for x in ("task", "worker", "label"))
    place = votes.groupby("task")["worker"].rank(method="dense").astype(int)
    deciding, share = ~votes["review"].to_numpy(), votes["share"].to_numpy()
    checked = (place.groupby(task).transform("max") > 1).to_numpy() & deciding
    used = deciding if checks_follow_answers(task, label, share * deciding) else checked
    others = np.zeros((task.size, confusions.shape[1]))
    for turn in np.unique(place[used] % TURNS):
        out = used & (place % TURNS == turn).to_numpy()
        others[out] = scoring.apparent(~out * trust)[task[out]]

    own, rows = pd.factorize(worker, sort=True)[0], worker.clip(max=len(confusions) - 1)
    answers = np.eye(confusions.shape[1])[label]
    habit = sums(answers * share[:, None], own) + 1 / confusions.shape[1]
    usual = (habit / habit.sum(axis=1, keepdims=True))[own, label]
    given = confusions[rows, :, label]
    control = (known[task] >= 0) & deciding
    others[control] = np.eye(confusions.shape[1])[known[task[control]]]
    # One worker's repeats are one check.
    used, checked, control = (share * (x | control) for x in (used, checked, control))
    sound, best = np.sum(others * given, axis=1), others.argmax(axis=1)
    losses = _losses(own, used, sound, usual)
    harder = min(np.median(losses @ LOSSES), HARDER)
    # Workers who all go wrong together agree as ever, and only control tasks can show it.
    on_controls = _losses(own, control, sound, usual) @ (LOSSES > SERIOUS)
    expected = np.sum(others * confusions[rows, :, best], axis=1)
    count = pd.Series(np.bincount(own, checked))
    table = {
        "labels": np.bincount(own),
        "checked": count.round().astype(int),
        "agreement": np.bincount(own, checked * (label == best)) / count.where(count > 0),
        "expected": np.bincount(own, expected * checked) / count.where(count > 0),
        "worse": np.maximum(losses @ (harder + SERIOUS < LOSSES), on_controls * control.any()),
    }
    return pd.DataFrame(table | {"loss": losses @ LOSSES})


def trust_in(votes: pd.DataFrame, workers: pd.DataFrame) -> np.ndarray:
    """Return what each vote should count for, given the table of `check_workers`."""
    trust = (1 - workers["loss"] * (workers["worse"] > 0.5)).clip(0).to_numpy()
    return trust[pd.factorize(votes["worker"], sort=True)[0]]


def _losses(own: np.ndarray, used: np.ndarray, sound: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return each worker's posterior over `LOSSES`, given their votes' chances at 0 and at 1."""
    chances = (((1 - x) * sound + x * usual).clip(1e-3, 1) for x in LOSSES)
    log_likelihood = np.column_stack([np.bincount(own, used * np.log(x)) for x in chances])
    prior = (1 - CHANGED) * softmax(-((LOSSES / STEADY) ** 2) / 2) + CHANGED / LOSSES.size
    return softmax(log_likelihood + np.log(prior), axis=1)
