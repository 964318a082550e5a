"""What each trial's answer was: a choice and a rating, or none."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Table
from bayesconf.trials.checks import check_unsigned
from bayesconf.trials.coding import (
    Codes,
    NoAnswer,
    read_choices,
    tokens,
    unanswered,
)
from bayesconf.trials.scale import Levels, declared_ratings, is_cut


def read_answers(
    table: Table,
    roles: Mapping[str, Any],
    target: pd.Series,
    target_codes: list[Any],
    codes: Codes,
    no_answer: NoAnswer,
    levels: Levels,
    signed: bool,
) -> tuple[pd.Series, pd.Series]:
    """Return the choice (1 or 2) and the rating's token, each with NaN where there was none."""
    declared = declared_ratings(levels)
    given = tokens(table, roles["confidence"], declared)
    declared = [] if is_cut(levels, given) else declared
    ratings = given.mask(unanswered(given, no_answer.of("confidence", declared)))
    if signed:
        return _unsign(table, roles["confidence"], ratings)
    choice = read_choices(table, roles, target, target_codes, codes, no_answer)
    check_unsigned(roles["confidence"], ratings, choice)
    if "choice" in roles and not declared:
        _check_shared_codes(table, roles, choice, given, no_answer.bare)
    return choice, ratings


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
