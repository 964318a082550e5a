"""The settings of the first stage's priors that votes alone can hardly overrule.

They were chosen on public crowds; `tests/benchmarks/crowd_left_out.py` measures what that choice
is worth on a crowd that had no part in it. Each is data of the model, as ``assumed_<name>``.
"""

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

ASSUMED = {
    # The scale of two classes' log odds. Many projects are balanced by design, and the tails are
    # heavy, because in the rest a class can be very rare.
    "balance": 0.2,
    # The SD of a lean that all workers share. Votes hardly separate it from prevalence, and where
    # they cannot, a class should end about where the typical worker is undecided.
    "crowd_lean": 0.24,
    # The largest share of two-class tasks that give nothing to go on, if the classes are even.
    "most_ambiguous": 0.42,
    # Even the hardest task rules some of many classes out, so it leaves this share of the skill.
    "skill_floor": 0.7,
    # A task of ease e misleads with odds of about exp(-clarity × e / the SD of log ease). With many
    # classes there are more ways to mislead.
    "clarity_of_two": 4.0,
    "clarity_of_many": 3.0,
    # Any task, however easy, misleads with odds of this much for each unit of SD of log ease, and
    # for each ambiguous task, and for the square of (share of copied votes × that SD).
    "dispute_of_spread": 0.01,
    "dispute_of_ambiguity": 0.05,
    "dispute_of_copying": 5.0,
    # The SD of the truth's lean toward a class, which moves the labels of doubtful tasks.
    "truth_lean": 0.5,
}


def assumed(name: str) -> TensorVariable:
    """Put a setting in the model's data."""
    return pm.Data(f"assumed_{name}", np.array(ASSUMED[name]))
