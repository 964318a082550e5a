"""The numerical kernels: arrays and Numba, and nothing of PyMC or pandas.

Every likelihood kernel computes *tails*. With ``S`` signal levels and ``M`` thresholds a choice:

``means``, shape (S,)
    The target's mean signal at each level, in units of one signal's standard deviation.
``weights``, shape (2, S)
    How often each target and level occurs. They sum to 1.
``masses``, shape (2, M)
    For each choice, its pooled probability, and then the pooled probability of making it with
    confidence above each threshold, in descending order. These fix the thresholds.
``tails``, shape (2, S, 2, M)
    The same probabilities for each target and level. Averaged by ``weights``, they are ``masses``.
"""
