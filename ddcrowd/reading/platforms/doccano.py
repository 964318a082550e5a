"""doccano's exports: a file for each member, with a row for every example, seen or not."""

from bayesconf._shared.files.tables import Table
from ddcrowd.reading.request import Request

UNSEEN = "not annotated"


def without_unseen(table: Table, request: Request) -> Table:
    """Give a status to a member's examples without a label, which they may never have opened."""
    example = table.find("text", "data", "filename")
    if None in (example, table.find("id"), label := table.find("label")) or request.missing == []:
        return table
    unseen = table.text(label).isin(["", "[]"])
    if not (request.multilabel and unseen.any() and table.find("status") is None):
        return table
    request.notes.append(
        "doccano writes no label for an example that a member never saw, so such rows are no "
        "votes. If they mean that no class applies, give missing=[]."
    )
    return table.assign({"status": unseen.map({True: UNSEEN, False: ""})})
