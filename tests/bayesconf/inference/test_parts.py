import numpy as np
import pytest

from bayesconf.inference.parts import Peak


def test_the_gain_from_separate_means_has_its_closed_form():
    rng = np.random.default_rng(0)
    parts = [rng.normal(mean, 1, (count, 2)) for mean, count in [(0, 30), (0.8, 70)]]

    def terms(data):
        return lambda x: np.stack([0 * x[:, 0], -0.5 * ((data - x[:, None]) ** 2).sum(axis=(1, 2))])

    pooled = np.vstack(parts)
    peak = Peak(terms(pooled), rng.normal(0.5, 0.1, (500, 2)))
    between = sum(len(x) * ((x.mean(axis=0) - pooled.mean(axis=0)) ** 2).sum() for x in parts)
    gain = peak.gain([(terms(x), len(x) / 100) for x in parts])
    assert gain == pytest.approx(between / 2 - 1, abs=0.05)
