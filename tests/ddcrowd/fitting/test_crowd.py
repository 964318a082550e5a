import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ddcrowd as dd
from ddcrowd.inference import functions


def untimed(crowd):
    return crowd.labels.drop(columns="rt")


def accuracy(fit, truth):
    return (fit.labels == truth[fit.labels.index]).mean()


def votes(*rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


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


@pytest.mark.parametrize("method", ["regularised", "rescaled", "svgpcr"])
def test_the_papers_methods(crowd, method):
    fit = dd.fit_crowd(crowd.labels.assign(rt=lambda x: x.rt - 0.3), crowd.features, method=method)
    new = dd.simulate(2000, 1, random_seed=5)
    error = (
        (fit.workers[["drift", "diffusion"]] - crowd.workers[["drift", "diffusion"]]) ** 2
    ).mean()
    assert fit.converged
    assert accuracy(fit, crowd.truth) >= 0.96
    assert (fit.predict(new.features) == new.truth).mean() > 0.9
    assert error.isna().all() if method == "svgpcr" else (error < 0.01).all()


def test_times_and_their_unit_change_no_label_and_rescale_the_diffusion(crowd):
    plain, timed = dd.fit_crowd(untimed(crowd)), dd.fit_crowd(crowd.labels)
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
    fit = dd.fit_crowd(crowd.labels.assign(rt=np.resize(rt, len(crowd.labels))))
    assert accuracy(fit, crowd.truth) > 0.95
    assert fit.workers["drift"].notna().all() == (len(rt) > 1)


def test_neither_row_order_nor_the_callers_table_changes(crowd):
    shuffled = crowd.labels.sample(frac=1, random_state=0)
    before = shuffled.copy()
    pd.testing.assert_frame_equal(
        dd.fit_crowd(shuffled).workers, dd.fit_crowd(crowd.labels).workers
    )
    pd.testing.assert_frame_equal(shuffled, before)


def test_a_process_prepares_each_structure_of_model_once(crowd):
    dd.fit_crowd(crowd.labels)
    before = len(functions._MADE)
    dd.fit_crowd(dd.simulate(30, 3, random_seed=0).labels)
    assert len(functions._MADE) == before


def test_difficulty_is_learned_and_vanishes_where_there_is_none():
    spreads = []
    for difficulty in (0.0, 0.7):
        crowd = dd.simulate(600, 20, difficulty=difficulty, random_seed=0)
        fit = dd.fit_crowd(untimed(crowd))
        spreads.append(float(fit.idata["posterior"]["difficulty_sd"].mean()))
    agreement = (
        crowd.truth.to_numpy() == crowd.labels["label"].to_numpy().reshape(600, 20).T
    ).mean(0)
    assert spreads[0] < 0.15
    assert spreads[1] == pytest.approx(0.7, abs=0.12)
    assert np.corrcoef(fit.tasks["difficulty"], agreement)[0, 1] < -0.7


def test_accuracy_on_a_class_of_hard_items_is_that_on_those_items():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 4
    ease = np.exp(rng.normal(np.where(truth == 3, -1.5, 0.3), 0.5))
    right = rng.random((200, 12)) < expit(2 * ease)[:, None]
    given = (truth[:, None] + ~right * rng.integers(1, 4, right.shape)) % 4
    fit = dd.fit_crowd(pd.DataFrame(given))
    observed = [right[truth == k].mean() for k in range(4)]
    # 600 answers a class, so a standard error of at most 0.02.
    np.testing.assert_allclose(
        fit.workers.groupby("true_class")["accuracy"].mean(), observed, atol=0.05
    )


def test_twenty_agreeing_votes_are_not_certainty():
    fit = dd.fit_crowd(votes(*[(t, w, t % 2) for t in range(30) for w in range(20)]))
    assert fit.tasks["probability"].between(0.97, 0.995).all()


def test_finds_guessing_constant_and_inverted_workers_and_who_is_no_diffusion(vetting):
    fit, truth = vetting
    flags = fit.annotators[["guessing", "constant", "inverted"]]
    assert (np.diag(flags.loc[["=1+1", "<script>x</script>", r"$\oops$"]]) > 0.95).all()
    assert (flags.filter(like="honest", axis=0) < 0.01).all(axis=None)
    assert fit.workers.loc["=1+1", "misfit"].all()
    assert not fit.workers.filter(like="honest", axis=0)["misfit"].any()
    assert accuracy(fit, truth) > 0.99


def test_tasks_that_need_a_label_are_the_thinly_labelled_and_the_split(crowd):
    labels = untimed(crowd).query("task >= 10 or worker == 0")
    fit = dd.fit_crowd(labels)
    information, lead = (
        fit.tasks["information"],
        (labels.groupby("task")["label"].mean() - 0.5).abs(),
    )
    assert information[:10].min() > information[10:][lead[10:] >= 0.3].max()
    assert all(task < 10 or lead[task] <= 0.1 for task in fit.needs_labels(10).index)
    assert information.between(0, 1).all()


def test_gold_is_kept_and_overturns_a_majority_of_inverted_workers():
    crowd = dd.simulate(300, 7, drift=[[0.5]] * 2 + [[-0.5]] * 5, diffusion=0.7, random_seed=0)
    gold = crowd.truth.sample(20, random_state=0)
    with pytest.warns(UserWarning, match="worse than chance"):
        fit = dd.fit_crowd(untimed(crowd), gold=gold)
    assert accuracy(dd.fit_crowd(untimed(crowd)), crowd.truth) < 0.1
    assert accuracy(fit, crowd.truth) > 0.95
    assert (fit.tasks.loc[gold.index, "probability"] == 1).all()
    assert list(fit.suspects().index.sort_values()) == [2, 3, 4, 5, 6]


def test_gold_of_one_class_does_not_make_that_class_common():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.arange(600) < 60).astype(int)
    rows = [(t, w, truth[t] ^ (rng.random() < 0.2)) for t in range(600) for w in range(3)]
    fit = dd.fit_crowd(votes(*rows), gold=truth[:50])
    # The vote calls a tenth of the negatives positive, and unanimous votes under a hundredth.
    assert fit.labels[60:].mean() < 0.02


