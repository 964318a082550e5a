"""Coverage, bias and power of fit_population, over simulated studies.

python -m tests.benchmarks.population_calibration [PART ...]

The parts are power, uneven, groups, traits, crossed, correlation and staircases.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import ttest_rel

import bayesconf as bc
from tests.bayesconf.detecting_people import shifting
from tests.benchmarks import population_studies as studies

STAIRCASES = {
    "steady": {},
    "steps of 30%": {"step": 0.3},
    "learning": {"learning": 1.0},
    "wandering": {"wandering": 0.4},
    "both": {"learning": 1.5, "wandering": 0.5},
    "ratings follow strength": {"visibility": 0.4},
}


def fit(trials, effects, seed, **options):
    with warnings.catch_warnings(action="ignore"):
        return bc.fit_population(trials, "itg", effects, n_jobs=1, random_seed=seed, **options)


def scored(row, truth):
    """An effect is found if its direction has a probability of 0.975."""
    return {
        "error": row["mean"] - truth,
        "covered": row["lower"] <= truth <= row["upper"],
        "found": abs(row["probability_positive"] - 0.5) >= 0.475,
    }


def repeated(work, count):
    """Print the mean over seeds of each row of scores that ``work`` returns, and return those."""
    found = Parallel(-1)(delayed(work)(seed) for seed in range(count))
    rows = pd.concat(pd.DataFrame(x, dtype=float).T for x in found).groupby(level=0, sort=False)
    print(rows.mean().assign(error_se=rows["error"].sem()).round(3).to_string(), flush=True)
    return rows.mean()


def power():
    """Twenty people in two conditions. Half the studies change d′ and confidence, not M-ratio."""

    def one(seed):
        effect = -0.25 * (seed % 2)
        trials, truth = studies.simulated_study(seed, effect=effect, shifted=not effect)
        study = fit(trials, {"m_ratio": "condition"}, seed)
        people, classical = study.subjects, bc.measures(trials, by="condition")["m_ratio"]
        ends = people[["m_ratio_lower", "m_ratio_upper"]].to_numpy().T
        row = scored(study.effects.loc["m_ratio", "condition[b]"], effect) | {
            "found_by_t": ttest_rel(*classical.unstack().to_numpy().T).pvalue < 0.05,
            "squared": np.mean((people["m_ratio"].to_numpy() - truth.to_numpy()) ** 2),
            "classical": np.mean((classical.to_numpy() - truth.to_numpy()) ** 2),
            "people_covered": truth.between(*ends).mean(),
            "correlation_covered": scored(study.correlations.iloc[0], 0.7)["covered"],
            "reliable": study.reliable,
        }
        return {"lower" if effect else "none": row}

    print(
        "People's error over the classical:",
        repeated(one, 100).eval("(squared / classical) ** 0.5"),
    )


def variances():
    """Twenty ideal observers of old and new items, whose criterion differs between conditions."""

    def one(seed):
        trials, rows = shifting(20, seed, sd=1.5), {}
        for asked in ("auto", False)[: 1 + (seed < 3)]:
            study = fit(trials, "condition", seed, unequal_variance=asked)
            row = scored(study.effects.loc[("m_ratio", "condition[strict]"), :], 0)
            rows[f"population, {asked}"] = row | {"size": abs(row["error"])}
        classical = np.log(bc.measures(trials, "condition")["m_ratio"].unstack().median())
        return rows | {"classical": {"error": classical["strict"] - classical["lenient"]}}

    repeated(one, 16)


def uneven():
    """Ten people whose effects differ far more than the prior expects, about a mean of none."""

    def one(seed):
        trials, _ = studies.simulated_study(seed, people=10, trials=400, sd=0.45, correlation=0)
        study = fit(trials, {"m_ratio": "condition"}, seed, draws=250)
        return {"uneven": scored(study.effects.loc["m_ratio", "condition[b]"], 0)}

    repeated(one, 100)


def groups():
    """Two groups of ten with one mean, whose people differ as much as in any real study."""

    def one(seed):
        trials, _ = studies.simulated_study(seed, trials=400, sd=0.4)
        trials = trials[trials["condition"] == "a"].eval("patient = subject % 2")
        study = fit(trials, {"m_ratio": "patient"}, seed, draws=250)
        return {"groups": scored(study.effects.loc["m_ratio", "patient"], 0)}

    repeated(one, 100)


def traits():
    """Thirty people, whose log M-ratio has a slope of 0.15 on a trait that goes with d′."""

    def one(seed):
        study = fit(studies.trait_study(seed, 0.15), {"m_ratio": "anxiety"}, seed)
        return {"slope": scored(study.effects.loc["m_ratio", "anxiety"], 0.15)}

    repeated(one, 100)


def crossed():
    """Twelve people in a 2 × 2. Time raises the ratings, and M-ratio has an interaction."""

    def one(seed):
        trials = studies.crossed_study(seed, 2, 2, trials=200, interaction=-0.3, shift=0.4)
        names = ["m_ratio", "confidence", "criterion", "d_prime"]
        study = fit(trials, dict.fromkeys(names, "time * site"), seed, draws=250)

        def contrast(name, *columns, **at):
            return study.contrasts(name, columns, at=at, scale="link").iloc[0]

        return {
            "interaction": scored(contrast("m_ratio", "time", "site"), -0.3),
            **{f"time: {x}": scored(contrast(x, "time", site="s0"), 0) for x in names},
            **{f"site: {x}": scored(contrast(x, "site"), 0) for x in names[2:]},
        }

    repeated(one, 60)


def correlation():
    """A hundred people in two conditions of 400 trials, where a correlation of 0.7 can be seen."""

    def one(seed):
        trials, _ = studies.simulated_study(seed, people=100, trials=400)
        row = fit(trials, {"m_ratio": "condition"}, seed, draws=250).correlations.iloc[0]
        return {"correlation": scored(row, 0.7) | {"width": row["upper"] - row["lower"]}}

    repeated(one, 24)


def staircases():
    """Groups of 100 with one M-ratio, each against steady people, with and without strengths."""

    def one(seed):
        trials = pd.concat(
            studies.staircase_study([seed, place], people=100, **changes)
            .assign(group=name)
            .eval(f"subject = subject + {100 * place}")
            for place, (name, changes) in enumerate(STAIRCASES.items())
        )
        rows = {}
        for kind, table in (("with", trials), ("without", trials.drop(columns="strength"))):
            study = fit(table, {"m_ratio": "group"}, seed, draws=100)
            found = study.contrasts("m_ratio", "group", scale="link")[: len(STAIRCASES) - 1]
            rows |= {f"{kind}: {x}": scored(row, 0) for x, row in found.iterrows()}
        return rows

    repeated(one, 4)


if __name__ == "__main__":
    for part in sys.argv[1:] or [
        "power",
        "variances",
        "uneven",
        "groups",
        "traits",
        "crossed",
        "correlation",
        "staircases",
    ]:
        globals()[part]()
