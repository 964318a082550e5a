"""Answers that were asked for and not given: a judge's failures, and gold that was left blank."""

import numpy as np
import pandas as pd

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.matching import positions

#: Someone who answered less than this share of some tasks was not asked them all.
USUALLY = 0.5


def missing_answers(crowd: Crowd, empty: pd.DataFrame | None) -> pd.DataFrame:
    """Return `CrowdFit.missing`, given the table's rows with an ``empty`` label."""
    empty = pd.DataFrame({"task": [], "worker": []}) if empty is None else empty
    (code, ids), (who, names) = (pd.factorize(empty[x]) for x in ("task", "worker"))
    place, count = positions(ids, crowd.tasks, "The labels"), len(crowd.tasks)
    lost = empty.drop_duplicates("task")[place < 0].set_index("task")
    place[place < 0] = count + np.arange(len(lost))
    worker = positions(names, crowd.workers, "The labels")[who]
    failed = _failures(crowd, place[code][worker >= 0], worker[worker >= 0], count + len(lost))
    blank = np.append(crowd.blank, np.zeros(len(lost), bool))
    about = crowd.about
    if len(lost):
        about = pd.concat([about, lost.filter(about.columns)]).rename_axis("task")
    kept = (failed > 0) | blank
    return about[kept].assign(votes=failed[kept], gold=blank[kept])


def _failures(crowd: Crowd, task: np.ndarray, worker: np.ndarray, n_tasks: int) -> np.ndarray:
    """Return by task how many workers failed to answer it, given the empty rows' numbers.

    Where judges are named only they count, and one who answers most tasks is expected on all.
    """
    count, judge = np.int64(len(crowd.workers)), crowd.judge
    if not (task.size or judge.any()):
        return np.zeros(n_tasks, int)
    answered = np.unique(crowd.task * count + crowd.worker)
    empty = np.setdiff1d(task * count + worker, answered)
    done, left = (np.bincount(x % count, minlength=count) for x in (answered, empty))
    if judge.any():
        rows = np.union1d(answered, empty)
        tasks = np.unique(rows[judge[rows % count]] // count)
        expected = tasks[:, None] * count + np.flatnonzero(judge & (done >= USUALLY * tasks.size))
        empty = np.union1d(empty, np.setdiff1d(expected, answered))
    counted = judge if judge.any() else done >= USUALLY * (done + left)
    return np.bincount(empty[counted[empty % count]] // count, minlength=n_tasks)
