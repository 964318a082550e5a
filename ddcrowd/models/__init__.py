"""The PyMC models: the only statement of the priors and the likelihood."""
