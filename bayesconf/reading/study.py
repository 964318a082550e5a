"""The steps from a lab's table to a checked study, in their order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Missing, Source, Table, listing
from bayesconf._shared.interface.waiting import waiting
from bayesconf.reading.answers import read_answers
from bayesconf.reading.checks.columns import (
    refuse_below_chance,
    refuse_correctness_as_choice,
    refuse_trial_numbers,
)
from bayesconf.reading.checks.rows import refuse_copied_trials, refuse_practice
from bayesconf.reading.checks.scale import refuse_reversed_scale
from bayesconf.reading.checks.strength import (
    refuse_falling_accuracy,
    refuse_informative_zero,
    refuse_rating_as_strength,
    refuse_unnamed_strength,
)
from bayesconf.reading.coding import (
    RANKINGS,
    Codes,
    NoAnswer,
    Ranked,
    nominal_target,
    read_stimuli,
)
from bayesconf.reading.columns import COLUMNS, find_roles, open_trials, other_columns
from bayesconf.reading.rows import Screens, join_screens, read_counts, selected, trial_order
from bayesconf.reading.scale import ORIGINAL, SLIDER, Levels, certainty, read_scale, rises
from bayesconf.reading.times import read_times
from bayesconf.reading.tokens import tokens

NOT_SELECTED = "not selected by where="
#: For messages: each role, and the one that replaces it where no column plays it.
_SUBSTITUTES = {"target": "strength", "choice": "correct", "strength": "strength"}
#: The arguments of ``read_trials``, for a fit that reads its own table.
type Reading = Mapping[str, Any] | None


@dataclass(frozen=True)
class Study:
    """Clean trials, with what reading them found.

    Attributes
    ----------
    trials
        What ``read_trials`` returns.
    levels, scale
        The number of confidence levels, and the rule that gave them in words.
    ranked
        The direction of the strengths, if they were declared to be ranks.
    named
        Whether the table said whose trials they are.
    vouched
        Whether the direction of the scale was declared, and so is not checked.
    left_out
        How many trials were left out, by reason and then by subject.
    times
        Each trial's response time in seconds, or why there are none.
    origins, choices
        Where each role was read from, and the table's own codes for the choices 1 and 2.
    columns
        The columns that a model is given.
    covariates
        The formulas that gave some of those columns, by parameter.
    unequal_variance
        Whether the observers that can have it are given it.
    """

    trials: pd.DataFrame
    levels: int
    scale: str
    ranked: str | None
    named: bool
    vouched: bool
    left_out: dict[str, dict[Any, int]]
    times: pd.Series | str
    origins: dict[str, str]
    choices: list[Any]
    columns: tuple[str, ...] = tuple(COLUMNS)
    covariates: dict[str, str] | None = None
    unequal_variance: bool = False

    @property
    def record(self) -> dict[str, Any]:
        """What a result's settings keep of the reading."""
        origins = dict(self.origins)
        if "rt" in self.columns and not isinstance(self.times, str):
            origins["rt"] = listing([self.times.name])
        record = {"origins": origins, "choices": self.choices, "vouched": self.vouched}
        return record | {
            "has_times": not isinstance(self.times, str),
            "covariates": self.covariates,
            "unequal_variance": self.unequal_variance,
        }

    def with_times(self) -> Self:
        """Return the study for a model of its response times."""
        if isinstance(self.times, str):
            raise ValueError(self.times)
        return replace(self, trials=self.trials.assign(rt=self.times), columns=(*COLUMNS, "rt"))


