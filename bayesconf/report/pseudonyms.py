"""A copy of a result in which nobody can be recognised."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.interface.page import check_anonymous, id_finder, pseudonyms
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit, by_cell
from bayesconf.results.subject import SubjectFit

#: An error's own words may quote anything.
WITHHELD = "the reason is in the result's failures."


def with_pseudonyms(result: Any) -> Any:
    """Return a result whose subjects are renamed, unless its conditions' names would tell."""
    names = _pseudonyms(result)
    check_anonymous(_labels(result), names, "conditions and groups")
    return _renamed(result, names, id_finder(names))


def _pseudonyms(result: Any) -> dict[Any, str]:
    """Name the subjects in a shuffled order, which no seed records."""
    ids: list[Any] = [result.subject] if isinstance(result, SubjectFit) else []
    for group in result.values() if isinstance(result, ConditionFits) else [result]:
        if isinstance(group, GroupFit):
            ids += [*group.subjects, *group.failures, *group.left_out["subject"]]
    if isinstance(result, PopulationFit):
        ids += [
            x for one in (result.cells, result.failures, result.left_out) for x in one["subject"]
        ]
    ids = list(dict.fromkeys(ids))
    return pseudonyms([ids[at] for at in np.random.default_rng().permutation(len(ids))], "P")


def _labels(result: Any) -> list[Any]:
    """Return the values of the user's columns that a page shows."""
    if isinstance(result, PopulationFit):
        tables = (
            x.drop(columns=["subject", "why"], errors="ignore")
            for x in (result.cells, result.failures)
        )
        return [value for table in tables for value in table.to_numpy(object).ravel()]
    return list(map(result.label, result)) if isinstance(result, ConditionFits) else []


def _renamed(result: Any, names: dict[Any, str], hidden: re.Pattern[str]) -> Any:
    """Return a copy of a result with other ids, in their order."""

    def table(frame: pd.DataFrame) -> pd.DataFrame:
        renamed = frame.assign(subject=[names[one] for one in frame["subject"].tolist()])
        return renamed.sort_values("subject", kind="stable")

    def settings(fit: SubjectFit | PopulationFit) -> dict[str, Any]:
        """A column may be named after the person whose file it is in."""
        origins = {role: hidden.sub("…", x) for role, x in fit.settings["origins"].items()}
        return fit.settings | {"origins": origins}

    def keyed(by_id: dict[Any, Any]) -> dict[Any, Any]:
        return {
            names[one]: _renamed(by_id[one], names, hidden)
            for one in sorted(by_id, key=names.__getitem__)
        }

    match result:
        case SubjectFit():
            trials, left_out = table(result.trials), table(result.left_out)
            return replace(result, trials=trials, left_out=left_out, settings=settings(result))
        case GroupFit():
            failures = dict.fromkeys(keyed(result.failures), WITHHELD)
            return GroupFit(keyed(result.subjects), failures, table(result.left_out))
        case PopulationFit():
            tables = {x: table(getattr(result, x)) for x in ("cells", "failures", "left_out")}
            order, cells = tables["cells"].index, tables["cells"].reset_index(drop=True)
            tables["failures"].iloc[:, -1] = WITHHELD
            checks = by_cell(result.checks.iloc[order], cells, result.settings["conditions"])
            tables |= {"cells": cells, "checks": checks}
            sessions = result.sessions.copy()
            if sessions:
                sessions["cell"] = "trial", np.argsort(order)[sessions["cell"]]
            idata = result.idata.isel(cell=order)
            return replace(
                result, idata=idata, sessions=sessions, settings=settings(result), **tables
            )
        case ConditionFits():
            return replace(
                result, groups={key: _renamed(x, names, hidden) for key, x in result.items()}
            )
    return result
