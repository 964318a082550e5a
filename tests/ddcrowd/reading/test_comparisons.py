import json

import numpy as np
import pandas as pd
import pytest

from ddcrowd.reading.comparisons import read_comparisons

PLAIN = pd.DataFrame(
    {
        "worker": ["ann", "bo", "ann", "bo"],
        "left": ["x1", "x2", "x3", "x1"],
        "right": ["x2", "x3", "x1", "x3"],
        "winner": ["x1", "x3", "tie", "x3"],
    }
)
OUTCOMES = [2, 0, 1, 0]
ARENA = PLAIN.set_axis(["judge", "model_a", "model_b", "winner"], axis=1)
LAYOUTS = {
    "plain": PLAIN,
    "sides": PLAIN.assign(winner=["Left", "RIGHT", "draw", "right"]),
    "arena": ARENA.assign(winner=["model_a", "model_b", "tie (bothbad)", "model_b"]),
    "ticks": ARENA.drop(columns="winner").assign(
        winner_model_a=[1, 0, 0, 0], winner_model_b=[0, 1, 0, 1], winner_tie=[0, 0, 1, 0]
    ),
    "crowd-kit": PLAIN.rename(columns={"winner": "label"}),
    "letters": PLAIN.rename(columns={"left": "text_a", "right": "text_b"}).assign(
        winner=["A", "B", "Tie", "B"]
    ),
}
VOTE = ["worker", "left", "right", "outcome"]


def votes(source, **options):
    return read_comparisons(source, **options).table[VOTE]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_votes(layout, tmp_path):
    LAYOUTS[layout].to_csv(tmp_path / "votes.csv", index=False, sep=";", encoding="utf-8-sig")
    wanted = PLAIN.drop(columns="winner").assign(outcome=OUTCOMES).to_numpy().tolist()
    for source in (LAYOUTS[layout], tmp_path / "votes.csv"):
        assert votes(source).to_numpy().tolist() == wanted


def test_label_studio_s_pairwise_results(tmp_path):
    def annotation(task, worker, side, cancelled=False):
        result = [{"from_name": "pick", "type": "pairwise", "value": {"selected": side}}]
        return {
            "id": 9 * task + worker,
            "completed_by": worker,
            "result": result,
            "was_cancelled": cancelled,
        }

    tasks = [
        {
            "id": task,
            "data": {"text1": f"x{task}", "text2": f"x{task + 1}"},
            "annotations": [annotation(task, 1, "left"), annotation(task, 2, "right", task == 2)],
        }
        for task in (1, 2)
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    read = read_comparisons(tmp_path / "export.json")
    assert read.left_out == {"cancelled": 1}
    assert read.table[VOTE].to_numpy().tolist() == [
        [1, "x1", "x2", 2],
        [2, "x1", "x2", 0],
        [1, "x2", "x3", 2],
    ]


def test_a_winner_and_a_loser_have_no_sides():
    read = read_comparisons(pd.DataFrame({"winner": [1, 2], "loser": ["2", "x"]}))
    assert "left" not in read.origins
    assert read.table[VOTE].iloc[:, 1:].to_numpy().tolist() == [["1", "2", 2], ["2", "x", 2]]


@pytest.mark.parametrize("second", [["x1", "x2", None, "x3"], ["right", "right", None, "left"]])
def test_both_orders_on_one_row_are_two_votes_on_one_prompt(second):
    table = PLAIN.assign(winner_swapped=second, left_length=1, right_length=2)
    read = read_comparisons(table, ["length"])
    turned = read.table[4:]
    assert turned["outcome"].tolist() == [0, 0, 2] and sum(read.left_out.values()) == 1
    assert turned["left"].tolist() == ["x2", "x3", "x3"] and set(turned["left_length"]) == {2}
    assert read.table["prompt"].value_counts().tolist() == [2, 2, 2, 1]


def test_numbered_items_are_not_taken_for_sides():
    table = pd.DataFrame({"left": [2, 1, 3], "right": [1, 3, 2]})
    assert votes(table.assign(winner=[1, 1, 2]))["outcome"].tolist() == [0, 2, 0]
    assert votes(table.assign(winner=[1, 2, 1]))["outcome"].tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    "table", [PLAIN.assign(winner=[1, 2, 1, 2]), LAYOUTS["ticks"]], ids=["numbers", "ticks"]
)
def test_a_blank_that_turns_whole_numbers_to_decimals_changes_nothing(table, tmp_path):
    blank = PLAIN.iloc[:1, :3].set_axis(table.columns[:3], axis=1)
    pd.concat([table, blank]).to_csv(tmp_path / "votes.csv", index=False)
    assert ".0" in (tmp_path / "votes.csv").read_text()
    assert votes(tmp_path / "votes.csv").to_numpy().tolist() == votes(table).to_numpy().tolist()


