"""What the caller of `read_labels` has said about a table, which every layout needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesconf._shared.files.tables import Missing, Table, as_list

#: The column that plays each role.
type Roles = dict[str, Any]

#: The status of a row that states a task's known label, and is nobody's vote.
GROUND_TRUTH = "ground truth, which is used as gold"


@dataclass(frozen=True)
class Request:
    """Some arguments of `read_votes`, and the notes and platforms that reading adds to."""

    layout: str
    columns: Mapping[str, Any]
    missing: Missing
    every_question: bool
    multilabel: bool
    notes: list[str] = field(default_factory=list)
    #: The pattern of each one's own records.
    platforms: dict[str, str] = field(default_factory=dict)

    def codes(self, table: Table, roles: Roles) -> dict[str, list[Any]]:
        """Return the codes for no answer, by role. A bare list is the label's."""
        if isinstance(self.missing, Mapping):
            return table.codes(self.missing, roles)
        return {} if self.missing is None else {"label": as_list(self.missing)}


def in_use(roles: Roles) -> list[Any]:
    """Return the columns that play a role."""
    return [column for columns in roles.values() for column in as_list(columns)]
