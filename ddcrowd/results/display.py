"""What a fit, a batch, the report and the command all show: lists to act on, and rates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from ddcrowd.reading.about import FITTED
from ddcrowd.reading.limits import LIMITS
from ddcrowd.results import wording
from ddcrowd.results.phrases import count
from ddcrowd.results.rate_tables import Rates

PERCENT = dict.fromkeys(["share", "lower", "upper", "difference"], ".1%")
JUDGE_COLUMNS = ["difference", "lower", "upper", "advantage", "tasks", "verdict"]
ACCURACY = ["accuracy", "accuracy_low", "accuracy_high"]


def with_interval(table: pd.DataFrame, spec: str) -> list[str]:
    """Return rows of an estimate and its interval's ends, each as one cell."""
    return [
        "–" if pd.isna(mean) else f"{mean:{spec}} ({low:{spec}}, {high:{spec}})"
        for mean, low, high in table.to_numpy()
    ]


def with_accuracy(workers: pd.DataFrame) -> pd.DataFrame:
    """Return some of `CrowdFit.annotators` with any accuracy in one column that says what it is."""
    if "accuracy" not in workers:
        return workers
    shown = workers.assign(accuracy=with_interval(workers[ACCURACY], ".2f"))
    return shown.drop(columns=ACCURACY[1:]).rename(columns={"accuracy": "balanced accuracy (90%)"})


def judge_blocks(judges: pd.DataFrame, ordered: bool) -> Iterator[Block]:
    """Yield whether each judge can replace a person."""
    if judges.empty:
        return
    passed = judges.index[judges["verdict"].str.startswith("Can ")]
    open_ = np.sum(judges["verdict"].str.startswith("More"))
    answer = f"Yes: {listing(passed)}." if len(passed) else "None is shown to."
    more = f" For {count(open_, 'judge')}, more labels are needed." if open_ else ""
    yield f"Can a judge replace a person? {answer}{more}"
    yield [f"{name}: {verdict}" for name, verdict in judges["verdict"].items()]
    score = (
        "nearer they are to the other people, in grades"
        if ordered
        else "more often they agree with the other people"
    )
    yield (
        "Each person is left out in turn. A judge's difference from that person is how much "
        f"{score}, with a 90% interval. Their advantage is how often they do at least as well."
    )
    formats = dict.fromkeys(["difference", "lower", "upper"], "+.2f" if ordered else "+.1%")
    yield Rows(judges.drop(columns="verdict"), formats | {"advantage": ".2f"})


def to_act_on(
    review: pd.DataFrame, relabel: pd.DataFrame, workers: int, checked: bool, most: int | None = 10
) -> Iterator[Block]:
    """Yield whom to review and what to relabel, with this many of each."""

    def first(table: pd.DataFrame) -> str:
        return f" The first {most}:" if most is not None and len(table) > most else ""

    if len(review):
        yield f"Review the work of {count(len(review), 'worker')}.{first(review)}"
        yield Rows(with_accuracy(review.iloc[:most]), dict.fromkeys(review, ".2f"), None)
    else:
        yield wording.nobody(checked)
    yield wording.doubtful(relabel, workers) + first(relabel)
    if len(relabel):
        yield task_rows(relabel.iloc[:most], 2, 40)


def task_rows(tasks: pd.DataFrame, columns: int, characters: int) -> Rows:
    """Return some tasks with this many of their own columns, the longest text among them."""
    own = tasks.drop(columns=["label", *FITTED], errors="ignore")
    own = own.astype(object).map(lambda cell: _shortened(cell, characters)).astype(str)
    longest = own.map(len).sum().nlargest(1).index.tolist() if own.size else []
    shown = [x for x in own if x not in longest][: columns - 1] + longest
    table = pd.concat([tasks.filter(["gold", "label", "probability", "votes"]), own[shown]], axis=1)
    return Rows(
        table.loc[:, ["votes" not in table or x != "gold" for x in table]],
        {"probability": ".2f"},
        None,
        prose=True,
    )


def _shortened(cell: object, characters: int) -> str:
    text = "" if pd.isna(cell) else " ".join(str(cell).split())
    text = "".join(filter(str.isprintable, text[: 2 * characters]))
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def rate_blocks(rates: Rates, population: bool, most: int | None) -> Iterator[Block]:
    """Yield the rates under their design, and then the groups that clearly differ."""
    what = "The mean grade" if rates.classes is None else "The share"
    among = "tasks like these" if population else "these tasks"
    yield f"{what} of {among}, with a 90% interval. {rates.design}"
    yield _rate_rows(rates, rates.table(population), most)
    audited = rates.design.audited
    if audited.any() and not audited.all():
        yield f"{rates.design.warning} Only the other groups are compared."
    elif not audited.any():
        nobody = " So no group is named as ahead of another." if audited.size > 1 else ""
        yield rates.design.warning + nobody
    if audited.sum() > 1:
        yield from _winners(rates, population)


def extremes(rates: Rates) -> str:
    """Say which groups have the highest and the lowest rate: of the commonest class, among many."""
    table, names = rates.table(True), rates.design.groups.names
    if names is None or len(names) < 2:
        return ""
    values = table.to_numpy()[:, :3].reshape(len(names), -1, 3)
    k, what, spec = 0, "mean grade", ".2f"
    if rates.classes is not None:
        k = 1 if len(rates.classes) == 2 else int(values[..., 0].sum(axis=0).argmax())
        what, spec = f"share that is {listing(rates.classes[[k]])}", ".0%"
    audited = rates.design.audited
    if audited.sum() < 2:
        return f"The groups' {what} cannot be ranked without random gold in each."
    order = np.flatnonzero(audited)[values[audited, k, 0].argsort()][[0, -1]]
    low, high = with_interval(pd.DataFrame(values[order, k]), spec)
    among = "" if audited.all() else " among the groups with gold"
    return (
        f"The {what} runs{among} from {low} for {listing(names[order[:1]])} to {high} for "
        f"{listing(names[order[1:]])}, with 90% intervals."
    )


def can_compare(rates: Rates) -> bool:
    """Tell whether there are groups to compare, and not too many."""
    groups, measures = (
        rates.design.groups.sizes.size,
        1 if rates.classes is None else len(rates.classes),
    )
    return groups > 1 and groups**2 * measures <= LIMITS["differences"]


def _winners(rates: Rates, population: bool) -> Iterator[Block]:
    if not can_compare(rates):
        yield "The groups are too many to compare in pairs. To compare some, merge the rest."
        return
    differences, audited = rates.differences(population), rates.design.audited
    both = np.outer(audited, audited)[~np.eye(audited.size, dtype=bool)]
    shown = _rate_rows(rates, differences[np.repeat(both, len(differences) // both.size)], None)
    clear = shown.frame[shown.frame["lower"] > 0].sort_values("lower", ascending=False)
    yield (
        f"Of {count(len(shown.frame) // 2, 'comparison')} between groups, {len(clear):,} had a 90% "
        "interval that excludes zero. About one in ten would do so by chance, where groups do not "
        "differ." + (" The clearest:" if len(clear) else "")
    )
    if len(clear):
        yield replace(shown, frame=clear.iloc[:10])


def _rate_rows(rates: Rates, table: pd.DataFrame, most: int | None) -> Rows:
    """Return a table to show. Of two classes, which mirror each other, it has the second."""
    formats = dict.fromkeys([*PERCENT, "mean"], ".2f") if rates.classes is None else PERCENT
    rows = slice(1, None, 2) if rates.shares[0].weights.shape[1] == 2 else slice(None)
    return Rows(table.iloc[rows].rename_axis(columns=None), formats, most)
