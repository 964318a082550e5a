"""A fitted crowd, the fits of several questions, and a later batch, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import by_condition, columns_read, count, sentences, tally
from ddcrowd.data.groups import By
from ddcrowd.results.accuracy import share_right
from ddcrowd.results.batch import Batch
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.questions import QuestionFits
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.wording import accuracy, rates, tables
from ddcrowd.wording.doubts import CrowdDoubts, warning_of


class CrowdWording(CrowdDoubts[CrowdFit]):
    """The words for what ``fit_crowd`` returns."""

    def account(self) -> list[str]:
        fit, settings = self.result, self.result.settings
        kinds = "ordered grades" if settings["ordered"] else "classes"
        if settings["multilabel"]:
            kinds += ", of which a task may have several"
        read = f"{_sizes(fit.annotators, count(len(fit.tasks), 'task'))}, in "
        read += f"{fit.probabilities.shape[1]} {kinds}"
        read += (
            f", with {count(settings['left_out'], 'row')} left out."
            if settings["left_out"]
            else "."
        )
        columns = columns_read(settings["origins"])
        if columns and "rt" not in settings["origins"] and not settings["multilabel"]:
            columns += " None is rt."
        answers = _answers(fit.counts.sum().to_dict() if len(fit.counts) else {})
        return list(filter(None, [read, columns, answers, *fit.data_notes]))

    def conclusion(self) -> str:
        return sentences(accuracy.trust(self.result), *self.caveats(), self.workers())

    def caveats(self) -> list[str]:
        whole = "A task's label counts as right only if every class of it is."
        several = [whole] if self.result.settings["multilabel"] else []
        return [*several, *self.said("conclusion"), *super().caveats()]

    def workers(self) -> str:
        """Return who is not helping, and who counts for less."""
        fit, suspects = self.result, self.result.suspects()
        tired = suspects[suspects.get("tiring", 0 * suspects["labels"]) > 0.5]
        found = []
        if (faulty := len(suspects) - len(tired)) or fit._measured:
            found.append(f"{count(faulty, 'worker')} seemed to be guessing, constant or inverted.")
        if len(tired):
            first = tired["since"].min()
            when = (
                f"{first:%Y-%m-%d %H:%M} UTC"
                if isinstance(first, pd.Timestamp)
                else f"{first:.15g}"
            )
            found.append(f"{count(len(tired), 'worker')} became less accurate, from {when}.")
        if copiers := len(fit.copiers()):
            found.append(
                f"{count(copiers, 'worker')} erred together with others, and counted for less."
            )
        if camp := (fit.annotators["camp"] > 0.5).sum():
            found.append(
                f"{count(camp, 'worker')} kept to a view of their own, as a camp. The tasks that "
                "it contests are doubtful, and clearer guidelines or gold would settle them."
            )
        if acceptors := len(fit.acceptors()):
            found.append(
                f"{count(acceptors, 'worker')} mostly accepted the suggestion without deciding."
            )
        return sentences(*found)

    def blocks(self, most: int | None = 10) -> Iterator[Block]:
        yield from ("\n".join(self.account()), self.conclusion(), self.notes())
        yield from self.details(most)

    def details(self, most: int | None = 10) -> Iterator[Block]:
        fit = self.result
        yield from tables.judge_blocks(fit.judges, fit.settings["ordered"])
        lists = fit.to_review(), fit.to_relabel()
        yield from tables.to_act_on(*lists, len(fit.annotators), fit._measured, most)
        yield from rates.prevalence_blocks(fit, most and 2 * most)
        yield "Each worker on each true class:"
        yield tables.worker_rows(fit, most)
        steps = " + ".join(map(str, fit.diagnostics["steps"]))
        verdict = "converged" if fit.converged else "had not converged"
        yield f"Method {fit.settings['method']!r}. ADVI {verdict} after {steps} steps."

    def design(self, by: By, paired: By) -> str:
        """Return `CrowdFit.design`."""
        return rates.design_line(self.result._design(by, paired))

    def of_scoring(self, changes: list[str], doubts: list[Doubt]) -> str:
        """Return what `CrowdFit.score` warns of, since its table has no account or notes."""
        return sentences(*changes, *CrowdDoubts(None, doubts).notes())

    def warning(self, design: RateDesign) -> str:
        """Return what random gold has not checked, or nothing."""
        return warning_of(design.doubts)


class QuestionsWording(CrowdDoubts[QuestionFits]):
    """The words for several questions: each one's own, after its name."""

    def _each(self) -> dict[Any, CrowdWording]:
        return {name: CrowdWording(fit, fit._doubts) for name, fit in self.result.items()}

    def account(self) -> list[str]:
        each = {name: one.account() for name, one in self._each().items()}
        first, *others = each.values()
        shared = [line for line in first[1:] if all(line in lines for lines in others)]
        own = (
            f"{name}: {sentences(*(x for x in lines if x not in shared))}"
            for name, lines in each.items()
        )
        return [f"{count(len(each), 'question')}.", *own, *shared]

    def conclusion(self) -> str:
        return "\n".join(f"{name}: {one.conclusion()}" for name, one in self._each().items())

    def said(self, place: str) -> list[str]:
        return [f"{name}: {x}" for name, one in self._each().items() for x in one.said(place)]

    def table(self) -> pd.DataFrame:
        return by_condition({name: one.table() for name, one in self._each().items()})

    def blocks(self) -> Iterator[Block]:
        yield "\n".join(self.account())
        yield Rows(self.result.overview, {"expected_accuracy": ".2f"})
        yield from self.conclusion().splitlines()
        yield self.notes()


class BatchWording(CrowdDoubts[Batch]):
    """The words for what ``next_batch`` returns."""

    def account(self) -> list[str]:
        batch = self.result
        sizes = f"{_sizes(batch.annotators, count(len(batch.tasks), 'new task'))}."
        lines = [sizes, columns_read(batch.origins), _answers(batch.answers), *batch.data_notes]
        return list(filter(None, lines))

    def conclusion(self) -> str:
        batch = self.result
        expected = (
            f"If the workers are as they were in the fit, {batch.tasks['probability'].mean():.0%} "
            "of the labels should be right."
        )
        if not batch.controls.size:
            return expected
        measured = accuracy.as_share(share_right(pd.Series(batch.controls)))
        return f"{expected} On the control tasks, the crowd's accuracy is {measured}."

    def details(self) -> Iterator[Block]:
        batch = self.result
        checked = bool(np.any(batch.annotators["checked"]))
        lists = batch.to_review(), batch.to_relabel()
        yield from tables.to_act_on(*lists, len(batch.annotators), checked)


def _sizes(workers: pd.DataFrame, tasks: str) -> str:
    answers = count(workers["labels"].sum(), "answer")
    return f"{count(len(workers), 'worker')} gave {answers} on {tasks}"


def _answers(counts: Mapping[Any, float]) -> str:
    return f"Votes by answer: {tally(counts)}." if counts else ""
