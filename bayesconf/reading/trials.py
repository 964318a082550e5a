"""``read_trials``: a lab's table in, one clean row for each answered trial out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import Missing, Source, listing
from bayesconf._shared.interface.warning import warn
from bayesconf.reading.coding import Codes, Ranked
from bayesconf.reading.rows import Screens
from bayesconf.reading.scale import Levels
from bayesconf.reading.study import NOT_SELECTED, read_study


def read_trials(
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
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> pd.DataFrame:
    """Read a table of trials, and check it.

    Parameters
    ----------
    source
        A DataFrame, which is not changed; a CSV, TSV, Excel, Parquet or JSON file; or a folder, a
        pattern or a list of them. Among several, a file without a subject is named after itself.
    columns
        Your name for any of ``subject``, ``target``, ``strength``, ``choice``, ``confidence``,
        ``rt``, ``correct`` and ``count``, or None if no column plays that role. The names of the
        Confidence Database, statConfR and metadpy are known.
    where
        The rows to keep: a value, or a list of them, by column. None stands for an empty cell.
    codes
        The two values that mean 1 and 2, or such a pair for each of ``"target"`` and
        ``"choice"``. By default they are the target's two values in ascending order.
    missing
        Codes for no answer, besides empty cells and words such as TIMEOUT: a list for all
        columns, or a list for each, as in ``{"choice": [0]}``.
    levels
        The number K of a scale from 1 to K, or the scale's values from least to most confident.
        For a slider it is the number of bins, 6 by default.
    ranked
        ``"higher-is-harder"`` or ``"higher-is-easier"``, if only the strengths' order has meaning;
        or the labels of difficulty, from hardest to easiest.
    signed_confidence
        Whether the sign of confidence is the choice, as in Aitchison et al. (2015).
    screens
        For a table with a row for each screen: the column that names them, with its values for
        the choice and for the rating, as in ``{"task": ("choice", "rating")}``.
    time_unit
        ``"s"`` or ``"ms"``, for response times whose size leaves their unit in doubt.
    encoding, sheet, separator, decimal, header
        For files that leave these in doubt. The error says when.

    Returns
    -------
    pandas.DataFrame
        ``subject``, ``target`` (1 or 2), ``strength``, ``choice`` (1 or 2), ``confidence`` (1 to
        K), and then the table's other columns. Response times under another name are added as
        ``rt``, in seconds. It holds nothing else, so it can be merged, joined
        and recoded freely. A warning counts the trials that had no answer.

    Examples
    --------
    >>> read_trials("study.csv", {"strength": "Coherence"}, where={"Training": 0})  # doctest: +SKIP
    """
    study = read_study(**locals())
    lost = [
        f"{sum(counts.values())} with {reason}"
        for reason, counts in study.left_out.items()
        if reason != NOT_SELECTED
    ]
    if lost:
        emptied = {one for counts in study.left_out.values() for one in counts}
        emptied -= {*study.trials["subject"].unique(), *study.left_out.get(NOT_SELECTED, ())}
        message = f"Trials left out: {', '.join(lost)}."
        if emptied:
            message += f" None is left for subject {listing(sorted(emptied, key=str))}."
        warn(message)
    return study.trials
