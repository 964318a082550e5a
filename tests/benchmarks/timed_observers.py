"""The timed observers on real and simulated studies.

    python -m tests.benchmarks.timed_observers [studies seeds ranks winners population speed moving]

The files are in ../shared/data.
"""

import resource
import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import bayesconf as bc
from bayesconf.data.design import design_of, response_categories, signed_confidence
from bayesconf.data.times import time_limits
from bayesconf.distributions.timed import kernel_parameters
from bayesconf.kernels.timed import timed_densities
from bayesconf.kernels.timed_draws import draw_moving
from bayesconf.kernels.timed_trials import moving_densities
from bayesconf.models.mechanisms import BUILT_IN
from bayesconf.models.timed import DECISION
from tests.bayesconf.timed_people import TIMED, varied_people
from tests.benchmarks.confidence_studies import DATA, STUDIES

REAL = ("ConfidenceOrientation", "Rausch_2020", "Maniscalco_2017_expt2", "Hainguerlot_2018")


def real(name, people=None):
    if name in STUDIES:
        trials = STUDIES[name][0]()
    else:
        columns = {"strength": "SOA", "confidence": "disc_rating"}
        trials = bc.read_trials(DATA / "timed" / f"{name}.csv", columns)
    return trials[trials["subject"].isin(trials["subject"].unique()[:people])]


def studies(people=16):
    """Compare the five on the first people of each study, and say what is still wrong."""
    for name in REAL:
        group = bc.fit_group(real(name, people), "timed", progressbar=False)
        summed, errors = group.comparison.table["log_evidence"], group.evidence["standard_error"]
        fits, misfits = group.subjects.values(), group.misfits
        best = group.by_observer("log_evidence").max(axis=1)
        print(name, group.conclusion, group.comparison.conclusion, sep="\n")
        print("Behind the best:", (summed.max() - summed).round().to_dict())
        print("Best evidence:", best.round(1).to_dict())
        print("Trials:", {x.subject: len(x.trials) for x in fits})
        print(f"Pass: {sum(not x.misfit for x in fits)} of {len(fits)}")
        choices = misfits.xs(("share of choice 2", "all trials"), level=[1, 2])
        missed = (choices["observed"] - choices["predicted"]).abs()
        print(f"Shares of a choice: {(missed <= 0.02).sum()} within 0.02; worst {missed.max():.3f}")
        first = misfits.groupby(level=0).head(1).set_axis(best.index)
        failing = first[[x.misfit for x in fits]]
        print("The rest:", failing.value_counts(["severity", "points_to"]).to_dict())
        print(f"Error at most 0.05: {(errors <= 0.05).sum()} of {len(errors)}")
        print(f"Reliable: {group.diagnostics['reliable'].sum()}", end="\n\n", flush=True)


def seeds(people=3, count=6):
    """Compare the spread of each evidence over seeds with its stated error."""
    for name in REAL:
        trials = real(name, people).filter(
            ["subject", "target", "strength", "choice", "confidence", "rt"]
        )
        fits = pd.concat(
            bc.fit_group(trials, observer, covariates=None, random_seed=seed).evidence
            for observer in TIMED
            for seed in range(count)
        ).groupby(["subject", "observer"])
        spread, stated = fits["log_evidence"].std(), fits["standard_error"].mean()
        print(name, "SD over seeds:", spread.describe().round(3).to_dict())
        print(
            "Over the stated error:", np.sqrt(((spread / stated) ** 2).mean()).round(2), flush=True
        )


def ranks(people=60, observers=TIMED):
    """Test that true parameters have uniform ranks. The control's people are far from linear.

    Ranks are uniform only under a prior that is fixed, so those in time are for a median of 1 s.
    """
    options = {"trials": 240, "levels": 3, "transducer": "linear", "tolerance": 0.1}
    for seed, observer in enumerate(observers):
        priors = {x: y.dist for x, y in (DECISION | dict(BUILT_IN[observer].priors)).items()}
        for name, count, fixed in (("right", people, {}), ("control", 20, {"exponent": 0.1})):
            result = bc.recover(
                observer,
                subjects=count,
                parameters=fixed,
                priors=priors,
                random_seed=seed,
                **options,
            )
            rank = result.estimates["rank"].groupby("parameter", sort=False)
            p_values = rank.apply(lambda x: float(f"{stats.kstest(x, 'uniform').pvalue:.2g}"))
            coverage = result.parameters["coverage"].round(2).tolist()
            print(
                observer,
                name,
                p_values.to_dict(),
                "coverage",
                coverage,
                result.failures,
                flush=True,
            )


