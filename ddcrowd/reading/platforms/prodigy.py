"""What Prodigy's db-out writes: a record for each answer."""

from bayesconf._shared.files.tables import Table
from ddcrowd.reading.forms import (
    with_roles,
)
from ddcrowd.reading.platforms.export import Platform
from ddcrowd.reading.request import Request, Roles


def _complete(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    """The vote is the option chosen, or else whether the label that was shown is accepted."""
    if "worker" not in roles and (session := table.find("_session_id")) is not None:
        roles = roles | {"worker": session}
    answer = table.require("answer", "Export the dataset with db-out.")
    roles = {"label": table.find("accept") or answer} | roles
    refused = {"ignore": "skipped"} | ({} if roles["label"] == answer else {"reject": "rejected"})
    return with_roles(table, roles, status=table.text(answer).map(refused))


PRODIGY = Platform(
    "prodigy",
    lambda table: table.has("_task_hash", "answer"),
    {"task": "_task_hash", "worker": "_annotator_id"},
    r"_.*|answer|accept|options|config|tokens|spans|label",
    _complete,
    submitted="_timestamp",
)
