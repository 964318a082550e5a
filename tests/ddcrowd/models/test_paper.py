import pytest

import ddcrowd as dd


@pytest.mark.parametrize(
    ("method", "labels", "new_points"),
    [("regularised", 0.987, 0.958), ("rescaled", 0.987, 0.958), ("svgpcr", 0.9995, 0.986)],
)
def test_the_papers_methods_are_as_good_as_documented(method, labels, new_points):
    found = dd.paper_table(1, methods=[method])[method].groupby("measure").mean()
    # Those are means of twenty crowds, and these of two. Twice the errors is two standard errors.
    assert 1 - found["Labels, accuracy"] <= max(2 * (1 - labels), 1 / 400) + 1e-9
    assert found["Classifier, accuracy"] > new_points - 0.015
    assert found.filter(like="MSE of s").max() < 2 * 0.0017
    process = found.filter(like="MSE of d")
    assert process.isna().all() if method == "svgpcr" else process.max() < 2 * 0.0036
