"""One table of comparisons of pairs, from any of their usual layouts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesconf._shared.files.sources import read_table
from bayesconf._shared.files.tables import Missing, Source, Table, as_list, header_key, listing
from ddcrowd.reading.answers import is_coded, read_confidence
from ddcrowd.reading.checks.ids import find_pair
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.platforms.label_studio import LABEL_STUDIO
from ddcrowd.reading.request import Roles
from ddcrowd.reading.times import read_seconds

ALIASES = {
    "left": ["model_a", "model_1", "system_a", "item_a"],
    "right": ["model_b", "model_2", "system_b", "item_b"],
    "winner": ["g1_winner", "label", "preferred", "preference", "selected", "chosen", "verdict"],
    "loser": ["rejected"],
    "tie": ["is_tie", "tied", "draw"],
    "swapped": ["g2_winner", "winner_swapped", "swapped_winner", "winner_reversed", "winner_ba"],
    "worker": ["judge", "annotator", "performer", "rater", "worker_id", "annotator_id"],
    "prompt": ["question_id", "prompt_id", "question", "instruction", "query"],
    "confidence": [],
    "rt": ["rt_ms", "response_time", "lead_time"],
}
#: A vote's outcome is the left item's share of the win, in halves.
RIGHT, TIE, LEFT = range(3)
#: Verdicts as `_key` reduces them. These name the side on which an item was shown.
SIDES = {
    **dict.fromkeys(["left", "first", "a", "x", "1"], LEFT),
    **dict.fromkeys(["right", "second", "b", "y", "2"], RIGHT),
}
TIES = r"(tie|draw|equal|same|both|neither).*"
TICKS = dict.fromkeys(["1", "true", "t", "yes", "y", "x"], 1)
TICKS |= dict.fromkeys(["0", "false", "f", "no", "n"], 0)
#: The one worker of a table that names none.
EVERYONE = "everyone"


class ItemPairs(NamedTuple):
    """Each row's two items, by their places among the ``names``, which are the distinct cells."""

    left: np.ndarray
    right: np.ndarray
    names: np.ndarray


