import matplotlib.pyplot as plt
import numpy as np
import pytest

import ddcrowd as dd


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("name", "panels"),
    [
        ("elbo", 2),
        ("times", 2),
        ("boundary", 1),
        ("drift_diffusion", 1),
        ("accuracies", 1),
        ("confusion", 1),
    ],
)
def test_draws_on_the_callers_axes_with_awkward_names(vetting, name, panels):
    figure, given = plt.subplots(1, panels)
    drawn = getattr(dd.plots, name)(vetting[0], ax=given)
    figure.canvas.draw()
    assert list(np.ravel(drawn)) == list(np.ravel(given))
    assert all(ax.has_data() and ax.get_xlabel() and ax.get_ylabel() for ax in np.ravel(drawn))


def test_names_are_drawn_as_typed(vetting):
    ax = dd.plots.accuracies(vetting[0])
    assert ax.get_xticklabels()[0].get_text() == r"\$\oops\$"
    assert ax.get_legend().get_texts()[0].get_text() == "_cat"


def test_suspects_are_shaded(vetting):
    assert [bar.get_center()[0] for bar in dd.plots.accuracies(vetting[0]).patches] == [1, 2, 3]


def test_one_workers_confusions(vetting):
    drawn = dd.plots.confusion(vetting[0], "honest3").images[0].get_array()
    np.testing.assert_allclose(drawn, vetting[0].confusion.loc["honest3"])


def test_paths_end_at_a_boundary_as_often_as_the_model_says():
    ends = [line.get_ydata()[-1] for line in dd.plots.paths(0.3, 0.7, count=300).lines[:300]]
    assert set(ends) == {-1, 1}
    assert np.mean(np.equal(ends, 1)) == pytest.approx(0.773, abs=0.07)


def test_reliability_plots_the_share_that_is_right(vetting):
    fit, truth = vetting
    assert dd.plots.reliability(fit, truth).lines[1].get_ydata()[-1] > 0.99
    opposite = truth.map(dict(zip(truth.unique(), truth.unique()[::-1], strict=True)))
    assert dd.plots.reliability(fit, opposite).lines[1].get_ydata()[-1] < 0.01


@pytest.mark.parametrize("name", ["times", "drift_diffusion", "boundary"])
def test_says_what_is_missing(plain_fit, name):
    with pytest.raises(ValueError, match="This fit has no"):
        getattr(dd.plots, name)(plain_fit)
