import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, log_softmax

from ddcrowd.kernels.votes import sweep

TASK = np.array([0, 0, 0, 1, 2, 2])
WORKER = np.array([0, 1, 2, 1, 0, 2], dtype=np.int32)


def arguments(seed, n_classes, rows):
    rng = np.random.default_rng(seed)
    return [
        rng.normal(1, 2, (3, n_classes, 2)),
        log_softmax(rng.normal(size=(rows, n_classes)), axis=1),
        -rng.exponential(size=(3, n_classes, n_classes)) * (n_classes > 2),
        np.log([0.3, 0.7]),
        np.array([-1, -1, rng.integers(-1, n_classes)], dtype=np.int32),
        np.array([0, 3, 4, 6], dtype=np.int32),
        WORKER,
        rng.integers(n_classes, size=6, dtype=np.int32),
        rng.choice([0.5, 1.0], 6),
    ]


cases = st.builds(arguments, st.integers(0, 999), st.sampled_from([2, 3]), st.sampled_from([1, 3]))


@given(cases)
def test_matches_enumeration_of_every_class_and_difficulty(case):
    logit, log_prior, log_error, log_mass, gold, _, _, label, weight = case
    n_classes = logit.shape[1]
    joint = np.zeros((3, n_classes, 2))
    for z in itertools.product(range(n_classes), repeat=3):
        if gold[2] not in (-1, z[2]):
            continue
        for q in itertools.product(range(2), repeat=3):
            p = np.prod(
                [np.exp(log_prior[i % len(log_prior), z[i]] + log_mass[q[i]]) for i in range(3)]
            )
            for i, w, y, share in zip(TASK, WORKER, label, weight, strict=True):
                right = expit(logit[w, z[i], q[i]])
                p *= (right if y == z[i] else (1 - right) * np.exp(log_error[w, z[i], y])) ** share
            joint[range(3), z, q] += p
    value, *_, states = sweep(*case, True)
    assert value == pytest.approx(np.log(joint[0].sum()))
    np.testing.assert_allclose(states, joint / joint[0].sum(), atol=1e-10)


@given(cases, st.integers(0, 2))
def test_gradients_match_finite_differences(case, place):
    def value(flat):
        return sweep(*case[:place], flat.reshape(case[place].shape), *case[place + 1 :], False)[0]

    numeric = approx_fprime(case[place].ravel(), value, 1e-7)
    np.testing.assert_allclose(sweep(*case, False)[1 + place].ravel(), numeric, atol=1e-5)


def test_is_finite_when_certain_workers_disagree():
    case = arguments(0, 2, 1)
    case[0] = np.full((3, 2, 2), 900.0)
    case[7] = np.array([0, 1, 1, 0, 0, 1], dtype=np.int32)
    assert all(np.isfinite(part).all() for part in sweep(*case, True))
