import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

import bayesconf as bc

PAPERS = {"transducer": "linear", "covariates": None}


@pytest.fixture(scope="module")
def known_evidence(reference):
    return pd.read_csv(reference / "evidence.csv", index_col=["subject", "observer"])


@pytest.mark.parametrize("subject", [1, 2, 3, 5, 23, 26])
def test_real_people_have_the_reference_evidence(bang, known_evidence, subject):
    fit = bc.fit_subject(bang[bang["subject"] == subject], "paper", **PAPERS)
    known = known_evidence.loc[subject]
    assert (fit.evidence["log_evidence"] - known["log_evidence"]).abs().max() < 0.06
    assert fit.evidence["standard_error"].max() <= 0.02
    for name, tree in fit.idata.items():
        assert float(tree.posterior["sigma"].mean()) == pytest.approx(
            known["sigma_mean"][name], 0.02
        )


def test_simulation_reaches_the_reference_evidence(bang, known_evidence):
    trials = bang[bang["subject"] == 5]
    row = bc.fit_subject(trials, "difference", likelihood="simulation", **PAPERS)
    row = row.evidence.iloc[0]
    assert abs(row["log_evidence"] - known_evidence["log_evidence"][5, "difference"]) < 0.07
    assert row["standard_error"] <= 0.1


@pytest.mark.filterwarnings("ignore:The evidence")
def test_the_papers_proposal_agrees_within_its_larger_error():
    trials = bc.simulate("max", trials=120, levels=3)
    paper, ours = (
        bc.fit_subject(trials, "max", transducer="linear", proposal=x).evidence.iloc[0]
        for x in ("paper", "adaptive")
    )
    error = np.hypot(paper["standard_error"], ours["standard_error"])
    assert abs(paper["log_evidence"] - ours["log_evidence"]) < 4 * error < 0.3


def test_the_unit_of_strength_and_the_order_of_rows_change_nothing(study, fit):
    trials = study[study["subject"] == "007"].iloc[::-1]
    again = bc.fit_subject(trials.assign(strength=1000 * trials["strength"]), "paper")
    pd.testing.assert_frame_equal(again.evidence, fit.evidence, atol=1e-3)


def test_the_evidence_is_the_mean_likelihood_under_the_papers_prior():
    """Plain Monte Carlo for a Difference observer with one strength, apart from the package."""
    trials = bc.simulate("difference", trials=24, strengths=[0.05], levels=2)
    rng, count = np.random.default_rng(0), 200_000
    mean = 0.05 / rng.gamma(2, 0.05 / 3, (count, 1))
    lapse, p = 10 ** rng.uniform(-3, -1, (count, 1)), rng.dirichlet(np.ones(4), count)
    low, high = -mean - 8 + np.zeros(3), mean + 8 + np.zeros(3)
    for _ in range(25):  # Bisect for the edges between the signed confidences -2, -1, 1 and 2.
        edges = (low + high) / 2
        under = ndtr(edges - mean) + ndtr(edges + mean) < 2 * np.cumsum(p, axis=1)[:, :3]
        low, high = np.where(under, edges, low), np.where(under, high, edges)
    cell = np.where(trials["choice"] == 1, 2 - trials["confidence"], 1 + trials["confidence"])
    likelihood = np.ones(count)
    for target, sign in ((1, -1), (2, 1)):
        cells = (1 - lapse) * np.diff(ndtr(edges - sign * mean), prepend=0, append=1) + lapse / 4
        likelihood *= cells[:, cell[trials["target"] == target]].prod(axis=1)
    ours = bc.fit_subject(trials, "difference", tolerance=0.01).evidence.iloc[0]
    error = np.hypot(stats.sem(likelihood) / likelihood.mean(), ours["standard_error"])
    assert abs(ours["log_evidence"] - np.log(likelihood.mean())) < 3 * error < 0.1