def read_comparisons(
    source: Source,
    control: Sequence[str] = (),
    *,
    voted: bool = True,
    columns: Mapping[str, Any] | None = None,
    missing: Missing = None,
    **options: Any,
) -> LabelTable:
    """Return a row for each vote, with its ``outcome``. Pairs that are not ``voted`` on have none.

    The other columns are left, right and worker; any prompt, confidence and rt; and for each
    ``control``, its value for either side. ``origins`` lacks "left" if the sides are unknown.
    """
    headers = [*ALIASES, *(x for names in ALIASES.values() for x in names)]
    table, notes, left_out = read_table(source, headers, **options), list[str](), dict[str, int]()
    if LABEL_STUDIO.recognises(table):
        export = read_votes(source, layout=LABEL_STUDIO.name, missing=missing, **options)
        table = Table(export.table.drop(columns="task"), table.name)
        notes, left_out = export.notes, export.left_out
    table, roles = _roles(table, columns or {}, voted)
    origins = {role: table.origin(column) for role, column in roles.items()}
    sides = [roles[x] for x in (("left", "right") if "left" in roles else ("winner", "loser"))]

    items = _item_pairs(table, sides)
    verdicts = [x for x in ("winner", "swapped") if voted and x in roles]
    outcomes = [_outcomes(table, roles, x, items, missing, notes) for x in verdicts]
    alone = (items.left == items.right) & voted
    unanswered = np.isnan(outcomes).all(axis=0) if voted else np.zeros_like(alone)
    reasons = {"no winner": unanswered, "an item against itself": alone & ~unanswered}
    left_out |= {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    kept = ~(alone | unanswered)
    if not kept.any():
        raise ValueError(f"{table.name} has no comparisons of two items that have a winner.")
    table = table.rows(kept)

    votes = _items(table, sides, notes)
    votes["worker"] = table.ids(roles["worker"]).array if "worker" in roles else EVERYONE
    if "prompt" in roles:
        votes["prompt"] = table.text(roles["prompt"]).array
    if "rt" in roles:
        votes["rt"] = read_seconds(table, roles["rt"], None, notes).array
    if "confidence" in roles:
        rated = table.assign({"confidence": table.frame[roles["confidence"]]})
        ratings = read_confidence(rated, "confidence" in (columns or {}), notes)
        votes = votes if ratings is None else votes.assign(confidence=ratings.array)
    for name in control:
        features = _feature(table, name, sides, voted)
        for side, column in zip(("left", "right"), features, strict=True):
            votes[f"{side}_{name}"] = 0.0 if column is None else _complete(table, column)
    if voted:
        votes = _with_outcomes(votes, [x[kept] for x in outcomes], control, left_out)
    return LabelTable(votes, left_out, notes, origins=origins)


def _roles(table: Table, columns: Mapping[str, Any], voted: bool) -> tuple[Table, Roles]:
    """Return the column of each role. There is a left and a right, or else a winner and a loser."""
    roles = table.roles(ALIASES, columns)
    for role in [x for x in ALIASES if x not in (*roles, *columns)]:
        for name in (role, *ALIASES[role]):
            if table.has(f"{name}_x", f"{name}_y"):
                raise ValueError(
                    f"{table.name} has both '{name}_x' and '{name}_y', as after a merge. Say which "
                    f"is the {role} with columns={{{role!r}: ...}}, or None for neither."
                )
    if not {"left", "right"} <= {*roles} and not {"winner", "loser"} <= {*roles}:
        roles |= dict(zip(("left", "right"), find_pair(table, roles.values()) or (), strict=False))
    if not {"left", "right"} <= {*roles}:
        if not {"winner", "loser"} <= {*roles}:
            raise ValueError(
                f"{table.name} needs the columns left, right and winner, or winner and loser, and "
                f"has {listing(table.frame.columns, 20)}. Name yours as in columns={{'left': ...}}."
            )
        return table, {x: y for x, y in roles.items() if x not in ("left", "right", "swapped")}
    ticks = [table.find(f"winner_{x}") for x in (roles["left"], roles["right"], "tie")]
    if "winner" not in roles and None not in ticks[:2]:
        chosen = [_ticked(table, x) for x in ticks if x is not None]
        names = np.select(chosen, ["left", "right", "tie"][: len(chosen)], "")
        table = table.assign({"(winner)": names}, listing(filter(None, ticks)))
        roles["winner"] = "(winner)"
    if voted and "winner" not in roles:
        table.require("winner", "Name the column of verdicts with columns={'winner': ...}.")
    return table, {x: y for x, y in roles.items() if x != "loser"}


def _plain(cell: str) -> str:
    """Return a cell in lower case, and a whole number in its shortest form: 1.0 is 1."""
    number = re.fullmatch(r"(-?\d+)(?:[.,]0+)?", cell.replace("\u2212", "-"))
    return number[1] if number else cell.casefold()


def _key(cell: str) -> str:
    """Reduce a verdict as `header_key` does, but that a number keeps its sign."""
    return plain if re.fullmatch(r"-\d+", plain := _plain(cell)) else header_key(plain)


def _ticked(table: Table, column: Any) -> np.ndarray:
    ticks = table.by_cell(column, lambda cells: cells.map(_plain).map(TICKS).astype(float))
    if (unknown := ticks.isna() & ~table.blank(column)).any():
        raise ValueError(
            f"{table.locate(column, unknown)}, and should hold only 1 or 0. If it does not mark "
            "ties or winners, rename it or give columns={'tie': None}."
        )
    return (ticks == 1).to_numpy()


def _item_pairs(table: Table, sides: list[Any]) -> ItemPairs:
    (left, on_left), (right, on_right) = map(table.distinct, sides)
    number, names = pd.factorize(np.concatenate([on_left, on_right]))
    return ItemPairs(number[left], number[len(on_left) + right], names)


def _outcomes(
    table: Table, roles: Roles, role: str, items: ItemPairs, missing: Missing, notes: list[str]
) -> np.ndarray:
    """Return each row's outcome for the item in the column "left", or NaN."""
    place, cells = table.distinct(roles[role])
    codes = table.codes(missing, roles).get(role, []) if isinstance(missing, Mapping) else missing
    coded = is_coded(cells, [] if codes is None else as_list(codes)).to_numpy()[place]
    tied = _ticked(table, roles["tie"]) if "tie" in roles and role == "winner" else coded & False
    if "left" in roles:
        found = _verdicts(table, roles, role, items, coded | tied, notes)
    else:
        found = np.where(cells == "", np.nan, LEFT)[place]
        if (lost := cells.str.casefold().isin(["tie", "draw"]).to_numpy()[place] & ~coded).any():
            raise ValueError(
                f"{table.locate(roles[role], lost)}, so one of its two items is lost. Name both, "
                "and mark the row with 1 in a column 'tie'."
            )
    return np.select([coded, tied], [np.nan, TIE], found)


def _verdicts(
    table: Table, roles: Roles, role: str, items: ItemPairs, skipped: np.ndarray, notes: list[str]
) -> np.ndarray:
    """A column names items throughout, or sides throughout. When swapped, a side is the other."""
    column = roles[role]
    place, cells = table.distinct(column)
    keys = [_key(cell) for cell in cells]
    tie = np.array([bool(re.fullmatch(TIES, x)) for x in keys], bool)[place]
    by_name = np.select(_naming(place, cells, items), [LEFT, RIGHT], np.where(tie, TIE, np.nan))
    words = {header_key(roles["left"]): LEFT, header_key(roles["right"]): RIGHT}
    words |= {x: LEFT - y if role == "swapped" else y for x, y in SIDES.items()}
    sides = np.where(tie, TIE, np.array([words.get(x, np.nan) for x in keys])[place])
    given = ~(table.blank(column).to_numpy() | skipped)
    found = min(by_name, sides, key=lambda x: np.count_nonzero(np.isnan(x[given])))
    if (unknown := np.isnan(found) & given).any():
        raise ValueError(
            f"{table.locate(column, unknown)}, which is neither of that row's items, nor a "
            "tie. Write the winner's name, or 'left' or 'right' on every row; or list a code for "
            "no answer in missing=."
        )
    if not np.isnan(sides[given]).any() and (found != sides)[given].any():
        notes.append(
            f"Column {column!r} was read as the names of items. If it gives the side that won, "
            "write 'left' and 'right'."
        )
    return found


def _naming(place: np.ndarray, cells: pd.Series, items: ItemPairs) -> list[np.ndarray]:
    """Return where a verdict names the left item, and where the right.

    A cell that is no item's name may differ as `_plain` allows, if it then fits only one side.
    """
    number, spellings = pd.factorize(np.concatenate([items.names, cells]))
    verdict = number[len(items.names) + place]
    plain = pd.factorize(np.array([*map(_plain, spellings)], object))[0]
    left, right = (plain[verdict] == plain[side] for side in (items.left, items.right))
    near = (verdict >= len(items.names)) & (left != right)
    return [(verdict == items.left) | (near & left), (verdict == items.right) | (near & right)]


def _items(table: Table, sides: list[Any], notes: list[str]) -> pd.DataFrame:
    """Return the two sides' ids, typed together so that an item is the same on either."""
    (on_left, left), (on_right, right) = (_distinct_ids(table, x) for x in sides)
    both = pd.concat([left, right], ignore_index=True)
    if both.dtype.kind not in "iufM":
        joined = replace(table, frame=both.to_frame("item"))
        both = joined.text("item") if left.dtype == right.dtype else joined.whole_or_text("item")
        names = both.drop_duplicates().astype(str)
        if len(twins := names[names.str.casefold().duplicated(keep=False)]):
            notes.append(
                f"The items {listing(sorted(twins, key=str.casefold))} differ only in letter case, "
                "and are kept apart. If they are the same, spell them alike."
            )
    return pd.DataFrame({"left": both.array[on_left], "right": both.array[len(left) + on_right]})


def _distinct_ids(table: Table, column: Any) -> tuple[np.ndarray, pd.Series]:
    """Return each row's place among a column's distinct ids, and those."""
    place = pd.factorize(table.frame[column])[0]
    return place, table.rows(~pd.Index(place).duplicated()).ids(column)


def _feature(table: Table, name: str, sides: list[Any], needed: bool) -> list[Any]:
    """Return the two columns of a feature, such as ``left_length`` or ``length_a``."""
    for pair in (sides, ("left", "right"), ("a", "b"), ("1", "2")):
        found = [table.find(f"{x}_{name}", f"{name}_{x}") for x in pair]
        if None not in found:
            return found
    if not needed:
        return [None, None]
    raise ValueError(
        f"control= names {name!r}, so {table.name} needs the columns '{sides[0]}_{name}' and "
        f"'{sides[1]}_{name}'. It has {listing(table.frame.columns, 20)}."
    )


def _complete(table: Table, column: Any) -> np.ndarray:
    if (values := table.numbers(column)).hasnans:
        raise ValueError(f"{table.locate(column, values.isna())}. A control needs every value.")
    return values.to_numpy()


def _with_outcomes(
    votes: pd.DataFrame,
    outcomes: list[np.ndarray],
    control: Sequence[str],
    left_out: dict[str, int],
) -> pd.DataFrame:
    """Return a row for each verdict. Two on one row are on the same answers, so share a prompt."""
    if len(outcomes) == 1:
        return votes.assign(outcome=outcomes[0].astype(np.int64))
    votes = votes if "prompt" in votes else votes.assign(prompt=votes.index.astype(str))
    ends = ["", *(f"_{name}" for name in control)]
    turned = {
        f"{x}{end}": f"{y}{end}" for x, y in (("left", "right"), ("right", "left")) for end in ends
    }
    second = votes.drop(columns=["rt", "confidence"], errors="ignore").rename(columns=turned)
    both = pd.concat([votes.assign(outcome=outcomes[0]), second.assign(outcome=LEFT - outcomes[1])])
    if lacking := int(both["outcome"].isna().sum()):
        left_out["a winner in one order only, which counts"] = lacking
    return both.dropna(subset="outcome").astype({"outcome": np.int64}).reset_index(drop=True)
