"""The result of fitting observers to a group."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import frame_to_dataset
from bayesconf.data.accuracy import reversed_scales
from bayesconf.results.base import Result, findable, unanswered, under
from bayesconf.results.comparison import GroupComparison, compare_group
from bayesconf.results.pooling import HOLDS, MOVES, differing_columns, unsteady
from bayesconf.results.stacking import stack
from bayesconf.results.subject import SubjectFit, pooled_doubts
from bayesconf.results.timing import dependence_range


@dataclass(frozen=True, repr=False, eq=False)
class GroupFit(Result):
    """How well each observer explains each subject, and the group.

    Attributes
    ----------
    subjects
        Each subject's ``SubjectFit``, by id.
    failures
        Why each of the other subjects could not be fitted, by id.
    left_out
        How many trials of each subject were left out of the table, by reason.
    """

    subjects: dict[Any, SubjectFit]
    failures: dict[Any, str]
    left_out: pd.DataFrame

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """Every subject's ``evidence``, indexed by (subject, observer)."""
        return self._stacked(lambda fit: fit.evidence)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Every subject's ``diagnostics``, indexed by (subject, observer)."""
        return self._stacked(lambda fit: fit.diagnostics)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Every subject's ``parameters``, indexed by (subject, observer, parameter)."""
        return findable(self._stacked(lambda fit: fit.parameters))

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """Every subject's ``slopes``, indexed by (subject, observer, parameter, term)."""
        return findable(self._stacked(lambda fit: fit.slopes))

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """Every subject's ``misfits`` under their best observer, by (subject, statistic, among)."""
        return self._stacked(lambda fit: fit.misfits)

    @cached_property
    def pooling(self) -> pd.DataFrame:
        """Every subject's ``pooling``, indexed by (subject, column, observer)."""
        return self._stacked(lambda fit: fit.pooling)

    @property
    def priors(self) -> pd.Series:
        """The prior of each (observer, parameter) that any subject's models have."""
        kinds = {str(fit.settings["priors"]): fit for fit in self._fits.values()}
        priors = pd.concat([fit.priors for fit in kinds.values()])
        return priors[~priors.index.duplicated()]

    @cached_property
    def comparison(self) -> GroupComparison:
        """What ``compare_group`` makes of the log evidence, with the observers' families."""
        return self._compare(self.by_observer("log_evidence"))

    def _compare(self, log_evidence: pd.DataFrame) -> GroupComparison:
        family, members = self.settings["families"], dict[str, list[str]]()
        for name in log_evidence.columns:
            members.setdefault(family.get(name, name), []).append(name)
        families = members if 1 < len(members) < log_evidence.shape[1] else None
        return compare_group(log_evidence, families=families, measure="log_evidence")

    @cached_property
    def confounds(self) -> list[str]:
        """The pooled columns that could decide the comparison.

        Allowing for one changes the answer, or most people fit no untimed observer.
        """
        misfit = 2 * len(self._who(lambda fit: fit.misfit)) > len(self.subjects)
        pooled = self.comparison

        def decides(column: str) -> bool:
            if misfit and not self.settings["timed"]:
                return True
            gains = self._by_subject(lambda fit: fit.gains(column))
            apart = self._compare(pooled.log_evidence + gains)
            before, after = (x.table["protected_exceedance"] for x in (pooled, apart))
            if pooled.winner is not None:
                return after[pooled.winner] < HOLDS
            if pooled.winning_family is not None and apart.families is not None:
                return apart.families["protected_exceedance"][pooled.winning_family] < HOLDS
            return (after - before).abs().max() > MOVES

        return [column for column in self._differing if len(pooled.table) > 1 and decides(column)]

    @cached_property
    def _differing(self) -> list[str]:
        return differing_columns([fit.pooling for fit in self.subjects.values()])

    @cached_property
    def _objections(self) -> list[Doubt]:
        """Why the comparison's answer cannot be taken as it stands."""
        doubted = self._who(lambda fit: fit.near_chance or bool(fit.uninformative))
        if len(doubted) == len(self._fits):
            return [Doubt("nobody_informative")]
        if self.confounds:
            return pooled_doubts(self._differing, self.confounds)
        if doubted and self._without(doubted).winner != self.comparison.winner:
            return [Doubt("decided_by_uninformative", one) for one in doubted]
        return []

    def _without(self, subjects: list[Any]) -> GroupComparison:
        return self._compare(self.comparison.log_evidence.drop(subjects))

    @property
    def winner(self) -> str | None:
        """The observer that the conclusion names as the most common, or None."""
        return None if self._objections else self.comparison.winner

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The options as they were applied."""
        fits = list(self._fits.values())
        transducers = " or ".join(sorted({fit.settings["transducer"] for fit in fits}))
        return max(fits, key=lambda fit: len(fit.evidence)).settings | {"transducer": transducers}

    @property
    def _fits(self) -> dict[Any, SubjectFit]:
        if not self.subjects:
            raise ValueError("No subject of this condition could be fitted. See its failures.")
        return self.subjects

    @property
    def _ids(self) -> pd.Index:
        """An index in which a tuple is one id, and not several levels."""
        return pd.Index(list(self._fits), name="subject", tupleize_cols=False)

    def _stacked(self, table: Callable[[SubjectFit], pd.DataFrame]) -> pd.DataFrame:
        """Stack a table of each subject's, with their ids as the first level."""
        stacked = pd.concat(dict(enumerate(map(table, self._fits.values()))), names=["subject"])
        return stacked.set_axis(stacked.index.set_levels([self._ids], level=[0]))

    def by_observer(self, column: str) -> pd.DataFrame:
        """Return a column of ``evidence`` as a table of subjects by observers.

        Where only some subjects' designs make two observers one model, both get its value.
        """
        return self._by_subject(lambda fit: fit.evidence[column])

    def _by_subject(self, values: Callable[[SubjectFit], pd.Series]) -> pd.DataFrame:
        names = pd.Index(self.settings["observers"], name="observer")
        rows = [values(x)[[*map(x.entered_as, names)]].to_numpy() for x in self._fits.values()]
        return pd.DataFrame(rows, self._ids, names)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name."""
        comparison = self.comparison
        table = comparison.table.assign(omnibus_risk=comparison.omnibus_risk)
        intervals = comparison.shares[["lower", "upper"]].add_prefix("frequency_")
        return {
            "evidence": self.evidence.join(self.diagnostics),
            "parameters": self.parameters,
            **({"slopes": self.slopes} if len(self.slopes) else {}),
            "comparison": table.join(intervals),
            **({} if comparison.families is None else {"families": comparison.families}),
            "misfits": self.misfits,
            "t_tests": comparison.t_tests,
            "left_out": self.left_out.set_index("subject"),
            "doubts": self.doubts.set_index("doubt"),
        }

    @cached_property
    def _dependence(self) -> pd.DataFrame:
        """Whether confidence depends on time and on visibility, in those who can show it."""
        able = self._who(lambda fit: fit.timed and not (fit.near_chance or fit.uninformative))
        return dependence_range([self.subjects[x] for x in able], self._differing)

    @cached_property
    def _doubts(self) -> list[Doubt]:
        doubts = [Doubt("not_fitted", one, why) for one, why in self.failures.items()]
        doubts += [x for fit in self.subjects.values() for x in fit._own_doubts]
        if not self.subjects:
            return doubts
        chances = reversed_scales([fit.trials for fit in self.subjects.values()])
        both = zip(self.subjects, chances, strict=True)
        doubts += [Doubt("reversed_scale", one, size=p) for one, p in both if p > 0]
        if not self.settings.get("by"):  # Trials are left out before they are given a condition.
            doubts += unanswered_in([self], self.left_out)
        doubts += self._objections
        if not self.confounds:
            doubts += pooled_doubts(self._differing, [])
        return doubts + unsteady([fit.pooling for fit in self.subjects.values()])

    def _who(self, applies: Callable[[SubjectFit], bool]) -> list[Any]:
        return [one for one, fit in self.subjects.items() if applies(fit)]

    def _nodes(self) -> dict[str, xr.Dataset]:
        failures = pd.DataFrame(list(self.failures.items()), columns=["subject", "why"])
        nodes = {
            "failures": frame_to_dataset(failures),
            "left_out": frame_to_dataset(self.left_out),
        }
        parts = [fit._nodes() for fit in self.subjects.values()]
        return nodes | under("subjects", stack(parts, list(self.subjects)))


def unanswered_in(groups: Iterable[GroupFit], left_out: pd.DataFrame) -> list[Doubt]:
    """Return the people many of whose trials had no answer, in some conditions together."""
    fitted, failed = Counter[Any](), set[Any]()
    for group in groups:
        fitted.update({one: len(fit.trials) for one, fit in group.subjects.items()})
        failed.update(group.failures)
    return list(unanswered(left_out[~left_out["subject"].isin(list(failed))], fitted))
