"""The figure of rates by group."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesconf._shared.interface.canvas import one_axes
from bayesconf._shared.interface.fonts import legible
from ddcrowd.plots.style import class_style, legend, short
from ddcrowd.results.crowd import By, CrowdFit
from ddcrowd.results.rate_tables import Rates

#: Past this many classes, the commonest are drawn. Past this many groups, none is named.
MOST_CLASSES, NAMED_GROUPS = 8, 60


def rates(fit: CrowdFit, by: By = None, *, mean: bool = False, ax: Axes | None = None) -> Axes:
    """Draw each group's rates with their 90% intervals, the highest at the top.

    Of two classes it draws the second. ``by`` and ``mean`` are those of `CrowdFit.rates`.
    """
    return draw_rates(fit._rates(fit._warned(by, None), mean), ax)


@legible
def draw_rates(found: Rates, ax: Axes | None = None) -> Axes:
    """Draw rates that were already estimated."""
    groups, mean = found.design.groups.names, found.classes is None
    classes = [] if found.classes is None else found.classes
    centre, lower, upper = found.table(True).to_numpy().T[:3].reshape(3, -1, max(len(classes), 1))
    names = [
        ", ".join(map(str, x)) if isinstance(x, tuple) else x
        for x in ([] if groups is None else groups)
    ]
    audited = found.design.audited
    drawn = np.sort(np.argsort(-centre.sum(axis=0))[:MOST_CLASSES])
    drawn = drawn[1:] if found.shares[0].weights.shape[1] == 2 else drawn
    order, rows = np.argsort(centre[:, drawn[-1]]), np.arange(len(centre))
    ax = one_axes(ax, (6.5, min(1.3 + len(rows) * (0.14 + 0.1 * len(drawn)), 12)))
    handles = []
    for place, k in enumerate(drawn):
        style, height = class_style(place), rows + 0.7 * ((len(drawn) - 1) / 2 - place) / len(drawn)
        ax.hlines(height, lower[order, k], upper[order, k], color=style["color"])
        handles += ax.plot(centre[order, k], height, linestyle="", ms=5, **style)
    named = rows[: len(rows) * (groups is not None and len(rows) <= NAMED_GROUPS)]
    ax.set_yticks(
        named,
        [short(names[x]) + ("" if audited[x] or not audited.any() else " *") for x in order[named]],
    )
    what = f"Share that is {short(classes[drawn[0]])}" if len(drawn) == 1 and not mean else "Share"
    ax.set(xlabel="Mean grade" if mean else what, ylim=(-0.6, len(rows) - 0.4))
    if not mean:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if not audited.all():
        mark = "* " if audited.any() else ""
        ax.set_title(f"{mark}Not checked against random gold", fontsize="medium")
    if len(drawn) > 1:
        legend(ax, handles, [short(label) for label in classes[drawn]], "Class")
    ax.grid(axis="x", color="0.9")
    ax.set_axisbelow(True)
    return ax
