"""Leaderboards from real and simulated votes on pairs. The files are in ../shared/data.

python -m tests.benchmarks.crowd_pairs [real ratings judges favour prompts length planning speed]
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import ddcrowd as dd
from tests.ddcrowd.voting import bradley_terry, left_share, on_prompts, random_pairs, voted

DATA = Path(__file__).parents[3] / "shared" / "data" / "pairs"
#: The prior variances of Bradley-Terry's scores. The best on the held-out votes is the rival.
VARIANCES = (0.1, 0.3, 1, 3, 10, 100)


def votes_of(name):
    return pd.read_csv(
        DATA / name / "pairs.csv", dtype=dict.fromkeys(["left", "right", "winner"], str)
    )


def agreement(name, scores):
    truth = pd.read_csv(DATA / name / "truth.csv", dtype={"item": str}).set_index("item")["score"]
    return truth.corr(scores, "spearman")


def log_loss(shares, chances):
    return -np.mean(shares * np.log(chances) + (1 - shares) * np.log1p(-chances))


def real():
    """Hold out a fifth of each set's votes. A tie counts as half a win."""
    votes = votes_of("reading")
    each = [
        agreement("reading", dd.fit_pairs(votes, random_seed=x).scores["score"]) for x in range(3)
    ]
    print(
        "reading:",
        np.round(each, 4),
        "Bradley-Terry",
        agreement("reading", bradley_terry(votes, 1)),
    )
    for name in sorted(x.name for x in DATA.iterdir()):
        votes = votes_of(name)
        held = np.random.default_rng(0).random(len(votes)) < 0.2
        train, test = votes[~held], votes[held]
        predicted, shares = dd.fit_pairs(train).predict(test), left_share(test)
        rivals = (bradley_terry(train, x) for x in VARIANCES)
        gaps = (test["left"].map(x).fillna(0) - test["right"].map(x).fillna(0) for x in rivals)
        best = min(log_loss(shares, expit(x)) for x in gaps)
        ours = log_loss(shares, (predicted["left"] + predicted["tie"] / 2).fillna(0.5))
        print(f"{name}: {ours:.4f}, Bradley-Terry {best:.4f}", flush=True)


def ratings(repeats=40):
    """Give sepulveda_dots eight votes an item."""
    votes, rows = votes_of("sepulveda_dots"), []
    for seed in range(repeats):
        some = votes.sample(8 * 61, random_state=seed)
        rated = some.drop(columns="rt")
        shuffled = rated.assign(confidence=rated["confidence"].sample(frac=1, random_state=0).array)
        tables = {"choices": rated.drop(columns="confidence"), "ratings": rated}
        tables |= {"shuffled": shuffled, "ratings and times": some}
        fits = {x: dd.fit_pairs(y).scores["score"] for x, y in tables.items()}
        rows.append({x: agreement("sepulveda_dots", y) for x, y in fits.items()})
    table = pd.DataFrame(rows)
    print(
        table.mean().round(3).to_dict(),
        table.sub(table["choices"], axis=0).sem().round(3).to_dict(),
    )


def _scored(ranking, truth):
    scores = ranking.scores.loc[truth.index]
    return {
        "error": np.sqrt(np.mean((scores["score"] - truth) ** 2)),
        "coverage": truth.between(scores["lower"], scores["upper"]).mean(),
        "ranks": truth.rank(ascending=False)
        .between(scores["rank_lower"], scores["rank_upper"])
        .mean(),
        "width": (scores["upper"] - scores["lower"]).mean(),
    }


def _arena():
    votes = votes_of("arena_judges")
    people, models = (votes[(votes["worker"] == "human") == x] for x in (True, False))
    return people, models, bradley_terry(people)


