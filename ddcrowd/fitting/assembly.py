"""The parts of a result that are not tables of tasks or workers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pytensor.graph.traversal import graph_inputs
from scipy.special import softmax

from bayesconf._shared.graphs.density import model_data
from ddcrowd.data import cues
from ddcrowd.data.crowd import Crowd
from ddcrowd.fitting.explanations import Explanation
from ddcrowd.fitting.regressor import regress
from ddcrowd.inference.posterior import Draws, Posterior
from ddcrowd.kernels.crowd import CrowdParameters
from ddcrowd.models.basis import Basis
from ddcrowd.models.parts import CrowdStructure
from ddcrowd.results.classifier import Classifier
from ddcrowd.results.scoring import BY_VOTER, Scorer

# The classifier averages this many draws, which puts its probabilities within about 0.01.
CLASSIFIER_DRAWS = 100
# Tasks whose features are kept, to draw on the classifier's boundary.
EXAMPLES = 500
# The tables use every draw, but ``idata`` keeps only this many numbers, or else this many draws.
KEPT_NUMBERS, FEWEST_KEPT = 25_000_000, 50
# The dimensions whose members have names, besides the workers and the classes.
NAMED = {"member", "advised", "reviewer", "tired", "queue"}


def classifier(
    crowd: Crowd, basis: Basis | None, draws: Draws, probabilities: np.ndarray
) -> Classifier | None:
    """Return the Gaussian process of the model, or else a regressor on its labels."""
    if crowd.features is None:
        return None
    if basis is None:
        return regress(crowd.features.to_numpy(), probabilities)
    pairs = np.linspace(0, len(draws["weights"]) // 2 - 1, CLASSIFIER_DRAWS // 2, dtype=int)
    rows = np.ravel(2 * pairs[:, None] + [0, 1])
    weights, amplitude, intercept = (
        draws[x][rows] for x in ("weights", "amplitude", "class_level")
    )
    if "queue_mix" in draws:
        intercept = intercept + _usual_queue(crowd, draws["queue_mix"].mean(axis=0))
    if not crowd.multiclass:
        weights = weights[..., None] * [-0.5, 0.5]
    weights = (amplitude[:, None, None] * weights).swapaxes(0, 1)
    return Classifier(
        basis.kernel,
        np.tensordot(basis.projection, weights, axes=1),
        intercept - np.tensordot(basis.centre, weights, axes=1),
    )


def _usual_queue(crowd: Crowd, by_queue: np.ndarray) -> np.ndarray:
    """Return the mean over tasks of what their queues add to the classes' log weights."""
    return np.average(by_queue, axis=0, weights=np.bincount(crowd.queue))


