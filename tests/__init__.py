"""A regular package, since a benchmark's peer installs a `tests` that would hide a namespace."""
