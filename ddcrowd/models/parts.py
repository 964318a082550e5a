"""What every model of the votes has: what it is built from, and its dimensions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data.agreement import Agreement
from ddcrowd.data.ballots import Voters
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.design import VoteDesign
from ddcrowd.kernels.crowd import Ballots, CrowdParameters, VoterRows
from ddcrowd.models.basis import Basis

BY_CLASS = ("worker", "true_class")
#: Degrees of freedom of the priors that pool workers: tails heavy enough to let a spammer go.
TAILS = 4
#: Past this many cells of all confusion matrices together, nearly every cell is empty, and
#: workers share the crowd's confusions instead of each having a matrix of parameters.
OWN_CONFUSIONS = 250_000


@dataclass(frozen=True)
class CrowdStructure:
    """What the data decide about a model of the votes, before it has any parameters.

    Attributes
    ----------
    scores : (vote,)
        The normal score of each vote's confidence, or 0.
    basis : Basis or None
        That of the Gaussian process, if there is one.
    guess : (task, class)
        Rough probabilities, from the vote.
    """

    voters: Voters
    rows: VoterRows
    votes: Ballots
    scores: np.ndarray
    design: VoteDesign
    agreement: Agreement
    basis: Basis | None
    guess: np.ndarray


class LabelModel(NamedTuple):
    """A PyMC model of the votes, and the graphs of what its likelihood takes."""

    model: pm.Model
    parameters: CrowdParameters


def new_model(crowd: Crowd, **coords: object) -> pm.Model:
    """Return an empty model with the crowd's dimensions, apart from any that the user is in."""
    ids = {"worker": crowd.workers, "true_class": crowd.classes, "answer": crowd.classes}
    return pm.Model(coords=ids | coords, model=None)


def large_data(name: str, values: np.ndarray) -> TensorVariable:
    """Return ``pm.Data``, without the two copies that it would make."""
    data = pm.Data(name, values[:2])
    data.set_value(values.astype(data.dtype, copy=False), borrow=True)
    return data


def size(dim: str) -> TensorVariable:
    """Return a dimension's length symbolically, so that one graph serves any data."""
    return pm.modelcontext(None).dim_lengths[dim]


def has(dim: str) -> bool:
    """Tell whether a dimension has any members. A model has no variables along one without."""
    return len(pm.modelcontext(None).coords.get(dim, ())) > 0


def spread(name: str, usual: float | TensorVariable) -> TensorVariable:
    """Return the scale of some pooled variables. It may be near 0, or three times the usual."""
    return pm.Gamma(name, 1.5, 1.5 / pt.as_tensor(usual))


def places(crowd: Crowd) -> int:
    """Return how many places a task may have within its grade. A long scale is fine enough."""
    return 3 if crowd.ordered and len(crowd.classes) <= 11 else 1


def centred_logs(weights: np.ndarray) -> np.ndarray:
    """Return the log weights of some classes, with a mean of 0."""
    logs = np.log(weights)
    return logs - logs.mean(axis=-1, keepdims=True)
