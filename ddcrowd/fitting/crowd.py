"""`fit_crowd` and `build_model`: from what a user gives to a fit, or to its model."""

from collections.abc import Collection, Mapping
from typing import Any, TypedDict

import numpy as np
import pymc as pm

from bayesconf._shared.files.tables import Source, as_list
from bayesconf._shared.interface.waiting import progress, waiting
from ddcrowd.data.ticks import pool_ticks
from ddcrowd.fitting.methods import method_named
from ddcrowd.fitting.multilabel import by_task_and_class, prepare_ticks
from ddcrowd.fitting.panel import fit_workers
from ddcrowd.fitting.preparing import prepare, prepare_questions
from ddcrowd.fitting.sequence import fit_prepared, second_stage
from ddcrowd.fitting.structure import find_structure
from ddcrowd.reading.checks.labels import refuse_rows_of_ticks
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.tasks import Gold
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.questions import QuestionFits

type Seed = int | np.random.Generator | None


class Parts(TypedDict):
    """The arguments of `prepare` that say what part the gold and the workers play."""

    gold_sample: str
    reviewers: Collection[Any] | None
    judges: Collection[Any] | None
    workflow: bool


@waiting("Finding the labels")
def fit_crowd(
    labels: Source | LabelTable,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    random_seed: Seed = 0,
    *,
    ordered: bool | Collection[Any] | None = None,
    multilabel: bool | None = None,
    by: str | None = None,
    gold_sample: str = "auto",
    reviewers: Collection[Any] | None = None,
    judges: Collection[Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    max_steps: int = 3000,
    progressbar: bool = True,
) -> CrowdFit | QuestionFits:
    """Infer true labels, and each worker's accuracy, drift and diffusion.

    Parameters
    ----------
    labels : DataFrame or path
        Anything that `read_labels` reads. A ``confidence`` column weights the votes, and
        ``suggestion``, ``queue`` and ``submitted`` describe the workflow. Response times are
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
    multilabel : bool, optional
        Whether a task may have several labels, written in any way that `read_labels` reads; so may
        the gold be. By default a table that seems to have them is refused.
    by : str, optional
        The column of questions, usually ``"question"``. Each is fitted apart, and the result is a
        mapping from question to fit.
    gold_sample : {"auto", "random", "chosen"}
        How the gold tasks were picked. Only a random sample measures accuracy; chosen ones, such as
        clear examples, only rank the workers. By default ``gold`` is random unless its votes differ
        from the other tasks', and an export's control tasks are chosen.
    reviewers : list, optional
        Workers who saw the others' votes and had the last word. They may have left a row for every
        task that they saw, or only for those that they corrected. By default, someone whose rows
        are plainly corrections is taken for one, with a warning.
    judges : list, optional
        Workers who are language models. The others are people, and define the truth: the judges
        help only as far as they predict them. `CrowdFit.judges` says whether each can replace a
        person. ``gold_sample`` then also says how the people's tasks were picked.
    reading : mapping, optional
        Arguments for `read_labels`.
    max_steps : int
        The most steps of each run of ADVI. If they were too few, the result says so.
    progressbar : bool
        Show a progress bar in a terminal or a notebook.

    Returns
    -------
    CrowdFit or QuestionFits
        With ``by``, a mapping from each question to its ``CrowdFit``. With ``multilabel``, a
        ``MultilabelFit``, whose labels and probabilities are tasks by classes. With people and
        ``judges``, a ``PanelFit``.

    Examples
    --------
    >>> from ddcrowd import simulate
    >>> crowd = simulate(random_seed=0)
    >>> fit = fit_crowd(crowd.labels, crowd.features)
    >>> bool((fit.labels == crowd.truth).mean() > 0.98)
    True
    """
    chosen = method_named(method)
    if not isinstance(random_seed, int | np.integer):  # Draw a seed that can be recorded.
        random_seed = int(np.random.default_rng(random_seed).integers(2**32))
    if random_seed < 0 or max_steps < 1:
        raise ValueError(
            f"random_seed={random_seed} must be at least 0, and max_steps={max_steps} at least 1."
        )
    settings = {"method": method, "random_seed": int(random_seed), "max_steps": int(max_steps)}
    settings |= {"gold_sample": gold_sample}
    listed = not isinstance(ordered, bool | np.bool_ | None)
    options: dict[str, Any] = {
        **(reading or {}),
        "graded": bool(len(as_list(ordered)) if listed else ordered),
    }
    parts = Parts(
        gold_sample=gold_sample, reviewers=reviewers, judges=judges, workflow=chosen.workflow
    )
    if multilabel or options.get("multilabel"):
        options["multilabel"] = True
        if ordered or not chosen.workflow or any(x is not None for x in (features, by, judges)):
            raise ValueError(
                "multilabel=True takes no features, ordered, judges, by or other method. To use "
                "those, fit each class apart: fit_crowd(read_labels(..., multilabel=True), "
                "by='question')."
            )
        ticks = pool_ticks(read_votes(labels, **options))
        crowd = prepare_ticks(ticks, gold, gold_sample, reviewers)
        return by_task_and_class(fit_prepared(crowd, settings, "Fitting the crowd"), ticks)
    if by is None:
        if not isinstance(ordered, bool | np.bool_ | None):
            raise ValueError(f"ordered={ordered!r} must be True or False, unless there is a by=.")
        read = read_votes(labels, **options)
        crowd = prepare(read, features, gold, ordered=ordered, **parts)
        if multilabel is None and not crowd.ordered and crowd.weight.min() < 1:
            refuse_rows_of_ticks(read.table)
        return fit_workers(crowd, settings, "Fitting the crowd")
    if by != "question":
        options["columns"] = {**options.get("columns", {}), "question": by}
    read = read_votes(labels, every_question=True, **options)
    crowds = prepare_questions(read, features, gold, ordered=ordered, **parts)
    fits = {x: fit_workers(y, settings, f"Fitting {x}") for x, y in crowds.items()}
    return QuestionFits(fits)


def build_model(
    labels: Source,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    *,
    ordered: bool | None = None,
    gold_sample: str = "auto",
    reviewers: Collection[Any] | None = None,
    stage: str = "labels",
    random_seed: Seed = 0,
) -> pm.Model:
    """Return the PyMC model that `fit_crowd` fits, with each task's class summed out.

    Its observed variable ``votes`` holds positions among the classes, sorted by task and then by
    worker, and has a log likelihood for each task. Random gold is observed as ``gold``, and the
    votes on chosen gold, given that gold, as ``chosen_votes``.

    Parameters
    ----------
    labels, features, gold, method, ordered, gold_sample, reviewers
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
    with progress("Building the model"):
        chosen, votes = method_named(method), read_votes(labels, graded=bool(ordered))
        parts = Parts(
            gold_sample=gold_sample, reviewers=reviewers, judges=None, workflow=chosen.workflow
        )
        crowd = prepare(votes, features, gold, ordered=ordered, **parts)
        if stage == "labels":
            return chosen.model(crowd, find_structure(crowd, chosen)).model
    if stage != "diffusion" or not chosen.second_stage or not crowd.timed:
        raise ValueError("stage must be 'labels', or 'diffusion' with method='wiener' and times.")
    with progress("Fitting the labels, which the diffusion model is given"):
        return second_stage(crowd, chosen, np.random.default_rng(random_seed))