def examples(crowd: Crowd) -> pd.DataFrame | None:
    """Return some of the features, if there are any."""
    features = crowd.features
    return None if features is None else features.iloc[:: len(features) // EXAMPLES + 1]


def scorer(crowd: Crowd, structure: CrowdStructure, explanations: Sequence[Explanation]) -> Scorer:
    """Return what labels new tasks. Workers who tired are expected to stay as they ended."""
    count, design = len(crowd.workers), structure.design
    late = count + np.arange(design.tired.size)
    voters = np.delete(np.arange(structure.voters.worker.size), late)
    voters[design.tired] = late
    parameter_sets = []
    for own in (_for_any_task(crowd, x.parameters) for x in explanations):
        fields = {x: y[voters] for x in BY_VOTER if (y := getattr(own, x)) is not None}
        parameter_sets.append(own._replace(**fields))
    source = structure.voters.source
    workers = {"bloc": np.where(source >= 0, source - count - late.size, -1)}
    workers["single"] = np.bincount(crowd.worker, design.single) > 0
    workers["corrects"] = np.bincount(crowd.worker, design.weight == 0) > 0
    rated = slice(None if structure.scores.any() else 0)
    scales = cues.scales(crowd.confidence[rated], structure.scores[rated], crowd.worker[rated])
    weights = np.array([x.weight for x in explanations])
    return Scorer(parameter_sets, weights, pd.DataFrame(workers), scales, crowd.queues)


def _for_any_task(crowd: Crowd, own: CrowdParameters) -> CrowdParameters:
    """Move into the classes' level what a task has on average from its queue and its features."""
    added = np.zeros(own.level.size)
    if own.by_queue is not None:
        added = _usual_queue(crowd, own.by_queue)
        own = own._replace(by_queue=own.by_queue - added)
    if own.by_features is not None:
        added = (
            np.log(softmax(own.level + added + own.by_features, axis=1).mean(axis=0)) - own.level
        )
    return own._replace(
        level=own.level + added, link=own.link * np.exp(own.sway * added), by_features=None
    )


def diagnostics(
    stages: Mapping[str, Posterior], explanations: Sequence[Explanation]
) -> pd.DataFrame:
    """Return how each stage's search ended. The first has converged if every explanation has."""
    rows = {}
    for name, stage in stages.items():
        fits = [x.posterior for x in explanations] if name == "labels" else [stage]
        rows[name] = {
            "steps": stage.approximation.elbo.size,
            "converged": all(fit.approximation.converged for fit in fits),
            "mismatch": stage.approximation.mismatch,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("stage")


def idata(
    crowd: Crowd, stages: Mapping[str, Posterior], draws: Draws, explanations: Sequence[Explanation]
) -> xr.DataTree:
    """Return the draws, their likelihoods, the ELBO traces and the priors' settings, for ArviZ."""
    dims: dict[str, Any] = dict.fromkeys(
        ["drift", "diffusion", "audited_accuracy"], ("worker", "true_class")
    )
    ids = {"worker": crowd.workers, "true_class": crowd.classes, "answer": crowd.classes}
    for stage in stages.values():
        dims |= stage.target.model.named_vars_to_dims
        coords = stage.target.model.coords
        ids |= {x: pd.Index(coords[x], tupleize_cols=False) for x in NAMED & set(coords)}
    posterior = xr.Dataset(
        {
            name: (("chain", "draw", *dims.get(name, ())), x[None])
            for name, x in _kept(draws).items()
        }
    )
    labelled = {
        dim: _coordinate(ids[dim]) if dim in ids else np.arange(length)
        for dim, length in posterior.sizes.items()
    }
    traces = {name: (f"{name}_step", stage.approximation.elbo) for name, stage in stages.items()}
    groups = {"posterior": posterior.assign_coords(labelled), "elbo": xr.Dataset(traces)}
    model = stages["labels"].target.model
    data, priors = model_data(model), {x.name for x in graph_inputs(model.free_RVs)}
    settings = {
        name: (dims.get(name, ()), data[name])
        for name in (x.name for x in model.data_vars)
        if name in priors or name.startswith("assumed_")
    }
    constant = xr.Dataset(settings)
    constant = constant.assign_coords({dim: labelled[dim] for dim in constant.sizes})
    groups |= {"constant_data": constant}
    if posterior.sizes["draw"] == len(draws["accuracy"]):
        groups["log_likelihood"] = _log_likelihood(crowd, explanations)
    return xr.DataTree.from_dict(groups)


def _log_likelihood(crowd: Crowd, explanations: Sequence[Explanation]) -> xr.Dataset:
    """Return it for the first draws of each explanation, in proportion to their weights."""
    counts = np.array([len(x.draws["accuracy"]) for x in explanations])
    share = min(
        len(x.log_likelihood) / count for x, count in zip(explanations, counts, strict=True)
    )
    kept, starts = np.round(share * counts).astype(int), np.cumsum(counts) - counts
    values = np.vstack([x.log_likelihood[:n] for x, n in zip(explanations, kept, strict=True)])
    draw = np.concatenate([start + np.arange(n) for start, n in zip(starts, kept, strict=True)])
    coords = {"chain": [0], "draw": draw, "task": _coordinate(crowd.tasks)}
    return xr.Dataset({"votes": (list(coords), values[None])}, coords)


def _kept(draws: Draws) -> Draws:
    """Return all the draws, or if they are too many, evenly spaced ones in single precision."""
    count, numbers = len(draws["accuracy"]), sum(x.size for x in draws.values())
    if numbers <= KEPT_NUMBERS:
        return draws
    rows = np.linspace(0, count - 1, max(count * KEPT_NUMBERS // numbers, FEWEST_KEPT), dtype=int)
    return {name: x[rows].astype(np.float32) for name, x in draws.items()}


def _coordinate(ids: pd.Index) -> np.ndarray:
    """Return ids as numbers or else as text, which netCDF can hold."""
    return ids.to_numpy() if ids.dtype.kind in "biuf" else np.array(ids.astype(str).tolist())
