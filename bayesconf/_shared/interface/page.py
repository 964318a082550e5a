"""A report as one HTML file that needs no network."""

import base64
import io
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.text import Text

from bayesconf._shared.files.storage import PathLike, replacing
from bayesconf._shared.interface.display import Block, Rows, block_html
from bayesconf._shared.interface.fonts import lacking

PACKAGES = ("bayesconf", "pymc", "pytensor", "arviz", "numba", "numpy", "scipy", "pandas")
#: An id is looked for inside other text if it has this many characters, or if a number, digits.
SHORTEST_NAME, SHORTEST_NUMBER = 2, 4


@dataclass(frozen=True)
class Picture:
    """A figure as a data URL, with the caption that is also its alternative text."""

    url: str
    caption: str


def picture(drawn: Any, caption: str) -> Picture:
    """Render and close the figure that holds an Axes or an array of them.

    If its font lacks any of its characters, it is an SVG whose text the browser sets.
    """
    figure = (drawn.flat[0] if hasattr(drawn, "flat") else drawn).get_figure(root=True)
    buffer = io.BytesIO()
    foreign = any(lacking(text.get_text()) for text in figure.findobj(Text))
    kind, media = ("svg", "svg+xml") if foreign else ("png", "png")
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer, format=kind, dpi=120, bbox_inches="tight")
    plt.close(figure)
    return Picture(
        f"data:image/{media};base64,{base64.b64encode(buffer.getvalue()).decode()}", caption
    )


def settings_section(settings: Mapping[str, Any]) -> list[Block]:
    """Return the blocks that close a report: the settings, and the versions that drew it."""
    values = pd.DataFrame({"value": {name: str(value) for name, value in settings.items()}})
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return [Rows(values, most=None), f"Made with Python {platform.python_version()}, {versions}."]


def write_page(
    path: PathLike,
    title: str,
    account: Sequence[str],
    sections: Mapping[str, Sequence[Block | Picture]],
) -> Path:
    """Write a page with an account of what was read, and then a section for each heading."""
    environment = Environment(
        loader=PackageLoader("bayesconf._shared.interface", "."), autoescape=True
    )
    environment.filters["html"] = lambda block: Markup(block_html(block))
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    page = environment.get_template("page.html").render(
        title=title, account=account, sections=sections
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return Path(path)


def id_finder(ids: Iterable[Any]) -> re.Pattern[str]:
    """Return the pattern of these ids inside other text. Short ones would match by accident."""
    names = sorted(set(map(str, ids)), key=len, reverse=True)
    long = (x for x in names if len(x) >= (SHORTEST_NUMBER if x.isdigit() else SHORTEST_NAME))
    words = "|".join("".join(map(_in_a_url, name)) for name in long)
    start = r"(?:(?<![^\W_])|(?<=%[0-9a-f]{2}))"
    return re.compile(rf"{start}(?:{words or '(?!)'})(?![^\W_])", re.IGNORECASE)


def _in_a_url(character: str) -> str:
    """Return the pattern of a character, as it is or percent-encoded."""
    if character.isascii() and character.isalnum():
        return character
    encoded = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    plus = r"|\+" if character == " " else ""
    return f"(?:{re.escape(character)}|{encoded}{plus})"


def check_anonymous(labels: Iterable[Any], ids: Iterable[Any], what: str) -> None:
    """Refuse to write a page with pseudonyms, if labels that it must show hold someone's id."""
    finder = id_finder(ids)
    if any(isinstance(label, str) and finder.search(label) for label in labels):
        raise ValueError(
            f"The names of the {what} hold people's ids, so pseudonyms would not hide them. Rename "
            f"the {what}, and fit again."
        )


def pseudonyms(ids: Iterable[Any], prefix: str) -> dict[Any, str]:
    """Name ids by their place in the order given, which should not be the ids' own order."""
    ids = list(ids)
    return {one: f"{prefix}{place:0{len(str(len(ids)))}d}" for place, one in enumerate(ids, 1)}
