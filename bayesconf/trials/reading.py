"""``read_trials``: a lab's table in, one clean row for each answered trial out."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Source, Table, listing, read_table
from bayesconf.trials.checks import (
    FALSE_ALARMS,
    REVERSED_SCALE,
    chance_of_fall,
    check_one_person,
    check_sense,
    check_unsigned,
)
from bayesconf.trials.coding import (
    RANKINGS,
    Codes,
    Ranked,
    read_choices,
    read_stimuli,
    token,
    tokens,
    unanswered,
)
from bayesconf.trials.scale import Levels, is_listed, read_scale, scale_rule

COLUMNS = ["subject", "target", "strength", "choice", "confidence"]
#: Other names for each column: those of the Confidence Database and of statConfR.
ALIASES = {
    "subject": ("Subj_idx", "participant"),
    "target": ("Stimulus",),
    "strength": ("contrast", "diffCond"),
    "choice": ("Response",),
    "confidence": ("rating",),
    "correct": ("Accuracy",),
}
NOT_SELECTED = "not selected by where="


def read_trials(
    source: Source,
    columns: Mapping[str, Any] | None = None,
    *,
    where: Mapping[str, Any] | None = None,
    codes: Codes = None,
    missing: Iterable[Any] = (),
    levels: Levels = None,
    ranked: Ranked = None,
    signed_confidence: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a table of trials, and check it.

    Parameters
    ----------
    source
        A DataFrame, which is not changed, or a CSV, TSV, Excel or Parquet file.
    columns
        Your name for any of ``subject``, ``target``, ``strength``, ``choice``, ``confidence`` and
        ``correct``. The names of the Confidence Database and of statConfR are known.
    where
        The rows to keep: a value, or a list of them, by column.
    codes
        The two values that mean 1 and 2, or such a pair for each of ``"target"`` and
        ``"choice"``. By default they are the target's two values in ascending order.
    missing
        Codes for no answer, besides empty cells and words such as TIMEOUT.
    levels
        The number K of a scale from 1 to K, or the scale's values from least to most confident.
        For a slider it is the number of bins, 6 by default.
    ranked
        ``"higher-is-harder"`` or ``"higher-is-easier"``, if only the strengths' order has meaning;
        or the labels of difficulty, from hardest to easiest.
    signed_confidence
        Whether the sign of confidence is the choice, as in Aitchison et al. (2015).
    encoding, sheet, separator, decimal
        For files that leave these in doubt. The error says when.

    Returns
    -------
    pandas.DataFrame
        ``subject``, ``target`` (1 or 2), ``strength``, ``choice`` (1 or 2), ``confidence`` (1 to
        K), and then the table's other columns. Its ``attrs`` carry the scale, and the count of
        trials that were left out, into the fit.

    Examples
    --------
    >>> read_trials("study.csv", {"strength": "Coherence"}, where={"Training": 0})  # doctest: +SKIP
    """
    table = open_trials(source, columns, encoding, sheet, separator, decimal)
    trials = clean_trials(table, columns, where, codes, missing, levels, ranked, signed_confidence)
    earlier = table.frame.attrs.get("left_out", {})
    lost = [
        f"{sum(counts.values())} with {reason}"
        for reason, counts in trials.attrs["left_out"].items()
        if reason != NOT_SELECTED and counts != earlier.get(reason)
    ]
    if lost:
        warnings.warn(f"Trials left out: {', '.join(lost)}.", stacklevel=2)
    if chance_of_fall(trials, "confidence") < FALSE_ALARMS:
        warnings.warn(REVERSED_SCALE, stacklevel=2)
    return trials


