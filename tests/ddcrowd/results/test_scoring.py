from dataclasses import replace

import numpy as np
import pandas as pd

import ddcrowd as dd
from ddcrowd.results.batch_shares import chance_of_a_move
from ddcrowd.results.scoring import Scorer
from tests.ddcrowd.helpers import HASTY, untimed


def test_a_saved_scorer_scores_as_the_fit_did():
    crowd = dd.simulate(300, 8, n_classes=3, blocs=[[0, 1, 2]], confidence=0.5, random_seed=0)
    fit = dd.fit_crowd(labels := untimed(crowd), gold=crowd.truth[:30], **HASTY)
    loaded = replace(fit, scorer=Scorer.from_tree(fit.scorer.to_tree()))
    pd.testing.assert_frame_equal(loaded.score(labels), fit.score(labels))
    assert (fit.score(labels) - fit.probabilities)[30:].abs().mean(axis=None) < 0.02


def test_shares_are_seldom_said_to_move_unless_they_do():
    rng = np.random.default_rng(0)

    def chance(share):
        before, now = (
            rng.multinomial(3, [x, 0.3, 0.7 - x], n) for x, n in [(0.2, 500), (share, 200)]
        )
        return chance_of_a_move(before, now)

    assert max(chance(0.2) for _ in range(200)) < 0.5 < min(chance(0.4) for _ in range(200))
