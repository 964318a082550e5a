"""Every public call and command, and the real tables on which `every_call` times them.

A call's code sees its table's ``path``, the ``saved`` result that an earlier call left for that
table, and the ``size`` as a multiple of the usual one. ``STEADY`` is the options for a person who
does not change. The other fits run at their defaults, which in release 0.3 had no covariates.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[3] / "shared" / "data"
NAMES = {"Subj_idx": "subject", "Stimulus": "target", "Response": "choice"}


def resized(table, column, count):
    """Keep the first so many of a column's values. If there are too few, they come round again."""
    number = pd.factorize(table[column])[0]
    rounds = [number + (number.max() + 1) * x for x in range(-(-count // (number.max() + 1)))]
    return pd.concat([table.assign(**{column: x + 1})[x < count] for x in rounds])


def people(path, count):
    table = pd.read_csv(DATA / "confidence" / path).rename(columns=NAMES)
    return resized(table, "subject", max(round(count), 3))


def halved(table):
    own = table.groupby("subject")
    late = own.cumcount() >= own["target"].transform("size") / 2
    return table.assign(half=np.where(late, "late", "early"))


def person(size):
    table = people("bang2017/exp2-S.csv", 3).query("subject == 1")
    return resized(table, "trial", round(len(table) * max(size, 0.25)))


def timed(size):
    table = people("database/data_Maniscalco_2017_expt2.csv", 3 * size)
    return table.groupby("subject").head(None if size >= 1 else 100)


def labels(folder, tasks):
    """Return a crowd's votes, with each task's truth. Its tasks may come round again."""
    table = pd.read_csv(DATA / folder / "labels.csv")
    if (truth := DATA / folder / "truth.csv").exists():
        table["truth"] = table["task"].map(pd.read_csv(truth).set_index("task")["label"])
    if (features := DATA / folder / "features.csv").exists():
        table = table.merge(pd.read_csv(features), on="task")
    return resized(table, "task", round(tasks))


def songs(size):
    """Each round has its own workers, or a feature would seem to give their repeated errors."""
    table = labels("crowd/music", 700 * size)
    return table.assign(worker=table["worker"] + "-" + ((table["task"] - 1) // 700).astype(str))


def votes(folder, count):
    table = pd.read_csv(DATA / "pairs" / folder / "pairs.csv")
    return table.sample(round(count), replace=count > len(table), random_state=0)


TABLES = {
    "person": person,
    "group": lambda size: people("bang2017/exp2-S.csv", 10 * size),
    "population": lambda size: halved(people("database/data_Hainguerlot_2018.csv", 50 * size)),
    "crossed": lambda size: halved(people("database/data_Shekhar_2018.csv", 12 * size)),
    "timed": timed,
    "crowd": lambda size: labels("crowd/polarity_amt", 500 * size),
    "systems": lambda size: labels("evaluation/summeval_coherence", 1_600 * size),
    "panel": lambda size: labels("panels/framing", 800 * size),
    "songs": songs,
    "pairs": lambda size: votes("arena_judges", 50_000 * size),
}


def write(name, size, path):
    """Write a table, and beside it any gold for 100 random tasks, and any features."""
    table = TABLES[name](size)
    if "truth" in table:
        tasks = table.drop_duplicates("task").set_index("task")
        known = tasks["truth"].dropna().rename("label")
        known.sample(min(100, len(known) // 2), random_state=0).to_csv(f"{path}.gold.csv")
        tasks.filter(regex="^feature").to_csv(f"{path}.features.csv")
        table = table.filter(regex="^(?!truth|feature)")
    table.to_csv(path, index=False)


class Call(NamedTuple):
    table: str
    code: str
    #: What is done first, and not timed.
    setup: str = ""
    #: A peer's way to do the same. Without one, the rival is the last release.
    peer: str = ""


#: Calls that take no table, and so have one size.
UNSIZED = ("bayesconf demo", "ddcrowd demo", "ddcrowd paper")
#: Calls that neither the last release nor a peer has.
UNRIVALLED = ("Confidence, by NUTS", "fit_crowd, judges", "next_pairs and predict", "ddcrowd rank")


def command(name, *arguments):
    line = f"sys.argv[1:] = [{', '.join(arguments)}]"
    return f"from {name}.command import main; {line}; assert not main()"


def drawn(package, *names):
    return "; ".join(f"save_figure({package}.plots.{x})" for x in names)


OPEN, OPEN_CROWD = "fit = bc.load(saved)", "fit = dd.load(saved)"
GOLD, FEATURES, REPORT = "path + '.gold.csv'", "path + '.features.csv'", "'--report', 'page.html'"
REGRESSION = """
import pymc as pm
trials = bc.read_trials(path)
with pm.Model() as model:
    slope, level = pm.Normal("slope", 0, 30), pm.Normal("level")
    signal = (trials["strength"] * (2 * trials["target"] - 3)).to_numpy()
    pm.Bernoulli("choice", logit_p=level + slope * signal, observed=trials["choice"] - 1)
"""
OWN_MODEL = """
import pymc as pm
trials = bc.read_trials(path)
with pm.Model() as model:
    bc.distributions.Confidence(
        "response", "itg", target=trials["target"].to_numpy(), criterion=pm.Normal("criterion"),
        d_prime=pm.LogNormal("gain", 3) * trials["strength"].to_numpy(), lapse=0.01,
        m_ratio=pm.LogNormal("m_ratio", 0, 0.5),
        thresholds=pm.HalfNormal("gaps", shape=(2, 5)).cumsum(axis=1),
        observed=((2 * trials["choice"] - 3) * trials["confidence"]).to_numpy(),
    )
"""
DAWID_SKENE = "from crowdkit.aggregation import DawidSkene; DawidSkene().fit(pd.read_csv(path))"
BOOTSTRAP = """
import evalica
table, sides = pd.read_csv(path), [evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw]
won = np.select([table["winner"] == table["left"], table["winner"] == table["right"]], [0, 1], 2)
table["winner"] = np.array(sides, object)[won]
for seed in range(100):
    some = table.sample(frac=1, replace=True, random_state=seed)
    evalica.bradley_terry(some["left"], some["right"], some["winner"])
"""
EFFECTS = "dict.fromkeys(['m_ratio', 'confidence', 'd_prime'], 'half * C(TMSsite)')"

#: A call that ends with ``fit`` leaves it saved, for the later calls on its table.
CALLS = {
    "bayesconf demo": Call("person", command("bayesconf", "'demo'")),
    "read_trials": Call("population", "bc.read_trials(path)"),
    "measures": Call("population", "bc.measures(path)"),
    "simulate": Call("person", "bc.simulate(subjects=round(20 * size))"),
    "response_probabilities": Call(
        "person",
        "bc.response_probabilities('bayes', strengths=strengths)",
        "strengths = np.linspace(0.01, 0.2, 4 + round(8 * size))",
    ),
    "fit_subject, the paper's": Call("person", "print(bc.fit_subject(path, 'paper', **STEADY))"),
    "fit_subject": Call("person", "print(fit := bc.fit_subject(path))"),
    "a subject's report": Call("person", "fit.report('page.html')", OPEN),
    "a subject's figures": Call(
        "person", drawn("bc", "regions(fit)", "predictions(fit)", "posterior(fit)"), OPEN
    ),
    "build_model": Call("person", "bc.build_model(path, 'max')"),
    "evidence": Call(
        "person",
        "bc.evidence(model)",
        REGRESSION,
        "pm.sample_smc(model=model, progressbar=False)",
    ),
    "Confidence, by NUTS": Call(
        "person", "pm.sample(200, tune=200, chains=1, model=model, progressbar=False)", OWN_MODEL
    ),
    "fit_group": Call("group", "print(fit := bc.fit_group(path, 'paper'))"),
    "compare_group": Call(
        "group", "print(bc.compare_group(fit.by_observer('log_evidence')))", OPEN
    ),
    "a group's save and load": Call("group", "fit.save('again.nc'); bc.load('again.nc')", OPEN),
    "a group's report": Call("group", "fit.report('page.html')", OPEN),
    "bayesconf fit": Call(
        "group", command("bayesconf", "'fit', path, '--observers', 'paper'", REPORT)
    ),
    "fit_group, timed": Call("timed", "print(fit := bc.fit_group(path, '2dsd'))"),
    "a timed group's report": Call("timed", "fit.report('page.html')", OPEN),
    "recover": Call("person", "print(bc.recover(subjects=max(round(5 * size), 2)))"),
    "fit_population": Call("population", "print(fit := bc.fit_population(path, 'itg', 'half'))"),
    "means and contrasts": Call(
        "population", "fit.means('m_ratio', 'half'); fit.contrasts('m_ratio', 'half')", OPEN
    ),
    "a population's report": Call("population", "fit.report('page.html')", OPEN),
    "fit_population, six conditions": Call(
        "crossed", f"print(bc.fit_population(path, 'itg', {EFFECTS}))"
    ),
    "bayesconf population": Call(
        "crossed", command("bayesconf", "'population', path, '--effects', 'm_ratio=half'")
    ),
    "ddcrowd demo": Call("crowd", command("ddcrowd", "'demo'")),
    "read_labels": Call("crowd", "dd.read_labels(path)"),
    "dd.simulate": Call("crowd", "dd.simulate(round(2_000 * size), random_seed=0)"),
    "DriftDiffusion": Call("crowd", "dd.DriftDiffusion().fit(pd.read_csv(path))", peer=DAWID_SKENE),
    "fit_crowd": Call("crowd", f"print(fit := dd.fit_crowd(path, gold={GOLD}))"),
    "dd.build_model": Call("crowd", "dd.build_model(path)"),
    "next_batch": Call("crowd", "print(fit.next_batch(path))", OPEN_CROWD),
    "a crowd's save and load": Call(
        "crowd", "fit.save('again.nc'); dd.load('again.nc')", OPEN_CROWD
    ),
    "a crowd's report": Call("crowd", "fit.report('page.html')", OPEN_CROWD),
    "ddcrowd fit, with a report": Call(
        "crowd", command("ddcrowd", "'fit', path, '--gold'", GOLD, REPORT)
    ),
    "ddcrowd score": Call("crowd", command("ddcrowd", "'score', saved, path")),
    "fit_crowd, ten classes and features": Call(
        "songs", f"print(fit := dd.fit_crowd(path, {FEATURES}))"
    ),
    "predict": Call("songs", f"fit.predict({FEATURES})", OPEN_CROWD),
    "fit_crowd, judges": Call(
        "panel",
        "print(dd.fit_crowd(path, judges=judges))",
        "judges = [x for x in pd.read_csv(path)['worker'].unique() if 'person' not in x]",
    ),
    "fit_crowd, systems": Call("systems", f"print(fit := dd.fit_crowd(path, gold={GOLD}))"),
    "rates and differences": Call(
        "systems", "dd.load(saved).rates('system'); dd.load(saved).differences('system')"
    ),
    "ddcrowd rates": Call("systems", command("ddcrowd", "'rates', saved, '--by', 'system'")),
    "ddcrowd paper": Call("crowd", command("ddcrowd", "'paper', '--repeats', '1'")),
    "fit_pairs": Call("pairs", "print(fit := dd.fit_pairs(path))", peer=BOOTSTRAP),
    "next_pairs and predict": Call("pairs", "fit.next_pairs(100); fit.predict(path)", OPEN_CROWD),
    "ddcrowd rank": Call("pairs", command("ddcrowd", "'rank', path", REPORT)),
}
