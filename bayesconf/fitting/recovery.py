"""Planning a study: simulate a design, fit it, and see what comes back."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.waiting import progress, waiting
from bayesconf._shared.intervals import ENDS
from bayesconf.data.design import Design, design_of
from bayesconf.data.subjects import MOST_TRIALS, Subject, left_out_table
from bayesconf.fitting.batch import fit_each
from bayesconf.fitting.compiled import compiled_density, evaluate
from bayesconf.fitting.evidence import fit_one
from bayesconf.fitting.sequences import Person
from bayesconf.fitting.settings import Options, Settings
from bayesconf.fitting.simulation import (
    MOST_SIMULATED_TRIALS,
    PAPER_STRENGTHS,
    balanced_stimuli,
    checked_p,
    observer_values,
    power_signal,
    simulate_session,
)
from bayesconf.models.observers import Observers
from bayesconf.models.structure import Structure
from bayesconf.reading.scale import check_levels
from bayesconf.results.loading import load
from bayesconf.results.recovery import Recovery
from bayesconf.results.subject import SubjectFit


@waiting("Trying the design")
def recover(
    observers: Observers = "paper",
    *,
    trials: int = 480,
    subjects: int = 50,
    strengths: Sequence[float] = PAPER_STRENGTHS,
    levels: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    n_jobs: int = -1,
    folder: PathLike | None = None,
    progressbar: bool = True,
    **options: Unpack[Options],
) -> Recovery:
    """Simulate people who follow each observer in a proposed design, and fit all observers to each.

    Parameters
    ----------
    observers
        Those to tell apart: the paper's three unless named. The time grows with the square of
        their number.
    trials, strengths, levels
        The design, as in ``simulate``.
    subjects
        How many people to simulate for each observer. The matrix's standard error is at most
        ``0.5 / sqrt(subjects)``.
    parameters
        True values that all share, such as ``{"sigma": 0.07}`` from a pilot. The rest are drawn
        from the priors, but the true signal is linear in strength unless a ``transducer`` is named.
        An ``exponent`` or ``noise`` applies even if the fitted models lack it.
    n_jobs, folder, progressbar, **options
        As in ``fit_group``.

    Returns
    -------
    Recovery
        The model-recovery ``matrix``, ``parameters``, and ``power`` by the number of people.

    Examples
    --------
    >>> recover(trials=240, subjects=2, transducer="linear", n_jobs=1).matrix.shape
    (3, 3)
    """
    if options.get("covariates") is not None:
        raise ValueError(
            "recover simulates steady people. For others, call simulate and fit_group."
        )
    settings = Settings.of(observers, {**options, "covariates": None})
    fixed = dict(parameters or {})
    if settings.transducer == "auto":
        fixed.setdefault("exponent", 1.0)
    if (
        min(subjects, trials) < 1
        or trials > MOST_TRIALS
        or subjects * trials > MOST_SIMULATED_TRIALS
    ):
        raise ValueError(
            f"subjects={subjects} and trials={trials} must be positive, with at most "
            f"{MOST_TRIALS:,} trials each and {MOST_SIMULATED_TRIALS:,} in all."
        )
    levels = check_levels(checked_p(fixed.get("p"), levels).shape[1])
    stimuli = balanced_stimuli(strengths, trials)
    design = design_of(stimuli)
    unequal = settings.unequal_variance is True
    structures = settings.structures(design, None, unequal_variance=unequal)
    variances = {"unequal_variance": unequal}
    known = {"exponent", "p", *settings.kind.defaults}.union(*(one.scalars for one in structures))
    if unknown := fixed.keys() - known:
        raise ValueError(
            f"parameters= names {listing(unknown)}. It takes {listing(sorted(known))}."
        )

    people, truths = [], []
    none_left_out = left_out_table({}, [])
    with progress("Simulating subjects", len(structures) * subjects) as advance:
        for (place, structure), number in product(enumerate(structures), range(1, subjects + 1)):
            # A seed each, so that a folder still serves when more subjects are asked for.
            rng = np.random.default_rng([settings.random_seed or 0, place, number])
            truth, signal = _draw_truth(structure, design, levels, fixed, rng)
            own = observer_values(structure.mechanism, truth)
            rows = simulate_session(Person(structure.mechanism, design, signal, own), stimuli, rng)
            people.append(
                Subject(number, rows, levels, "simulated", None, none_left_out, record=variances)
            )
            truths.append((structure.mechanism.name, number, truth))
            advance(1)

    evidence, estimates, failures = {}, {}, {}
    for place, fit in fit_each(people, settings, n_jobs, folder, fit_one, load):
        name, number, truth = truths[place]
        if isinstance(fit, str):
            failures[f"{name} {number}"] = fit
        else:
            evidence[place] = fit.evidence.join(fit.diagnostics["reliable"])
            estimates[place] = _estimates(fit, name, truth)
    if not evidence:
        raise ValueError(f"No simulated subject could be fitted: {next(iter(failures.values()))}")

    def joined(tables: dict[int, pd.DataFrame]) -> pd.DataFrame:
        ordered = {truths[place][:2]: tables[place] for place in sorted(tables)}
        return pd.concat(ordered, names=["true", "subject"])

    plan = {"trials": trials, "subjects": subjects, "levels": levels, "parameters": fixed}
    plan |= {"strengths": np.asarray(strengths).tolist()}
    record = settings.record() | variances | settings.applied(structures, levels) | plan
    return Recovery(joined(evidence), joined(estimates), failures, record)


def _draw_truth(
    structure: Structure,
    design: Design,
    levels: int,
    fixed: Mapping[str, Any],
    rng: np.random.Generator,
) -> tuple[dict[str, Any], np.ndarray]:
    """Return parameters from the model's prior, unless fixed, and the signal at each strength."""
    # The responses play no part, except that priors in time are for a typical time of a second.
    trials = pd.DataFrame({"choice": 1, "confidence": 1, "rt": np.ones(len(design.blend))})
    data = structure.data(design, trials, levels, rng)
    drawn = evaluate(structure, compiled_density(structure, data).draw_prior(1, data, rng), data)
    truth = {name: drawn.variables[name].item() for name in structure.scalars}
    truth["p"] = drawn.variables["p"][0]
    truth |= {x: value for x, value in fixed.items() if x in truth or x in ("exponent", "noise")}
    truth["p"] = checked_p(truth["p"], levels)
    if "exponent" in fixed:
        return truth, power_signal(design.strengths, design.knots[-1], fixed["exponent"])
    return truth, drawn.signal[0].copy()


def _estimates(fit: SubjectFit, observer: str, truth: Mapping[str, Any]) -> pd.DataFrame:
    """Set each scalar parameter's true value beside its posterior under the true observer."""
    posterior, rows = fit.idata[observer].posterior, {}
    for name, value in truth.items():
        if name != "p" and name in posterior:
            draws = posterior[name].to_numpy()
            low, high = np.quantile(draws, ENDS)
            rows[name] = (value, draws.mean(), low, high, np.mean(draws < value))
    columns = ["value", "estimate", "low", "high", "rank"]
    return pd.DataFrame.from_dict(rows, "index", float, columns).rename_axis("parameter")
