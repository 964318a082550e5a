import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit

import ddcrowd as dd
from ddcrowd.command import main
from ddcrowd.data.pairs import Pairs
from ddcrowd.fitting import scores as fitting
from ddcrowd.models.pairs import pairs_model
from ddcrowd.reading.comparisons import read_comparisons
from tests.ddcrowd.voting import bradley_terry, left_share, on_prompts, random_pairs, voted

TRUTH = np.linspace(-1.1, 1.1, 12)


def errors(table, truth, name="mean", prefix=""):
    """Return how many posterior SDs each estimate lies from the truth."""
    return np.abs(table[name] - truth) * 3.29 / (table[f"{prefix}upper"] - table[f"{prefix}lower"])


@pytest.fixture(scope="module")
def panel():
    """A judge likes the left, long answers and the item 5. Longer answers come from worse items."""
    rng = np.random.default_rng(0)
    pairs = random_pairs(rng, 12, 6_000).assign(prompt=range(6_000))
    sizes = {
        f"{x}_length": np.exp(rng.normal(-0.2 * TRUTH[pairs[x]], 0.4)) for x in ("left", "right")
    }
    longer = (sizes["left_length"] - sizes["right_length"]) / sum(sizes.values())
    pairs, longer = pairs.assign(**sizes), longer / np.sqrt(np.mean(longer**2))
    people = voted(rng, pairs[:800], TRUTH, 0.2 * longer[:800], ties=0.6)
    judge = voted(rng, pairs, TRUTH + 2.5 * (np.arange(12) == 5), 0.7 + 0.8 * longer)
    votes = pd.concat(
        [people.assign(worker=[f"ann{x}" for x in range(4)] * 200), judge.assign(worker="=gpt")]
    )
    return votes, dd.fit_pairs(votes, judges="=gpt", control="length")


def test_scores_and_intervals_are_bradley_and_terrys():
    rng = np.random.default_rng(0)
    votes = voted(rng, random_pairs(rng, 12, 8_000), TRUTH)
    scores = dd.fit_pairs(votes).scores.sort_index()
    np.testing.assert_allclose(scores["score"], bradley_terry(votes), atol=0.03)
    rows = np.eye(12)[votes["left"]] - np.eye(12)[votes["right"]]
    weights = expit(rows @ TRUTH) * expit(-rows @ TRUTH)
    sds = np.sqrt(np.linalg.pinv(rows.T * weights @ rows).diagonal())
    np.testing.assert_allclose((scores["upper"] - scores["lower"]) / 3.29, sds, rtol=0.12)


def test_ties_and_batches_keep_the_scale(monkeypatch):
    monkeypatch.setattr(fitting, "BATCH", 3_000)
    rng = np.random.default_rng(1)
    votes = voted(rng, random_pairs(rng, 12, 12_000), TRUTH, ties=1.0)
    ranking = dd.fit_pairs(votes)
    assert errors(ranking.scores.sort_index(), TRUTH, "score").max() < 3.5
    assert ranking.predict(votes)["tie"].mean() == pytest.approx(
        np.mean(votes["winner"] == "tie"), abs=0.01
    )


def test_very_many_ties_do_not_shrink_the_scale():
    rng, truth = np.random.default_rng(0), 2 * TRUTH
    ranking = dd.fit_pairs(voted(rng, random_pairs(rng, 12, 300_000), truth, ties=0.6))
    assert errors(ranking.scores.sort_index(), truth, "score").max() < 3.5


def test_a_chain_is_as_unsure_as_its_links_together():
    pairs = pd.DataFrame({"left": np.repeat(range(9), 400)}).eval("right = left + 1")
    ranking = dd.fit_pairs(voted(np.random.default_rng(0), pairs, 2.0 * np.arange(10)))
    widths = ranking.differences([1, 9], against=0).eval("upper - lower")
    assert widths[9, 0] / widths[1, 0] == pytest.approx(3, rel=0.2)
    assert list(ranking.doubts["doubt"]) == ["keeps_sides"] and ranking.effects.empty


def test_each_workers_discrimination_and_side_are_found():
    rng, gains = np.random.default_rng(2), np.array([0, 0.5, 1, 1.5, 2])
    pairs = random_pairs(rng, 12, 5_000).assign(worker=[*range(5)] * 1_000)
    sides = np.array([0.6, 0, 0, -0.4, 0])
    ranking = dd.fit_pairs(voted(rng, pairs, TRUTH, sides[pairs["worker"]], gains[pairs["worker"]]))
    assert errors(ranking.workers, gains, "discrimination", "discrimination_").max() < 3.5
    assert errors(ranking.workers, sides, "left", "left_").max() < 3.5
    assert ranking.predict(pairs[:1].assign(left=0, right=11))["left"].item() == pytest.approx(
        expit(0.6), abs=0.07
    )


def test_few_prompts_widen_the_intervals_enough():
    covered = []
    for seed in range(8):
        votes, truth = on_prompts(np.random.default_rng(seed), TRUTH, 30, 4_000, 1.0)
        each = (dd.fit_pairs(x).scores.sort_index() for x in (votes, votes.drop(columns="prompt")))
        covered.append([truth.between(x["lower"], x["upper"]).mean() for x in each])
    allowed, blind = np.mean(covered, axis=0)
    assert blind < 0.7 and abs(allowed - 0.9) < 3 * np.sqrt(0.09 / 96)


