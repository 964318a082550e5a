"""The settings of the first stage's priors that votes alone can hardly overrule.

`tests/benchmarks/crowd_left_out.py` measures what each is worth, and what choosing them is worth on
a crowd that had no part in the choice. Each is data of the model, as ``assumed_<name>``.
"""

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

ASSUMED = {
    # The scale of the classes' log weights. Many projects are balanced by design, and the prior's
    # heavy tails allow for the rest.
    "balance": 0.06,
    # A typical worker's log odds of being right on a typical task, if there are two classes.
    "skill": 2.0,
    # The SDs of the bias and the confusions that all workers share. Votes hardly separate those
    # from the classes' shares, and a class should end about where the typical worker is undecided.
    "crowd_bias": 0.07,
    "crowd_confusion": 0.16,
    # The largest scale of a worker's own bias, and the usual SD of their own confusions.
    "widest_bias": 0.8,
    "own_confusion": 0.12,
    # An answer that is given less than this share as often as the commonest is seldom a guess.
    "rare": 0.1,
    # The usual share of tasks that give nothing to go on.
    "ambiguous": 0.08,
    # The skill of the truth, as a voter, and how far it follows the classes' log weights. They
    # decide the labels of hard tasks.
    "clarity": 7.0,
    "sway": 0.6,
    # The odds that a task misleads the whole crowd, however easy it looks. Such errors cannot be
    # seen, so the odds rise with those that can: by these numbers times the share of votes that are
    # copied, and that of tasks that are ambiguous. They also rise with 1 / (1 + votes²).
    "misleading": 0.006,
    "misleading_of_copying": 0.5,
    "misleading_of_ambiguity": 0.3,
    "misleading_of_few_votes": 0.5,
    # The odds that the truth is simply one of a task's votes, if its workers never err.
    "authority": 0.4,
}


def assumed(name: str) -> TensorVariable:
    """Put a setting in the model's data."""
    return pm.Data(f"assumed_{name}", np.array(ASSUMED[name]))
