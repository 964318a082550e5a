"""The results of fitting observers to a group, and to a group in several conditions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd
import xarray as xr

from bayesconf._shared.display import Block, Rows
from bayesconf._shared.storage import dataset_to_frame, frame_to_dataset
from bayesconf._shared.tables import listing
from bayesconf.comparison import GroupComparison, compare_group
from bayesconf.results.base import Result, left_out_notes, under, what_was_read
from bayesconf.results.stacking import stack, unstack
from bayesconf.results.subject import (
    AT_CHANCE,
    ONE_STRENGTH,
    SubjectFit,
    describe,
    psychometric_note,
)
from bayesconf.trials.checks import REVERSED_SCALE, chance_of_fall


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
        return _keyed({one: fit.evidence for one, fit in self._fits.items()})

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Every subject's ``diagnostics``, indexed by (subject, observer)."""
        return _keyed({one: fit.diagnostics for one, fit in self._fits.items()})

    @cached_property
    def comparison(self) -> GroupComparison:
        """What ``compare_group`` makes of the log evidence."""
        return compare_group(self.by_observer("log_evidence"), measure="log_evidence")

    @property
    def settings(self) -> dict[str, Any]:
        """The options as they were applied."""
        fits = list(self._fits.values())
        transducers = " or ".join(sorted({fit.settings["transducer"] for fit in fits}))
        return fits[0].settings | {"transducer": transducers}

    @property
    def _fits(self) -> dict[Any, SubjectFit]:
        if not self.subjects:
            raise ValueError("No subject of this condition could be fitted. See its failures.")
        return self.subjects

    def by_observer(self, column: str) -> pd.DataFrame:
        """Return a column of ``evidence`` as a table of subjects by observers."""
        rows = [fit.evidence[column] for fit in self._fits.values()]
        return pd.DataFrame(rows).set_axis(_ids(self._fits))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name."""
        return {
            "evidence": self.evidence.join(self.diagnostics),
            "comparison": self.comparison.table.assign(omnibus_risk=self.comparison.omnibus_risk),
            "t_tests": self.comparison.t_tests,
            "left_out": self.left_out.set_index("subject"),
        }

    @property
    def conclusion(self) -> str:
        """The comparison in plain words."""
        best = pd.Series([fit.best for fit in self._fits.values()]).value_counts()
        counts = ", ".join(f"{name} for {count}" for name, count in best.items())
        poor = len(self._who(lambda fit: fit.misfit))
        caveat = f" For {poor} of them even the best describes the data poorly." if poor else ""
        return (
            f"{self._verdict()} Among the {len(self.subjects)} people here, the best observer is "
            f"{counts}.{caveat}"
        )

    def _verdict(self) -> str:
        """Name the commonest observer, unless people who may not have done the task decide it."""
        guessers = self._who(lambda fit: fit.near_chance)
        if not guessers:
            return self.comparison.conclusion
        if len(guessers) == len(self.subjects):
            return f"No observer can be named, as nobody is clearly above chance. {AT_CHANCE}"
        others = compare_group(self.comparison.log_evidence.drop(guessers), measure="log_evidence")
        if others.winner == self.comparison.winner:
            return self.comparison.conclusion
        return (
            f"The answer depends on {_people(guessers)}, not clearly above chance. Leaving them "
            f"out: {others.conclusion} With everyone: {self.comparison.conclusion}"
        )

    @property
    def shortfalls(self) -> list[str]:
        """The subjects who could not be fitted, and those whose evidence missed its tolerance."""
        notes = [f"Subject {one} was not fitted: {why}" for one, why in self.failures.items()]
        if short := self._who(lambda fit: not fit.diagnostics["reliable"].all()):
            example = self.subjects[short[0]].shortfalls[0]
            notes.append(f"Some evidence is unreliable for {_people(short)}. The first: {example}")
        return notes

    @property
    def notes(self) -> list[str]:
        """Everything that should lower trust in the conclusion."""
        notes = self.shortfalls
        if who := self._who(lambda fit: fit.confounded):
            notes.append(f"{ONE_STRENGTH} This concerns {_people(who)}.")
        if who := self._who(lambda fit: fit.misfit):
            notes.append(
                f"The best observer fails the posterior predictive check for {_people(who)}. Try "
                "the weighted observer or metacognitive_noise=True."
            )
        if who := self._who(lambda fit: fit.psychometric_misfit):
            whose = f"The choices of {_people(who)}"
            notes.append(psychometric_note(whose, self.settings["transducer"]))
        if who := self._who(lambda fit: fit.near_chance):
            notes.append(f"Accuracy is not clearly above chance for {_people(who)}.")
        if who := self._who(lambda fit: chance_of_fall(fit.trials, "confidence") < 0.001):
            notes.append(f"{REVERSED_SCALE} This concerns {_people(who)}.")
        present = [*self.subjects, *self.failures]
        if who := self.left_out["subject"][~self.left_out["subject"].isin(present)].tolist():
            notes.append(f"No trial was left for {_people([*dict.fromkeys(who)])}.")
        return notes + left_out_notes(self.left_out)

    def _who(self, applies: Callable[[SubjectFit], bool]) -> list[Any]:
        return [one for one, fit in self.subjects.items() if applies(fit)]

    @property
    def opening(self) -> str:
        """What was read and fitted, in a line."""
        read = what_was_read([fit.trials for fit in self._fits.values()], self.left_out)
        people = f"{len(self.subjects)} subject{'s' * (len(self.subjects) > 1)}"
        failed = f" ({len(self.failures)} more could not be fitted)" * bool(self.failures)
        return f"{people}{failed}, {read}. {describe(self.settings)}"

    def _blocks(self) -> Iterator[Block]:
        if self.subjects:
            yield self.opening
            yield self.conclusion
            yield from self.details()
        yield self.notes

    def details(self) -> Iterator[Block]:
        """Yield the tables that stand behind the conclusion."""
        yield from self.comparison.details()
        summed = (self.by_observer("standard_error") ** 2).sum() ** 0.5
        yield (
            f"Monte Carlo standard errors are at most {self.evidence['standard_error'].max():.3f} "
            f"for a subject and {summed.max():.2f} for a sum; the largest Pareto k is "
            f"{self.evidence['pareto_k'].max():.2f}."
        )

    def _settings(self) -> dict[str, Any]:
        return self.settings

    def _nodes(self) -> dict[str, xr.Dataset]:
        failures = pd.DataFrame(list(self.failures.items()), columns=["subject", "why"])
        nodes = {
            "failures": frame_to_dataset(failures),
            "left_out": frame_to_dataset(self.left_out),
        }
        parts = [fit._nodes() for fit in self.subjects.values()]
        return nodes | under("subjects", stack(parts, list(self.subjects)))

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        fits = [SubjectFit._from_nodes(nodes) for nodes in unstack(tree["subjects"])]
        failures = dataset_to_frame(tree["failures"])
        return cls(
            {fit.subject: fit for fit in fits},
            dict(zip(failures["subject"].tolist(), failures["why"], strict=True)),
            dataset_to_frame(tree["left_out"]),
        )


@dataclass(frozen=True, repr=False, eq=False)
class ConditionFits(Result, Mapping[Any, GroupFit]):
    """A mapping from each condition in the column ``by`` to its ``GroupFit``."""

    by: str
    groups: dict[Any, GroupFit]

    def __getitem__(self, condition: Any) -> GroupFit:
        return self.groups[condition]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def evidence(self) -> pd.DataFrame:
        """Every ``evidence``, indexed by (condition, subject, observer)."""
        return self._stacked(lambda group: group.evidence)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """Every ``diagnostics``, indexed by (condition, subject, observer)."""
        return self._stacked(lambda group: group.diagnostics)

    @property
    def comparison(self) -> dict[Any, GroupComparison]:
        """Each condition's comparison."""
        return {condition: group.comparison for condition, group in self.items() if group.subjects}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name, with the condition as first level."""
        each = {condition: group.tables() for condition, group in self.items() if group.subjects}
        joined = {
            name: pd.concat({key: tables[name] for key, tables in each.items()}, names=[self.by])
            for name in next(iter(each.values()))
        }
        return joined | {"left_out": self.left_out.set_index("subject")}

    @property
    def left_out(self) -> pd.DataFrame:
        """The trials that were left out, which happens before they are divided among conditions."""
        return pd.concat([group.left_out for group in self.values()]).drop_duplicates()

    @property
    def opening(self) -> str:
        """What was read and fitted, in a line."""
        fits = [fit for group in self.values() for fit in group.subjects.values()]
        read = what_was_read([fit.trials for fit in fits], self.left_out)
        people = len({fit.subject for fit in fits})
        return (
            f"{people} subject{'s' * (people > 1)} in {len(self)} conditions of {self.by}, {read}. "
            f"{describe(self._settings())}"
        )

    def _stacked(self, table: Callable[[GroupFit], pd.DataFrame]) -> pd.DataFrame:
        tables = {condition: table(group) for condition, group in self.items() if group.subjects}
        return pd.concat(tables, names=[self.by])

    def _blocks(self) -> Iterator[Block]:
        yield self.opening
        yield Rows(self._stacked(lambda group: group.comparison.table[["frequency"]]).unstack())
        for condition, group in self.items():
            yield f"{self.by} = {condition}"
            yield from group._blocks()

    def _settings(self) -> dict[str, Any]:
        return next(group for group in self.values() if group.subjects).settings | {"by": self.by}

    def _nodes(self) -> dict[str, xr.Dataset]:
        nodes = {"by": frame_to_dataset(pd.DataFrame({self.by: list(self)}))}
        for place, group in enumerate(self.values()):
            nodes |= under(f"conditions/{place}", group._nodes())
        return nodes

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        ((by, conditions),) = dataset_to_frame(tree["by"]).to_dict("list").items()
        groups = [GroupFit._from_tree(tree[f"conditions/{at}"]) for at in range(len(conditions))]
        return cls(str(by), dict(zip(conditions, groups, strict=True)))


def _ids(subjects: Iterable[Any]) -> pd.Index:
    """Return an index in which a tuple is one id, and not several levels."""
    return pd.Index(list(subjects), name="subject", tupleize_cols=False)


def _keyed(tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """Stack the subjects' tables, with their ids as the first level."""
    stacked = pd.concat(dict(enumerate(tables.values())), names=["subject"])
    return stacked.set_axis(stacked.index.set_levels([_ids(tables)], level=[0]))


def _people(ids: list[Any]) -> str:
    return f"subject {listing(ids)}" if len(ids) == 1 else f"{len(ids)} subjects ({listing(ids)})"
