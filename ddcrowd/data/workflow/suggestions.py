"""Rough shares of the suggestions that workers accept blindly, before any fit."""

from dataclasses import replace

import numpy as np

from ddcrowd.data.crowd import Crowd

#: The most careful workers are taken to be those at this quantile of agreement with suggestions.
CAREFUL = 0.1
#: They change at least this share. If nobody does, a perfect model looks just like blind trust.
LEAST_CHANGED = 0.1


def accepted(crowd: Crowd) -> np.ndarray:
    """Return by worker how much of what the careful would change they leave as suggested.

    Someone must have been shown a suggestion.
    """
    agreed, shown = (
        np.bincount(crowd.worker, x)
        for x in (crowd.label == crowd.suggestion, crowd.suggestion >= 0)
    )
    changed = (shown - agreed + 0.5) / (shown + 2)
    careful = max(np.quantile(changed[shown > 0], 1 - CAREFUL), LEAST_CHANGED)
    return (1 - changed / careful).clip(0, 0.95) * (shown > 0)


def independent(crowd: Crowd) -> Crowd:
    """Return the crowd with less weight on the votes that may only repeat a suggestion."""
    repeats = crowd.label == crowd.suggestion
    if not repeats.any():
        return crowd
    return replace(crowd, weight=crowd.weight * (1 - repeats * accepted(crowd)[crowd.worker]))
