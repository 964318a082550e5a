"""What an observer does at given parameter values: response probabilities, and simulated trials."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.waiting import waiting
from bayesconf.data.design import design_of
from bayesconf.fitting.kinds import kind_of
from bayesconf.fitting.sequences import Person, Slopes, follow_covariates, with_unknown_columns
from bayesconf.fitting.settings import checked_formulas
from bayesconf.models.mechanisms import UNEQUAL, Mechanism
from bayesconf.models.observers import ObserverLike, is_simulated, listed, resolve
from bayesconf.reading.scale import check_levels

PAPER_STRENGTHS = (0.015, 0.035, 0.07, 0.15)
MOST_SIMULATED_TRIALS = 10_000_000


def response_probabilities(
    observer: ObserverLike,
    sigma: float | None = None,
    lapse: float = 0.0,
    p: Any = None,
    strengths: Sequence[float] = PAPER_STRENGTHS,
    *,
    frequencies: Sequence[float] | None = None,
    exponent: float = 1.0,
    noise: float | None = None,
    likelihood: str = "auto",
    times: Sequence[float] | None = None,
    random_seed: int | None = 0,
    **parameters: Any,
) -> xr.DataArray:
    """Return P(choice, confidence | target, strength). The defaults are the paper's Fig. 8.

    Parameters
    ----------
    observer
        A built-in observer's name, or an ``Observer``.
    sigma
        The SD of the difference of the two signals, in the unit of strength: 0.07 by default.
    lapse
        The probability of a uniformly random response.
    p
        The pooled probability of each lapse-free response, with shape (choice, confidence). By
        default it is even over six levels. A timed observer takes from it only the ratings' shares
        within each choice.
    strengths, frequencies
        The design's strengths, and how often each occurs (equally by default).
    exponent
        The mean signal is proportional to strength to this power, and equals it at the largest.
    noise
        The SD of metacognitive noise, if any.
    likelihood
        ``"exact"``, ``"simulation"``, or ``"auto"`` for the first where the observer has it.
    times
        Response times in seconds, at which a timed observer's density is wanted.
    random_seed
        For the simulation.
    **parameters
        The observer's own:
        ``w`` for ``"weighted"``; ``meta_sigma`` for ``"gn"``, ``"logn"`` and ``"wev"``, which also
        has ``visibility``; ``duration`` for ``"pda"``; ``m_ratio`` for ``"ig"`` and ``"itg"``; and
        ``sd_ratio`` for ``"uvsd"``, or for any of the one-parameter observers from ``"gn"`` on.

        A timed observer has no ``sigma``, and needs ``post_decision``. ``"dynwev"`` also needs
        ``visibility``, ``visibility_noise`` and ``visibility_sd``, and ``"dynavite"`` those and
        ``time_exponent``. The rest have defaults: ``drift=2.5`` at the largest strength (or give
        one for each strength), ``boundary=1.6``, ``start=0.5``, ``drift_sd=0.5``,
        ``non_decision=0.3``, ``non_decision_range=0.2``, and 0 for ``fast_guess``,
        ``drift_bias``, ``collapse``, ``rating_delay``, ``middle_delay`` and ``choice_delay``.

    Returns
    -------
    xarray.DataArray
        With the dimensions (target, strength, choice, confidence), and ``rt`` for ``times``.

    Examples
    --------
    >>> table = response_probabilities("difference")
    >>> round(float(table.sel(target=2, strength=0.07, choice=2).sum()), 3)
    0.841
    """
    (mechanism,), values = _mechanisms([observer], parameters), checked_strengths(strengths)
    often = np.ones(len(values)) if frequencies is None else np.asarray(frequencies, dtype=float)
    if often.shape != values.shape or not (often > 0).all():
        raise ValueError(
            f"frequencies={frequencies} must be one positive number for each strength."
        )
    given, p = _stated(sigma=sigma, noise=noise, **parameters), checked_p(p, None)
    _refuse_unknown(given, [mechanism])
    signal = _transducer(values, exponent, given)(values)
    own = observer_values(mechanism, given | {"lapse": lapse, "p": p})
    levels = np.arange(1, p.shape[1] + 1)
    coords = {"target": [1, 2], "strength": values, "choice": [1, 2], "confidence": levels}
    if times is not None:
        own["times"] = coords["rt"] = np.atleast_1d(np.array(times, dtype=float))
        if not (mechanism.timed and (own["times"] > 0).all()):
            raise ValueError("times= takes positive seconds, and a timed observer.")
    weights, rng = np.tile(often / (2 * often.sum()), (2, 1)), np.random.default_rng(random_seed)
    simulated = is_simulated(mechanism, likelihood)
    table = kind_of(mechanism).table(mechanism, values, signal, weights, own, simulated, rng)
    return xr.DataArray(table, coords, name="probability" if times is None else "density")


@waiting("Simulating")
def simulate(
    observer: ObserverLike | Sequence[ObserverLike] = "bayes",
    *,
    subjects: int | None = None,
    trials: int | pd.DataFrame = 480,
    strengths: Sequence[float] = PAPER_STRENGTHS,
    levels: int | None = None,
    sigma: float | None = None,
    lapse: float = 0.01,
    p: Any = None,
    exponent: float = 1.0,
    noise: float | None = None,
    covariates: Mapping[str, str] | None = None,
    slopes: Slopes | None = None,
    random_seed: int | None = 0,
    **parameters: Any,
) -> pd.DataFrame:
    """Simulate a study, by default of one person in the paper's design.

    Parameters
    ----------
    observer
        The observer that everyone follows, or several that the subjects follow in turn.
    subjects, trials
        How many people (by default one for each observer), and how many trials each. Or
        ``trials`` is a table of ``target``, ``strength`` and any covariates, in the order in which
        they are done: by everyone, or by each ``subject`` that it names.
    strengths
        These occur equally often with both targets. Repeat one to make it more frequent.
    levels
        The number of confidence levels, 6 unless this or ``p`` says otherwise.
    covariates, slopes
        Formulas as in ``fit_subject``, and the slope of each (parameter, term), which is otherwise
        0. Unless ``trials`` is a table, each new column is drawn from a standard normal.
    sigma, lapse, p, exponent, noise, random_seed, **parameters
        As in ``response_probabilities``.

    Returns
    -------
    pandas.DataFrame
        Trials as ``read_trials`` returns them, with the true ``observer`` of each, and a timed
        observer's ``rt``.

    Examples
    --------
    >>> simulate(["max", "bayes"], subjects=4, trials=80).shape
    (320, 6)
    >>> moving = dict(covariates={"confidence": "pupil"}, slopes={("confidence", "pupil"): 0.5})
    >>> bool(simulate(**moving)[["confidence", "pupil"]].corr().iloc[0, 1] > 0.3)
    True
    """
    mechanisms = _mechanisms(listed(observer), parameters)
    given = _stated(sigma=sigma, noise=noise, **parameters)
    _refuse_unknown(given, mechanisms)
    given |= {"lapse": lapse, "p": checked_p(p, levels)}
    formulas, rng = checked_formulas(covariates, mechanisms), np.random.default_rng(random_seed)
    if (formulas is None) != (not slopes):
        raise ValueError(
            "covariates= and slopes= go together, as in covariates={'confidence': 'pupil'}, "
            "slopes={('confidence', 'pupil'): 0.3}."
        )
    sessions = _sessions(trials, strengths, subjects, len(mechanisms))
    ordered = isinstance(trials, pd.DataFrame)
    if formulas and not ordered:
        sessions = [x.sample(frac=1, random_state=rng) for x in sessions]
    if isinstance(trials, pd.DataFrame):
        shown = checked_strengths(trials["strength"].unique())
    else:
        shown = checked_strengths(strengths)[:trials]
    signal_at = _transducer(shown, exponent, given)
    stimuli = design_of(sessions[0])
    people = []
    for one, session in zip(cycle(mechanisms), sessions):
        design = design_of(session, shown.max()) if ordered or formulas else stimuli
        people.append(Person(one, design, signal_at(design.strengths), observer_values(one, given)))
    if ordered or formulas:
        table = pd.concat(sessions, ignore_index=True)
        table = table if ordered else with_unknown_columns(table, formulas or {}, rng)
        table = follow_covariates(people, table, formulas or {}, slopes or {}, rng)
    else:
        each = zip(people, sessions, strict=True)
        table = pd.concat([simulate_session(*x, rng) for x in each], ignore_index=True)
    names = np.repeat([one.mechanism.name for one in people], list(map(len, sessions)))
    return table.assign(observer=names)


def _mechanisms(observers: Sequence[ObserverLike], given: Mapping[str, Any]) -> list[Mechanism]:
    """Return the observers, with unequal variance if an ``sd_ratio`` is none's own."""
    plain = [resolve(one) for one in observers]
    spare = "sd_ratio" in given and not any("sd_ratio" in one.priors for one in plain)
    return [UNEQUAL.get(one, one) for one in plain] if spare else plain


