"""Several labels a task: one fit of all the ticks, with its tables turned to tasks by classes."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ddcrowd.data.building import build_crowd
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.ticks import Ticks
from ddcrowd.fitting.preparing import warned
from ddcrowd.reading.tasks import Gold, read_ticked_gold
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.multilabel import MultilabelFit, joined_labels


def prepare_ticks(
    ticks: Ticks, gold: Gold | None, gold_sample: str, reviewers: Collection[Any] | None
) -> Crowd:
    """Return the crowd of all the ticks."""
    notes, doubts = list(ticks.votes.notes), []
    known = None if gold is None else ticks.gold(read_ticked_gold(gold, ticks.classes), notes)
    if known is not None and gold_sample == "auto":
        # A task's classes were not sampled one by one, so the commonest stands for the task.
        table, count = ticks.votes.table, len(ticks.classes)
        best = table["label"].groupby(table["task"] % count).sum().idxmax()
        one = replace(
            ticks.votes, table=table[table["task"] % count == best], notes=[], left_out={}
        )
        alone = build_crowd(one, None, known[known.index % count == best], False, "auto", [], True)
        gold_sample = "random" if alone.audited.any() else "chosen"
        doubts = [x for x in alone.doubts if x.doubt == "gold_seems_chosen"]
    crowd = build_crowd(
        replace(ticks.votes, notes=notes), None, known, False, gold_sample, reviewers, True
    )
    return warned(replace(crowd, ticks=len(ticks.classes), doubts=crowd.doubts + doubts))


def by_task_and_class(pooled: CrowdFit, ticks: Ticks) -> MultilabelFit:
    """Return the fit of `prepare_ticks`'s crowd in the user's own tasks."""
    count, cells = len(ticks.classes), pooled.tasks
    probabilities = ticks.grid(pooled.probabilities.iloc[:, 1])
    gold = ticks.grid(cells["gold"]).all(axis=1)
    summaries = {"probability": "prod", "votes": "max", "difficulty": "mean", "information": "sum"}
    tasks = pd.DataFrame(
        {x: getattr(ticks.grid(cells[x]), how)(axis=1) for x, how in summaries.items()}
    )
    tasks.insert(0, "label", joined_labels(probabilities))

    held_out = ticks.grid(pooled.held_out.iloc[:, 1].reindex(cells.index))[gold]
    audit = {"gold": joined_labels(probabilities[gold]), "label": joined_labels(held_out)}
    audit["probability"] = np.maximum(held_out, 1 - held_out).prod(axis=1)
    for name in ("right", "random", "control"):
        audit[name] = ticks.grid(pooled.audit[name].reindex(cells.index).eq(True))[gold].all(axis=1)
    answers = {x: pooled.annotators[x] // count for x in ("labels", "checked")}
    settings = {"multilabel": True, "about": list(ticks.about), "personal": ticks.personal}
    settings |= {x: pooled.settings[x] // count for x in ("gold", "checked")}
    forms = ticks.votes.table["label"].to_numpy().reshape(-1, count)
    settings["ticked"] = bool(forms.any(axis=1).all())
    blank = ticks.grid(pooled.missing["gold"].reindex(cells.index).eq(True)).any(axis=1)
    changed = {
        "missing": ticks.about[blank].assign(votes=0, gold=True),
        "probabilities": probabilities,
        "tasks": pd.concat([tasks.assign(gold=gold), ticks.about], axis=1),
        "audit": pd.DataFrame(audit),
        "held_out": held_out,
        "counts": ticks.grid(pooled.counts.iloc[:, 1]),
        "annotators": pooled.annotators.assign(**answers),
        "settings": pooled.settings | settings,
    }
    fit = MultilabelFit(**vars(pooled) | changed)
    return replace(fit, prevalence=fit._prevalence())
