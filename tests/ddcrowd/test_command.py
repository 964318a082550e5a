import subprocess
import sys

import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.command import main
from tests.ddcrowd.studies import judged


def test_fit_prints_the_workers_and_writes_its_tables(tmp_path, monkeypatch, capsys, crowd):
    monkeypatch.chdir(tmp_path)
    labels = crowd.labels.replace({"worker": {0: "=1+1"}}).rename(columns={"label": "pet"})
    labels.to_csv("labels.csv", index=False)
    crowd.truth[:5].to_csv("gold.csv")
    options = "--column label=pet --gold gold.csv --out fit.nc --csv tables"
    assert main(["fit", "labels.csv", *options.split()]) == 0
    assert "converged" in capsys.readouterr().out
    assert dd.load("fit.nc").settings["gold"] == 5
    assert "'=1+1" in set(pd.read_csv("tables/workers.csv")["worker"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("task,label\n1,a\n", [], "no column 'worker'"),
        ("task,worker,label\n1,w,a\n", ["--method", "magic"], "must be one of"),
        ("task,worker,label\n1,w,a\n", ["--gold", "g.csv", "--out", "g.csv"], "input file"),
        ("task,worker,label\n1,w,a\n", ["--csv", "."], "input file"),
    ],
)
def test_bad_input_is_one_line(tmp_path, monkeypatch, capsys, text, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tasks.csv").write_text(text)
    (tmp_path / "g.csv").write_text("task,label\n1,a\n")
    assert main(["fit", "tasks.csv", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_file_options_reach_gold_and_features(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {
        "votes": pd.DataFrame({"task": [1, 2], "worker": "w", "label": ["a", "b"]}),
        "gold": pd.DataFrame({"task": [2], "label": ["b"]}),
        "features": pd.DataFrame({"task": [1, 2], "size": [0.5, 1.5]}),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.txt", sep=" ", decimal=",", encoding="utf-16", index=False)
        table.to_excel(f"{name}-alone.xlsx", index=False)
        with pd.ExcelWriter(f"{name}.xlsx") as book:
            table[:0].to_excel(book, sheet_name="pilot", index=False)
            table.to_excel(book, sheet_name="main", index=False)
    given = []
    monkeypatch.setattr("ddcrowd.command._show", lambda *_: None)
    monkeypatch.setattr("ddcrowd.command._run", lambda _, *inputs, **options: given.append(inputs))
    for votes, others, options in [
        (".xlsx", ".xlsx", ["--sheet", "main"]),
        (".xlsx", "-alone.xlsx", ["--sheet", "main"]),
        ("-alone.xlsx", ".xlsx", ["--gold-sheet", "main", "--features-sheet", "main"]),
        (".txt", ".txt", ["--separator", " ", "--decimal", ",", "--encoding", "utf-16"]),
    ]:
        files = [f"votes{votes}", "--gold", f"gold{others}", "--features", f"features{others}"]
        assert main(["fit", *files, *options]) == 0
        _, features, gold = given.pop()
        assert features["size"].tolist() == [0.5, 1.5] and gold.to_dict() == {2: "b"}


def test_demo(capsys):
    assert main(["demo"]) == 0
    assert "of labels are right" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    code = "import sys, ddcrowd.command; print({'numpy', 'pymc'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_week_from_a_shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labels, truth = judged(0, passes=(0.8, 0.3), tasks=300)
    labels.assign(text="=1+" + labels["task"].astype(str)).to_csv("old.csv", index=False)
    truth.sample(100, random_state=0).rename_axis("task").to_csv("gold.csv")
    assert main(["fit", "old.csv", "--gold", "gold.csv", "--out", "fit.nc", "--csv", "old"]) == 0
    out = capsys.readouterr().out
    assert out.index("for review") < out.index("probability under") < out.index("Each worker")
    assert len(pd.read_csv("old/relabel.csv")) == len(dd.load("fit.nc").to_relabel())

    new = judged(1, tasks=300)[0].assign(text=lambda x: "=1+" + x["task"].astype(str))
    new.assign(label=new["label"].mask(new["worker"] == 1, 0)).to_csv("new.csv", index=False)
    assert main(["score", "fit.nc", "new.csv", "--csv", "new"]) == 0
    assert "Review the work of 1 worker" in capsys.readouterr().out
    assert pd.read_csv("new/review.csv")["worker"].tolist() == [1]
    relabel = pd.read_csv("new/relabel.csv")
    assert len(relabel) > 10 and relabel["text"].str.startswith("'=1+").all()

    assert main(["rates", "fit.nc", "--by", "system", "--csv", "rates"]) == 0
    assert "1 had a 90% interval that excludes zero" in " ".join(capsys.readouterr().out.split())
    assert len(pd.read_csv("rates/differences.csv")) == 4
    assert main(["rates", "old.csv", "--by", "system"]) == 0
    assert "no group is named as ahead" in " ".join(capsys.readouterr().out.split())


def test_groups_that_are_too_many_to_compare_still_get_their_rates(tmp_path, capsys):
    labels, truth = judged(0, tasks=500)
    labels = labels.assign(system=labels["task"] % 250)
    dd.fit_crowd(labels, gold=truth[:300], gold_sample="random").save(tmp_path / "fit.nc")
    assert main(["rates", str(tmp_path / "fit.nc"), "--by", "system", "--csv", str(tmp_path)]) == 0
    assert "too many to compare" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "rates.csv")) == 500
