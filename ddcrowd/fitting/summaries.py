"""From posterior draws to the tables that a user reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, expit, logit

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.crowd import Crowd, grade_values
from ddcrowd.fitting.explanations import Explanation, with_gold
from ddcrowd.kernels.crowd import CrowdParameters, confusions
from ddcrowd.kernels.votes import ARRAYS


def error_rows(crowd: Crowd, explanations: Sequence[Explanation]) -> np.ndarray:
    """Return P(answer | worker, true class, wrong)."""
    tables = [x.weight * confusions(ARRAYS, *x.parameters[:4]) for x in explanations]
    rows = (1 - np.eye(len(crowd.classes))) * np.sum(tables, axis=0)[: len(crowd.workers)].mT
    return rows / rows.sum(axis=2, keepdims=True)


def hit_log_odds(crowd: Crowd, parameters: CrowdParameters) -> np.ndarray:
    """Return 2μ/σ², the log odds of giving the apparent class, by worker, class and node."""
    count, n_classes = len(crowd.workers), len(crowd.classes)
    table = ARRAYS.answer_table(
        parameters.drift[:count], parameters.bias[:count], parameters.ease[None]
    )[1]
    hits = np.einsum("wkkq->wkq", table.reshape(count, n_classes, n_classes, -1))
    return logit(hits.clip(1e-12, 1 - 1e-12))


def task_table(
    crowd: Crowd, probabilities: np.ndarray, explanations: Sequence[Explanation]
) -> pd.DataFrame:
    """Return each task's label, how sure and how hard it is, and the worth of another vote."""
    ease = sum(
        x.weight * x.states.sum(axis=1) @ np.resize(x.parameters.ease, x.states.shape[2])
        for x in explanations
    )
    information = sum(x.weight * _information(crowd, x) for x in explanations)
    labels = label_columns(crowd, probabilities)
    columns = {
        **{name: labels.pop(name) for name in ("label", "probability")},
        "votes": crowd.counts().sum(axis=1).round().astype(int),
        "difficulty": 0.0 - np.log(np.maximum(ease, 1e-3)),
        "information": information * (crowd.gold < 0),
        "gold": crowd.gold >= 0,
    }
    return pd.concat([pd.DataFrame(columns | labels, crowd.tasks), crowd.about], axis=1)


def label_columns(crowd: Crowd, probabilities: np.ndarray) -> dict[str, Any]:
    """Return the columns of `task_table` that follow from the probabilities alone."""
    best = probabilities.argmax(axis=1)
    columns = {"label": crowd.classes[best], "probability": probabilities.max(axis=1)}
    if crowd.ordered:
        columns["expected_grade"] = probabilities @ grade_values(crowd.classes)
        if crowd.categorical:
            grades = crowd.classes.rename(None)
            columns["label"] = pd.Categorical.from_codes(best, grades, ordered=True)
    return columns


def _information(crowd: Crowd, explanation: Explanation) -> np.ndarray:
    """Return the bits that one more vote, from a worker like those so far, says of each class."""
    states, odds = explanation.states, hit_log_odds(crowd, explanation.parameters)
    accuracy = np.average(expit(odds), axis=0, weights=np.bincount(crowd.worker, crowd.weight))
    others = len(crowd.classes) - 1
    right = np.einsum("tkq,kq->tk", states, accuracy)
    wrong = np.einsum("tkq,kq->tk", states, 1 - accuracy) / others
    answer = right + wrong.sum(axis=1, keepdims=True) - wrong
    entropies = entr(states.sum(axis=2)) + entr(answer.clip(0)) - entr(right) - others * entr(wrong)
    return entropies.sum(axis=1).clip(0) / np.log(2)


def audit_table(crowd: Crowd, held_out: np.ndarray) -> pd.DataFrame:
    """Return what each gold task's label would have been without its gold."""
    gold, best = crowd.gold[crowd.gold >= 0], held_out.argmax(axis=1)
    columns = {"gold": crowd.classes[gold], "label": crowd.classes[best]}
    columns |= {"probability": held_out.max(axis=1), "right": best == gold}
    columns |= {"random": crowd.audited[crowd.gold >= 0], "control": crowd.control[crowd.gold >= 0]}
    return pd.DataFrame(columns, crowd.tasks[crowd.gold >= 0])


def explanation_table(crowd: Crowd, explanations: Sequence[Explanation]) -> pd.DataFrame:
    """Return each explanation's weight, and how far its labels are from the likeliest one's."""
    labels = np.array([with_gold(crowd, x.truth).argmax(axis=1) for x in explanations])
    weights = [x.weight for x in explanations]
    return pd.DataFrame({"weight": weights, "differs": np.mean(labels != labels[0], axis=1)})


def count_table(crowd: Crowd) -> pd.DataFrame:
    """Return the votes by task and class. One worker's repeats are shares of one vote."""
    return pd.DataFrame(crowd.counts().astype(np.float32), crowd.tasks, crowd.classes)


def worker_table(
    crowd: Crowd, probabilities: np.ndarray, draws: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Return accuracy, drift and diffusion with their intervals, by worker and true class."""
    table = {"labels": crowd.confusions(probabilities).sum(axis=2)}
    for name in ("accuracy", "drift", "diffusion"):
        values = draws.get(name, np.full((1, *table["labels"].shape), np.nan))
        low, high = np.quantile(values, ENDS, axis=0)
        table |= {name: values.mean(axis=0), f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame({name: x.ravel() for name, x in table.items()}, index=_by_class(crowd))


def confusion_table(crowd: Crowd, accuracy: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    """Return P(answer | worker, true class)."""
    right = accuracy.mean(axis=0)[:, :, None]
    matrices = right * np.eye(len(crowd.classes)) + (1 - right) * errors
    rows = matrices.reshape(-1, len(crowd.classes))
    return pd.DataFrame(rows, index=_by_class(crowd), columns=crowd.classes.rename("answer"))


def _by_class(crowd: Crowd) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(
        [crowd.workers, crowd.classes], names=["worker", "true_class"]
    )
