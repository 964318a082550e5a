import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex

import bayesconf as bc
from bayesconf import plots
from bayesconf.plots.style import colours


@pytest.fixture(autouse=True)
def tidy(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("A figure was shown."))
    plt.close("all")


@pytest.mark.parametrize(
    "name, source, shape",
    [
        ("evidence", "fit", (1, 2)),
        ("evidence", "group", (1, 2)),
        ("simplex", "group", (1, 1)),
        ("subjects", "group", (1, 1)),
        ("distributions", "fit", (2, 4)),
        ("psychometric", "fit", (1, 1)),
        ("predictions", "fit", (1, 4)),
        ("regions", "fit", (1, 3)),
        ("recovery", "recovery", (1, 1)),
        ("shares", "masking", (1, 1)),
        ("distributions", "masking", (2, 4)),
        *((name, source, (1, 1)) for name in ("confidence", "roc") for source in ("fit", "group")),
    ],
)
def test_each_figure_draws_on_the_axes_it_is_given(request, name, source, shape):
    figure, ax = plt.subplots(*shape)
    drawn = getattr(plots, name)(request.getfixturevalue(source), ax=ax)
    assert np.ravel(drawn).tolist() == figure.axes and len(plt.get_fignums()) == 1
    assert all(panel.has_data() for panel in figure.axes)
    figure.canvas.draw()  # An id with a $ in it would fail here if it were read as mathematics.


def test_the_bars_are_the_evidence_in_each_observers_colour(fit):
    gain, probability = (ax.containers[-1] for ax in plots.evidence(fit))
    values = fit.evidence["log_evidence"]
    assert [bar.get_height() for bar in gain] == pytest.approx(values - values["difference"])
    assert [bar.get_height() for bar in probability] == pytest.approx(fit.evidence["probability"])
    assert to_hex(gain[2].get_facecolor()).upper() == colours(["own", "bayes"])["bayes"]


def test_the_psychometric_points_are_the_data(fit):
    trials = fit.trials
    expected = (
        (trials["choice"] - 1).groupby(trials["strength"] * (2 * trials["target"] - 3)).mean()
    )
    points = plots.psychometric(fit).lines[-1].get_xydata()
    np.testing.assert_allclose(points, np.column_stack([expected.index, expected]))


def test_a_groups_bars_are_the_number_in_its_conclusion(masking):
    heights = [bar.get_height() for bar in plots.evidence(masking)[1].containers[-1]]
    assert heights == pytest.approx(masking.comparison.table["protected_exceedance"].tolist())
    assert f"probability {max(heights):.2f}" in masking.conclusion


def test_the_thresholds_legend_names_each_rating(timed_group):
    legend = plots.thresholds(timed_group)[0, 0].get_legend()
    assert [x.get_text() for x in legend.get_texts()] == ["3", "2", "1", "the bound"]


def test_a_groups_points_are_everyones_trials(study, group):
    right = study["target"] == study["choice"]
    means = study.groupby([right, "strength"])["confidence"].mean()
    lines = plots.confidence(group).lines
    np.testing.assert_allclose(lines[1].get_ydata(), means[True])
    np.testing.assert_allclose(lines[3].get_ydata(), means[False])
    sure = [(study["confidence"] >= level).groupby(right).mean() for level in (4, 3, 2)]
    np.testing.assert_allclose(plots.roc(group).lines[1].get_xydata(), sure)


def test_three_axes_get_the_best_three_of_many_observers(masking):
    fit = masking.subjects[1]
    titles = {ax.get_title() for ax in plots.regions(fit, ax=plt.subplots(1, 3)[1])}
    assert titles == set(fit.evidence["log_evidence"].nlargest(3).index)
    assert plots.regions(fit).shape == (11,)


def test_predictions_at_given_parameters():
    table = bc.response_probabilities("max")
    line = plots.predictions({"max": table})[2].lines[0]
    assert line.get_ydata()[0] == table.sel(target=2, strength=0.07, choice=1, confidence=6)


def test_a_figure_names_the_result_that_it_takes(fit, group):
    for plot in (bc.plots.regions, bc.plots.predictions, bc.plots.posterior):
        with pytest.raises(TypeError, match="shows a SubjectFit, not a GroupFit"):
            plot(group)
    for plot in (bc.plots.simplex, bc.plots.subjects):
        with pytest.raises(TypeError, match="shows a GroupFit, not a SubjectFit"):
            plot(fit)
