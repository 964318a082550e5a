import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from bayesconf._shared.interface import waiting


def test_has_crowd_kits_interface(crowd, plain_fit):
    labels = crowd.labels.drop(columns="rt")
    model = dd.DriftDiffusion()
    assert model.fit(labels) is model
    assert (model.labels_ == crowd.truth).mean() > 0.95
    pd.testing.assert_frame_equal(model.probas_, plain_fit.probabilities)
    assert model.fit_predict(labels, true_labels=1 - crowd.truth[:1])[0] != crowd.truth[0]
    assert model.fit_predict_proba(labels).idxmax(axis=1).equals(model.labels_)


def test_takes_dawid_skenes_arguments_and_has_its_attributes(crowd):
    labels = crowd.labels.drop(columns="rt").assign(status="rejected")
    model = dd.DriftDiffusion(10, tol=1e-3).fit(labels, initial_error=None)
    assert model.errors_.index.names == ["worker", "label"]
    np.testing.assert_allclose(model.errors_.groupby("worker").sum(), 1)
    assert model.errors_.loc[(3, 0), 1] == model.result_.confusion.loc[(3, 1), 0]
    assert model.priors_.name == "prior"
    np.testing.assert_allclose(model.priors_, model.probas_.mean())
    assert model.loss_history_[-1] > model.loss_history_[0]
    assert dd.DriftDiffusion(n_iter=5).fit_predict(labels[:0]).empty


@pytest.mark.parametrize("classes", [["A", "a"], ["NA", "none"], [-1, 1]])
def test_every_distinct_label_is_a_class(crowd, classes):
    names = pd.Series(classes)
    labels = crowd.labels.drop(columns="rt").assign(label=lambda x: x["label"].map(names))
    truth = crowd.truth.map(names)
    found = dd.DriftDiffusion().fit_predict(labels, truth[:20])
    assert (found == truth).mean() > 0.95
    assert (found == truth)[:20].all()


def test_true_and_false_are_classes_and_tasks_come_as_dawid_skene_has_them(crowd):
    labels = crowd.labels.drop(columns="rt").astype({"label": bool}).sample(frac=1, random_state=0)
    model = dd.DriftDiffusion().fit(labels)
    assert model.labels_.dtype == bool and model.labels_.eq(crowd.truth).mean() > 0.95
    assert model.labels_.index.tolist() == labels["task"].unique().tolist()
    assert model.errors_.columns.tolist() == [False, True]


def test_a_start_that_cannot_be_honoured_is_refused(crowd):
    with pytest.raises(ValueError, match="cannot use initial_error="):
        dd.DriftDiffusion().fit_predict(crowd.labels, initial_error=pd.DataFrame())
    with pytest.raises(ValueError, match="initial_error_strategy="):
        dd.DriftDiffusion(initial_error_strategy="assign").fit(crowd.labels)


@pytest.mark.parametrize("progressbar", [True, False])
def test_without_a_progressbar_not_even_the_reading_is_shown(crowd, monkeypatch, progressbar):
    screens = []
    monkeypatch.setattr(waiting, "_screen", lambda: screens.append("opened"))
    dd.DriftDiffusion(progressbar=progressbar).fit(crowd.labels.drop(columns="rt"))
    assert bool(screens) == progressbar
