"""Rates, their differences, and the design that they were estimated under, in words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import count
from ddcrowd.reading.limits import LIMITS
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.results.rate_tables import Rates
from ddcrowd.wording.doubts import warning_of
from ddcrowd.wording.tables import with_interval

PERCENT = dict.fromkeys(["share", "lower", "upper", "difference"], ".1%")


def design_line(design: RateDesign) -> str:
    """Say how the tasks and their gold count as having been sampled."""
    sampling, tasks = design.sampling, count(design.known.size, "task")
    if design.ticked:
        tasks += " that someone ticked"
    if controls := np.sum(~design.population):
        tasks += f" (not the {count(controls, 'control task')})"
    if sampling.prompts is None:
        parts = [f"{tasks}, taken as independent"]
    else:
        prompts = f"{count(sampling.prompt.max() + 1, 'value')} of {sampling.prompts!r}"
        shared = ", and groups are compared on those that they share" if design.paired else ""
        parts = [f"{tasks}, which go together in {prompts}{shared}"]
    if not sampling.asked.any():
        parts.append(f"no {design.gold}")
    elif design.known.all():
        parts.append(f"{design.gold} on all")
    elif sampling.tiers_by:
        low, high = (f"{x:.{int(0 < x < 0.1)}%}" for x in np.quantile(sampling.chance, [0, 1]))
        rates = f"rates of {low} to {high} that depend on {listing(sampling.tiers_by)}"
        parts.append(f"{design.gold} on {design.answered.sum():,}, drawn at {rates}")
    else:
        parts.append(f"{design.gold} on {design.answered.sum():,}, drawn at one rate")
    if blanks := np.sum(sampling.asked & ~design.known):
        parts.append(f"{blanks:,} more left blank, and counted as hard")
    if "failed" in design.failures:
        parts.append(f"{count(design.failures['failed'].sum(), 'answer')} failed")
    if design.lost:
        parts.append(f"{count(design.lost, 'task')} got no answer, and may be of any class")
    return f"Design: {'; '.join(parts)}."


def prevalence_blocks(fit: CrowdFit, most: int | None) -> Iterator[Block]:
    """Yield the classes' shares of all the tasks, under their design."""
    design = fit._design()
    tasks = count(design.population.sum(), "task")
    opening = f"Each class's share of these {tasks}, with a 90% interval. {design_line(design)}"
    if not design.audited.all() and not design.enough_gold:
        opening += " Without more random gold, it assumes that the crowd has little bias."
    yield opening
    yield Rows(fit.prevalence.rename_axis(columns=None), PERCENT, most)


def rate_blocks(rates: Rates, population: bool, most: int | None) -> Iterator[Block]:
    """Yield the rates under their design, and then the groups that clearly differ."""
    what = "The mean grade" if rates.classes is None else "The share"
    among = "tasks like these" if population else "these tasks"
    yield f"{what} of {among}, with a 90% interval. {design_line(rates.design)}"
    yield _rate_rows(rates, rates.table(population), most)
    audited = rates.design.audited
    if audited.any() and not audited.all():
        yield f"{warning_of(rates.design.doubts)} Only the other groups are compared."
    elif not audited.any():
        nobody = " So no group is named as ahead of another." if audited.size > 1 else ""
        yield warning_of(rates.design.doubts) + nobody
    if audited.sum() > 1:
        yield from _winners(rates, population)


def extremes(rates: Rates) -> str:
    """Say which groups have the highest and the lowest rate: of the commonest class, among many."""
    table, names = rates.table(True), rates.design.groups.names
    if names is None or len(names) < 2:
        return ""
    values = table.to_numpy()[:, :3].reshape(len(names), -1, 3)
    k, what, spec = 0, "mean grade", ".2f"
    if rates.classes is not None:
        k = 1 if len(rates.classes) == 2 else int(values[..., 0].sum(axis=0).argmax())
        what, spec = f"share that is {listing(rates.classes[[k]])}", ".0%"
    audited = rates.design.audited
    if audited.sum() < 2:
        return f"The groups' {what} cannot be ranked without random gold in each."
    order = np.flatnonzero(audited)[values[audited, k, 0].argsort()][[0, -1]]
    low, high = with_interval(pd.DataFrame(values[order, k]), spec)
    among = "" if audited.all() else " among the groups with gold"
    return (
        f"The {what} runs{among} from {low} for {listing(names[order[:1]])} to {high} for "
        f"{listing(names[order[1:]])}, with 90% intervals."
    )


def can_compare(rates: Rates) -> bool:
    """Tell whether there are groups to compare, and not too many."""
    groups = rates.design.groups.sizes.size
    measures = 1 if rates.classes is None else len(rates.classes)
    return groups > 1 and groups**2 * measures <= LIMITS["differences"]


def _winners(rates: Rates, population: bool) -> Iterator[Block]:
    if not can_compare(rates):
        yield "The groups are too many to compare in pairs. To compare some, merge the rest."
        return
    differences, audited = rates.differences(population), rates.design.audited
    both = np.outer(audited, audited)[~np.eye(audited.size, dtype=bool)]
    shown = _rate_rows(rates, differences[np.repeat(both, len(differences) // both.size)], None)
    clear = shown.frame[shown.frame["lower"] > 0].sort_values("lower", ascending=False)
    yield (
        f"Of {count(len(shown.frame) // 2, 'comparison')} between groups, {len(clear):,} had a 90% "
        "interval that excludes zero. About one in ten would do so by chance, where groups do not "
        "differ." + (" The clearest:" if len(clear) else "")
    )
    if len(clear):
        yield replace(shown, frame=clear.iloc[:10])


def _rate_rows(rates: Rates, table: pd.DataFrame, most: int | None) -> Rows:
    """Return a table to show. Of two classes, which mirror each other, it has the second."""
    formats = dict.fromkeys([*PERCENT, "mean"], ".2f") if rates.classes is None else PERCENT
    rows = slice(1, None, 2) if rates.shares[0].weights.shape[1] == 2 else slice(None)
    return Rows(table.iloc[rows].rename_axis(columns=None), formats, most)
