"""From a validated crowd, through the stages of a method, to the tables of a result."""
