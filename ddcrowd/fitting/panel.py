"""People and judges: the people are fitted first, and their labels are then the judges' gold.

Nothing flows back. However many judges agree, they cannot show that the people are wrong.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import doubt_list, doubt_table
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.gold import with_sample
from ddcrowd.fitting import summaries
from ddcrowd.fitting.judges import judge_table
from ddcrowd.fitting.sequence import fit_prepared
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.panel import PanelFit, joined_tasks, peoples_answers, with_judges

#: The variables that have a draw for every worker, whichever fit they were in.
BY_WORKER = ("accuracy", "drift", "diffusion")


def fit_workers(crowd: Crowd, settings: dict[str, Any], title: str) -> CrowdFit:
    """Fit a crowd as `fit_prepared` does, or as a panel if it has both people and judges."""
    if crowd.judge.all() or not crowd.judge.any():
        return fit_prepared(crowd, settings, title)
    people = fit_prepared(crowd.of_workers(~crowd.judge), settings, f"{title}: people")
    judges = _with_peoples_labels(crowd, peoples_answers(people), settings["gold_sample"])
    models = fit_prepared(judges, settings, f"{title}: judges")
    fit = _joined(crowd, people, models)
    return replace(fit, prevalence=fit._prevalence())


def _with_peoples_labels(crowd: Crowd, answers: pd.DataFrame, gold_sample: str) -> Crowd:
    judges = crowd.of_workers(crowd.judge)
    row = answers.index.get_indexer(judges.tasks)
    # Chosen gold stays so, unless people answered every task.
    labelled = (row >= 0) & ~judges.chosen
    labelled |= (row >= 0).all()
    gold = np.where(row >= 0, answers.to_numpy().argmax(axis=1)[row], judges.gold)
    if gold_sample == "chosen" and (crowd.gold >= 0).any():  # That was said of the gold.
        gold_sample = "auto"
    drawn = labelled | judges.audited | judges.blank
    return with_sample(
        replace(judges, gold=gold.astype(np.int32)), drawn, gold_sample, "people_seem_chosen"
    )


def _joined(crowd: Crowd, people: CrowdFit, models: CrowdFit) -> PanelFit:
    """Return the tables of both fits as one fit's."""
    fits, blind = (people, models), models.probabilities.copy()
    answered = models.held_out.index.isin(people.tasks.index)
    blind.loc[models.held_out.index[answered]] = models.held_out[answered]
    probabilities = with_judges(peoples_answers(people), blind).reindex(crowd.tasks)
    tasks = joined_tasks([x.tasks for x in fits], crowd.tasks).assign(gold=crowd.gold >= 0)
    tasks = tasks.assign(**summaries.label_columns(crowd, probabilities.to_numpy()))
    tasks["information"] *= tasks["probability"] < 1

    def by_worker(name: str) -> pd.DataFrame:
        table = pd.concat([getattr(x, name) for x in fits])
        place = crowd.workers.get_indexer(table.index.get_level_values(0))
        return table.iloc[np.argsort(place, kind="stable")]

    annotators = by_worker("annotators").assign(judge=crowd.judge)
    annotators["bloc"] += (
        crowd.judge * (annotators["bloc"] >= 0) * (people.annotators["bloc"].max() + 1)
    )
    for name in annotators.columns.intersection(["reviewer", "overruled"]):
        annotators[name] = annotators[name].fillna(0).astype(bool if name == "reviewer" else int)
    alone = people.audit[~people.audit.index.isin(models.audit.index)].assign(random=False)
    larger = max(fits, key=lambda fit: len(fit.tasks))
    settings = {
        "gold": int(np.sum(crowd.gold >= 0)),
        "checked": max(x.settings["checked"] for x in fits),
    }
    changed = {
        "probabilities": probabilities,
        "tasks": tasks,
        "audit": pd.concat([models.audit, alone]),
        "held_out": pd.concat([models.held_out, people.held_out.loc[alone.index]]),
        "judges": judge_table(crowd, chosen=answered.any() and not models.audit["random"].any()),
        "counts": summaries.count_table(crowd),
        "annotators": annotators,
        **{name: by_worker(name) for name in ("workers", "confusion", "time_check")},
        "diagnostics": pd.concat(
            [people.diagnostics, models.diagnostics.rename(index="{} of judges".format)]
        ),
        "idata": _idata(crowd, people, models),
        "classifier": larger.classifier,
        "examples": larger.examples,
        "converged": people.converged and models.converged,
        "data_notes": crowd.notes,
        "data_doubts": doubt_table(crowd.doubts + doubt_list(models.data_doubts)),
        "settings": models.settings | settings,
    }
    return PanelFit(**vars(models) | changed, people=people, models=models)


def _idata(crowd: Crowd, people: CrowdFit, models: CrowdFit) -> xr.DataTree:
    """Return every worker's draws of `BY_WORKER`, and both fits' traces."""
    parts = []
    for posterior in (x.idata["posterior"].to_dataset() for x in (people, models)):
        posterior["accuracy"] = posterior.get("audited_accuracy", posterior["accuracy"])
        parts.append(posterior[[x for x in BY_WORKER if x in posterior]])
    draws = slice(min(x.sizes["draw"] for x in parts))
    posterior = xr.concat(
        [x.isel(draw=draws) for x in parts], "worker", data_vars="all", join="outer"
    )
    order = np.argsort(np.argsort(crowd.judge, kind="stable"))
    traces = models.idata["elbo"].to_dataset()
    traces = traces.rename({x: f"judges_{x}" for x in (*traces.data_vars, *traces.dims)})
    elbo = people.idata["elbo"].to_dataset().merge(traces)
    return xr.DataTree.from_dict({"posterior": posterior.isel(worker=order), "elbo": elbo})
