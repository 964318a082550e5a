import pymc as pm

import ddcrowd as dd
from ddcrowd.inference import functions
from tests.ddcrowd.helpers import HASTY


def test_a_process_prepares_each_structure_of_model_once(crowd):
    dd.fit_crowd(crowd.labels, **HASTY)
    before = len(functions._MADE)
    dd.fit_crowd(dd.simulate(30, 3, random_seed=0).labels, **HASTY)
    assert len(functions._MADE) == before


def test_a_new_process_finds_them_on_disk_and_gets_the_same_numbers(crowd, monkeypatch):
    monkeypatch.setattr(functions, "_MADE", {})
    first = dd.fit_crowd(crowd.labels, **HASTY)
    monkeypatch.setattr(functions, "_MADE", {})
    monkeypatch.setattr(functions.Functions, "__init__", None)
    again = dd.fit_crowd(crowd.labels, **HASTY)
    assert again.probabilities.equals(first.probabilities) and again.workers.equals(first.workers)


def test_models_that_differ_in_a_constant_a_transform_or_what_is_observed_are_told_apart():
    def prepared(sd=1.0, seen=0.0, **options):
        with pm.Model() as model:
            pm.Normal("y", pm.HalfNormal("x", sd, **options), observed=seen)
        return functions.functions_of(model, [])

    assert prepared() is prepared()
    others = prepared(sd=2.0), prepared(seen=1.0), prepared(default_transform=None)
    assert prepared() not in others
