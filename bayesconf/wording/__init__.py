"""Results in plain words: what was read, what was found, and what is in doubt."""
