"""The stages of a fit, in order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayesconf._shared.doubts import doubt_table
from bayesconf._shared.graphs.threads import on_one_thread
from bayesconf._shared.interface.waiting import progress
from ddcrowd.data import timing
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.suggestions import independent
from ddcrowd.fitting import assembly, summaries
from ddcrowd.fitting.annotators import annotator_table
from ddcrowd.fitting.checks import MISFITS, check_diffusion
from ddcrowd.fitting.explanations import Explanation, explain, held_out, with_gold
from ddcrowd.fitting.initialisation import guesses
from ddcrowd.fitting.judges import judge_table
from ddcrowd.fitting.methods import Method, method_named
from ddcrowd.fitting.stages import Run
from ddcrowd.fitting.structure import find_structure
from ddcrowd.inference.posterior import joined
from ddcrowd.models.diffusion import diffusion_model
from ddcrowd.models.parts import CrowdStructure
from ddcrowd.results.crowd import CrowdFit

#: With this much random gold, the truth is learned whichever way the votes are explained.
AMPLE_GOLD = 500


def fit_prepared(crowd: Crowd, settings: dict[str, Any], title: str) -> CrowdFit:
    """Fit with a ``method``, a ``random_seed`` and ``max_steps``, which are the settings."""
    rng = np.random.default_rng(settings["random_seed"])
    with progress(title, 100) as advance, on_one_thread():
        return _fit(Run(crowd, rng, settings["max_steps"], advance), settings)


def _fit(run: Run, settings: dict[str, Any]) -> CrowdFit:
    crowd, method = run.crowd, method_named(settings["method"])
    structure = find_structure(crowd, method)
    explanations = _explain(run, method, structure)
    run.stages["labels"] = explanations[0].posterior
    draws, blind = joined([x.draws for x in explanations]), held_out(crowd, explanations)
    probabilities = with_gold(crowd, np.sum([x.weight * x.truth for x in explanations], axis=0))

    check = pd.DataFrame({"verdict": []}, index=crowd.workers[:0], dtype=str)
    if crowd.timed and method.diffusion is not None:
        decisions = _decisions(crowd, explanations[0])
        draws |= method.diffusion(run, decisions, probabilities, draws)
        check = check_diffusion(crowd, decisions, draws, run.rng)
        for name in draws.keys() & {"drift", "diffusion", "non_decision", "outliers"}:
            draws[name][:, ~crowd.workers.isin(check.index)] = np.nan

    errors = summaries.error_rows(crowd, explanations)
    verdict = check["verdict"].reindex(crowd.workers, fill_value="not checked")
    misfit = np.repeat(verdict.isin(MISFITS).to_numpy(), len(crowd.classes))
    # The tables give accuracy against the truth, where random gold has measured that.
    shown = draws | {"accuracy": draws.get("audited_accuracy", draws["accuracy"])}
    annotators = annotator_table(crowd, probabilities, shown, errors, structure)
    diagnostics = assembly.diagnostics(run.stages, explanations)
    fit = CrowdFit(
        probabilities=pd.DataFrame(probabilities, crowd.tasks, crowd.classes),
        tasks=summaries.task_table(crowd, probabilities, explanations),
        prevalence=pd.DataFrame(),
        held_out=pd.DataFrame(blind, crowd.tasks[crowd.gold >= 0], crowd.classes),
        audit=summaries.audit_table(crowd, blind),
        missing=crowd.missing,
        judges=judge_table(crowd),
        explanations=summaries.explanation_table(crowd, explanations),
        counts=summaries.count_table(crowd),
        workers=summaries.worker_table(crowd, probabilities, shown).assign(misfit=misfit),
        annotators=annotators.assign(diffusion_check=verdict),
        confusion=summaries.confusion_table(crowd, shown["accuracy"], errors),
        time_check=check,
        diagnostics=diagnostics,
        idata=assembly.idata(crowd, run.stages, draws, explanations),
        scorer=assembly.scorer(crowd, structure, explanations),
        classifier=assembly.classifier(crowd, structure.basis, draws, probabilities),
        examples=assembly.examples(crowd),
        converged=bool(diagnostics["converged"].all()),
        data_notes=crowd.notes,
        data_doubts=doubt_table(crowd.doubts),
        settings=settings
        | {
            "features": 0 if crowd.features is None else crowd.features.shape[1],
            "gold": int(np.sum(crowd.gold >= 0)),
            "checked": int(np.sum((structure.design.overlap > 1) & ~structure.design.control)),
            "ordered": bool(crowd.ordered),
            "multilabel": False,
            "ticked": False,
            "left_out": crowd.left_out,
            "origins": crowd.origins,
            "about": list(crowd.about),
            "personal": crowd.personal,
            "without_votes": list(crowd.without_votes),
        },
    )
    return replace(fit, prevalence=fit._prevalence())


@on_one_thread()
def second_stage(crowd: Crowd, method: Method, rng: np.random.Generator) -> pm.Model:
    """Fit the first stage, and return the model of the times given its likeliest explanation."""
    best, *_ = _explain(Run(crowd, rng), method, find_structure(crowd, method))
    return diffusion_model(crowd, _decisions(crowd, best))


def _explain(run: Run, method: Method, structure: CrowdStructure) -> list[Explanation]:
    rivals = method.rival_starts and run.crowd.audited.sum() < AMPLE_GOLD
    starts = guesses(independent(run.crowd), structure.agreement, structure.guess, rivals=rivals)
    return explain(run, method.model(run.crowd, structure), structure, starts)


def _decisions(crowd: Crowd, best: Explanation) -> timing.TimedVotes:
    parameters, nodes = best.parameters, best.parameters.ease.size
    # The ambiguous tasks are the hardest, so the median task is below the median of the rest.
    mass = np.exp(parameters.log_mass).reshape(-1, nodes).sum(axis=0)
    median = np.interp(0.5, np.cumsum(mass) - mass / 2, parameters.ease)
    typical = summaries.hit_log_odds(crowd, parameters._replace(ease=np.array([median]))).mean(
        axis=2
    )
    return timing.decisions(crowd, best.states, summaries.hit_log_odds(crowd, parameters), typical)
