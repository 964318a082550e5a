"""Results as short runs of text and tables, for a terminal or for Jupyter."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

WIDTH = 100


@dataclass(frozen=True)
class Rows:
    """A table to show: ``formats`` has a format spec by column, and ``most`` rows are shown."""

    frame: pd.DataFrame
    formats: Mapping[Any, str] = field(default_factory=dict)
    most: int | None = 60
    #: Whether it holds running text, which a page sets flush left.
    prose: bool = False

    def _cells(self) -> pd.DataFrame:
        def spell(column: pd.Series) -> pd.Series:
            if not pd.api.types.is_float_dtype(column):
                return column
            spec = self.formats.get(column.name, ".3f")
            return column.map(lambda value: "–" if pd.isna(value) else format(value, spec))

        return self.frame.apply(spell) if len(self.frame) else self.frame

    def text(self) -> str:
        return self._cells().to_string(max_rows=self.most)

    def html(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return self._cells().to_html(
                max_rows=self.most, border=0, escape=True, classes="prose" if self.prose else None
            )


#: A paragraph, a bulleted list or a table. Text is always escaped.
type Block = str | list[str] | Rows


def block_text(block: Block) -> str:
    """Lay out a block for a terminal."""
    if isinstance(block, Rows):
        return block.text()
    if isinstance(block, str):
        return "\n".join(textwrap.fill(line, WIDTH) for line in block.split("\n"))
    return "\n".join(
        textwrap.fill(item, WIDTH, initial_indent="- ", subsequent_indent="  ") for item in block
    )


def block_html(block: Block) -> str:
    """Lay out a block for a page or a notebook."""
    if isinstance(block, Rows):
        return block.html()
    if isinstance(block, str):
        return f"<p>{escape(block).replace('\n', '<br>')}</p>"
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block)}</ul>"
