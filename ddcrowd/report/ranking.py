"""The page of a leaderboard."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.interface import page
from bayesconf._shared.interface.display import Rows
from bayesconf._shared.interface.fonts import for_a_browser
from ddcrowd.plots.ranking import leaderboard
from ddcrowd.report.page import worker_pseudonyms
from ddcrowd.results.ranking import TYING, Ranking
from ddcrowd.wording.ranking import RankingWording

#: A table shows at most this many items, and so many workers, favours and pairs.
MOST_ITEMS, MOST_ROWS = 500, 20


@for_a_browser()
def write_ranking(ranking: Ranking, path: PathLike, pseudonyms: bool, elo: bool) -> Path:
    """Write the page. See `Ranking.report`."""
    ranking = _renamed(ranking) if pseudonyms else ranking
    words = RankingWording(ranking, ranking._doubts, elo)
    figure = page.picture(leaderboard(ranking, elo=elo), "Scores and ranks, with 90% intervals.")
    sections: dict[str, list[Any]] = {
        "Leaderboard": [words.conclusion(), words.notes(), figure, words.leaderboard(MOST_ITEMS)]
    }
    if len(ranking.effects):
        sections["What else moves a vote"] = [
            "The liking for the left, and for a usual difference in a control, in log odds. For "
            "confidence and rt it is how many SDs higher an obvious choice has than a toss-up.",
            _rows(ranking.effects, None),
        ]
    if len(ranking.judges):
        favours = ranking.favours.sort_values("favour", key=abs, ascending=False)
        sections["Judges"] = [
            "How each judge's scores follow the ranking, and its weight in predicting the people.",
            _rows(ranking.judges.drop(columns=TYING), None),
            "The items that a judge scores furthest from that, in log odds:",
            _rows(favours, MOST_ROWS),
        ]
    if len(ranking.workers) > 1:
        sections["Workers"] = [
            "Those who tell the items apart least. The average vote has 1, and a guess 0.",
            _rows(ranking.workers.sort_values("discrimination"), MOST_ROWS),
        ]
    sections["What to compare next"] = [
        "Each gain is the share of the scores' variance that one more vote would remove.",
        Rows(ranking.next_pairs(MOST_ROWS), {"gain": ".2%"}),
    ]
    shown = {x: y for x, y in ranking.settings.items() if x not in ("origins", "account")}
    sections["How it was fitted"] = page.settings_section(shown)
    sections = {x: [block for block in y if block] for x, y in sections.items()}
    return page.write_page(path, "Leaderboard", words.account(), sections)


def _rows(table: Any, most: int | None) -> Rows:
    return Rows(table[:most], dict.fromkeys(table, ".2f"), None)


def _renamed(ranking: Ranking) -> Ranking:
    """Rename the people. Judges are models, and keep their names."""
    people = ranking.workers.index.difference(ranking.judges.index, sort=False)
    page.check_anonymous(ranking.scores.index, people, "items")
    hidden, settings = page.id_finder(people), ranking.settings
    origins = {role: hidden.sub("…", x) for role, x in settings["origins"].items()}
    account = [hidden.sub("…", x) for x in settings["account"]]
    workers = ranking.workers.rename(index=worker_pseudonyms(people))
    return replace(
        ranking, workers=workers, settings=settings | {"origins": origins, "account": account}
    )
