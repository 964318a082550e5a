"""Room on Python's stack of frames.

CPython keeps frames in blocks of 16 kB, and returns a block to the system as soon as it is empty.
A loop whose calls cross a block's end maps and unmaps memory on every turn. So a fit could take
twice as long, by the accident of how deep it was called.
"""

from collections.abc import Callable
from functools import wraps

#: A frame of just over so many words gets a block of twice as many, and its calls use the rest.
WORDS = 2**16


def roomy[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Make a function and all that it calls run in one block."""

    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return function(*arguments, **options)

    call.__code__ = call.__code__.replace(co_stacksize=WORDS)
    return wraps(function)(call)
