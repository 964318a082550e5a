"""Simulated evaluations whose tasks or gold are no simple random sample.

Unless a recipe says otherwise, three of eight workers vote on each task, and are 88% right about
what it looks like.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit


@dataclass
class Evaluation:
    """``rates`` are the population's by group, and ``overall`` its own: shares of 1, or means."""

    labels: pd.DataFrame
    truth: pd.Series
    gold: pd.Series
    rates: dict
    overall: float
    by: str | None = "group"
    options: dict = field(default_factory=dict)
    #: Whether the groups are equal on any prompts that they share.
    equal: bool = True


def voted(rng, looks, classes=2, workers=8, right=0.88, **columns):
    """Return the votes on tasks that look so. A slip is any other class, or a grade nearby."""
    task = np.repeat(np.arange(len(looks)), 3)
    worker = rng.random((len(looks), workers)).argsort()[:, :3].ravel()
    seen, slips = np.asarray(looks, int)[task], rng.random(task.size) > right
    other = (
        1 - seen if classes == 2 else np.clip(seen + rng.choice([-1, 1], task.size), 0, classes - 1)
    )
    table = {"task": task, "worker": worker, "label": np.where(slips, other, seen)}
    return pd.DataFrame(table | {name: np.asarray(x)[task] for name, x in columns.items()})


def sample(rng, truth, count, among=None):
    tasks = np.arange(len(truth)) if among is None else np.flatnonzero(among)
    return pd.Series(np.asarray(truth, int)).iloc[np.sort(rng.choice(tasks, count, replace=False))]


def study(rng, truth, looks, gold, rates, overall=0.5, equal=True, **columns):
    truth = pd.Series(np.asarray(truth, int))
    by = "group" if "group" in columns else None
    return Evaluation(voted(rng, looks, **columns), truth, gold, rates, overall, by, {}, equal)


def flattered(rng, truth, share):
    return truth | (rng.random(truth.size) < share)


def simple(rng, groups=4, gold=100):
    group = np.arange(2000) % groups
    truth = rng.random(2000) < 0.6
    looks = truth ^ (rng.random(2000) < 0.08)
    rates = dict.fromkeys(range(groups), 0.6)
    return study(rng, truth, looks, sample(rng, truth, gold), rates, 0.6, group=group)


def paired(rng):
    prompt, group = np.divmod(np.arange(1200), 2)
    truth = rng.random(1200) < expit(rng.normal(0, 2, 600))[prompt]
    looks = truth ^ (rng.random(1200) < 0.08)
    gold = sample(rng, truth, 100)
    return study(rng, truth, looks, gold, {0: 0.5, 1: 0.5}, group=group, prompt=prompt)


def equal_gold(rng, sizes=(2000, 150, 150), each=50):
    """The same gold for unequal groups. Half the small ones' failures look like passes."""
    group = np.repeat(range(len(sizes)), sizes)
    truth = rng.random(group.size) < 0.5
    gold = pd.concat([sample(rng, truth, each, group == g) for g in range(len(sizes))])
    looks = flattered(rng, truth, 0.5 * (group > 0))
    return study(rng, truth, looks, gold, dict.fromkeys(range(len(sizes)), 0.5), group=group)


def many_small_groups(rng):
    return equal_gold(rng, (3000, *[40] * 9), 15)


def gold_by_another_column(rng):
    """Gold is drawn mostly in a rare language, where the workers are lenient."""
    rare, group = rng.random(2400) < 0.15, np.arange(2400) % 2
    truth = rng.random(2400) < 0.5
    gold = pd.concat([sample(rng, truth, 100, rare), sample(rng, truth, 60, ~rare)])
    looks, language = flattered(rng, truth, 0.6 * rare), np.where(rare, "cy", "en")
    return study(rng, truth, looks, gold, {0: 0.5, 1: 0.5}, group=group, language=language)


def control_tasks(rng):
    control = np.arange(2000) >= 1800
    truth = rng.random(2000) < np.where(control, 0.5, 0.03)
    known = np.where(control, truth.astype(int), None)
    return study(rng, truth, truth, sample(rng, truth, 200, ~control), {}, 0.03, known_label=known)


def skipped_prompts(rng, first=1.0, second=0.3):
    """Two equal systems. One answers the hardest prompts up to a share, and one the easiest."""
    ease = expit(np.sort(rng.normal(0, 2, 600)))
    answered = [np.arange(round(600 * first)), np.arange(round(600 * (1 - second)), 600)]
    prompt, group = np.concatenate(answered), np.repeat([0, 1], list(map(len, answered)))
    truth = rng.random(prompt.size) < ease[prompt]
    everyone = expit(np.sort(np.random.default_rng(0).normal(0, 2, 600_000))).reshape(600, -1)
    rates = {g: everyone[x].mean() for g, x in enumerate(answered)}
    gold, overall = sample(rng, truth, 100), everyone.mean(axis=1)[prompt].mean()
    return study(rng, truth, truth, gold, rates, overall, group=group, prompt=prompt)


def few_shared_prompts(rng):
    return skipped_prompts(rng, 0.55, 0.55)


