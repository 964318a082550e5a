"""Exports of doccano, Qualtrics, Argilla, SPSS and Toloka, and comparisons of pairs."""

import ast
import json
import re

import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.fitting.preparing import prepare
from ddcrowd.reading.labels import read_votes

WORKERS = [f"R_{name}" for name in "abcdefgh"]
ROLES = ["task", "worker", "label"]


@pytest.fixture(scope="module")
def clean():
    labels = dd.simulate(12, 8, drift=0.6, random_seed=0).labels
    names = {"worker": dict(enumerate(WORKERS)), "label": {0: "cat", 1: "dog"}}
    return labels[ROLES].assign(**{x: labels[x].map(y) for x, y in names.items()})


def rows(table):
    return sorted(table[ROLES].to_numpy().tolist())


@pytest.fixture
def survey(clean):
    table = clean.pivot(index="worker", columns="task", values="label").add_prefix("Q")
    return table.rename_axis(index="ResponseId", columns=None).reset_index()


def test_doccano_s_list_of_one_is_the_label_and_of_none_is_no_vote(clean, tmp_path):
    for worker, own in clean.groupby("worker"):
        records = [{"id": x.task, "text": "…", "label": [x.label]} for x in own.itertuples()]
        records.append({"id": 99, "text": "…", "label": []})
        (tmp_path / f"{worker}.jsonl").write_text("\n".join(map(json.dumps, records)))
    read = read_votes(tmp_path)
    assert rows(read.table) == rows(clean) and read.left_out == {"no label": 8}


@pytest.mark.parametrize("wrap", [list, np.array, str, json.dumps])
def test_any_kind_of_list_is_unwrapped_and_several_labels_ask(clean, wrap):
    listed = clean.assign(label=[wrap([x]) for x in clean["label"]])
    assert rows(dd.read_labels(listed)) == rows(clean)
    with pytest.raises(ValueError, match="several answers"):
        dd.read_labels(listed.assign(label=[wrap(["cat", "dog"]), *listed["label"][1:]]))


