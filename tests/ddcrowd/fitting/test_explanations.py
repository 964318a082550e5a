import pytest

import ddcrowd as dd
from tests.ddcrowd.helpers import accuracy, simulate


@pytest.mark.parametrize(
    "options",
    [
        {"accuracy": [0.8] * 4 + [0.2] * 4},
        {"accuracy": [0.8] * 4 + [0.5] * 4, "blocs": [[4, 5, 6, 7]], "copying": 0.6},
    ],
)
def test_two_explanations_are_both_carried_until_gold_settles_it(options):
    labels, truth = simulate(400, 8, **options)
    fit, told = dd.fit_crowd(labels), dd.fit_crowd(labels, gold=truth[:40])
    assert fit.explanations["weight"].max() < 0.9
    assert fit.expected_accuracy < 0.8
    assert "Some gold would settle it" in fit.conclusion
    assert accuracy(told, truth) > 0.85
    assert "would settle it" not in told.conclusion
