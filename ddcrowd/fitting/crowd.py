"""`fit_crowd` and `build_model`: the stages of each method, in order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayesconf._shared import display
from bayesconf._shared.tables import Source, listing
from ddcrowd import timing
from ddcrowd.classifier.basis import Basis
from ddcrowd.classifier.fitted import Classifier
from ddcrowd.classifier.regressor import regress
from ddcrowd.data import Crowd, prepare
from ddcrowd.fitting import summaries
from ddcrowd.fitting.checks import MISFITS, check_diffusion
from ddcrowd.fitting.stages import Run, first_model
from ddcrowd.inference.posterior import Posterior
from ddcrowd.models.diffusion import diffusion_model
from ddcrowd.models.paper import rescale
from ddcrowd.reading.tasks import Gold
from ddcrowd.result import CrowdFit

METHODS = ("wiener", "regularised", "rescaled", "svgpcr")
CLASSIFIER_DRAWS = 100
# Tasks whose features are kept, to draw on the classifier's boundary.
EXAMPLES = 500


def fit_crowd(
    labels: Source,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    random_seed: int | np.random.Generator | None = 0,
    *,
    max_steps: int = 3000,
    progressbar: bool = True,
) -> CrowdFit:
    """Infer true labels, and each worker's accuracy, drift and diffusion.

    Parameters
    ----------
    labels : DataFrame or path
        Anything that `read_labels` reads. Times are optional, and never change a label.
    features : DataFrame or path, optional
        Numbers, indexed by task. They help to settle doubtful tasks, and give `CrowdFit.predict`.
    gold : Series, mapping or path, optional
        Known labels, by task.
    method : {"wiener", "regularised", "rescaled", "svgpcr"}
        ``"wiener"`` pools workers, lets items differ in difficulty, and uses the whole
        distribution of times. The others are the paper's Method 1, Method 2 and control.
    random_seed : int or Generator, optional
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
    _check_method(method)
    if not isinstance(random_seed, int | np.integer):  # Draw a seed that can be recorded.
        random_seed = int(np.random.default_rng(random_seed).integers(2**32))
    if random_seed < 0 or max_steps < 1:
        raise ValueError(
            f"random_seed={random_seed} must be at least 0, and max_steps={max_steps} at least 1."
        )
    crowd = prepare(labels, features, gold)
    rng = np.random.default_rng(random_seed)
    with display.progress("Fitting the crowd", 100, progressbar) as advance:
        run = Run(crowd, rng, max_steps, advance, 2 if method == "wiener" and crowd.timed else 1)
        model, basis = first_model(crowd, method)
        first, (states, logit, log_error) = run.fit_labels(model, basis, method)
        stages = {"labels": first}
        draws = run.draws(stages["labels"])

        errors = summaries.error_rows(crowd, log_error)
        ease = draws.pop("ease", np.ones((1, 1))).mean(axis=0)
        misleading = draws.pop("misleading", np.zeros((1, 1))).mean(axis=0)
        probabilities = summaries.class_probabilities(crowd, states, misleading, errors)
        classifier = _classifier(crowd, basis, draws, probabilities)

        check = pd.DataFrame({"verdict": []}, index=crowd.workers[:0], dtype=str)
        if crowd.timed and method != "svgpcr":
            decisions = timing.decisions(crowd, states, logit)
            if method == "wiener":
                stages["diffusion"] = run.fit_diffusion(diffusion_model(crowd, decisions))
                draws |= run.draws(stages["diffusion"])
            elif method == "rescaled":
                draws |= rescale(draws["accuracy"], timing.mean_times(crowd, probabilities), rng)
            check = check_diffusion(crowd, decisions, draws, rng)
            for name in draws.keys() & {"drift", "diffusion", "non_decision", "outliers"}:
                draws[name][:, ~crowd.workers.isin(check.index)] = np.nan

    verdict = check["verdict"].reindex(crowd.workers, fill_value="not checked")
    misfit = np.repeat(verdict.isin(MISFITS).to_numpy(), len(crowd.classes))
    return CrowdFit(
        probabilities=pd.DataFrame(probabilities, crowd.tasks, crowd.classes),
        tasks=summaries.task_table(crowd, probabilities, states, logit, ease),
        workers=summaries.worker_table(crowd, probabilities, draws).assign(misfit=misfit),
        annotators=summaries.annotator_table(crowd, draws, errors).assign(diffusion_check=verdict),
        confusion=summaries.confusion_table(crowd, draws["accuracy"], errors),
        time_check=check,
        idata=_idata(crowd, stages, draws),
        classifier=classifier,
        examples=None if crowd.features is None else _examples(crowd.features),
        converged=all(stage.approximation.converged for stage in stages.values()),
        data_notes=crowd.notes,
        settings={
            "method": method,
            "random_seed": int(random_seed),
            "max_steps": max_steps,
            "features": 0 if crowd.features is None else crowd.features.shape[1],
            "gold": int(np.sum(crowd.gold >= 0)),
        },
    )


