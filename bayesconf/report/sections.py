"""The sections of the page for a subject, a group, its conditions and a planned study."""

from collections.abc import Sequence
from typing import Any

import arviz_stats
import pandas as pd

from bayesconf import plots
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.page import Picture, picture
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.recovery import Recovery
from bayesconf.results.subject import RESTATED, SubjectFit
from bayesconf.wording.comparison import MOST_NAMED
from bayesconf.wording.observers import EVIDENCE_FORMATS
from bayesconf.wording.results import wording_of

type Sections = dict[str, Sequence[Block | Picture]]

RESAMPLING = (
    "The posterior is resampled from importance draws. Its four chains come from separate draws, "
    "and repeats stay side by side, so the effective sample sizes reflect the weights."
)
CHECKS = (
    "A predictive p-value is how often data simulated from the fit stray further from it than the "
    "real data do: for all responses (predictive_p), and for the choices alone (psychometric_p). "
    "A timed observer's first check includes the times, and chronometric_p is for those and the "
    "choices. A value below 0.05 is a misfit."
)
MISFITS = (
    "The largest misfits of the best observer. z says how sure one is, and its size how much it "
    "matters: missing an even choice by five points has a size of 0.1."
)
MOST_MISFITS = 8
_MISFIT_FORMATS = {"observed": ".3g", "predicted": ".3g", "z": ".1f", "size": ".2f"}
BARS = "Log evidence with two Monte Carlo standard errors, and the probabilities that follow."
REGIONS = "Confidence across the plane of signals; darker is surer."
THRESHOLDS = (
    "The evidence that each rating needs, by the time that the decision took; darker is surer. The "
    "dotted line is the evidence that the choice needed."
)
GROUP_BARS = (
    "Log evidence summed over subjects, with two Monte Carlo standard errors, and the probability "
    "that each observer is the most common. The dotted line is where one is named."
)
_QUARTILES = {"lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75}
_PARAMETER_FORMATS = dict.fromkeys(["mean", "lower", "upper"], ".3g")
FORMATS = EVIDENCE_FORMATS | {
    "effective_draws": ".0f",
    "psychometric_p": ".2f",
    "chronometric_p": ".2f",
    "tolerance": "g",
}


def subject_sections(fit: SubjectFit) -> Sections:
    summaries: list[Block | Picture] = [
        "Each observer's parameters, with 90% intervals:",
        Rows(fit.parameters, _PARAMETER_FORMATS, None),
        f"ArviZ's summary of the leading observers. {RESAMPLING}",
    ]
    for name in fit.evidence["log_evidence"].nlargest(MOST_NAMED).index:
        tree = fit.idata[name]
        shown = [x for x in tree.posterior.data_vars if x not in RESTATED]
        summary = arviz_stats.summary(tree, var_names=shown, ci_prob=0.9, round_to="none")
        formats = dict.fromkeys(summary, ".3g") | dict.fromkeys(["ess_bulk", "ess_tail"], ".0f")
        summaries.append(Rows(summary.rename_axis(columns=name), formats | {"r_hat": ".2f"}, None))
    drawn = plots.posterior(fit).viz["figure"].item().axes[0]
    summaries.append(
        picture(drawn, f"The posterior under {fit.best}, with its mean and 89% interval.")
    )
    return {
        "Evidence": [Rows(fit.evidence, FORMATS), picture(plots.evidence(fit), BARS)],
        "Posterior summary and diagnostics": [Rows(fit.diagnostics, FORMATS), *summaries],
        **_changes(fit, fit.best),
        "Predictive checks": [
            CHECKS,
            MISFITS,
            Rows(fit.misfits[:MOST_MISFITS], _MISFIT_FORMATS, None),
            *_predictive(fit, ""),
            picture(plots.predictions(fit), "What the leading observers predict."),
            *([] if fit.timed else [picture(plots.regions(fit), REGIONS)]),
        ],
    }


def _changes(fit: SubjectFit | GroupFit, leader: str) -> Sections:
    slopes = fit.slopes[fit.slopes.index.get_level_values("observer") == leader]
    if slopes.empty:
        return {}
    caption = f"The responses by each covariate, against what the {leader} observer predicts."
    return {
        "From trial to trial": [
            picture(plots.changes(fit), caption),
            f"The slopes under {leader}, for each unit of a term, with 90% intervals:",
            Rows(slopes.droplevel("observer"), _PARAMETER_FORMATS, None),
        ]
    }


def _predictive(fit: SubjectFit | GroupFit, whose: str) -> list[Picture]:
    leader = fit.best if isinstance(fit, SubjectFit) else fit.comparison.leader
    figures = {
        plots.distributions: "Confidence, signed by choice",
        plots.psychometric: "The choices",
        plots.confidence: "Mean confidence in right and wrong answers",
        plots.calibration: "Accuracy by rating",
        plots.roc: "The type-2 ROC",
        plots.zroc: "The ROC and zROC of the ratings",
    }
    if timed := fit.settings["timed"]:
        figures |= {plots.times: "Quantiles of time", plots.rating_times: "Time by rating"}
    pictures = [
        picture(draw(fit), f"{whose}{what}, against what the {leader} observer predicts.")
        for draw, what in figures.items()
    ]
    return [*pictures, picture(plots.thresholds(fit), THRESHOLDS)] if timed else pictures


def group_sections(group: GroupFit) -> Sections:
    figures = [
        picture(plots.evidence(group), GROUP_BARS),
        picture(plots.shares(group), "How common each observer is, if people differ."),
    ]
    if group.comparison.families is not None:
        figures.append(picture(plots.shares(group, families=True), "The same for each family."))
    if len(group.comparison.table) >= 3:
        figures += [
            picture(plots.simplex(group), "The shares of three observers, against each other."),
            picture(plots.subjects(group), "Each subject's evidence, with two standard errors."),
        ]
    fits = sorted(group.subjects.values(), key=lambda x: x.diagnostics["predictive_p"][x.best])
    examples = {"The worst": fits[0], "The median": fits[len(fits) // 2]}
    checks = _predictive(group, "Everyone's trials. ") + [
        picture(
            plots.distributions(fit),
            f"{rank} fit, subject {fit.subject}, against what the {fit.best} observer predicts.",
        )
        for rank, fit in list(examples.items())[: len(fits)]
    ]
    largest = group.misfits.groupby(level=0, sort=False).head(1)
    rows = {one: _overview(fit) for one, fit in group.subjects.items()}
    people = pd.DataFrame.from_dict(rows, orient="index").rename_axis(columns="subject")
    return {
        "Comparison": [*wording_of(group).details(), *figures],
        "Parameters": _parameters(group),
        **_changes(group, group.comparison.leader),
        "Posterior summary and diagnostics": [
            "Each subject's best observer, with its probability and ArviZ's summary of its σ or "
            f"drift. The sampler's error and Pareto k are the worst over observers. {RESAMPLING}",
            Rows(people, FORMATS | {"ess": ".0f", "r_hat": ".2f", "σ": ".3g", "sd": ".2g"}, None),
        ],
        "Predictive checks": [CHECKS, MISFITS, Rows(largest, _MISFIT_FORMATS, None), *checks],
    }


def _parameters(group: GroupFit) -> list[Block]:
    table, leader = group.parameters, group.comparison.leader
    scalars = table[~table.index.get_level_values("parameter").str.contains("[", regex=False)]
    means = scalars["mean"].groupby(["observer", "parameter"], sort=False)
    spread = {name: means.quantile(share) for name, share in _QUARTILES.items()}
    leading = scalars[scalars.index.get_level_values("observer") == leader].droplevel("observer")
    return [
        "People's posterior means, under each observer:",
        Rows(pd.DataFrame(spread), dict.fromkeys(spread, ".3g"), None),
        f"Each person under {leader}, with 90% intervals. group.parameters has the rest.",
        Rows(leading, _PARAMETER_FORMATS, None),
    ]


def _overview(fit: SubjectFit) -> dict[str, Any]:
    name, shown = ("drift", "drift") if fit.timed else ("sigma", "σ")
    summary = arviz_stats.summary(fit.idata[fit.best], var_names=name, round_to="none").iloc[0]
    return {
        "trials": len(fit.trials),
        "best": fit.best,
        "probability": fit.evidence["probability"][fit.best],
        shown: summary["mean"],
        "sd": summary["sd"],
        "ess": summary["ess_bulk"],
        "r_hat": summary["r_hat"],
        "error": fit.evidence["standard_error"].max(),
        "pareto_k": fit.evidence["pareto_k"].max(),
        "predictive_p": fit.diagnostics["predictive_p"][fit.best],
    }


def condition_sections(fits: ConditionFits) -> Sections:
    return {
        f"{fits.label(condition)}: {heading.lower()}": blocks
        for condition, group in fits._fitted.items()
        for heading, blocks in group_sections(group).items()
    }


def recovery_sections(result: Recovery) -> Sections:
    drawn = picture(plots.recovery(result), "The recovery matrix.")
    return {"Recovery": [drawn, *wording_of(result).details()]}
