"""Numba kernels. They know arrays, and nothing of PyMC or pandas."""