def judges(repeats=12):
    """The truth is Bradley-Terry on all the people's votes."""
    people, models, truth = _arena()
    for count in (300, 1_000, 3_000):
        rows = []
        for seed in range(repeats if count == 1_000 else repeats // 3):
            some = people.sample(count, random_state=seed)
            fit = dd.fit_pairs(pd.concat([some, models]), judges=models["worker"].unique())
            rows.append(
                _scored(fit, truth) | {"alone": _scored(dd.fit_pairs(some), truth)["error"]}
            )
        print(count, pd.DataFrame(rows).mean().round(3).to_dict(), flush=True)


def favour(repeats=4):
    """One judge, or all three, give a middling system the win on 60% of its votes."""
    people, models, truth = _arena()
    liked, names = truth.sort_values().index[10], models["worker"].unique()
    for fond in (names[:1], names):
        rows = []
        for seed in range(repeats):
            turned = models[["left", "right"]].eq(liked).any(axis=1) & models["worker"].isin(fond)
            turned &= np.random.default_rng(seed).random(len(models)) < 0.6
            biased = models.assign(winner=models["winner"].mask(turned, liked))
            some = people.sample(1_000, random_state=seed)
            fit = dd.fit_pairs(pd.concat([some, biased]), judges=names)
            own = fit.scores.loc[liked]
            found = {"rank": own["rank"], "too high": own["score"] - truth[liked]}
            found["named"] = fit.favours["favour"].idxmax()[1] == liked
            rows.append(_scored(fit, truth) | found)
        print(
            len(fond), pd.DataFrame(rows).agg(["mean", "min"]).round(2).to_dict("list"), flush=True
        )


def prompts(repeats=40):
    """Ten items on 30 prompts, which suit them by this SD."""
    for sd, count in ((0, 1_000), (0.5, 3_000), (1, 3_000), (1, 20_000), (2, 3_000)):
        rows = []
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            votes, truth = on_prompts(rng, rng.normal(0, 0.7, 10), 30, count, sd)
            blind = _scored(dd.fit_pairs(votes.drop(columns="prompt")), truth)["coverage"]
            rows.append(_scored(dd.fit_pairs(votes), truth) | {"without prompts": blind})
        print(sd, count, pd.DataFrame(rows).mean().round(2).to_dict(), flush=True)


def length():
    votes = votes_of("alpaca_eval")
    for rated in (votes, votes.drop(columns="confidence")):
        for control in (None, "length"):
            fit = dd.fit_pairs(rated, control=control)
            found = agreement("alpaca_eval", fit.scores["score"])
            print(control, f"{found:.3f}", fit.effects["mean"].round(2).to_dict())


def planning(repeats=12, items=30, rounds=10, each=150):
    """Find how many planned votes give the error that all the random ones do."""
    for sd in (0.5, 1, 1.5, 2):
        errors = np.empty((2, repeats, rounds))
        for planned, seed in np.ndindex(2, repeats):
            rng = np.random.default_rng(seed)
            truth = rng.normal(0, sd, items)
            votes = voted(rng, random_pairs(rng, items, each), truth)
            for step in range(rounds):
                fit = dd.fit_pairs(votes)
                errors[planned, seed, step] = np.var(fit.scores["score"] - pd.Series(truth))
                pairs = fit.next_pairs(each) if planned else random_pairs(rng, items, each)
                votes = pd.concat([votes, voted(rng, pairs[["left", "right"]], truth)])
        # Over the later rounds, the squared error falls as one over the votes.
        late = errors.mean(axis=1)[:, rounds // 2 :]
        print(f"SD {sd}: planned votes over random {np.mean(late[1] / late[0]):.2f}", flush=True)


def speed():
    """Time a million votes against evalica's bootstrap, which runs second for the peak's sake."""
    rng = np.random.default_rng(0)
    dd.fit_pairs(
        voted(rng, random_pairs(rng, 9, 99), np.zeros(9), ties=0.5).assign(worker=range(99))
    )
    tables = {}
    for items, count in ((200, 1_000_000), (10_000, 300_000)):
        truth = pd.Series(rng.normal(size=items))
        votes = voted(rng, random_pairs(rng, items, count), truth.to_numpy(), ties=0.5)
        tables[items] = votes = votes.assign(worker=rng.integers(2_000, size=count))
        start = time.process_time()
        found = _scored(dd.fit_pairs(votes), truth - truth.mean())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{items} items: {time.process_time() - start:.1f} s, {peak:.2f} GB", found, flush=True
        )
    import evalica

    votes = tables[200]
    verdicts = np.array([evalica.Winner.Y, evalica.Winner.Draw, evalica.Winner.X], object)
    votes = votes.assign(winner=verdicts[(2 * left_share(votes)).astype(int)])
    start, index = time.process_time(), pd.Index(range(200))
    for seed in range(100):
        some = votes.sample(frac=1, replace=True, random_state=seed)
        evalica.bradley_terry(some["left"], some["right"], some["winner"], index=index)
    print(f"evalica {evalica.__version__}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    parts = ["real", "ratings", "judges", "favour", "prompts", "length", "planning", "speed"]
    for part in sys.argv[1:] or parts:
        globals()[part]()
