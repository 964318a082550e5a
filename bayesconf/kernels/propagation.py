"""The likelihood of a population, with each person's own parameters integrated out.

A *cell* is one person in one condition. Its likelihood for its D parameters θ is a sum of K
components,

    L(θ) = Σₖ exp(cₖ + hₖ·θ − ½ θᵀPₖθ).

A person's cells are jointly normal, so their integral is a sum of K^cells Gaussian ones.
Expectation propagation (Minka, 2001) stands one Gaussian *site* in for each cell's sum, chosen to
leave the posterior the same mean and covariance. With one cell a person it is exact.

A cell's θ is its mean, plus A u, plus a residual of its own with the diagonal covariance E. The
person's Q random effects u have the covariance M, and each serves one parameter. Only the moments
of u are carried from cell to cell, so the time grows in proportion to the cells. M is never
inverted, and need not be positive definite so long as the cells' covariance is.

People are worked on in *batches*, with one in each of the `Lanes`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from bayesconf.kernels.gaussians import (
    COMPONENTS,
    add,
    clear,
    draw,
    invert,
    mix,
    multiply,
    replace,
    tilt,
    to_natural,
)
from bayesconf.kernels.lanes import WIDTH, Lanes, anywhere, in_lanes, larger, where
from bayesconf.kernels.special import in_place, kernel

#: Passes over a person's cells end once no mean or SD moves by this many standard deviations.
#: The next would move it some twenty times less.
SETTLED, MOST_PASSES = 0.1, 40
#: The places of the Gaussians of θ. ``WEIGHT`` is W = (I + E T)⁻¹, where T is the site's precision.
MARGINAL, NATURAL, CAVITY, TILTED, WEIGHT, SPARE, SPARE_TOO, PARTS = range(8)
#: Those of the matrices of θ by u.
CROSS, GAIN, MOVED = range(3)


class Cells(NamedTuple):
    """A population's data. In a *turn*, each person of a batch has one of their cells, or none.

    The first four have a first axis of turns, and a last one of lanes.
    """

    #: The cell's row among all cells, or −1.
    row: np.ndarray
    #: Random effect q adds its loading, times itself, to the parameter ``served[q]``.
    loadings: np.ndarray
    #: By component, cₖ and [Pₖ | hₖ].
    log_constants: np.ndarray
    components: np.ndarray
    served: np.ndarray
    #: Batch b has the turns ``edges[b]:edges[b + 1]``.
    edges: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, served: np.ndarray, *of_cells: np.ndarray) -> "Cells":
        """Lay out the loadings and mixtures. Person i has the rows ``first[i]:first[i + 1]``."""
        first = np.pad(first, (0, -(len(first) - 1) % WIDTH), "edge")
        counts, batches = np.diff(first), []
        for people in np.argsort(-counts, kind="stable").reshape(-1, WIDTH):  # Like with like.
            turn = np.arange(counts[people[0]])[:, None]
            batches.append(np.where(turn < counts[people], first[people] + turn, -1))
        row, edges = np.vstack(batches), np.cumsum([0, *map(len, batches)])
        padded = (np.concatenate([x, 0 * x[:1]])[row] for x in of_cells)
        loadings, log_constants, components = (np.moveaxis(x, 1, -1).copy() for x in padded)
        return cls(row, loadings, log_constants, components, served, edges)


class _Batch(NamedTuple):
    """The prior and the data of some people's cells, their state, and room to work in."""

    mean: np.ndarray
    residual: np.ndarray
    present: np.ndarray
    loadings: np.ndarray
    served: np.ndarray
    log_constants: np.ndarray
    components: np.ndarray
    #: The moments of u, and each cell's site.
    joint: np.ndarray
    sites: np.ndarray
    of_theta: np.ndarray
    by_effect: np.ndarray
    #: What `tilt` fills in.
    parts: np.ndarray
    work: np.ndarray


