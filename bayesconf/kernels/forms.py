"""The observers who choose by the difference of the signals, and what each is confident of.

Their ``parameters`` is (σ, form, a) or (σ, form, a, b). In units of σ, and folded so that the
choice is positive, the difference is x ~ N(μ, 1), where μ is half of d′ if the choice is right and
minus that if it is wrong. The choice is made above the criterion g, and z is a fresh standard
normal.

A last parameter that a form does not take is the `sd_ratio`. It multiplies the SDs of x and of z
when the target is 2, but for lognormal noise, which is a factor already.
"""

import math

import numpy as np

from bayesconf.kernels.special import inlined, kernel, normal_above

#: Up to ``INDEPENDENT``, confidence is jointly normal with x.
WEIGHTED, NOISY, VISIBILITY, ACCUMULATING, INDEPENDENT, TRUNCATED, LOGNORMAL, DETECTION = range(8)
#: The rows of a tail T's ``slopes``: −∂T/∂point, −∂T/∂criterion, ∂T/∂μ, ∂T/∂a and ∂T/∂b.
FALL_POINT, FALL_CRITERION, RISE_MU, RISE_A, RISE_B = range(5)


@inlined
def coefficients(form: float, a: float, b: float) -> tuple[float, float, float, float]:
    """Return a jointly normal confidence variable's weights on x, μ, |μ| and z.

    Its ``py_func`` takes graphs for a and b too.
    """
    if form == WEIGHTED:  # Twice chosen − a × other. The signals' sum is |μ| + z.
        return 1 + a, 0.0, 1 - a, abs(1 - a)
    if form == VISIBILITY:
        return 1 - b, 0.0, 2 * b, a
    if form == ACCUMULATING:
        return 1.0, a, 0.0, abs(a) ** 0.5
    if form == INDEPENDENT:
        return 0.0, a, 0.0, 1.0
    return 1.0, 0.0, 0.0, a


@inlined
def has_sd_ratio(parameters: np.ndarray) -> bool:
    return parameters[1] == DETECTION or (len(parameters) == 4 and parameters[1] != VISIBILITY)


@inlined
def sd_ratio(parameters: np.ndarray) -> float:
    return max(parameters[-1], 1e-6) if has_sd_ratio(parameters) else 1.0


@kernel
def two_signal_variables(
    sensed: np.ndarray, stimuli: np.ndarray, parameters: np.ndarray, criterion: float
) -> np.ndarray:
    """Return the difference, and chosen − a × other for each choice."""
    first, second, variables = sensed[0], sensed[1], np.empty((3, sensed.shape[1]))
    for index in range(first.size):
        variables[0, index] = second[index] - first[index]
        variables[1, index] = first[index] - parameters[2] * second[index]
        variables[2, index] = second[index] - parameters[2] * first[index]
    return variables


@kernel
def one_signal_variables(
    sensed: np.ndarray, stimuli: np.ndarray, parameters: np.ndarray, criterion: float
) -> np.ndarray:
    """Return the difference, and the confidence in each choice under any of the other forms."""
    sigma, form, a = parameters[0], parameters[1], parameters[2]
    on_x, on_mu, on_size, on_z = coefficients(form, a, parameters[-1])
    variables, count = np.empty((3, sensed.shape[1])), sensed.shape[1] // len(stimuli)
    for index in range(sensed.shape[1]):
        stimulus = index // count
        mean = (2 * stimuli[stimulus, 0] - 3) * stimuli[stimulus, 2]
        difference, z = sensed[1, index] - sensed[0, index], sensed[2, index]
        centre = mean + sigma * stimuli[stimulus, 4]
        sd = sd_ratio(parameters) if mean > 0 else 1.0
        difference = centre + sd * (difference - centre)
        variables[0, index] = difference
        for choice in range(2):
            fold = (2 * choice - 1) / sigma
            x, mu, g = fold * difference, fold * mean, fold * criterion
            if form == TRUNCATED:
                y = a * fold * centre + sd * normal_above(z, a * (g - fold * centre) / sd)
            elif form == LOGNORMAL:
                y = (x - g) * math.exp(a * z)
            elif form == DETECTION:
                y = x
            else:
                y = on_x * x + on_mu * mu + on_size * abs(mu) + on_z * sd * z
            variables[1 + choice, index] = y
    return variables
