"""Slopes on covariates, and what covariates="auto" finds and costs.

python -m tests.benchmarks.confidence_covariates [slopes steady changing speed]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd

import bayesconf as bc
from bayesconf.data.changes import TIMED, UNTIMED
from bayesconf.fitting.settings import Settings
from bayesconf.reading.study import read_study
from tests.bayesconf import changing_people as made
from tests.benchmarks.confidence_studies import STUDIES
from tests.benchmarks.timed_observers import real

SLOPE = 0.3


def _covered(name, trials, observer, moved, truth):
    """Fit a slope on each parameter, of which only one is truly not 0."""
    formulas = dict.fromkeys(moved, "pupil")
    group = bc.fit_group(trials, observer, covariates=formulas, tolerance=0.05, progressbar=False)
    table = group.slopes.reset_index()
    true = table["parameter"].map(truth).fillna(0.0)
    table["covered"] = (table["lower"] < true) & (true < table["upper"])
    print(name, table.groupby("parameter")[["mean", "covered"]].mean().round(3).T, flush=True)


def slopes(people=100):
    """The criterion and d′ are simulated apart from the package. So are scaled thresholds."""
    moved = ["d_prime", "criterion", "confidence"]
    for seed, name in enumerate(moved):
        trials = made.study(made.following, people, seed, **{name: SLOPE})
        _covered(f"{name}, apart:", trials, "difference", moved, {name: SLOPE})
    for observer, own, moved in (
        ("itg", {"m_ratio": 0.8}, ["confidence", "m_ratio", "d_prime", "criterion"]),
        ("2dsd", {"post_decision": 0.5}, ["drift", "confidence", "boundary", "start"]),
    ):
        for seed, name in enumerate(moved[:2]):
            moves = {"covariates": {name: "pupil"}, "slopes": {(name, "pupil"): SLOPE}}
            trials = bc.simulate(observer, subjects=people, random_seed=seed, **moves, **own)
            _covered(f"{name}, {observer}:", trials, observer, moved, {name: SLOPE})


def steady(studies=400):
    """Count the steady studies to which "auto" adds terms."""
    timed = partial(bc.simulate, "2dsd", post_decision=0.5)
    staircase = partial(made.study, made.on_a_staircase, changes="nothing")
    kinds = {
        "1 of 480": ("all", lambda x: bc.simulate(random_seed=x)),
        "1 of 60": ("all", lambda x: bc.simulate(trials=60, levels=3, random_seed=x)),
        "20 of 480": ("all", lambda x: made.study(made.steady, 20, x)),
        "40 of 60": ("all", lambda x: made.study(made.steady, 40, x, trials=60)),
        "10 on a staircase": ("all", lambda x: staircase(10, x, trials=240)),
        "10 timed": ("timed", lambda x: timed(subjects=10, trials=240, random_seed=x)),
    }
    for name, (observers, make) in kinds.items():
        settings = Settings(observers)
        each = (settings.kind.prepare(read_study(make(seed))) for seed in range(studies))
        added = [bool(settings.within_people(x).covariates) for x in each]
        print(f"{name}: {np.mean(added):.3f}", flush=True)


def changing(people=20):
    """Name the observer of Difference observers who change."""
    kinds = {
        "staircase, noise": made.on_a_staircase,
        "staircase, signal": partial(made.on_a_staircase, changes="signal"),
        "learner": made.learner,
        "wanderer": made.wanderer,
        "wild wanderer": partial(made.wanderer, sd=0.8, memory=10),
    }
    for name, person in kinds.items():
        trials = made.study(person, people, 10)
        for covariates in (None, "auto"):
            group = bc.fit_group(trials, covariates=covariates, tolerance=0.05, progressbar=False)
            evidence = group.by_observer("log_evidence")
            for found in (bc.compare_group(evidence.iloc[:, :3]), group.comparison):
                chance = found.table["protected_exceedance"].max()
                print(f"{name}, {covariates}: {found.leader} {chance:.2f}", end="; ")
            print((evidence.mean() - evidence["difference"].mean()).round(2).to_dict(), flush=True)


def speed(people=3):
    """Time real people with the terms of "auto" and without, in processor seconds."""
    names = ["exp2-S", "Rouault_2018_Expt1", "Hainguerlot_2018", "Shekhar_2018", "Rausch_2020"]
    cases = [(x, y, STUDIES[x][0](), UNTIMED) for x in names for y in ("paper", "all")]
    cases += [(x, "timed", real(x, people), TIMED) for x in ("Hainguerlot_2018", "Rausch_2020")]
    for name, observers, trials, formulas in cases:
        each = [x for _, x in trials.groupby("subject")][:people]
        taken = pd.Series(0.0, ["steady", "auto"])
        for kind, covariates in zip(taken.index, (None, formulas), strict=True):
            fit = partial(bc.fit_subject, observers=observers, covariates=covariates)
            fit(each[0], tolerance=1, progressbar=False)
            start = time.process_time()
            for one in each:
                fit(one, progressbar=False)
            taken[kind] = (time.process_time() - start) / people
        ratio = taken["auto"] / taken["steady"]
        print(name, len(each[0]), observers, taken.round(2).to_dict(), f"{ratio:.1f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in sys.argv[1:] or ["slopes", "steady", "changing", "speed"]:
        globals()[part]()
