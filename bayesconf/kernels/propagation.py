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
"""

import math

import numpy as np

from bayesconf.kernels.gaussians import COMPONENTS, add, copy, draw, invert, multiply, tilt
from bayesconf.kernels.special import helper, inlined, kernel

#: Passes over a person's cells end once no mean or SD moves by this many standard deviations.
#: The next would move it some twenty times less.
SETTLED, MOST_PASSES = 0.1, 40

#: Each cell's mean and row of A, the parameter that each random effect serves, and E's diagonal.
type GaussianPrior = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
#: Room for Gaussians of θ, for matrices of θ by u, for a mixture, and for its sums.
type Room = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
#: The places in that room. ``WEIGHT`` is W = (I + E T)⁻¹, where T is the site's precision.
MARGINAL, NATURAL, CAVITY, TILTED, WEIGHT, SPARE, SPARE_TOO = range(7)
CROSS, GAIN, MOVED = range(3)


@inlined
def _room(size: int, effects: int) -> Room:
    return (
        np.zeros((7, size, size + 1)),
        np.empty((3, size, effects + 1)),
        np.empty((size, size + 1, COMPONENTS)),
        np.empty((3, COMPONENTS)),
    )


@helper
def _marginal(
    joint: np.ndarray, prior: GaussianPrior, cell: int, site: np.ndarray, room: Room
) -> None:
    """Find a cell's ``MARGINAL`` moments, and its ``CROSS`` covariance with u, given those of u.

    Given η = mean + A u and the site [T | b], θ is normal with mean W η + W E b and variance W E.
    """
    mean, loadings, served, residual = prior
    size, effects = len(site), len(joint)
    marginal, weight, spread, half = (
        room[0][MARGINAL],
        room[0][WEIGHT],
        room[0][SPARE],
        room[0][SPARE_TOO],
    )
    loaded = room[1][GAIN]
    loaded.fill(0.0)
    for effect in range(effects):
        d, loading = served[effect], loadings[cell, effect]
        for j in range(effects + 1):
            loaded[d, j] += loading * joint[effect, j]
    spread.fill(0.0)
    for d in range(size):
        for effect in range(effects):
            spread[d, served[effect]] += loaded[d, effect] * loadings[cell, effect]
        spread[d, size] = mean[cell, d] + loaded[d, effects]
        for j in range(size + 1):
            marginal[d, j] = site[d, j]
        marginal[d, d] += 1 / residual[d]
    invert(marginal)
    for d in range(size):
        for e in range(size):
            weight[d, e] = marginal[d, e] / residual[e]
    multiply(room[1][CROSS], weight, loaded)
    multiply(half, weight, spread)
    for d in range(size):
        marginal[d, size] += half[d, size]
        for e in range(d + 1):
            total = marginal[d, e]
            for i in range(size):
                total += half[d, i] * weight[e, i]
            marginal[d, e] = marginal[e, d] = total


@helper
def _visit(
    site: np.ndarray, log_constants: np.ndarray, components: np.ndarray, room: Room
) -> tuple[float, float]:
    """Put a cell's likelihood in its site's place, and give the log integral before and after."""
    natural, cavity = room[0][NATURAL], room[0][CAVITY]
    copy(natural, room[0][MARGINAL])
    square, log_root = invert(natural)
    add(cavity, natural, -1.0, site)
    exact = tilt(cavity, log_constants, components, room[2], room[3], room[0][TILTED])
    return square + log_root, exact


@helper
def _pass_on(joint: np.ndarray, room: Room) -> float:
    """Take a cell from ``MARGINAL`` to ``TILTED`` moments, and u by its regression on the cell.

    With gain G = V⁻¹ Cov(θ, u), the mean of u gains GᵀΔm and its covariance GᵀΔV G. Returns the
    square of the largest move of a mean or an SD, in standard deviations.
    """
    tilted, change, gain, moved = room[0][TILTED], room[0][SPARE], room[1][GAIN], room[1][MOVED]
    size, effects, largest = len(tilted), len(joint), 0.0
    add(change, tilted, -1.0, room[0][MARGINAL])
    multiply(gain, room[0][NATURAL], room[1][CROSS])
    multiply(moved, change, gain)
    for d in range(size):
        moved[d, effects] = change[d, size]
        in_sd = change[d, d] / (2 * tilted[d, d])
        largest = max(largest, change[d, size] ** 2 / tilted[d, d], in_sd**2)
    for effect in range(effects):
        for d in range(size):
            factor = gain[d, effect]
            for j in range(effects + 1):
                joint[effect, j] += factor * moved[d, j]
    return largest


@helper
def _propagate(
    joint: np.ndarray,
    prior: GaussianPrior,
    log_constants: np.ndarray,
    components: np.ndarray,
    sites: np.ndarray,
    passes: int,
    room: Room,
) -> tuple[float, bool]:
    """Take the moments of one person's u from prior to posterior.

    Return their log likelihood, and whether the passes settled. They may not where a site curves
    upward. A single pass never fails, as its sites start out flat.
    """
    cells, tilted = len(sites), room[0][TILTED]
    # The log integral of the prior times the sites, and what the true likelihoods add to it.
    under_sites, logp = 0.0, math.nan
    for _ in range(passes):
        moved, beyond = 0.0, 0.0
        for cell in range(cells):
            _marginal(joint, prior, cell, sites[cell], room)
            before, exact = _visit(sites[cell], log_constants[cell], components[cell], room)
            if math.isnan(exact):
                return exact, False
            moved = max(moved, _pass_on(joint, room))
            square, log_root = invert(tilted)
            add(sites[cell], tilted, -1.0, room[0][CAVITY])
            under_sites += square + log_root - before
            beyond += exact - square - log_root
        logp = under_sites + beyond
        if cells == 1 or not moved > SETTLED**2:
            return logp, True
    return logp, False


@helper
def _settle(
    joint: np.ndarray,
    shared: np.ndarray,
    prior: GaussianPrior,
    log_constants: np.ndarray,
    components: np.ndarray,
    sites: np.ndarray,
    room: Room,
) -> tuple[float, bool]:
    """Return a person's log likelihood, and whether it is only the first pass's.

    Settled passes stand, however far they are from the first. That can be off by many nats, and a
    step down to it is a wall that NUTS cannot cross.
    """
    for passes in (MOST_PASSES, 1):  # Passes that do not settle can be far worse than one.
        sites.fill(0.0)
        for effect in range(len(shared)):
            joint[effect, len(shared)] = 0.0
            for other in range(len(shared)):
                joint[effect, other] = shared[effect, other]
        logp, settled = _propagate(joint, prior, log_constants, components, sites, passes, room)
        if settled:
            break
    return logp, passes == 1


@helper
def _add_slopes(
    joint: np.ndarray,
    prior: GaussianPrior,
    sites: np.ndarray,
    slopes: tuple[np.ndarray, np.ndarray, np.ndarray],
    room: Room,
) -> None:
    """Add a person's gradients for the means, for M and for E's diagonal.

    With a site as [T | b] and a cell's moments as [V | m], that for its mean is α = b − T m, and
    that for E is ½ (ααᵀ − T + T V T). With g = Σ Aᵀα, H = Σ AᵀT W A and the posterior covariance S
    of u, that for M is ½ (ggᵀ − H + H S H). M has nothing between two parameters' effects.
    """
    (on_mean, on_shared, on_residual), (_, loadings, served, _) = slopes, prior
    size, effects, product = sites.shape[1], len(joint), room[0][SPARE]
    pull, precision = np.zeros(effects), np.zeros((effects, effects))
    through = np.empty((effects, effects))
    for cell in range(len(sites)):
        site = sites[cell]
        _marginal(joint, prior, cell, site, room)
        multiply(product, site, room[0][MARGINAL])
        for d in range(size):
            on_mean[cell, d] = site[d, size] - product[d, size]
            total = on_mean[cell, d] ** 2 - site[d, d]
            for i in range(size):
                total += product[d, i] * site[i, d]
            on_residual[d] += 0.5 * total
        multiply(product, site, room[0][WEIGHT])
        for effect in range(effects):
            d, loading = served[effect], loadings[cell, effect]
            pull[effect] += loading * on_mean[cell, d]
            for other in range(effect + 1):
                precision[effect, other] += (
                    loading * product[d, served[other]] * loadings[cell, other]
                )
    for effect in range(effects):
        for other in range(effect):
            precision[other, effect] = precision[effect, other]
    multiply(through, precision, joint)
    for effect in range(effects):
        for other in range(effects):
            if served[effect] == served[other]:
                total = pull[effect] * pull[other] - precision[effect, other]
                for j in range(effects):
                    total += through[effect, j] * precision[other, j]
                on_shared[effect, other] += 0.5 * total


@kernel
def people_logp(
    mean: np.ndarray,
    shared: np.ndarray,
    residual: np.ndarray,
    loadings: np.ndarray,
    served: np.ndarray,
    first: np.ndarray,
    log_constants: np.ndarray,
    components: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the log likelihood, its gradients for the first three arguments, and people's own.

    ``mean`` is (cells, D), ``shared`` is M, and ``residual`` is E's diagonal. Random effect q adds
    ``loadings[cell, q]`` of itself to the parameter ``served[q]``. Person i has the cells from
    ``first[i]`` to ``first[i + 1]``. ``log_constants`` is (cells, K), and ``components`` is (cells,
    D, D + 1, K). Each person has their log likelihood, and a 1 if it is only the first pass's.
    """
    size, effects, logp = mean.shape[1], len(shared), 0.0
    on_mean, on_shared, on_residual = np.empty(mean.shape), np.zeros(shared.shape), np.zeros(size)
    sites, joint = np.empty((len(mean), size, size + 1)), np.empty((effects, effects + 1))
    people, room = np.empty((len(first) - 1, 2)), _room(size, effects)
    for person in range(len(first) - 1):
        own = slice(first[person], first[person + 1])
        prior = mean[own], loadings[own], served, residual
        people[person, 0], people[person, 1] = _settle(
            joint, shared, prior, log_constants[own], components[own], sites[own], room
        )
        logp += people[person, 0]
        _add_slopes(joint, prior, sites[own], (on_mean[own], on_shared, on_residual), room)
    return logp, on_mean, on_shared, on_residual, people


