"""Fitting a population, in which a *cell* is one person in one condition.

`preparing` fits each of the `cells` alone, with the `summaries` of its ratings. `sampling` then
runs NUTS on the population's model, and `draws` names what it found. `fit` runs them in order.
"""
