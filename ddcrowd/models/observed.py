"""Votes and gold as observed variables: their log density by task, and how to draw them."""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from ddcrowd.ops import DrawVotes, VoteLikelihood
from ddcrowd.voting import Ballots, Voting

# The shapes of a `Voting`'s arrays, and then of `Ballots`, in gufunc notation.
VOTING = "(d,k,q),(d,k),(e,l,m,n),(w,c),(w,c,k),(w),(p,k),(w,k),(q),(k,q),(k,q,k),(k),(w),(w),(w)"
START, WORKER, LABEL, WEIGHT, CUES = "(t)", "(v)", "(v)", "(v)", "(v,c)"


def vote_data(prefix: str, votes: Ballots) -> Ballots:
    """Put votes in the model's data, as ``<prefix>_start``, ``<prefix>_worker`` and so on."""
    return Ballots(*(pm.Data(f"{prefix}_{name}", x) for name, x in votes._asdict().items()))


def observe_votes(voting: Voting, votes: Ballots) -> None:
    """Add the variable ``votes``. A task's votes are not independent, so its density is by task."""
    pm.CustomDist(
        "votes",
        *voting,
        *(votes.start, votes.worker, votes.weight, votes.cues),
        dist=_draw_votes,
        logp=_log_votes,
        signature=f"{VOTING},{START},{WORKER},{WEIGHT},{CUES}->{LABEL}",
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
        signature=f"{VOTING},{START},{WORKER},{LABEL},{WEIGHT},{CUES}->(g)",
        observed=gold,
    )


def _log_votes(label: Any, *arguments: Any) -> Any:
    *voting, start, worker, weight, cues = arguments
    no_gold = np.empty(0, np.int32)
    return VoteLikelihood().log_density(
        *voting, start, worker, label, weight, cues, no_gold, np.False_
    )


def _log_gold(gold: Any, *arguments: Any) -> Any:
    return VoteLikelihood().log_density(*arguments, gold, np.False_)


def _draw_gold(*arguments: Any) -> Any:
    *given, _ = arguments
    truth = VoteLikelihood().make_node(*given, np.empty(0, np.int32), np.True_).outputs[-1]
    return pm.Categorical.dist(truth)


def _draw_votes(*arguments: Any) -> Any:
    *voting, start, worker, weight, cues, _ = arguments
    given = Voting(*voting)
    blocs = given.lean.shape[0] - given.bloc.shape[0]
    by_task = pm.Uniform.dist(size=(start.shape[0] - 1, 2 + blocs))
    by_vote = pm.Uniform.dist(size=(worker.shape[0], 2))
    answering = given[: Voting._fields.index("mislead")]
    return DrawVotes()(*answering, given.bloc, start, worker, weight, cues, by_task, by_vote)
