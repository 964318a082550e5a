"""A formula is columns, arithmetic and a few functions, and all of its text counts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesconf._shared.formulas.syntax import Formula
from bayesconf.data.conditions import split_conditions
from bayesconf.data.formulas import evaluate_formula, sort_columns

rng = np.random.default_rng(0)
CELLS = pd.DataFrame(
    {
        "subject": np.repeat(range(1, 21), 2),
        "cond": ["a", "b"] * 20,
        "group": ["control"] * 20 + ["patient"] * 20,
        "age": rng.integers(20, 70, 20).repeat(2),
        "bdi": rng.integers(5, 40, 20).repeat(2),
        "age group": ["young", "young", "old", "old"] * 10,
        "2back": rng.normal(size=20).repeat(2),
        **dict.fromkeys(["target", "choice", "confidence"], 1),
    }
)


def matrix(formula, cells=CELLS):
    return evaluate_formula(formula, cells, ["cond"]).matrix


@pytest.mark.parametrize(
    "formula, message",
    [
        ("age, group", "past 'age', where ', group' follows"),
        ("cond group", "past 'cond', where ' group' follows"),
        ("a x b", "past 'a', where ' x b' follows"),
        ("cond + age group", "past 'cond \\+ age'.*`backticks`"),
        ("2back", "past '2'.*`backticks`"),
        ("age) + group", "past 'age'"),
        ("age-group", "names 'group', and gives it no term.*`backticks`"),
        ("age ** 2", "write I\\(age \\*\\* 2\\)"),
        ("group[patient]", "picks a value"),
        ("group/cond", "To nest b within a, write a \\+ a:b"),
        ("age + 2", "has 2 as a term"),
        ("'age'", "has 'age' as a term"),
        ("y = age", "'=' outside"),
        ("`age", "cannot be read"),
        ("offset(age)", "calls 'offset', and may call only"),
        ("scale(age)(bdi)", "calls 'a result'"),
        ("np.log(age, bdi)", "only plain values"),
        ("I(age * 9 ** 9 ** 9)", "Write the number out"),
        ("I(age + 'a' * 99)", "arithmetic on text"),
        ("I(group * 99)", "computes with 'group'"),
        ("Intercept", "as the constant is called"),
        ("poly(age, 100000)", "100,000 terms, and the limit is 200"),
        ("*".join(f"x{n}" for n in range(30)), "1,073,741,823 terms"),
        ("(" + "+".join(f"x{n}" for n in range(30)) + ") ** 9", "the limit is 200"),
        ("C(age) * C(bdi) * C(`2back`)", "the limit is 200"),
        ("age + " * 500 + "age", "limit is 1,000"),
    ],
)
def test_what_would_be_dropped_or_never_end_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        matrix(formula)


@pytest.mark.parametrize(
    "call",
    [
        "np.save('{}', age)",
        "pd.to_pickle(age, '{}')",
        "I(age + open('{}', 'w'))",
        "C(age, np.save('{}', age))",
        "C(cond, Sum(np.save('{}', age)))",
        "{{np.save('{}', age)}}",
    ],
)
def test_no_other_function_runs(call, tmp_path):
    with pytest.raises(ValueError, match=r"may call only|only plain values"):
        matrix(call.format((tmp_path / "x").as_posix()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "formula, same",
    [
        ("C(cond, Sum)", "S(cond)"),
        ("C(cond, Treatment('b'))", "T(cond, 'b')"),
        ("log(age)", "np.log(age)"),
        ("(cond + age + bdi) ** 2", "cond + age + bdi + cond:age + cond:bdi + age:bdi"),
    ],
)
def test_two_spellings_give_one_matrix(formula, same):
    np.testing.assert_array_equal(matrix(formula), matrix(same))


def test_a_nested_effect_is_the_difference_within_each_group():
    effect = (CELLS["cond"] == "b") * np.where(CELLS["group"] == "patient", 3, 1)
    terms = evaluate_formula("group + group:cond", CELLS, ["cond"])
    assert np.linalg.lstsq(terms.matrix, effect)[0] == pytest.approx([0, 0, 1, 3])
    assert len(terms.meanings) == 4


def test_backticks_name_any_column():
    assert Formula("cond + `age group` + `2back`").columns == ["cond", "age group", "2back"]
    assert matrix("cond + `age group` + `2back`").shape == (40, 4)


@given(
    st.sampled_from(["int8", "uint8", "Int8", "float16", "int8[pyarrow]", "double[pyarrow]", "O"])
)
def test_a_trait_s_type_changes_nothing(dtype):
    cells = CELLS.astype({"age": dtype, "bdi": dtype, "group": "string[pyarrow]"})
    found = matrix("age:bdi + I(bdi - age) + group", cells)
    expected = [CELLS["age"] * CELLS["bdi"], CELLS["bdi"] - CELLS["age"], CELLS["subject"] > 10]
    np.testing.assert_array_equal(found.iloc[:, 1:], np.column_stack(expected))


@pytest.mark.parametrize(
    "value, message",
    [
        *((x, "missing on 2 trials, of subject 20") for x in ("NA", "#NULL!", ".", " ", None)),
        *((x, "has the spellings 'patient', ") for x in ("Patient", "patient ")),
    ],
)
def test_a_stray_level_is_refused_unless_it_is_a_category(value, message):
    cells = CELLS.assign(group=CELLS["group"].mask(CELLS["subject"] == 20, value))
    with pytest.raises(ValueError, match=message):
        sort_columns(cells, ["group"], [])
    with pytest.raises(ValueError, match=message):
        split_conditions(cells, ["group"])
    if value and value.strip():
        assert len(split_conditions(cells.astype({"group": "category"}), ["group"])[1]) == 3


def test_none_is_a_condition():
    assert len(split_conditions(CELLS.replace("a", "none"), ["cond"])[1]) == 2


@pytest.mark.parametrize("formula", ["I(-(age - 40) ** 2)", "exp(-age ** 2)", "I(age ** 2 ** 0.5)"])
def test_a_power_that_formulae_would_bind_unlike_python_is_refused(formula):
    with pytest.raises(ValueError, match="power"):
        Formula(formula)


def test_brackets_make_another_term_and_stay_in_its_name():
    terms = ["I((age + bdi) * `2back`)", "I(age + bdi * `2back`)", "I(-((age - 40) ** 2))"]
    found = matrix(f"({' + '.join(terms)})").iloc[:, 1:]
    assert [x.replace("`", "") for x in found] == [x.replace("`", "") for x in terms]
    expected = [CELLS.eval(x[1:]) for x in terms]
    np.testing.assert_allclose(found, np.column_stack(expected))
