"""A table of subjects by models, from any source, as log evidence."""

import numpy as np
import pandas as pd

from bayesconf._shared.files.sources import read_table
from bayesconf._shared.files.tables import Source, listing
from bayesconf.reading.checks.evidence import (
    holds_ids,
    refuse_counts_as_evidence,
    refuse_information_criteria,
    refuse_timed_with_untimed,
    refuse_totals,
)

MEASURES = {"log_evidence": 1.0, "aic": -0.5, "bic": -0.5}
MOST_MODELS = 200


def read_evidence(source: Source, measure: str | None, decimal: str | None) -> pd.DataFrame:
    """Return the log evidence, indexed by subject. The arguments are ``compare_group``'s."""
    frame = _numeric_table(source, decimal)
    refuse_timed_with_untimed(frame.columns)
    if measure is None:
        refuse_information_criteria(frame)
        return frame
    if measure.lower() not in MEASURES:
        raise ValueError(f"measure={measure!r} must be one of {listing(MEASURES)}.")
    return frame * MEASURES[measure.lower()]


def _numeric_table(source: Source, decimal: str | None) -> pd.DataFrame:
    source = pd.DataFrame(source) if isinstance(source, np.ndarray) else source
    table = read_table(source, decimal=decimal)
    frame = source if isinstance(source, pd.DataFrame) else table.frame
    ids = table.find("subject") or next((x for x in frame if holds_ids(table, x)), None)
    labelled = ids is not None and ids in frame.columns
    models = frame.columns.drop(ids) if labelled else frame.columns
    if "log_evidence" in models:
        raise ValueError(
            "compare_group takes subjects by models. For a fit's evidence table, pass "
            "evidence['log_evidence'].unstack()."
        )
    if frame.empty or not 0 < len(models) <= MOST_MODELS or models.has_duplicates:
        raise ValueError(
            f"The table has {len(frame)} rows and the columns {listing(models)}. It needs a row "
            f"for each subject, and a column with its own name for each of at most {MOST_MODELS} "
            "models."
        )
    numbers = pd.DataFrame({model: table.numbers(model) for model in models}, columns=models)
    for model in models[numbers.isna().any()]:
        raise ValueError(
            f"{table.locate(model, numbers[model].isna())}. Every subject needs a finite log "
            "evidence under every model: refit that subject, or remove the row."
        )
    refuse_counts_as_evidence(numbers)
    if labelled and (again := table.ids(ids).duplicated()).any():
        raise ValueError(f"{table.locate(ids, again)} again. Give each subject one row.")
    index = pd.Index(table.ids(ids), name="subject") if labelled else frame.index
    refuse_totals(index)
    return numbers.set_axis(index)
