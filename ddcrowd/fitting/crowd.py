"""`fit_crowd` and `build_model`: the stages of a fit, in order."""

from collections.abc import Collection, Mapping
from typing import Any, overload

import numpy as np
import pandas as pd
import pymc as pm

from bayesconf._shared.tables import Source
from bayesconf._shared.waiting import progress
from ddcrowd import timing
from ddcrowd.data import Crowd, prepare
from ddcrowd.fitting import assembly, summaries
from ddcrowd.fitting.checks import MISFITS, check_diffusion
from ddcrowd.fitting.drawing import draw
from ddcrowd.fitting.explanations import Explanation, explain, with_gold
from ddcrowd.fitting.guesses import guesses
from ddcrowd.fitting.layout import lay_out
from ddcrowd.fitting.methods import Method, method_named
from ddcrowd.fitting.stages import Run
from ddcrowd.models.diffusion import diffusion_model
from ddcrowd.models.parts import Layout
from ddcrowd.reading.labels import Votes, read_votes
from ddcrowd.reading.questions import gold_by_question, ordered_by_question
from ddcrowd.reading.tasks import Gold
from ddcrowd.results.fit import CrowdFit
from ddcrowd.results.questions import QuestionFits

type Seed = int | np.random.Generator | None


@overload
def fit_crowd(*arguments: Any, by: str, **options: Any) -> QuestionFits: ...
@overload
def fit_crowd(*arguments: Any, **options: Any) -> CrowdFit: ...
def fit_crowd(  # type: ignore[misc]
    labels: Source | Votes,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    random_seed: Seed = 0,
    *,
    ordered: bool | Collection[Any] | None = None,
    by: str | None = None,
    reading: Mapping[str, Any] | None = None,
    max_steps: int = 3000,
    progressbar: bool = True,
) -> CrowdFit | QuestionFits:
    """Infer true labels, and each worker's accuracy, drift and diffusion.

    Parameters
    ----------
    labels : DataFrame or path
        Anything that `read_labels` reads. A ``confidence`` column weights the votes. Times are
        optional, and never change a label.
    features : DataFrame or path, optional
        Numbers, indexed by task. They help to settle doubtful tasks, and give `CrowdFit.predict`.
    gold : Series, mapping or path, optional
        Known labels, by task. They teach the model how far to trust the crowd, and audit it. With
        ``by``, a mapping by question, or a table with a column for each or a ``question`` column.
    method : {"wiener", "regularised", "rescaled", "svgpcr"}
        ``"wiener"`` pools workers, lets them share errors, and uses the whole distribution of
        times. The others are the paper's Method 1, Method 2 and control.
    random_seed : int or Generator, optional
    ordered : bool, optional
        Whether the labels are grades. By default they are if they are an ordered categorical.
        With ``by``, it may list the questions that are.
    by : str, optional
        The column of questions, usually ``"question"``. Each is fitted apart, and the result is a
        mapping from question to fit.
    reading : mapping, optional
        Arguments for `read_labels`.
    max_steps : int
        ADVI steps after which a stage gives up, and the result says so.
    progressbar : bool
        Show a progress bar in a terminal or a notebook.

    Examples
    --------
    >>> from ddcrowd import simulate
    >>> crowd = simulate(random_seed=0)
    >>> fit = fit_crowd(crowd.labels, crowd.features)
    >>> bool((fit.labels == crowd.truth).mean() > 0.98)
    True
    """
    method_named(method)
    if not isinstance(random_seed, int | np.integer):  # Draw a seed that can be recorded.
        random_seed = int(np.random.default_rng(random_seed).integers(2**32))
    if random_seed < 0 or max_steps < 1:
        raise ValueError(
            f"random_seed={random_seed} must be at least 0, and max_steps={max_steps} at least 1."
        )
    settings = {"method": method, "random_seed": int(random_seed), "max_steps": max_steps}
    options = dict(reading or {})
    if by is None:
        if not isinstance(ordered, bool | np.bool_ | None):
            raise ValueError(f"ordered={ordered!r} must be True or False, unless there is a by=.")
        crowd = prepare(read_votes(labels, **options), features, gold, ordered)
        return _fit(crowd, settings, "Fitting the crowd", progressbar)

    if by != "question":
        options["columns"] = {**options.get("columns", {}), "question": by}
    parts = read_votes(labels, every_question=True, **options).by_question()
    known, graded = gold_by_question(gold, parts), ordered_by_question(ordered, parts)
    crowds = {}
    for question, votes in parts.items():  # Every question is checked before any is fitted.
        try:
            crowds[question] = prepare(votes, features, known.get(question), graded[question])
        except ValueError as error:
            raise ValueError(f"Question {question!r}: {error}") from error
    return QuestionFits(
        {name: _fit(x, settings, f"Fitting {name}", progressbar) for name, x in crowds.items()}
    )


