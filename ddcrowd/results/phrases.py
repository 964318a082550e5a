"""Counts in words, and the limits that several sentences share."""

#: A label is sure above the first probability, and doubtful below the second.
SURE, DOUBTFUL = 0.95, 0.8
#: Fewer checked tasks than this give workers' accuracy to no better than about 15 points.
FEWEST_CHECKED = 20


def count(number: int, noun: str) -> str:
    """Return "No worker", "1 worker" or "2,000 workers"."""
    return f"{number:,} {noun}{'s' * int(number != 1)}" if number else f"No {noun}"
