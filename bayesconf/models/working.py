"""A cell's PyMC model: the observer's own, under wide *working priors*.

Each is normal on its parameter's link scale. Dividing them out of the cell's posterior leaves its
likelihood, which is the data of the population's model.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from bayesconf.data.links import Link
from bayesconf.models.priors import Prior
from bayesconf.models.structure import Structure
from bayesconf.models.untimed import default_quantiles, highest_lapse

#: The population's mean, its effects and a person's deviation each have about a link's width, so
#: the working prior has this many.
WORKING_WIDTHS = math.sqrt(3)
#: Lapse rates differ a hundredfold between people, and far less between conditions. As trials say
#: little of them, a wide prior on that would widen every other effect's interval.
LAPSES, LAPSE_EFFECT_WIDTHS = ("lapse", "fast_guess"), 0.15


class LinkedPrior(Prior):
    """A prior that is normal on a link's scale. The model's variable is on that scale too."""

    def __init__(self, link: Link) -> None:
        self.link, self.low, self.high = link, link.low, link.high
        self.numbers, self.key = [link.centre, link.width], f"linked {link.low} {link.high}"

    def build(self, numbers: Sequence[Any], size: tuple[Any, ...] = ()) -> Any:
        return pm.Normal.dist(*numbers, size=size)

    def parameter(self, rv: Any) -> Any:
        return self.link.inverse(rv)


def pooled_links(structure: Structure) -> dict[str, Link]:
    """Return the link of each scalar parameter. A default's is for a strength and a time of 1."""
    links = {}
    for name in structure.scalars:
        prior, own = structure.priors.get(name), structure.mechanism.priors.get(name)
        ends = structure.RANGES.get(name, (-np.inf, np.inf)) if own is None else (own.low, own.high)
        if prior is None and name == "lapse":  # Higher rates would mimic other parameters.
            ends = (0, highest_lapse())
        elif prior is not None and not np.isfinite(ends).any():
            ends = prior.support
        link = Link(*ends, effect=LAPSE_EFFECT_WIDTHS) if name in LAPSES else Link(*ends)
        links[name] = link.matching(default_quantiles(name) if prior is None else prior.draws)
    return links


def cell_structure(structure: Structure, links: Mapping[str, Link]) -> Structure:
    """Return a cell's model: the observer's, with the working priors."""
    working = {x: LinkedPrior(replace(y, width=WORKING_WIDTHS * y.width)) for x, y in links.items()}
    return replace(structure, replaced={**structure.replaced, **working})
