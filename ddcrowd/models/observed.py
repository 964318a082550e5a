"""Votes and gold as observed variables: their log density by task, and how to draw them."""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from ddcrowd.ops import DrawVotes, VoteLikelihood
from ddcrowd.voting import Ballots, Voting

# In gufunc notation: the shapes of a `Voting`'s arrays that the votes depend on, of those that
# only the truth does, of the blocs, and then of `Ballots`.
ANSWERING, TRUTH = (
    "(d,k,q),(d,k),(e,l,m,n),(w,c),(w,c,k),(w),(p,k),(w,x),(q)",
    "(k,q),(k,q,k),(k),(w),(w)",
)
BLOC, START, WORKER, LABEL, WEIGHT, CUES = "(w)", "(t)", "(v)", "(v)", "(v)", "(v,c)"
NO_GOLD = np.empty(0, np.int32)
NO_TRUTH = tuple(np.empty((0,) * ndim) for ndim in (2, 3, 1, 1, 1))


def vote_data(prefix: str, votes: Ballots) -> Ballots:
    """Put votes in the model's data, as ``<prefix>_start``, ``<prefix>_worker`` and so on."""
    return Ballots(*(pm.Data(f"{prefix}_{name}", x) for name, x in votes._asdict().items()))


def observe_votes(voting: Voting, votes: Ballots) -> None:
    """Add the variable ``votes``. A task's votes are not independent, so its density is by task."""
    pm.CustomDist(
        "votes",
        *voting[: Voting._fields.index("mislead")],
        *(voting.bloc, votes.start, votes.worker, votes.weight, votes.cues),
        dist=_draw_votes,
        logp=_log_votes,
        signature=f"{ANSWERING},{BLOC},{START},{WORKER},{WEIGHT},{CUES}->{LABEL}",
        observed=votes.label,
    )


def observe_gold(voting: Voting, votes: Ballots, gold: TensorVariable) -> None:
    """Add the variable ``gold``: the true classes of some tasks, given the votes that they got."""
    pm.CustomDist(
        "gold",
        *voting,
        *votes,
        dist=_draw_gold,
        logp=_log_gold,
        signature=f"{ANSWERING},{TRUTH},{BLOC},{START},{WORKER},{LABEL},{WEIGHT},{CUES}->(g)",
        observed=gold,
    )


def _log_votes(label: Any, *arguments: Any) -> Any:
    *answering, bloc, start, worker, weight, cues = arguments
    votes = start, worker, label, weight, cues
    return VoteLikelihood().log_density(*answering, *NO_TRUTH, bloc, *votes, NO_GOLD, np.False_)


def _log_gold(gold: Any, *arguments: Any) -> Any:
    return VoteLikelihood().log_density(*arguments, gold, np.False_)


def _draw_gold(*arguments: Any) -> Any:
    *given, _ = arguments
    truth = VoteLikelihood().make_node(*given, NO_GOLD, np.True_).outputs[-1]
    return pm.Categorical.dist(truth)


def _draw_votes(*arguments: Any) -> Any:
    *given, _ = arguments
    drift, *_, bloc, start, worker, _, _ = given
    by_task = pm.Uniform.dist(size=(start.shape[0] - 1, 2 + drift.shape[0] - bloc.shape[0]))
    by_vote = pm.Uniform.dist(size=(worker.shape[0], 2))
    return DrawVotes()(*given, by_task, by_vote)
