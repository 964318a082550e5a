"""What should lower trust in a population's fit, and can be told from its tables alone."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import null_space
from scipy.special import bdtrc, betainc

from bayesconf._shared.doubts import Doubt
from bayesconf.data.conditions import QUARTER
from bayesconf.data.formulas import ROUNDING, orthonormal
from bayesconf.data.links import Link
from bayesconf.results.base import CHAINS, MISFIT

#: The kinds of doubt that make a fit unreliable.
FAULTS = (
    *("r_hat", "effective_draws", "divergences", "rough_cells", "propagation", "prior_only"),
    "many_reversed",
)
#: The limits that ArviZ's authors advise (Vehtari et al., 2021).
LARGEST_R_HAT, LEAST_ESS = 1.01, 100 * CHAINS
#: A trait's value is suspect if it holds this share of the trait's variance, among enough values.
DOMINANT, ENOUGH_VALUES = 0.7, 6
#: A typical lapse rate above this share of its limit is held down by that limit.
NEAR_LIMIT = 0.75
#: An observer misfits if so many cells would fail their check by no more than this chance.
RARELY = 0.01
#: Each cell is only one person's likelihood, so a fault in this share is lost among the rest.
FEW_CELLS = 0.05
#: A cell says nothing of a parameter if it moves its prior by fewer nats than this. The sampler's
#: own error is about a tenth of it.
LEAST_INFORMATION = 0.02


def diagnostics(idata: xr.DataTree) -> pd.DataFrame:
    """Return ArviZ's diagnostics of every variable but the cells' own."""
    posterior = idata["posterior"].to_dataset().drop_dims("cell")
    return arviz_stats.summary(posterior, kind="diagnostics", round_to="none")


def of_mixing(table: pd.DataFrame) -> Iterator[Doubt]:
    """Yield how the chains fail their `diagnostics`."""
    r_hat = table["r_hat"].fillna(np.inf)
    if r_hat.max() > LARGEST_R_HAT:
        yield Doubt("r_hat", None, r_hat.idxmax(), r_hat.max(), LARGEST_R_HAT)
    ess = table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
    if ess.min() < LEAST_ESS:
        yield Doubt("effective_draws", None, ess.idxmin(), ess.min(), LEAST_ESS)


def of_sampling(
    table: pd.DataFrame, idata: xr.DataTree, propagation: Mapping[str, float]
) -> Iterator[Doubt]:
    """Yield what went wrong in NUTS, and in the expectation propagation within it."""
    yield from of_mixing(table)
    if count := int(idata["sample_stats"]["diverging"].sum()):
        yield Doubt("divergences", size=count)
    for kind, share in propagation.items():
        if share > FEW_CELLS:
            yield Doubt("propagation", None, kind, share, FEW_CELLS)


def of_failures(failures: pd.DataFrame) -> Iterator[Doubt]:
    """Yield the cells that could not be fitted."""
    for one, *values, why in failures.itertuples(index=False, name=None):
        yield Doubt("not_fitted", one, why, condition=_condition(values))


def of_cells(
    checks: pd.DataFrame, unknown: Mapping[str, list[str]], vouched: bool
) -> Iterator[Doubt]:
    """Yield the cells that fail a check.

    ``unknown`` has each parameter's `prior_only` terms. The user may have ``vouched`` for the
    direction of the scale.
    """

    def each(kind: str, sizes: pd.Series, about: Any = None) -> Iterator[Doubt]:
        cells = sizes.index.to_frame().itertuples(index=False, name=None)
        for (one, *values), size in zip(cells, sizes, strict=True):
            yield Doubt(kind, one, about, size, condition=_condition(values))

    if (rough := ~checks["reliable"]).mean() > FEW_CELLS:
        yield from each("rough_cells", checks["pareto_k"][rough])
    many = not vouched and checks["reversed_p"].notna().mean() > FEW_CELLS
    yield from each("many_reversed" if many else "reversed_scale", checks["reversed_p"].dropna())
    for name, terms in unknown.items():
        yield from (Doubt("prior_only", about=f"{term} for {name}") for term in terms)
        information = checks[f"{name}_information"][~checks["blank"]]
        yield from each("silent_cells", information[information < LEAST_INFORMATION], name)
    failing = checks["predictive_p"][checks["predictive_p"] < MISFIT]
    if len(failing) and bdtrc(len(failing) - 1, len(checks), MISFIT) < RARELY:
        yield from each("cells_misfit", failing)
    if "deadline" in checks:
        yield from each("deadline", checks["deadline"][checks["deadline"] < np.inf])


def prior_only(name: str, checks: pd.DataFrame, idata: xr.DataTree) -> list[str]:
    """Return a parameter's terms that rest on cells whose trials say nothing of it."""
    design = idata["constant_data"][f"{name}_design"]
    scaled = design.to_numpy() / np.abs(design.to_numpy()).max(axis=0)
    silent = checks[f"{name}_information"].to_numpy() < LEAST_INFORMATION
    free = null_space(np.vstack([scaled[~silent], 0 * scaled[:1]]))
    return design[f"{name}_term"][(np.abs(free) > 1e-6).any(axis=1)].to_numpy().tolist()