@in_place
def _marginal(batch: _Batch, cell: int) -> None:
    """Find a cell's ``MARGINAL`` moments, and its ``CROSS`` covariance with u, given those of u.

    Given η = mean + A u and the site [T | b], θ is normal with mean W η + W E b and variance W E.
    """
    size, effects, loadings = len(batch.residual), len(batch.joint), batch.loadings[cell]
    marginal, weight, loaded = (
        batch.of_theta[MARGINAL],
        batch.of_theta[WEIGHT],
        batch.by_effect[GAIN],
    )
    spread, half = batch.of_theta[SPARE], batch.of_theta[SPARE_TOO]
    clear(loaded)
    clear(spread)
    for effect in range(effects):
        row, loading = loaded[batch.served[effect]], loadings[effect]
        for j in range(effects + 1):
            row[j] += loading * batch.joint[effect, j]
    add(marginal, batch.sites[cell], 0.0, spread)
    for d in range(size):
        for effect in range(effects):
            spread[d, batch.served[effect]] += loaded[d, effect] * loadings[effect]
        spread[d, size] = batch.mean[cell, d] + loaded[d, effects]
        marginal[d, d] += 1 / batch.residual[d]
    invert(marginal)
    for e in range(size):
        precision = 1 / batch.residual[e]
        for d in range(size):
            weight[d, e] = marginal[d, e] * precision
    multiply(batch.by_effect[CROSS], weight, loaded)
    multiply(half, weight, spread)
    for d in range(size):
        marginal[d, size] += half[d, size]
        for e in range(d + 1):
            total = marginal[d, e]
            for i in range(size):
                total += half[d, i] * weight[e, i]
            marginal[d, e] = marginal[e, d] = total


@in_place
def _visit(batch: _Batch, cell: int) -> tuple[Lanes, Lanes]:
    """Put a cell's likelihood in its site's place, and give the log integral before and after."""
    natural, cavity = batch.of_theta[NATURAL], batch.of_theta[CAVITY]
    _marginal(batch, cell)
    before = to_natural(natural, batch.of_theta[MARGINAL])
    add(cavity, natural, -1.0, batch.sites[cell])
    mixture = batch.log_constants[cell], batch.components[cell]
    return before, tilt(cavity, *mixture, batch.parts, batch.work)


@in_place
def _pass_on(batch: _Batch) -> Lanes:
    """Take a cell from ``MARGINAL`` to ``TILTED`` moments, and u by its regression on the cell.

    With gain G = V⁻¹ Cov(θ, u), the mean of u gains GᵀΔm and its covariance GᵀΔV G. Returns the
    square of the largest move of a mean or an SD, in standard deviations.
    """
    tilted, change, joint = batch.of_theta[TILTED], batch.of_theta[SPARE], batch.joint
    gain, moved = batch.by_effect[GAIN], batch.by_effect[MOVED]
    size, effects, largest = len(tilted), len(joint), 0.0
    add(change, tilted, -1.0, batch.of_theta[MARGINAL])
    multiply(gain, batch.of_theta[NATURAL], batch.by_effect[CROSS])
    multiply(moved, change, gain)
    for d in range(size):
        shift = moved[d, effects] = change[d, size]
        in_sd = 0.5 * change[d, d] / tilted[d, d]
        largest = larger(larger(shift * shift / tilted[d, d], in_sd * in_sd), largest)
    for effect in range(effects):
        for j in range(effect, effects + 1):
            total = joint[effect, j]
            for d in range(size):
                total += gain[d, effect] * moved[d, j]
            joint[effect, j] = total
            if j < effects:
                joint[j, effect] = total
    return largest


