import numpy as np
import pandas as pd

import ddcrowd as dd
from ddcrowd.fitting import assembly
from tests.ddcrowd.helpers import untimed


def test_too_many_draws_are_thinned_in_idata_and_change_no_table(crowd, plain_fit, monkeypatch):
    whole = plain_fit.idata["posterior"].to_dataset()
    monkeypatch.setattr(assembly, "KEPT_NUMBERS", sum(x.size for x in whole.values()) // 10)
    fit = dd.fit_crowd(untimed(crowd))
    kept = fit.idata["posterior"]["accuracy"]
    assert (kept.sizes["draw"], kept.dtype) == (whole.sizes["draw"] // 10, np.float32)
    np.testing.assert_allclose(kept[0, [0, -1]], whole["accuracy"][0, [0, -1]], rtol=1e-6)
    pd.testing.assert_frame_equal(fit.workers, plain_fit.workers)
