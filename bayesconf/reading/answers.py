"""What each trial's answer was: a choice and a rating, or none."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table
from bayesconf.reading.checks.codes import refuse_shared_code
from bayesconf.reading.checks.scale import refuse_signed_ratings, refuse_two_sided_scale
from bayesconf.reading.coding import Codes, NoAnswer, read_choices
from bayesconf.reading.scale import Levels, declared_ratings, is_cut
from bayesconf.reading.tokens import tokens, unanswered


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
    refuse_signed_ratings(roles["confidence"], ratings, choice)
    refuse_two_sided_scale(roles["confidence"], ratings, choice)
    if "choice" in roles and not declared:
        refuse_shared_code(table, roles, choice, given, no_answer.bare)
    return choice, ratings


def _unsign(table: Table, column: Any, ratings: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split signed confidence into a choice and a rating. Zero is no answer."""
    signed = pd.to_numeric(ratings, errors="coerce")
    if (words := signed.isna() & ratings.notna()).any():
        raise ValueError(f"{table.locate(column, words)}, which is not a signed confidence.")
    if not (signed < 0).any():
        raise ValueError(f"Column {column!r} has no negative value. Leave out signed_confidence=.")
    return np.sign(signed).map({-1: 1, 1: 2}), signed.abs().where(signed != 0)
