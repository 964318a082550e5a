"""Votes and gold as observed variables, and the classes' expected shares."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from ddcrowd.data.crowd import Crowd
from ddcrowd.distributions import Sources, Votes
from ddcrowd.distributions.ops import GRAPHS
from ddcrowd.kernels.crowd import Ballots, CrowdParameters, VoterRows, class_shifts, judge, voting
from ddcrowd.kernels.votes import posterior
from ddcrowd.models.parts import CrowdStructure, large_data, places, size

#: The classes' shares are averaged over about this many tasks.
SAMPLED_TASKS = 1000


def named_arrays(prefix: str, votes: Ballots) -> dict[str, np.ndarray]:
    """Return some votes' arrays under the names that they have in a model's data."""
    arrays = {f"{prefix}_{name}": x for name, x in votes._asdict().items() if name != "sources"}
    sources = {} if votes.sources is None else votes.sources._asdict()
    return arrays | {f"{prefix}_source_{name}": x for name, x in sources.items()}


def general_votes(crowd: Crowd, votes: Ballots) -> Ballots:
    """Return the votes without any weight on those of chosen gold, which are observed apart."""
    if not crowd.chosen.any():
        return votes
    sources = votes.sources
    if sources is not None:
        sources = sources._replace(label=np.where(crowd.chosen[sources.task], -1, sources.label))
    return votes._replace(weight=votes.weight * ~crowd.chosen[votes.task], sources=sources)


def observe(crowd: Crowd, structure: CrowdStructure, parameters: CrowdParameters) -> None:
    """Add ``votes``, any ``gold`` and ``chosen_votes``, and ``prevalence``."""
    given = {name: x for name, x in structure.rows._asdict().items() if x is not None}
    rows = VoterRows(**{name: pm.Data(f"row_{name}", x) for name, x in given.items()})

    def of_tasks(prefix: str, tasks: np.ndarray) -> tuple[CrowdParameters, Ballots]:
        own = parameters
        if structure.basis is not None:
            basis = {
                pm.modelcontext(None)["task_basis"]: pm.Data(
                    f"{prefix}_basis", structure.basis.values[tasks]
                )
            }
            own = own._replace(by_features=graph_replace(own.by_features, basis))
        return own, _vote_data(prefix, structure.votes.of(tasks))

    votes = _vote_data("vote", general_votes(crowd, structure.votes))
    logit_p = parameters.level + class_shifts(GRAPHS, parameters, rows, votes)
    _observe_votes("votes", parameters, rows, votes, logit_p)
    if (audited := np.flatnonzero(crowd.audited)).size:
        own, votes = of_tasks("gold", audited)
        truth = judge(own, rows, votes, GRAPHS).truth
        gold = pm.Data("gold_class", crowd.gold[audited])
        pm.Categorical("gold", truth, observed=gold)
        if np.ptp(weight := crowd.gold_weight[audited]) > 1e-9:  # It was drawn at several rates.
            log_likelihood = pm.logp(pm.Categorical.dist(truth), gold)
            pm.Potential("gold_design", pm.Data("gold_excess", weight - 1) * log_likelihood)
    if (chosen := np.flatnonzero(crowd.chosen)).size:
        votes = _vote_data("chosen", structure.votes.of(chosen))
        _observe_chosen(
            parameters, rows, votes, pm.Data("chosen_class", crowd.gold[chosen]), places(crowd)
        )

    own, votes = of_tasks(
        "sampled", np.arange(0, len(crowd.tasks), len(crowd.tasks) // SAMPLED_TASKS + 1)
    )
    shares = posterior(GRAPHS, pt.atleast_2d(own.level + class_shifts(GRAPHS, own, rows, votes)))[1]
    pm.Deterministic("prevalence", shares.mean(axis=0), dims="true_class")


def _observe_chosen(
    parameters: CrowdParameters, rows: VoterRows, votes: Ballots, gold: Any, places: int
) -> None:
    """Add the votes on tasks that were chosen to have gold, given that gold.

    They may be any amount easier or harder than the rest, and mislead more or less often. So they
    show who is better than whom, and which way round the classes are, but not how good anyone is.
    """
    usual = pt.sqrt(pt.mean(pt.var(parameters.drift, axis=2)))
    ambiguous, misled = pm.Beta("chosen_ambiguous", 1, 6), pm.Beta("chosen_misleading", 1, 6)
    own = parameters._replace(
        ease=pm.LogNormal("chosen_skill", 0.4, 1) / usual * np.array([0.0, 1.0]),
        log_mass=pt.log(pt.stack([ambiguous, 1 - ambiguous] * places) / places),
    )
    same = pt.eq(gold[:, None], pt.arange(size("true_class")))
    p = pt.where(same, 1 - misled, misled / (size("true_class") - 1))
    _observe_votes("chosen_votes", own, rows, votes, pt.log(p))


def _vote_data(prefix: str, votes: Ballots) -> Ballots:
    data = [large_data(name, x) for name, x in named_arrays(prefix, votes).items()]
    own = len(Ballots._fields) - 1
    return Ballots._make([*data[:own], Sources(*data[own:]) if data[own:] else None])


def _observe_votes(
    name: str, parameters: CrowdParameters, rows: VoterRows, votes: Ballots, logit_p: Any
) -> None:
    drift, bias, ease, follow = voting(GRAPHS, parameters, rows)
    Votes(
        name,
        drift,
        bias,
        task=votes.task,
        worker=votes.row,
        logit_p=logit_p,
        ease=ease,
        ease_p=pt.exp(parameters.log_mass),
        weight=votes.weight,
        sources=votes.sources,
        logit_follow=follow,
        observed=votes.label,
    )
