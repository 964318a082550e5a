"""The strength at which a population's cells have their sensitivity compared.

σ is twice a strength over the d′ at that strength. Unless d′ is proportional to strength, it
differs from one strength to another, so two cells' σ can be compared only at the same one. A
drift or a d′ grows with the strength, so that holds for it under any transducer.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesconf._shared.files.numerals import without_rounding_error
from bayesconf._shared.files.tables import listing
from bayesconf.data.design import FEW_STRENGTHS
from bayesconf.data.formulas import Terms, orthonormal
from bayesconf.reading.responses import places_by

#: The quantile of its strengths at which a cell's d′ is best known. With a few strengths it is the
#: strongest, unless that is rare. With many it is the middle, where a wrong curve matters least.
AMONG_FEW, AMONG_MANY = 0.9, 0.5
#: A power law is extended past some people's strengths only if this share of people need no such
#: help. Their trials then show its exponent.
FEWEST_SHARING = 0.5
#: The error in log d′ that interpolating between two strengths may bring.
MOST_CURVATURE = 0.05
#: σ is then the same at every strength. And a cell with one strength has only one d′.
NEED_NONE = (("linear", "sigma"), ("one strength", "d_prime"))


def reference_strengths(
    strengths: Sequence[np.ndarray],
    subject: pd.Series,
    terms: Terms | None,
    transducer: str,
    name: str = "sigma",
) -> np.ndarray:
    """Return the strength that each cell's σ refers to, given those of its trials.

    A person's cells share one. Everyone does if ``terms``, which are σ's, compare people. The
    ``transducer`` is "linear" only if the user has said that d′ is proportional to strength.
    """
    least, best, most = np.array([_quantiles(one) for one in strengths]).T
    person = pd.factorize(subject)[0]
    between = terms is not None and terms.compares_people
    compared = 0 * person if between else person

    def shared(values: np.ndarray, how: str) -> np.ndarray:
        return pd.Series(values).groupby(compared).transform(how).to_numpy()

    floor, ceiling = shared(least, "max"), shared(most, "min")
    reference = without_rounding_error(pd.Series(np.exp(shared(np.log(best), "mean")))).to_numpy()
    reference = np.where(floor <= ceiling, reference.clip(floor, ceiling), reference)
    if terms is None or not terms.compares or (transducer, name) in NEED_NONE:
        return np.fmin(np.fmax(reference, least), most)
    if transducer == "linear":
        return reference

    lacking = (reference < least) | (reference > most)
    distinct = [np.unique(one[one > 0]) for one in strengths]
    for cells in places_by(compared):
        known = _nearest_known(
            reference[cells[0]], [distinct[x] for x in cells if len(distinct[x])]
        )
        reference[cells] = reference[cells] if known is None else known
        lacking[cells] |= known is None and transducer == "free"
    lacking = np.isin(person, person[lacking])
    matrix = terms.matrix.to_numpy()[~lacking[terms.matrix.index]]
    extensible = (
        transducer == "power"
        and 1 - lacking.mean() >= FEWEST_SHARING
        and len(orthonormal(matrix)[1]) == matrix.shape[1]
    )
    if lacking.any() and not extensible:
        whose = "the people" if between else "the conditions"
        raise ValueError(
            f"An effect on {name} needs a strength that {whose} share, and there is none for "
            f"subject {listing(subject[lacking].unique())}. At different strengths, {name} differs "
            "even if sensitivity does not. Leave those people out; or give transducer='linear' if "
            "d′ is proportional to strength, or 'power' if the ranges of strength overlap; or set "
            "every strength to 1, to compare d′ as it is."
        )
    return reference


def _nearest_known(wanted: float, distinct: Sequence[np.ndarray]) -> float | None:
    """Return the strength nearest to this at which no cell needs to interpolate far, or None.

    A free transducer is straight between a cell's strengths. That must miss neither a square root
    nor a square by more than `MOST_CURVATURE`.
    """

    def is_known(strength: float, used: np.ndarray) -> bool:
        ratios = (np.interp(strength, used, used**power) / strength**power for power in (0.5, 2))
        return used[0] <= strength <= used[-1] and np.abs(np.log([*ratios])).max() <= MOST_CURVATURE

    sparse = [used for used in distinct if not is_known(wanted, used)]
    others = sorted(min(sparse, key=len, default=[]), key=lambda x: abs(np.log(x / wanted)))
    return next((x for x in (wanted, *others) if all(is_known(x, used) for used in distinct)), None)


def _quantiles(strength: np.ndarray) -> np.ndarray:
    """Return a cell's least, best known and largest strength."""
    if not len(positive := strength[strength > 0]):
        return np.full(3, np.nan)  # It has the reference of the person's other cells.
    best = AMONG_FEW if len(np.unique(positive)) <= FEW_STRENGTHS else AMONG_MANY
    return np.quantile(positive, [0, best, 1], method="inverted_cdf")
