"""`fit_pairs`: a leaderboard from comparisons of pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.tables import Source, as_list, listing
from bayesconf._shared.interface.waiting import progress, waiting
from bayesconf._shared.intervals import intervals
from ddcrowd.data.pairs import CUES, Pairs, feature_scales
from ddcrowd.fitting.scores import Fitted, fit_scores
from ddcrowd.models.pairs import Guides
from ddcrowd.reading.comparisons import TIE, read_comparisons
from ddcrowd.results.leaderboard import centred, leaderboard
from ddcrowd.results.ranking import TOGETHER, TYING, Ranking


@waiting("Ranking the items")
def fit_pairs(
    comparisons: Source,
    *,
    judges: Any = None,
    control: str | Sequence[str] | None = None,
    reading: Mapping[str, Any] | None = None,
    max_steps: int = 3000,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Ranking:
    """Rank items from votes on which of two is better.

    Parameters
    ----------
    comparisons
        A table or a file with ``left``, ``right`` and the ``winner``, which is an item, a side or
        ``"tie"``. It may also have ``worker``, ``prompt``, ``confidence`` and ``rt``. The Arena's,
        crowd-kit's and Label Studio's tables are read as they are, and so are a winner and a loser.
    judges
        The workers who are language models. People's votes then define the scores, and the judges'
        help as far as they predict those.
    control
        Features of the two sides to take out. ``"length"`` needs ``left_length`` and
        ``right_length``.
    reading
        ``columns``, which names any of the above, ``loser``, or ``swapped`` (the verdict in the
        other order); ``missing``, the codes for no verdict; and `read_labels`'s options for a file.
    max_steps
        The most steps of ADVI.
    random_seed
        The same seed and table give the same result.
    progressbar
        Show a progress bar in a terminal or a notebook.

    Examples
    --------
    >>> votes = pd.DataFrame({"winner": list("aabab" * 9), "loser": list("bcccc" * 9)})
    >>> fit_pairs(votes).scores["rank"].to_dict()
    {'a': 1, 'b': 2, 'c': 3}
    """
    controls = [] if control is None else list(dict.fromkeys(map(str, as_list(control))))
    with progress("Reading the comparisons"):
        read = read_comparisons(comparisons, controls, **reading or {})
        scales = feature_scales(read.table, controls)
        pairs = Pairs.of(read.table, scales, "left" in read.origins)
    is_judge, rng = _judges(pairs.workers, judges), np.random.default_rng(random_seed)
    own = {}
    for place in np.flatnonzero(is_judge):
        with progress(f"Fitting the judge {pairs.workers[place]}"):
            alone = pairs.by(np.arange(len(is_judge)) == place)
            own[place] = alone, fit_scores(alone, None, rng, max_steps)
    guided = is_judge.any() and not is_judge.all()
    voters = pairs.by(~is_judge) if guided else pairs
    guides = _guides(voters, list(own.values())) if guided else None
    fit = fit_scores(voters, guides, rng, max_steps)

    scores = centred(fit.draws["scores"], pairs.groups)
    panel = {pairs.workers[place]: x for place, x in own.items()}
    anchored = voters.anchored(pairs.groups)
    judged, favours = _judges_tables(scores, anchored, panel, fit)
    effects = {TOGETHER: _effects(voters, fit)} | {x: _effects(*y) for x, y in panel.items()}
    information = fit.information.tocoo()
    settings = {
        "origins": read.origins,
        "account": read.account,
        "outcomes": np.bincount(pairs.outcome, minlength=3).tolist(),
        "prompts": int(pairs.prompt.max() + 1),
        "prompt_sd": fit.prompt_sd,
        "controls": scales,
        "guided": guided,
        "keeps_sides": voters.sided and not voters.shows_side,
        "converged": all(x.converged for x in (fit, *(y for _, y in panel.values()))),
        "random_seed": random_seed,
    }
    return Ranking(
        scores=leaderboard(scores, pairs.groups, voters),
        workers=_workers(voters, fit),
        effects=pd.concat(effects, names=["whose", "effect"]),
        judges=judged,
        favours=favours,
        information=pd.DataFrame(
            {"row": information.row, "column": information.col, "value": information.data}
        ),
        idata=_tree(fit, scores, voters, list(panel)),
        settings=settings,
    )


def _judges(workers: pd.Index, judges: Any) -> np.ndarray:
    """Mark the workers who are named. A command line gives even numbers as text."""
    named, spelled = [] if judges is None else as_list(judges), workers.astype(str)
    if unknown := [x for x in named if str(x) not in spelled]:
        raise ValueError(
            f"judges= names {listing(unknown)}, and the workers are {listing(workers)}. If the "
            "table has no column 'worker', name it in reading={'columns': {'worker': ...}}."
        )
    if TOGETHER in named:
        raise ValueError(f"A result keeps the name {TOGETHER!r} for its own. Rename that judge.")
    return spelled.isin(list(map(str, named)))


def _guides(people: Pairs, judges: Sequence[tuple[Pairs, Fitted]]) -> Guides:
    """Return the judges' scores, and their mean residual on each of the people's votes."""
    scores = [fit.draws["scores"] - fit.draws["scores"].mean(axis=1)[:, None] for _, fit in judges]
    each = [
        pd.Series(fit.residuals * np.sign(x.right - x.left), x.battles())[x.prompt >= 0]
        for x, fit in judges
    ]
    residuals = pd.concat(each).groupby(level=0).mean().reindex(people.battles(), fill_value=0)
    signed = residuals.to_numpy() * np.sign(people.right - people.left)
    usual = np.sqrt((signed**2).sum() / max(np.count_nonzero(signed), 1)) or 1.0
    means, variances = (
        np.column_stack([how(x, axis=0) for x in scores]) for how in (np.mean, np.var)
    )
    return Guides(means, variances, signed / usual)


def _effects(pairs: Pairs, fit: Fitted) -> pd.DataFrame:
    """Return the liking for the left, each control's effect, and how each cue follows the odds."""
    found = {"left": fit.draws["side"]} if "side" in fit.draws else {}
    found |= {name: fit.draws["slopes"][:, at] for at, name in enumerate(pairs.controls)}
    given = (at for at in range(len(CUES)) if pairs.cues[:, at].any())
    found |= {CUES[at]: fit.draws["sharpness"][:, at] for at in given}
    draws = np.reshape([*found.values()], (len(found), len(fit.draws["scores"]))).T
    return intervals(draws, "mean").set_axis(pd.Index(list(found), dtype=str))


