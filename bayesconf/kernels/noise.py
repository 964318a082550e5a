"""The points at which metacognitive noise is integrated out."""

import numpy as np

from bayesconf.kernels.special import kernel

#: Tails vary on a scale of about this much in normal scores, so no step is wider.
WIDEST_STEP = 0.3
#: The rule reaches this many standard deviations of the noise from each threshold.
REACH = 5
#: And no further than this many of the widest steps from zero. Beyond lie 6e-9 of the trials.
FARTHEST = 19


@kernel
def noise_lattice(thresholds: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each choice, the points of an even lattice near its thresholds, and their widths.

    The step is at most the noise's SD, where the trapezoid rule is good to 1e-8. Neighbouring
    thresholds share points. A row's length depends on no value, so that draws can be stacked: it
    ends in repeats of its last point, which have no width.
    """
    step = noise if noise < WIDEST_STEP else WIDEST_STEP
    reach, edge = np.rint(REACH * noise / step), np.rint(FARTHEST * WIDEST_STEP / step)
    size = max(2 * FARTHEST + 1, (2 * REACH + 1) * thresholds.shape[1])
    points, widths = np.empty((2, size)), np.empty((2, size))
    for choice in range(2):
        filled, place = 0, -edge  # A place counts steps from zero.
        for threshold in thresholds[choice]:
            centre = np.rint(threshold / step)
            place = max(place, centre - reach)
            while place <= min(centre + reach, edge) and filled < size:
                points[choice, filled], widths[choice, filled] = place * step, step
                filled, place = filled + 1, place + 1
        last = points[choice, filled - 1] if filled else 0.0
        for spare in range(filled, size):
            points[choice, spare], widths[choice, spare] = last, 0.0
    return points, widths
