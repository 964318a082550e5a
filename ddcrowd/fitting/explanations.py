"""The first stage's posterior, as a mixture of the explanations that the votes allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit, softmax

from ddcrowd.data.crowd import Crowd
from ddcrowd.fitting.initialisation import alike
from ddcrowd.fitting.stages import Run
from ddcrowd.inference.posterior import Draws, Posterior, joined
from ddcrowd.kernels.crowd import CrowdParameters, Verdict, judge
from ddcrowd.models.batches import vote_batches
from ddcrowd.models.parts import CrowdStructure, LabelModel
from ddcrowd.models.starts import starting_values

#: Every task is judged under as many of the draws as this budget of votes allows, or the fewest.
BUDGET, FEWEST_JUDGED = 1_000_000, 4
#: Random gold is judged under at least this many, unless it has so many tasks that leaving one out
#: changes nothing that could be seen.
AUDIT_DRAWS, AUDITED_TASKS = 200, 1000
#: An ELBO falls short of its explanation's evidence by an unknown amount. Fits of one explanation
#: from different starts differ by about this many nats, so smaller gaps decide nothing.
ELBO_ERROR = 1.5
#: Fits whose labels agree on this much of what chance would not give have found one explanation.
SAME = 0.9
#: An explanation with less weight than this is dropped.
LEAST_WEIGHT = 0.01
#: A worker's record moves their accuracy only as far as it outweighs this many labels.
POOLED_LABELS = 4
#: Past this many cells, the workers' own confusions are too many to keep draws of.
KEPT_CONFUSIONS = 5000
_WATCHED = "parameters."


@dataclass(frozen=True)
class Explanation:
    """One mode of the posterior, and what it says of the tasks.

    Attributes
    ----------
    weight : float
        Its probability, which is its share of the draws.
    states, truth : (task, class, node) and (task, class)
        Means over the draws. They are given the votes, and a task's own gold is not in them.
    held_out : (gold task, class)
        Each gold task's probabilities, given all the other gold but not its own.
    parameters : CrowdParameters
        Means over the draws.
    log_likelihood : (draw, task)
        That of each task's votes, under the first of the draws.
    """

    posterior: Posterior
    weight: float
    draws: Draws
    states: np.ndarray
    truth: np.ndarray
    held_out: np.ndarray
    parameters: CrowdParameters
    log_likelihood: np.ndarray


def explain(
    run: Run, built: LabelModel, structure: CrowdStructure, guesses: Sequence[np.ndarray]
) -> list[Explanation]:
    """Fit the one model from each guess, and return the distinct results, the likeliest first."""
    fields = built.parameters._asdict()
    watched = {_WATCHED + name: graph for name, graph in fields.items() if graph is not None}
    target = run.target(built.model, partial(vote_batches, run.crowd, structure), watched=watched)
    fits = [
        run.fit(target, starting_values(built.model, run.crowd, structure, guess))
        for guess in guesses
    ]
    weights = np.ones(1)
    if len(fits) > 1:
        fits, weights = _distinct(fits, structure, run.rng)
    pairs = np.diff(np.round(run.draws / 2 * np.cumsum(weights)).astype(int), prepend=0)
    return [_survey(run, structure, fit, 2 * count) for fit, count in zip(fits, pairs, strict=True)]


def with_gold(crowd: Crowd, probabilities: np.ndarray) -> np.ndarray:
    """Return class probabilities given the gold too."""
    known = crowd.gold[:, None]
    return np.where(known >= 0, known == np.arange(len(crowd.classes)), probabilities)


def held_out(crowd: Crowd, explanations: Sequence[Explanation]) -> np.ndarray:
    """Return the mixture's. Without a task's gold, a weight loses the chance that it gave that."""
    gold, counted = crowd.gold[crowd.gold >= 0], crowd.gold_weight[crowd.gold >= 0]
    each = np.array([x.held_out for x in explanations])
    weights = (
        np.array([[x.weight] for x in explanations])
        / each[:, np.arange(gold.size), gold] ** counted
    )
    return np.einsum("eg,egk->gk", weights / weights.sum(axis=0), each)


def _parameter_sets(draws: Draws) -> Iterator[CrowdParameters]:
    """Yield how the crowd votes under each of a batch of draws."""
    fields = {x.removeprefix(_WATCHED): draws[x] for x in draws if x.startswith(_WATCHED)}
    for values in zip(*fields.values(), strict=True):
        yield CrowdParameters(**dict(zip(fields, values, strict=True)))


def _distinct(
    fits: Sequence[Posterior], structure: CrowdStructure, rng: np.random.Generator
) -> tuple[list[Posterior], np.ndarray]:
    """Return the fits that differ, and how often each would have the most evidence on other tasks.

    Evidence alone would be sure of whichever suits the accidents of this sample, since no
    explanation is exactly right. This is the bootstrap of Huggins and Miller's (2023) BayesBag, in
    its normal approximation.
    """
    found: list[Posterior] = []
    verdicts: list[Verdict] = []
    for fit in sorted(fits, key=lambda fit: -fit.approximation.evidence):
        (parameters,) = _parameter_sets(fit.target.evaluate(fit.approximation.mean[None], True))
        verdict = judge(parameters, structure.rows, structure.votes)
        if not any(alike(verdict.truth, other.truth, SAME) for other in verdicts):
            found.append(fit)
            verdicts.append(verdict)
    by_task = np.array([x.log_likelihood - x.log_likelihood.mean() for x in verdicts])
    covariance = by_task @ by_task.T + ELBO_ERROR**2 * np.eye(len(found))
    elbos = [x.approximation.evidence for x in found]
    evidence = rng.multivariate_normal(elbos, covariance, 4000, method="eigh")
    weights = softmax(evidence, axis=1).mean(axis=0)
    kept = [x for x in np.argsort(-weights) if weights[x] >= LEAST_WEIGHT]
    return [found[x] for x in kept], weights[kept] / weights[kept].sum()


def _survey(run: Run, structure: CrowdStructure, fit: Posterior, count: int) -> Explanation:
    """Make an explanation's draws, and judge the tasks under the first of them."""
    crowd, widened = run.crowd, fit.widened(run.rng)
    judged = min(count, max(FEWEST_JUDGED, BUDGET // run.size // 2 * 2))
    audited = np.flatnonzero(crowd.audited)
    gold_votes = structure.votes.of(audited)
    watched = max(judged, min(count, AUDIT_DRAWS)) if 0 < audited.size <= AUDITED_TASKS else judged
    kept, shortfall, by_task, on_gold = [], [], [], list[np.ndarray]()
    totals: dict[str, np.ndarray] = {}
    for draws in widened.batches(count, run.rng, watched):
        kept.append({k: x for k, x in draws.items() if _worth_keeping(k, x)})
        for parameters, accuracy in zip(_parameter_sets(draws), draws["accuracy"], strict=False):
            if len(on_gold) >= judged:
                if parameters.by_features is not None:
                    parameters = parameters._replace(by_features=parameters.by_features[audited])
                on_gold.append(judge(parameters, structure.rows, gold_votes).truth)
                continue
            log_likelihood, states, truth = judge(parameters, structure.rows, structure.votes)
            by_task.append(log_likelihood.astype(np.float32))
            states = states.reshape(*truth.shape, -1)
            on_gold.append(truth[audited])
            if audited.size:
                shortfall.append(_shortfall(crowd, states, truth, accuracy))
            found = parameters._asdict() | {"states": states, "truth": truth}
            totals = {k: totals.get(k, 0) + x for k, x in found.items() if x is not None}

    draws, means = joined(kept), {name: x / judged for name, x in totals.items()}
    states, truth = means.pop("states"), means.pop("truth")
    blind = truth[crowd.gold >= 0]
    if audited.size:
        gaps = np.array(shortfall)[np.arange(count) % judged]
        draws["audited_accuracy"] = expit(logit(draws["accuracy"]) + gaps)
        blind[crowd.audited[crowd.gold >= 0]] = _leave_one_out(
            np.array(on_gold), crowd.gold[audited], crowd.gold_weight[audited]
        )
    means["log_mass"] -= np.logaddexp.reduce(means["log_mass"])
    weight, parameters = count / run.draws, CrowdParameters(**means)
    blind = blind.clip(1e-12)
    return Explanation(fit, weight, draws, states, truth, blind, parameters, np.array(by_task))


def _worth_keeping(name: str, draws: np.ndarray) -> bool:
    many = name == "own_confusion" and draws[0].size > KEPT_CONFUSIONS
    return not (many or name.startswith(_WATCHED))


def _shortfall(
    crowd: Crowd, states: np.ndarray, truth: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """Return each worker's log odds of giving the true class, less those of the apparent one."""

    def record(probabilities: np.ndarray) -> np.ndarray:
        table = crowd.confusions(probabilities)
        hits = table.diagonal(axis1=1, axis2=2) + POOLED_LABELS * expected
        return logit(np.clip(hits / (table.sum(axis=2) + POOLED_LABELS), 1e-6, 1 - 1e-6))

    return record(with_gold(crowd, truth)) - record(states.sum(axis=2))


def _leave_one_out(truth: np.ndarray, gold: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Reweight draws of (task, class) so that each task's own gold is taken back out.

    The weights are truncated at the root of the number of draws times their mean (Ionides 2008).
    """
    weights = truth[:, np.arange(gold.size), gold].clip(1e-12) ** -counted
    weights = np.minimum(weights, np.sqrt(len(truth)) * weights.mean(axis=0))
    return np.einsum("dg,dgk->gk", weights / weights.sum(axis=0), truth)
