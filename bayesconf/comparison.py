"""Comparing models across a group, from each subject's log evidence.

References
----------
Stephan, Penny, Daunizeau, Moran and Friston (2009), NeuroImage 46, for random effects.
Rigoux, Stephan, Friston and Daunizeau (2014), NeuroImage 84, for the omnibus risk.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesconf._shared.display import Block, Printable, Rows
from bayesconf._shared.files import header_key
from bayesconf._shared.tables import ID_NAME, Source, Table, listing, read_table

MEASURES = {"log_evidence": 1.0, "aic": -0.5, "bic": -0.5}
MOST_MODELS = 200
#: A protected exceedance probability above this is called a finding.
DECISIVE = 0.95


@dataclass(frozen=True, repr=False)
class GroupComparison(Printable):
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
    """

    table: pd.DataFrame
    omnibus_risk: float
    t_tests: pd.DataFrame
    log_evidence: pd.DataFrame
    attribution: pd.DataFrame

    @property
    def winner(self) -> Any:
        """The model whose protected exceedance probability is at least 0.95, or None."""
        protected = self.table["protected_exceedance"]
        return protected.idxmax() if protected.max() >= DECISIVE else None

    @property
    def conclusion(self) -> str:
        """The comparison in plain words."""
        table = self.table.sort_values("frequency", ascending=False)
        best, top = table.index[0], table.iloc[0]
        if len(table) == 1:
            return f"Only {best} was fitted, so there is nothing to compare it with."
        shares = ", ".join(f"{name} {share:.0%}" for name, share in table["frequency"].items())
        verdict = (
            f"The most common observer is {best}"
            if self.winner is not None
            else f"The data do not settle which observer is most common, though {best} leads"
        )
        return (
            f"{verdict} (protected exceedance probability {top['protected_exceedance']:.2f}). "
            f"The estimated shares of the population are: {shares}."
        )

    def _blocks(self) -> Iterator[Block]:
        yield self.conclusion
        yield from self.details()

    def details(self) -> Iterator[Block]:
        """Yield the tables that stand behind the conclusion."""
        yield Rows(self.table, {"log_evidence": ".2f", "alpha": ".2f"})
        yield (
            f"Omnibus risk (that all are equally common): {self.omnibus_risk:.3g}. The probability "
            "column assumes that everyone follows the same observer; those after it do not."
        )
        if len(self.t_tests) and len(self.log_evidence) > 1:
            yield "Paired t-tests on log evidence, first minus second:"
            yield Rows(self.t_tests, {"mean_difference": ".2f", "t": ".2f", "p_value": ".2g"})


