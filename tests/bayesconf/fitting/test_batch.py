import ctypes
import os
import signal
import subprocess
import sys
import time

import joblib
import numba
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bayesconf as bc
from bayesconf._shared.files.storage import load_tree
from bayesconf._shared.interface.waiting import progress
from bayesconf.fitting.evidence import fit_one

QUICK = {"observers": ["max"], "n_jobs": 1}


def test_processes_give_the_same_numbers(study, group):
    parallel = bc.fit_group(study, "paper", n_jobs=2)
    pd.testing.assert_frame_equal(parallel.evidence, group.evidence, check_exact=True)


@pytest.mark.delivery
def test_a_dask_cluster_gives_the_same_numbers(study, own_max, tmp_path):
    options = {"observers": ["max", own_max], "transducer": "linear"}
    trials = study.groupby("subject").head(40)[:80]
    serial = bc.fit_group(trials, n_jobs=1, **options)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = bc.fit_group(trials, **options, folder=tmp_path)
        assert any(cluster.scheduler.task_prefixes)
    pd.testing.assert_frame_equal(remote.evidence, serial.evidence, check_exact=True)


def test_a_failure_is_named_and_loses_nobody_else(study, group):
    trials = study.copy()
    trials.loc[trials["subject"] == "007", "choice"] = 3 - trials["choice"]
    trials.loc[300:304, "confidence"] = None
    with pytest.warns(UserWarning, match="Subject 007 was not fitted.*opposite senses"):
        result = bc.fit_group(trials, **QUICK)
    assert list(result.failures) == ["007"] and len(result.subjects) == 2
    assert "left out: 5 (no confidence: 5)" in result.account[0]
    kept = ("<b>$x_$", "max")
    assert result.evidence["log_evidence"][kept] == group.evidence["log_evidence"][kept]


def test_a_folder_that_cannot_be_written_costs_no_fit(study, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.warns(UserWarning, match="2 subjects are in the result but not.*No space left"):
        assert len(bc.fit_group(study[:480], folder=tmp_path, **QUICK).subjects) == 2
    assert not list(tmp_path.iterdir())


def test_a_folder_resumes_and_never_serves_stale_fits(study, group, tmp_path, monkeypatch):
    fitted = []

    def counting(subject, settings):
        fitted.append(subject.id)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit_one(subject, settings)

    monkeypatch.setattr("bayesconf.fitting.group.fit_one", counting)
    with pytest.raises(KeyboardInterrupt):
        bc.fit_group(study, folder=tmp_path, **QUICK)
    resumed = bc.fit_group(study, folder=tmp_path, **QUICK)
    assert fitted[2:] == ["=1+1", "=1+1"]
    expected = group.evidence["log_evidence"].xs("max", level="observer", drop_level=False)
    pd.testing.assert_series_equal(resumed.evidence["log_evidence"], expected, check_exact=True)

    changed = study.copy()
    changed.loc[0, "confidence"] = changed.loc[0, "confidence"] % 4 + 1
    bc.fit_group(changed, folder=tmp_path, **QUICK)
    bc.fit_group(study[:240], folder=tmp_path, random_seed=1, **QUICK)
    assert fitted[4:] == ["007", "007"]

    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:5000])
    bc.fit_group(study[:240], folder=tmp_path, **QUICK)
    assert fitted[6:] == ["007"]
    bc.fit_group(study[:240].assign(block=lambda x: x.index // 120), folder=tmp_path, **QUICK)
    assert fitted[7:] == ["007"]


@pytest.mark.skipif(sys.platform == "win32", reason="There is no C library to send the signal")
def test_ctrl_c_inside_a_kernel_stops_any_fit(study, monkeypatch):
    send = getattr(ctypes.CDLL(None), "raise")
    send.argtypes, send.restype = [ctypes.c_int], ctypes.c_int

    @numba.njit
    def kernel(number):
        send(number)
        return np.zeros(2), np.zeros(2)

    def fit_one(*_):
        return kernel(int(signal.SIGINT))

    kernel(0)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(SystemError):
            fit_one()
        with pytest.raises(KeyboardInterrupt), progress("Fitting"):
            fit_one()
        monkeypatch.setattr("bayesconf.fitting.group.fit_one", fit_one)
        with pytest.raises(KeyboardInterrupt):
            bc.fit_group(study, **QUICK)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.delivery
@pytest.mark.skipif(os.name == "nt", reason="it signals a process group")
@pytest.mark.parametrize("call, jobs", [("fit_group", 2), ("fit_population", 2), ("fit_group", 1)])
def test_ctrl_c_stops_the_workers_and_the_folder_keeps_what_it_has(call, jobs, tmp_path):
    code = (
        "import signal, bayesconf as bc; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"bc.{call}(bc.simulate(subjects=300), 'bayes', n_jobs={jobs}, folder='.')"
    )
    options = {"cwd": tmp_path, "start_new_session": True, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **options) as process:
        while len(kept := list(tmp_path.glob("*.nc"))) < 2 and process.poll() is None:
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert process.communicate()[1].splitlines().count("KeyboardInterrupt") == 1
        assert process.returncode
    assert 2 <= len(list(tmp_path.glob("*.nc"))) < 100 and not list(tmp_path.glob(".*"))
    assert all(load_tree(path, "bayesconf") for path in kept)
