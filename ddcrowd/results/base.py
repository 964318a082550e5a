"""What every result of a crowd can do."""

from typing import Any

from bayesconf._shared.interface.wording import Printable


class Worded(Printable):
    """A result that `ddcrowd.wording` has words for."""

    def _wording(self) -> Any:
        from ddcrowd.wording.results import wording_of

        return wording_of(self)
