"""Label Studio's JSON export, flattened to the columns of its CSV export."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from bayesconf._shared.files import read_text
from bayesconf._shared.tables import Table

#: The kinds of result that are one class for the whole task.
CLASSIFICATIONS = ("choices", "rating", "taxonomy")


def read_json(path: Path, encoding: str | None) -> Table:
    """Return one row for each annotation. A list of flat records, such as JSON-MIN, is kept."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    try:
        records = json.loads(read_text(path, encoding))
        rows = [row for record in records for row in _annotations(record)]
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path.name} is not a JSON list of tasks as Label Studio exports it ({error!r}). "
            "Export it again as JSON or CSV."
        ) from error
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    return Table(pd.DataFrame(cells, range(1, len(rows) + 1), dtype=object), path.name, "record")


def _annotations(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "annotations" not in task:
        yield dict(task.items())
        return
    for annotation in task["annotations"]:
        annotator = annotation["completed_by"]
        if isinstance(annotator, dict):
            annotator = annotator.get("id", annotator.get("email"))
        row: dict[str, Any] = {
            f"data.{name}": value for name, value in task.get("data", {}).items()
        } | {
            "id": task["id"],
            "annotation_id": annotation.get("id"),
            "annotator": annotator,
            "lead_time": annotation.get("lead_time"),
            "updated_at": annotation.get("updated_at"),
            "last_action": annotation.get("last_action"),
        }
        if annotation.get("was_cancelled"):
            row["last_action"] = "cancelled"
        for result in annotation.get("result") or []:
            for kind in result.get("value", {}).keys() & CLASSIFICATIONS:
                name = f"result.{result.get('from_name', kind)}"
                chosen = result["value"][kind]
                chosen = [" > ".join(path) for path in chosen] if kind == "taxonomy" else chosen
                row.setdefault(name, []).append(chosen)
        yield row


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict | list) else value
