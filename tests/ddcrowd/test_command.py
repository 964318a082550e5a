import subprocess
import sys

import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.command import main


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
    assert main(["fit", "tasks.csv", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_demo(capsys):
    assert main(["demo"]) == 0
    assert "of labels are right" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    code = "import sys, ddcrowd.command; print({'numpy', 'pymc'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
