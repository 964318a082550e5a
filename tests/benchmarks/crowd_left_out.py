"""Whether each part of the crowd model earns its place, and what choosing its settings is worth.

Usage: python -m tests.benchmarks.crowd_left_out [removed] [awkward] [moved]
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from ddcrowd.data.agreement import measure_agreement
from ddcrowd.data.workflow.design import find_design
from ddcrowd.fitting.initialisation import guesses
from ddcrowd.models.assumptions import ASSUMED
from tests.benchmarks.crowd_awkward import CROWDS
from tests.benchmarks.crowd_designs import HUMAN, each, scored
from tests.benchmarks.crowd_sets import BINARY, EVALUATION, JUDGES, MORE, fit, run, score

GROUPS = {
    "two": [("whole", x) for x in BINARY],
    "more": [("whole", x) for x in MORE],
    "cuts": [(("tenth_checked", "two_votes")[place % 2], x) for place, x in enumerate(HUMAN)],
    "strays": [("strays", x) for x in ("bluebird", "medical_treat", "zencrowd_us")],
    "panels": [("whole", x) for x in (*JUDGES, *EVALUATION, "framing")],
}
#: The value of each setting that takes its part out of the model.
WITHOUT = dict.fromkeys(ASSUMED.keys() - {"skill"}, 1e-3) | {"balance": 2.0, "clarity": 100.0}


def _changed(function, **fields):
    def changed(*arguments):
        found = function(*arguments)
        return replace(found, **{x: np.full_like(getattr(found, x), y) for x, y in fields.items()})

    return changed


#: Parts that no setting governs: what to replace, and with what.
STRUCTURE = {
    "difficulty": ("ddcrowd.models.labels.NODES", np.zeros(5)),
    "blocs": ("ddcrowd.fitting.structure.measure_agreement", _changed(measure_agreement, bloc=-1)),
    "teams": ("ddcrowd.fitting.structure.measure_agreement", _changed(measure_agreement, team=0)),
    "single votes": ("ddcrowd.fitting.structure.find_design", _changed(find_design, single=False)),
    "rival starts": ("ddcrowd.fitting.sequence.guesses", lambda *x, rivals: guesses(*x, False)),
}
VARIANTS = {"nothing": 0.0} | dict(sorted(WITHOUT.items())) | dict.fromkeys(STRUCTURE, 0.0)


def varied(part, value, how, name):
    change = patch(*STRUCTURE[part]) if part in STRUCTURE else patch.dict(ASSUMED, {part: value})
    with change, patch("ddcrowd.fitting.stages.DRAWS", 200):
        if how != "awkward":
            return scored(how, name, 0)
        labels, truth = CROWDS[name](0)
        return score(fit(labels.drop(columns="rt")).probabilities, truth)


def removed():
    """Take out each part in turn. A panel fails a standard only by being sure and wrong."""
    cases = [(group, *case) for group, cases in GROUPS.items() for case in cases]
    for part, value in VARIANTS.items():
        table = each(varied, [(part, value, *case[1:]) for case in cases])
        group = np.array([case[0] for case in cases])
        failed = np.where(group == "panels", table["sure wrong"] > 0.15, table["faults"] != "")
        means = table.groupby(group, sort=False)[["accuracy", "log loss"]].mean()
        cells = (f"{accuracy:.3f} / {loss:.3f}" for accuracy, loss in means.to_numpy())
        print("|", part, "|", " | ".join(cells), "|", failed.sum(), "|", flush=True)


def awkward():
    """Do the same on the made-up awkward crowds."""
    for part, value in VARIANTS.items():
        table = each(varied, [(part, value, "awkward", name) for name in CROWDS])
        print(f"| {part} | {table['accuracy'].mean():.3f} / {table['log loss'].mean():.3f} |")
        print(*table["log loss"].round(3), flush=True)


def moved():
    """Move each setting down and up, and score each set under the variant best on the others."""
    names = [*BINARY, *MORE]
    variants = [("skill", ASSUMED["skill"])]
    variants += [(x, round(y * by, 4)) for x, y in ASSUMED.items() for by in (1 / 1.5, 1.5)]
    unused = "rare", "misleading_of_copying"  # These sets have no stray class and no bloc.
    variants = [x for x in variants if x[0] not in unused]
    table = each(varied, [(*x, "whole", name) for x in variants for name in names])
    table = table[["accuracy", "log loss"]].droplevel(2)
    loss = table["log loss"].unstack()
    chosen = {name: loss.drop(columns=name).mean(axis=1).idxmin() for name in names}
    left_out = pd.DataFrame({x: table.loc[(*best, x)] for x, best in chosen.items()}).T
    print(left_out.assign(chosen=list(chosen.values())).round(4).to_string())
    for title, some in {"Two classes": BINARY, "More": MORE}.items():
        each_variant = table[table.index.isin(some, level=2)].groupby(level=[0, 1]).mean()
        print(title, "left out", left_out.loc[some].mean().round(4).to_dict())
        print(
            "Over all the variants", each_variant.agg(["min", "median", "max"]).round(4), sep="\n"
        )


if __name__ == "__main__":
    run(removed, awkward, moved, names=sys.argv[1:])
