import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd


@pytest.fixture(scope="session")
def crowd():
    return dd.simulate(non_decision=0.3, random_seed=1)


@pytest.fixture(scope="session")
def crowd_fit(crowd):
    return dd.fit_crowd(crowd.labels, crowd.features)


@pytest.fixture(scope="session")
def plain_fit(crowd):
    """The same crowd's fit without times or features."""
    return dd.fit_crowd(crowd.labels.drop(columns="rt"))


@pytest.fixture(scope="session")
def vetting():
    """Eight honest workers and three who are not, under names that are awkward to print."""
    crowd = dd.simulate(300, 11, drift=0.5, diffusion=0.7, non_decision=0.3, random_seed=2)
    labels, rng = crowd.labels.copy(), np.random.default_rng(2)
    guesser, constant, inverted = (labels["worker"] == w for w in (8, 9, 10))
    labels.loc[guesser, "label"] = rng.integers(2, size=300)
    labels.loc[guesser, "rt"] = rng.choice([0.2, 9.0], 300) + rng.uniform(0, 0.1, 300)
    labels.loc[constant, "label"] = 1
    labels.loc[inverted, "label"] = 1 - labels["label"]
    names = [*(f"honest{w}" for w in range(8)), "=1+1", "<script>x</script>", r"$\oops$"]
    classes = pd.Series(["_cat", "dog $5 or $6"])
    labels = labels.assign(
        worker=labels["worker"].map(dict(enumerate(names))), label=labels["label"].map(classes)
    )
    return dd.fit_crowd(labels, crowd.features), crowd.truth.map(classes)
