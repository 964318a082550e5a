"""For each of the readers' guesses, a way to plant in a sound table what that guess is there for.

A recipe takes the table, a folder and a generator, and reads the result. A guess has caught it if
it refuses or says yes, or for those in `BY_SAYING_NO`, if it says no.
"""

import numpy as np
import pandas as pd

from bayesconf.data.conditions import split_conditions
from bayesconf.data.subjects import split_subjects
from bayesconf.fitting.settings import Settings
from bayesconf.fitting.splits import find_splits
from bayesconf.reading.checks import scale
from bayesconf.reading.columns import COLUMNS
from bayesconf.reading.study import read_study
from bayesconf.results.comparison import compare_group
from ddcrowd.data.sampling import find_sampling
from ddcrowd.fitting.preparing import prepare
from ddcrowd.reading.checks import labels
from ddcrowd.reading.labels import read_votes

BY_SAYING_NO = {"suits_role", "keeps_its_order", "is_matrix", "is_worker_confidence"}


def saved(folder, **tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def some(values, code, rng, share=0.05):
    return values.mask(rng.random(len(values)) < share, code)


def split(trials, **others):
    one = trials[trials["subject"] == trials["subject"].iloc[0]].reset_index(drop=True)
    count = 2 * one["confidence"].max()
    find_splits(
        one[COLUMNS], one.assign(**others)[[*others]], np.full((len(one), count), 1 / count)
    )


def right(x):
    return (x["target"] == x["choice"]).astype(int)


def sign(codes):
    return 2 * codes - 3


def slider(x, rng):
    return (x["confidence"] - rng.random(len(x))) / x["confidence"].max()


def second_half(x):
    return pd.factorize(x["subject"])[0] % 2


def times(x, rng):
    return pd.Series(rng.lognormal(-0.2, 0.4, len(x)), x.index).round(3)


TRIALS = {
    "refuse_copied_files": lambda x, d, r: read_study(saved(d, a=x, b=x)),
    "refuse_copied_trials": lambda x, d, r: read_study(pd.concat([x.assign(rt=times(x, r))] * 2)),
    "refuse_unnamed_people": lambda x, d, r: read_study(
        x.assign(who="s" + x["subject"].astype(str)).drop(columns="subject")
    ),
    "find_counts": lambda x, d, r: read_study(x.value_counts().rename("n").reset_index()),
    "refuse_practice": lambda x, d, r: read_study(
        x.assign(phase=np.where(x.groupby("subject").cumcount() < 10, "practice", "main"))
    ),
    "keeps_its_order": lambda x, d, r: split(x.sort_values("confidence")),
    "suits_role": lambda x, d, r: read_study(
        x.rename(columns={"target": "Stimuli"}).assign(Stimulus=x.index.astype(str) + ".png")
    ),
    "refuse_trial_numbers": lambda x, d, r: read_study(x.assign(strength=np.arange(len(x)) + 1)),
    "is_outcome": lambda x, d, r: split(x, key=lambda x: x["choice"] + 4),
    "refuse_response_as_condition": lambda x, d, r: split_conditions(
        x.assign(said=x["choice"]), ["said"]
    ),
    "refuse_response_as_covariate": lambda x, d, r: Settings(
        covariates={"confidence": "reward"}
    ).modelled(read_study(x.assign(reward=(2 * right(x) - 1) * x["confidence"]))),
    "refuse_response_among_terms": lambda x, d, r: Settings(
        covariates={"confidence": "usual"}
    ).modelled(read_study(x.assign(usual=x["confidence"].rolling(5, 1).mean()))),
    "refuse_correctness_as_choice": lambda x, d, r: read_study(
        x.assign(choice=right(x), target=x["target"] - 1)
    ),
    "refuse_below_chance": lambda x, d, r: read_study(x.assign(choice=3 - x["choice"])),
    "find_stray_codes": lambda x, d, r: read_study(
        x.assign(strength=some(x["strength"], -9, r)), missing=[-9]
    ),
    "refuse_coded_strengths": lambda x, d, r: read_study(
        x.assign(strength=some(x["strength"], 9999, r))
    ),
    "find_midpoint": lambda x, d, r: read_study(x.assign(choice=some(x["choice"] * 1.0, 1.5, r))),
    "refuse_shared_code": lambda x, d, r: read_study(
        x.assign(choice=some(x["choice"], 0, r), confidence=x["confidence"] - 1), missing=[0]
    ),
    "refuse_coded_ratings": lambda x, d, r: read_study(
        x.assign(confidence=some(x["confidence"], r.choice([-1, 9, 99]), r))
    ),
    "refuse_ratings_out_of_line": lambda x, d, r: read_study(
        x.assign(confidence=some(x["confidence"], 0, r))
    ),
    "refuse_quantile_levels": lambda x, d, r: scale.refuse_quantile_levels(
        read_study(x.assign(confidence=slider(x, r))).trials["confidence"], x["subject"]
    ),
    "is_finer_scale": lambda x, d, r: read_study(x.assign(confidence=slider(x, r)), levels=4),
    "refuse_signed_ratings": lambda x, d, r: read_study(
        x.assign(confidence=x["confidence"] * sign(x["choice"]))
    ),
    "refuse_two_sided_scale": lambda x, d, r: read_study(
        x.assign(
            confidence=x["confidence"].max() + 0.5 + (x["confidence"] - 0.5) * sign(x["choice"])
        )
    ),
    "refuse_two_ranges": lambda x, d, r: read_study(
        x.assign(confidence=slider(x, r) * 100.0 ** second_half(x))
    ),
    "refuse_reversed_scale": lambda x, d, r: read_study(
        x.assign(confidence=x["confidence"].max() + 1 - x["confidence"])
    ),
    "is_signed_strength": lambda x, d, r: read_study(
        x.assign(target=sign(x["target"]) * r.integers(1, 5, len(x))).drop(columns="strength")
    ),
    "refuse_falling_accuracy": lambda x, d, r: read_study(
        x.assign(strength=1 + x["strength"].max() - x["strength"])
    ),
    "refuse_informative_zero": lambda x, d, r: read_study(
        x.query("strength > 0").assign(
            strength=lambda x: (x["strength"].rank(pct=True) * 2.99).astype(int)
        )
    ),
    "are_ranks": lambda x, d, r: split_subjects(
        study := read_study(x.assign(strength=r.integers(1, 13, len(x)))), study.trials
    ),
    "refuse_rating_as_strength": lambda x, d, r: read_study(x.assign(strength=x["confidence"])),
    "refuse_unnamed_strength": lambda x, d, r: read_study(x.rename(columns={"strength": "dots"})),
    "find_time_units": lambda x, d, r: read_study(
        x.assign(rt=times(x, r) * 1000.0 ** (x.index % 2))
    ),
    "are_signed_times": lambda x, d, r: read_study(x.assign(rt=times(x, r) * sign(x["choice"]))),
}
#: These take a table of log evidence, with a row for each subject.
EVIDENCE = {
    "holds_ids": lambda x, d, r: compare_group(x.assign(participant=range(len(x)))),
    "refuse_counts_as_evidence": lambda x, d, r: compare_group(x.assign(size=480)),
    "refuse_totals": lambda x, d, r: compare_group(pd.concat([x, x.sum().to_frame("Total").T])),
    "refuse_timed_with_untimed": lambda x, d, r: compare_group(x.assign(dynwev=x["max"] - 99)),
    "refuse_information_criteria": lambda x, d, r: compare_group(-2 * x),
}


def matrix(x, rows="task", columns="worker"):
    return x.pivot_table("label", rows, columns, "first").add_prefix("rater_").reset_index()


def majority(x):
    return x.groupby("task")["label"].agg(lambda labels: labels.mode()[0])


def words(x):
    return "class " + x["label"].astype(str)


def shuffled(x, rng):
    return x.assign(label=rng.permutation(x["label"]))


def studio(x, **more):
    names = {"task": "id", "worker": "annotator", "label": "choice"}
    return x.rename(columns=names).assign(annotation_id=range(len(x)), lead_time=1.0, **more)


def survey(x, **more):
    answers = x.pivot_table("label", "worker", "task", "first").add_prefix("Q")
    return answers.rename_axis("ResponseId").reset_index().assign(**more)


def sampled(x, **columns):
    about = pd.DataFrame(index=range(x["task"].nunique()))
    asked = about.index.to_numpy() % 3 == 0
    find_sampling(about.assign(**{k: v(about.index, asked) for k, v in columns.items()}), asked)


VOTES = {
    "refuse_coded_labels": lambda x, d, r: read_votes(
        x.assign(label=some(x["label"] + 1, r.choice([-1, 99]), r))
    ),
    "find_failures": lambda x, d, r: read_votes(
        x.assign(parse_error=(failed := r.random(len(x)) < 0.1), label=x["label"].mask(failed, 0))
    ),
    "refuse_unlike_classes": lambda x, d, r: read_votes(
        x.assign(label=x["label"] + r.random(len(x)))
    ),
    "refuse_several_ticks": lambda x, d, r: read_votes(
        x.assign(label=some(words(x), "class 0|class 1", r))
    ),
    "are_joined": lambda x, d, r: read_votes(
        x.assign(label=some(words(x), "class 0, class 1", r)), multilabel=True
    ),
    "refuse_rows_of_ticks": lambda x, d, r: labels.refuse_rows_of_ticks(
        pd.concat(
            [x.assign(label=words(x)), x.sample(frac=0.3, random_state=r).assign(label="other")]
        )
    ),
    "refuse_constant_label": lambda x, d, r: read_votes(x.assign(answer=x["label"], label="spam")),
    "is_remark": lambda x, d, r: read_votes(studio(x, thoughts="I saw " + x.index.astype(str))),
    "names_tasks": lambda x, d, r: read_votes(x.rename(columns={"task": "id"})),
    "refuse_unnamed_questions": lambda x, d, r: read_votes(
        pd.concat([x.assign(kind="tone"), shuffled(x, r).assign(kind="size")])
    ),
    "refuse_shared_ids": lambda x, d, r: read_votes(
        pd.concat(
            y.assign(text=f"set {k}, text " + y["task"].astype(str))
            for k, y in enumerate([x, shuffled(x, r)])
        )
    ),
    "is_task_wording": lambda x, d, r: read_votes(
        x.assign(question="Is it " + x["task"].astype(str))
    ),
    "refuse_pairs": lambda x, d, r: read_votes(
        x.assign(
            left=r.choice([*"pqr"], len(x)),
            right=r.choice([*"qrs"], len(x)),
            label=r.choice(["left", "right"], len(x)),
        )
    ),
    "find_pair": lambda x, d, r: read_votes(x.assign(model_a="p", model_b="q")),
    "refuse_unnamed_task_ids": lambda x, d, r: prepare(
        x, pd.DataFrame({"doc_id": x["task"].unique(), "size": 1.0})
    ),
    "is_about_tasks": lambda x, d, r: read_votes(x.assign(system=x["task"] % 3)),
    "holds_prompts": lambda x, d, r: sampled(x, source=lambda tasks, _: tasks // 2),
    "marks_gold": lambda x, d, r: sampled(x, audited=lambda _, asked: asked),
    "doubt_of_gold": lambda x, d, r: prepare(
        x, gold=(majority(x)[:20] + 1) % (x["label"].max() + 1)
    ),
    "find_row_ids": lambda x, d, r: read_votes(
        matrix(x)
        .assign(task=lambda x: "t" + x["task"].astype(str))
        .rename(columns={"task": "image"})
    ),
    "find_survey_fields": lambda x, d, r: read_votes(survey(x, Progress=100)),
    "find_respondents": lambda x, d, r: read_votes(survey(x)),
    "find_summaries": lambda x, d, r: read_votes(matrix(x).assign(majority=majority(x).to_numpy())),
    "refuse_truth_as_worker": lambda x, d, r: read_votes(
        matrix(x).assign(truth=majority(x).to_numpy()), layout="wide"
    ),
    "are_alike": lambda x, d, r: read_votes(
        saved(d, a=matrix(x).drop(columns="task").value_counts(dropna=False).reset_index())
        / "a.csv"
    ),
    "is_matrix": lambda x, d, r: read_votes(
        matrix(x).assign(text=lambda x: "t" + x["task"].astype(str))
    ),
    "refuse_odd_tasks": lambda x, d, r: read_votes(
        survey(x, city=lambda x: "c" + x.index.astype(str))
    ),
    "refuse_tallies": lambda x, d, r: read_votes(pd.crosstab(x["task"], words(x)).reset_index()),
    "refuse_turned_matrix": lambda x, d, r: read_votes(
        x.pivot_table("label", "worker", "task", "first").add_prefix("x").rename_axis(None)
    ),
    "refuse_unnumbered_worker": lambda x, d, r: read_votes(
        matrix(x).assign(model=lambda x: r.integers(2, size=len(x)))
    ),
    "refuse_majority_as_worker": lambda x, d, r: read_votes(
        matrix(x)
        .rename(columns=lambda name: name.replace("rater_", "w") + "x" * (name != "task"))
        .assign(agreed=majority(x).to_numpy())
    ),
    "refuse_abstentions": lambda x, d, r: read_votes(
        matrix(x.sample(frac=0.7, random_state=r)).fillna(r.choice([-1, 30]))
    ),
    "find_millisecond_workers": lambda x, d, r: read_votes(
        x.assign(rt=times(x, r) * 1000.0 ** (pd.factorize(x["worker"])[0] % 2))
    ),
    "seem_milliseconds": lambda x, d, r: prepare(x.assign(rt=1000 * times(x, r))),
    "is_radio_group": lambda x, d, r: read_votes(
        x.rename(columns={"task": "HITId", "worker": "WorkerId"})
        .drop(columns="label")
        .join(pd.get_dummies(x["label"], prefix="Answer.q", prefix_sep="."))
    ),
    "is_answer": lambda x, d, r: read_votes(studio(x, batch=x["task"] % 2)),
    "is_worker_confidence": lambda x, d, r: read_votes(studio(x, confidence=x["task"] % 7 / 7)),
}
