"""What a formula may hold: columns, arithmetic and a few functions, with no text left over.

formulae would stop reading at the first thing that it does not expect, and call any function that
it can reach. So its syntax tree is checked here before it evaluates anything.
"""

from collections.abc import Callable, Iterator
from math import comb, prod
from typing import Any

import formulae
import numpy as np
from formulae import expr
from formulae.parser import Parser
from formulae.scanner import Scanner

from bayesconf._shared.files.tables import listing

MOST_CHARACTERS, MOST_TERMS = 1_000, 200
#: The functions that take a column as labels, and the codings that ``C`` can be given.
CODERS, CODINGS = ("C", "T", "S"), ("Treatment", "Sum")
#: These give as many terms as a number among their arguments says.
BASES = ("poly", "bs")
_MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "square")
#: NumPy's functions, under the names that a formula may call them by.
MATHS = {name: getattr(np, name) for name in _MATHS} | {"np": np}
#: The name of a function that does nothing.
BRACKETS = "bayesconf_brackets"
_TRANSFORMS = (*CODERS, "I", "scale", "center", "standardize", *BASES)
FUNCTIONS = (*_TRANSFORMS, *_MATHS, *(f"np.{name}" for name in _MATHS))
#: The functions of earlier trials, for formulas over a sequence of them.
LAG, RUNNING_MEAN = HISTORY = ("lag", "running_mean")
_HOW = (
    "Write it like 'condition + anxiety', with `backticks` around a name that has spaces or signs."
)


class Formula:
    """A formula that has been checked.

    Attributes
    ----------
    columns
        The columns that it names, in order.
    labels, computed
        Those that it declares to be labels, and those that it does arithmetic on.
    current
        Those that it takes from the row itself, and not through a function of `HISTORY`.
    looks_back
        Whether it calls such a function, which it may only if the rows are ``sequential``.
    """

    def __init__(self, text: str, sequential: bool = False) -> None:
        self.text, self.columns = text, list[str]()
        self.labels, self.computed = set[str](), set[str]()
        self.current, self.looks_back = set[str](), False
        self._history = HISTORY if sequential else ()
        if len(text) > MOST_CHARACTERS:
            raise ValueError(
                f"A formula has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. "
                "Ask about fewer effects."
            )
        try:
            self._tree = self._parse()
            self._check_terms(self._tree)
            self.check_size(lambda column: 1)
            used = formulae.model_description(text).var_names
        except _Refusal:
            raise
        except Exception as error:  # formulae's errors share no narrower class.
            raise self._refusal(f"cannot be read: {error}. {_HOW}") from error
        if lost := [name for name in self.columns if name not in used]:
            raise self._refusal(f"names {listing(lost)}, and gives it no term. {_HOW}")
        if "Intercept" in self.columns:
            raise self._refusal("names a column 'Intercept', as the constant is called. Rename it.")

    def check_size(self, terms_of: Callable[[str], int]) -> None:
        """Refuse the formula if it could have too many terms, given how many each column has."""
        if (count := _size(self._tree, terms_of)) > MOST_TERMS:
            raise self._refusal(
                f"has up to {count:,.0f} terms, and the limit is {MOST_TERMS}. Ask about fewer "
                "interactions, and check that no number is taken as a label."
            )

    @property
    def with_named_brackets(self) -> str:
        """The text, with each bracket of arithmetic as a call of `BRACKETS`.

        formulae leaves brackets out of a term's name, and would merge two terms that share one.
        """
        text, end, calls, before = "", 0, list[bool](), ""
        for token in Scanner(self.text).scan(add_intercept=False):
            start = self.text.index(token.lexeme, end)
            text, end = text + self.text[end:start], start + len(token.lexeme)
            if token.kind == "LEFT_PAREN":
                text += BRACKETS if any(calls) and before != "IDENTIFIER" else ""
                calls.append(before == "IDENTIFIER")
            elif token.kind == "RIGHT_PAREN":
                calls.pop()
            text, before = text + token.lexeme, token.kind
        return text

    def _refusal(self, fault: str) -> ValueError:
        return _Refusal(f"The formula {self.text!r} {fault}")

    def _parse(self) -> Any:
        tokens = Scanner(self.text).scan(add_intercept=False)
        if any(token.kind in ("TILDE", "PIPE") for token in tokens):
            raise self._refusal(
                "must hold only the effects, as in 'condition + anxiety'. People's intercepts and "
                "slopes vary without being named."
            )
        parser = Parser(tokens)
        tree, end = parser.parse(), 0
        for token in tokens[: parser.current]:
            end = self.text.index(token.lexeme, end) + len(token.lexeme)
        if not parser.at_end():
            read, rest = self.text[:end], self.text[end:]
            raise self._refusal(f"cannot be read past {read!r}, where {rest!r} follows. {_HOW}")
        return tree

    def _check_terms(self, node: Any) -> None:
        """Check what lies outside any function, where operators combine terms."""
        match node:
            case expr.Binary() if node.operator.kind == "STAR_STAR":
                order = getattr(node.right, "value", None)
                if type(order) is not int or not 1 <= order <= _size(node.left, lambda _: 1):
                    raise self._refusal("has a power of a term. For a square, write I(age ** 2).")
                self._check_terms(node.left)
            case expr.Binary() if node.operator.kind == "SLASH":  # formulae misnames its terms.
                raise self._refusal(
                    "has a '/'. To nest b within a, write a + a:b; for their ratio, I(a / b)."
                )
            case expr.Literal() if node.value not in (0, 1):
                raise self._refusal(f"has {node.value!r} as a term. {_HOW}")
            case expr.Binary() | expr.Unary() | expr.Grouping():
                for part in _parts(node):
                    self._check_terms(part)
            case expr.Assign():
                raise self._refusal(f"has an '=' outside a function. {_HOW}")
            case _:
                self._check_value(node, computed=False)

    def _check_value(self, node: Any, computed: bool, past: bool = False) -> None:
        """Check a column, a call, or what a function is given."""
        if getattr(node, "level", None) is not None:
            raise self._refusal("picks a value in brackets. For a reference, write T(group, 'a').")
        if (column := _column(node)) is not None:
            self.columns += [column] * (column not in self.columns)
            self.computed |= {column} if computed else set()
            self.current |= set() if past else {column}
            return
        parts = list(_parts(node))
        if isinstance(node, expr.Call):
            parts = self._arguments(node)
            name = _column(node.callee)
            computed = computed if name == LAG else name not in (*CODERS, "I")
            past |= name in HISTORY
            self.looks_back |= past
        elif isinstance(node, expr.Binary):
            computed = node.operator.kind in ("PLUS", "MINUS", "STAR", "SLASH", "STAR_STAR")
            if _is_power(node) and not any(_columns(node)):
                raise self._refusal("raises a number to a power. Write the number out.")
            if _is_power(node) and isinstance(node.left, expr.Unary):
                raise self._refusal("has a sign before a power. Write -(a ** 2), or (-a) ** 2.")
            if _is_power(node) and _is_power(node.left):
                raise self._refusal("has a power of a power. Put one of them in brackets.")
        elif computed and isinstance(getattr(node, "value", None), str):
            raise self._refusal("does arithmetic on text. Put `backticks` around a column's name.")
        for part in parts:
            self._check_value(part, computed, past)

    def _arguments(self, call: Any) -> list[Any]:
        """Check a function's name and options, and return the arguments that are left to check."""
        name, arguments = _column(call.callee), list(_parts(call))
        if name not in (*FUNCTIONS, *self._history):
            raise self._refusal(
                f"calls {name or 'a result'!r}, and may call only "
                f"{', '.join(self._history + _TRANSFORMS + _MATHS)}. "
                "Compute anything else as a column."
            )
        options = arguments[1:]
        if name == "C":
            options = [x for x in options if _column(getattr(x, "callee", x)) not in CODINGS]
            options += [y for x in arguments[1:] if x not in options for y in _parts(x)]
        if not arguments or not all(isinstance(x, expr.Literal) for x in options):
            raise self._refusal(f"must give {name} a column, and after it only plain values.")
        if name in CODERS and (column := _column(arguments[0])) is not None:
            self.labels.add(column)
        elif name in CODERS and _column(getattr(arguments[0], "callee", None)) in HISTORY:
            raise self._refusal(
                "takes a lag as labels. Make the column text, and write lag(column)."
            )
        return arguments[:1]


