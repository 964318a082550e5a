import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from tests.ddcrowd.helpers import accuracy


def test_times_and_their_unit_change_no_label_and_rescale_the_diffusion(crowd, plain_fit):
    plain, timed = plain_fit, dd.fit_crowd(crowd.labels)
    slow = dd.fit_crowd(crowd.labels.assign(rt=lambda x: 100 * x.rt))
    pd.testing.assert_frame_equal(plain.probabilities, timed.probabilities)
    pd.testing.assert_frame_equal(plain.probabilities, slow.probabilities)
    assert plain.workers[["drift", "diffusion"]].isna().all(axis=None)
    np.testing.assert_allclose(100 * slow.workers["drift"], timed.workers["drift"], atol=0.01)
    np.testing.assert_allclose(
        10 * slow.workers["diffusion"], timed.workers["diffusion"], rtol=0.01
    )


def test_dirty_times_leave_drift_and_diffusion_usable(crowd):
    rng = np.random.default_rng(0)
    rt = (10 * crowd.labels["rt"]).round().to_numpy(copy=True)
    for value in (0, 3000, np.nan, -1):
        rt[rng.random(rt.size) < 0.02] = value
    rt[crowd.labels["worker"] == 9] = np.nan
    fit = dd.fit_crowd(crowd.labels.assign(rt=rt))
    found = fit.workers[["drift", "diffusion"]] * [10, 10**0.5]
    assert fit.converged
    assert found.loc[9].isna().all(axis=None)
    assert (((found - crowd.workers[found.columns]) ** 2).mean() < 0.006).all()


@pytest.mark.parametrize("rt", [[0.0], [7.0], [1.0, 2.0], [0.0, 1e6], [np.nan]])
def test_times_that_say_nothing_do_not_stop_a_fit(crowd, rt):
    fit = dd.fit_crowd(crowd.labels.assign(rt=np.resize(rt, len(crowd.labels))), max_steps=200)
    assert accuracy(fit, crowd.truth) > 0.95
    assert fit.workers["drift"].notna().all() == (len(rt) > 1)
