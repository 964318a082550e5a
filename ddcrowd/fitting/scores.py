"""One set of votes on pairs, fitted: ADVI for all parameters, and then the scores' joint draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit

from bayesconf._shared.graphs.density import model_data
from ddcrowd.data.pairs import Pairs, signed_rows
from ddcrowd.inference.posterior import Draws, Target
from ddcrowd.kernels.linear import deviations
from ddcrowd.kernels.pairs import outcome_logp, outcome_table
from ddcrowd.models.pairs import BY_VOTE, EFFECT_SD, WEIGHT_SD, Guides, pairs_model

#: A step of ADVI sees at most about this many votes.
BATCH = 25_000
#: There are this many draws, or for many items about so many numbers, but at least the last.
DRAWS, NUMBERS, FEWEST_DRAWS = 2_000, 1_000_000, 400
#: The start takes this many of Newton's steps toward Bradley and Terry's scores.
NEWTON_STEPS = 5
#: Votes show how prompts differ only if they share cells by over this, for each unit of weight.
LEAST_REPEATS = 0.01


@dataclass(frozen=True)
class Fitted:
    """Draws of the model's variables, with what they say of each vote."""

    draws: Draws
    converged: bool
    elbo: np.ndarray
    #: The left item's share of each win, less its expected share.
    residuals: np.ndarray
    #: The SD of an item's score between prompts, and the information on the scores.
    prompt_sd: float
    information: sparse.csr_array