def winners():
    """Ten people of 800 trials for each observer, who differ in all their parameters."""
    for seed, observer in enumerate(TIMED):
        trials, truth = varied_people(observer, 10, 800, seed)
        group = bc.fit_group(trials, "timed")
        found = group.parameters["mean"].xs((observer, "boundary"), level=[1, 2])
        error = (found / truth["boundary"] - 1).abs()
        print(observer, group.comparison.table["protected_exceedance"].round(2).to_dict())
        print(f"Boundary: mean error {error.mean():.1%}, largest {error.max():.1%}")
        print(group.conclusion, end="\n\n", flush=True)


def population(count=4):
    """Twelve people in two conditions of 200 trials. Only the boundary differs, by 25%."""
    asked = ["boundary", "drift", "non_decision", "visibility", "time_exponent"]
    for observer, names in (("2dsd", asked[:3]), ("dynavite", asked)):
        rows = []
        for seed in range(count):
            trials = pd.concat(
                varied_people(observer, 12, 200, seed, boundary=x)[0].assign(told=told)
                for told, x in (("fast", 1.0), ("slow", 1.25))
            )
            fit = bc.fit_population(trials, observer, dict.fromkeys(names, "told"))
            found = fit.effects.xs("told[slow]", level=1)
            true = np.log(1.25) * (found.index == "boundary")
            held = (found["lower"] < true) & (true < found["upper"])
            rows.append(
                found[[]].assign(bias=found["mean"] - true, held=held, reliable=fit.reliable)
            )
        print(observer, pd.concat(rows).groupby(level=0).mean().round(3), sep="\n", flush=True)


def speed():
    """Seconds for one observer, after compilation, as a multiple of those that bayes takes."""

    def seconds(trials, observer):
        start = time.process_time()
        for seed in range(3):
            bc.fit_subject(trials, observer, random_seed=seed)
        return (time.process_time() - start) / 3

    for observer in TIMED:
        few, many = (varied_people(observer, 1, count, 0)[0] for count in (1_000, 10_000))
        bc.fit_subject(few, "bayes"), bc.fit_subject(few, observer)
        base, own, long = seconds(few, "bayes"), seconds(few, observer), seconds(many, observer)
        print(f"{observer}: {own:.2f} s, {own / base:.1f} times bayes;", end=" ")
        print(f"ten times the trials, {long / own:.1f} times as long", flush=True)
    print(f"Peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def moving(people=2, draws=40):
    """Compare the kernels for moving parameters with the steady ones, when nothing moves."""

    def measure(observer, fitted, trials):
        design, limits, levels = design_of(trials), time_limits(trials), fitted["p"].shape[-1]
        values = {name: float(x) for name, x in fitted.items() if not x.ndim}
        drifts = values["drift"] * (design.strengths / design.reference) ** values.get(
            "exponent", 1
        )
        shares = (fitted["p"] / fitted["p"].sum("confidence")).to_numpy()
        parameters = np.array(kernel_parameters(BUILT_IN[observer], values))
        person, count = (drifts, design.weights, shares, parameters, limits), len(trials)
        target, strength = np.divmod(design.stimuli[:, 0], len(drifts))
        own = (
            drifts[strength],
            np.repeat(parameters[:, None], count, 1),
            np.zeros(count),
            0.0,
            target,
        )
        response = signed_confidence(response_categories(trials, levels), levels)
        seen = response, trials["rt"].fillna(0.0).to_numpy(copy=True)
        rng, clock = np.random.default_rng(0), [time.process_time()]
        steady = timed_densities(*person, design.stimuli, design.blend, *seen)
        clock.append(time.process_time())
        found = moving_densities(*person, *own, *seen)
        clock.append(time.process_time())
        draw_moving(*person, *own, rng)
        return abs(np.log(found / steady).sum()), *np.diff(
            [*clock, time.process_time()]
        ) * 1e9 / count

    for name in ("ConfidenceOrientation", "Rausch_2020", "Hainguerlot_2018"):
        for _, trials in real(name, people).groupby("subject"):
            if design_of(trials).blend.shape[1] > 1:
                continue
            fit = bc.fit_subject(
                trials, ["dynbayes", "dynavite"], covariates=None, transducer="power"
            )
            for observer, idata in fit.idata.items():
                pooled = idata["posterior"].to_dataset().stack(sample=["chain", "draw"])
                rows = [measure(observer, pooled.isel(sample=25 * x), trials) for x in range(draws)]
                gap, *times = np.median(rows, axis=0)
                print(
                    f"{name}, {observer}, {len(trials)} trials, deadline {time_limits(trials)[1]}:"
                )
                print(f"  {gap:.3f} nats, at most {np.max(rows, axis=0)[0]:.3f};", end=" ")
                print("ns a trial for steady, moving and draws:", np.round(times), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = ["studies", "seeds", "ranks", "winners", "population", "speed", "moving"]
    for part in sys.argv[1:] or parts:
        globals()[part]()
