from bayesconf.fitting.population import sampling


def shorten(monkeypatch, tune, rounds=1):
    """Give a population's chains one short attempt, in this process."""
    monkeypatch.setattr(sampling, "ATTEMPTS", [(tune, 0.8)])
    monkeypatch.setattr(sampling, "MOST_ROUNDS", rounds)
