"""What any result says: what was read, its conclusion, its doubts, and the tables behind them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import pandas as pd

from bayesconf._shared.doubts import Doubt, doubt_table
from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, block_html, block_text
from bayesconf._shared.interface.waiting import waiting

#: A template for `Wording.fields`, or a function of the result and the doubts of one kind.
type Template = str | Callable[[Any, Sequence[Doubt]], str]


@dataclass(frozen=True)
class Phrase:
    """How one kind of doubt is said."""

    what: Template
    remedy: Template = ""
    #: Where it is said. A warning is a note that a fit also warns of.
    place: Literal["note", "warning", "conclusion"] = "note"
    #: What the conclusion adds about a note.
    caveat: str = ""
    #: The format of its size.
    spec: str = ".2f"
    #: Whether it gets a sentence for each thing that it is ``about``.
    apart: bool = False


@dataclass(frozen=True)
class Wording[Result]:
    """The words for one result. Each kind of result has a subclass."""

    result: Result
    doubts: Sequence[Doubt] = ()

    PHRASES: ClassVar[Mapping[str, Phrase]] = {}
    #: What a doubt's ``who`` names.
    WHO: ClassVar[str] = "subject"

    def account(self) -> list[str]:
        """Return what was read, in a few lines."""
        raise NotImplementedError

    def conclusion(self) -> str:
        """Return what was found, with its `caveats`."""
        raise NotImplementedError

    def details(self) -> Iterator[Block]:
        """Yield the tables that stand behind the conclusion."""
        raise NotImplementedError

    def blocks(self) -> Iterator[Block]:
        """Yield all that the result prints."""
        yield "\n".join(self.account())
        yield self.conclusion()
        yield self.notes()
        yield from self.details()

    def notes(self) -> list[str]:
        """Return the doubts that the conclusion does not state in full."""
        return self.said("warning") + self.said("note")

    def said(self, place: str) -> list[str]:
        """Return what is wrong and what to do, for each kind of doubt that is said in a place."""
        return [
            sentences(self._say(phrase.what, cases), self._say(phrase.remedy, cases))
            for phrase, cases in self._kinds()
            if phrase.place == place
        ]

    def caveats(self) -> list[str]:
        """Return what the conclusion adds about the notes."""
        each = (self._say(phrase.caveat, cases) for phrase, cases in self._kinds())
        return list(dict.fromkeys(filter(None, each)))

    def table(self) -> pd.DataFrame:
        """Return `Printable.doubts`."""
        return doubt_table(self.doubts).assign(
            what=[self._say(self.PHRASES[x.doubt].what, [x]) for x in self.doubts],
            remedy=[self._say(self.PHRASES[x.doubt].remedy, [x]) for x in self.doubts],
        )

    def whom(self, cases: Sequence[Doubt]) -> str:
        """Return the words, after a space, that say whom some doubts concern."""
        ids = list(dict.fromkeys(x.who for x in cases if x.who is not None))
        if len(ids) > 1:
            return f" for {count(len(ids), self.WHO)} ({listing(ids, 20)})"
        return f" for {self.WHO} {listing(ids)}" if ids else ""

    def fields(self, cases: Sequence[Doubt]) -> dict[str, Any]:
        """Return what a template may name, for some doubts of one kind."""
        spec, about = self.PHRASES[cases[0].doubt].spec, dict.fromkeys(x.about for x in cases)
        sizes = [x.size for x in cases]
        return {
            "whom": self.whom(cases),
            "who": listing(dict.fromkeys(x.who for x in cases)),
            "about": joined([*map(str, about)]),
            "quoted": listing(about),
            "size": " to ".join(dict.fromkeys(format(x(sizes), spec) for x in (min, max))),
            "against": format(cases[0].against, spec),
            "count": len(cases),
        }

    def _say(self, sentence: Template, cases: Sequence[Doubt]) -> str:
        if isinstance(sentence, str):
            return sentence.format_map(self.fields(cases))
        return sentence(self.result, cases)

    def _kinds(self) -> list[tuple[Phrase, list[Doubt]]]:
        """Return the doubts that share a sentence, in the order of `PHRASES`."""
        kinds: dict[tuple[str, Any], list[Doubt]] = {}
        for one in sorted(self.doubts, key=lambda x: list(self.PHRASES).index(x.doubt)):
            key = one.about if self.PHRASES[one.doubt].apart else None
            kinds.setdefault((one.doubt, key), []).append(one)
        return [(self.PHRASES[kind], cases) for (kind, _), cases in kinds.items()]


class Printable:
    """Gives a result its words, in a terminal and in Jupyter. A dataclass needs ``repr=False``."""

    def _wording(self) -> Wording[Any]:
        raise NotImplementedError

    @property
    def account(self) -> list[str]:
        """What was read: who answered, the rows used and left out, the columns and the answers."""
        return self._wording().account()

    @property
    def conclusion(self) -> str:
        """What was found, in plain words."""
        return self._wording().conclusion()

    @property
    def doubts(self) -> pd.DataFrame:
        """A row for each reason to trust the result less.

        Each has its kind (``doubt``), ``who`` and which ``condition`` it concerns, what it is
        ``about``, its ``size`` and what that is set ``against``, and in words ``what`` is wrong and
        the ``remedy``.
        """
        return self._wording().table()

    @property
    def notes(self) -> list[str]:
        """The `doubts` in sentences, but for those that the conclusion states."""
        return self._wording().notes()

    @property
    def shortfalls(self) -> list[str]:
        """The notes that a fit also warns of."""
        return self._wording().said("warning")

    @waiting("Summarising the result")
    def __repr__(self) -> str:
        return "\n\n".join(block_text(block) for block in self._wording().blocks() if block)

    @waiting("Summarising the result")
    def _repr_html_(self) -> str:
        # The classes stop Jupyter from reading a $ in a user's text as mathematics.
        body = "".join(block_html(block) for block in self._wording().blocks() if block)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def by_condition(tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """Join the tables of doubts of some conditions or questions, each under its name."""
    named = (y.assign(condition=pd.Series([x] * len(y), dtype=object)) for x, y in tables.items())
    return pd.concat(named, ignore_index=True)


def sentences(*parts: str) -> str:
    """Join some sentences, of which any may be empty."""
    return " ".join(filter(None, parts))


def joined(words: Sequence[str]) -> str:
    """Return some words as a list in a sentence."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str) -> str:
    """Return "No worker", "1 worker" or "2,000 workers"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s" if number else f"No {noun}"


def tally(counts: Mapping[Any, float], most: int = 12) -> str:
    """List some answers, each with its count, or the commonest if they are more than ``most``."""
    shown = set(sorted(counts, key=counts.__getitem__, reverse=True)[:most])
    listed = ", ".join(f"{listing([x])} ({y:,.0f})" for x, y in counts.items() if x in shown)
    return listed if len(counts) <= most else f"{listed} and {len(counts) - most} more"


def columns_read(origins: Mapping[str, str]) -> str:
    """Say where each role was read from."""
    own = [role for role, origin in origins.items() if origin == repr(role)]
    parts = [f"{role} from {origin}" for role, origin in origins.items() if role not in own]
    if own:
        parts.append(f"{joined(own)} by name" if parts else joined(own))
    return f"Columns: {'; '.join(parts)}." if parts else ""
