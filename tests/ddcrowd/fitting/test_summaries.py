import numpy as np

import ddcrowd as dd
from tests.ddcrowd.helpers import accuracy, untimed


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