def test_ratings_help_where_they_follow_the_scores_and_cannot_bend_them():
    found = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        pairs = random_pairs(rng, 12, 250)
        evidence = TRUTH[pairs["left"]] - TRUTH[pairs["right"]]
        votes = voted(rng, pairs, TRUTH)
        rated = (2 * left_share(votes) - 1) * evidence + rng.normal(0, 0.5, 250)
        tables = (
            votes,
            votes.assign(confidence=rated),
            votes.assign(confidence=rng.permutation(rated)),
        )
        found.append([np.var(dd.fit_pairs(x).scores["score"].sort_index() - TRUTH) for x in tables])
    plain, helped, shuffled = np.mean(found, axis=0)
    assert helped < 0.7 * plain and shuffled < 1.1 * plain
    votes = voted(rng, random_pairs(rng, 12, 6_000), TRUTH)
    fond = dd.fit_pairs(
        votes.assign(confidence=(votes["winner"] == 0) * 3 + rng.normal(size=6_000))
    )
    assert errors(fond.scores.sort_index(), TRUTH, "score").max() < 3.5


def test_people_define_the_scores_and_a_judges_likings_are_measured(panel):
    votes, ranking = panel
    assert errors(ranking.scores.sort_index(), TRUTH, "score").max() < 3.5
    alone = dd.fit_pairs(votes[votes["worker"] != "=gpt"], control="length")
    assert np.var(ranking.scores["score"].sort_index() - TRUTH) < np.var(
        alone.scores["score"].sort_index() - TRUTH
    )
    likings = pd.Series(
        {("all", "left"): 0, ("all", "length"): 0.2, ("=gpt", "left"): 0.7, ("=gpt", "length"): 0.8}
    )
    assert errors(ranking.effects, likings.rename_axis(["whose", "effect"])).max() < 3.5
    assert (
        ranking.favours["favour"].idxmax() == ("=gpt", 5) and "'=gpt' for 5" in ranking.conclusion
    )
    own = votes[votes["worker"] == "=gpt"]
    predicted, liked = ranking.predict(own)["left"], own["left"] == 5
    assert predicted[liked].mean() == pytest.approx(left_share(own)[liked].mean(), abs=0.03)
    judged = dd.fit_pairs(own, judges="=gpt", control="length")
    assert judged.scores.index[0] == 5 and "taste of '=gpt', and not of people" in judged.conclusion
    with pytest.raises(ValueError, match="names 'gpt'"):
        dd.fit_pairs(votes, judges="gpt")


@pytest.mark.parametrize("apart", [[5], [0, 1, 2, 3, 4]])
def test_items_that_only_a_judge_places_are_not_crowned(apart, tmp_path):
    rng, liked = np.random.default_rng(0), np.isin(np.arange(12), apart)
    people = voted(rng, random_pairs(rng, 12, 3_000), TRUTH).assign(worker="ann")
    people = people[liked[people["left"]] == liked[people["right"]]]
    judge = voted(rng, random_pairs(rng, 12, 6_000), TRUTH + 2.5 * liked).assign(worker="gpt")
    dd.fit_pairs(pd.concat([people, judge]), judges="gpt").save(tmp_path / "ranking.nc")
    ranking = dd.load(tmp_path / "ranking.nc")
    assert ranking.conclusion.startswith("No item is named the best")
    assert sorted(ranking.scores.index[~ranking.scores["anchored"]]) == apart
    assert ranking.scores["votes"].sum() == 2 * len(people)
    assert not ranking.favours.index.get_level_values("item").isin(apart).any()


@pytest.mark.parametrize("first", [2, 3])
def test_a_judge_who_shares_no_two_items_with_the_people_is_predicted_as_the_average(first):
    rng = np.random.default_rng(0)
    people = voted(rng, random_pairs(rng, 3, 200), TRUTH).assign(worker="ann")
    judge = voted(rng, random_pairs(rng, 3, 200) + first, TRUTH).assign(worker="gpt")
    ranking = dd.fit_pairs(pd.concat([people, judge]), judges="gpt")
    np.testing.assert_allclose(
        ranking.predict(people.assign(worker="gpt")), ranking.predict(people)
    )


def test_a_judge_who_guesses_makes_nothing_surer():
    rng = np.random.default_rng(0)
    people = voted(rng, random_pairs(rng, 12, 200), TRUTH).assign(worker="ann")
    coin = voted(rng, random_pairs(rng, 12, 4_000), 0 * TRUTH).assign(worker="coin")
    alone, helped = dd.fit_pairs(people), dd.fit_pairs(pd.concat([people, coin]), judges="coin")
    widths = [(x.scores["upper"] - x.scores["lower"]).mean() for x in (alone, helped)]
    assert widths[1] == pytest.approx(widths[0], rel=0.08)
    assert "not shown to follow the people: 'coin'" in " ".join(helped.notes)
    assert abs(helped.judges.loc["coin", "weight"]) < 0.25


