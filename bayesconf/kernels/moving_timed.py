"""From a timed observer's slopes to each trial's parameters, for its densities and draws.

``slopes`` has the two first rows of ``moving``'s, and then one for each of `PARAMETERS`. Those move
the log of their parameter, or the log odds of a share. The drift's bias moves in units of one
over the boundary, and confidence in SDs of the rating variable, blur included.
"""

from typing import Any

import numpy as np

from bayesconf.kernels.accumulation import BOUNDARY, DRIFT_BIAS, START, VISIBILITY
from bayesconf.kernels.moving import CONFIDENCE, FIRST_BENT, SENSITIVITY, moves_of, trial_signals
from bayesconf.kernels.special import exp, kernel
from bayesconf.kernels.timed_draws import draw_moving
from bayesconf.kernels.timed_trials import moving_densities


@kernel
def _each_trial(
    drifts: np.ndarray,
    parameters: np.ndarray,
    slopes: np.ndarray,
    blur: float,
    covariates: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
    """Return ``drift``, ``moved``, ``shift``, ``blur`` and ``target``."""
    moves, target = moves_of(slopes, covariates), np.empty(len(blend), np.int64)
    for row in range(len(parameters)):
        own, value, share = moves[FIRST_BENT + row], parameters[row], row in (START, VISIBILITY)
        if not slopes[FIRST_BENT + row].any():
            own[:] = value
        elif row == DRIFT_BIAS:
            for trial in range(len(own)):
                own[trial] = value + own[trial] / parameters[BOUNDARY]
        else:
            for trial in range(len(own)):
                raised = value * exp(own[trial])
                own[trial] = raised / (raised + 1 - value) if share else raised
    for trial in range(len(blend)):
        target[trial] = stimuli[trial, 0] >= len(drifts)
    drift = trial_signals(drifts, moves[SENSITIVITY], stimuli, blend)
    return drift, moves[FIRST_BENT:], moves[CONFIDENCE] * np.sqrt(1 + blur * blur), blur, target


def sloped_densities(*arguments: Any) -> np.ndarray:
    """Return each trial's density of its signed confidence and time, or of the former alone.

    The first five arguments are those of ``timed``. Then come ``slopes``, ``blur``, ``covariates``,
    ``stimuli`` and ``blend``, and last the responses and the times.
    """
    own = _each_trial(arguments[0], arguments[3], *arguments[5:10])
    return moving_densities(*arguments[:5] + own + arguments[10:])


def draw_sloped(*arguments: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return a random signed confidence and time for each trial, given a generator last."""
    own = _each_trial(arguments[0], arguments[3], *arguments[5:10])
    return draw_moving(*arguments[:5] + own + arguments[10:])
