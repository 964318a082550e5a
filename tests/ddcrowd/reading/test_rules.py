"""The reader's four rules. A refusal is tested by following its advice."""

import ast
import json
import re

import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.reading.labels import read_votes
from tests.ddcrowd.reading.test_cases import long, matrix, same_votes

pytestmark = pytest.mark.filterwarnings("ignore")


def advised(source, place=0, **options):
    """Read a table that is refused, with the arguments that the error spells out in this place."""
    with pytest.raises(ValueError) as error:
        read_votes(source, **options)
    name, value = re.findall(r"(\w+)=(\{.*?\}|\[.*?\]|True)", str(error.value))[place]
    value = ast.literal_eval(value)
    merged = options.get(name, {}) | value if isinstance(value, dict) else value
    return read_votes(source, **options | {name: merged})


def jsonl(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


# An id names one thing


@pytest.mark.parametrize("content", ["doc", "text", "image_url"])
def test_files_that_each_number_their_tasks_are_not_merged(tmp_path, content):
    for name in ("algebra", "history"):
        rows = [{"doc_id": x, content: f"{name} {x}", "label": x % 2} for x in range(60)]
        jsonl(tmp_path / f"{name}.jsonl", rows)
    assert advised(tmp_path).table["task"].nunique() == 120
    assert advised(tmp_path, 1).table["task"].nunique() == 60


def test_two_batches_with_the_same_ids_are_not_merged_in_one_table_either():
    first, second = (long(matrix(seed=x)) for x in (0, 1))
    second["worker"] += "b"
    both = pd.concat(
        x.assign(text=f"{y} " + x["task"].astype(str)) for x, y in [(first, 1), (second, 2)]
    )
    assert advised(both).table["task"].nunique() == 120


@pytest.mark.parametrize("column", ["model", "system_name", "epoch"])
def test_each_systems_answer_to_a_question_is_a_task(column):
    votes = long(matrix(workers=3)).rename(columns={"task": "question_id", "worker": "judge"})
    table = pd.concat(votes.assign(**{column: name}) for name in "AB")
    read = advised(table)
    assert read.table["task"].nunique() == 120 and column in read.about
    assert advised(table, 2).table["task"].nunique() == 60


def test_a_pair_is_a_task_for_each_prompt():
    votes = long(matrix(workers=3, classes=("a", "b"))).rename(columns={"task": "prompt"})
    table = votes.assign(left="a", right="b").rename(columns={"label": "winner"})
    assert advised(table).table["task"].nunique() == 60


def test_the_columns_that_name_a_matrixs_tasks_are_no_workers():
    wide = (
        matrix(workers=3)
        .reset_index(drop=True)
        .assign(prompt=np.arange(60) // 2, model=["A", "B"] * 30)
    )
    read = read_votes(wide, columns={"task": ["prompt", "model"]})
    assert read.table["worker"].nunique() == 3 and read.about == ("prompt", "model")


def test_one_judges_file_is_one_worker(tmp_path):
    table = long(matrix(workers=1)).drop(columns="worker")
    table.to_csv(tmp_path / "gpt.csv", index=False)
    assert advised(tmp_path / "gpt.csv", -1).table["worker"].unique().tolist() == ["gpt"]
    assert len(dd.read_labels(table, columns={"worker": None})) == 60


# What is not an answer is not counted


@pytest.mark.parametrize(
    ("classes", "code"),
    [
        (range(1, 11), -1),
        (range(3), -1),
        (range(1, 6), "ERROR"),
        (("pass", "fail"), "__invalid__"),
        (("yes", "no"), "Error: rate limit"),
        (("ok", "bad"), "parse_failure"),
        (("correct", "incorrect"), "ERROR"),
    ],
)
def test_a_code_for_a_failure_is_no_class(tmp_path, classes, code):
    clean = long(matrix(classes=classes, accuracy=0.9))
    table = clean.assign(label=clean["label"].astype(object).mask(clean.index % 6 == 0, code))
    table.to_csv(path := tmp_path / "votes.csv", index=False)
    read = advised(path)
    same_votes(read.table, clean[clean.index % 6 > 0])
    assert read.left_out == {"no label": 80} and len(advised(path, 1).table) == 480


@pytest.mark.parametrize(
    "classes",
    [
        ("info", "warning", "error"),
        ("VALID", "INVALID", "UNSURE"),
        ("Poor", "Good", "Exceptional"),
        ("bug", "feature", "invalid", "error_handling"),
        (-2, -1, 1, 2, 3),
    ],
)
def test_a_failure_can_be_what_workers_were_asked_to_find(classes):
    same_votes(dd.read_labels(table := long(matrix(classes=classes))), table)


@pytest.mark.parametrize(
    ("column", "marks"),
    [("parse_error", (True, False)), ("error", ("503", "")), ("parsed", (0, 1))],
)
def test_a_default_label_beside_a_failure_is_no_vote(column, marks):
    clean = long(matrix())
    failed = clean.index % 5 == 0
    table = clean.assign(label=clean["label"].mask(failed, 0), **{column: np.where(failed, *marks)})
    same_votes((read := read_votes(table)).table, clean[~failed])
    assert len(read.empty) == failed.sum() and column in read.notes[0]
    assert len(read_votes(table.drop(columns=column)).table) == len(clean)


def test_a_verdict_on_an_assignments_first_row_rejects_all_of_it():
    votes = long(matrix(workers=3)).sort_values("worker", kind="stable")
    page = np.arange(len(votes)) // 10
    names = {"task": "INPUT:text", "worker": "ASSIGNMENT:worker_id", "label": "OUTPUT:result"}
    verdict = np.where((np.arange(len(votes)) % 10 == 0) & (votes["worker"] == "a0"), "-", "")
    table = votes.rename(columns=names).assign(
        **{"ASSIGNMENT:assignment_id": page, "ACCEPT:verdict": verdict}
    )
    assert read_votes(table).left_out == {"rejected": 60}


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("statuses", [("Survey Preview", "IP Address"), (1, 0)])
def test_a_surveys_previews_and_descriptions_are_no_answers(tmp_path, older, statuses):
    wide = matrix(12, 8, ("cat", "dog")).T.set_axis([f"Q{x}" for x in range(1, 13)], axis=1)
    status = [statuses[0]] * 2 + [statuses[1]] * 6
    wide = pd.concat(
        [pd.DataFrame({"ResponseID": wide.index, "Status": status}, wide.index), wide], axis=1
    )
    second = ["ResponseID", "Status", *(f"What is in picture {x}?" for x in range(12))]
    header = ["V1", "V2", *wide.columns[2:]] if older else list(wide)
    pd.DataFrame([second, *wide.to_numpy()], columns=header).to_csv(
        path := tmp_path / "q.csv", index=False
    )
    for source in (path, pd.read_csv(path)):
        read = read_votes(source)
        assert set(read.table["label"]) == {"cat", "dog"} and read.table["worker"].nunique() == 6
        assert read.left_out == {"preview": 24}


def test_doccanos_unseen_examples_are_no_votes_and_its_mark_joins_labels(tmp_path):
    ticks = [["cat"], ["cat", "pet"], ["pet"]] * 4
    for name, seen in {"ann": 12, "bo": 6, "idle": 0}.items():
        labels = ticks[:seen] + [[]] * (12 - seen)
        jsonl(
            tmp_path / f"{name}.jsonl",
            [{"id": x, "text": f"t{x}", "label": y} for x, y in enumerate(labels)],
        )
    read = read_votes(tmp_path, multilabel=True)
    assert read.table["worker"].value_counts().to_dict() == {"ann": 24, "bo": 12}
    assert len(read_votes(tmp_path, multilabel=True, missing=[]).table) == 72
    joined = pd.DataFrame({"task": range(12), "worker": "ann", "label": map("#".join, ticks)})
    assert advised(joined).table.groupby("question")["label"].sum().to_dict() == {
        "cat": 8,
        "pet": 8,
    }
    languages = joined.assign(label=["C#", "C", "F#"] * 4)
    same_votes(dd.read_labels(languages), languages)


def test_a_prediction_is_neither_a_vote_nor_an_unshown_suggestion(tmp_path):
    def result(label):
        return {"result": [{"from_name": "pet", "value": {"choices": [label]}}]}

    def annotation(worker, action):
        own = {"completed_by": worker, "last_action": action, "parent_prediction": None}
        return result("cat") | own | {"prediction": result("dog")}

    both = [annotation(1, "submitted"), annotation(2, "prediction")]
    read = read_votes(
        jsonl(tmp_path / "a.json", [[{"id": x, "annotations": both} for x in range(4)]])
    )
    assert "suggestion" not in read.table and read.left_out == {"prediction": 4}


# A column has one unit and one meaning


def test_a_running_clock_asks_and_a_code_is_no_time():
    table = long(matrix())
    table["rt"] = np.random.default_rng(0).lognormal(0, 0.4, len(table)).round(3)
    clock = table.assign(rt=table.groupby("worker")["rt"].cumsum())
    assert "rt" not in advised(clock).table and "rt" in dd.read_labels(clock, time_unit="s")
    assert "rt" in dd.read_labels(table.sort_values("rt"))
    coded = table.assign(rt=table["rt"].mask(table.index % 7 == 0, 999))
    assert (dd.read_labels(coded)["rt"].isna() == (table.index % 7 == 0)).all()


# A refusal names the true cause, and its advice works

VOTES = long(matrix(6, 3, ("cat", "dog")))


def sagemaker(worker, label):
    content = json.dumps({"crowd-classifier": {"label": label}})
    return {"workerId": worker, "annotationData": {"content": content}}


RECORDS = {
    "sagemaker": lambda task, votes: {
        "datasetObjectId": task,
        "dataObject": {"content": f"text {task}"},
        "annotations": [sagemaker(*x) for x in votes],
    },
    "its manifest": lambda task, votes: {
        "source-ref": task,
        "job": {"annotationsFromAllWorkers": [sagemaker(*x) for x in votes]},
    },
    "inspect": lambda task, votes: {
        "id": task,
        "target": "cat",
        "scores": {x: {"value": y, "answer": "A cat.", "explanation": "..."} for x, y in votes},
    },
    "argilla": lambda task, votes: {
        "id": task,
        "fields": {"text": f"text {task}"},
        "suggestions": {},
        "responses": {"pet": [{"value": y, "user_id": x} for x, y in votes]},
        "status": "pending",
    },
    "anyone's": lambda task, votes: {
        "item_id": task,
        "label": "cat",
        "ratings": [{"rater": x, "label": y} for x, y in votes],
    },
}


@pytest.mark.parametrize("kind", RECORDS)
def test_votes_that_are_nested_in_records_are_read(tmp_path, kind):
    records = [
        RECORDS[kind](x, y[["worker", "label"]].values.tolist()) for x, y in VOTES.groupby("task")
    ]
    log = {"version": 2, "status": "success", "samples": records}
    sources = (
        jsonl(tmp_path / "a.jsonl", records),
        jsonl(tmp_path / "b.json", [log]),
        pd.DataFrame(records),
    )
    for source in sources:
        same_votes(dd.read_labels(source), VOTES)


def test_a_file_of_answers_for_each_task_is_read(tmp_path):
    for task, own in VOTES.groupby("task"):
        answers = [
            {"workerId": x, "timeSpentInSeconds": 3.5, "answerContent": {"job": {"label": y}}}
            for x, y in own[["worker", "label"]].values
        ]
        jsonl(tmp_path / f"{task}.json", [{"answers": answers}])
    same_votes(read := dd.read_labels(tmp_path).astype({"task": int}), VOTES)
    assert (read["rt"] == 3.5).all()


def test_xml_is_refused_as_that_and_the_pattern_for_subfolders_finds_them(tmp_path):
    (tmp_path / "cvat.xml").write_text('<?xml version="1.0"?>\n<annotations>\n</annotations>')
    with pytest.raises(ValueError, match="is XML"):
        dd.read_labels(tmp_path / "cvat.xml")
    for worker, own in VOTES.groupby("worker"):
        (folder := tmp_path / worker / "day").mkdir(parents=True)
        own.to_csv(folder / "votes.tsv", sep="\t", index=False)
    with pytest.raises(FileNotFoundError) as error:
        dd.read_labels(tmp_path)
    same_votes(dd.read_labels(str(error.value).split("'")[1]), VOTES)


# Sound tables that look like these


@pytest.mark.parametrize(
    "extra",
    [
        lambda task, worker: {"meta": {"user_id": 500 + task, "rating": 3}},
        lambda task, worker: {"scores": {"spam": {"value": 1}}},
        lambda task, worker: {"prompt": f"As {worker}, judge {task}"},
        lambda task, worker: {"image_url": f"https://example.org/{task}.png?key={worker}"},
        lambda task, worker: {"doc_id": task // 2, "answer_content": "Some text"},
    ],
)
def test_a_file_for_each_worker_keeps_its_own_votes(tmp_path, extra):
    votes = long(matrix(workers=3))
    for worker, own in votes.groupby("worker"):
        rows = [
            {"task": x, "label": y} | extra(x, worker)
            for x, y in own[["task", "label"]].values.tolist()
        ]
        jsonl(tmp_path / f"{worker}.jsonl", rows)
    same_votes(dd.read_labels(tmp_path), votes)


def test_a_flag_that_restates_a_class_deletes_no_vote():
    table = long(matrix(classes=("good", "bad", "spam")))
    spam = table["label"] == "spam"
    same_votes(dd.read_labels(table.assign(is_valid=~spam, error=spam)), table)


def test_a_nested_vote_keeps_its_question_and_its_failure():
    def votes(task):
        own = {"pet": ["cat", "dog"][task % 2], "size": "big"}
        return [
            {"annotator": w, "question": x, "label": "cat" if w == 2 else y, "parse_error": w == 2}
            for w in range(3)
            for x, y in own.items()
        ]

    read = read_votes(pd.DataFrame([{"id": x, "votes": votes(x)} for x in range(6)]))
    assert read.table["question"].value_counts().to_dict() == {"pet": 12, "size": 12}
