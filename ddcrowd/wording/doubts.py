"""Every kind of doubt about a crowd: what is wrong, and what to do."""

from collections.abc import Sequence
from typing import Any

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.wording import Phrase, Wording, count

type Cases = Sequence[Doubt]

#: What shows that some tasks are no random sample.
SIGNS = {
    "undivided": "workers are divided on none of them",
    "flawless": "no worker ever gets them wrong",
    "more agreement": "workers agree more on them",
    "less agreement": "workers agree less on them",
    "more votes": "they have more votes",
    "fewer votes": "they have fewer votes",
    "other shares": "their classes have other shares",
}
OVERRULING = "Some workers added votes that nearly always overrule the others: {who}."
NAME_REVIEWERS = (
    "Name those who record corrections in reviewers=, or give reviewers=[] if nobody does."
)
UNAUDITED = (
    "so nothing has measured the workers' bias there. The intervals allow for one only as a prior "
    "expects it."
)


def _seem_chosen(which: str) -> Phrase:
    return Phrase(
        lambda _, cases: (
            f"The {which} tasks seem to have been chosen, since {SIGNS[cases[0].about]}."
        ),
        "If they were drawn at random, say so with gold_sample='random'.",
    )


def _rivals(fit: Any, cases: Cases) -> str:
    return (
        f"The votes leave {cases[0].about} explanations, which differ on up to {cases[0].size:.0%} "
        "of the labels. The likeliest has a weight of only "
        f"{fit.explanations['weight'].max():.0%}, so the probabilities carry them all."
    )


def _moved(_: Any, cases: Cases) -> str:
    return " ".join(
        f"The classes' shares have moved{_queue(x.condition)}: {x.about!r} has about {x.size:.0%} "
        f"of these tasks, and had {x.against:.0%} in the fit."
        for x in cases
    )


def _queue(queue: Any) -> str:
    return "" if queue is None else f" in the queue {listing([queue])}"


PHRASES = {
    # What the tables show
    "gold_disagrees": Phrase(
        "The vote agrees with gold on only {size} of its tasks, which is worse than chance.",
        "The fit believes gold, so check that it is coded as the labels are.",
        "warning",
        spec=".0%",
    ),
    "gold_unlabelled": Phrase(
        lambda _, cases: (
            f"gold has {count(int(cases[0].size), 'task')} that nobody labelled, such as "
            f"{cases[0].about}."
        ),
        "Check that its ids are written as the labels' are.",
        "warning",
    ),
    "seeming_reviewer": Phrase(
        f"{OVERRULING} They counted as reviewers, whose corrections stand.",
        NAME_REVIEWERS,
        "warning",
    ),
    "possible_reviewer": Phrase(
        f"{OVERRULING} They counted as ordinary workers, so their answers may have been reversed.",
        NAME_REVIEWERS,
        "warning",
    ),
    # The fit
    "not_converged": Phrase(
        "The fit did not converge, so do not rely on it.", "Fit again with a larger max_steps."
    ),
    "not_gaussian": Phrase(
        "The posterior of the {about} stage is far from ADVI's Gaussian, so its intervals are "
        "unreliable.",
        lambda _, cases: (
            "For exact ones, give pm.sample the model of "
            f"build_model(stage={cases[0].about.split()[0]!r})."
        ),
        apart=True,
    ),
    "single_votes": Phrase(
        "{size} of the tasks have one label. Workers can be judged only where they overlap or "
        "there is gold, so the accuracy of one with few checked answers is mostly the crowd's.",
        "Give some of each worker's tasks to a second worker.",
        spec=".0%",
    ),
    "only_ticked": Phrase(
        "Every answer ticks some class. A table with a row for each tick has no row for an answer "
        "without one, so the shares are of the tasks that someone ticked, and may be too high.",
        "If there were such answers, add a row with an empty label for each.",
    ),
    "diffusion_misfit": Phrase(
        "The diffusion model does not describe the answers or the times{whom}.",
        "Do not interpret their drift and diffusion. Labels and accuracies are unaffected.",
    ),
    "slow_times": Phrase(
        "The median time is {size} seconds.",
        "If the times are milliseconds, read them with time_unit='ms'. That changes drift and "
        "diffusion, and no label.",
        spec=",.0f",
    ),
    "blank_gold": Phrase(
        "gold was left blank on {size} of its {against} tasks. In a random sample those count as "
        "hard ones, which widens the intervals of rates.",
        "Fill them in; or if they were just not reached, remove their rows.",
        spec=",.0f",
    ),
    "gold_seems_chosen": _seem_chosen("gold"),
    "people_seem_chosen": _seem_chosen("people's"),
    "chosen_gold": Phrase(
        lambda _, cases: (
            f"{count(int(cases[0].size), 'gold task')} counted as chosen, which helps to rank the "
            "workers but does not measure accuracy."
        ),
        place="conclusion",
    ),
    "rival_explanations": Phrase(
        _rivals,
        lambda fit, _: f"{'More' if len(fit.audit) else 'Some'} gold would settle it.",
        "conclusion",
    ),
    # A later batch
    "mostly_new_workers": Phrase(
        "{size} of the new votes are by workers whom the fit does not know, such as {who}. Each "
        "counts as an average worker.",
        "Check that the ids are written as the fit's are, such as {quoted}.",
        spec=".0%",
    ),
    "new_workers": Phrase(
        lambda _, cases: (
            f"The fit does not know {cases[0].about:,} of these {cases[0].against:,.0f} workers, "
            f"who gave {cases[0].size:.0%} of the votes. Each counts as an average worker."
        ),
        "Fit again to learn how they vote.",
    ),
    "moved_shares": Phrase(_moved, "The new shares were used."),
    # Rates
    "no_random_gold": Phrase(
        "There is little or no random gold, so these rates assume that the workers are about "
        "right. Their intervals allow for a bias, or a favour toward one group, only as a prior "
        "expects it.",
        "To measure that, have draw_for_gold(100) labelled, and fit again with gold= and "
        "gold_sample='random'.",
        "warning",
    ),
    "group_without_gold": Phrase(
        f"Random gold does not cover the tasks of {{who}}, {UNAUDITED}",
        "Draw some gold from those tasks too.",
        "warning",
    ),
    "unsampled_tasks": Phrase(
        f"Going by {{about}}, {{size}} of the tasks had no chance of random gold, {UNAUDITED}",
        "Draw some gold from those tasks too.",
        "warning",
        spec=".0%",
    ),
}


class CrowdDoubts[Result](Wording[Result]):
    """The words for some doubts about a crowd."""

    PHRASES = PHRASES
    WHO = "worker"


def warning_of(doubts: Cases) -> str:
    """Return the words of those that a warning gives, before or apart from any result."""
    return " ".join(CrowdDoubts(None, doubts).said("warning"))
