"""The parameters of a fit of formats 1 to 3, as today's scorer takes them.

Those models gave each worker log odds of a hit on each class and node, and shared out the misses.
That is a table of log probabilities, which today's likelihood takes as a drift for each state, at
an ease of 1.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, log_softmax, logit

from bayesconf._shared.files.storage import dataset_to_frame
from ddcrowd.data.ticks import queue_ticks
from ddcrowd.kernels.crowd import CrowdParameters
from ddcrowd.results.scoring import Scorer

type Arrays = dict[str, np.ndarray]

#: The odds that a reviewer's answer stands, which is about what those formats gave it.
AUTHORITY = 12.0


def old_scorer(tree: xr.DataTree, tables: Mapping[str, pd.DataFrame], version: int) -> Scorer:
    """Return the scorer of a file of this format."""
    scales = pd.DataFrame(columns=["worker", "rating", "score"], dtype=float)
    queues = pd.Index([], name="queue")
    if version == 1:
        weights, sets = np.ones(1), [_from_draws(tree.children["posterior"], tables)]
    else:
        stored = tree.children["scorer"]
        weights, scales = stored["weights"].to_numpy(), dataset_to_frame(stored.children["scales"])
        each = (stored.to_dataset().isel(explanation=e) for e in range(weights.size))
        sets = [
            {str(k).replace("lean", "bias"): x.to_numpy() for k, x in one.items()} for one in each
        ]
        if version == 3:
            queues = dataset_to_frame(stored.children["queues"]).index
    annotators = tables["annotators"]
    # A reviewer's answer stood only against other votes, and otherwise had just their skill.
    reviewer = np.broadcast_to(annotators.get("reviewer", False), len(annotators))
    authority = AUTHORITY * reviewer * np.any(annotators.get("overruled", 0))
    workers = pd.DataFrame(
        {"bloc": sets[0].get("bloc", -1), "single": False, "corrects": False},
        range(len(annotators)),
    )
    votes = tables["tasks"]["votes"].to_numpy()
    return Scorer(
        [_as_table(x, queues, authority, votes) for x in sets], weights, workers, scales, queues
    )


def _as_table(
    old: Arrays, queues: pd.Index, authority: np.ndarray, votes: np.ndarray
) -> CrowdParameters:
    """Convert one explanation of formats 2 and 3."""
    drift, level = old["drift"], old["prior"][-1]
    count, n_classes, _ = drift.shape
    hit = np.eye(n_classes)[:, None, :]

    def table(hits: np.ndarray, misses: np.ndarray | float = 0.0) -> np.ndarray:
        return (hit * hits[..., None] + (1 - hit) * misses).reshape(count, -1, n_classes)

    def for_voters(x: np.ndarray) -> np.ndarray:
        return np.concatenate([x, np.zeros((count - len(x), *x.shape[1:]))])

    # A vote for a rare class was held to be a slip less often, where tasks had few votes.
    excused = (
        old.get("doubt", 0)
        * 0.25 ** (np.median(votes) - 1)
        * old.get("rarity", np.zeros((1, n_classes)))
    )
    misses = old["log_error"].swapaxes(2, 3) - excused[-1]
    if n_classes == 2:  # The bias is then one toward an answer, which no queue's gain multiplies.
        fields = {"drift": table(drift, misses), "bias": old["bias"] / 2}
    else:
        fields = {"drift": table(drift + old["bias"][..., None], misses), "bias": 0 * old["bias"]}
    if "slope" in old and old["slope"].size:
        rated = (
            for_voters(old["slope"])[..., None] * drift + for_voters(old["tilt"][:, 0])[..., None]
        )
        fields |= {"rated_drift": table(rated), "rated_bias": 0 * old["bias"]}
    if "follow" in old:
        fields |= {
            "follow": old["follow"].reshape(authority.size, -1) * np.ones(2),
            "insight": old["insight"],
        }
    if "mix" in old and old["mix"].size:
        fields["by_worker"] = old["mix"]
    if len(queues):
        fields["by_queue"] = old["prior"][:-1] - level
        fields |= {"queue_gain": np.ones(len(queues)), "queue_bias": (excused[-1] - excused[:-1])}
    if "ticks" in old and old["ticks"].size:
        gain, shift = old["ticks"][queue_ticks(queues)].T
        fields |= {"queue_gain": gain, "queue_bias": shift[:, None] * [-0.5, 0.5]}
    # Misleading tasks also followed the minority's votes, which a link by state cannot.
    rival = old["rival"] * (1 - hit)
    odds = np.exp(old["mislead"])
    if n_classes > 2 and "credit" in old:  # The votes' authority stands in for part of that.
        authority = (
            authority + np.mean(expit(old["mislead"]) @ np.exp(old["log_mass"])) / votes.mean()
        )
        odds = 0.7 * odds
    link = hit * np.exp(excused[-1] / 2 if n_classes == 2 else 0) + odds[
        ..., None
    ] * rival / rival.sum(axis=2, keepdims=True)
    link = (link * np.exp(level + old["truth_bias"])).reshape(-1, n_classes)
    return CrowdParameters(
        ease=np.ones(1),
        log_mass=old["log_mass"],
        level=level,
        link=link,
        sway=np.array(1.0),
        authority=authority[:, None] * np.ones(n_classes),
        **fields,
    )


def _from_draws(draws: xr.DataTree, tables: Mapping[str, pd.DataFrame]) -> Arrays:
    """Return what format 2 would have stored, from format 1's posterior means."""
    means = {str(k): x.mean(["chain", "draw"]).to_numpy() for k, x in draws.data_vars.items()}
    shares = tables["probabilities"].mean().to_numpy()
    n_classes, nodes = shares.size, np.linspace(-2.75, 2.75, 12)
    errors = tables["confusion"].to_numpy().reshape(-1, n_classes, 1, n_classes)
    errors = errors * (1 - np.eye(n_classes)[:, None]) + 1e-12
    spread = means.get("difficulty_sd", 1e-9)
    ease, skill, bias = np.exp(spread * nodes), logit(means["accuracy"]), 0 * means["accuracy"]
    if "lean" in means:
        skill, bias = means["skill"][:, None] * np.ones(2), means["lean"][:, None] * [-1, 1]
    elif "preference" in means:
        liking = np.exp(means["preference"])
        others = (liking.sum(axis=1, keepdims=True) - liking) / (n_classes - 1)
        skill, bias = means["class_skill"], np.log(liking / others)
    misleading = 0.008 + expit(-3 * ease / spread) if "skill" in means else np.full(12, 1e-9)
    return {
        "drift": skill[..., None] * ease,
        "bias": bias,
        "log_error": np.log(errors / errors.sum(axis=3, keepdims=True)).swapaxes(2, 3),
        "prior": np.log(shares)[None],
        "truth_bias": -np.log(shares),
        "log_mass": log_softmax(-(nodes**2) / 2),
        "mislead": logit(misleading)[None],
        "rival": np.ones((1, 1, n_classes)),
    }
