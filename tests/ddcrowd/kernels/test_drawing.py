import itertools

import numpy as np
from scipy.special import log_softmax
from scipy.stats import chisquare

from ddcrowd.kernels.drawing import draw_votes
from ddcrowd.voting import Ballots, Voting


def test_patterns_of_votes_come_as_often_as_the_likelihood_says():
    rng, tasks = np.random.default_rng(0), 20_000
    errors = rng.normal(size=(4, 3, 3, 2)) - 99 * np.eye(3)[..., None]
    answering = [
        *(rng.normal(1, 1, (4, 3, 2)), rng.normal(size=(4, 3)), log_softmax(errors, axis=1)),
        *(rng.normal(size=(3, 1)), rng.normal(size=(3, 1, 3)), rng.normal(size=3)),
        *(rng.normal(size=(1, 3)), rng.normal(size=(3, 3)), np.log([0.3, 0.7])),
    ]
    truth = np.zeros((3, 2)), np.ones((3, 2, 3)), *np.zeros((3, 3))
    voting = Voting(*answering, *truth, np.array([0, -1, 0], np.int32))

    def ballots(label):
        count = len(label)
        index = (x.astype(np.int32) for x in (3 * np.arange(count + 1), np.tile(range(3), count)))
        cues = np.tile([[0.5], [-1.0], [0.2]], (count, 1))
        return Ballots(*index, np.ravel(label), np.ones(3 * count), cues)

    start, worker, _, weight, cues = ballots(np.zeros((tasks, 3)))
    chances = rng.random((tasks, 3)), rng.random((3 * tasks, 2))
    drawn = draw_votes(*answering, voting.bloc, start, worker, weight, cues, *chances)
    seen = np.bincount(drawn.reshape(-1, 3) @ [9, 3, 1], minlength=27)
    patterns = ballots(list(itertools.product(range(3), repeat=3)))
    expected = tasks * np.exp(voting.judge(patterns).log_likelihood)
    assert chisquare(seen, expected).pvalue > 0.001
    assert chisquare(seen[::-1], expected).pvalue < 1e-6