def test_many_classes_with_a_worker_who_confuses_two():
    crowd = dd.simulate(600, 6, n_classes=4, drift=0.4, diffusion=0.7, random_seed=0)
    names = pd.Series(["ant", "bee", "cat", "dog"])
    labels = crowd.labels.copy()
    labels.loc[(labels["worker"] == 0) & (labels["label"] == 1), "label"] = 3
    fit = dd.fit_crowd(labels.assign(label=labels["label"].map(names)))
    assert accuracy(fit, crowd.truth.map(names)) > 0.98
    np.testing.assert_allclose(fit.confusion.sum(axis=1), 1)
    assert fit.confusion.loc[(0, "bee"), "dog"] > 0.75
    assert fit.confusion.loc[(0, "cat"), "cat"] == pytest.approx(expit(0.8 / 0.49), abs=0.08)
    assert fit.workers.loc[1:, "drift"].mean() == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.8, 0.2], [0.95, 0.05], [0.8, 0.15, 0.05]])
def test_one_label_a_task_is_believed(shares):
    rng = np.random.default_rng(0)
    given = rng.choice(len(shares), 400, p=shares)
    fit = dd.fit_crowd(votes(*zip(range(400), rng.integers(8, size=400), given, strict=True)))
    assert (fit.labels == given).all()
    assert "one label" in fit.notes[0]


@pytest.mark.parametrize("drift", [[0.7, 0.0], [0.05, 0.9]])
def test_a_class_that_the_whole_crowd_often_misses_is_not_lost(drift):
    crowd = dd.simulate(500, 30, drift=drift, diffusion=0.7, labels_per_task=10, random_seed=0)
    assert accuracy(dd.fit_crowd(untimed(crowd)), crowd.truth) > 0.95


def test_a_rare_class_is_found():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.arange(1000) < 15).astype(int)
    rows = [(t, w, truth[t] ^ (rng.random() < 0.07)) for t in range(1000) for w in range(6)]
    fit = dd.fit_crowd(votes(*rows))
    assert fit.labels[:15].mean() > 0.85
    assert fit.labels[15:].mean() < 0.003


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


def test_repeats_weigh_no_more_than_one_vote(crowd):
    labels = untimed(crowd)
    repeated = pd.concat([labels, *[labels[labels["worker"] == 0]] * 30])
    np.testing.assert_allclose(
        dd.fit_crowd(repeated).probabilities, dd.fit_crowd(labels).probabilities, atol=0.02
    )


def test_features_settle_doubtful_tasks_even_among_useless_ones():
    crowd = dd.simulate(500, labels_per_task=3, random_seed=0)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 8))).assign(constant=1.0)
    alone = accuracy(dd.fit_crowd(untimed(crowd)), crowd.truth)
    assert accuracy(dd.fit_crowd(untimed(crowd), crowd.features.join(noise)), crowd.truth) > 0.97
    assert accuracy(dd.fit_crowd(untimed(crowd), noise), crowd.truth) == pytest.approx(
        alone, abs=0.02
    )
    assert alone < 0.9


def test_a_fit_that_is_cut_short_says_so(crowd):
    fit = dd.fit_crowd(untimed(crowd), max_steps=10)
    assert not fit.converged
    assert "did not converge" in repr(fit)


def test_unknown_method_and_stage(crowd):
    with pytest.raises(ValueError, match="'wiener', 'regularised'"):
        dd.fit_crowd(crowd.labels, method="magic")
    with pytest.raises(ValueError, match="and times"):
        dd.build_model(untimed(crowd), stage="diffusion")


def test_pathologists_and_novices(shared_data):
    folder = shared_data / "crowd" / "blast_accuracy"
    fit = dd.fit_crowd(folder / "labels.csv")
    assert fit.converged
    assert accuracy(fit, pd.read_csv(folder / "truth.csv", index_col="task")["label"]) >= 0.93
