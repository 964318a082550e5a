"""The first stage's draws, and what needs many of them: the audit on gold, and the prevalence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pymc as pm
from scipy.special import expit, logit

from ddcrowd.fitting.explanations import Explanation, votings
from ddcrowd.fitting.stages import Draws, Run
from ddcrowd.voting import Ballots, Voting

# This many draws judge the gold and a sample of this many other tasks. That gives an interval's
# ends to about a tenth of its width.
JUDGING_DRAWS, SAMPLED_TASKS = 200, 200
# With more gold than this, leaving one task out changes nothing that could be seen.
AUDITED_TASKS = 1000
# Past this many cells, the workers' own confusions are too many to keep draws of.
KEPT_CONFUSIONS = 5000


@dataclass(frozen=True)
class Drawn:
    """Draws from the mixture of explanations, in the order of their weights.

    Attributes
    ----------
    held_out : (gold task, class)
        Each gold task's probabilities, given all the other gold but not its own.
    shares : (draw, class)
        The share of the tasks in each class.
    """

    draws: Draws
    held_out: np.ndarray
    shares: np.ndarray


def draw(run: Run, votes: Ballots, explanations: Sequence[Explanation]) -> Drawn:
    """Draw from each explanation in proportion to its weight."""
    ends = np.round(run.draws * np.cumsum([x.weight for x in explanations])).astype(int)
    parts = [
        _draw_one(run, votes, explanation, count)
        for explanation, count in zip(explanations, np.diff(ends, prepend=0), strict=True)
    ]
    gold = run.crowd.gold[run.crowd.gold >= 0]
    # Without a task's gold, an explanation's weight is divided by the probability that it gave it.
    weights = np.array(
        [
            x.weight / part.held_out[np.arange(gold.size), gold]
            for x, part in zip(explanations, parts, strict=True)
        ]
    )
    held_out = np.einsum("eg,egk->gk", weights / weights.sum(axis=0), [x.held_out for x in parts])
    draws = {name: np.concatenate([x.draws[name] for x in parts]) for name in parts[0].draws}
    return Drawn(draws, held_out, np.concatenate([x.shares for x in parts]))


def _draw_one(run: Run, votes: Ballots, explanation: Explanation, count: int) -> Drawn:
    crowd, truth, model = run.crowd, explanation.verdict.truth, explanation.posterior.target.model
    known, rest = np.flatnonzero(crowd.gold >= 0), np.flatnonzero(crowd.gold < 0)
    sample, pieces, judged = run.rng.permutation(rest)[:SAMPLED_TASKS], [], list[np.ndarray]()
    for batch in explanation.posterior.widened(run.rng).batches(count, run.rng):
        judged += _judge(islice(votings(batch), JUDGING_DRAWS - len(judged)), votes, sample)
        pieces.append({name: x for name, x in batch.items() if _is_kept(name, x, model)})
    draws = {name: np.concatenate([x[name] for x in pieces]) for name in pieces[0]}
    shortfall = explanation.shortfall[np.arange(count) % len(explanation.shortfall)]
    draws["accuracy"] = expit(logit(draws["accuracy"]) + shortfall)

    # Each class's count: what is known, what is expected of the rest, how that varies with the
    # parameters, and how it varies by chance given them.
    expected = np.bincount(crowd.gold[known], minlength=truth.shape[1]) + truth[rest].sum(axis=0)
    sums = np.sum(judged, axis=1) * rest.size / max(sample.size, 1)
    chance = np.sqrt(np.sum(truth[rest] * (1 - truth[rest]), axis=0))
    counts = expected + (sums - sums.mean(axis=0))[np.arange(count) % len(sums)]
    counts += chance * run.rng.standard_normal(counts.shape)

    held_out = truth[known]
    if 0 < known.size <= AUDITED_TASKS:
        batches = explanation.posterior.batches(JUDGING_DRAWS, run.rng, mirrored=True)
        on_gold = _judge(chain.from_iterable(map(votings, batches)), votes, known)
        held_out = _leave_one_out(np.array(on_gold), crowd.gold[known])
    return Drawn(draws, held_out.clip(1e-12), np.clip(counts / len(truth), 0, 1))


def _judge(ways: Iterable[Voting], votes: Ballots, tasks: np.ndarray) -> list[np.ndarray]:
    """Return some tasks' probabilities under each way of voting."""
    some = votes.of(tasks)
    return [x._replace(prior=x.prior[tasks % len(x.prior)]).judge(some).truth for x in ways]


def _is_kept(name: str, values: np.ndarray, model: pm.Model) -> bool:
    large = values[0].size > KEPT_CONFUSIONS and name == "own_confusion"
    return name in model and not large


def _leave_one_out(truth: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Reweight draws of (task, class) so that each task's own gold is taken back out.

    The weights are truncated at the root of the number of draws times their mean (Ionides 2008).
    """
    weights = 1 / truth[:, np.arange(gold.size), gold].clip(1e-12)
    weights = np.minimum(weights, np.sqrt(len(truth)) * weights.mean(axis=0))
    return np.einsum("dg,dgk->gk", weights / weights.sum(axis=0), truth)
