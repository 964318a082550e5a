"""The sizes of crowd that are refused at once, and not after a long wait."""

#: What is refused, because it would need more than a few gigabytes.
LIMITS = {
    "labels": 20_000_000,
    "classes": 200,
    "tasks × classes": 10_000_000,
    "workers × classes": 1_000_000,
    "workers × classes²": 30_000_000,
    "workers × grades²": 3_000_000,
    "labels × classes": 100_000_000,
    "steps of the walks": 2_000_000_000,
    "groups × classes": 2_000,
    "differences": 100_000,
    "features": 20_000,
    "tasks with features": 1_000_000,
}


def refuse_beyond_limits(sizes: dict[str, int]) -> None:
    """Raise an error if any of these sizes is past its limit."""
    for what, count in sizes.items():
        if count > LIMITS[what]:
            raise ValueError(
                f"Too many {what}: {count:,}, and the limit is {LIMITS[what]:,}. Check that each "
                "column or number is the one you meant, then merge what is rare or work in parts."
            )


def refuse_large_crowd(labels: int, tasks: int, workers: int, classes: int) -> None:
    """Check the sizes that every crowd has, whether it is read or simulated."""
    refuse_beyond_limits(
        {
            "labels": labels,
            "classes": classes,
            "tasks × classes": tasks * classes,
            "workers × classes": workers * classes,
            "workers × classes²": workers * classes**2,
        }
    )