def _workers(pairs: Pairs, fit: Fitted) -> pd.DataFrame:
    votes = np.bincount(pairs.worker)
    counts = {"votes": votes, "ties": np.bincount(pairs.worker, pairs.outcome == TIE) / votes}
    named = {"discrimination": "discrimination", "left": "liking"}
    tables = [intervals(fit.draws[y], x, f"{x}_") for x, y in named.items()]
    return pd.concat([pd.DataFrame(counts), *tables], axis=1).set_axis(pairs.workers)


def _judges_tables(
    scores: np.ndarray, anchored: np.ndarray, panel: Mapping[Any, tuple[Pairs, Fitted]], fit: Fitted
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Regress each judge's scores on the ranking's, draw by draw. What is left is its favour.

    Only ``anchored`` items count: any other's score is itself the judges' word.
    """
    rows, favours = {}, {}
    for place, (name, (alone, own)) in enumerate(panel.items()):
        seen = anchored & (alone.votes_on > 0)
        count = min(len(scores), len(own.draws["scores"]))
        x, y = (centred(z[:count, seen], alone.groups[seen]) for z in (scores, own.draws["scores"]))
        with np.errstate(invalid="ignore"):  # A judge may share no two items with the people.
            slope = (x * y).sum(axis=1) / (x * x).sum(axis=1)
            scale = np.sqrt((x * x).sum(axis=1) / (y * y).sum(axis=1))
            usual = np.linalg.norm(y.mean(axis=0)) / np.linalg.norm(x.mean(axis=0))
        favour = intervals(y - slope[:, None] * x, "favour")
        favours[name] = favour.set_axis(alone.items[seen])
        rows[name] = {
            "votes": len(alone.left),
            "correlation": np.mean(slope * scale),
            **intervals(slope[:, None], "discrimination", "discrimination_").iloc[0],
            "weight": usual * fit.draws["weights"][:, place].mean()
            if "weights" in fit.draws
            else np.nan,
            **{x: own.draws[x].mean() for x in TYING},
        }
    if not rows:
        return pd.DataFrame().rename_axis("judge"), pd.DataFrame(
            columns=["favour", "lower", "upper"], dtype=float
        )
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("judge")
    return table, pd.concat(favours, names=["judge", "item"])


def _tree(fit: Fitted, scores: np.ndarray, pairs: Pairs, judges: list[Any]) -> xr.DataTree:
    """Name the draws for ArviZ. Ids are text, as a file needs."""
    dims = {"scores": "item", "slopes": "control", "sharpness": "cue", "weights": "judge"}
    dims |= dict.fromkeys(["discrimination", "liking", "tying"], "worker")
    kept = {x: y for x, y in (fit.draws | {"scores": scores}).items() if x in dims or y.ndim == 1}
    variables = {
        name: (("chain", "draw", dims.get(name))[: x.ndim + 1], x[None].astype(np.float32))
        for name, x in kept.items()
    }
    names = {"item": pairs.items, "worker": pairs.workers, "control": pairs.controls}
    names |= {"cue": CUES, "judge": judges}
    coords: dict[str, Any] = {dims[x]: list(map(str, names[dims[x]])) for x in kept if x in dims}
    posterior = xr.Dataset(variables, coords | {"chain": [0], "draw": range(len(scores))})
    return xr.DataTree.from_dict(
        {"posterior": posterior, "elbo": xr.Dataset({"elbo": ("step", fit.elbo)})}
    )
