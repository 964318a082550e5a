import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ddcrowd as dd
from ddcrowd.fitting.stages import Run
from tests.ddcrowd.helpers import HASTY, accuracy, log_loss, untimed, votes


def test_recovers_labels_workers_and_the_boundary(crowd, crowd_fit):
    error = ((crowd_fit.workers[crowd.workers.columns] - crowd.workers) ** 2).mean()
    new = dd.simulate(2000, 1, random_seed=5)
    assert crowd_fit.converged
    assert accuracy(crowd_fit, crowd.truth) >= 0.99
    assert (error < pd.Series({"accuracy": 0.0025, "drift": 0.005, "diffusion": 0.005})).all()
    assert crowd_fit.annotators["non_decision"].mean() == pytest.approx(0.3, abs=0.04)
    assert (crowd_fit.predict(new.features) == new.truth).mean() > 0.97
    assert not crowd_fit.workers["misfit"].any()
    assert crowd_fit.suspects().empty


def test_intervals_cover_nine_truths_in_ten():
    held = []
    for seed in range(12):
        crowd = dd.simulate(random_seed=seed)
        found, truth = dd.fit_crowd(crowd.labels).workers, crowd.workers
        held.append([truth[x].between(found[f"{x}_low"], found[f"{x}_high"]).mean() for x in truth])
    # 240 intervals each, so a standard error of 0.02.
    np.testing.assert_allclose(np.mean(held, axis=0), 0.9, atol=0.06)


def test_neither_row_order_nor_the_callers_table_changes(crowd):
    shuffled = crowd.labels.sample(frac=1, random_state=0)
    before = shuffled.copy()
    pd.testing.assert_frame_equal(
        dd.fit_crowd(shuffled, **HASTY).workers, dd.fit_crowd(crowd.labels, **HASTY).workers
    )
    pd.testing.assert_frame_equal(shuffled, before)


def test_twenty_agreeing_votes_are_not_certainty():
    fit = dd.fit_crowd(votes(*[(t, w, t % 2) for t in range(30) for w in range(20)]))
    assert fit.tasks["probability"].between(0.97, 0.995).all()


def test_gold_of_one_class_does_not_make_that_class_common():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.arange(600) < 60).astype(int)
    rows = [(t, w, truth[t] ^ (rng.random() < 0.2)) for t in range(600) for w in range(3)]
    fit = dd.fit_crowd(votes(*rows), gold=truth[:50])
    # The vote calls a tenth of the negatives positive, and unanimous votes under a hundredth.
    assert fit.labels[60:].mean() < 0.02


@pytest.mark.parametrize(
    "labels",
    [
        votes(("t", "w", "yes"), ("u", "w", "yes")),
        votes((1, "a", 0), (1, "b", 0), (2, "a", 0)),
        votes((1, "a", "x"), (1, "b", "x"), (2, "a", "y"), (2, "c", "y")).astype(
            {"label": pd.CategoricalDtype(["x", "never", "y"])}
        ),
    ],
)
def test_tiny_tables_and_classes_never_chosen(labels):
    fit = dd.fit_crowd(labels.assign(rt=np.arange(1.0, len(labels) + 1)))
    assert fit.labels.tolist() == labels.groupby("task")["label"].first().tolist()
    assert np.isfinite(fit.workers.astype(float)).all(axis=None)
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1)


def test_repeats_weigh_no_more_than_one_vote(crowd, plain_fit):
    labels = untimed(crowd)
    repeated = pd.concat([labels, *[labels[labels["worker"] == 0]] * 30])
    np.testing.assert_allclose(
        dd.fit_crowd(repeated).probabilities, plain_fit.probabilities, atol=0.02
    )


def test_a_fit_that_is_cut_short_says_so(crowd):
    fit = dd.fit_crowd(untimed(crowd), max_steps=10)
    assert not fit.converged
    assert "did not converge" in repr(fit)


def test_unknown_method_and_stage(crowd):
    with pytest.raises(ValueError, match="'wiener', 'regularised'"):
        dd.fit_crowd(crowd.labels, method="magic")
    with pytest.raises(ValueError, match="and times"):
        dd.build_model(untimed(crowd), stage="diffusion")


@pytest.mark.parametrize(
    ("name", "documented", "dawid_skene"),
    [  # Accuracy and log loss: in docs/results.md, and of crowd-kit 1.4.2.
        ("blast_accuracy", (0.962, 0.145), (0.9391, 0.4659)),
        ("rte_3", (0.858, 0.332), (0.8462, 0.9047)),
        ("zencrowd_us", (0.905, 0.278), (0.8294, 0.7011)),
        ("weather_amt", (0.863, 0.524), (0.8400, 2.0188)),
    ],
)
def test_real_crowds_beat_dawid_skene_as_documented(shared_data, name, documented, dawid_skene):
    labels = pd.read_csv(shared_data / "crowd" / name / "labels.csv")[["task", "worker", "label"]]
    truth = pd.read_csv(shared_data / "crowd" / name / "truth.csv", index_col="task")["label"]
    fit = dd.fit_crowd(labels)
    found = (fit.labels[truth.index] == truth).mean(), log_loss(fit.probabilities, truth)
    assert fit.converged
    assert found[0] > dawid_skene[0] and found[1] < dawid_skene[1]
    assert found == pytest.approx(documented, abs=0.008)  # Seeds differ by up to half of that.


def test_a_fit_loads_no_library_that_it_does_not_need_and_runs_no_c_compiler():
    code = """if True:
        import sys, ddcrowd as dd
        crowd = dd.simulate(40, 4, random_seed=0)
        print(dd.fit_crowd(crowd.labels, crowd.features, max_steps=1))
        heavy = {"arviz", "matplotlib", "sklearn", "scipy.stats", "lazylinker_ext"}
        print(heavy & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


@pytest.mark.parametrize("most", [1, 10, 250])
def test_no_stage_takes_more_than_max_steps(crowd, most):
    fit = dd.fit_crowd(crowd.labels, max_steps=most)
    assert fit.diagnostics["steps"].between(0.7 * most, most).all() and not fit.converged


def test_a_fit_keeps_to_one_thread_and_gives_the_others_back(monkeypatch):
    def counts():
        return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}

    if not counts():
        pytest.skip("this BLAS does not show its threads")
    seen = []
    monkeypatch.setattr(Run, "_step", lambda _: seen.append(None if seen else counts()))
    with threadpool_limits(2):
        dd.fit_crowd(dd.simulate(40, 4, random_seed=0).labels.drop(columns="rt"))
        assert seen[0] == {1} and counts() == {2}
