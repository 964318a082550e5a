"""How tasks were sampled, and then which of them were sent for gold."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln, xlogy

from ddcrowd.data.groups import By, numbered, task_values
from ddcrowd.reading.checks.tasks import holds_prompts, marks_gold

#: Gold rates differ if that explains the sample by this many nats more than it costs to say where.
#: Equal rates do so in under one sample in a hundred.
EVIDENCE = 3.2
#: Two groups are compared on their shared prompts if those are this share of either one's. Fewer
#: are taken for an accident.
LEAST_SHARED = 0.1


@dataclass(frozen=True)
class Sampling:
    """The design of a sample of tasks.

    Attributes
    ----------
    prompt : (task,)
        Tasks that share a number were sampled together, as the answers to one prompt are.
    prompts : str or None
        The name of that column, if there is one.
    asked : (task,)
        Whether it was drawn for gold, though it may have been left blank.
    tier : (task,)
        Tasks that share a number had the same chance of being drawn.
    tiers_by : tuple
        The names of the columns that set that chance.
    """

    prompt: np.ndarray
    prompts: Hashable
    asked: np.ndarray
    tier: np.ndarray
    tiers_by: tuple[Hashable, ...]

    @property
    def chance(self) -> np.ndarray:
        """Each task's chance of being drawn for gold."""
        return (np.bincount(self.tier, self.asked) / np.bincount(self.tier))[self.tier]

    @property
    def weights(self) -> np.ndarray:
        """Each drawn task's inverse chance, or 0. They sum to Kish's effective sample size."""
        inverse = self.asked / self.chance.clip(1e-12)
        return inverse * inverse.sum() / max(inverse @ inverse, 1)


def find_sampling(
    about: pd.DataFrame,
    asked: np.ndarray,
    group: np.ndarray | None = None,
    paired: By = None,
    others: Mapping[Hashable, np.ndarray] | None = None,
) -> Sampling:
    """Return the design that the tasks' own columns show.

    Parameters
    ----------
    group : (task,), optional
        The groups that are to be compared.
    paired : optional
        As for `CrowdFit.rates`.
    others : mapping, optional
        More numberings of the tasks that gold may have been drawn by.
    """
    codes = {name: pd.factorize(values)[0] for name, values in about.items()}
    group = np.zeros(len(about), int) if group is None else group
    found = {name: x for name, code in codes.items() if (x := holds_prompts(name, code, group))}
    name, prompt = None, np.arange(len(about))
    if paired is None and found:
        name = max(found, key=found.__getitem__)
        prompt = np.where(codes[name] < 0, -1 - prompt, codes[name])
    elif paired is not None and paired is not False:
        columns = task_values(about, paired, "paired")
        name = " and ".join(map(str, columns))
        prompt = np.where(columns.isna().any(axis=1), -1 - prompt, numbered(columns)[0])
        if (count := np.unique(prompt).size) < 3:
            raise ValueError(
                f"paired has {count} values, which cannot show how prompts vary. Name the column "
                "of prompts, or give paired=False."
            )
    prompt = pd.factorize(prompt)[0]
    candidates = {x: y for x, y in codes.items() if not (x in found or marks_gold(x, y, asked))}
    return Sampling(prompt, name, asked, *_tiers(candidates | dict(others or {}), asked, prompt))


def shared_prompts(prompt: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return by group and other the number of prompts on which they are compared, or 0."""
    present = 1 * (sparse.csr_array((np.ones(prompt.size), (prompt, group))) > 0)
    shared = (present.T @ present).toarray()
    enough = np.maximum(LEAST_SHARED * shared.diagonal(), 2)
    return shared * (shared >= np.minimum.outer(enough, enough)) * ~np.eye(len(shared), dtype=bool)


def _tiers(
    columns: Mapping[Hashable, np.ndarray], asked: np.ndarray, prompt: np.ndarray
) -> tuple[np.ndarray, tuple[Hashable, ...]]:
    """Split the tasks in two, again and again, while some column separates their gold rates."""
    tier, names = np.zeros(asked.size, int), list[Hashable]()
    together = np.bincount(prompt, asked)
    pending = [np.arange(asked.size)] if columns and 0 < asked.mean() < 1 else []
    while pending:
        tasks = pending.pop()
        # Tasks that were drawn as whole prompts count as one.
        worth = float(together.sum() / (together @ together))
        splits = {x: _best_split(y[tasks], asked[tasks], worth) for x, y in columns.items()}
        name = max(splits, key=lambda x: splits[x][0])
        evidence, side = splits[name]
        if evidence > EVIDENCE + np.log(len(columns)):
            tier[tasks[side]] = tier.max() + 1
            names.append(name)
            pending += [tasks[side], tasks[~side]]
    return tier, tuple(dict.fromkeys(names))


def _best_split(code: np.ndarray, asked: np.ndarray, worth: float) -> tuple[float, np.ndarray]:
    """Return the log likelihood that two rates gain, less the cost of the split, and one side."""
    code = np.unique(code, return_inverse=True)[1]
    sizes, drawn = np.bincount(code), np.bincount(code, asked)
    if sizes.size < 2 or not asked.any():
        return -np.inf, asked
    order = np.argsort((drawn + 0.5) / (sizes + 0.5 / asked.mean()), kind="stable")
    n, k, values = np.cumsum(sizes[order]), np.cumsum(drawn[order]), np.arange(1, sizes.size)

    def fit(k: np.ndarray, n: np.ndarray) -> np.ndarray:
        return xlogy(k, k / n) + xlogy(n - k, 1 - k / n)

    gain = fit(k[:-1], n[:-1]) + fit(k[-1] - k[:-1], n[-1] - n[:-1]) - fit(k[-1], n[-1])
    choices = gammaln(sizes.size + 1) - gammaln(values + 1) - gammaln(sizes.size - values + 1)
    evidence = worth * gain - choices - np.log(values.size)
    return evidence.max(), np.isin(code, order[: evidence.argmax() + 1])