def test_stray_spaces_and_case_make_no_new_item_or_side():
    spaced = LAYOUTS["sides"].assign(left=["x1 ", "x2", " x3", "x1"])
    assert votes(spaced).equals(votes(PLAIN))
    lettered = pd.DataFrame({"left": [*"ABB"], "right": [*"BAA"], "winner": [*"AAa"]})
    read = read_comparisons(lettered)
    assert read.table["outcome"].tolist() == [2, 0, 0] and "names of items" in read.notes[0]
    twins = read_comparisons(LAYOUTS["sides"].assign(left=["X1", "x2", "x3", "x1"]))
    assert "'X1', 'x1' differ only in letter case" in twins.notes[0]


def test_ids_keep_their_type():
    for kind in (str, int):
        table = pd.DataFrame({"left": [7, 8], "right": [8, 9], "winner": [7, 9]}).astype(kind)
        assert votes(table)["left"].tolist() == [kind(7), kind(8)]


def test_a_column_marks_ties():
    table = pd.DataFrame({"winner": [*"pq"], "loser": [*"qp"], "tie": [False, True]})
    assert votes(table)["outcome"].tolist() == [2, 1]


def test_what_is_no_vote_is_counted():
    table = PLAIN.assign(winner=["x1", np.nan, "skip", "x1"], right=["x2", "x3", "x1", "x1"])
    read = read_comparisons(table, missing=["skip"])
    assert read.left_out == {"no winner": 2, "an item against itself": 1} and len(read.table) == 1


@pytest.mark.parametrize(
    ("table", "control", "message"),
    [
        (PLAIN.assign(winner=["x1", "x9", "x3", "x3"]), [], "'x9' on row 1"),
        (PLAIN.drop(columns="winner"), [], "column of verdicts"),
        (PLAIN.drop(columns="right"), [], "left, right and winner"),
        (PLAIN, ["length"], "'left_length' and 'right_length'"),
        (PLAIN.assign(length_a=[1, None, 2, 3], length_b=1), ["length"], "every value"),
        (PLAIN.assign(winner=None), [], "no comparisons"),
        (PLAIN[:0], [], "no comparisons"),
        (PLAIN.assign(winner=[1, -1, -1, 1]), [], "'-1' on row 1"),
        (PLAIN.assign(winner=["x-1", "x3", "x3", "x3"]), [], "'x-1' on row 0"),
        (PLAIN.replace("x2", "X1").assign(winner="X1"), [], "'X1' on row 2"),
        (PLAIN.assign(draw=[1, 2, 3, 4]), [], "'draw' holds '2' on row 1"),
        (PLAIN.assign(prompt_x=1, prompt_y=2), [], "as after a merge"),
        (pd.DataFrame({"winner": ["p", "tie"], "loser": ["q", "p"]}), [], "items is lost"),
    ],
)
def test_a_faulty_table_is_refused(table, control, message):
    with pytest.raises(ValueError, match=message):
        read_comparisons(table, control)
