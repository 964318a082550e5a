"""A population's effects in words, with a sentence for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesconf._shared.formulas.terms import Meaning
from bayesconf._shared.interface.wording import joined
from bayesconf._shared.intervals import ENDS
from bayesconf.data.formulas import ROUNDING
from bayesconf.data.slopes import slope_parts, slopes_among
from bayesconf.results.estimates import Estimates, signed_intervals
from bayesconf.results.grid import unit_of
from bayesconf.wording.names import as_title

#: An effect is stated flatly if its direction is this probable. With no effect, that happens one
#: time in fifty. From the second probability up to that, it is called borderline: the band is wide
#: on both sides of 0.95, where the interval leaves zero, so that no seed carries an effect across.
CLEAR, BORDERLINE = 0.99, 0.925
#: The data favour no effect from this Bayes factor, which is Jeffreys's for substantial evidence.
SUBSTANTIAL = 3
#: A term with more effects than this gets one sentence for them all.
MOST_EFFECTS = 3


@dataclass(frozen=True)
class Sentence:
    """What is said of one effect, and whether that quotes a Bayes factor."""

    text: str
    weighs_none: bool = False


def findings(parameters: Sequence[Estimates], prior_only: Mapping[str, list[str]]) -> list[str]:
    """Return the sentences, given each parameter's terms that only the prior sets."""
    sentences, priors = [], []
    for one in parameters:
        own = list(_sentences(one, prior_only[one.name]))
        sentences += [sentence.text for sentence in own]
        if any(sentence.weighs_none for sentence in own):
            priors.append(f"{one.link.rival_sd:.2g} in {one.link.scale(one.name)}")
    if priors:
        sentences.append(
            f"Bayes factors are against a normal effect with an SD of {joined(priors)}."
        )
    return sentences


def _sentences(one: Estimates, prior_only: list[str]) -> Iterator[Sentence]:
    meanings, silent = one.grid.terms.meanings, one.grid.terms.matrix.columns.isin(prior_only)
    if silent.all():
        yield Sentence(f"The data say nothing of {one.name}.")
        return
    if one.is_slope:
        yield _slope(one)
    elif not any(meaning.compared for meaning in meanings):
        yield Sentence(_levels(one))
    for places, weights, over in one.grid.effects():
        averaged = f", averaged over {joined(over)}" if over else ""
        # An averaged effect leans on the terms of its interactions too.
        leaning = weights @ one.grid.terms.matrix.to_numpy()[:, silent]
        unknown, draws = (np.abs(leaning) > ROUNDING).any(axis=1), one.linked(weights)
        whole, apart = _whole_term(one.name, meanings[places[0]], draws[:, ~unknown], averaged)
        rows = signed_intervals(draws)
        # Two levels may differ from each other, though neither does from the reference.
        hidden = apart and len(places) > 1 and (rows["lower"] * rows["upper"] <= 0).all()
        if hidden or len(places) > MOST_EFFECTS:
            yield Sentence(whole)
            continue
        prior_sd = one.link.rival_sd / np.array([unit_of(meanings[x]) for x in places])
        rows = rows.assign(unknown=unknown, none=one.evidence_for_none(draws, weights, prior_sd))
        for place, row in zip(places, rows.itertuples(), strict=True):
            yield _effect(one, meanings[place], row, averaged)


def _slope(one: Estimates) -> Sentence:
    """State a slope on a covariate, averaged over the cells."""
    (parameter, term), cells = slope_parts(one.name), len(one.grid.cells)
    (row,) = signed_intervals(one.linked(np.full((1, cells), 1 / cells))).itertuples()
    size = f"slope {row.mean:.2g}, 90% interval {row.lower:.2g} to {row.upper:.2g}"
    if row.lower <= 0 <= row.upper:
        return Sentence(f"The data do not settle whether {parameter} follows {term} ({size}).")
    claim = f"{parameter} {'rises' if row.mean > 0 else 'falls'} with {term}"
    probability = max(row.probability_positive, 1 - row.probability_positive)
    return Sentence(_stated(claim, parameter, probability, f"{size}; "))


