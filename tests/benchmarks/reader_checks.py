"""Count what each of the readers' guesses catches, and its false alarms on real, sound tables.

    python -m tests.benchmarks.reader_checks trials|labels|catches

Each study is cut into single people and short sessions, and each crowd into a few tasks and workers
in several layouts. A guess's verdict on the whole table is taken as right. It raises a false alarm
on a cut if it refuses it, or decides otherwise there. `planted` has what each should catch.
"""

import inspect
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bayesconf as bc
from bayesconf.data.subjects import split_subjects
from bayesconf.fitting.splits import find_splits
from bayesconf.reading.checks import scale
from bayesconf.reading.columns import COLUMNS
from bayesconf.reading.study import read_study
from bayesconf.results.comparison import compare_group
from ddcrowd.data.sampling import find_sampling
from ddcrowd.fitting.preparing import prepare
from ddcrowd.reading.checks import labels as label_checks
from ddcrowd.reading.labels import read_votes
from tests.benchmarks import confidence_studies, crowd_sets, planted

PEOPLE, SHORT_SESSION = 20, 60


class Watch:
    """Records each guess's verdicts, and lets the reading go on where one refuses."""

    def __init__(self):
        self.examples = {}
        self.verdicts, self.tables, self.alarms = {}, Counter(), Counter()
        ours = [y for x, y in list(sys.modules.items()) if x.startswith(("bayesconf.", "ddcrowd."))]
        for module in ours:
            for name, guess in inspect.getmembers(module, inspect.isfunction):
                if "False alarms" in (guess.__doc__ or ""):
                    setattr(module, name, self._spy(name, guess))

    def _spy(self, name, guess):
        def spy(*arguments):
            about = name, *(x for x in arguments if isinstance(x, str))
            try:
                found = guess(*arguments)
            except ValueError as error:
                found, verdict, self.examples[name] = None, "refused", error
            else:
                verdict = np.any(found) if isinstance(found, pd.Series) else bool(found)
            self.verdicts.setdefault(about, set()).add(verdict)
            return found

        return spy

    def read(self, work, table):
        self.verdicts = {}
        with suppress(ValueError):  # A cut may lack what its options name.
            work(table)
        return self.verdicts

    def count(self, work, whole, cuts):
        right = {x: y - {"refused"} or {False} for x, y in self.read(work, whole).items()}
        for table in (whole, *cuts):
            found = self.read(work, table)
            other = {x: found[x] - right.get(x, found[x] - {"refused"}) for x in found}
            # A cut may well lack what was found in the whole.
            wrong = (
                x for x in other if other[x] - ({False} if x[0].startswith("find_") else set())
            )
            self.tables.update({about[0] for about in found})
            self.alarms.update({about[0] for about in wrong})

    def show(self):
        for name, tables in self.tables.items():
            print(f"{name}: {self.alarms[name]:,} of {tables:,}", self.examples.get(name, ""))


def files(folder, tables):
    home = Path(tempfile.mkdtemp(dir=folder))
    for number, table in enumerate(tables):
        table.to_csv(home / f"p{number}.csv", index=False)
    return home


def trials(folder):
    read, given = bc.read_trials, {}
    bc.read_trials = lambda path, *columns, **options: (
        given.update(path=path, columns=columns, options=options) or read(path, *columns, **options)
    )
    watch, rng = Watch(), np.random.default_rng(0)

    def fit(table):
        found = read(table, *given["columns"], **given["options"])
        split_subjects(read_study(found, levels=int(found["confidence"].max().clip(2))), found)
        if "confidence_original" not in found:
            scale.refuse_quantile_levels(found["confidence"], found["subject"])
        for _, one in list(found.groupby("subject"))[:2]:
            one, categories = one.reset_index(drop=True), 2 * one["confidence"].max()
            expected = np.full((len(one), categories), 1 / categories)
            find_splits(one[COLUMNS], one.drop(columns=COLUMNS), expected)

    for open_study, _ in confidence_studies.STUDIES.values():
        clean, table = open_study(), pd.read_csv(given["path"])
        ids = table.filter(["Subj_idx", "participant", "subject"]).columns[0]
        people = [rows for _, rows in table.groupby(ids)][:PEOPLE]
        sessions = [rows[-SHORT_SESSION:] for rows in people]
        nameless = files(folder, [rows.drop(columns=ids) for rows in people])
        watch.count(fit, pd.concat(people), [*people, *sessions, nameless])
        # The usual strength alone, without its column; and with a second column for a role.
        usual = clean[clean["strength"] == clean["strength"][clean["strength"] > 0].mode()[0]]
        usual = usual.drop(columns="strength").assign(Stimulus=lambda x: x["target"])
        watch.count(read, usual, [rows for _, rows in usual.groupby("subject")][:PEOPLE])
    evidence = bc.fit_group(
        confidence_studies.STUDIES["exp2-S"][0](), "paper", n_jobs=1, tolerance=0.2
    )
    table = evidence.by_observer("log_evidence").reset_index().rename(columns={"subject": "id"})
    cuts = [table.sample(size, random_state=rng).round(size % 3) for size in range(2, 30)]
    watch.count(compare_group, table, cuts)
    watch.show()


