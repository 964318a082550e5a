"""What a table's codes mean: which target was shown, how strongly, and which was chosen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesconf._shared.files.numerals import without_rounding_error
from bayesconf._shared.files.tables import Missing, Table, as_list, listing
from bayesconf.reading.checks.codes import find_midpoint, find_stray_codes, refuse_coded_strengths
from bayesconf.reading.checks.strength import are_ranks
from bayesconf.reading.tokens import token, tokens, unanswered

type Codes = Sequence[Any] | Mapping[str, Sequence[Any]] | None
type Ranked = str | Sequence[Any] | None

_CORRECT = {1.0: 1.0, "correct": 1.0, 0.0: 0.0, "incorrect": 0.0}
RANKINGS = ("higher-is-easier", "higher-is-harder")


@dataclass(frozen=True)
class NoAnswer:
    """The tokens of ``missing=``: those for any column, and those for one role's."""

    bare: list[Any]
    by_role: Mapping[str, list[Any]]

    #: Those for columns that play no role.
    by_column: Mapping[Any, list[Any]]

    @classmethod
    def listed(cls, missing: Missing, table: Table, roles: Mapping[str, Any]) -> Self:
        """Return what a caller's ``missing=`` lists."""
        bare = [] if isinstance(missing, Mapping | None) else as_list(missing)
        keyed, by_column = dict(missing) if isinstance(missing, Mapping) else {}, {}
        for name in list(keyed):
            if name not in roles and (column := table.find(name)) not in (None, *roles.values()):
                by_column[column] = [*map(token, as_list(keyed.pop(name)))]
        by_role = {role: [*map(token, own)] for role, own in table.codes(keyed, roles).items()}
        return cls([*map(token, bare)], by_role, by_column)

    def own(self, role: str) -> list[Any]:
        """Return the codes that were given for this role."""
        return self.by_role.get(role, [])

    def of(self, role: str, real: Iterable[Any] = ()) -> list[Any]:
        """Return all of a role's codes. A bare code spares the values known to be ``real``."""
        real = list(real)
        return [*self.own(role), *(code for code in self.bare if code not in real)]


def read_stimuli(
    table: Table, roles: Mapping[str, Any], codes: Codes, ranked: Ranked, missing: NoAnswer
) -> tuple[pd.Series, pd.Series, list[Any]]:
    """Return the target (1, 2 or NaN), the strength, and the two codes of the target, if any."""
    column = roles.get("strength")
    strength = pd.Series(1.0, table.frame.index)
    if column is not None:
        strength = _strengths(table, column, ranked, missing)
    signed = strength.min() < 0 < strength.max()
    if roles.get("target", column) == column:
        if not signed:
            raise ValueError(
                f"{table.name} has no column 'target', and {column!r} is not a signed strength. "
                f"Name the target among {listing(table.frame.columns, 20)} with "
                "columns={'target': ...}."
            )
        target = np.sign(strength).map({-1: 1, 1: 2})
        pair: list[Any] = []
    else:
        target, pair = _targets(table, roles, codes, missing, (strength != 0) | bool(ranked))
        signed = signed and (np.sign(strength) * (2 * target - 3))[strength != 0].nunique() == 1
    if signed:
        strength = strength.abs()
    if isinstance(ranked, str):  # Zero is a rank like any other, unless it has no target.
        blank = (strength == 0) & (signed or target[strength == 0].isna().all())
        order = strength.mask(blank).rank(method="dense", ascending=ranked != "higher-is-harder")
        strength = order.mask(blank, 0)
    if strength.min() < 0:
        raise ValueError(
            f"{table.locate(column, strength < 0)}, but strengths cannot be negative unless their "
            "sign is the target. Transform them so that 0 means no signal, declare them with "
            "ranked=, or list a code in missing=."
        )
    return target.mask(strength == 0, 1), strength, pair


def _strengths(table: Table, column: Any, ranked: Ranked, missing: NoAnswer) -> pd.Series:
    if ranked and not isinstance(ranked, str):
        order = {token(label): place for place, label in enumerate(ranked, 1)}
        labels = tokens(table, column, order)
        if (unknown := labels.notna() & ~labels.isin([*order, *missing.of("strength")])).any():
            raise ValueError(f"{table.locate(column, unknown)}, which is not listed in ranked=.")
        return labels.mask(labels.isin(missing.own("strength"))).map(order).astype(float)
    if table.numbers(column, strict=False).isna().all() and not table.blank(column).all():
        raise ValueError(
            f"{table.locate(column, ~table.blank(column))}, and no numbers. If these are labels of "
            "difficulty, list them from hardest to easiest in ranked=."
        )
    words = [code for code in missing.bare if isinstance(code, str)]
    present = table.rows(~tokens(table, column).isin([*words, *missing.own("strength")]))
    strength = without_rounding_error(present.numbers(column)).reindex(table.frame.index)
    strength = strength.mask(find_stray_codes(strength, missing.bare))
    refuse_coded_strengths(table, column, strength)
    return strength


