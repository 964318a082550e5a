"""Time the confidence models beside their baselines.

    python -m tests.benchmarks.confidence_speed [PART ...]

The parts are subject, observers, op, cores, scaling, long and rouault. With no argument all but
``rouault`` run. Times exclude compilation, which ``every_call`` measures.
"""

import resource
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import bayesconf as bc
from bayesconf.catalogue import SETS
from bayesconf.data.design import design_of
from bayesconf.fitting.compiled import log_terms_of
from bayesconf.fitting.settings import Settings
from bayesconf.models.untimed import simulation_points

DATA = Path(__file__).parents[3] / "shared" / "data" / "confidence"
OBSERVERS = ("difference", "max", "bayes")
STRENGTHS = np.array([0.015, 0.035, 0.07, 0.15])
SIGMA, LAPSE, P = 0.07, 0.01, np.full((2, 6), 1 / 12)


def seconds(work, repeats=1, clock=time.process_time):
    start = clock()
    for repeat in range(repeats):
        work(repeat)
    return (clock() - start) / repeats


def papers_log_likelihood(observer, counts, rng):
    """The paper's recipe in vectorised NumPy: 10^5 simulated trials, shared among 8 conditions."""
    x = rng.normal(0, SIGMA / 2**0.5, (2, 2, 4, 12_500))
    x[0, 0] += STRENGTHS[:, None]
    x[1, 1] += STRENGTHS[:, None]
    x = x.reshape(2, -1)
    if observer == "bayes":
        x = np.log(sum(np.exp((2 * s * x - s * s) / SIGMA**2) for s in STRENGTHS))
    decision = x[1] - x[0]
    choice = decision > np.quantile(decision, P[0].sum())
    cell = np.repeat(np.arange(8) * 12, 12_500) + 6 * choice
    for side, here in enumerate([~choice, choice]):
        confidence = x[side, here] if observer == "max" else (2 * side - 1) * decision[here]
        edges = np.quantile(confidence, np.cumsum(P[side])[:-1] / P[side].sum())
        cell[here] += np.searchsorted(edges, confidence)
    return counts @ np.log((1 - LAPSE) * np.bincount(cell, minlength=96) / 12_500 + LAPSE / 12)


def cell_counts(trials):
    condition = 4 * (trials["target"] - 1) + np.searchsorted(STRENGTHS, trials["strength"])
    return np.bincount(
        12 * condition + 6 * trials["choice"] + trials["confidence"] - 7, minlength=96
    )


def subject():
    people = [bc.simulate(OBSERVERS[seed % 3], random_seed=seed) for seed in range(9)]
    rng, counts = np.random.default_rng(0), cell_counts(people[0])
    fit = partial(bc.fit_subject, observers="paper", transducer="linear", covariates=None)
    fit(people[0])
    baseline = (
        10_000 * 3 * seconds(lambda i: papers_log_likelihood(OBSERVERS[i % 3], counts, rng), 300)
    )
    ours = seconds(lambda i: fit(people[i]), len(people))
    print(f"One subject: paper {baseline:.0f} s, ours {ours:.2f} s, {baseline / ours:.0f} times")


def observers():
    """Time each observer on the same people: three who are Bayesian, and three real ones."""
    real = bc.read_trials(DATA / "bang2017" / "exp2-S.csv").drop(columns="group")
    people = [bc.simulate(random_seed=seed) for seed in range(3)]
    people += [real[real["subject"] == one] for one in (1, 2, 3)]
    bc.fit_subject(people[0])
    taken = {
        name: seconds(lambda i, x=name: bc.fit_subject(people[i], x, covariates=None), len(people))
        for name in SETS["all"]
    }
    print({name: round(value / taken["bayes"], 2) for name, value in taken.items()})
    print(f"bayes: {taken['bayes']:.2f} s. All: {sum(taken.values()):.1f} s")


def op():
    for observer in OBSERVERS:
        one_op(observer)


def one_op(observer):
    trials, rng = bc.simulate(observer), np.random.default_rng(0)
    design = design_of(trials)
    (structure,) = Settings([observer], "linear", likelihood="simulation").structures(design, None)
    data = structure.data(design, trials, 6, rng)
    log_terms, counts = log_terms_of(structure, data), cell_counts(trials)
    # SIGMA, LAPSE and P in the model's unconstrained space.
    point = np.r_[np.log(SIGMA), 0.0, -np.log(np.arange(11, 0, -1))][None]
    scrambles = (data | {"points": simulation_points(structure, design, rng)} for _ in range(300))
    noise = np.std([log_terms_of(structure, scramble)(point)[1] for scramble in scrambles])
    plain = []
    baseline = seconds(lambda _: plain.append(papers_log_likelihood(observer, counts, rng)), 300)
    ours = seconds(lambda _: log_terms(np.tile(point, (100, 1))), 10) / 100
    print(
        f"Simulation Op, {observer}: plain {1e3 * baseline:.1f} ms, ours {1e3 * ours:.2f} ms, "
        f"{baseline / ours:.0f} times; noise {np.std(plain):.2f} and {noise:.2f}, "
        f"ratio {noise / np.std(plain):.2f}"
    )


def cores():
    trials, times = bc.read_trials(DATA / "bang2017" / "exp2-S.csv"), {}
    for n_jobs in (1, 2):
        warm = seconds(
            lambda _, n=n_jobs: bc.fit_group(trials[: 6 * 384], "paper", covariates=None, n_jobs=n),
            1,
            time.perf_counter,
        )
        times[n_jobs] = seconds(
            lambda _, n=n_jobs: bc.fit_group(trials, "paper", covariates=None, n_jobs=n),
            1,
            time.perf_counter,
        )
        print(f"30 subjects on {n_jobs}: {times[n_jobs]:.1f} s, after {warm:.0f} s to warm up")
    print(f"Two cores are {times[1] / times[2]:.2f} times faster")


def scaling():
    def cost(**size):
        trials = bc.simulate(**size).assign(subject=lambda x: x["subject"] + 1)
        taken = seconds(lambda _: bc.fit_group(trials, "paper", n_jobs=1))
        tracemalloc.start()
        bc.fit_group(trials, "paper", n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([taken, peak])

    cost()
    base = cost()
    for name, size in (("subjects", 10), ("trials", 4800)):
        slower, larger = cost(**{name: size}) / base
        print(f"Ten times the {name}: {slower:.1f} times the time, {larger:.1f} times the memory")


def long():
    """Fit the longest session allowed. Run it alone, for the peak to be its own."""
    for name, strengths in (("Four", STRENGTHS), ("50,000", np.linspace(0.01, 0.15, 50_000))):
        trials = bc.simulate(trials=50_000, strengths=strengths)
        taken = seconds(lambda _, x=trials: str(bc.fit_subject(x)))
        print(f"{name} strengths: {taken:.0f} s, with a peak of {peak_gigabytes():.2f} GB so far")


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def rouault():
    start = time.perf_counter()
    path = DATA / "database" / "data_Rouault_2018_Expt1.csv"
    group = bc.fit_group(
        bc.read_trials(path, {"strength": "DotDiff"}), "paper", covariates=None, n_jobs=1
    )
    print(f"{group}\n{time.perf_counter() - start:.0f} s on one core")
    print(f"Reliable: {group.diagnostics['reliable'].sum()} of {len(group.diagnostics)}")
    print(f"Peak memory: {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["subject", "observers", "op", "cores", "scaling", "long"]:
            globals()[part]()
