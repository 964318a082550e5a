"""What every model of the votes has: dimensions, a prior on the classes, and observations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.agreement import Agreement
from ddcrowd.classifier.basis import Basis
from ddcrowd.data import Crowd
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.observed import observe_gold, observe_votes, vote_data
from ddcrowd.voting import Ballots, Voting

BY_CLASS = ("worker", "true_class")
# Degrees of freedom of the priors that pool workers: tails heavy enough to let a spammer go.
TAILS = 4
# Past this many cells of all confusion matrices together, nearly every cell is empty, and
# workers share the crowd's confusions instead of each having a matrix of parameters.
OWN_CONFUSIONS = 250_000


@dataclass(frozen=True)
class Layout:
    """What the data decide about a model of the votes, before it has any parameters.

    Attributes
    ----------
    cues : sequence of str
        The names of the columns of ``votes.cues``.
    basis : Basis or None
        That of the Gaussian process, if there is one.
    guess : (task, class)
        Rough probabilities, from the vote.
    """

    votes: Ballots
    cues: Sequence[str]
    agreement: Agreement
    basis: Basis | None
    guess: np.ndarray


@dataclass(frozen=True)
class LabelModel:
    """A PyMC model of the votes, with the graphs that a fit reads from it.

    Attributes
    ----------
    voting : Voting
        What its likelihood takes.
    typical : (worker, class)
        2μ/σ² on a typical task.
    ease : (node,)
        The factor by which each node of difficulty scales the drift.
    """

    model: pm.Model
    voting: Voting
    typical: TensorVariable
    ease: TensorVariable


def new_model(crowd: Crowd, **coords: object) -> pm.Model:
    """Return an empty model with the crowd's dimensions, apart from any that the user is in."""
    ids = {"worker": crowd.workers, "true_class": crowd.classes, "answer": crowd.classes}
    return pm.Model(coords=ids | coords, model=None)


def size(dim: str) -> TensorVariable:
    """Return a dimension's length symbolically, so that one graph serves any data."""
    return pm.modelcontext(None).dim_lengths[dim]


def has(dim: str) -> bool:
    """Tell whether a dimension has any members. A model has no variables along one without."""
    return len(pm.modelcontext(None).coords[dim]) > 0


def by_class(crowd: Crowd, values: TensorVariable) -> TensorVariable:
    """Return log weights by class. With two classes, ``values`` are the second's log odds."""
    return values if crowd.multiclass else values[..., None] * np.array([-0.5, 0.5])


def class_dims(crowd: Crowd, *before: str) -> tuple[str, ...] | None:
    """Return the dimensions of a variable that `by_class` takes."""
    return (*before, "true_class") if crowd.multiclass else before or None


def class_prior(crowd: Crowd, basis: Basis | None) -> TensorVariable:
    """Return the classes' log weights: one row, or with features a Gaussian process by task."""
    spread = pm.Gamma("imbalance", 2, 2) if crowd.multiclass else assumed("balance")
    prevalence = pm.StudentT(
        "prevalence",
        nu=TAILS if crowd.multiclass else 1.5,
        mu=0,
        sigma=spread,
        dims=class_dims(crowd),
    )
    if basis is None:
        return by_class(crowd, prevalence)[None]

    pm.modelcontext(None).add_coord("function", range(len(basis.weights)))
    weights = pm.Normal("weights", dims=class_dims(crowd, "function"))
    # This is by far the largest array, and ``pm.Data`` would copy it twice.
    values = pm.Data("basis", basis.values[:2])
    values.set_value(basis.values, borrow=True)
    return by_class(crowd, prevalence + values @ (pm.LogNormal("amplitude", 0, 0.5) * weights))


def error_spread(crowd: Crowd, appeal: TensorVariable) -> TensorVariable:
    """Return a `Voting`'s ``log_error``, given appeals by decider, answer and class.

    Each worker also has confusions of their own.
    """
    if len(crowd.workers) * len(crowd.classes) ** 2 <= OWN_CONFUSIONS:
        spread = pm.Gamma("own_confusion_sd", 2, 4)
        own = pm.Normal("own_confusion", 0, spread, dims=(*BY_CLASS, "answer"))
        appeal = appeal[: size("worker")].inc(own.mT)
    total = pt.sum(pt.exp(appeal) * (1 - pt.eye(size("answer"))), axis=1, keepdims=True)
    return (appeal - pt.log(total))[..., None]


def observe(crowd: Crowd, votes: Ballots, voting: Voting) -> Voting:
    """Add the votes and any gold as observed variables, and return how the votes were cast."""
    known = np.flatnonzero(crowd.gold >= 0)
    if known.size:
        # Gold may be a random sample or have been chosen for its class, so its classes have shares
        # of their own. The prior is sharp at the crowd's shares, with tails that allow anything.
        selection = pm.StudentT("gold_selection", nu=1.5, mu=0, sigma=0.1, dims=class_dims(crowd))
        has_gold = pm.Data("has_gold", (crowd.gold >= 0).astype(float))
        prior = voting.prior + has_gold[:, None] * by_class(crowd, selection)
        voting = voting._replace(prior=prior)
    observe_votes(voting, vote_data("vote", votes))
    if known.size:
        observe_gold(
            voting._replace(prior=voting.prior[pt.flatnonzero(has_gold)]),
            vote_data("gold_vote", votes.of(known)),
            pm.Data("gold_label", crowd.gold[known]),
        )
    return voting
