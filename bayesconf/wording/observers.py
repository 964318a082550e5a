"""Which observer a person or a group follows, in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import Wording, by_condition, count, sentences
from bayesconf.results.comparison import DECISIVE
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.misfits import largest
from bayesconf.results.subject import SETTLED, SubjectFit
from bayesconf.wording.account import account, thinned
from bayesconf.wording.comparison import MOST_NAMED, ComparisonWording
from bayesconf.wording.doubts import PHRASES, UNINFORMATIVE
from bayesconf.wording.misfits import peoples_misfit, persons_misfit
from bayesconf.wording.slopes import what_changed

EVIDENCE_FORMATS = {"log_evidence": ".2f", "pareto_k": ".2f", "predictive_p": ".2f"}
#: Said wherever Max is named. Evidence favours the simpler of two nested models near their meeting.
MAX_IS_WEV = (
    "Max is also wev with visibility 1/3 and meta_sigma 2/3, so people who weigh visibility about "
    "that much cannot be told from it."
)


class SubjectWording(Wording[SubjectFit]):
    """The words for one person."""

    PHRASES = PHRASES

    def account(self) -> list[str]:
        fit = self.result
        lines = account(f"Subject {fit.subject}", [fit.trials], fit.left_out, fit.settings)
        return [*lines, thinned("")] if fit.thinned else lines

    def conclusion(self) -> str:
        fit = self.result
        ranked = fit.evidence["probability"].sort_values(ascending=False)
        if fit.uninformative:
            why = UNINFORMATIVE[fit.uninformative]
            return f"These trials say nothing of how confidence is computed: {why}."
        misfit = persons_misfit(fit.misfits, fit.misfit, fit.settings)
        changed = sentences(what_changed(fit.slopes, fit.best), misfit)
        if len(ranked) == 1:
            alone = f"Only {fit.best} was fitted, so there is nothing to compare it with."
            return sentences(alone, changed)
        depends = list(_dependence(fit._dependence, "this person's"))
        if objections := self.said("conclusion"):
            return sentences(*objections, *depends, misfit)
        odds = ", ".join(f"{name} {value:.2f}" for name, value in ranked[:MOST_NAMED].items())
        if ranked.iloc[0] < SETTLED:
            verdict = f"These trials do not settle the observer, though {fit.best} leads"
        elif fit.near_chance:
            verdict = f"Accuracy is not clearly above chance, so do not rely on {fit.best}'s lead"
        else:
            verdict = f"Of these observers, {fit.best} explains this person's confidence best"
        nested = MAX_IS_WEV if fit.best == "max" and ranked.iloc[0] >= SETTLED else ""
        verdict += f" (probabilities: {odds})."
        return sentences(verdict, *depends, changed, *self.caveats(), nested)

    def details(self) -> Iterator[Block]:
        fit = self.result
        yield Rows(fit.evidence.join(fit.diagnostics["predictive_p"]), EVIDENCE_FORMATS)

    def whom(self, cases: Sequence[Doubt]) -> str:
        return ""


class GroupWording(Wording[GroupFit]):
    """The words for a group."""

    PHRASES = PHRASES

    def account(self) -> list[str]:
        group = self.result
        who = count(len(group.subjects), "subject")
        if not group.subjects:
            return [f"{who} could be fitted."]
        if group.failures:
            who += f" ({len(group.failures)} more could not be fitted)"
        lines = account(
            who, [x.trials for x in group.subjects.values()], group.left_out, group.settings
        )
        long = [Doubt("", one) for one, fit in group.subjects.items() if fit.thinned]
        return [*lines, thinned(self.whom(long))] if long else lines

    def conclusion(self) -> str:
        group = self.result
        if not group.subjects:
            return ""
        verdict = self.said("conclusion") or [ComparisonWording(group.comparison).conclusion()]
        whose = "this person's" if len(group.subjects) == 1 else "most people's"
        verdict += _dependence(group._dependence, whose)
        if group.confounds or all(fit.uninformative for fit in group.subjects.values()):
            return sentences(*verdict)
        best = pd.Series([fit.best for fit in group.subjects.values()]).value_counts()
        counts = ", ".join(f"{name} for {number}" for name, number in best.items())
        here = f"Among the {len(group.subjects)} people here, the best observer is {counts}."
        here = here if len(group.subjects) > 1 else ""
        nested = MAX_IS_WEV if group.winner == "max" and len(group.comparison.table) > 1 else ""
        changed = what_changed(group.slopes, group.comparison.leader)
        return sentences(*verdict, here, changed, self._misfit(), *self.caveats(), nested)

    def _misfit(self) -> str:
        fits, settings = self.result.subjects, self.result.settings
        tables = {one: fit.misfits for one, fit in fits.items()}
        failing = [one for one, fit in fits.items() if fit.misfit]
        if len(fits) == 1:
            return persons_misfit(next(iter(tables.values())), bool(failing), settings)
        return peoples_misfit(largest(tables, failing), len(fits), settings)

    def details(self) -> Iterator[Block]:
        group = self.result
        if not group.subjects:
            return
        yield from ComparisonWording(group.comparison).details()
        summed = (group.by_observer("standard_error") ** 2).sum() ** 0.5
        yield (
            f"Monte Carlo standard errors are at most {group.evidence['standard_error'].max():.3f} "
            f"for a subject and {summed.max():.2f} for a sum; the largest Pareto k is "
            f"{group.evidence['pareto_k'].max():.2f}."
        )


class ConditionsWording(Wording[ConditionFits]):
    """The words for a group in several conditions: each one's own, after its name."""

    PHRASES = PHRASES

    def _each(self) -> dict[Any, GroupWording]:
        return {key: GroupWording(x, x._doubts) for key, x in self.result.items()}

    def account(self) -> list[str]:
        fits = self.result
        people = [fit for group in fits.values() for fit in group.subjects.values()]
        who = count(len({fit.subject for fit in people}), "subject")
        who += f" in {count(len(fits), 'condition')} of {' and '.join(fits.columns)}"
        if failed := sum(len(group.failures) for group in fits.values()):
            who += f" ({count(failed, 'more fit')} failed)"
        lines = account(who, [fit.trials for fit in people], fits.left_out, fits.settings)
        return [*lines, thinned(" for some")] if any(fit.thinned for fit in people) else lines

    def conclusion(self) -> str:
        each = self._each().items()
        own = [
            f"{self.result.label(key)}: {x.conclusion()}" for key, x in each if x.result.subjects
        ]
        return "\n".join(own + self.differences())

    def differences(self) -> list[str]:
        """Return a sentence for each pair of conditions."""
        fits, found = self.result, []
        for pair, row in zip(fits.between.index, fits.between.itertuples(), strict=True):
            if row.people:
                chance, question = row.same_observer, "people keep one observer"
                same, differ = "most people keep one observer", "most people change observer"
            else:
                chance, question = row.same_shares, "the observers' shares differ"
                same, differ = "the observers have the same shares", question
            if np.isnan(chance):
                continue
            verdict = same if chance >= DECISIVE else differ
            if 1 - DECISIVE < chance < DECISIVE:
                verdict = f"the data do not settle whether {question}"
            both = " and ".join(map(fits.label, pair))
            found.append(f"Between {both}, {verdict} (probability of no change {chance:.2f}).")
            if any(fits[condition]._objections for condition in pair):
                found[-1] += " The doubts about either condition's conclusion hold here too."
        return found

    def said(self, place: str) -> list[str]:
        each = self._each().items()
        own = [f"{self.result.label(key)}: {x}" for key, one in each for x in one.said(place)]
        return own + super().said(place)

    def table(self) -> pd.DataFrame:
        return by_condition(
            {None: super().table()} | {x: y.table() for x, y in self._each().items()}
        )

    def blocks(self) -> Iterator[Block]:
        yield "\n".join(self.account())
        yield "Estimated shares of the population:"
        shares = self.result._stacked(lambda x: x.comparison.table["frequency"].to_frame().T)
        yield Rows(shares.droplevel(-1), dict.fromkeys(shares, ".2f"))
        yield self.differences()
        yield super().said("note")
        for condition, one in self._each().items():
            fitted = one.result.subjects.values()
            trials = count(sum(len(fit.trials) for fit in fitted), "trial").lower()
            yield f"{self.result.label(condition)}. {count(len(fitted), 'subject')}, {trials}."
            yield one.conclusion()
            yield one.notes()
            yield from one.details()


def _dependence(chances: pd.DataFrame, whose: str) -> Iterator[str]:
    """Say whether confidence depends on time and on visibility."""
    for thing, least, most in chances.itertuples():
        if np.isnan(least):
            yield f"With one strength, the trials cannot show whether {thing} counts."
        elif least >= DECISIVE:
            yield f"{whose.capitalize()} confidence depends on {thing} (probability {least:.2f})."
        elif most <= 1 - DECISIVE:
            sure = f"probability {1 - most:.2f}"
            yield f"{whose.capitalize()} confidence does not depend on {thing} ({sure})."
        else:
            odds = " to ".join(dict.fromkeys(f"{x:.2f}" for x in (least, most)))
            question = f"whether {whose} confidence depends on {thing}"
            yield f"The data do not settle {question} (probability {odds})."
