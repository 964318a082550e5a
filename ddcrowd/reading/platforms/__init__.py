"""A file for each platform whose exports are read. `export` has what they share."""
