"""The guesses that are made about a table of labels, each with its reason.

A ``refuse_`` function raises an error that says how to settle the doubt. The others decide how the
table is read. ``tests/benchmarks/reader_checks.py`` counts what each catches, and its false alarms.
"""