@in_place
def _propagate(batch: _Batch, shared: np.ndarray, going: Lanes, passes: int) -> tuple[Lanes, Lanes]:
    """Take the moments of u from prior to posterior, for the people who are ``going``.

    Return their log likelihood, and whether the passes failed to settle, as they may where a site
    curves upward. A single pass never fails, as its sites start out flat.
    """
    tilted, site, joint = batch.of_theta[TILTED], batch.of_theta[SPARE_TOO], batch.joint
    clear(site)
    for cell in range(len(batch.sites)):
        replace(batch.sites[cell], going, site)
    for effect in range(len(shared)):
        for j in range(len(shared) + 1):
            prior = shared[effect, j] if j < len(shared) else 0.0
            joint[effect, j] = where(going, prior, joint[effect, j])
    # The log integral of the prior times the sites, and what the true likelihoods add to it.
    under_sites = beyond = 0.0 * going
    several = batch.present[1] if len(batch.sites) > 1 else beyond
    for _ in range(passes):
        if not anywhere(going):
            break
        moved, beyond = 0.0, where(going, 0.0, beyond)
        for cell in range(len(batch.sites)):
            before, exact = _visit(batch, cell)
            due = going * batch.present[cell]
            changed = due * (exact > -math.inf)
            mix(batch.parts, batch.work[0], tilted)
            replace(tilted, 1.0 - changed, batch.of_theta[MARGINAL])
            moved = larger(_pass_on(batch), moved)
            after = to_natural(site, tilted)
            add(site, site, -1.0, batch.of_theta[CAVITY])
            replace(batch.sites[cell], changed, site)
            under_sites += where(changed, after - before, 0.0)
            beyond += where(due, exact - after, 0.0)
            going -= due - changed
        going *= several * (moved > SETTLED**2)
    logp = under_sites + beyond
    return logp, where(logp > -math.inf, going, 1.0)


@in_place
def _add_slopes(batch: _Batch, slopes: tuple[np.ndarray, ...], room: np.ndarray) -> None:
    """Fill in the gradients for the means, and add those for M and for E's diagonal.

    With a site as [T | b] and a cell's moments as [V | m], that for its mean is α = b − T m, and
    that for E is ½ (ααᵀ − T + T V T). With g = Σ Aᵀα, H = Σ AᵀT W A and the posterior covariance S
    of u, that for M is ½ (ggᵀ − H + H S H). M has nothing between two parameters' effects.
    """
    (on_mean, on_shared, on_residual), served, product = slopes, batch.served, batch.of_theta[SPARE]
    size, effects, pooled, through = len(product), len(served), room[0], room[1]
    clear(pooled)  # It is [H | g].
    for cell in range(len(batch.sites)):
        site, loadings = batch.sites[cell], batch.loadings[cell]
        _marginal(batch, cell)
        multiply(product, site, batch.of_theta[MARGINAL])
        for d in range(size):
            alpha = on_mean[cell, d] = site[d, size] - product[d, size]
            total = alpha * alpha - site[d, d]
            for i in range(size):
                total += product[d, i] * site[i, d]
            on_residual[d] += 0.5 * total
        multiply(product, site, batch.of_theta[WEIGHT])
        for effect in range(effects):
            d, loading = served[effect], loadings[effect]
            pooled[effect, effects] += loading * on_mean[cell, d]
            for other in range(effects):
                pooled[effect, other] += loading * product[d, served[other]] * loadings[other]
    multiply(through, pooled, batch.joint)
    for effect in range(effects):
        for other in range(effects):
            if served[effect] == served[other]:
                total = pooled[effect, effects] * pooled[other, effects] - pooled[effect, other]
                for j in range(effects):
                    total += through[effect, j] * pooled[other, j]
                on_shared[effect, other] += 0.5 * total


@in_place
def _draw(batch: _Batch, noise: np.ndarray, drawn: np.ndarray) -> None:
    """Draw each cell from its own mixture, given the cells before it and the sites of those after.

    Its ``noise`` is a normal number for each parameter, and then a uniform one.
    """
    tilted, shares, size = batch.of_theta[TILTED], batch.work[0], len(batch.residual)
    for cell in range(len(batch.sites)):
        exact, left = _visit(batch, cell)[1], noise[cell, size]
        for k in range(COMPONENTS):  # The share of the component where it falls becomes 1.
            after = left - (shares[k] if k < COMPONENTS - 1 else 2.0 + 0.0 * left)
            left, shares[k] = after, (after < 0.0) - (left < 0.0)
        mix(batch.parts, shares, tilted)
        # Where the cavity has no integral, the site must serve.
        replace(tilted, 1.0 - (exact > -math.inf), batch.of_theta[MARGINAL])
        draw(tilted, noise[cell])
        _pass_on(batch)
        for d in range(size):
            drawn[cell, d] = tilted[d, size]


