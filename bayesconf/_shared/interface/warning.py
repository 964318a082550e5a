"""Warnings that name the user's own line, however deep they arise."""

import contextlib
import os
import warnings
from pathlib import Path

_ROOT = Path(__file__).parents[3]
#: Both packages, and the module whose decorators wrap some of their calls.
_OURS = (f"{_ROOT / 'bayesconf'}{os.sep}", f"{_ROOT / 'ddcrowd'}{os.sep}", contextlib.__file__[:-3])


def warn(*messages: str) -> None:
    """Issue a `UserWarning` for each."""
    for message in messages:
        warnings.warn(message, skip_file_prefixes=_OURS)
