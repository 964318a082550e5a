import pandas as pd
import pytest

from ddcrowd.alpha import krippendorff_alpha

# The twelve units of Krippendorff's worked example with four observers and missing values.
UNITS = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
COUNTS = pd.DataFrame([[unit.count(value) for value in "12345"] for unit in UNITS])


@pytest.mark.parametrize(("ordered", "published"), [(False, 0.743), (True, 0.815)])
def test_matches_the_published_example(ordered, published):
    assert krippendorff_alpha(COUNTS, ordered) == pytest.approx(published, abs=0.001)


def test_there_is_none_without_two_votes_on_a_task():
    assert krippendorff_alpha(pd.DataFrame([[1, 0], [0, 1]]), False) is None
