import subprocess
import sys

import pandas as pd
import pytest

import bayesconf as bc
from bayesconf.command import main


def test_fit_prints_and_writes_what_the_library_gives(study, group, tmp_path, capsys):
    path = tmp_path / "trials.csv"
    study.rename(columns={"strength": "Coh"}).to_csv(path, index=False, sep=";", decimal=",")
    outputs = ["--out", str(tmp_path / "fit.nc"), "--csv", str(tmp_path / "tables")]
    outputs += ["--observers", "paper"]
    assert main(["fit", str(path), "--column", "strength=Coh", "--jobs", "1", *outputs]) == 0
    account, rest = capsys.readouterr().out.split("\n\n", 1)
    assert "strength from 'Coh'" in account and rest == f"{group}\n".split("\n\n", 1)[1]
    pd.testing.assert_frame_equal(bc.load(tmp_path / "fit.nc").evidence, group.evidence)
    table = pd.read_csv(tmp_path / "tables" / "evidence.csv", dtype={"subject": str})
    assert set(table["subject"]) == {"007", "'=1+1", "<b>$x_$"}
    table = pd.read_csv(tmp_path / "tables" / "parameters.csv")
    assert table["mean"].tolist() == pytest.approx(group.parameters["mean"].tolist())


def test_one_person_with_named_difficulties(study, tmp_path, capsys):
    trials = study[:240].drop(columns="subject")
    trials["strength"] = trials["strength"].rank(method="dense").map(dict(enumerate("dcba", 1)))
    trials.to_csv(tmp_path / "one.csv", index=False)
    command = ["fit", str(tmp_path / "one.csv"), "--jobs", "1", "--observers", "max"]
    assert main(command) == 1 and "see --ranked" in capsys.readouterr().err
    assert main([*command, "--ranked", "d,c,b,a"]) == 0
    assert "fitted as one person" in capsys.readouterr().out


def test_the_demo_finds_the_observer_that_it_simulated(capsys):
    assert main(["demo"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "The most common observer is max" in said and "Max is also wev" in said


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["absent.csv"], "no file absent.csv"),
        (["a.csv"], "no column 'confidence'"),
        (["a.csv", "--out", "a.csv"], "an input file"),
    ],
)
def test_bad_input_ends_in_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("target,choice\n1,1\n")
    assert main(["fit", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("bayesconf: error: ") and message in line


def test_help_imports_nothing_heavy():
    code = (
        "import sys, contextlib, bayesconf.command as c\n"
        "with contextlib.suppress(SystemExit): c.main(['fit', '--help'])\n"
        "assert 'numpy' not in sys.modules"
    )
    assert b"--ranked" in subprocess.check_output([sys.executable, "-c", code])
