from dataclasses import replace

import numpy as np
import pandas as pd

import ddcrowd as dd
from ddcrowd.results.scoring import Scorer
from tests.ddcrowd.helpers import HASTY, untimed


def test_a_file_holds_errors_by_class_and_then_answer_and_scores_as_the_fit_did():
    next_class = np.roll(np.eye(3), 1, axis=1) + 0.05
    labels = untimed(dd.simulate(n_classes=3, confusion=next_class, random_seed=0))
    fit = dd.fit_crowd(labels, **HASTY)
    tree = fit.scorer.to_tree()
    errors = np.exp(tree["log_error"].to_numpy()[0, ..., 0]).mean(axis=0)
    assert (errors[[0, 1, 2], [1, 2, 0]] > 0.8).all()
    loaded = replace(fit, scorer=Scorer.from_tree(tree))
    pd.testing.assert_frame_equal(loaded.score(labels), fit.score(labels))