def fit_scores(
    pairs: Pairs, guides: Guides | None, rng: np.random.Generator, max_steps: int
) -> Fitted:
    """Fit the model of some votes."""
    model, watched = pairs_model(pairs, guides)
    data, count = model_data(model), -(-len(pairs.left) // BATCH)
    parts = np.array_split(rng.permutation(len(pairs.left)), count)
    batches = [{x: data[x][np.sort(rows)] for x in BY_VOTE if x in data} for rows in parts]
    for batch in batches if "counted" in data else ():  # ADVI scales only the outcomes up.
        batch["counted"] *= count
    target = Target(model, "item", watched, batches, built_in=True)
    scores = _start(pairs) if guides is None else guides.scores.mean(axis=1)
    start = {rv.name: 0.3 * rv.name.endswith(("_sd", "spread")) for rv in model.free_RVs}
    start |= {"scores": scores, "weights": data.get("even", 0), "cue_sd": 1.0, "trust": 1.0}
    start |= {"spread": max(scores.std(), 0.3)}
    posterior = target.fit(rng, start, max_steps=max_steps)
    size = max(len(pairs.items), len(pairs.workers))
    draws = posterior.draws(2 * (int(np.clip(NUMBERS // size, FEWEST_DRAWS, DRAWS)) // 2), rng)
    means = {name: x.mean(axis=0) for name, x in draws.items()}

    at_mean = target.evaluate(posterior.approximation.mean[None], True)
    gain, odds = (np.array(at_mean[x][0]) for x in ("gain", "odds"))
    ties = means["tying"][pairs.worker], np.full(len(odds), means["peak"])
    weights, gradients = outcome_table(odds, *ties)[1], outcome_logp(pairs.outcome, odds, *ties)[1]
    columns = {"scores": sparse.diags_array(gain) @ pairs.incidence}
    columns |= {"side": np.ones((len(odds), 1))} if "side" in means else {}
    columns |= {"slopes": pairs.features} if pairs.controls else {}
    columns |= (
        {} if guides is None else {"weights": sparse.csr_array((len(odds), len(means["weights"])))}
    )
    design = sparse.hstack([sparse.csr_array(x) for x in columns.values()], "csr")
    prior = _prior_root(design.shape[1], guides, means)
    information = design.T @ (sparse.diags_array(weights) @ design) + prior.T @ prior
    variance, noises = _noise_roots(pairs, design, gain, weights, gradients)
    moves = deviations(information, [*noises, prior], len(draws["scores"]), rng)

    ends = np.cumsum([x.shape[1] for x in columns.values()])[:-1]
    own = zip(columns, np.split(moves, ends, axis=1), strict=True)
    joint = {x: means[x] + move.reshape(draws[x].shape) for x, move in own}
    if "side" in joint:
        joint["liking"] = draws["liking"] + (joint["side"] - draws["side"])[:, None]
    found, items = posterior.approximation, slice(len(pairs.items))
    residuals, information = pairs.outcome / 2 - expit(odds), information.tocsr()[items, items]
    return Fitted(draws | joint, found.converged, found.elbo, residuals, variance**0.5, information)


def _start(pairs: Pairs) -> np.ndarray:
    """Return about the mode under a standard normal prior, which ADVI's own steps find slowly."""
    size = len(pairs.items)
    kinds, kind = np.unique(pairs.left * size + pairs.right, return_inverse=True)
    rows, scores = signed_rows(*np.divmod(kinds, size), size), np.zeros(size)
    votes, wins = np.bincount(kind), np.bincount(kind, pairs.outcome / 2)
    for _ in range(NEWTON_STEPS):
        p = expit(rows @ scores)
        curvature = rows.T @ sparse.diags_array(votes * p * (1 - p)) @ rows + sparse.eye_array(size)
        scores += cg(curvature, rows.T @ (wins - votes * p) - scores, rtol=1e-4)[0]
    return scores


def _prior_root(size: int, guides: Guides | None, means: Draws) -> sparse.sparray:
    """Return the rows whose squares make the prior's curvature: the items', and then the rest."""
    precision = means["precision"]
    rest = np.full(size - len(precision), 1 / EFFECT_SD)
    if guides is None:
        return sparse.diags_array(np.r_[np.sqrt(precision), rest])
    judges = guides.scores.shape[1]
    rest[-judges:] = judges / WEIGHT_SD
    root = sparse.eye_array(size, format="lil")
    root[: len(precision), -judges:] = -guides.scores
    root[-judges:, -judges:] = np.linalg.inv(np.linalg.cholesky(1 + np.eye(judges)))
    return sparse.diags_array(np.r_[np.sqrt(precision), rest]) @ root.tocsr()


def _noise_roots(
    pairs: Pairs,
    design: sparse.csr_array,
    gain: np.ndarray,
    weights: np.ndarray,
    gradients: np.ndarray,
) -> tuple[float, list[sparse.sparray]]:
    """Return the variance of an item's score between prompts, and roots of the gradient's.

    A *cell* is one item on one prompt. Where that suits the item, its votes' residuals go together.
    The variance is what gives the cells' summed residuals their observed squares, on average.
    """
    prompted, size = np.flatnonzero(pairs.prompt >= 0), len(pairs.items)
    keys = (
        np.tile(pairs.prompt[prompted], 2) * size
        + np.r_[pairs.left[prompted], pairs.right[prompted]]
    )
    cell, distinct = pd.factorize(keys)
    item = distinct % size
    # What an item has on its only prompt is part of its score, and a lone vote's is in its weight.
    apart = sparse.diags_array(1.0 * ((np.bincount(item)[item] > 1) & (np.bincount(cell) > 1)))
    first, second = cell.reshape(2, -1)
    cells = sparse.diags_array(gain[prompted]) @ signed_rows(first, second, len(item)) @ apart
    weighted, squares = sparse.diags_array(weights[prompted]) @ cells, cells.power(2)
    curvature, own = cells.T @ weighted, squares.T @ weights[prompted]
    left = 1 - own / np.maximum(np.bincount(item, own)[item], 1e-300)  # The fit took the rest.
    # A vote's own variance is all in its weight already, so only pairs of votes count.
    alone = weighted.power(2).sum(axis=1)
    expected = left @ (curvature.power(2).sum(axis=1) - squares.T @ alone)
    observed = ((cells.T @ gradients[prompted]) ** 2).sum() - left @ (
        squares.T @ gradients[prompted] ** 2
    )
    variance = max(observed / expected, 0.0) if expected > LEAST_REPEATS * own.sum() else 0.0
    independent = weights.copy()
    independent[prompted] = (weights[prompted] - variance * alone).clip(0)
    shared = variance**0.5 * weighted.T @ design[prompted]
    return variance, [sparse.diags_array(np.sqrt(independent)) @ design, shared]