def _targets(
    table: Table, roles: Mapping[str, Any], codes: Codes, missing: NoAnswer, needed: pd.Series
) -> tuple[pd.Series, list[Any]]:
    """Return the target where it is needed, and its two codes."""
    pair = _given(codes, "target")
    shown = tokens(table, roles["target"], [*pair, "none"]).where(needed)
    shown = shown.mask(shown.isin(missing.own("target")))
    if not pair:
        pair = _distinct(shown)
        if len(pair) == 1 and "choice" in roles:
            answers = tokens(table, roles["choice"])
            pair = _distinct(
                pd.concat([shown, answers[~unanswered(answers, missing.own("choice"))]])
            )
        pair = _complete(pair)
    absent = shown.isin([code for code in (*missing.bare, "none") if code not in pair])
    return _decode(table, roles["target"], shown.mask(absent), pair, "target"), pair


def read_choices(
    table: Table,
    roles: Mapping[str, Any],
    target: pd.Series,
    target_codes: list[Any],
    codes: Codes,
    missing: NoAnswer,
) -> pd.Series:
    """Return the choice (1 or 2), or NaN where there was none."""
    if "choice" not in roles:
        return _from_correctness(table, roles, target, target_codes, missing.of("correct"))
    pair = _given(codes, "choice") or target_codes
    answers = tokens(table, roles["choice"], pair)
    if not pair:  # The target was a sign, so the choice has codes of its own.
        pair = _distinct(answers[~unanswered(answers, missing.own("choice"))])
        pair = _complete([x for x in pair if x not in missing.bare] if len(pair) > 2 else pair)
    absent = unanswered(answers, [*missing.of("choice", pair), *find_midpoint(answers, pair)])
    return _decode(table, roles["choice"], answers.mask(absent), pair, "choice")


def _from_correctness(
    table: Table,
    roles: Mapping[str, Any],
    target: pd.Series,
    target_codes: list[Any],
    missing: Iterable[Any],
) -> pd.Series:
    column = roles["correct"]
    values = tokens(table, column)
    right = values.map(_CORRECT)
    if (unknown := right.isna() & ~unanswered(values, missing)).any():
        raise ValueError(f"{table.locate(column, unknown)}. It must be 1 or 0, or true or false.")
    # At zero strength "correct" refers to the nominal target, which is otherwise ignored.
    nominal = nominal_target(table, roles, target_codes)
    if "strength" in roles:
        nominal = nominal.fillna(target.where(table.numbers(roles["strength"], strict=False) != 0))
    return (right * nominal + (1 - right) * (3 - nominal)).astype(float)


def nominal_target(table: Table, roles: Mapping[str, Any], target_codes: list[Any]) -> pd.Series:
    """Return the target as its column has it, even at zero strength, or NaN if there is none."""
    if not target_codes:
        return pd.Series(np.nan, table.frame.index)
    return tokens(table, roles["target"]).map(dict(zip(target_codes, (1, 2), strict=True)))


def _given(codes: Codes, role: str) -> list[Any]:
    if isinstance(codes, Mapping) and not set(codes) <= {"target", "choice"}:
        raise ValueError(f"codes= has the keys {listing(codes)}. They are 'target' and 'choice'.")
    pair = codes.get(role) if isinstance(codes, Mapping) else codes
    if pair is not None and (isinstance(pair, str) or len({*map(token, pair)}) != 2):
        raise ValueError(f"codes={pair!r} must be two different values, such as ('left', 'right').")
    return [] if pair is None else [token(code) for code in pair]


def _distinct(values: pd.Series) -> list[Any]:
    """Return the tokens in order, with the two commonest first if there are more."""
    common = list(values.value_counts().index)
    return sorted(common[:2], key=lambda code: (isinstance(code, str), code)) + common[2:]


def _complete(pair: list[Any]) -> list[Any]:
    """Return the two codes, supplying the usual partner of a lone one."""
    if len(pair) >= 2:
        return pair[:2]
    return [1.0, 2.0] if pair in ([], [1.0], [2.0]) else [*pair, 1.0]


def _decode(table: Table, column: Any, values: pd.Series, pair: list[Any], role: str) -> pd.Series:
    decoded = values.map(dict(zip(pair, (1, 2), strict=True))).astype(float)
    if decoded.hasnans and (unknown := decoded.isna() & values.notna()).any():
        raise ValueError(
            f"{table.locate(column, unknown)}, but the {role} must be one of the two codes "
            f"{listing(pair)}; the column holds {listing(_distinct(values))}. Check that it is the "
            "right column, give codes={'target': (...), 'choice': (...)}, or list the codes for "
            "no answer in missing=."
        )
    return decoded


def ranking(declared: str | None, strength: pd.Series) -> str | None:
    """Return the direction of strengths that were declared ranks, or are spaced like them."""
    return declared or (RANKINGS[0] if are_ranks(strength) else None)
