"""The platforms whose exports are told from their headers, in the order that they are tried."""

from ddcrowd.reading.platforms.argilla import ARGILLA
from ddcrowd.reading.platforms.label_studio import LABEL_STUDIO
from ddcrowd.reading.platforms.mturk import MTURK
from ddcrowd.reading.platforms.prodigy import PRODIGY
from ddcrowd.reading.platforms.toloka import TOLOKA

PLATFORMS = {one.name: one for one in (MTURK, TOLOKA, PRODIGY, ARGILLA, LABEL_STUDIO)}
