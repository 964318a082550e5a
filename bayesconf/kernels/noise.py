"""The points at which metacognitive noise is integrated out."""

import math

import numpy as np

from bayesconf.kernels.special import kernel

#: Tails vary on a scale of about this much in normal scores, so no step is wider.
WIDEST_STEP = 0.3
#: The rule reaches this many standard deviations of the noise, and no further than this score.
REACH, FARTHEST = 5.0, 100.0


@kernel
def noise_lattice(thresholds: np.ndarray, noise: float) -> np.ndarray:
    """Return, for each choice, the points of an even lattice that lie near any of its thresholds.

    The step is at most the noise's SD, where the trapezoid rule is good to 1e-8. Neighbouring
    thresholds share points, and the shorter row continues upward to the length of the longer.
    """
    step = min(noise, WIDEST_STEP)
    reach = math.ceil(min(REACH * noise, FARTHEST) / step) if noise > 0 else 0
    lattice, filled = np.empty((2, thresholds.shape[1] * (2 * reach + 1))), np.zeros(2, np.int64)
    for choice in range(2):
        last = -np.inf
        for threshold in thresholds[choice]:
            centre = np.floor(threshold / step + 0.5)
            for offset in range(-reach, reach + 1):
                if centre + offset > last or filled[choice] == 0:
                    last = centre + offset
                    lattice[choice, filled[choice]] = last * step
                    filled[choice] += 1
    longest = max(filled[0], filled[1])
    for choice in range(2):
        for place in range(filled[choice], longest):
            lattice[choice, place] = lattice[choice, place - 1] + step
    return lattice[:, :longest].copy()
