"""Every kind of doubt about a fit of confidence: what is wrong, and what to do.

Advice names only what is not yet on.
"""

from collections.abc import Sequence
from typing import Any

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import as_list, listing
from bayesconf._shared.interface.wording import Phrase, joined
from bayesconf.data.changes import PRACTICE, RECENT_RATINGS
from bayesconf.results.group import GroupFit
from bayesconf.results.subject import SubjectFit
from bayesconf.wording.comparison import ComparisonWording

type Compared = SubjectFit | GroupFit
type Cases = Sequence[Doubt]

#: Why some trials say nothing of how confidence is computed.
UNINFORMATIVE = {
    "one_rating": "the rating never varies",
    "random_ratings": "the ratings follow neither accuracy, strength nor time",
    "no_errors": "every answer is right",
}
AT_CHANCE = "Check that the choice column holds the answer given, and that the task was done."
UNRELIABLE = "This fit is unreliable, for the reasons in its notes."
REVERSED = "Accuracy seems to fall as confidence rises{whom}."
REVERSE_THEM = (
    "Check what they were told. If low ratings mean sure, reverse their ratings; or if that holds "
    "for everyone, list the scale from least to most confident, as in levels=[6, 5, 4, 3, 2, 1]."
)


def _people(fit: Compared, cases: Cases) -> list[SubjectFit]:
    return [fit.subjects[x.who] for x in cases] if isinstance(fit, GroupFit) else [fit]


def _not_fitted(fit: Any, cases: Cases) -> str:
    def name(one: Doubt) -> str:
        if one.condition is None:
            return str(one.who)
        values = zip(fit.settings["conditions"], as_list(one.condition), strict=True)
        return ", ".join([str(one.who), *(f"{x} = {y}" for x, y in values)])

    names = "; ".join(map(name, cases))
    who = f"Subject {names} was" if len(cases) == 1 else f"Subjects {names} were"
    return f"{who} not fitted: {cases[0].about}"


def _sampler_remedy(fit: Compared, cases: Cases) -> str:
    if fit.settings["proposal"] == "paper":
        return "Use proposal='adaptive'."
    simpler = ", or transducer='power'" if fit.settings["transducer"] == "free" else ""
    return f"Raise max_draws, or simplify the model: fewer levels{simpler}."


def _choices_remedy(fit: Compared, cases: Cases) -> str:
    def can_be_freed(one: SubjectFit) -> bool:
        strength = one.trials["strength"]
        return one.settings["transducer"] != "free" and strength[strength > 0].nunique() > 1

    if all(map(can_be_freed, _people(fit, cases))):
        return "Try transducer='free'."
    return "See plots.psychometric."


def _how_responses_differ(cases: Cases) -> str:
    return f"responses differ by {joined([repr(x.about) for x in cases])}, which the fit pooled"


def _follow_time(fit: Compared, cases: Cases) -> str:
    if fit.settings["automatic"]:
        return "If a block or a session explains it, name its column in by= or in covariates=."
    if not fit.settings["covariates"]:
        return "Use covariates='auto'."
    return f"Add {PRACTICE} and {RECENT_RATINGS} to the formulas, as covariates='auto' does."


def _fit_apart(fit: Compared, cases: Cases) -> str:
    column, already = cases[0].about, as_list(fit.settings.get("by", []))
    call = f"fit_group(trials, by={[*already, column] if already else column!r})"
    people = ""
    if isinstance(fit, SubjectFit) or len(fit.subjects) == 1:
        people = (
            f" If it names people, read the table with columns={{'subject': {column!r}}} and call "
            "fit_group."
        )
    return (
        f"Fit its conditions apart, with {call}.{people} If it is an outcome of the trial, drop "
        "the column."
    )


def _why_uninformative(people: Sequence[SubjectFit]) -> str:
    each = (UNINFORMATIVE.get(x.uninformative or "", "accuracy is near chance") for x in people)
    return " or ".join(sorted(set(each)))


