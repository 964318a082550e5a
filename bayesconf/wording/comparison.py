"""A comparison of models across a group, in words."""

from collections.abc import Iterator
from typing import ClassVar

import pandas as pd

from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import Phrase, Wording, count, sentences
from bayesconf.results.comparison import GroupComparison

#: Sentences name this many models, and past this many only the leader's t-tests are printed.
MOST_NAMED = 4


class ComparisonWording(Wording[GroupComparison]):
    """The words for what ``compare_group`` returns."""

    PHRASES: ClassVar = {
        "unreliable_evidence": Phrase(
            "The evidence for {about} is not reliable{whom}.",
            "Print those results for the cause and the remedy.",
            "warning",
            caveat="This rests on evidence that is not reliable.",
            apart=True,
        )
    }

    def account(self) -> list[str]:
        evidence = self.result.log_evidence
        models = ", ".join(map(str, evidence.columns))
        return [f"The log evidence of {count(len(evidence), 'subject')}, under {models}."]

    def conclusion(self) -> str:
        found = self.result
        if len(found.table) == 1:
            return f"Only {found.leader} was fitted, so there is nothing to compare it with."
        ranked = found.shares.sort_values("frequency", ascending=False, kind="stable")
        shares = ", ".join(
            f"{name} {row.frequency:.0%} ({100 * row.lower:.0f} to {row.upper:.0%})"
            for name, row in ranked[:MOST_NAMED].iterrows()
        )
        verdict = f"The most common observer is {found.leader}"
        if found.winner is None:
            verdict = (
                f"The data do not settle which observer is most common, though {found.leader} leads"
            )
        which = "largest estimated" if len(ranked) > MOST_NAMED else "estimated"
        return sentences(
            f"{verdict} (protected exceedance probability "
            f"{found.table['protected_exceedance'][found.leader]:.2f}).",
            self._families(),
            f"The {which} shares of the population, with 90% intervals, are: {shares}.",
            *self.caveats(),
        )

    def _families(self) -> str:
        found = self.result
        if found.families is None:
            return ""
        protected = found.families["protected_exceedance"]
        name = protected.idxmax()
        members = ", ".join(map(str, found.members[name]))
        verb = "leads, short of settling it" if found.winning_family is None else "is most common"
        return f"Of the families, {name!r} ({members}) {verb} ({protected[name]:.2f})."

    def details(self) -> Iterator[Block]:
        found = self.result
        table = found.table.copy()
        table.insert(4, "90% interval", _intervals(found.shares))
        yield Rows(table, {"log_evidence": ".2f", "alpha": ".2f"})
        yield (
            f"Omnibus risk (that all are equally common): {found.omnibus_risk:.3g}. The "
            "probability column assumes that everyone follows the same observer; those after it do "
            "not."
        )
        if found.families is not None:
            families = found.families.drop(columns=["lower", "upper"])
            families.insert(2, "90% interval", _intervals(found.families))
            listed = (f"{x} ({', '.join(map(str, y))})" for x, y in found.members.items())
            yield f"Families, each with the same prior: {'; '.join(listed)}."
            yield Rows(families)
        if len(found.t_tests) and len(found.log_evidence) > 1:
            shown = [len(table) <= MOST_NAMED or found.leader in x for x in found.t_tests.index]
            yield "Paired t-tests on log evidence, first minus second:"
            yield Rows(
                found.t_tests[shown], {"mean_difference": ".2f", "t": ".2f", "p_value": ".2g"}
            )


def _intervals(shares: pd.DataFrame) -> list[str]:
    return [f"{row.lower:.2f} to {row.upper:.2f}" for row in shares.itertuples()]
