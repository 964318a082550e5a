"""The result of fitting observers to one subject."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import xarray as xr
from scipy.special import bdtrc

from bayesconf._shared.display import Block, Rows
from bayesconf._shared.storage import dataset_to_frame, frame_to_dataset, to_json
from bayesconf.results.base import Result, left_out_notes, what_was_read
from bayesconf.trials.checks import REVERSED_SCALE, chance_of_fall

#: A posterior predictive p-value below this is reported as a misfit. Such p-values crowd toward
#: one half when the model is right, so it raises few false alarms.
MISFIT = 0.05
#: An observer with this probability is named as the answer.
SETTLED = 0.9
EVIDENCE_FORMATS = {"log_evidence": ".2f", "pareto_k": ".2f", "predictive_p": ".2f"}
ONE_STRENGTH = (
    "With one strength level, the Bayesian and Difference observers are the same model and cannot "
    "be told apart. Use at least two strengths."
)
AT_CHANCE = "Check that the choice column holds the answer given, and that the task was done."
_TABLES = ("evidence", "diagnostics", "trials", "left_out")
_GROUPS = ("posterior", "log_likelihood", "posterior_predictive", "observed_data", "constant_data")


@dataclass(frozen=True, repr=False, eq=False)
class SubjectFit(Result):
    """How well each observer explains one subject.

    Attributes
    ----------
    evidence
        By observer: ``log_evidence``, its Monte Carlo ``standard_error``, the ``pareto_k`` of its
        importance weights, and the observer's ``probability`` under an even prior.
    diagnostics
        By observer: the sampler's ``draws`` and ``effective_draws``, whether the evidence is
        ``reliable``, and posterior predictive p-values for all responses (``predictive_p``) and
        for the choices alone (``psychometric_p``).
    idata
        An ArviZ DataTree for each observer. Its ``response`` is confidence signed by choice.
    regions
        Each observer's variables and thresholds over the signal plane, for ``plots.regions``.
    trials, left_out
        The trials that were fitted, and a count of the others by reason.
    settings
        The options as they were applied, with the seed and the rule for the confidence scale.
    """

    evidence: pd.DataFrame
    diagnostics: pd.DataFrame
    idata: dict[str, xr.DataTree]
    regions: xr.Dataset
    trials: pd.DataFrame
    left_out: pd.DataFrame
    settings: dict[str, Any]

    @property
    def subject(self) -> Any:
        """The subject's id."""
        return self.trials["subject"].iloc[:1].tolist()[0]

    @property
    def best(self) -> str:
        """The observer with the most evidence."""
        return str(self.evidence["log_evidence"].idxmax())

    @property
    def misfit(self) -> bool:
        """Whether even the best observer fails the posterior predictive check."""
        return bool(self.diagnostics.loc[self.best, "predictive_p"] < MISFIT)

    @property
    def psychometric_misfit(self) -> bool:
        """Whether the best observer fails that check on the choices alone."""
        return bool(self.diagnostics.loc[self.best, "psychometric_p"] < MISFIT)

    @property
    def confounded(self) -> bool:
        """Whether the design makes two of the observers the same model."""
        return self.trials["strength"].nunique() == 1 and {"bayes", "difference"} <= {*self.idata}

    @property
    def near_chance(self) -> bool:
        """Whether the accuracy could be that of guessing."""
        informative = self.trials[self.trials["strength"] > 0]
        right = int((informative["target"] == informative["choice"]).sum())
        return bool(bdtrc(right - 1, len(informative), 0.5) > 0.05)

    @property
    def conclusion(self) -> str:
        """The comparison in plain words."""
        ranked = self.evidence["probability"].sort_values(ascending=False)
        if len(ranked) == 1:
            return f"Only {self.best} was fitted, so there is nothing to compare it with."
        odds = ", ".join(f"{name} {probability:.2f}" for name, probability in ranked.items())
        if ranked.iloc[0] < SETTLED:
            verdict = f"These trials do not settle the observer, though {self.best} leads"
        elif self.near_chance:
            verdict = f"Accuracy is not clearly above chance, so do not rely on {self.best}'s lead"
        else:
            verdict = f"Of these observers, {self.best} explains this person's confidence best"
        caveat = " Even that observer describes the data poorly." if self.misfit else ""
        return f"{verdict} (probabilities: {odds}).{caveat}"

    @property
    def shortfalls(self) -> list[str]:
        """For each evidence that missed its tolerance, what happened and what to do."""
        remedy = (
            "Use proposal='adaptive'."
            if self.settings["proposal"] == "paper"
            else "Raise max_draws, or simplify the model: fewer levels, or transducer='power'."
        )
        table = self.evidence.join(self.diagnostics)
        return [
            f"The evidence for {name} is not reliable: after {row.draws:,} draws its standard "
            f"error is {row.standard_error:.3f} (at most {row.tolerance:g} is wanted) and its "
            f"Pareto k is {row.pareto_k:.2f} (at most 0.7). {remedy}"
            for name, row in table[~table["reliable"]].iterrows()
        ]

    @property
    def notes(self) -> list[str]:
        """Everything that should lower trust in the conclusion."""
        notes, checks = self.shortfalls, self.diagnostics.loc[self.best]
        if self.confounded:
            notes.append(ONE_STRENGTH)
        if self.misfit:
            notes.append(
                f"The best observer, {self.best}, fails the posterior predictive check (p = "
                f"{checks['predictive_p']:.3f}), so it is only the least bad of these. See "
                "plots.distributions, and try the weighted observer or metacognitive_noise=True."
            )
        if self.psychometric_misfit:
            notes.append(psychometric_note("The choices", self.settings["transducer"]))
        if self.near_chance:
            notes.append(f"Accuracy is not clearly above chance. {AT_CHANCE}")
        if chance_of_fall(self.trials, "strength") < 0.025:
            notes.append("Accuracy seems to fall with strength. Check that higher means easier.")
        if chance_of_fall(self.trials, "confidence") < 0.001:
            notes.append(REVERSED_SCALE)
        return notes + left_out_notes(self.left_out)

    @property
    def opening(self) -> str:
        """What was read and fitted, in a line."""
        read = what_was_read([self.trials], self.left_out)
        return f"Subject {self.subject}: {read}. {describe(self.settings)}"

    def _blocks(self) -> Iterator[Block]:
        yield self.opening
        yield self.conclusion
        yield Rows(self.evidence.join(self.diagnostics["predictive_p"]), EVIDENCE_FORMATS)
        yield self.notes

    def _settings(self) -> dict[str, Any]:
        return self.settings

    def _nodes(self) -> dict[str, xr.Dataset]:
        nodes = {f"tables/{name}": frame_to_dataset(getattr(self, name)) for name in _TABLES}
        nodes["tables/settings"] = xr.Dataset(attrs={"settings": to_json(self.settings)})
        nodes["tables/regions"] = self.regions
        for name, tree in self.idata.items():
            nodes |= {f"{name}/{group}": tree.children[group].to_dataset() for group in _GROUPS}
        return nodes

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        return cls._from_nodes({node.relative_to(tree): node.to_dataset() for node in tree.subtree})

    @classmethod
    def _from_nodes(cls, nodes: dict[str, xr.Dataset]) -> Self:
        tables = {name: dataset_to_frame(nodes[f"tables/{name}"]) for name in _TABLES}
        idata = {
            name: xr.DataTree.from_dict({group: nodes[f"{name}/{group}"] for group in _GROUPS})
            for name in tables["evidence"].index
        }
        settings = json.loads(nodes["tables/settings"].attrs["settings"])
        return cls(idata=idata, regions=nodes["tables/regions"], settings=settings, **tables)


def describe(settings: dict[str, Any]) -> str:
    """Say in a line which model was fitted, and to which scale."""
    noise = " and metacognitive noise" if settings["metacognitive_noise"] else ""
    return f"Fitted with a {settings['transducer']} transducer{noise}, to {settings['scale']}."


def psychometric_note(whose: str, transducer: str) -> str:
    """Say that the psychometric function fits poorly, and what to try."""
    remedy = "See plots.psychometric." if transducer == "free" else "Try transducer='free'."
    return (
        f"{whose} do not follow the fitted psychometric function, and that misfit can decide which "
        f"observer wins. {remedy}"
    )
