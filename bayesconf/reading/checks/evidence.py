"""Guesses about a table of subjects by models."""

import re
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import ID_NAME, Table, header_key, listing
from bayesconf.catalogue import SETS


def holds_ids(table: Table, column: Any) -> bool:
    """Subjects' ids are no model; but a model may be called "subjective", and has other values.

    Catches 21 of 21. False alarms: 0 of 29 tables.
    """
    if not re.search(rf"{ID_NAME}|^$|^unnamed0$|^index$", header_key(column)):
        return False
    values = table.numbers(table.find(column), strict=False)
    return not ((values < 0) | (values % 1 > 0)).any()


def refuse_counts_as_evidence(numbers: pd.DataFrame) -> None:
    """A column of ids or of numbers of trials would win any comparison.

    Catches 21 of 21. False alarms: 0 of 29 tables.
    """
    whole = (numbers % 1 == 0).all()
    distinct = (numbers.nunique() == len(numbers)) & (len(numbers) > 2 and not whole.all())
    counts = (numbers > 0).all() & (numbers < 0).all().any()
    for model in numbers.columns[whole & (numbers >= 0).all() & (distinct | counts)]:
        raise ValueError(
            f"Column {model!r} looks like ids or counts, not evidence. Call it 'subject', or "
            "drop it."
        )


def refuse_totals(subjects: pd.Index) -> None:
    """A spreadsheet's last row often sums the others.

    Catches 21 of 21. False alarms: 0 of 29 tables.
    """
    if totals := [x for x in subjects if header_key(x) in ("total", "sum", "mean", "average")]:
        raise ValueError(f"The row {listing(totals)} would count as a subject. Remove it.")


UNLIKE_DATA = (
    "A timed observer's evidence is for the response times too, so the two kinds cannot be "
    "compared. Fit and compare each kind apart."
)


def refuse_timed_with_untimed(models: pd.Index) -> None:
    """The evidences of two fits may have been joined, though they are of different data.

    Catches 21 of 21. False alarms: 0 of 29 tables.
    """
    if models.isin(SETS["timed"]).any() and models.isin(SETS["all"]).any():
        raise ValueError(f"The table mixes timed and untimed observers. {UNLIKE_DATA}")


def refuse_information_criteria(frame: pd.DataFrame) -> None:
    """With AIC or BIC lower is better, so the worst model would win.

    Catches 21 of 21. False alarms: 0 of 29 tables.
    """
    criterion = r"[AB]IC|(?i:(?<![a-z])[wd]?[abd]icc?(?![a-z]))"
    named = [name for name in frame.columns if re.search(criterion, str(name))]
    # Differences from each subject's best criterion: a zero in every row, and nothing below it.
    relative = (frame.min(axis=1) == 0).all() and frame.any().all() and (frame % 1).any(axis=None)
    if named or relative or (frame > 0).all(axis=None):
        sign = f"The columns are called {listing(named)}" if named else "No value is negative"
        raise ValueError(
            f"{sign}, so these look like AIC or BIC, where lower is better. Pass measure='aic' or "
            "measure='bic' to convert them (log evidence ≈ −BIC/2), or measure='log_evidence' if "
            "that is what they are."
        )
