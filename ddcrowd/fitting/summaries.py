"""From posterior draws to the tables that a user reads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import entr, expit

from ddcrowd.data import Crowd

INTERVAL = 0.9
# A worker is guessing within this much of chance, and inverted below that.
NEAR_CHANCE = 0.1
# A worker is constant who would give one answer this often, with the classes equally common.
NEARLY_ALWAYS = 0.9
# Where a misleading task's true class lies follows its minority votes, plus this many votes
# spread as the crowd's errors are.
PRIOR_VOTES = 2


def error_rows(crowd: Crowd, log_error: np.ndarray) -> np.ndarray:
    """Return P(answer | worker, true class, wrong), from its average logarithm."""
    wrong = 1 - np.eye(len(crowd.classes))
    rows = np.exp(log_error) * wrong if crowd.multiclass else wrong[None]
    return np.broadcast_to(
        rows / rows.sum(axis=2, keepdims=True), (len(crowd.workers), *wrong.shape)
    )


def class_probabilities(
    crowd: Crowd, states: np.ndarray, misleading: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """Return P(true class): the class that the crowd sees, unless the task misleads it."""
    misled = states @ misleading * (crowd.gold < 0)[:, None]
    counts = crowd.counts()
    share = misled / (PRIOR_VOTES + counts.sum(axis=1, keepdims=True) - counts)
    by_habit = PRIOR_VOTES * share @ errors.mean(axis=0)
    by_minority = counts * (share.sum(axis=1, keepdims=True) - share)
    probabilities = states.sum(axis=2) - misled + by_habit + by_minority
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def task_table(
    crowd: Crowd, probabilities: np.ndarray, states: np.ndarray, logit: np.ndarray, ease: np.ndarray
) -> pd.DataFrame:
    """Return each task's label, how sure and how hard it is, and the worth of another vote."""
    return pd.DataFrame(
        {
            "label": crowd.classes[probabilities.argmax(axis=1)],
            "probability": probabilities.max(axis=1),
            "votes": crowd.counts().sum(axis=1).round().astype(int),
            "difficulty": 0.0 - states.sum(axis=1) @ np.log(ease),
            "information": _information(crowd, states, logit),
        },
        index=crowd.tasks,
    )


def _information(crowd: Crowd, states: np.ndarray, logit: np.ndarray) -> np.ndarray:
    """Return the bits that one more vote, from a worker like those so far, says of each class."""
    accuracy = np.average(expit(logit), axis=0, weights=np.bincount(crowd.worker, crowd.weight))
    others = len(crowd.classes) - 1
    right = np.einsum("tkq,kq->tk", states, accuracy)
    wrong = np.einsum("tkq,kq->tk", states, 1 - accuracy) / others
    answer = right + wrong.sum(axis=1, keepdims=True) - wrong
    entropies = entr(states.sum(axis=2)) + entr(answer.clip(0)) - entr(right) - others * entr(wrong)
    return entropies.sum(axis=1).clip(0) / np.log(2)


def worker_table(
    crowd: Crowd, probabilities: np.ndarray, draws: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Return accuracy, drift and diffusion with their intervals, by worker and true class."""
    weights = probabilities[crowd.task].T * crowd.weight
    table = {"labels": np.column_stack([np.bincount(crowd.worker, w) for w in weights])}
    for name in ("accuracy", "drift", "diffusion"):
        values = draws.get(name, np.full((1, *table["labels"].shape), np.nan))
        low, high = np.quantile(values, [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], axis=0)
        table |= {name: values.mean(axis=0), f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame({name: x.ravel() for name, x in table.items()}, index=_by_class(crowd))


def confusion_table(crowd: Crowd, accuracy: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    """Return P(answer | worker, true class)."""
    right = accuracy.mean(axis=0)[:, :, None]
    matrices = right * np.eye(len(crowd.classes)) + (1 - right) * errors
    rows = matrices.reshape(-1, len(crowd.classes))
    return pd.DataFrame(rows, index=_by_class(crowd), columns=crowd.classes.rename("answer"))


def annotator_table(
    crowd: Crowd, draws: Mapping[str, np.ndarray], errors: np.ndarray
) -> pd.DataFrame:
    """Return each worker's balanced accuracy, and the probability of each way of not helping."""
    accuracy, chance = draws["accuracy"], 1 / len(crowd.classes)
    balanced = accuracy.mean(axis=2)
    mistaken = ((1 - accuracy).swapaxes(0, 1) @ errors).swapaxes(0, 1)
    constant = chance * (accuracy + mistaken).max(axis=2) > NEARLY_ALWAYS
    inverted = ~constant & (balanced < max(chance - NEAR_CHANCE, chance / 2))
    guessing = ~constant & ~inverted & (balanced < chance + NEAR_CHANCE)
    unknown = np.full((1, len(crowd.workers)), np.nan)
    columns = {
        "accuracy": balanced,
        "guessing": guessing,
        "constant": constant,
        "inverted": inverted,
        "non_decision": draws.get("non_decision", unknown),
        "outliers": draws.get("outliers", unknown),
    }
    means = {name: values.mean(axis=0) for name, values in columns.items()}
    return pd.DataFrame({"labels": np.bincount(crowd.worker)} | means, index=crowd.workers)


def _by_class(crowd: Crowd) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(
        [crowd.workers, crowd.classes], names=["worker", "true_class"]
    )
