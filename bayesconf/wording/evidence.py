"""The evidence of one PyMC model, in words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block
from bayesconf._shared.interface.wording import Phrase, Wording, count, sentences
from bayesconf.results.evidence import Evidence
from bayesconf.wording.doubts import PHRASES, UNRELIABLE

REPARAMETERISE = (
    "Part of the posterior is seldom drawn, such as the neck of a funnel. Write a hierarchy in its "
    "non-centred form, unless its data are strong, and reparameterise a curved ridge."
)


class EvidenceWording(Wording[Evidence]):
    """The words for what ``evidence`` returns."""

    PHRASES: ClassVar = {
        "missed_modes": Phrase(
            "Some modes were probably missed, so the evidence is too low: about {size} of it lies "
            "in modes that only one search found, or that were too many to sample.",
            "If labels can switch, as in a mixture, order them with "
            "transform=pm.distributions.transforms.ordered. Otherwise raise starts.",
            "warning",
            spec=".0%",
        ),
        "many_dimensions": Phrase(
            "The model has {size} parameters. Beyond about {against}, importance sampling needs a "
            "posterior that is close to normal.",
            "Integrate some out, or compare predictions with pm.sample and az.loo.",
            "warning",
            spec=".0f",
        ),
        "unreached": Phrase(
            "The evidence is probably too low: {size} of the chains that checked it went where no "
            "draw had reached.",
            REPARAMETERISE,
            "warning",
            spec=".0%",
        ),
        "funnel": Phrase(
            "The evidence may be too low: the posterior's peaks hold almost none of its mass.",
            REPARAMETERISE,
            "warning",
        ),
        "rounding": Phrase(
            "In {size} of the draws, {about} is too near a bound for floating point, so the "
            "evidence may be wrong or infinite.",
            "Give it a prior with less mass at that bound.",
            "warning",
            spec=".0%",
        ),
        "pareto_k": replace(PHRASES["pareto_k"], remedy=REPARAMETERISE),
        "standard_error": replace(PHRASES["standard_error"], remedy="Raise max_draws."),
    }

    def account(self) -> list[str]:
        found = self.result
        observed = listing(found.idata.children.get("observed_data", ()))
        lines = [f"{count(found.dimensions, 'parameter')}."]
        if observed:
            lines.append(f"Observed: {observed}.")
        if found.potentials:
            lines.append(f"Potentials count as likelihood: {listing(found.potentials)}.")
        if abs(found.log_prior_mass) > found.standard_error:
            lines.append(
                f"The prior of {listing(found.normalised)} was divided by its integral, whose log "
                f"is {found.log_prior_mass:.2f}."
            )
        return lines

    def conclusion(self) -> str:
        found = self.result
        return sentences(
            f"The log evidence is {found.log_evidence:.3f}, with a standard error of "
            f"{found.standard_error:.3f}.",
            "" if found.reliable else UNRELIABLE,
        )

    def details(self) -> Iterator[Block]:
        found = self.result
        if found.draws:
            yield (
                f"{found.draws:,} importance draws around {count(found.modes, 'mode').lower()} are "
                f"worth {found.effective_draws:,.0f}, with a Pareto k of {found.pareto_k:.2f}."
            )
