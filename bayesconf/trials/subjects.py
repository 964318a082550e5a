"""Clean trials, divided among the people who did them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesconf._shared.tables import Source, listing
from bayesconf.trials.checks import check_sense
from bayesconf.trials.reading import COLUMNS, clean_trials, open_trials
from bayesconf.trials.scale import Levels

#: A fit holds 1,000 draws for each trial and observer.
MOST_TRIALS = 50_000


@dataclass(frozen=True)
class Subject:
    """One person's trials, with what is known of the scale that they used."""

    id: Any
    trials: pd.DataFrame
    levels: int
    scale: str
    ranked: str | None
    left_out: pd.DataFrame

    def check(self) -> None:
        """Raise an error if this person's trials cannot be fitted."""
        if len(self.trials) > MOST_TRIALS:
            raise ValueError(
                f"{len(self.trials):,} trials of one subject are more than the limit of "
                f"{MOST_TRIALS:,}. Check the 'subject' column, or fit sessions apart with by=."
            )
        if not (self.trials["strength"] > 0).any():
            raise ValueError("Column 'strength' is 0 on every trial. Some trials need a signal.")
        check_sense(self.trials, {role: role for role in COLUMNS})


def checked_trials(source: Source, levels: Levels) -> pd.DataFrame:
    """Return the clean trials of a table or a file."""
    return clean_trials(open_trials(source), levels=levels)


def split_subjects(trials: pd.DataFrame) -> list[Subject]:
    """Return each subject of some clean trials, in the order of their ids."""
    notes = trials.attrs
    columns = trials.filter([*COLUMNS, "slider"])
    columns.attrs = {}
    return [
        Subject(
            one,
            rows.reset_index(drop=True),
            notes["levels"],
            notes["scale"],
            notes["ranked"],
            left_out_table(notes, [one]),
        )
        for one, rows in columns.groupby("subject")
    ]


def only_subject(source: Source, levels: Levels) -> Subject:
    """Return the one subject of a table."""
    trials = checked_trials(source, levels)
    if len(ids := trials["subject"].unique()) > 1:
        raise ValueError(
            f"Column 'subject' holds {len(ids)} subjects ({listing(ids)}), and this takes one. "
            "Select that person's rows, or call fit_group."
        )
    (subject,) = split_subjects(trials)
    subject.check()
    return subject


def left_out_table(notes: dict[Any, Any], subjects: Collection[Any]) -> pd.DataFrame:
    """Return how many of these subjects' trials were left out, and why."""
    rows = [
        (one, reason, counts[str(one)])
        for one in subjects
        for reason, counts in notes["left_out"].items()
        if str(one) in counts
    ]
    return pd.DataFrame(rows, columns=["subject", "reason", "trials"]).astype({"trials": int})