def several_answers(rng, weeks=20, prompts=30, answers=10, misleading=0.0, whole=False):
    """Each week has its own prompts. Some may flatter all answers, and gold may take them whole."""
    prompt = np.repeat(range(weeks * prompts), answers)
    truth = rng.random(prompt.size) < expit(rng.normal(0, 2, weeks * prompts))[prompt]
    looks = truth | (rng.random(weeks * prompts) < misleading)[prompt]
    gold = sample(rng, truth, 200)
    if whole:
        asked = np.isin(prompt, rng.choice(weeks * prompts, 200 // answers, replace=False))
        gold = sample(rng, truth, 200, asked)
    rates = dict.fromkeys(range(weeks), 0.5)
    return study(rng, truth, looks, gold, rates, group=prompt // prompts, prompt=prompt)


def few_prompts(rng):
    return several_answers(rng, 4, 6, 40)


def misleading_prompts(rng):
    return several_answers(rng, 4, 40, misleading=0.3)


def gold_by_prompt(rng):
    return several_answers(rng, 4, 40, misleading=0.3, whole=True)


def group_without_gold(rng, weeks=2, lenient=0.5):
    """All the gold is of the earlier weeks, and the last one's failures may look like passes."""
    group = np.repeat(range(weeks), 2000 // weeks)
    truth, last = rng.random(group.size) < 0.5, group == weeks - 1
    looks, gold = flattered(rng, truth, lenient * last), sample(rng, truth, 100, ~last)
    return study(rng, truth, looks, gold, dict.fromkeys(range(weeks), 0.5), group=group)


def last_of_eight_without_gold(rng):
    return group_without_gold(rng, 8, 0.7)


def blank_gold(rng, share=0.27, only=(0, 1)):
    """The expert leaves the hardest rows empty. Most are failures that look like passes."""
    group, truth = np.arange(2000) % 2, rng.random(2000) < 0.5
    hard = (rng.random(2000) < np.where(truth, share / 3, share)) & np.isin(group, only)
    gold = sample(rng, truth, 150)
    gold = gold.astype(object).mask(hard[gold.index], None)
    return study(rng, truth, truth | hard, gold, {0: 0.5, 1: 0.5}, group=group)


def blanks_in_one_group(rng):
    return blank_gold(rng, 0.5, [1])


def strong_favour(rng, systems=4, share=0.6):
    """Five grades. The workers add one to a share of the last system's answers."""
    group, shares = np.arange(1600) % systems, np.array([0.1, 0.2, 0.35, 0.25, 0.1])
    truth = rng.choice(5, 1600, p=shares)
    looks = np.minimum(truth + (rng.random(1600) < share * (group == systems - 1)), 4)
    labels, mean = voted(rng, looks, 5, group=group), shares @ np.arange(5)
    rates, gold = dict.fromkeys(range(systems), mean), sample(rng, truth, 100)
    return Evaluation(labels, pd.Series(truth), gold, rates, mean, options={"ordered": True})


def simple_grades(rng):
    return strong_favour(rng, share=0)


def one_of_four_favoured(rng, systems=4):
    group, truth = np.arange(2400) % systems, rng.random(2400) < 0.5
    looks = flattered(rng, truth, 0.6 * (group == systems - 1))
    rates = dict.fromkeys(range(systems), 0.5)
    return study(rng, truth, looks, sample(rng, truth, 120), rates, group=group)


def one_of_eight_favoured(rng):
    return one_of_four_favoured(rng, 8)


#: Simple designs, then those that were first found wanting, and then their siblings.
EVALUATIONS = (
    *(simple, paired, simple_grades),
    *(equal_gold, control_tasks, skipped_prompts, several_answers, group_without_gold),
    *(blank_gold, strong_favour),
    *(many_small_groups, gold_by_another_column, few_shared_prompts, few_prompts),
    *(misleading_prompts, gold_by_prompt, last_of_eight_without_gold, blanks_in_one_group),
    *(one_of_four_favoured, one_of_eight_favoured),
)


def scores(fit, made):
    """Return whether the intervals hold the population's rates, and how wide they are.

    The last group is the odd one out, where there is one.
    """
    mean = bool(made.options.get("ordered"))

    def of_one(table):
        return table if mean else table[table.index.get_level_values(-1) == 1]

    def held(table, actual):
        return ((table["lower"] <= actual) & (actual <= table["upper"])).to_numpy()

    overall, own = (of_one(fit.rates(mean=mean, population=x)) for x in (True, False))
    tasks = made.truth[
        made.labels.groupby("task").first().get("known_label", made.truth * np.nan).isna()
    ]
    row = {"overall": held(overall, made.overall)[0], "of the tasks": held(own, tasks.mean())[0]}
    row |= {
        "error": overall.iloc[0, 0] - made.overall,
        "width": overall.eval("upper - lower").mean(),
    }
    if made.by:
        table = of_one(fit.rates(made.by, mean=mean))
        covered = held(table, list(made.rates.values()))
        row |= {"groups": covered.mean(), "last group": covered[-1]}
        row["groups' width"] = table.eval("upper - lower").mean()
        differences = of_one(fit.differences(made.by, mean=mean))
        called = ~held(differences, 0)
        last = differences.index.get_level_values(0) == len(made.rates) - 1
        row |= {"called": called.mean(), "last called": called[last].mean()}
        row["differences' width"] = differences.eval("upper - lower").mean()
    rest = ~fit.tasks["gold"]
    row["expected - right"] = fit.expected_accuracy - (fit.labels == made.truth)[rest].mean()
    return row
