import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesconf.data.formulas import evaluate_formula, formula_columns, orthonormal, sort_columns
from bayesconf.wording.findings import described

CELLS = pd.DataFrame(
    {
        "subject": np.repeat(range(1, 13), 2),
        "Condition": ["a", "b"] * 12,
        "dose": [0, 10] * 12,
        "group": ["control"] * 12 + ["patient"] * 12,
        "anxiety": np.repeat(np.arange(12.0) ** 1.5, 2),
        "choice": 1,
    }
)


def said(terms):
    return [" ".join(described("m", x)) if x.compared else "" for x in terms.meanings]


def test_terms_have_bambi_s_names_and_a_meaning():
    terms = evaluate_formula("Condition * group + scale(anxiety)", CELLS, ["Condition"])
    where = "where group is patient than where it is control"
    assert dict(zip(terms.matrix, said(terms), strict=True)) == {
        "Intercept": "",
        "Condition[b]": "m where Condition is b than where it is a",
        "group[patient]": f"m {where}",
        "Condition:group[b, patient]": f"the effect of Condition (b against a) on m {where}",
        "scale(anxiety)": "m for each unit of scale(anxiety)",
    }
    assert terms.within == ["Intercept", "Condition[b]"]


@pytest.mark.parametrize(
    "formula, meanings",
    [
        ("T(Condition, 'b')", ["", "m where Condition is a than where it is b"]),
        ("C(dose)", ["", "m where dose is 10 than where it is 0"]),
        ("S(group)", ["", "m where group is control than on average"]),
        ("0 + group", ["", ""]),
        (
            "0 + group + group:dose",
            [
                "",
                "",
                *(f"m for each unit of dose, where group is {x}" for x in ("control", "patient")),
            ],
        ),
    ],
)
def test_a_meaning_follows_the_coding(formula, meanings):
    assert said(evaluate_formula(formula, CELLS, [])) == meanings


def test_columns_are_sorted_by_whether_they_vary_within_people():
    named = formula_columns(["condition:group + np.log1p(anxiety)", "dose + trial_quarter"])
    trials, conditions, traits = sort_columns(CELLS, named, ["Condition"])
    assert (conditions, traits) == (["condition", "dose", "trial_quarter"], ["group", "anxiety"])
    assert trials["condition"].equals(CELLS["Condition"])


def changed(column, row, value):
    cells = CELLS.astype({column: object}) if isinstance(value, str) else CELLS.copy()
    cells.loc[row, column] = value
    return cells


@pytest.mark.parametrize(
    "cells, name, message",
    [
        (changed("anxiety", [4, 5], np.nan), "anxiety", "missing on 2 trials, of subject 3"),
        (changed("anxiety", 4, 7.0), "anxiety", "not constant within subject 3"),
        (changed("group", 4, "patient"), "group", "not constant within subject 3"),
        (CELLS.assign(rt=np.arange(24.0)), "rt", "not constant within subject 1, 2"),
        (CELLS, "choice", "what the observer explains"),
        (CELLS, "age", "no column 'age'"),
    ],
)
def test_a_faulty_column_is_named(cells, name, message):
    with pytest.raises(ValueError, match=message):
        sort_columns(cells, [name], [])


def test_a_word_among_numbers_is_refused_unless_they_are_called_labels():
    with pytest.raises(ValueError, match="numbers, but 'n/a' for subject 3"):
        evaluate_formula("anxiety", changed("anxiety", [4, 5], "n/a"), [])
    doses = CELLS.assign(dose=["0", "10", "20", "sham"] * 6)
    assert evaluate_formula("C(dose)", doses, ["dose"]).matrix.shape == (24, 4)


def test_true_and_false_are_compared_even_after_a_merge():
    cells = CELLS.assign(ill=(CELLS["group"] == "patient").astype(object))
    assert said(evaluate_formula("ill", cells, []))[1].startswith("m where ill is True than")


def test_by_declares_a_condition_that_few_people_share():
    assert sort_columns(changed("group", 4, "patient"), ["group"], ["group"])[1] == ["group"]
    with pytest.raises(ValueError, match="nobody has two values of 'group'"):
        sort_columns(CELLS, [], ["group"])


@pytest.mark.parametrize(
    "formula, message",
    [
        ("Condition +", "cannot be read"),
        ("m_ratio ~ Condition", "only the effects"),
        ("Condition + (1 | subject)", "vary without being named"),
        ("Condition + dose", "effect of 'dose' cannot be told"),
        ("np.log(anxiety)", "not finite for subject 1"),
        ("C(anxiety)", "12 terms that differ only between people"),
        ("choice", "is 1 for everyone"),
        ("unknown(anxiety)", "may call only"),
    ],
)
def test_a_faulty_formula_is_explained(formula, message):
    with pytest.raises(ValueError, match=message):
        evaluate_formula(formula, CELLS, ["Condition", "dose"])


@given(st.floats(-1e6, 1e6), st.floats(1e-2, 1e6))
def test_a_basis_ignores_a_trait_s_origin_and_unit(origin, unit):
    ones, trait = np.ones(24), CELLS["anxiety"].to_numpy()
    basis, added = orthonormal(np.column_stack([ones, origin + unit * trait, ones + trait]))
    assert added[:2] == [0, 1] and len(added) == 2
    np.testing.assert_allclose(basis[:, 1], (trait - trait.mean()) / trait.std(), atol=1e-6)
