from bayesconf.results.advice import misfit_remedy


def test_advice_names_no_option_that_is_on(fit, masking):
    few, every = fit.settings, masking.settings
    assert "observers='all' or metacognitive_noise=True" in misfit_remedy(few, {"max"})
    assert "observers=" not in misfit_remedy(every, {"max"})
    for noisy in (True, ["max"]):
        assert "=" not in misfit_remedy(every | {"metacognitive_noise": noisy}, {"max"})
    assert not any(one.can_be_freed for one in masking.subjects.values())
