"""``read_trials``: a lab's table in, one clean row for each answered trial out."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Missing, Source, Table, as_list, listing
from bayesconf.trials.checks import check_direction, check_sense, check_unsigned
from bayesconf.trials.coding import (
    RANKINGS,
    Codes,
    NoAnswer,
    Ranked,
    read_choices,
    read_stimuli,
    token,
    tokens,
    unanswered,
)
from bayesconf.trials.columns import COLUMNS, check_no_strength, find_roles, open_trials
from bayesconf.trials.rows import (
    Screens,
    check_practice,
    join_screens,
    read_counts,
    selected,
    trial_order,
)
from bayesconf.trials.scale import Levels, declared_ratings, is_cut, read_scale, rises

NOT_SELECTED = "not selected by where="
#: Strengths that are whole numbers up to this, with few gaps, may be no more than ranks.
MOST_RANKS = 30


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
        The direction of the strengths, if only their order is to be trusted.
    named
        Whether the table said whose trials they are.
    vouched
        Whether the direction of the scale was declared, and so is not checked.
    left_out
        How many trials were left out, by reason and then by subject.
    """

    trials: pd.DataFrame
    levels: int
    scale: str
    ranked: str | None
    named: bool
    vouched: bool
    left_out: dict[str, dict[Any, int]]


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
        ``correct`` and ``count``, or None if no column plays that role. The names of the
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
    encoding, sheet, separator, decimal, header
        For files that leave these in doubt. The error says when.

    Returns
    -------
    pandas.DataFrame
        ``subject``, ``target`` (1 or 2), ``strength``, ``choice`` (1 or 2), ``confidence`` (1 to
        K), and then the table's other columns. It holds nothing else, so it can be merged, joined
        and recoded freely. A warning counts the trials that had no answer.

    Examples
    --------
    >>> read_trials("study.csv", {"strength": "Coherence"}, where={"Training": 0})  # doctest: +SKIP
    """
    study = read_study(
        source,
        columns,
        where=where,
        codes=codes,
        missing=missing,
        levels=levels,
        ranked=ranked,
        signed_confidence=signed_confidence,
        screens=screens,
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        header=header,
    )
    lost = [
        f"{sum(counts.values())} with {reason}"
        for reason, counts in study.left_out.items()
        if reason != NOT_SELECTED
    ]
    if lost:
        emptied = {one for counts in study.left_out.values() for one in counts}
        emptied -= {*study.trials["subject"].unique(), *study.left_out.get(NOT_SELECTED, ())}
        nobody = f" None is left for subject {listing(sorted(emptied, key=str))}." * bool(emptied)
        warnings.warn(f"Trials left out: {', '.join(lost)}.{nobody}", stacklevel=2)
    return study.trials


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
    by: Collection[Any] = (),
    **options: Any,
) -> Study:
    """Do the work of ``read_trials``. ``by`` names the columns whose values are fitted apart."""
    if isinstance(ranked, str | bool) and ranked not in RANKINGS:
        raise ValueError(f"ranked={ranked!r} must be {listing(RANKINGS)} or a list of labels.")
    columns, where = dict(columns or {}), where or {}
    table = open_trials(source, columns, **options)
    if screens:
        table, columns = join_screens(table, columns, screens)
    wanted = selected(table, where)
    roles = find_roles(table.rows(wanted), columns, signed_confidence)
    if ranked and "strength" not in roles:
        table.require("strength", "Say which is ranked with columns={'strength': ...}.")
    table = table.rows(np.any([table.text(column) != "" for column in roles.values()], axis=0))
    wanted = wanted[table.frame.index]
    counts = read_counts(table, roles)
    everyone = table.ids(roles["subject"]) if "subject" in roles else pd.Series(1, wanted.index)
    reasons = pd.Series(NOT_SELECTED, table.frame.index, dtype=object)
    table = table.rows(wanted)
    if table.frame.empty:
        raise ValueError(f"There are no trials in {table.name}. It needs one row for each trial.")

    no_answer = NoAnswer(
        [] if isinstance(missing, Mapping | None) else [token(code) for code in as_list(missing)],
        {role: [*map(token, own)] for role, own in table.codes(missing, roles).items()},
    )
    target, strength, target_codes = read_stimuli(table, roles, codes, ranked, no_answer)
    declared = declared_ratings(levels)
    given = tokens(table, roles["confidence"], declared)
    declared = [] if is_cut(levels, given) else declared
    ratings = given.mask(unanswered(given, no_answer.of("confidence", declared)))
    if signed_confidence:
        choice, ratings = _unsign(table, roles["confidence"], ratings)
    else:
        choice = read_choices(table, roles, target, target_codes, codes, no_answer)
        check_unsigned(roles["confidence"], ratings, choice)
        if "choice" in roles and not declared:
            _check_shared_codes(table, roles, choice, given, no_answer.bare)
    reasons[table.frame.index] = np.select(
        [choice.isna(), ratings.isna(), target.isna() | strength.isna()],
        ["no choice", "no confidence", "no target or strength"],
        "",
    )
    answered = ((reasons == "") & (counts > 0))[table.frame.index]
    if not answered.any():
        raise ValueError(
            f"There are no trials left in {table.name}: all have "
            f"{' or '.join(reasons[table.frame.index].unique())}. Check the columns "
            f"{listing(roles.values())}."
        )

    table = table.rows(answered)
    cells = {"subject": everyone, "target": target, "strength": strength, "choice": choice}
    trials = pd.DataFrame({name: x[table.frame.index] for name, x in cells.items()})
    trials, ratings = trials.astype({"target": int, "choice": int}), ratings[answered]
    if "count" in roles:
        order = trial_order(counts[table.frame.index], trials["subject"])
        table = replace(table, frame=table.frame.iloc[order])
        trials, ratings = (x.iloc[order].reset_index(drop=True) for x in (trials, ratings))
    used = [column for role, column in roles.items() if role != "correct"]
    others = _other_columns(table, [*used, *COLUMNS]).set_axis(trials.index)
    check_practice(
        Table(others.drop(columns=[*map(table.find, [*where, *by])], errors="ignore")), trials
    )
    trials["confidence"], count, rule = read_scale(
        table, roles["confidence"], ratings, trials, levels
    )
    names = {role: str(roles.get(role, roles.get(stand_in))) for role, stand_in in _STAND_INS}
    check_sense(trials, names)
    if not rises(levels):
        check_direction(trials)
    stated = "strength" in columns or roles.get("strength") == "strength"
    if not stated and trials["strength"].nunique() == 1:
        check_no_strength(Table(others, table.name), trials)
    return Study(
        trials=pd.concat([trials, others], axis=1).reset_index(drop=True),
        levels=count,
        scale=rule,
        ranked=_ranking(ranked, trials["strength"]),
        named="subject" in roles,
        vouched=rises(levels),
        left_out={
            str(reason): counts[reasons == reason].groupby(everyone, sort=False).sum().to_dict()
            for reason in reasons[(reasons != "") & (counts > 0)].unique()
        },
    )


_STAND_INS = (("target", "strength"), ("choice", "correct"), ("strength", "strength"))


def _ranking(ranked: Ranked, strength: pd.Series) -> str | None:
    """Return the direction of strengths that were declared ranks, or are numbered like them."""
    if isinstance(ranked, str):
        return ranked
    values = strength[strength > 0].unique()
    numbered = len(values) > 1 and (values % 1 == 0).all() and values.max() <= MOST_RANKS
    return RANKINGS[0] if ranked or (numbered and len(values) > values.max() / 2) else None


def _check_shared_codes(
    table: Table, roles: Mapping[str, Any], choice: pd.Series, ratings: pd.Series, bare: list[Any]
) -> None:
    """Refuse a code for no choice that may as well be a rating, on trials that have a choice."""
    unchosen = set(tokens(table, roles["choice"])[choice.isna()])
    numbers = pd.to_numeric(ratings[choice.notna()], errors="coerce")
    scale = numbers[~numbers.isin(bare)]
    for code in unchosen.intersection(bare, numbers.dropna()):
        if min(scale.min(), 1) - 1 <= code <= scale.max() + 1 and (code >= 0 or scale.min() < 0):
            raise ValueError(
                f"{code:g} means no answer in column {roles['choice']!r}, but may be a real rating "
                f"in {roles['confidence']!r}. Give each column its own codes, as in "
                f"missing={{'choice': [{code:g}]}}."
            )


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
    for column in others if not table.typed else ():
        if not table.text(column).str.match(r"0\d").any():
            with suppress(ValueError):
                numbers = table.numbers(column)
                whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
                others[column] = numbers.astype(int) if whole else numbers
    return others
