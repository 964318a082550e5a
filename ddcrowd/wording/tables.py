"""What a fit, a batch, the report and the command all show: workers, judges and lists to act on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import count
from ddcrowd.reading.about import FITTED
from ddcrowd.results.accuracy import DOUBTFUL
from ddcrowd.results.crowd import ACCURACY, CrowdFit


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
        yield nobody(checked)
    yield doubtful(relabel, workers) + first(relabel)
    if len(relabel):
        yield task_rows(relabel.iloc[:most], 2, 40)


def nobody(checked: bool) -> str:
    """Say that there is nobody to review."""
    unknown = "Nothing shows who is right, since hardly any task was checked."
    return "Nobody stands out for review." if checked else unknown


def doubtful(tasks: pd.DataFrame, workers: int) -> str:
    """Say how many tasks there are to relabel, and who could, given the number of workers."""
    sentence = f"{count(len(tasks), 'label')} had a probability under {DOUBTFUL:.0%}."
    if tasks.empty:
        return sentence
    if not (answered := np.sum(tasks["votes"] >= workers)):
        return f"{sentence} Another vote would help most on these tasks."
    which = "them" if answered == len(tasks) else f"{answered:,} of them"
    return f"{sentence} Every worker has answered {which}, so ask an expert or someone new."


def worker_rows(fit: CrowdFit, most: int | None) -> Rows:
    """Return `CrowdFit.workers` for display, with each interval beside its estimate."""
    shown = pd.DataFrame({"labels": fit.workers["labels"].round().astype(int)})
    for name in ["accuracy"] if fit.time_check.empty else ["accuracy", "drift", "diffusion"]:
        spec = ".2f" if name == "accuracy" else "#.3g"
        shown[f"{name} (90%)"] = with_interval(
            fit.workers[[name, f"{name}_low", f"{name}_high"]], spec
        )
    if not fit.time_check.empty:
        shown["misfit"] = np.where(fit.workers["misfit"], "yes", "")
    return Rows(shown, most=most)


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