def _spoken(name: str) -> str:
    return "the slope of {} on {}".format(*slope_parts(name)) if slopes_among([name]) else name


def described(name: str, meaning: Meaning) -> tuple[str, str]:
    """Return what a term makes higher or lower, and where it does."""
    *inner, outer = meaning.compared
    kind = "the effect" if len(inner) == 1 else "the interaction"
    what = f"{kind} of {joined([x.subject for x in inner])} on {name}" if inner else name
    return what, ", ".join([outer.where, *(x.where for x in meaning.parts if not x.subject)])


def _effect(one: Estimates, meaning: Meaning, row: Any, averaged: str) -> Sentence:
    """State an effect or leave its question open, as its own interval does."""

    def amount(value: float) -> str:
        direction = "higher" if value > 0 else "lower"
        if one.link.name == "log":
            return f"{_two_digits(100 * np.expm1(value))}% {direction}"
        unit = " in log odds" if one.link.name == "logit" else ""
        return f"{_two_digits(value)} {direction}{unit}"

    what, where = described(_spoken(one.name), meaning)
    if row.unknown:
        return Sentence(f"The data say nothing of whether {what} differs {where}{averaged}.")
    if what != _spoken(one.name) and one.link.name == "log":
        what += ", as a ratio,"
    interval = f"90% interval {amount(row.lower)} to {amount(row.upper)}"
    probability = max(row.probability_positive, 1 - row.probability_positive)
    if row.lower <= 0 <= row.upper:
        close = probability >= BORDERLINE
        none = not close and row.none >= SUBSTANTIAL
        favour = f"favour no effect (Bayes factor {_two_digits(row.none)}), and " if none else ""
        question = f"whether {what} is higher or lower {where}{averaged} ({interval})"
        borderline = ", though it is borderline" if close else ""
        return Sentence(f"The data {favour}do not settle {question}{borderline}.", none)
    claim = f"{what} is {amount(row.mean)} {where}{averaged}"
    return Sentence(_stated(claim, one.name, probability, f"{interval}; "))


def _stated(claim: str, name: str, probability: float, interval: str = "") -> str:
    if probability <= CLEAR:
        return (
            f"There is borderline evidence that {claim} ({interval}probability {probability:.3f})."
        )
    claim = claim if claim.startswith(f"{name} ") else as_title(claim)
    return f"{claim} ({interval}probability above {CLEAR})."


def _whole_term(name: str, meaning: Meaning, draws: np.ndarray, averaged: str) -> tuple[str, bool]:
    """Say and tell whether any of a term's effects is there, by how far out zero lies."""
    crossed = "the interaction of " if len(meaning.factors) > 1 else ""
    claim = f"{_spoken(name)} differs with {crossed}{joined(sorted(meaning.columns))}{averaged}"
    if not draws.size:
        return f"The data say nothing of whether {claim}.", False
    centred = np.vstack([np.zeros(draws.shape[1]), draws]) - draws.mean(axis=0)
    distances = (centred @ np.linalg.pinv(np.atleast_2d(np.cov(draws.T))) * centred).sum(axis=1)
    # For a single effect, this would be the probability of its direction.
    probability = (1 + np.mean(distances[1:] < distances[0])) / 2
    if probability < ENDS[1]:
        return f"The data do not settle whether {claim}.", False
    return _stated(claim, name, probability), True


def _two_digits(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")


def _levels(one: Estimates) -> str:
    means = one.means(None, None)
    labels = (", ".join(map(str, x)) for x in means.index.to_frame().to_numpy(object))
    values = (
        f"{row.mean:.3g} ({row.lower:.3g} to {row.upper:.3g})"
        + (f" in {x}" if len(means) > 1 else "")
        for x, row in zip(labels, means.itertuples(), strict=True)
    )
    return f"The median person's {one.name}, with a 90% interval, is {', '.join(values)}."
