"""From draws of the items' scores to tables of scores, ranks and differences."""

import numpy as np
import pandas as pd
from scipy import sparse

from bayesconf._shared.intervals import ENDS, intervals
from ddcrowd.data.pairs import Pairs


def centred(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return draws that average zero in each group, since only differences within one are known."""
    shape = len(groups), groups.max(initial=0) + 1
    members = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)), shape)
    return scores - (scores @ members)[:, groups] / np.bincount(groups)[groups]


def ranks(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each item's rank within its group, from 1 for the highest, in each draw."""
    order = np.argsort(groups * (np.ptp(scores) + 1) - scores, axis=-1)
    return np.argsort(order, axis=-1) - np.searchsorted(np.sort(groups), groups) + 1


def leaderboard(scores: np.ndarray, groups: np.ndarray, voters: Pairs) -> pd.DataFrame:
    """Return `Ranking.scores`, given `centred` draws and the votes that define them."""
    table, drawn = intervals(scores, "score"), ranks(scores, groups)
    rank = ranks(table["score"].to_numpy(), groups)
    best, worst = np.quantile(drawn, ENDS, axis=0, method="inverted_cdf")
    table = table.assign(
        rank=rank,
        rank_lower=np.minimum(best, rank),
        rank_upper=np.maximum(worst, rank),
        probability_first=(drawn == 1).mean(axis=0),
        votes=voters.votes_on,
        group=groups + 1,
        unbeaten=voters.unbeaten,
        anchored=voters.anchored(groups),
    )
    return table.set_axis(voters.items).sort_values(["group", "rank"])