def of_coding(cells: pd.DataFrame, terms: pd.Index, traits: list[str]) -> Iterator[Doubt]:
    """Yield numbers that may be codes: for categories, or for a missing answer."""
    people = cells.drop_duplicates("subject")
    for name in cells.select_dtypes("number"):
        steps = np.diff(np.unique(cells[name]))
        if name in terms and name != QUARTER and 2 <= len(steps) <= 3 and (steps == 1).all():
            yield Doubt("numbered_labels", about=name)
        squares = ((people[name] - people[name].mean()) ** 2).groupby(people[name]).sum()
        many = name in traits and len(squares) >= ENOUGH_VALUES
        if many and squares.max() > DOMINANT * squares.sum():
            for one in people["subject"][people[name] == squares.idxmax()]:
                yield Doubt("outlying_trait", one, name, float(squares.idxmax()))


def of_choices(sessions: xr.Dataset, idata: xr.DataTree) -> Iterator[Doubt]:
    """Yield a doubt if the effects on the mean rating differ between the two choices.

    Each cell's gap between the choices' mean ratings is regressed on the formula's terms, within
    people and between them.
    """
    given = idata["constant_data"]
    if not sessions or "confidence_design" not in given:
        return
    signed, design = sessions["response"].to_numpy()[0], given["confidence_design"].to_numpy()
    means = pd.Series(np.abs(signed)).groupby([sessions["cell"].to_numpy(), signed > 0]).mean()
    gaps = means.unstack().reindex(columns=[False, True]).diff(axis=1)[True]
    table = pd.DataFrame(np.column_stack([gaps, design]), given["subject"].to_numpy()).dropna()
    people = table.groupby(level=0)
    for part, used in (
        (table - people.transform("mean"), people.ngroups),
        (people.mean() - people.mean().mean(), 1),
    ):
        gap, terms = part[0].to_numpy(), part.to_numpy()[:, 1:]
        basis, _ = orthonormal(np.where(np.abs(terms) > ROUNDING, terms, 0))
        rank, explained = basis.shape[1], ((gap @ basis) ** 2).sum() / max(len(gap), 1)
        if rank and (left := len(gap) - used - rank) > 0 and gap.any():
            chance = betainc(left / 2, rank / 2, 1 - min(explained / (gap @ gap), 1))
            if chance < RARELY / 2:
                yield Doubt("by_choice", size=chance, against=RARELY / 2)
                return


def of_variances(parameters: Collection[str]) -> Iterator[Doubt]:
    """Yield a doubt if unequal variance and each choice's own insight are both fitted."""
    own = [x[:-2] for x in parameters if x.endswith("_2") and x != "confidence_2"]
    if own and "sd_ratio" in parameters and f"{own[0]}_1" in parameters:
        yield Doubt("choice_or_variance", about=own[0])


def of_lapses(typical: pd.DataFrame, links: Mapping[str, Link]) -> Iterator[Doubt]:
    """Yield a doubt if the lapse rate is at its limit."""
    link = links.get("lapse")
    if link and (rate := typical.loc["lapse", "mean"].max()) > NEAR_LIMIT * link.high:
        yield Doubt("lapse_limit", None, "lapse", rate, link.high)


def _condition(values: list[Any]) -> Any:
    """Return a cell's values as a key of ``fit_group(by=)`` has them."""
    return tuple(values) if len(values) > 1 else next(iter(values), None)
