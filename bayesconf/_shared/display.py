"""Results as short runs of text and tables, for a terminal or for Jupyter, and a progress bar."""

import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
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
            return self._cells().to_html(max_rows=self.most, border=0, escape=True)


#: A paragraph, a bulleted list or a table. Text is always escaped.
type Block = str | list[str] | Rows


def block_text(block: Block) -> str:
    """Lay out a block for a terminal."""
    if isinstance(block, Rows):
        return block.text()
    if isinstance(block, str):
        return textwrap.fill(block, WIDTH)
    return "\n".join(
        textwrap.fill(item, WIDTH, initial_indent="- ", subsequent_indent="  ") for item in block
    )


def block_html(block: Block) -> str:
    """Lay out a block for a page or a notebook."""
    if isinstance(block, Rows):
        return block.html()
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block)}</ul>"


class Printable:
    """Gives a result the same summary in a terminal and in Jupyter.

    A dataclass that inherits from it needs ``repr=False``.
    """

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(block_text(block) for block in self._blocks() if block)

    def _repr_html_(self) -> str:
        # The classes stop Jupyter from reading a $ in a user's text as mathematics.
        body = "".join(block_html(block) for block in self._blocks() if block)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


@contextmanager
def progress(description: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs, and yield the function that advances it by some steps."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not show:
        yield lambda steps: None
    elif hasattr(shell, "kernel"):  # In a notebook rich would need ipywidgets.
        yield from _notebook_bar(description, total)
    else:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)


def _notebook_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    from IPython.display import HTML, DisplayHandle

    handle, done, shown = DisplayHandle(), 0, 0.0

    def advance(steps: int) -> None:
        nonlocal done, shown
        done += steps
        if time.monotonic() - shown > 0.2:
            shown = time.monotonic()
            handle.update(HTML(f'{escape(description)} <progress value="{done}" max="{total}"/>'))

    handle.display(HTML(""))
    advance(0)
    try:
        yield advance
    finally:
        handle.update(HTML(""))
