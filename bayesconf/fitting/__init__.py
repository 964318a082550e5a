"""The calls that take trials through models and inference to a result."""
