"""A leaderboard in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import Phrase, Wording, columns_read, count, sentences
from ddcrowd.reading.comparisons import EVERYONE
from ddcrowd.results.ranking import TOGETHER, TYING, Ranking
from ddcrowd.wording import doubts

#: An item is named as the best from this probability.
SETTLED = 0.95
#: The ranking is said to be the taste of its workers if they are at most this many.
FEW_WORKERS = 3
#: A judge's favour is named if it is clear, and at least this large in log odds.
LARGE_FAVOUR = 0.3
_UNBEATEN = (
    "never {} the other items: {{quoted}}. The votes bound such a score on one side only, so its "
    "size is mostly the prior's."
)
PHRASES = {
    "not_converged": doubts.PHRASES["not_converged"],
    "never_meet": Phrase(
        "The items fall into {size} groups that never meet, so no order between the groups is "
        "known. Each is scored and ranked alone.",
        "To join them, collect the comparisons of next_pairs.",
        "conclusion",
        spec=",.0f",
    ),
    "judges_word": Phrase(
        "No item is named the best, since no person's vote ties these to the others: {quoted}. "
        "Their place is the judges' word alone, and a favour for or against them would go unseen.",
        "Have people compare them with the others.",
        "conclusion",
    ),
    "unlike_people": Phrase(
        "These judges are not shown to follow the people: {quoted}.",
        "Check how their verdicts are coded, or collect more people's votes.",
    ),
    "never_loses": Phrase(
        f"These {_UNBEATEN.format('lost to')}", "Compare them with stronger items."
    ),
    "never_wins": Phrase(f"These {_UNBEATEN.format('beat')}", "Compare them with weaker items."),
    "keeps_sides": Phrase(
        "Items keep their sides, so a liking for one side cannot be told from their scores, and is "
        "taken as none.",
        "If the sides are those that were shown, show each pair in both orders.",
    ),
}


@dataclass(frozen=True)
class RankingWording(Wording[Ranking]):
    """The words for what ``fit_pairs`` returns."""

    elo: bool = False

    PHRASES = PHRASES
    WHO = "worker"

    def account(self) -> list[str]:
        ranking, settings = self.result, self.result.settings
        right, ties, left = settings["outcomes"]
        workers = len(ranking.workers) + settings["guided"] * len(ranking.judges)
        read = f"{count(left + ties + right, 'vote')} on {count(len(ranking.scores), 'item')}"
        read += f" by {count(workers, 'worker')}" if "worker" in settings["origins"] else ""
        read += f", over {count(settings['prompts'], 'prompt')}." if settings["prompts"] else "."
        sides = f"The left won {left:,} and the right {right:,}, with {count(ties, 'tie').lower()}."
        lines = [sentences(read, sides if "left" in settings["origins"] else "")]
        lines += [columns_read(settings["origins"]), *settings["account"]]
        if not settings["prompts"]:
            lines.append("There is no column of prompts, so votes are taken as independent.")
        elif settings["prompt_sd"]:
            lines.append("Votes on one prompt go together, and the intervals allow for that.")
        return lines

    def conclusion(self) -> str:
        opening = self.said("conclusion") or [self._leader()]
        return sentences(*opening, self._whose(), *self._effects(TOGETHER), *self._judges())

    def _leader(self) -> str:
        scores = self.result.scores
        first, chance = listing(scores.index[:1]), scores["probability_first"].iloc[0]
        if chance >= SETTLED:
            return f"{first} is the best (probability {chance:.2f})."
        rivals = scores.index[1:][scores["rank_lower"].iloc[1:] == 1]
        others = f" {listing(rivals, 5)} could be first too." if len(rivals) else ""
        leads = f"{first} leads (probability {chance:.2f})"
        return f"The votes do not settle the best, though {leads}.{others}"

    def _whose(self) -> str:
        ranking, workers = self.result, self.result.workers.index
        if ranking.settings["guided"]:
            votes = ranking.workers["votes"].sum()
            helped = "and the judges' count as far as they predict those"
            return f"The people's {votes:,} votes define the scores, {helped}."
        if len(ranking.judges):
            return f"No person voted: this is the taste of {listing(workers)}, and not of people."
        few = len(workers) <= FEW_WORKERS and list(workers) != [EVERYONE]
        return f"This is the taste of {listing(workers)}." if few else ""

    def _effects(self, whose: object) -> Iterator[str]:
        """Yield the controls' effects, and any other that is clear."""
        effects, controls = self.result.effects, self.result.settings["controls"]
        for (own, name), mean, lower, upper in effects.itertuples():
            size = f"{mean:.2f} in log odds ({lower:.2f} to {upper:.2f})"
            if own == whose and name in controls:
                yield f"A usual difference in {name} is worth {size}, which the scores leave out."
            elif own == whose and lower * upper > 0:
                cue = "Ratings" if name == "confidence" else "Times"
                sharper = f"{cue} follow the scores, and sharpen them."
                yield f"The left side is worth {size}." if name == "left" else sharper

    def _judges(self) -> Iterator[str]:
        """Yield the largest of the judges' likings for a side, and of their favours."""
        effects, favours = self.result.effects.reset_index(), self.result.favours
        sides = effects[(effects["whose"] != TOGETHER) & (effects["effect"] == "left")]
        for row in _largest(sides, "mean"):
            size = f"{row.mean:.2f} in log odds ({row.lower:.2f} to {row.upper:.2f})"
            yield f"To {listing([row.whose])} the left side is worth {size}."
        for row in _largest(favours.reset_index(), "favour"):
            yield (
                f"The largest favour is that of {listing([row.judge])} for {listing([row.item])}: "
                f"{row.favour:.2f} ({row.lower:.2f} to {row.upper:.2f})."
            )

    def leaderboard(self, most: int | None = 60) -> Rows:
        """Return the scores, without the columns that say nothing here."""
        table = self.result.elo if self.elo else self.result.scores
        alike = [x for x in ("group", "anchored") if table[x].nunique() == 1]
        table = table.drop(columns=["unbeaten", *alike])
        formats = dict.fromkeys(["score", "lower", "upper"], ".0f" if self.elo else ".2f")
        return Rows(table, formats | {"probability_first": ".2f"}, most)

    def details(self) -> Iterator[Block]:
        scale = "on Elo's scale" if self.elo else "in log odds"
        yield f"Scores {scale}, and ranks, with 90% intervals:"
        yield self.leaderboard()
        if len(judges := self.result.judges):
            yield Rows(judges.drop(columns=TYING), dict.fromkeys(judges, ".2f"))


def _largest(table: pd.DataFrame, column: str) -> Iterator:
    """Yield the largest row whose interval excludes 0, if it is large."""
    clear = table[(table["lower"] * table["upper"] > 0) & (table[column].abs() >= LARGE_FAVOUR)]
    return clear.sort_values(column, key=abs).tail(1).itertuples()
