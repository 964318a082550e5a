"""Plumbing that ``bayesconf`` and ``ddcrowd`` both use. It imports nothing from either."""