def compare_group(
    log_evidence: Source, *, measure: str | None = None, decimal: str | None = None
) -> GroupComparison:
    """Compare models across subjects, by fixed effects, random effects and paired t-tests.

    Parameters
    ----------
    log_evidence
        Subjects by models, from any source. A column of subjects' ids is taken as the index.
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
    frame = _as_log_evidence(_numeric_table(log_evidence, decimal), measure)
    alpha, attribution, risk, exceedance = _random_effects(frame.to_numpy())
    table = pd.DataFrame(
        {
            "log_evidence": frame.sum(),
            "probability": special.softmax(frame.sum().to_numpy()),
            "alpha": alpha,
            "frequency": alpha / alpha.sum(),
            "exceedance": exceedance,
            "protected_exceedance": _protect(exceedance, risk),
        }
    )
    attributed = pd.DataFrame(attribution, frame.index, frame.columns)
    return GroupComparison(table, float(risk), _t_tests(frame), frame, attributed)


def protected_exceedance(log_evidence: np.ndarray) -> np.ndarray:
    """Return it for many studies at once, from an array of shape (studies, subjects, models)."""
    _, _, risk, exceedance = _random_effects(log_evidence)
    return _protect(exceedance, risk)


def _numeric_table(source: Source, decimal: str | None) -> pd.DataFrame:
    source = pd.DataFrame(source) if isinstance(source, np.ndarray) else source
    table = read_table(source, decimal=decimal)
    frame = source if isinstance(source, pd.DataFrame) else table.frame
    ids = table.find("subject") or next((x for x in frame if _holds_ids(table, x)), None)
    labelled = ids is not None and ids in frame.columns
    models = frame.columns.drop(ids) if labelled else frame.columns
    if "log_evidence" in models:
        raise ValueError(
            "compare_group takes subjects by models. For a fit's evidence table, pass "
            "evidence['log_evidence'].unstack()."
        )
    if frame.empty or not 0 < len(models) <= MOST_MODELS or models.has_duplicates:
        raise ValueError(
            f"The table has {len(frame)} rows and the columns {listing(models)}. It needs a row "
            f"for each subject, and a column with its own name for each of at most {MOST_MODELS} "
            "models."
        )
    numbers = pd.DataFrame({model: table.numbers(model) for model in models}, columns=models)
    for model in models[numbers.isna().any()]:
        raise ValueError(
            f"{table.locate(model, numbers[model].isna())}. Every subject needs a finite log "
            "evidence under every model: refit that subject, or remove the row."
        )
    whole = (numbers % 1 == 0).all()
    distinct = (numbers.nunique() == len(numbers)) & (len(numbers) > 2 and not whole.all())
    counts = (numbers > 0).all() & (numbers < 0).all().any()
    for model in models[whole & (numbers >= 0).all() & (distinct | counts)]:
        raise ValueError(
            f"Column {model!r} looks like ids or counts, not evidence. Call it 'subject', or "
            "drop it."
        )
    if labelled and (again := table.ids(ids).duplicated()).any():
        raise ValueError(f"{table.locate(ids, again)} again. Give each subject one row.")
    index = pd.Index(table.ids(ids), name="subject") if labelled else frame.index
    if totals := [x for x in index if header_key(x) in ("total", "sum", "mean", "average")]:
        raise ValueError(f"The row {listing(totals)} would count as a subject. Remove it.")
    return numbers.set_axis(index)


def _holds_ids(table: Table, column: Any) -> bool:
    """Tell a column of ids by its name, and from a model called "subjective" by its values."""
    if not re.search(rf"{ID_NAME}|^$|^unnamed0$|^index$", header_key(column)):
        return False
    values = table.numbers(table.find(column), strict=False)
    return not ((values < 0) | (values % 1 > 0)).any()


def _as_log_evidence(frame: pd.DataFrame, measure: str | None) -> pd.DataFrame:
    if measure is not None:
        if measure.lower() not in MEASURES:
            raise ValueError(f"measure={measure!r} must be one of {listing(MEASURES)}.")
        return frame * MEASURES[measure.lower()]
    criterion = r"[AB]IC|(?i:(?<![a-z])[wd]?[abd]icc?(?![a-z]))"
    named = [name for name in frame.columns if re.search(criterion, str(name))]
    # Differences from each subject's best criterion: a zero in every row, and nothing below it.
    relative = (frame.min(axis=1) == 0).all() and frame.any().all() and (frame % 1).any(axis=None)
    if named or relative or (frame > 0).all(axis=None):
        sign = f"The columns are called {listing(named)}" if named else "No value is negative"
        raise ValueError(
            f"{sign}, so these look like AIC or BIC, where lower is better. Pass measure='aic' or "
            "measure='bic' to convert them (log evidence ≈ −BIC/2), or measure='log_evidence' if "
            "that is what they are."
        )
    return frame


def _random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the Dirichlet counts under α₀ = 1, attributions, omnibus risk and exceedance."""
    # Only differences within a subject matter, and these stay small where the values are huge.
    values = log_evidence - log_evidence.max(axis=-1, keepdims=True)
    subjects, models = values.shape[-2:]
    alpha, change = np.ones(models), np.inf
    while change > 1e-10 * subjects:
        attribution = special.softmax(values + special.digamma(alpha)[..., None, :], axis=-1)
        alpha, before = 1 + attribution.sum(axis=-2), alpha
        change = np.abs(alpha - before).max()
    # The variational bound on the evidence that frequencies differ, at its optimum.
    differ = (attribution * values + special.entr(attribution)).sum(axis=(-2, -1))
    differ += special.gammaln(alpha).sum(axis=-1) - special.gammaln(subjects + models)
    differ += special.gammaln(models)
    equal = (special.logsumexp(values, axis=-1) - np.log(models)).sum(axis=-1)
    return alpha, attribution, special.expit(equal - differ), _exceedance(alpha)


def _exceedance(alpha: np.ndarray) -> np.ndarray:
    """Return the probability that each Dirichlet component is the largest.

    They are independent gamma variables up to a common factor. The integral runs over each one's
    normal scores, where it is smooth and cannot miss a narrow peak.
    """
    others, total = ~np.eye(alpha.shape[-1], dtype=bool), np.zeros(alpha.shape)
    for score in np.linspace(-7, 7, 57):
        value = special.gammainccinv(alpha, special.ndtr(-score))
        below = special.gammainc(alpha[..., None, :], value[..., None])
        total += np.exp(-0.5 * score**2) * below.prod(axis=-1, where=others)
    return total / total.sum(axis=-1, keepdims=True)


def _protect(exceedance: np.ndarray, risk: np.ndarray) -> np.ndarray:
    return exceedance + risk[..., None] * (1 / exceedance.shape[-1] - exceedance)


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
