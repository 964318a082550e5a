"""The numerical kernels: arrays and Numba, and nothing of PyMC or pandas.

Every likelihood kernel computes *tails*. With ``S`` strengths and ``M`` thresholds a choice:

``means``, shape (S,)
    The target's mean signal at each strength, in units of one signal's standard deviation.
``weights``, shape (2, S)
    How often each target and strength occurs. They sum to 1.
``masses``, shape (2, M)
    For each choice, its pooled probability, and then the pooled probability of making it with
    confidence above each threshold, in descending order. These fix the thresholds.
``tails``, shape (2, S, 2, M)
    The same probabilities for each target and strength. Averaged by ``weights``, they are
    ``masses``.
``nodes`` and ``biases``
    Further means, at which the tails are wanted with the thresholds held still. A bias is added to
    the second signal less the first, in units of σ, so it moves the criterion with its thresholds.

A *variables* kernel says what an observer makes of single trials. It returns three rows: the
decision variable, and the confidence in each choice. Its arguments are:

``sensed``, shape (2 + noises, n)
    The two signals, and any further standard normal noises, in an equal block for each stimulus.
``stimuli``, shape (2 × S, 5)
    Each stimulus's target (1 or 2), strength, mean signal, weight and bias.
``parameters``
    σ, and then the observer's constants and parameters.
``criterion``
    The decision variable's threshold, which only confidence may depend on.
"""
