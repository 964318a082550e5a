"""What is asked of labels once they are fitted: rates, differences, and the gold that they need."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.interface.warning import warn
from ddcrowd.data.crowd import grade_values
from ddcrowd.data.groups import By, Groups, find_groups, task_values
from ddcrowd.data.sampling import find_sampling
from ddcrowd.data.strata import Labelled
from ddcrowd.reading.limits import refuse_beyond_limits
from ddcrowd.results.base import Worded
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.results.rate_tables import Rates


class RatesOfTasks(Worded):
    """The questions that any fit answers about its tasks as a whole."""

    tasks: pd.DataFrame
    probabilities: pd.DataFrame
    audit: pd.DataFrame
    missing: pd.DataFrame
    settings: dict[str, Any]

    def _labelled(self) -> list[Labelled]:
        """Return the one question of the tasks' class, or a yes-or-no one for each class."""
        raise NotImplementedError

    def _people(self) -> np.ndarray:
        """Return by task whether people's answers stand as its gold, as they do beside judges."""
        return np.zeros(len(self.tasks), bool)

    @property
    def about(self) -> pd.DataFrame:
        """Each task's own columns, as they came with its votes."""
        return self.tasks[self.settings["about"]]

    @property
    def audited(self) -> bool:
        """Whether enough random gold covers the tasks to measure the crowd's bias."""
        return bool(self._design().audited.all())

    def design(self, by: By = None, *, paired: By = None) -> str:
        """Say in a line how `rates` takes the tasks and their gold to have been sampled."""
        return self._wording().design(by, paired)

    def rates(
        self, by: By = None, *, population: bool = True, paired: By = None, mean: bool = False
    ) -> pd.DataFrame:
        """Return each class's ``share`` in each group, with a 90% interval (``lower``, ``upper``).

        Random gold corrects the crowd in each group, and a warning says where there is too little.
        Control tasks are left out. The table's corner names the `design`. If workers ``failed`` to
        answer, a column counts that, and another the tasks that were ``lost`` because all did.

        Parameters
        ----------
        by : str, list or Series, optional
            One of the tasks' own columns, several, or values indexed by task. By default all the
            tasks are one group.
        population : bool
            Whether the share is of tasks like these, and so has sampling error, or of these alone.
        paired : str, list, Series or False, optional
            The column of prompts, if several tasks answer each. By default it is one with a name
            such as "prompt" or "question_id", or else one whose values each have the same few
            tasks in a group.
        mean : bool
            Give each group's ``mean`` grade instead: of their values if they are numbers, and else
            of their places, from 0.

        Examples
        --------
        >>> import ddcrowd as dd
        >>> crowd = dd.simulate(random_seed=0)
        >>> labels = crowd.labels.assign(system=crowd.labels["task"] % 2)
        >>> fit = dd.fit_crowd(labels, gold=crowd.truth.sample(50, random_state=0))
        >>> fit.rates(by="system").shape
        (4, 3)
        """
        return self._rates(self._warned(by, paired), mean).table(population)

    def differences(
        self, by: By, *, population: bool = True, paired: By = None, mean: bool = False
    ) -> pd.DataFrame:
        """Return each group's share less each other's. The arguments are those of `rates`.

        The rows are by group, other and class, with the ``difference``, its 90% interval from
        ``lower`` to ``upper``, and ``probability_positive``. Two groups that share prompts are
        compared on those alone, and ``prompts`` says how many they are.
        """
        design = self._warned(by, paired)
        if (count := design.groups.sizes.size) < 2:
            raise ValueError(
                "A difference needs two groups. Give by= a column with several values."
            )
        refuse_beyond_limits(
            {"differences": count**2 * (1 if mean else self.probabilities.shape[1])}
        )
        return self._rates(design, mean).differences(population)

    def gold_needed(
        self,
        width: float,
        by: By = None,
        *,
        population: bool = True,
        paired: By = None,
        mean: bool = False,
    ) -> int:
        """Return about how many more random gold tasks would make every rate's interval this wide.

        ``width`` is ``upper`` less ``lower``, so 0.1 is five points either way, or with ``mean`` a
        twentieth of a grade. The other arguments are those of `rates`.
        """
        if not 0 < width < (np.inf if mean else 1):
            raise ValueError(f"width={width!r} must be between 0 and 1, as 0.1 is for ten points.")
        return self._rates(self._design(by, paired), mean).gold_needed(width, population)

    def draw_for_gold(self, count: int, random_seed: int | None = 0) -> pd.DataFrame:
        """Return a random sample of the tasks without gold, to be labelled by an expert.

        It has the tasks' own columns and an empty ``label``, so that the crowd cannot sway the
        expert. Filled in, it can be given as ``gold``.
        """
        rest = self.about[~self.tasks["gold"].to_numpy() & ~self._people()]
        if not 0 <= count <= len(rest):
            raise ValueError(f"count={count} must be at most the {len(rest):,} tasks without gold.")
        return rest.sample(count, random_state=random_seed).assign(label=None)

    def _design(self, by: By = None, paired: By = None) -> RateDesign:
        def among(table: pd.DataFrame, column: str) -> np.ndarray:
            return self.tasks.index.isin(table.index[table[column].astype(bool)])

        population = ~among(self.audit, "control")
        tasks, about = self.tasks[population], self.about[population]
        asked = (among(self.audit, "random") | among(self.missing, "gold"))[population]
        groups, (first, *more) = find_groups(tasks, by), self._labelled()
        others: dict[Hashable, np.ndarray] = {}
        if groups.names is not None:
            others[" and ".join(map(str, groups.names.names))] = groups.group
        if not more:
            others["label"] = first.probabilities[population].argmax(axis=1)
        if paired is not None and paired is not False:
            paired = task_values(tasks, paired, "paired")
        return RateDesign(
            population,
            groups,
            find_sampling(about, asked, groups.group, paired, others),
            first.known[population].any(axis=1),
            self._failures(groups, by),
            "people's answers" if self._people().any() else "random gold",
            self.settings["ticked"],
            len(self.missing.index.difference(self.tasks.index, sort=False)),
        )

    def _failures(self, groups: Groups, by: By) -> dict[str, np.ndarray]:
        """Return `RateDesign.failures`."""
        missing = self.missing.query("votes > 0")
        if missing.empty:
            return {}
        lost = ~missing.index.isin(self.tasks.index)
        tasks = pd.concat([self.tasks.loc[missing.index[~lost]], missing[lost]])
        place = 1 + groups.places(tasks, by)
        counts = {
            "failed": missing.loc[tasks.index, "votes"],
            "lost": ~tasks.index.isin(self.tasks.index),
        }
        sums = {x: np.bincount(place, y, groups.sizes.size + 1)[1:] for x, y in counts.items()}
        return {name: x.astype(int) for name, x in sums.items() if x.any()}

    def _warned(self, by: By, paired: By) -> RateDesign:
        if (design := self._design(by, paired)).doubts:
            warn(self._wording().warning(design))
        return design

    @waiting("Estimating the rates")
    def _rates(self, design: RateDesign, mean: bool = False) -> Rates:
        from ddcrowd.fitting.rates import fit_shares

        questions = [x.of(design.population) for x in self._labelled()]
        classes = self.probabilities.columns
        if mean and not questions[0].ordered:
            raise ValueError("Only grades have a mean. If these are grades, fit with ordered=True.")
        refuse_beyond_limits({"groups × classes": design.groups.sizes.size * len(classes)})
        weights = grade_values(classes)[:, None] if mean else np.eye(len(classes))
        if self.settings["multilabel"]:
            weights = np.array([[0.0], [1.0]])
        shares = fit_shares(questions, weights, design, self.settings["random_seed"])
        return Rates(shares, None if mean else classes, design)

    def _prevalence(self) -> pd.DataFrame:
        return self._rates(self._design()).table(population=False)