def test_next_pairs_join_a_small_well_known_group_to_a_large_one():
    rng = np.random.default_rng(0)
    pairs = pd.concat([random_pairs(rng, 690, 4_000), random_pairs(rng, 10, 1_500) + 690])
    ranking = dd.fit_pairs(voted(rng, pairs.reset_index(drop=True), rng.normal(size=700)))
    chosen = ranking.next_pairs(20)
    assert ((chosen["left"] >= 690) != (chosen["right"] >= 690)).any()


def test_items_that_never_meet_or_never_lose_get_no_false_order():
    pairs = [*["ab", "ba", "ab", "bc", "cb"] * 8, *["xy", "yx"] * 9, *["ua"] * 3]
    ranking = dd.fit_pairs(pd.DataFrame(map(list, pairs), columns=["winner", "loser"]))
    assert ranking.scores["group"].to_dict() == dict(zip("uabcxy", [1, 1, 1, 1, 2, 2], strict=True))
    assert ranking.scores["rank"].tolist() == [1, 2, 3, 4, 1, 2]
    assert ranking.differences(["a"], ["b", "x"])["difference"].isna().tolist() == [False, True]
    asked = pd.DataFrame({"left": "a", "right": ["b", "x", "new"]})
    assert ranking.predict(asked)["left"].isna().tolist() == [False, True, False]
    assert "2 groups that never meet" in ranking.conclusion and "best" not in ranking.conclusion
    assert ranking.notes[0].startswith("These never lost to the other items: 'u'.")
    first = ranking.next_pairs(1).iloc[0]
    assert ranking.scores["group"][[first["left"], first["right"]]].nunique() == 2


def test_next_pairs_are_those_that_remove_most_variance(panel):
    ranking = panel[1]
    chosen, entries = ranking.next_pairs(3), ranking.information
    information = entries.pivot(index="row", columns="column", values="value").fillna(0).to_numpy()
    scores, centring = ranking.scores["score"].sort_index().to_numpy(), np.eye(12) - 1 / 12

    def added(left, right):
        row = np.eye(12)[left] - np.eye(12)[right]
        return expit(row @ scores) * expit(-row @ scores) * np.outer(row, row)

    def variance(matrix):
        return np.trace(centring @ np.linalg.inv(matrix) @ centring)

    total = variance(information)
    for left, right, gain in chosen.itertuples(index=False):
        best = min(variance(information + added(x, y)) for x in range(12) for y in range(x))
        assert gain == pytest.approx((variance(information) - best) / total, rel=0.03)
        information = information + added(left, right)


def test_pymc_draws_votes_from_the_model(panel):
    pairs = Pairs.of(read_comparisons(panel[0][:400].assign(confidence=range(400))).table, {}, True)
    given = {"scores": 9 * TRUTH, "side": 0.0, "discrimination_sd": 0.0, "ties": -20.0}
    model = pm.do(pairs_model(pairs)[0], given)
    drawn, cues = pm.draw(
        [model["outcome"], model["cue_scores"]], random_seed=0, mode="FAST_COMPILE"
    )
    assert np.mean(drawn == 2 * (pairs.left > pairs.right)) > 0.9 and cues.shape == (400, 2)


def test_a_ranking_is_saved_reported_and_drawn(panel, tmp_path):
    votes, ranking = panel
    ranking.save(tmp_path / "ranking.nc")
    loaded = dd.load(tmp_path / "ranking.nc")
    assert repr(loaded) == repr(ranking)
    for ask in (lambda x: x.differences(), lambda x: x.predict(votes), lambda x: x.next_pairs(5)):
        pd.testing.assert_frame_equal(ask(loaded), ask(ranking))
    page = loaded.report(tmp_path / "page.html", pseudonyms=True).read_text("utf-8")
    assert "ann2" not in page.split("base64")[-1] and "W2" in page and "=gpt" in page
    gap = ranking.elo["score"].iloc[0] - ranking.elo["score"].iloc[-1]
    assert 1 / (1 + 10 ** (-gap / 400)) == pytest.approx(expit(np.ptp(ranking.scores["score"])))
    points = dd.plots.leaderboard(ranking).collections[1].get_offsets()
    np.testing.assert_allclose(points[:, 0], ranking.scores["score"])


def test_the_command_ranks_a_file(panel, tmp_path, capsys):
    panel[0].to_csv(tmp_path / "votes.csv", index=False)
    options = ["--judges", "=gpt", "--control", "length", "--elo", "--next", "3"]
    files = ["--csv", str(tmp_path), "--report", str(tmp_path / "page.html")]
    assert main(["rank", str(tmp_path / "votes.csv"), *options, *files]) == 0
    assert "Elo's scale" in capsys.readouterr().out and (tmp_path / "page.html").exists()
    written = pd.read_csv(tmp_path / "scores.csv", index_col=0)["score"]
    np.testing.assert_allclose(written, panel[1].elo["score"][written.index], atol=5)
    assert len(pd.read_csv(tmp_path / "next_pairs.csv")) == 3
    assert "'=gpt" in (tmp_path / "judges.csv").read_text("utf-8")