@waiting("Reading the trials")
def read_study(
    source: Source,
    columns: Mapping[str, Any] | None = None,
    *,
    where: Mapping[str, Any] | None = None,
    codes: Codes = None,
    missing: Missing = None,
    levels: Levels = None,
    ranked: Ranked = None,
    signed_confidence: bool = False,
    screens: Screens = None,
    time_unit: str | None = None,
    by: Collection[Any] = (),
    **options: Any,
) -> Study:
    """Do the work of ``read_trials``. ``by`` names the columns whose values are fitted apart."""
    if isinstance(ranked, str | bool) and ranked not in RANKINGS:
        raise ValueError(f"ranked={ranked!r} must be {listing(RANKINGS)} or a list of labels.")
    columns, where = dict(columns or {}), where or {}
    table = open_trials(source, columns, **options)
    timing = {"rt": columns.pop("rt")} if "rt" in columns else {}
    if screens:
        table, columns = join_screens(table, columns, screens)
    wanted = selected(table, where).to_numpy()
    roles = find_roles(table.rows(wanted), columns, signed_confidence)
    if ranked and "strength" not in roles:
        table.require("strength", "Say which is ranked with columns={'strength': ...}.")
    filled = np.any([table.text(column).to_numpy() != "" for column in roles.values()], axis=0)
    table, wanted = table.rows(filled), wanted[filled]
    counts = read_counts(table, roles)
    everyone = table.ids(roles["subject"]) if "subject" in roles else pd.Series(1, counts.index)
    table = table.rows(wanted)
    if table.frame.empty:
        raise ValueError(f"There are no trials in {table.name}. It needs one row for each trial.")

    no_answer = NoAnswer.listed(missing, table, roles)
    target, strength, target_codes = read_stimuli(table, roles, codes, ranked, no_answer)
    choice, ratings = read_answers(
        table, roles, target, target_codes, codes, no_answer, levels, signed_confidence
    )
    reasons = np.full(len(wanted), NOT_SELECTED, object)
    reasons[wanted] = np.select(
        [choice.isna(), ratings.isna(), target.isna() | strength.isna()],
        ["no choice", "no confidence", "no target or strength"],
        "",
    )
    counted = counts.to_numpy() > 0
    kept = counted & (reasons == "")
    if not kept.any():
        raise ValueError(
            f"There are no trials left in {table.name}: all have "
            f"{' or '.join(pd.unique(reasons[wanted]))}. Check the columns "
            f"{listing(roles.values())}."
        )

    answered = kept[wanted]
    table, ratings = table.rows(answered), ratings[answered]
    trials = pd.DataFrame(
        {
            "subject": everyone[kept],
            "target": target.to_numpy()[answered].astype(int),
            "strength": strength.to_numpy()[answered],
            "choice": choice.to_numpy()[answered].astype(int),
        }
    )
    if "count" in roles:
        order = trial_order(counts[kept], trials["subject"])
        table = replace(table, frame=table.frame.iloc[order])
        trials, ratings = (x.iloc[order].reset_index(drop=True) for x in (trials, ratings))
    taken = [column for role, column in roles.items() if role != "correct"]
    others = other_columns(table, [*taken, *COLUMNS], no_answer).set_axis(trials.index)
    refuse_practice(
        Table(others.drop(columns=[*map(table.find, [*where, *by])], errors="ignore")), trials
    )
    trials["confidence"], count, rule = read_scale(
        table, roles["confidence"], ratings, trials, levels
    )
    if "count" not in roles:
        refuse_copied_trials(Table(others), trials)
    choices = []
    if "choice" in roles and not signed_confidence:
        given = tokens(table, roles["choice"]).set_axis(trials.index)
        choices = given.groupby(trials["choice"]).first().tolist()
        if set(choices) == {0, 1}:
            refuse_correctness_as_choice(roles["choice"], given.to_numpy(int), trials)
    check_sense(trials, {x: str(roles.get(x, roles.get(y))) for x, y in _SUBSTITUTES.items()})
    if (trials["strength"] == 0).any():
        nominal = nominal_target(table, roles, target_codes).set_axis(trials.index)
        refuse_informative_zero(roles["strength"], nominal, trials)
    if not rises(levels):
        refuse_reversed_scale(trials)
    stated = "strength" in columns or roles.get("strength") == "strength"
    if not stated and trials["strength"].nunique() == 1:
        refuse_unnamed_strength(Table(others, table.name), trials)
    if (rule.startswith(SLIDER) or certainty(ratings)) and ORIGINAL not in others:
        others[ORIGINAL] = ratings.astype(float)
    trials, others = (x.reset_index(drop=True) for x in (trials, others))
    if "count" in roles and not timing:  # A row of several trials has no trial's own time.
        timing = {"rt": None}
    others, times = read_times(others, trials, timing, time_unit)
    used = set(roles)
    if signed_confidence:
        used -= {"choice", "correct"}
    elif "choice" in roles:
        used -= {"correct"}
    return Study(
        trials=pd.concat([trials, others], axis=1),
        times=times,
        origins={x: table.origin(roles[x]) for x in (*COLUMNS, "correct", "count") if x in used},
        choices=choices,
        levels=count,
        scale=rule,
        ranked=ranked if isinstance(ranked, str) else RANKINGS[0] if ranked else None,
        named="subject" in roles,
        vouched=rises(levels),
        left_out={
            str(reason): counts[reasons == reason].groupby(everyone, sort=False).sum().to_dict()
            for reason in pd.unique(reasons[counted & ~kept])
        },
    )


def checked_study(
    source: Source | Study, levels: Levels, reading: Reading = None, by: Collection[Any] = ()
) -> Study:
    """Return the study in a table or a file."""
    if isinstance(source, Study):
        return source
    options: dict[str, Any] = dict(reading or {}) | ({} if levels is None else {"levels": levels})
    return read_study(source, by=by, **options)


def check_sense(trials: pd.DataFrame, names: Mapping[str, str]) -> None:
    """Run the checks that a study and each of its people must pass, given each role's column."""
    refuse_below_chance(trials, names["target"], names["choice"])
    refuse_trial_numbers(names["strength"], "strength", trials["strength"], trials["subject"])
    refuse_rating_as_strength(trials, names["strength"])
    refuse_falling_accuracy(trials, names["strength"])
