import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.command import main
from tests.ddcrowd.helpers import HASTY


@pytest.fixture(scope="module")
def form():
    spam, tone = (dd.simulate(80, 5, random_seed=seed) for seed in (0, 1))
    words = pd.Series(["calm", "angry"])
    parts = [
        spam.labels.assign(question="spam"),
        tone.labels.assign(question="tone", label=tone.labels["label"].map(words)),
    ]
    truth = pd.DataFrame({"spam": spam.truth, "tone": tone.truth.map(words)})
    return pd.concat(parts).drop(columns="rt"), truth


def test_each_question_is_fitted_as_if_alone_and_all_are_saved_and_reported(form, tmp_path):
    labels, _ = form
    with pytest.raises(ValueError, match="by='question'"):
        dd.fit_crowd(labels)
    fits = dd.fit_crowd(labels.rename(columns={"question": "field"}), by="field", **HASTY)
    alone = dd.fit_crowd(labels[labels["question"] == "tone"], **HASTY)
    pd.testing.assert_frame_equal(fits["tone"].probabilities, alone.probabilities)
    fits.save(tmp_path / "form.nc")
    loaded = dd.load(tmp_path / "form.nc")
    pd.testing.assert_frame_equal(loaded.labels, fits.labels)
    assert repr(loaded) == repr(fits)
    page = loaded.report(tmp_path / "form.html", pseudonyms=True).read_text()
    assert "spam: summary" in page
    assert "tone: whom to review" in page


@pytest.mark.parametrize(
    "shape",
    [
        lambda wide: wide,
        lambda wide: dict(wide.items()),
        lambda wide: wide.reset_index().melt("task", var_name="question", value_name="label"),
    ],
)
def test_gold_goes_to_its_question(form, shape):
    labels, truth = form
    fits = dd.fit_crowd(labels, gold=shape(truth[:10]), by="question", **HASTY)
    for name, fit in fits.items():
        assert fit.audit["gold"].tolist() == truth[name][:10].tolist()


def test_gold_that_names_no_question_is_refused(form):
    with pytest.raises(ValueError, match="which question"):
        dd.fit_crowd(form[0], gold=form[1]["spam"], by="question")


def test_an_export_with_two_questions_from_the_command_line(form, tmp_path):
    labels, truth = form
    export = labels.pivot(index=["task", "worker"], columns="question", values="label")
    export = export.add_prefix("Answer.").rename_axis(["HITId", "WorkerId"])
    export.to_csv(tmp_path / "batch.csv")
    truth[:10].to_csv(tmp_path / "gold.csv")
    options = ["--by", "question", "--gold", tmp_path / "gold.csv", "--csv", tmp_path / "out"]
    assert main(["fit", *map(str, [tmp_path / "batch.csv", *options, "--max-steps", 1])]) == 0
    tasks = pd.read_csv(tmp_path / "out" / "tasks.csv")
    assert tasks.groupby("question")["gold"].sum().to_dict() == {"spam": 10, "tone": 10}
