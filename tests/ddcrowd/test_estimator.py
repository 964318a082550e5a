import pandas as pd

import ddcrowd as dd


def test_has_crowd_kits_interface(crowd):
    labels = crowd.labels.drop(columns="rt")
    model = dd.DriftDiffusion()
    assert model.fit(labels) is model
    assert (model.labels_ == crowd.truth).mean() > 0.95
    pd.testing.assert_frame_equal(model.probas_, dd.fit_crowd(labels).probabilities)
    assert model.fit_predict(labels, true_labels=1 - crowd.truth[:1])[0] != crowd.truth[0]
    assert model.fit_predict_proba(labels).idxmax(axis=1).equals(model.labels_)
