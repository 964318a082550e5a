"""ADVI on any PyMC model. Nothing here knows of crowds."""
