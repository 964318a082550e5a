"""Take thirteen real studies from their files to a group comparison.

    python tests/benchmarks/confidence_studies.py [PEOPLE] [N_JOBS]

The first five people of each are fitted unless told otherwise. The files are in ../shared/data.
"""

import sys
import time
import warnings
from pathlib import Path

import pandas as pd

import bayesconf as bc

DATA = Path(__file__).parents[3] / "shared" / "data" / "confidence"


def database(name, strength, **options):
    path = DATA / "database" / f"data_{name}.csv"
    return bc.read_trials(path, {"strength": strength}, **options)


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
    "exp3-S": (lambda: bc.read_trials(DATA / "bang2017" / "exp3-S.csv"), None),
}


def main(people=5, n_jobs=-1):
    warnings.simplefilter("ignore", UserWarning)
    rows = {}
    for name, (read, by) in STUDIES.items():
        trials = read()
        trials = trials[trials["subject"].isin(trials["subject"].unique()[:people])]
        start = time.perf_counter()
        result = bc.fit_group(trials, by=by, n_jobs=n_jobs)
        groups = list(result.values()) if by else [result]
        fits = [fit for group in groups for fit in group.subjects.values()]
        rows[name] = {
            "levels": groups[0].settings["levels"],
            "transducer": groups[0].settings["transducer"],
            "failed": sum(len(group.failures) for group in groups),
            "fits": len(result.evidence),
            "met_error": (result.evidence["standard_error"] <= 0.02).sum(),
            "reliable": result.diagnostics["reliable"].sum(),
            "mean_draws": round(result.diagnostics["draws"].mean()),
            "misfit": f"{sum(fit.misfit for fit in fits)}/{len(fits)}",
            "most_frequent": " ".join(x.comparison.table["frequency"].idxmax() for x in groups),
            "seconds": round(time.perf_counter() - start, 1),
        }
        print(name, rows[name], file=sys.stderr, flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string())
    print(table[["failed", "fits", "met_error", "reliable"]].sum().to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
