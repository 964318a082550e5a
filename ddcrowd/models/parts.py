"""What every model of the votes has: a prior on the classes, a spread of errors, the votes."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.classifier.basis import Basis
from ddcrowd.data import Crowd
from ddcrowd.models.starts import Start
from ddcrowd.ops import VoteLikelihood

BY_CLASS = ("worker", "true_class")
# Degrees of freedom of the priors that pool workers: tails heavy enough to let a spammer go.
TAILS = 4
# Past this many cells of all confusion matrices together, nearly every cell is empty, and
# workers share the crowd's confusions instead of each having a matrix of parameters.
OWN_CONFUSIONS = 250_000


def new_model(crowd: Crowd) -> pm.Model:
    """Return an empty model with the crowd's dimensions."""
    return pm.Model(
        coords={"worker": crowd.workers, "true_class": crowd.classes, "answer": crowd.classes}
    )


def size(dim: str) -> TensorVariable:
    """Return a dimension's length symbolically, so that one compiled model serves any data."""
    return pm.modelcontext(None).dim_lengths[dim]


def class_prior(crowd: Crowd, basis: Basis | None, start: Start) -> TensorVariable:
    """Return log P(class), by task if there are features: softmax of a Gaussian process."""
    if basis is None:
        # Votes hardly separate the classes' prevalence from a lean that all workers share, so
        # its prior is centred on the start, which is usually the vote.
        voted = np.log(start.counts + 1)
        log_prior = _log_softmax(crowd, pt.atleast_1d(_prevalence(crowd, voted, 0.3)))
        # A rare answer that nobody else checked could as well be an error as a rare class.
        # Counting it toward its class settles that in favour of the worker.
        counts = crowd.counts()[crowd.gold < 0]
        lone = counts[counts.sum(axis=1) < 1.5].sum(axis=0)
        # Gold is chosen, not sampled, so what its classes say of the prevalence is taken back out.
        chosen = np.bincount(crowd.gold[crowd.gold >= 0], minlength=len(crowd.classes))
        pm.Potential("recount", pt.sum(pm.Data("extra_tasks", lone - chosen) * log_prior[0]))
        return log_prior

    pm.modelcontext(None).add_coord("function", range(len(basis.weights)))
    weights = pm.Normal(
        "weights",
        dims=("function", "true_class") if crowd.multiclass else "function",
        initval=basis.weights if crowd.multiclass else basis.weights[:, 0],
    )
    amplitude = pm.LogNormal("amplitude", 0, 0.5, initval=1.0)
    intercept = basis.intercept if crowd.multiclass else np.append(0, basis.intercept)
    # This is by far the largest array, and ``pm.Data`` would copy it twice.
    values = pm.Data("basis", basis.values[:2])
    values.set_value(basis.values, borrow=True)
    latent = values @ (amplitude * weights)
    return _log_softmax(crowd, _prevalence(crowd, intercept, 1.5) + latent)


def _prevalence(crowd: Crowd, rough: np.ndarray, scale: float) -> TensorVariable:
    """Return many classes' log weights, pooled; or two classes' log odds, near the rough ones."""
    if crowd.multiclass:
        return pm.StudentT(
            "prevalence",
            nu=TAILS,
            mu=0,
            sigma=pm.Gamma("imbalance", 2, 2, initval=rough.std() + 0.1),
            dims="true_class",
            initval=rough - rough.mean(),
        )
    log_odds = np.array(rough[1] - rough[0])
    centre = pm.Data("rough_log_odds", log_odds)
    return pm.StudentT("prevalence", nu=TAILS, mu=centre, sigma=scale, initval=log_odds)


def _log_softmax(crowd: Crowd, latent: TensorVariable) -> TensorVariable:
    """Return rows of log probabilities. With two classes, ``latent`` is the second's log odds."""
    if crowd.multiclass:
        return pt.special.log_softmax(pt.atleast_2d(latent), axis=1)
    log_first = -pt.softplus(latent)
    return pt.stack([log_first, log_first + latent], axis=1)


def error_spread(crowd: Crowd, preference: TensorVariable | None = None) -> TensorVariable:
    """Return log P(answer | worker, true class, wrong).

    A worker's errors go where the crowd's do, shifted by the answers that the worker prefers
    and by confusions of the worker's own.
    """
    if not crowd.multiclass:
        return pt.zeros((1, 1, 1))
    n_workers, n_classes = len(crowd.workers), len(crowd.classes)
    appeal = pm.Normal(
        "crowd_confusion", dims=("true_class", "answer"), initval=np.zeros((n_classes, n_classes))
    ) + (pt.zeros((size("worker"), 1, 1)) if preference is None else preference[:, None, :])
    if n_workers * n_classes**2 <= OWN_CONFUSIONS:
        appeal += pm.Normal(
            "own_confusion",
            0,
            pm.Gamma("own_confusion_sd", 2, 4, initval=0.5),
            dims=("worker", "true_class", "answer"),
            initval=np.zeros((n_workers, n_classes, n_classes)),
        )
    wrong = pm.Data("wrong", 1 - np.eye(n_classes))
    return appeal - pt.log(pt.sum(pt.exp(appeal) * wrong, axis=2, keepdims=True))


def observe_votes(
    crowd: Crowd,
    logit: TensorVariable,
    log_prior: TensorVariable,
    log_error: TensorVariable,
    log_mass: np.ndarray,
) -> None:
    """Add the likelihood of the votes, with true classes and difficulties summed out."""
    votes = {
        "gold": crowd.gold,
        "first_vote": crowd.start,
        "voter": crowd.worker,
        "vote": crowd.label,
        "vote_weight": crowd.weight,
        "keep_states": np.array(0),
    }
    data = [pm.Data(name, values) for name, values in {"log_mass": log_mass, **votes}.items()]
    # The multiplier is the number of batches, when the model holds only one of them.
    likelihood = VoteLikelihood().log_density(logit, log_prior, log_error, *data)
    pm.Potential("votes", pm.Data("batches", np.array(1.0)) * likelihood)


def vote_tables(model: pm.Model) -> list[TensorVariable]:
    """Return a model's task posteriors, ``logit`` and ``log_error``, as the kernel defines them.

    The first is empty unless the model's ``keep_states`` is set.
    """
    likelihood = model["votes"].owner.inputs[1].owner
    return [likelihood.outputs[-1], likelihood.inputs[0], likelihood.inputs[2]]