def open_trials(
    source: Source,
    columns: Mapping[str, Any] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Open a source as a table whose header is that of trials."""
    headers = [*ALIASES, *sum(ALIASES.values(), ()), *(columns or {}).values()]
    return read_table(
        source, headers, encoding=encoding, sheet=sheet, separator=separator, decimal=decimal
    )


def clean_trials(
    table: Table,
    columns: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
    codes: Codes = None,
    missing: Iterable[Any] = (),
    levels: Levels = None,
    ranked: Ranked = None,
    signed_confidence: bool = False,
) -> pd.DataFrame:
    """Do the work of ``read_trials``. A table that it has read before keeps what it learned."""
    if isinstance(ranked, str | bool) and ranked not in RANKINGS:
        raise ValueError(f"ranked={ranked!r} must be {listing(RANKINGS)} or a list of labels.")
    roles = _roles(table, columns, signed_confidence)
    known = table.frame.attrs if roles["confidence"] == "confidence" else {}
    if (
        "slider" in table.frame
        and known
        and isinstance(levels, int)
        and levels != known.get("levels")
    ):
        table = replace(table, frame=table.frame.assign(confidence=table.frame["slider"]))
    if is_listed(levels) and known.get("scale") == scale_rule(map(token, levels)):
        levels = None  # The ratings were put on this very scale when they were first read.
    if isinstance(missing, Mapping):
        raise ValueError("missing= takes a list of codes, such as [-99], for all columns.")
    missing = [token(code) for code in _listed(missing)]
    table = table.rows(np.any([table.text(column) != "" for column in roles.values()], axis=0))
    everyone = (
        table.ids(roles["subject"]) if "subject" in roles else pd.Series(1, table.frame.index)
    )
    reasons = pd.Series(NOT_SELECTED, table.frame.index, dtype=object)
    table = table.rows(_selected(table, where or {}))
    if table.frame.empty:
        raise ValueError(f"There are no trials in {table.name}. It needs one row for each trial.")

    target, strength, target_codes = read_stimuli(table, roles, codes, ranked, missing)
    declared = [] if levels is None else map(token, _listed(levels))
    ratings = tokens(table, roles["confidence"], declared)
    ratings = ratings.mask(unanswered(ratings, missing))
    if signed_confidence:
        choice, ratings = _unsign(table, roles["confidence"], ratings)
    else:
        choice = read_choices(table, roles, target, target_codes, codes, missing)
        check_unsigned(roles["confidence"], ratings, choice)
    reasons[table.frame.index] = np.select(
        [choice.isna(), ratings.isna(), target.isna() | strength.isna()],
        ["no choice", "no confidence", "no target or strength"],
        "",
    )
    answered = reasons[table.frame.index] == ""
    if not answered.any():
        raise ValueError(
            f"There are no trials left in {table.name}: all have "
            f"{' or '.join(reasons[table.frame.index].unique())}. Check the columns "
            f"{listing(roles.values())}."
        )

    table = table.rows(answered)
    trials = pd.DataFrame({"subject": everyone[table.frame.index]})
    trials["target"], trials["strength"] = target[answered].astype(int), strength[answered]
    trials["choice"] = choice[answered].astype(int)
    trials["confidence"], count, rule = read_scale(
        table,
        roles["confidence"],
        ratings[answered],
        trials["subject"],
        known.get("levels") if levels is None else levels,
    )
    names = {role: str(roles.get(role, roles.get(stand_in))) for role, stand_in in _STAND_INS}
    check_sense(trials, names)
    if rule.startswith("a slider"):
        trials["slider"] = ratings[answered].astype(float)
    used = [roles[role] for role in COLUMNS if role in roles]
    trials = pd.concat([trials, _other_columns(table, [*used, *trials])], axis=1)
    trials = trials.reset_index(drop=True)
    same_scale = known.get("levels") == count and not is_listed(levels)
    trials.attrs = {
        "levels": count,
        "scale": known.get("scale", rule) if same_scale else rule,
        "unnamed": "subject" not in roles or (known.get("unnamed", False) and {*everyone} == {1}),
        "ranked": (ranked if isinstance(ranked, str | None) else RANKINGS[0])
        or known.get("ranked"),
        "left_out": _tally(reasons, everyone, known.get("left_out", {})),
        "without_trials": [
            *known.get("without_trials", []),
            *everyone[~everyone.isin(trials["subject"])].unique().tolist(),
        ],
    }
    return trials


_STAND_INS = (("target", "strength"), ("choice", "correct"), ("strength", "strength"))


def _roles(
    table: Table, columns: Mapping[str, Any] | None, signed_confidence: bool
) -> dict[str, Any]:
    roles = table.roles(ALIASES, columns)
    if "correct" in (columns or {}) and "choice" not in (columns or {}):
        roles.pop("choice", None)
    if "strength" not in roles and "target" in roles:
        values = table.numbers(roles["target"], strict=False)
        if values.abs().nunique() > 2 and (values < 0).any():
            roles["strength"] = roles["target"]
    if table.separator and table.frame.shape[1] == 1:
        raise ValueError(
            f"{table.name} has the one column {listing(table.frame.columns)}. If its cells are "
            "parted by spaces or another character, give that in separator=."
        )
    if "subject" not in roles:
        check_one_person(table, roles.values())
    needed = ["strength", "confidence", *["choice"] * (not signed_confidence)]
    for role in needed:
        if role not in roles and not (role == "choice" and "correct" in roles):
            table.require(role, f"Say which it is with columns={{{role!r}: ...}}.")
    return roles


def _listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _selected(table: Table, where: Mapping[str, Any]) -> pd.Series:
    keep = pd.Series(True, table.frame.index)
    for name, wanted in where.items():
        wanted = [token(one) for one in _listed(wanted)]
        values = tokens(table, table.require(name, "Correct where=."), wanted)
        keep &= values.isin(wanted)
        if len(keep) and not keep.any():
            raise ValueError(
                f"where= leaves no trials: it asks for {listing(wanted)} in column {name!r}, which "
                f"holds {listing(values.dropna().unique())}."
            )
    return keep


def _unsign(table: Table, column: Any, ratings: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split signed confidence into a choice and a rating. Zero is no answer."""
    signed = pd.to_numeric(ratings, errors="coerce")
    if (words := signed.isna() & ratings.notna()).any():
        raise ValueError(f"{table.locate(column, words)}, which is not a signed confidence.")
    if not (signed < 0).any():
        raise ValueError(f"Column {column!r} has no negative value. Leave out signed_confidence=.")
    return np.sign(signed).map({-1: 1, 1: 2}), signed.abs().where(signed != 0)


def _other_columns(table: Table, taken: list[Any]) -> pd.DataFrame:
    """Return the remaining columns, as numbers where a file's text is plainly that."""
    columns = table.frame.columns
    others = table.frame.loc[:, ~columns.isin(taken) & ~columns.duplicated(keep=False)].copy()
    others.attrs = {}
    for column in others if table.row_word != "row" else ():
        if not table.text(column).str.match(r"0\d").any():
            with suppress(ValueError):
                numbers = table.numbers(column)
                whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
                others[column] = numbers.astype(int) if whole else numbers
    return others


def _tally(
    reasons: pd.Series, subject: pd.Series, earlier: Mapping[str, Mapping[str, int]]
) -> dict[str, dict[str, int]]:
    """Count the trials left out, by reason and then by subject, whose id is spelled out."""
    counts = {reason: Counter(by_subject) for reason, by_subject in earlier.items()}
    for reason in reasons[reasons != ""].unique():
        counts.setdefault(str(reason), Counter()).update(map(str, subject[reasons == reason]))
    return {reason: dict(by_subject) for reason, by_subject in counts.items()}