def build_model(
    labels: Source,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    *,
    ordered: bool | None = None,
    stage: str = "labels",
    random_seed: Seed = 0,
) -> pm.Model:
    """Return the PyMC model that `fit_crowd` fits, with each task's class summed out.

    Its observed variable ``votes`` holds positions among the classes, sorted by task and then by
    worker, and has a log likelihood for each task. With gold, ``gold`` is observed too.

    Parameters
    ----------
    labels, features, gold, method, ordered
        As for `fit_crowd`.
    stage : {"labels", "diffusion"}
        The second stage exists for ``"wiener"`` with times. It is weighted by the first, so
        asking for it fits the first, with ``random_seed``.

    Examples
    --------
    >>> from ddcrowd import simulate
    >>> "accuracy" in build_model(simulate(random_seed=0).labels).named_vars
    True
    """
    chosen, crowd = method_named(method), prepare(labels, features, gold, ordered)
    layout = lay_out(crowd, chosen)
    if stage == "labels":
        return chosen.model(crowd, layout).model
    if stage != "diffusion" or not chosen.second_stage or not crowd.timed:
        raise ValueError("stage must be 'labels', or 'diffusion' with method='wiener' and times.")
    best, *_ = _explain(Run(crowd, np.random.default_rng(random_seed)), chosen, layout)
    return diffusion_model(crowd, _decisions(crowd, best))


def _explain(run: Run, method: Method, layout: Layout) -> list[Explanation]:
    starts = guesses(run.crowd, layout.agreement, layout.guess, rivals=method.rival_starts)
    return explain(run, method.model(run.crowd, layout), layout, starts)


def _decisions(crowd: Crowd, best: Explanation) -> timing.Decisions:
    return timing.decisions(crowd, best.verdict.states, best.voting.logit, best.typical)


def _fit(crowd: Crowd, settings: dict[str, Any], title: str, progressbar: bool) -> CrowdFit:
    method, rng = method_named(settings["method"]), np.random.default_rng(settings["random_seed"])
    with progress(title, 100, progressbar) as advance:
        run, layout = Run(crowd, rng, settings["max_steps"], advance), lay_out(crowd, method)
        explanations = _explain(run, method, layout)
        run.stages["labels"] = explanations[0].posterior
        drawn = draw(run, layout.votes, explanations)
        draws = drawn.draws
        mixed = np.sum([x.weight * x.verdict.truth for x in explanations], axis=0)
        probabilities = with_gold(crowd, mixed)

        check = pd.DataFrame({"verdict": []}, index=crowd.workers[:0], dtype=str)
        if crowd.timed and method.diffusion is not None:
            decisions = _decisions(crowd, explanations[0])
            draws |= method.diffusion(run, decisions, probabilities, draws)
            check = check_diffusion(crowd, decisions, draws, rng)
            for name in draws.keys() & {"drift", "diffusion", "non_decision", "outliers"}:
                draws[name][:, ~crowd.workers.isin(check.index)] = np.nan
        classifier = assembly.classifier(crowd, layout.basis, draws, probabilities)

    errors = summaries.error_rows(crowd, explanations)
    verdict = check["verdict"].reindex(crowd.workers, fill_value="not checked")
    misfit = np.repeat(verdict.isin(MISFITS).to_numpy(), len(crowd.classes))
    annotators = summaries.annotator_table(crowd, draws, errors, layout.agreement.bloc)
    diagnostics = assembly.diagnostics(run.stages, explanations)
    return CrowdFit(
        probabilities=pd.DataFrame(probabilities, crowd.tasks, crowd.classes),
        tasks=summaries.task_table(crowd, probabilities, explanations),
        prevalence=summaries.prevalence_table(crowd, probabilities, drawn.shares),
        audit=summaries.audit_table(crowd, drawn.held_out),
        explanations=summaries.explanation_table(crowd, explanations),
        counts=summaries.count_table(crowd),
        workers=summaries.worker_table(crowd, probabilities, draws).assign(misfit=misfit),
        annotators=annotators.assign(diffusion_check=verdict),
        confusion=summaries.confusion_table(crowd, draws["accuracy"], errors),
        time_check=check,
        diagnostics=diagnostics,
        idata=assembly.idata(crowd, run.stages, draws),
        scorer=assembly.scorer(crowd, layout, explanations),
        classifier=classifier,
        examples=assembly.examples(crowd),
        converged=bool(diagnostics["converged"].all()),
        data_notes=crowd.notes,
        settings=settings
        | {
            "features": 0 if crowd.features is None else crowd.features.shape[1],
            "gold": int(np.sum(crowd.gold >= 0)),
            "ordered": bool(crowd.ordered),
            "left_out": crowd.left_out,
        },
    )