class _Refusal(ValueError):
    """A fault that was found here, and not by formulae."""


def _column(node: Any) -> str | None:
    """Return the name that a node spells, if it is one."""
    if isinstance(node, expr.QuotedName):
        return node.expression.lexeme[1:-1]
    return node.name.lexeme if isinstance(node, expr.Variable) else None


def _is_power(node: Any) -> bool:
    return isinstance(node, expr.Binary) and node.operator.kind == "STAR_STAR"


def _parts(node: Any) -> Iterator[Any]:
    match node:
        case expr.Binary():
            yield from (node.left, node.right)
        case expr.Unary():
            yield node.right
        case expr.Grouping():
            yield node.expression
        case expr.Assign():
            yield node.value
        case expr.Call():
            yield from (x.value if isinstance(x, expr.Assign) else x for x in node.args)


def _columns(node: Any) -> Iterator[str]:
    if (column := _column(node)) is not None:
        yield column
    for part in _parts(node):
        yield from _columns(part)


def _size(node: Any, terms_of: Callable[[str], int]) -> int:
    """Return the most terms that a part of a formula can have, besides the intercept."""
    if isinstance(node, expr.Call):
        first, *options = _parts(node)
        if _column(node.callee) in BASES:
            return max([3, *(int(x.value) for x in options if isinstance(x.value, int | float))])
        return max((terms_of(x) for x in _columns(first) if _column(first) == x), default=1)
    if (column := _column(node)) is not None:
        return terms_of(column)
    sizes = [_size(part, terms_of) for part in _parts(node)]
    match node.operator.kind if isinstance(node, expr.Binary) else None:
        case "COLON":
            return prod(sizes)
        case "STAR":
            return prod(sizes) + sum(sizes)
        case "STAR_STAR":
            orders = range(1, min(node.right.value, MOST_TERMS) + 1)
            return sum(comb(sizes[0], order) for order in orders)
    return sum(sizes)