@pytest.mark.parametrize("described", [1, 2])
@pytest.mark.parametrize("more", [{}, {"Progress": "100", "StartDate": "2020-01-01"}])
def test_qualtrics_describes_its_columns_and_has_a_row_a_worker(
    clean, survey, tmp_path, described, more
):
    table = survey.assign(**more)
    words = ["Response ID", *(f"What is animal {n}?" for n in range(12)), *more]
    ids = [json.dumps({"ImportId": f"QID{n}"}) for n in range(table.shape[1])]
    top = pd.DataFrame([words, ids][:described], columns=table.columns)
    pd.concat([top, table]).to_csv(tmp_path / "a.csv", index=False)
    for read in map(read_votes, (tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv"))):
        assert rows(read.table) == rows(clean.assign(task="Q" + clean["task"].astype(str)))
        assert ("'Progress', 'StartDate' was left out" in " ".join(read.notes)) == bool(more)


def test_a_response_s_id_is_a_worker_only_in_a_survey(clean, survey):
    wide = clean.pivot(index="task", columns="worker", values="label").rename_axis("ResponseId")
    with pytest.raises(ValueError, match=r"'Timestamp'.*layout='wide' if it is a worker"):
        dd.read_labels(wide.assign(Timestamp=range(100, 112)).reset_index())
    with pytest.raises(ValueError, match="wide-by-worker"):
        dd.read_labels(survey.assign(Other=["a", "b", "c", "d"] * 2))


@pytest.mark.parametrize("nothing", ["[None]", "[nan]", "[NaN]", "[null]", "['']"])
def test_a_list_of_nothing_is_no_vote(clean, nothing):
    listed = clean.assign(label=[nothing, *(str([x]) for x in clean["label"][1:])])
    assert rows(read_votes(listed).table) == rows(clean[1:])


def test_a_program_s_code_for_empty_is_nobody_s_id(clean):
    with pytest.raises(ValueError, match="Fill it in"):
        dd.read_labels(clean.replace({WORKERS[0]: "\\N"}))


def test_a_column_that_is_no_task_is_left_out_and_said_or_asks(survey):
    names, layout = list("stuvwxyz"), {"layout": "wide-by-worker"}
    with pytest.warns(UserWarning, match="'Name', 'Progress' was left out"):
        found = dd.read_labels(survey.assign(Name=names, Progress=100), **layout)
    assert set(found["label"]) == {"cat", "dog"}
    for cells in (names, 100):
        with pytest.raises(ValueError, match=r"'Other'.*another kind"):
            dd.read_labels(survey.assign(Other=cells), **layout)
    assert "emu" in dd.read_labels(survey.assign(Q99="emu"), **layout)["label"].tolist()


@pytest.mark.parametrize("code", ["#NULL!", "\\N", "#N/A", "#VALUE!"])
@pytest.mark.parametrize("classes", [{}, {"cat": "1", "dog": "2"}])
def test_a_program_s_code_for_empty_is_no_vote(clean, tmp_path, code, classes):
    table = clean.replace(classes)
    table.loc[:4, "label"] = code
    table.to_csv(tmp_path / "long.csv", index=False)
    table.pivot(index="task", columns="worker", values="label").to_csv(tmp_path / "wide.csv")
    for name in ("long.csv", "wide.csv"):
        found = read_votes(tmp_path / name).table
        assert len(found) == len(clean) - 5 and found["label"].nunique() == 2


@pytest.mark.parametrize("form", ["frame", "exploded", "parquet", "jsonl", "csv", "arrays"])
@pytest.mark.parametrize("stem", ["label.responses", "label"])
def test_argilla_s_submitted_answers_are_the_votes(clean, tmp_path, form, stem):
    status = np.resize(["submitted"] * 5 + ["discarded", "draft"], len(clean))
    names = {"task": "id", "label": "label.responses", "worker": f"{stem}.users"}
    flat = clean.rename(columns=names).assign(**{f"{stem}.status": status})
    table = flat.groupby("id").agg(list)
    table = (table.map(np.array) if form == "arrays" else table).reset_index()
    table = pd.concat([table, pd.DataFrame({"id": [99]})], ignore_index=True)
    source = table.assign(status="pending")
    if form == "exploded":
        source = flat
    elif form == "parquet":
        source.to_parquet(source := tmp_path / "a.parquet")
    elif form == "jsonl":
        source.to_json(source := tmp_path / "a.jsonl", orient="records", lines=True)
    elif form != "frame":
        source.to_csv(source := tmp_path / "a.csv", index=False)
    for columns in (None, names):
        read = read_votes(source, columns=columns)
        assert rows(read.table) == rows(clean[status == "submitted"])
        assert read.left_out == {"discarded": 13, "draft": 13}


def test_argilla_s_questions_are_asked_about_or_all_read(clean):
    lists = clean.groupby("task").agg(list)
    parts = {"responses": "label", "responses.users": "worker"}
    table = pd.DataFrame({f"{q}.{x}": lists[y] for q in ("pet", "size") for x, y in parts.items()})
    with pytest.raises(ValueError, match="any of 'pet', 'size'"):
        dd.read_labels(table.rename_axis("id"))
    parts = read_votes(table.rename_axis("id"), every_question=True).by_question()
    assert list(parts) == ["pet", "size"] and rows(parts["size"].table) == rows(clean)


def test_toloka_s_refused_work_is_no_vote(clean):
    names = ["ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "OUTPUT:pet"]
    verdict = np.resize(["+", "", "-"], len(clean))
    read = read_votes(clean.set_axis(names, axis=1).assign(**{"ACCEPT:verdict": verdict}))
    assert rows(read.table) == rows(clean[verdict != "-"]) and read.left_out == {"rejected": 32}


@pytest.mark.parametrize(
    "header, more, by_item",
    [
        (["worker", "left", "right", "label"], {}, True),
        (["judge", "model_a", "model_b", "winner"], {}, False),
        (["judge", "model_a", "model_b", "winner"], {"question_id": 7}, False),
    ],
)
def test_pairs_are_not_ranked_and_the_advice_reads_each_as_a_task(header, more, by_item):
    pairs = [(w, a, b, a if by_item else header[1]) for w in "uvw" for a, b in ("xy", "xz", "yz")]
    table = pd.DataFrame(pairs, columns=header).assign(**more)
    with pytest.raises(ValueError, match="call fit_pairs") as error:
        dd.read_labels(table)
    columns = ast.literal_eval(re.search(r"columns=(\{.*?\})", str(error.value))[1])
    found = dd.read_labels(table, columns=columns)
    assert found["task"].nunique() == 3 and set(found["label"]) == {header[1]}


def test_a_task_may_have_two_sides_of_its_own(clean):
    assert rows(dd.read_labels(clean.assign(left=clean["task"], right="z"))) == rows(clean)


@pytest.mark.parametrize("names", [("time1", "time2"), ("note_a", "note_b"), ("left", "right")])
@pytest.mark.parametrize("classes", [{}, {"cat": "1", "dog": "2"}])
def test_two_columns_with_like_names_are_no_pair(clean, names, classes):
    table, rng = clean.replace(classes), np.random.default_rng(0)
    for cells in (rng.integers(5, size=(2, 96)), np.char.add("x", np.arange(192).astype(str))):
        more = dict(zip(names, cells.reshape(2, -1), strict=True))
        assert rows(dd.read_labels(table.assign(**more))) == rows(table)
    options = rng.permuted(np.tile(table["label"].unique(), (96, 1)), axis=1).T
    assert rows(dd.read_labels(table.assign(**dict(zip(names, options, strict=True))))) == rows(
        table
    )


def test_a_question_without_answers_is_named(clean):
    form = clean.rename(columns={"label": "pet"}).assign(size=None)
    batch = form.set_axis(["HITId", "WorkerId", "Answer.pet", "Answer.size"], axis=1)
    for table, columns in ((form, {"label": ["pet", "size"]}), (batch, None)):
        (part,) = read_votes(table, columns=columns, every_question=True).by_question().values()
        assert "Nobody answered the question 'size'" in " ".join(part.notes)


@pytest.mark.parametrize(
    "grades, scale, note",
    [
        ([1, 2, 5], [1, 2, 3, 4, 5], "Nobody gave the grades 3, 4"),
        ([0.5, 1.0, 2.0], [0.5, 1, 1.5, 2], "Nobody gave the grades 1.5"),
        ([1, 2, 50], [1, 2, 50], "1, 2, 50 are taken as neighbours"),
        ([10, 20, 30], [10, 20, 30], "^$"),
    ],
)
def test_gaps_between_grades_are_kept_or_said(clean, grades, scale, note):
    crowd = prepare(clean.assign(label=np.resize(grades, len(clean))), ordered=True)
    assert crowd.classes.tolist() == scale and re.search(note, " ".join(crowd.notes))
    assert crowd.classes.dtype == np.array(grades).dtype