def _sessions(
    trials: int | pd.DataFrame, strengths: Sequence[float], subjects: int | None, usual: int
) -> list[pd.DataFrame]:
    """Return the stimuli of each subject."""
    if isinstance(trials, pd.DataFrame):
        if not {"target", "strength"} <= {*trials} or not trials["target"].isin([1, 2]).all():
            raise ValueError("A table of trials= needs a 'target' of 1 or 2, and a 'strength'.")
        trials = trials.astype({"target": int, "strength": float})
        if "subject" in trials and subjects is None:
            return [x for _, x in trials.groupby("subject", sort=False, dropna=False)]
        if "subject" in trials and trials["subject"].nunique() > 1:
            raise ValueError("The table of trials= names its subjects. Leave subjects= out.")
    subjects = usual if subjects is None else subjects
    count = len(trials) if isinstance(trials, pd.DataFrame) else trials
    if min(subjects, count) < 1 or subjects * count > MOST_SIMULATED_TRIALS:
        raise ValueError(
            f"subjects={subjects} and trials={count} must be positive, and make at most "
            f"{MOST_SIMULATED_TRIALS:,} trials in all."
        )
    stimuli = trials if isinstance(trials, pd.DataFrame) else balanced_stimuli(strengths, trials)
    return [stimuli.assign(subject=place + 1) for place in range(subjects)]


