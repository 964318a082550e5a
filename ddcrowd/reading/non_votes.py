"""The rows that are not votes: refused work, older copies, and statements of known labels.

Each table has a column for each role. ``left_out`` counts by reason the rows that go.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing
from ddcrowd.reading.platforms.doccano import UNSEEN
from ddcrowd.reading.request import GROUND_TRUTH
from ddcrowd.reading.ticks import has_a_row_a_tick

#: What the platforms call work that is not a vote.
NOT_VOTES = (
    *("rejected", "cancelled", "canceled", "skipped", "expired", "discarded", "draft"),
    *("prediction", "preview", UNSEEN),
)


def keep_rows(table: Table, keep: pd.Series, reason: str, left_out: dict[str, int]) -> Table:
    """Return the rows to ``keep``, and count the others as left out for this reason."""
    if keep.all():
        return table
    left_out[reason] = left_out.get(reason, 0) + int((~keep).sum())
    return table.rows(keep)


def without_non_votes(table: Table, left_out: dict[str, int], multilabel: bool) -> Table:
    """Leave out rejected and cancelled work, and all but the latest copy of an annotation."""
    roles = table.frame.columns
    identity = [role for role in ("annotation", "task", "worker", "question") if role in roles]
    if "status" in roles:
        status = table.text("status").str.casefold().to_numpy()
        for reason in NOT_VOTES:
            refused = pd.Series(status == reason)
            if reason == "rejected" and "annotation" in roles:  # In any one of its copies.
                refused = refused.groupby(_copies(table, identity)).transform("any")
            table, status = keep_rows(table, ~refused, reason, left_out), status[~refused]
    if "annotation" not in roles:
        return table

    copies = pd.DataFrame(
        {
            "id": _copies(table, identity),
            "updated": table.text("updated").to_numpy() if "updated" in roles else "",
            "label": table.text("label").str.casefold().to_numpy(),
        }
    ).sort_values("updated", ascending=False, kind="stable")
    if multilabel and has_a_row_a_tick(table):  # So one annotation has several rows.
        return keep_rows(
            table, ~copies.duplicated(["id", "label"]).sort_index(), "exported twice", left_out
        )
    clash = copies.duplicated(["id", "updated"]) & ~copies.duplicated()
    if clash.any():
        raise ValueError(
            f"{table.locate('annotation', clash.sort_index())}, and on another row with "
            "another label. Remove the older of the two."
        )
    latest = ~copies.duplicated("id").sort_index()
    return keep_rows(table, latest, "exported twice", left_out)


def _copies(table: Table, identity: list[Any]) -> np.ndarray:
    """Number the rows so that copies of one annotation share a number."""
    keys = [table.text(column).to_numpy() for column in identity]
    number = pd.Series(keys[0]).groupby(keys).ngroup().to_numpy()
    return np.where(keys[0] == "", -1 - np.arange(number.size), number)


def with_gold_on_every_vote(table: Table, left_out: dict[str, int], notes: list[str]) -> Table:
    """Give each vote its task's known label, and leave out rows that only state that label."""
    keys = [table.frame[x].to_numpy() for x in ("task", "question") if x in table.frame]
    text = table.text("known_label").reset_index(drop=True)
    task = text.groupby(keys, sort=False, dropna=False).ngroup()
    torn = text.str.casefold().mask(text == "").groupby(task).transform("nunique") > 1
    if torn.any():
        notes.append(
            f"The control tasks {listing(pd.unique(keys[0][torn]))} have more than one known "
            "label, and so are not used as gold."
        )
    known = table.frame["known_label"].astype(object).reset_index(drop=True)
    known = known.mask(torn | (text == "")).groupby(task).transform("first")
    table = table.assign({"known_label": known.to_numpy(object)})
    if "status" not in table.frame:
        return table
    return keep_rows(table, table.text("status") != GROUND_TRUTH, GROUND_TRUTH, left_out)
