"""Whether the diffusion model describes each worker: their answers against its simulations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.timing import TimedVotes
from ddcrowd.kernels.wiener import decide

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
# Answers simulated for each worker: this many, or as many as the budget allows.
SIMULATED, BUDGET = 2000, 400_000
# A gap between an observed and a predicted proportion counts if it is both this large and this
# many standard errors.
LARGEST_GAP, STANDARD_ERRORS = 0.05, 2.5
FEWEST_LABELS = 20

MISFITS = ("accuracy differs", "times differ", "both differ")


def check_diffusion(
    crowd: Crowd, decisions: TimedVotes, draws: Mapping[str, np.ndarray], rng: np.random.Generator
) -> pd.DataFrame:
    """Return observed and predicted accuracy and time quantiles, and a verdict, by worker.

    Each worker answers their own tasks again by diffusion alone, with no outliers, so a worker
    whom only the outlier component explains does not pass.
    """
    drift, diffusion = draws["drift"].mean(axis=0), draws["diffusion"].mean(axis=0)
    non_decision = draws.get("non_decision", np.zeros((1, len(crowd.workers)))).mean(axis=0)
    coupling = np.mean(draws.get("coupling", 0.0))
    vote = np.repeat(np.arange(decisions.time.size), np.diff(decisions.start))
    workers = pd.Series(vote).groupby(decisions.worker[vote]).indices
    count = int(np.clip(BUDGET // len(workers), SIMULATED // 8, SIMULATED))
    levels, verdicts, results = np.array(QUANTILES), [], []
    for w, own in workers.items():
        direction, probability, shift, variance = decisions.rows.take(own, axis=0).T
        time, weight = decisions.time[vote[own]], decisions.weight[vote[own]] * probability
        side, time = direction * time, np.abs(time) * decisions.unit
        total = weight.sum()
        again = np.searchsorted(np.cumsum(weight), (np.arange(count) + 0.5) * total / count)
        k = decisions.process[own[again]] % len(crowd.classes)
        item = coupling * rng.normal(shift[again], np.sqrt(variance[again]))
        right, simulated = decide(drift[w, k] + item * diffusion[w, k] ** 2, diffusion[w, k], rng)
        simulated = np.sort(simulated) + non_decision[w]

        by_time = np.argsort(time)
        observed = time[by_time[np.searchsorted(np.cumsum(weight[by_time]), levels * total)]]
        accuracy = weight @ (side > 0) / total
        seen = np.append(accuracy, levels)
        expected = np.append(right.mean(), np.searchsorted(simulated, observed) / count)
        pooled = (seen + expected) / 2
        # Fitting shrinks the gaps of the data but not those of the simulation, so they count twice.
        error = np.sqrt(pooled * (1 - pooled) * (1 / total + 2 / count))
        differs = np.abs(seen - expected) > np.maximum(LARGEST_GAP, STANDARD_ERRORS * error)
        verdict = ("fits", *MISFITS)[differs[0] + 2 * differs[1:].any()]
        predicted = simulated[(levels * count).astype(int)]
        verdicts.append(verdict if round(total) >= FEWEST_LABELS else "too few labels")
        results.append([[accuracy, *observed], [right.mean(), *predicted]])
    names = ["accuracy", *(f"q{100 * level:.0f}" for level in QUANTILES)]
    columns = [f"{kind}_{x}" for x in names for kind in ("observed", "predicted")]
    table = pd.DataFrame(
        np.array(results).mT.reshape(len(results), -1), crowd.workers[list(workers)], columns
    )
    table.insert(0, "verdict", verdicts)
    return table