@kernel
def propagate(
    mean: np.ndarray, shared: np.ndarray, residual: np.ndarray, cells: Cells, noise: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return by lane the gradients for the first three arguments, log likelihoods, and draws.

    ``mean`` has a row for each cell, ``shared`` is M, and ``residual`` is E's diagonal. Beside a
    person's log likelihood is a 1 if it is only the first pass's. Settled passes stand, however far
    they are from the first. That can be off by many nats, and a step down to it is a wall for NUTS.
    The cells' θ are drawn if there is any ``noise`` for `_draw`.
    """
    turns, batches, size, effects = len(cells.row), len(cells.edges) - 1, len(residual), len(shared)
    means, present = np.zeros((turns, size, WIDTH)), np.zeros((turns, WIDTH))
    for (turn, lane), row in np.ndenumerate(cells.row):
        for d in range(size if row >= 0 else 0):
            means[turn, d, lane], present[turn, lane] = mean[row, d], 1.0
    on_mean, drawn = np.zeros(means.shape), np.zeros(means.shape)
    on_shared, on_residual = np.zeros((effects, effects, WIDTH)), np.zeros((size, WIDTH))
    people, work = np.zeros((batches, 2, WIDTH)), np.zeros((2, COMPONENTS, WIDTH))
    sites = in_lanes(np.zeros((turns, size, size + 1, WIDTH)))
    of_theta = in_lanes(np.zeros((PARTS + COMPONENTS, size, size + 1, WIDTH)))
    by_effect = in_lanes(np.zeros((3, size, effects + 1, WIDTH)))
    of_effects = in_lanes(np.zeros((3, effects, effects + 1, WIDTH)))
    for at in range(batches):
        own = slice(cells.edges[at], cells.edges[at + 1])
        batch = _Batch(
            in_lanes(means)[own],
            residual,
            in_lanes(present)[own],
            in_lanes(cells.loadings)[own],
            cells.served,
            in_lanes(cells.log_constants)[own],
            in_lanes(cells.components)[own],
            of_effects[2],
            sites[own],
            of_theta,
            by_effect,
            of_theta[PARTS:],
            in_lanes(work),
        )
        logp, unsettled = _propagate(batch, shared, 1.0 + 0.0 * batch.present[0], MOST_PASSES)
        if anywhere(unsettled):  # Passes that do not settle can be far worse than one.
            logp = where(unsettled, _propagate(batch, shared, unsettled, 1)[0], logp)
        in_lanes(people)[at, 0], in_lanes(people)[at, 1] = logp, unsettled
        slopes = in_lanes(on_mean)[own], in_lanes(on_shared), in_lanes(on_residual)
        _add_slopes(batch, slopes, of_effects)
        if len(noise):
            _draw(batch, in_lanes(noise)[own], in_lanes(drawn)[own])
    return on_mean, on_shared, on_residual, people, drawn


@register_jitable
def by_row(values: np.ndarray, row: np.ndarray, count: int) -> np.ndarray:
    """Return what `propagate` gives by (turn, parameter, lane) with a row for each cell."""
    found = np.empty((count + 1, values.shape[1]))
    found[row.ravel()] = values.transpose(0, 2, 1).copy().reshape(row.size, -1)
    return found[:count]


def people_logp(
    mean: np.ndarray, shared: np.ndarray, residual: np.ndarray, *cells: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the log likelihood and its three gradients, given the fields of `Cells`."""
    found = propagate(mean, shared, residual, Cells(*cells), np.empty((0, 0, 0)))
    on_mean = by_row(found[0], cells[0], len(mean))
    return found[3][:, 0].sum(), on_mean, found[1].sum(axis=2), found[2].sum(axis=1)