@kernel
def draw_cells(
    mean: np.ndarray,
    shared: np.ndarray,
    residual: np.ndarray,
    loadings: np.ndarray,
    served: np.ndarray,
    first: np.ndarray,
    log_constants: np.ndarray,
    components: np.ndarray,
    uniforms: np.ndarray,
    normals: np.ndarray,
) -> np.ndarray:
    """Draw every cell's θ, given the arguments of `people_logp` and a random number for each.

    A cell is drawn from its own mixture, given the cells before it and the sites of those after.
    """
    size, effects, drawn = mean.shape[1], len(shared), np.empty(mean.shape)
    sites, joint = np.empty((len(mean), size, size + 1)), np.empty((effects, effects + 1))
    room = _room(size, effects)
    tilted, parts, shares = room[0][TILTED], room[2], room[3][0]
    for person in range(len(first) - 1):
        own = slice(first[person], first[person + 1])
        prior = mean[own], loadings[own], served, residual
        _settle(joint, shared, prior, log_constants[own], components[own], sites[own], room)
        for cell in range(own.start, own.stop):
            _marginal(joint, prior, cell - own.start, sites[cell], room)
            exact = _visit(sites[cell], log_constants[cell], components[cell], room)[1]
            chosen, below = 0, shares[0]
            while below < uniforms[cell] and chosen < COMPONENTS - 1:
                chosen += 1
                below += shares[chosen]
            # Where the cavity has no integral, the site must serve.
            copy(tilted, room[0][MARGINAL])
            if not math.isnan(exact):
                copy(tilted, parts[:, :, chosen])
            draw(tilted, normals[cell])
            _pass_on(joint, room)
            for d in range(size):
                drawn[cell, d] = tilted[d, size]
    return drawn
