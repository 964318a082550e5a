"""The options of a fit, checked once and applied to each subject."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from bayesconf._shared.tables import listing
from bayesconf.design import Design
from bayesconf.inference.importance import MOST_DRAWS
from bayesconf.models.observer import Structure
from bayesconf.observers import (
    PAPER_OBSERVERS,
    ObserverLike,
    distinct_observers,
    is_simulated,
    resolve,
)

PROPOSALS = ("adaptive", "paper")
TRANSDUCERS = ("auto", "linear", "power", "free")
EXACT_TOLERANCE, SIMULATED_TOLERANCE = 0.02, 0.1
#: With more strengths than this, each has too few trials for a value of its own.
FEW_STRENGTHS = 8


@dataclass
class Settings:
    """The arguments of ``fit_subject``, which describes them."""

    observers: ObserverLike | Iterable[ObserverLike] = PAPER_OBSERVERS
    transducer: str = "auto"
    metacognitive_noise: bool = False
    likelihood: str = "auto"
    proposal: str = "adaptive"
    tolerance: float | None = None
    max_draws: int | None = None
    random_seed: int | None = 0

    def __post_init__(self) -> None:
        self.observers = distinct_observers(self.observers)
        for name, allowed in (("proposal", PROPOSALS), ("transducer", TRANSDUCERS)):
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name}={value!r} must be one of {listing(allowed)}.")
        for name in ("tolerance", "max_draws"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ValueError(f"{name}={value!r} must be positive.")
        for observer in self.observers:
            is_simulated(resolve(observer), self.likelihood)
        if self.random_seed is None:  # Drawn here, so that the result can record it.
            self.random_seed = int(np.random.default_rng().integers(2**32))
        if not isinstance(self.random_seed, int | np.integer) or self.random_seed < 0:
            raise ValueError(f"random_seed={self.random_seed!r} must be None or an integer from 0.")

    @classmethod
    def of(cls, observers: Any, options: dict[str, Any]) -> Self:
        """Return the settings that a caller's keywords name."""
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            raise TypeError(
                f"A fit has no option {listing(unknown)}, only {listing(names)}. Options for "
                "reading a table go to read_trials, or in reading=."
            )
        return cls(observers, **options)

    def structures(self, design: Design, ranked: str | None) -> list[Structure]:
        """Return each observer's model structure for a design."""
        transducer = self.transducer
        if transducer == "auto":
            few = np.count_nonzero(design.strengths) <= FEW_STRENGTHS
            transducer = "free" if ranked or few else "power"
        if len(design.knots) == 1:  # One strength says nothing of the signal's growth.
            transducer = "linear"
        mechanisms = map(resolve, distinct_observers(self.observers))
        noisy = bool(self.metacognitive_noise)
        return [
            Structure(x, transducer, noisy, is_simulated(x, self.likelihood)) for x in mechanisms
        ]

    def goal(self, simulated: bool) -> tuple[float, int]:
        """Return the standard error to reach, and the most draws to spend on it."""
        tolerance = SIMULATED_TOLERANCE if simulated else EXACT_TOLERANCE
        most = MOST_DRAWS // 8 if simulated else MOST_DRAWS
        return self.tolerance or tolerance, self.max_draws or most

    def record(self) -> dict[str, Any]:
        """Return the settings as plain values."""
        names = [resolve(observer).name for observer in distinct_observers(self.observers)]
        return vars(self) | {"observers": names}
