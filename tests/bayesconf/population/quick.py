from bayesconf.fitting.population import sampling


def shorten(monkeypatch, tune, rounds=1):
    """Give a population's chains one short attempt, in this process."""
    monkeypatch.setattr(sampling, "ATTEMPTS", [sampling.ATTEMPTS[0]._replace(steps=tune)])
    monkeypatch.setattr(sampling, "MOST_ROUNDS", rounds)
