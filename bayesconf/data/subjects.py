"""Clean trials, divided among the people who did them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import number_ids
from bayesconf.data.slopes import covariate_sds
from bayesconf.data.times import check_times
from bayesconf.reading.checks.scale import refuse_reversed_scale
from bayesconf.reading.coding import ranking
from bayesconf.reading.columns import COLUMNS
from bayesconf.reading.responses import places_by
from bayesconf.reading.study import Study, check_sense

#: A fit then keeps its values for single trials at only 100 draws.
MOST_TRIALS = 50_000


@dataclass(frozen=True)
class Subject:
    """One person's trials, with what is known of the scale that they used.

    ``trials`` has the columns that a model needs, in the table's order of rows, and
    ``others`` has the table's other columns for the same rows.
    """

    id: Any
    trials: pd.DataFrame
    levels: int
    scale: str
    ranked: str | None
    left_out: pd.DataFrame
    others: pd.DataFrame = field(default_factory=pd.DataFrame)
    vouched: bool = False
    #: The strength that σ or the drift refers to, if not the largest.
    reference: float | None = None
    #: `Study.record`.
    record: Mapping[str, Any] = field(default_factory=dict)

    @property
    def particulars(self) -> tuple[str | None, dict[str, float], bool]:
        """What shapes their models: any ranks, each covariate's SD, and unequal variance."""
        return self.ranked, covariate_sds([self.trials]), self.record.get("unequal_variance", False)

    def check(self, alone: bool = False) -> None:
        """Raise an error if this person's trials cannot be fitted.

        Someone who was ``alone`` in their table has passed the reader's checks already.
        """
        if len(self.trials) > MOST_TRIALS:
            raise ValueError(
                f"{len(self.trials):,} trials of one subject are more than the limit of "
                f"{MOST_TRIALS:,}. Check the 'subject' column, or fit sessions apart with by=."
            )
        # A population's cell may borrow its reference, and still says how the person rates.
        if not (self.reference or self.trials["strength"].max()) > 0:
            raise ValueError("Column 'strength' is 0 on every trial. Some trials need a signal.")
        if "rt" in self.trials:
            check_times(self.trials["rt"].to_numpy())
        if alone:
            return
        check_sense(self.trials, {role: role for role in COLUMNS})
        if not self.vouched:
            refuse_reversed_scale(self.trials)


def split_subjects(study: Study, trials: pd.DataFrame) -> list[Subject]:
    """Return each subject of some of a study's trials, in the order of their ids."""
    (person, ids), columns = number_ids(trials["subject"]), list(study.columns)
    own, others = trials[columns], trials.drop(columns=columns)
    return [
        Subject(
            one,
            own.take(rows).reset_index(drop=True),
            study.levels,
            study.scale,
            ranking(study.ranked, own["strength"].take(rows)),
            left_out_table(study.left_out, [one]),
            others.take(rows).reset_index(drop=True),
            study.vouched,
            record=study.record,
        )
        for one, rows in zip(ids.tolist(), places_by(person), strict=True)
    ]


def without_trials(study: Study) -> list[Any]:
    """Return the subjects all of whose trials were left out."""
    present = set(study.trials["subject"].unique())
    ids = dict.fromkeys(one for counts in study.left_out.values() for one in counts)
    return [one for one in ids if one not in present]


def left_out_table(
    left_out: Mapping[str, Mapping[Any, int]], subjects: Collection[Any]
) -> pd.DataFrame:
    """Return how many of these subjects' trials were left out, and why."""
    rows = [
        (one, reason, counts[one])
        for one in subjects
        for reason, counts in left_out.items()
        if one in counts
    ]
    table = pd.DataFrame(rows, columns=["subject", "reason", "trials"])
    table["trials"] = table["trials"].astype(int)  # Even if there are no rows.
    return table
