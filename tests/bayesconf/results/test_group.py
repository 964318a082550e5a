from dataclasses import replace

import numpy as np
import pytest

import bayesconf as bc


@pytest.mark.filterwarnings("error")
def test_parameters_summarise_each_posterior(group):
    draws = group.subjects["007"].idata["max"].posterior["sigma"].to_numpy()
    expected = [draws.mean(), *np.quantile(draws, [0.05, 0.95])]
    assert group.parameters.loc["007", "max", "sigma"].tolist() == pytest.approx(expected)
    assert group.parameters.loc["007", "max"].columns.tolist() == ["mean", "lower", "upper"]


def test_a_twin_stands_in_where_only_some_designs_make_it_one(masking):
    table = masking.by_observer("log_evidence")
    assert "wev" not in masking.subjects[2].idata and table.shape == (2, 11)
    assert table.loc[2, "wev"] == table.loc[2, "gn"] and table.loc[1, "wev"] > table.loc[1, "gn"]
    assert masking.comparison.members["chosen evidence"] == ["max", "weighted"]


def test_people_who_hold_one_key_do_not_name_the_winner(tmp_path):
    trials = bc.simulate("difference", subjects=12, trials=160, levels=4)
    trials["subject"] = "id-" + trials["subject"].astype(str)
    trials.loc[trials["subject"] != "id-9", "choice"] = 1
    group = bc.fit_group(trials, ["difference", "max"], tolerance=0.2, n_jobs=1)
    assert group.comparison.winner == "max"
    assert group.conclusion.startswith("The answer depends on 11 subjects")
    assert "do not rely on" in group.subjects["id-1"].conclusion
    assert "id-1" not in group.report(tmp_path / "group.html", pseudonyms=True).read_text()
    held = replace(group, subjects={x: y for x, y in group.subjects.items() if x != "id-9"})
    assert held.conclusion.startswith("No observer can be named")
