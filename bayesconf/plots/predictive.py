"""One subject's data beside what a fitted observer predicts."""

from typing import Any

import arviz as az
import numpy as np
import pandas as pd

from bayesconf._shared.canvas import grid_axes, one_axes, plain
from bayesconf._shared.tables import listing
from bayesconf.design import strength_groups
from bayesconf.plots.style import colours, expect, signed_axis, signed_levels
from bayesconf.results.subject import SubjectFit

BAND = (0.025, 0.975)


def distributions(fit: SubjectFit, observer: str | None = None, *, ax: Any = None) -> np.ndarray:
    """Draw signed confidence by target and strength, with 95% predictive bands (Fig. 6).

    The observer is the best unless named. It takes Axes of shape (2, groups of strengths).
    """
    name, observed, replicated = _responses(fit, observer)
    trials, levels = fit.trials, signed_levels(fit.settings["levels"])
    groups = strength_groups(trials["strength"].to_numpy())
    axes = grid_axes(ax, 2, groups.max() + 1, (2.5, 2.1), sharex=True, sharey=True)
    for (row, column), panel in np.ndenumerate(axes):
        strengths = trials["strength"][groups == column]
        blank = strengths.max() == 0  # These trials have no target, so both rows show them all.
        here = (groups == column) & ((trials["target"].to_numpy() == row + 1) | blank)
        if here.any():
            shares = np.column_stack([(replicated[:, here] == x).mean(axis=1) for x in levels])
            seen = [(observed[here] == x).mean() for x in levels]
            _against_band(panel, levels, seen, shares, name, colours(fit.idata)[name])
        signed_axis(panel, fit.settings["levels"])
        if row == 0:
            panel.set_title(f"Strength {_range(strengths)}", fontsize=10)
        else:
            panel.set_xlabel("Signed confidence")
        if column == 0:
            panel.set_ylabel(f"Target {row + 1}\nshare of trials")
    drawn = [panel for panel in axes[0, ::-1].tolist() + axes[1].tolist() if panel.collections]
    drawn[0].legend(fontsize=7)
    return axes


def psychometric(fit: SubjectFit, observer: str | None = None, *, ax: Any = None) -> Any:
    """Draw the share of choice 2 against signed strength, with its 95% predictive band (Fig. 7)."""
    name, observed, replicated = _responses(fit, observer)
    strength = fit.trials["strength"].to_numpy()
    sign = (2 * fit.trials["target"].to_numpy() - 3) * (strength > 0)
    groups = sign * (strength_groups(strength) + 1)
    members = [groups == group for group in np.unique(groups)]
    ax = one_axes(ax, (4.8, 3.4))
    _against_band(
        ax,
        np.array([(sign * strength)[here].mean() for here in members]),
        [(observed[here] > 0).mean() for here in members],
        np.column_stack([(replicated[:, here] > 0).mean(axis=1) for here in members]),
        name,
        colours(fit.idata)[name],
    )
    unit = "rank of strength" if fit.settings["ranked"] else "strength"
    ax.set(xlabel=f"Signed {unit} (positive: target 2)", ylabel="Share of choice 2")
    ax.set_ylim(-0.03, 1.03)
    ax.legend(fontsize=8)
    return ax


def posterior(fit: SubjectFit, observer: str | None = None, **options: Any) -> Any:
    """Draw an observer's scalar parameters with ``arviz.plot_dist``, and return its collection."""
    name, _, _ = _responses(fit, observer)
    scalars = [x for x, draws in fit.idata[name].posterior.data_vars.items() if draws.ndim == 2]
    defaults = {
        "var_names": scalars,
        "backend": "matplotlib",
        "visuals": {"dist": {"color": colours(fit.idata)[name]}, "point_estimate_text": False},
        "figure_kwargs": {"figsize": (3 * min(len(scalars), 4), 2.4 * -(-len(scalars) // 4))},
    }
    return az.plot_dist(fit.idata[name], **(defaults | options))


def _responses(fit: SubjectFit, observer: str | None) -> tuple[str, np.ndarray, np.ndarray]:
    """Return the observer's name, the real responses, and the simulated ones by draw."""
    expect(fit, SubjectFit)
    name = fit.best if observer is None else observer
    if name not in fit.idata:
        raise ValueError(f"The observer {name!r} was not fitted. Name one of {listing(fit.idata)}.")
    observed = fit.idata[name].observed_data["response"].to_numpy()
    replicated = fit.idata[name].posterior_predictive["response"].to_numpy()
    return name, observed, replicated.reshape(-1, len(observed))


def _against_band(
    ax: Any, x: np.ndarray, observed: Any, replicated: np.ndarray, name: str, colour: str
) -> None:
    ax.fill_between(x, *np.quantile(replicated, BAND, axis=0), color=colour, alpha=0.25, lw=0)
    ax.plot(x, replicated.mean(axis=0), color=colour, label=f"{plain(name)}, 95% band")
    ax.plot(x, observed, "o", color="black", markersize=3.5, label="data")


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{x:.3g}" for x in (values.min(), values.max())))
