"""What a design can tell apart, in words."""

from collections.abc import Iterator

import numpy as np

from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import Wording, count
from bayesconf.results.comparison import DECISIVE
from bayesconf.results.recovery import GROUP_SIZES, Recovery
from bayesconf.wording.doubts import PHRASES


class RecoveryWording(Wording[Recovery]):
    """The words for what ``recover`` returns."""

    PHRASES = PHRASES

    def account(self) -> list[str]:
        plan = self.result.settings
        return [
            f"{count(plan['subjects'], 'simulated subject')} for each of "
            f"{', '.join(plan['observers'])}: {plan['trials']:,} trials at "
            f"{count(len(plan['strengths']), 'strength')}, with {plan['levels']} levels of "
            "confidence."
        ]

    def conclusion(self) -> str:
        plan = self.result
        enough = plan.power.columns[(plan.power >= 0.8).all()]
        people = f"Even with {GROUP_SIZES[-1]} people, fewer than 80% of studies may find"
        if len(enough):
            people = f"With {enough[0]} people, at least 80% of studies find"
        return (
            f"With {plan.settings['trials']} trials, the true observer is the best one for "
            f"{np.nanmean(np.diag(plan.matrix)):.0%} of simulated people. {people} the observer "
            "that all of them follow."
        )

    def details(self) -> Iterator[Block]:
        plan = self.result
        yield "Share of simulated people for whom each observer is best:"
        yield Rows(plan.matrix, dict.fromkeys(plan.matrix, ".2f"))
        yield (
            "Share of studies that give the true observer a protected exceedance probability of "
            f"{DECISIVE} or more, by the number of people:"
        )
        yield Rows(plan.power, dict.fromkeys(GROUP_SIZES, ".2f"))
        yield "Parameter recovery under the true observer:"
        yield Rows(plan.parameters)
