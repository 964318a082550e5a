"""Opening a saved result. Only this and `migration` know of earlier formats."""

from typing import Any

import xarray as xr

from bayesconf._shared.files.storage import PathLike, dataset_to_frame, from_json, load_tree
from bayesconf._shared.interface.waiting import waiting
from bayesconf.results import migration, population, subject
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.recovery import Recovery
from bayesconf.results.stacking import Nodes, unstack
from bayesconf.results.subject import SubjectFit


@waiting("Opening the result")
def load(path: PathLike) -> SubjectFit | GroupFit | ConditionFits | PopulationFit | Recovery:
    """Return the result that ``save`` wrote to a file. It does all that the fresh one did."""
    tree, kind, settings = load_tree(path, "bayesconf")
    match kind.removeprefix("bayesconf."):
        case "SubjectFit":
            return _subject({node.relative_to(tree): node.to_dataset() for node in tree.subtree})
        case "GroupFit":
            return _group(tree)
        case "ConditionFits":
            return _conditions(tree)
        case "PopulationFit":
            return _population(tree, settings)
        case "Recovery":
            return _recovery(tree, settings)
    raise ValueError(f"{path} is part of a fit's folder. Open the file that save() wrote.")


def _subject(nodes: Nodes) -> SubjectFit:
    nodes = migration.subject_nodes(nodes)
    tables = {name: dataset_to_frame(nodes[f"tables/{name}"]) for name in subject.TABLES}
    idata = {
        name: xr.DataTree.from_dict(
            {path.split("/")[1]: x for path, x in nodes.items() if path.startswith(f"{name}/")}
        )
        for name in tables["evidence"].index
    }
    settings = migration.fit_settings(from_json(nodes["tables/settings"].attrs["settings"]))
    return SubjectFit(idata=idata, regions=nodes["tables/regions"], settings=settings, **tables)


def _group(tree: Any) -> GroupFit:
    fits = [_subject(nodes) for nodes in unstack(tree["subjects"])]
    failures = dataset_to_frame(tree["failures"])
    return GroupFit(
        {fit.subject: fit for fit in fits},
        dict(zip(failures["subject"].tolist(), failures["why"], strict=True)),
        dataset_to_frame(tree["left_out"]),
    )


def _conditions(tree: Any) -> ConditionFits:
    table = dataset_to_frame(tree["by"])
    rows = enumerate(table.itertuples(index=False, name=None))
    groups = {row: _group(tree[f"conditions/{place}"]) for place, row in rows}
    return ConditionFits.of(table.columns.tolist(), groups)


def _population(tree: Any, settings: dict[str, Any]) -> PopulationFit:
    tables = {name: dataset_to_frame(tree[f"tables/{name}"]) for name in population.TABLES}
    tables["checks"] = migration.population_checks(tables["checks"], tables["cells"], settings)
    return PopulationFit(
        idata=xr.DataTree.from_dict({x: tree[x].to_dataset() for x in population.GROUPS}),
        settings=migration.population_settings(settings),
        sessions=tree["sessions"].to_dataset() if "sessions" in tree else xr.Dataset(),
        **tables,
    )


def _recovery(tree: Any, settings: dict[str, Any]) -> Recovery:
    return Recovery(
        dataset_to_frame(tree["evidence"]),
        dataset_to_frame(tree["estimates"]),
        from_json(tree["failures"].attrs["reasons"]),
        migration.recovery_settings(settings),
    )
