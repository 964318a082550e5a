"""The scale on which each parameter varies over people: its log, its log odds, or itself."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

#: Two conditions then differ a priori as two draws of the observer's own prior do.
EFFECT_WIDTHS = 0.5**0.5
#: A Bayes factor weighs no effect against one with this SD, in widths. A wider prior would find
#: evidence for no effect too easily.
RIVAL_WIDTHS = 0.5


@dataclass(frozen=True)
class Link:
    """A map from a parameter's range to the real line, with the mean and SD of its prior there."""

    low: float
    high: float
    centre: float = 0.0
    width: float = 1.0
    #: The prior SD of an effect, in widths, for each SD of its predictor.
    effect: float = EFFECT_WIDTHS

    @property
    def effect_sd(self) -> float:
        """The SD of the model's prior on an effect."""
        return self.effect * self.width

    @property
    def rival_sd(self) -> float:
        """The SD of the effect that a Bayes factor sets against none, unless it is given one."""
        return RIVAL_WIDTHS * self.width

    def forward(self, value: Any) -> Any:
        """Return a value on the link's scale."""
        above = np.log(value - self.low) if np.isfinite(self.low) else 0
        below = np.log(self.high - value) if np.isfinite(self.high) else 0
        return value if self.name == "identity" else above - below

    def inverse(self, linked: Any) -> Any:
        """Return the parameter's value, for an array or a PyTensor graph."""
        if self.name == "logit":
            return self.low + (self.high - self.low) / (1 + np.exp(-linked))
        if np.isfinite(self.low):
            return self.low + np.exp(linked)
        return self.high - np.exp(-linked) if np.isfinite(self.high) else linked

    def slope(self, linked: np.ndarray) -> np.ndarray:
        """Return how fast the parameter rises with its value on the link's scale."""
        if self.name == "logit":
            return (self.high - self.low) / (2 + 2 * np.cosh(linked))
        return np.exp(linked * (int(np.isfinite(self.low)) - int(np.isfinite(self.high))))

    @property
    def name(self) -> str:
        """``"identity"``, ``"log"`` for a range with one end, or ``"logit"`` for one with two."""
        return ("identity", "log", "logit")[np.isfinite([self.low, self.high]).sum()]

    def scale(self, parameter: str) -> str:
        """Return in words what an effect on a parameter is a difference in."""
        return {"identity": "", "log": "log ", "logit": "the log odds of "}[self.name] + parameter

    def matching(self, draws: np.ndarray) -> Self:
        """Return the link with the mean and SD that these draws of a prior have on its scale."""
        linked = self.forward(draws[(self.low < draws) & (draws < self.high)])
        return replace(self, centre=float(linked.mean()), width=float(linked.std()))


def spread_name(parameter: str, parameters: Collection[str]) -> str:
    """Return the posterior's name for people's SD. ``drift_sd``, for one, is itself a parameter."""
    return f"{parameter}_population_sd" if f"{parameter}_sd" in parameters else f"{parameter}_sd"