def _nobody_informative(group: Any, cases: Cases) -> str:
    why = _why_uninformative(group.subjects.values())
    return f"No observer can be named: for everyone, {why}."


def _decided_by(group: Any, cases: Cases) -> str:
    ids = [x.who for x in cases]
    who = f"{len(ids)} subjects ({listing(ids)})" if len(ids) > 1 else f"subject {listing(ids)}"
    return f"The answer depends on {who}, for whom {_why_uninformative(_people(group, cases))}."


def _with_and_without(group: Any, cases: Cases) -> str:
    if len(cases) < len(group._objections):
        return "Leave them out."
    both = group._without([x.who for x in cases]), group.comparison
    without, everyone = (ComparisonWording(x).conclusion() for x in both)
    return f"Leaving them out: {without} With everyone: {everyone}"


PHRASES = {
    # Why no observer is named
    "nobody_informative": Phrase(
        _nobody_informative,
        lambda group, _: AT_CHANCE if any(x.near_chance for x in group.subjects.values()) else "",
        "conclusion",
    ),
    "confound": Phrase(
        lambda fit, cases: (
            f"No observer can be named: {_how_responses_differ(cases)}. That could decide the "
            "comparison."
        ),
        _fit_apart,
        "conclusion",
    ),
    "decided_by_uninformative": Phrase(_decided_by, _with_and_without, "conclusion"),
    # Any fit
    "not_fitted": Phrase(_not_fitted, "", "warning", apart=True),
    **{
        kind: Phrase(
            f"In the trials{{whom}}, {why}. So the evidence and the observers' own parameters "
            "reflect the priors, and not the person.",
            "Check the columns, or leave those people out.",
            "warning",
        )
        for kind, why in UNINFORMATIVE.items()
    },
    "standard_error": Phrase(
        "The evidence for {about} is not reliable{whom}: its standard error is {size}, and at most "
        "{against} is wanted.",
        _sampler_remedy,
        "warning",
        spec=".3g",
    ),
    "pareto_k": Phrase(
        "The evidence for {about} is not reliable{whom}: its Pareto k is {size}, and at most 0.7 "
        "is wanted.",
        _sampler_remedy,
        "warning",
    ),
    "pooled": Phrase(
        lambda fit, cases: (
            f"The {_how_responses_differ(cases)}. Allowing for that changes the comparison little, "
            "but can change the parameters."
        ),
        _fit_apart,
        apart=True,
    ),
    "unsteady": Phrase(
        "The responses change over the trials in a way that the models lack. A person who learns "
        "or tires, or whose use of the scale wanders, can look like another observer.",
        _follow_time,
        caveat="The models miss a change over the trials, which can favour a wrong observer.",
    ),
    "unordered": Phrase(
        "The trials seem sorted or shuffled{whom}, so practice and history are left out there.",
        "Number each person's trials in a column 'trial'.",
    ),
    "misfit": Phrase(
        "The best observer fails the posterior predictive check{whom}. So it is only the least bad "
        "of these.",
        "See misfits for what it gets wrong.",
    ),
    "choices_misfit": Phrase(
        "The choices do not follow the fitted psychometric function{whom}. That misfit can decide "
        "which observer wins.",
        _choices_remedy,
    ),
    "near_chance": Phrase("Accuracy is not clearly above chance{whom}.", AT_CHANCE),
    "accuracy_falls": Phrase(
        "Accuracy seems to fall with strength.", "Check that higher means easier."
    ),
    "reversed_scale": Phrase(REVERSED, REVERSE_THEM),
    "many_lapses": Phrase(
        "The fit counts {size} of the trials as lapses or fast guesses{whom}.",
        "Read the other parameters as those of the remaining trials.",
        spec=".0%",
    ),
    "deadline": Phrase(
        "Times seem to end at a deadline of about {size} s{whom}. The fit allows for the answers "
        "that would have come later.",
        "Check that the task had one.",
        spec=".2g",
    ),
    "unanswered": Phrase(
        "{size} of the trials were left out{whom}, as they have no answer or no stimulus.",
        "Check the columns. If the hard trials were skipped, sensitivity is too high.",
        spec=".0%",
    ),
    "no_trials": Phrase("No trial was left{whom}.", "Check those rows of the table."),
    # A population
    "many_reversed": Phrase(
        REVERSED,
        f"{REVERSE_THEM} If the scale is right as it is, list it in rising order.",
        "warning",
        caveat="No effect is stated, since a reversed scale would look like poor metacognition.",
    ),
    "r_hat": Phrase(
        "The chains have not mixed: R-hat is {size} for {about}, and should be at most {against}.",
        "Raise draws=.",
        "warning",
        spec=".3f",
    ),
    "effective_draws": Phrase(
        "The chains have not mixed: {about} has {size} effective draws, and needs {against}.",
        "Raise draws=.",
        "warning",
        spec=".0f",
    ),
    "divergences": Phrase(
        "NUTS diverged on {size} draws, so it may have missed part of the posterior.",
        "Look in subjects for someone far from the rest, or simplify the formula.",
        "warning",
        spec=".0f",
    ),
    "rough_cells": Phrase(
        "Importance sampling fell short{whom}.",
        "Raise max_draws, or simplify the model: fewer levels, or transducer='power'.",
        "warning",
    ),
    "propagation": Phrase(
        "Expectation propagation failed for {size} of people and draws ({about}). Some cells' "
        "trials fit two distant values of a parameter.",
        "Merge conditions, or hold the lapse with priors=.",
        "warning",
        spec=".1%",
    ),
    "prior_only": Phrase(
        "The estimate of {about} is only the prior, since the trials that bear on it say nothing.",
        "Remove that term, or check those trials.",
        "warning",
    ),
    "silent_cells": Phrase(
        "The trials say nothing of {about}{whom}, so the estimates there are the population's.",
        "Check whether the rating never varies, every answer is right, or accuracy is at chance.",
        apart=True,
    ),
    "cells_misfit": Phrase(
        "The observer fails the posterior predictive check{whom}. What it cannot describe may pass "
        "for an effect.",
        "See misfits. Compare observers with fit_group, and fit the best one too.",
        caveat="All this assumes {observer}, which fails its check in {count} of {cells} fits.",
    ),
    "by_choice": Phrase(
        "The effects on confidence are not the same for the two choices, and may cancel.",
        "Give the formula to confidence_1 and confidence_2 instead.",
        caveat="The effect on confidence differs between the two choices.",
    ),
    "choice_or_variance": Phrase(
        "Unequal variance and a difference in {about} between the choices bend the ROC alike, so "
        "either may pass for the other.",
        "If the task gives no reason for unequal variance, use unequal_variance=False.",
        caveat="The two choices' {about} can hardly be told from unequal variance.",
    ),
    "numbered_labels": Phrase(
        "{about} is taken as a number, with equal steps.",
        "If its values are labels, write C({about}).",
        apart=True,
    ),
    "outlying_trait": Phrase(
        "The effect of {about} rests on its value of {size}{whom}.",
        "If that is a code for no answer, leave them out.",
        spec="g",
        apart=True,
    ),
    "lapse_limit": Phrase(
        "The median person's lapse rate reaches {size}, near its limit of {against}. Either people "
        "often answer blindly, or lapses hide something that the observer lacks, which moves its "
        "other parameters.",
        "See plots.confidence, and compare observers with fit_group. A prior on 'lapse' lifts the "
        "limit.",
        spec=".3g",
    ),
    # A planned study
    "few_simulated": Phrase(
        "A share in the matrix has a standard error of up to {size}, and the power is as rough.",
        "Raise subjects= for a closer answer.",
    ),
    "unreliable_evidences": Phrase(
        "{size} evidences missed their tolerance.", "Raise max_draws.", spec=".0f"
    ),
}
