"""Comparing models, and families of them, across a group, from each subject's log evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import Source, as_list, listing
from bayesconf._shared.interface.warning import warn
from bayesconf._shared.intervals import ENDS, intervals
from bayesconf.reading.evidence import read_evidence
from bayesconf.results.base import Worded
from bayesconf.results.evidence import Evidence
from bayesconf.results.selection import family_shares, protect, random_effects

type Families = Mapping[Any, Sequence[Any]]

#: A protected exceedance probability above this is called a finding.
DECISIVE = 0.95


@dataclass(frozen=True, repr=False)
class GroupComparison(Worded):
    """Which model a group follows.

    Attributes
    ----------
    table
        By model. Fixed effects, where everyone follows one model: the summed ``log_evidence`` and
        its ``probability``. Random effects, where people differ: the Dirichlet posterior ``alpha``,
        each model's expected ``frequency``, the probability that it is the most frequent
        (``exceedance``), and the same allowing that all are equally so (``protected_exceedance``).
    omnibus_risk
        The posterior probability that all models are equally frequent.
    t_tests
        The paired two-sided t-test on each difference in log evidence, first minus second.
    log_evidence
        The input, subjects by models.
    attribution
        Each subject's probability of following each model, under random effects.
    members
        The models in each family, if families were named.
    """

    table: pd.DataFrame
    omnibus_risk: float
    t_tests: pd.DataFrame
    log_evidence: pd.DataFrame
    attribution: pd.DataFrame
    members: dict[Any, list[Any]] = field(default_factory=dict)
    _doubts: Sequence[Doubt] = ()

    @property
    def leader(self) -> Any:
        """The model with the largest estimated share."""
        return self.table["frequency"].idxmax()

    @property
    def winner(self) -> Any:
        """The model whose protected exceedance probability is at least 0.95, or None."""
        return _winner(self.table)

    @property
    def winning_family(self) -> Any:
        """The same among the families."""
        return None if self.families is None else _winner(self.families)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """By model: its ``frequency``, with the ``lower`` and ``upper`` ends of a 90% interval."""
        alpha = self.table["alpha"]
        rest = np.maximum(alpha.sum() - alpha, 1e-9)
        lower, upper = (special.betaincinv(alpha, rest, level) for level in ENDS)
        return self.table[["frequency"]].assign(lower=lower, upper=upper)

    @cached_property
    def families(self) -> pd.DataFrame | None:
        """What ``table`` and ``shares`` hold, by family. Each has the same prior, however large."""
        if not self.members:
            return None
        groups = [self.log_evidence[group].to_numpy() for group in self.members.values()]
        family = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
        draws = family_shares(np.hstack(groups), family)
        exceedance = np.bincount(draws.argmax(axis=1), minlength=len(groups)) / len(draws)
        summed = [special.logsumexp(x.sum(axis=0), b=1 / x.shape[1]) for x in groups]
        each = [special.logsumexp(x, axis=1, b=1 / x.shape[1]) for x in groups]
        columns = {
            "probability": special.softmax(summed),
            **intervals(draws, "frequency").to_dict("list"),
            "exceedance": exceedance,
            "protected_exceedance": protect(exceedance, random_effects(np.column_stack(each))[2]),
        }
        return pd.DataFrame(columns, pd.Index(list(self.members), name="family"))


def _winner(table: pd.DataFrame) -> Any:
    protected = table["protected_exceedance"]
    return protected.idxmax() if protected.max() >= DECISIVE else None


def compare_group(
    log_evidence: Source | Mapping[Any, Any] | Sequence[Any],
    *,
    families: Families | None = None,
    measure: str | None = None,
    decimal: str | None = None,
) -> GroupComparison:
    """Compare models across subjects, by fixed effects, random effects and paired t-tests.

    Parameters
    ----------
    log_evidence
        Subjects by models, from any source. A column of subjects' ids is taken as the index.
        Its cells may be results of ``evidence``, in a DataFrame, as ``{subject: {model: result}}``,
        as ``{model: [result, ...]}``, or in a list with a dict for each subject. Any that are not
        reliable are warned of.
    families
        The models in each family of near relatives, by its name, to compare the families too. Any
        other model is a family of its own.
    measure
        ``"aic"`` or ``"bic"`` to have such values converted, as −½ times each. Values that look
        like them are otherwise refused, unless this is ``"log_evidence"``.
    decimal
        A file's decimal mark, where it is unclear.

    Examples
    --------
    >>> table = pd.DataFrame({"a": [-10.0, -12.0, -9.0], "b": [-15.0, -18.0, -16.0]})
    >>> compare_group(table).table["frequency"].round(2).tolist()
    [0.8, 0.2]
    """
    frame, doubts = _read(log_evidence, measure, decimal)
    alpha, attribution, risk, exceedance = random_effects(frame.to_numpy())
    table = pd.DataFrame(
        {
            "log_evidence": frame.sum(),
            "probability": special.softmax(frame.sum().to_numpy()),
            "alpha": alpha,
            "frequency": alpha / alpha.sum(),
            "exceedance": exceedance,
            "protected_exceedance": protect(exceedance, risk),
        }
    )
    attributed = pd.DataFrame(attribution, frame.index, frame.columns)
    members = _checked_families(families, frame.columns)
    found = GroupComparison(table, float(risk), _t_tests(frame), frame, attributed, members, doubts)
    if doubts:
        warn(*found.shortfalls)
    return found


def _read(
    source: Any, measure: str | None, decimal: str | None
) -> tuple[pd.DataFrame, list[Doubt]]:
    """Return the table of log evidence, and a doubt for each unreliable result in the source."""
    if isinstance(source, Mapping):
        by_subject = all(isinstance(x, Mapping) for x in source.values())
        source = pd.DataFrame.from_dict(dict(source), "index" if by_subject else "columns")
    elif isinstance(source, list | tuple) and all(isinstance(x, Mapping | list) for x in source):
        source = pd.DataFrame(source)
    cells = source.to_numpy() if isinstance(source, pd.DataFrame) else np.empty((0, 0))
    results = {place: x for place, x in np.ndenumerate(cells) if isinstance(x, Evidence)}
    if not results:
        return read_evidence(source, measure, decimal), []
    if measure not in (None, "log_evidence"):
        raise ValueError(f"These results hold log evidence. Leave out measure={measure!r}.")
    numbers = source.map(lambda x: x.log_evidence if isinstance(x, Evidence) else x)
    frame = read_evidence(numbers, "log_evidence", decimal)
    return frame, [
        Doubt("unreliable_evidence", frame.index[row], source.columns[column], x.standard_error)
        for (row, column), x in results.items()
        if not x.reliable
    ]


def _checked_families(families: Families | None, models: pd.Index) -> dict[Any, list[Any]]:
    """Return the members of each family. A model that none names is a family of its own."""
    members = {name: as_list(group) for name, group in (families or {}).items()}
    named = [model for group in members.values() for model in group]
    alone = [model for model in models if model not in named]
    wrong = [x for x in named if x not in models or named.count(x) > 1]
    wrong += [name for name, group in members.items() if not group or name in alone]
    if wrong:
        raise ValueError(
            f"families= cannot place {listing(dict.fromkeys(wrong))}. Give each family a name of "
            f"its own and some of the models {listing(models, 20)}, and name each model once."
        )
    return members | {model: [model] for model in alone} if members else {}


def _t_tests(frame: pd.DataFrame) -> pd.DataFrame:
    pairs = [(first, second) for second, first in combinations(frame.columns, 2)]
    index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
    differences = pd.DataFrame(
        [(frame[one] - frame[two]).to_numpy() for one, two in pairs], index, dtype=float
    )
    mean, freedom = differences.mean(axis=1), len(frame) - 1
    t = mean / differences.sem(axis=1)
    p_value = 2 * special.stdtr(freedom, -t.abs())
    return pd.DataFrame({"mean_difference": mean, "t": t, "df": freedom, "p_value": p_value})