def balanced_stimuli(strengths: Sequence[float], trials: int) -> pd.DataFrame:
    """Return trials that run through the strengths, each with the two targets in turn."""
    values, index = checked_strengths(strengths), np.arange(trials)
    target = (index + index // len(values) * (1 - len(values) % 2)) % 2 + 1
    return pd.DataFrame({"subject": 1, "target": target, "strength": values[index % len(values)]})


def simulate_session(
    person: Person, stimuli: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the stimuli in random order, with a steady person's responses."""
    rows = stimuli.assign(**person.respond(rng))
    return rows.iloc[rng.permutation(len(rows))].reset_index(drop=True)


def power_signal(strengths: np.ndarray, largest: float, exponent: float) -> np.ndarray:
    """Return the mean signal at each strength under a power law."""
    if not exponent > 0:
        raise ValueError(f"exponent={exponent} must be positive.")
    return largest * (strengths / largest) ** exponent


def checked_strengths(strengths: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return a design's strengths as an array."""
    values = np.atleast_1d(np.asarray(strengths, dtype=float))
    if values.ndim > 1 or not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise ValueError(f"strengths={strengths} must be at least 0, and one must be above it.")
    return values


def checked_p(p: Any, levels: int | None) -> np.ndarray:
    """Return the pooled response probabilities, which are even over the levels by default."""
    if p is None:
        levels = check_levels(6 if levels is None else levels)
        return np.full((2, levels), 0.5 / levels)
    p = np.asarray(p, dtype=float)
    if p.ndim != 2 or len(p) != 2 or not (p >= 0).all() or abs(p.sum() - 1) > 1e-6:
        raise ValueError(
            f"p has shape {p.shape} and sums to {p.sum():g}. It must have shape (2, levels), for "
            "choice and confidence, hold no negative value, and sum to 1."
        )
    if levels not in (None, p.shape[1]):
        raise ValueError(f"p has {p.shape[1]} levels, and levels={levels}. Leave levels= out.")
    return p / p.sum()


def _refuse_unknown(given: Mapping[str, Any], mechanisms: Sequence[Mechanism]) -> None:
    known = [x for one in mechanisms for x in (*kind_of(one).defaults, *one.priors)]
    if unknown := set(given) - set(known):
        raise ValueError(
            f"There is no parameter {listing(unknown)}. The observer has {[*dict.fromkeys(known)]}."
        )


def observer_values(mechanism: Mechanism, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the values that an observer takes, with its defaults, once checked."""
    kind = kind_of(mechanism)
    names = ("lapse", "p", *kind.defaults, *mechanism.priors)
    values = {**kind.defaults, **{name: given[name] for name in names if name in given}}
    if absent := [name for name in mechanism.priors if name not in values]:
        raise ValueError(
            f"{mechanism.name!r} needs a value for {absent[0]}, as in {absent[0]}=0.5."
        )
    for name, prior in {**kind.structure.PRIORS, **mechanism.priors}.items():
        if np.ndim(value := values[name]):
            raise ValueError(f"{name}={value} must be one number here.")
        if value is not None and not (prior.low <= value <= prior.high and np.isfinite(value)):
            raise ValueError(f"{name}={value} must lie between {prior.low:g} and {prior.high:g}.")
    return values


def _transducer(
    strengths: np.ndarray, exponent: float, given: dict[str, Any]
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the map from strength to signal. A list of drifts gives way to the strongest's."""
    if not np.ndim(given.get("drift", 0)):
        return lambda at: power_signal(at, strengths.max(), exponent)
    drifts, order = np.asarray(given["drift"], dtype=float), np.argsort(strengths)
    fitting = drifts.shape == strengths.shape and exponent == 1 and drifts.any()
    if not (fitting and (np.diff(drifts[order], prepend=0) >= 0).all()):
        raise ValueError(
            f"drift={given['drift']} must be one number, or one for each strength that rises with "
            "it from 0 or more, and then with no exponent=."
        )
    given["drift"] = drifts.max()
    return lambda at: (
        np.interp(at, strengths[order], drifts[order]) * strengths.max() / drifts.max()
    )


def _stated(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
