"""A small fit of each kind, printed, saved and reopened. `.ci/install lowest` runs it."""

import tempfile
from pathlib import Path

import bayesconf as bc
import ddcrowd as dd


def fits():
    trials = bc.simulate("bayes", subjects=4, trials=150)
    yield bc, bc.fit_subject(trials.query("subject == 1"))
    yield bc, bc.fit_group(trials, ["difference", "max"], n_jobs=1)
    yield bc, bc.fit_population(trials, draws=100, n_jobs=1)
    yield bc, bc.fit_subject(bc.simulate("2dsd", trials=150, post_decision=0.5), ["2dsd"])
    short = {"max_steps": 60, "gold_sample": "random"}
    for classes, ordered in [(2, False), (3, False), (4, True)]:
        crowd = dd.simulate(80, 4, n_classes=classes, ordered=ordered, random_seed=0)
        fit = dd.fit_crowd(crowd.labels, crowd.features, crowd.truth[:40], **short)
        fit.differences(crowd.truth.index.to_series() % 2)
        yield dd, fit
    yield dd, dd.fit_crowd(crowd.labels, judges=[0], **short)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for package, fit in fits():
            fit.save(path := Path(folder) / "fit.nc")
            assert str(package.load(path)) == str(fit)