def layouts(folder, truth):
    """Yield a function for each way of saving a crowd's votes, which reads them so saved."""

    def matrix(votes, rows="task", columns="worker"):
        return votes.pivot_table("label", rows, columns, "first")

    def saved(table):
        return files(folder, [table]) / "p0.csv"

    def exported(votes):
        names = {"task": "id", "worker": "annotator", "label": "choice"}
        batch = pd.factorize(votes["task"])[0] % 2
        return (
            votes.filter(names)
            .rename(columns=names)
            .assign(annotation_id=range(len(votes)), batch=batch, confidence=batch)
        )

    def ticked(votes):
        ticks = pd.get_dummies(votes["label"], prefix="Answer.q", prefix_sep=".")
        return votes.rename(columns={"task": "HITId", "worker": "WorkerId"}).join(ticks)

    def featured(votes):
        means = pd.get_dummies(votes["label"]).groupby(votes["task"]).mean().add_prefix("x")
        return prepare(votes, means.reset_index(drop=True).set_axis(means.index.rename(None)))

    yield lambda x: prepare(
        x.assign(batch=x.index % 3), gold=truth[truth.index.isin(x["task"])][:20]
    )
    yield lambda x: prepare(x.assign(question="Is this " + x["task"].astype(str), vote=x["label"]))
    yield lambda x: prepare(x.rename(columns={"task": "id"}))
    yield lambda x: prepare(saved(matrix(x).add_prefix("rater_").reset_index()))
    yield lambda x: prepare(matrix(x).add_prefix("w").add_suffix("x").rename_axis(None))
    yield lambda x: prepare(matrix(x, "worker", "task").add_prefix("Q").rename_axis("ResponseId"))
    yield lambda x: prepare(saved(matrix(x).add_prefix("rater_").value_counts().reset_index()))
    yield lambda x: prepare(exported(x))
    yield lambda x: prepare(ticked(x))
    yield featured

    def grouped(votes):
        """Tasks in two groups and 30 topics, with a remark now and then."""
        rng, task = np.random.default_rng(0), pd.factorize(votes["task"])[0]
        about = rng.integers([2, 30], size=(task.max() + 1, 2))[task]
        remark = np.where(np.arange(task.size) == 1, "hard", None)
        crowd = prepare(votes.assign(group=about[:, 0], topic=about[:, 1], comment=remark))
        label_checks.refuse_rows_of_ticks(votes)
        find_sampling(crowd.about[["topic"]], crowd.blank, crowd.about["group"].to_numpy(int))

    yield grouped
    yield lambda x: read_votes(
        x.assign(label=x["label"].map("{0}, like {0}".format)), multilabel=True
    )


def labels(folder):
    watch, rng = Watch(), np.random.default_rng(0)
    sets = crowd_sets.BINARY + crowd_sets.MORE + crowd_sets.JUDGES + crowd_sets.EVALUATION
    for name in sets:
        votes, truth = crowd_sets.public(name)
        with suppress(KeyError):
            votes, _ = crowd_sets.public(name, "rt")
        task, ids = pd.factorize(votes["task"])
        votes = votes.assign(task=task + 1, worker=pd.factorize(votes["worker"])[0] + 1)
        truth = truth.reindex(ids).set_axis(range(1, len(ids) + 1)).dropna()

        def cut(tasks, workers, votes=votes):
            busy = votes["worker"].value_counts().index[: 3 * workers]
            some = votes[votes["worker"].isin(rng.permutation(busy)[:workers])]
            return some[some["task"].isin(rng.permutation(some["task"].unique())[:tasks])]

        sizes = [(tasks, workers) for tasks in (15, 40, 150) for workers in (3, 5, 12, 25)]
        whole, cuts = cut(400, 40), [cut(*size) for size in sizes]
        for read in layouts(folder, truth):
            watch.count(read, whole, cuts)
    watch.show()


def catches(folder):
    """Plant each fault in six people of each study, or 60 tasks and six workers of each crowd."""
    studies, crowds, rng = [], [], np.random.default_rng(0)
    for open_study, _ in confidence_studies.STUDIES.values():
        table = open_study()[COLUMNS]
        studies.append(table[pd.factorize(table["subject"])[0] < 6].reset_index(drop=True))
    for name in crowd_sets.BINARY + crowd_sets.MORE + crowd_sets.JUDGES + crowd_sets.EVALUATION:
        votes = crowd_sets.public(name)[0][["task", "worker", "label"]].apply(
            lambda x: pd.factorize(x)[0]
        )
        votes = votes[votes["worker"].isin(votes["worker"].value_counts().index[:6])]
        votes = votes[votes["task"].isin(votes["task"].value_counts().index[:60])]
        crowds.append(votes.drop_duplicates(["task", "worker"]).reset_index(drop=True))
    evidence = [
        pd.DataFrame(rng.normal(-700, 30, (n, 2)), columns=["max", "bayes"]) for n in range(3, 24)
    ]
    watch = Watch()
    for recipes, tables in (
        (planted.TRIALS, studies),
        (planted.EVIDENCE, evidence),
        (planted.VOTES, crowds),
    ):
        for name, recipe in recipes.items():
            caught, others = 0, Counter()
            for table in tables:
                home = Path(tempfile.mkdtemp(dir=folder))
                found = watch.read(partial(recipe, d=home, r=rng), table)
                own = {x for about, verdicts in found.items() if about[0] == name for x in verdicts}
                caught += bool(own & {"refused", name not in planted.BY_SAYING_NO})
                others.update({x[0] for x, y in found.items() if "refused" in y and x[0] != name})
            print(f"{name}: {caught} of {len(tables)}; also refused by {dict(others)}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        {"trials": trials, "labels": labels, "catches": catches}[sys.argv[1]](folder)