def build_model(
    labels: Source,
    features: Source | None = None,
    gold: Gold | None = None,
    method: str = "wiener",
    *,
    stage: str = "labels",
    random_seed: int | np.random.Generator | None = 0,
) -> pm.Model:
    """Return the PyMC model that `fit_crowd` fits, with the true labels summed out.

    Parameters
    ----------
    labels, features, gold, method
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
    _check_method(method)
    crowd = prepare(labels, features, gold)
    model, basis = first_model(crowd, method)
    if stage == "labels":
        return model
    if stage != "diffusion" or method != "wiener" or not crowd.timed:
        raise ValueError("stage must be 'labels', or 'diffusion' with method='wiener' and times.")
    run = Run(crowd, np.random.default_rng(random_seed))
    _, (states, logit, _) = run.fit_labels(model, basis, method)
    return diffusion_model(crowd, timing.decisions(crowd, states, logit))


def _check_method(method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"method={method!r} must be one of {listing(METHODS)}.")


def _classifier(
    crowd: Crowd, basis: Basis | None, draws: dict[str, np.ndarray], probabilities: np.ndarray
) -> Classifier | None:
    """Return the classifier, and take the draws of its weights out of ``draws``."""
    if crowd.features is None:
        return None
    if basis is None:
        return regress(crowd.features.to_numpy(), probabilities)
    weights, amplitude, intercept = (
        values[:CLASSIFIER_DRAWS]
        for values in (draws.pop("weights"), draws["amplitude"], draws["prevalence"])
    )
    if not crowd.multiclass:  # The latent function is the second class's; the first's is zero.
        weights, intercept = (np.stack([0 * x, x], axis=-1) for x in (weights, intercept))
    weights = (amplitude[:, None, None] * weights).swapaxes(0, 1)
    return Classifier(
        basis.kernel,
        np.tensordot(basis.projection, weights, axes=1),
        intercept - np.tensordot(basis.centre, weights, axes=1),
    )


def _examples(features: pd.DataFrame) -> pd.DataFrame:
    return features.iloc[:: len(features) // EXAMPLES + 1]


def _idata(
    crowd: Crowd, stages: Mapping[str, Posterior], draws: Mapping[str, np.ndarray]
) -> xr.DataTree:
    dims: dict[str, Any] = dict.fromkeys(["drift", "diffusion"], ("worker", "true_class"))
    for stage in stages.values():
        dims |= stage.model.named_vars_to_dims
    posterior = xr.Dataset(
        {name: (("chain", "draw", *dims.get(name, ())), x[None]) for name, x in draws.items()}
    )
    ids = {"worker": crowd.workers, "true_class": crowd.classes, "answer": crowd.classes}
    coords = {
        dim: _coordinate(ids[dim]) if dim in ids else np.arange(length)
        for dim, length in posterior.sizes.items()
    }
    traces = {name: (f"{name}_step", stage.approximation.elbo) for name, stage in stages.items()}
    groups = {"posterior": posterior.assign_coords(coords), "elbo": xr.Dataset(traces)}
    return xr.DataTree.from_dict(groups)


def _coordinate(ids: pd.Index) -> np.ndarray:
    """Return ids as numbers or else as text, which netCDF can hold."""
    return ids.to_numpy() if ids.dtype.kind in "biuf" else np.array(ids.astype(str).tolist())
