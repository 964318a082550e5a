"""Take every real study from its file to a group comparison, with a looser tolerance.

    python -m tests.benchmarks.confidence_studies [PEOPLE] [N_JOBS] [STUDY ...]

The first six people of each are fitted unless told otherwise. The files are in ../shared/data.
"before" is the best of the paper's three observers in the same fits. "gained" is the best log
evidence less that of the best steady observer, for the median person.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd

import bayesconf as bc

DATA = Path(__file__).parents[3] / "shared" / "data" / "confidence"


def database(name, strength=None, **options):
    path = DATA / "database" / f"data_{name}.csv"
    return bc.read_trials(path, {"strength": strength} if strength else None, **options)


def lempert():
    trials = database("Lempert_2015", "Coherence")
    return trials.assign(strength=trials["strength"] - 0.5)  # A ratio of 0.5 is no signal.


#: Each study's reading, and the column whose conditions are fitted apart.
STUDIES = {
    "Song_2011": (lambda: database("Song_2011", "Difficulty", ranked="higher-is-harder"), "Task"),
    "Filevich_unpub": (lambda: database("Filevich_unpub", "Difficulty"), None),
    "Maniscalco_2017_expt2": (lambda: database("Maniscalco_2017_expt2", "Contrast"), None),
    "Clark_unpub": (lambda: database("Clark_unpub", "Peak_Velocity"), "Task"),
    "Gallagher_2019_Exp1": (lambda: database("Gallagher_2019_Exp1", "Stimulus"), None),
    "OHora_unpub_2": (lambda: database("OHora_unpub_2", "Coherence", where={"Training": 0}), None),
    "Rausch_2016": (lambda: database("Rausch_2016", "contrast", where={"Training": 0}), None),
    "Rausch_2020": (lambda: database("Rausch_2020", "SOA", where={"Training": 0}), None),
    "Desender_2021_Cognit": (
        lambda: database(
            "Desender_2021_Cognit", "Coherence", where={"Training": 0}, missing=[-99, -96, -1]
        ),
        None,
    ),
    "Lempert_2015": (lempert, None),
    "Rouault_2018_Expt1": (lambda: database("Rouault_2018_Expt1", "DotDiff"), None),
    "MaskOri": (lambda: bc.read_trials(DATA / "database" / "MaskOri.csv"), None),
    "Shekhar_2018": (lambda: database("Shekhar_2018", "Contrast"), None),
    "Sherman_2016_JOCN": (lambda: database("Sherman_2016_JOCN", "Contrast"), "Condition"),
    "Hainguerlot_2018": (lambda: database("Hainguerlot_2018"), None),
    "Kantner_2012_E1": (lambda: database("Kantner_2012_E1"), None),
    "Mazancieux_2018": (lambda: database("Mazancieux_2018"), "Task"),
    "exp1-I": (lambda: bc.read_trials(DATA / "bang2017" / "exp1-I.csv"), None),
    "exp2-S": (lambda: bc.read_trials(DATA / "bang2017" / "exp2-S.csv"), None),
    "exp3-S": (lambda: bc.read_trials(DATA / "bang2017" / "exp3-S.csv"), None),
    "exp4-I": (lambda: bc.read_trials(DATA / "bang2017" / "exp4-I.csv", missing=[0, 1.5]), None),
}
PAPER = ["difference", "max", "bayes"]
TOLERANCE = 0.1


def fit(name, people, n_jobs, **options):
    """Return the study's group, or one for each of its conditions."""
    read, by = STUDIES[name]
    trials = read()
    trials = trials[trials["subject"].isin(trials["subject"].unique()[:people])]
    result = bc.fit_group(trials, by=by, n_jobs=n_jobs, tolerance=TOLERANCE, **options)
    return list(result.values()) if by else [result]


def best(groups):
    return pd.concat([x.by_observer("log_evidence").max(axis=1) for x in groups], ignore_index=True)


def summary(groups, steady):
    fits = [fit for group in groups for fit in group.subjects.values()]
    rows = [fit.evidence.join(fit.diagnostics) for fit in fits]
    paper = [x.loc[x["log_evidence"].filter(PAPER).idxmax()] for x in rows]
    before = [bc.compare_group(x.by_observer("log_evidence").filter(PAPER)) for x in groups]
    after = [x.comparison for x in groups]

    def leaders(comparisons):
        return ", ".join(x.leader + "*" * (x.winner is not None) for x in comparisons)

    return {
        "people": len(fits),
        "failed": sum(len(group.failures) for group in groups),
        "fits": sum(map(len, rows)),
        "reliable": sum(x["reliable"].sum() for x in rows),
        "pass_before": sum(x["predictive_p"] >= 0.05 for x in paper),
        "pass_after": sum(not fit.misfit for fit in fits),
        "pass_steady": sum(not fit.misfit for x in steady for fit in x.subjects.values()),
        "changing": int(any(x.settings["covariates"] for x in groups)),
        "gained": round((best(groups) - best(steady)).median(), 1),
        "gained_in_all": round((best(groups) - best(steady)).sum()),
        "before": leaders(before),
        "after": leaders(after),
        "confounds": ", ".join(sorted({x for group in groups for x in group.confounds})),
    }


def main(people=6, n_jobs=-1, *names):
    warnings.simplefilter("ignore", UserWarning)
    rows = {}
    for name in names or STUDIES:
        fits = (fit(name, int(people), int(n_jobs), covariates=x) for x in ("auto", None))
        rows[name] = summary(*fits)
        print(name, rows[name], file=sys.stderr, flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string())
    print(table.select_dtypes("number").sum().to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
