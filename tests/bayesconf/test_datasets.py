import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from bayesconf import datasets


def test_the_study_is_downloaded_once_and_matches_its_table(
    shared_data, bang, tmp_path, monkeypatch
):
    handler = partial(SimpleHTTPRequestHandler, directory=shared_data / "confidence" / "bang2017")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr(
            datasets, "BANG_URL", f"http://127.0.0.1:{server.server_port}/exp2-S.mat"
        )
        trials = datasets.bang2017(tmp_path)
    pd.testing.assert_frame_equal(trials, bang.drop(columns="correct"))
    monkeypatch.setenv("BAYESCONF_DATA", str(tmp_path))
    pd.testing.assert_frame_equal(datasets.bang2017(), trials)


def test_offline_the_error_says_where_to_put_the_file(tmp_path, monkeypatch):
    (tmp_path / "exp2-S.mat").write_bytes(b"not the study")
    with socket.socket() as deaf:  # Ours, and not listening.
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(
            datasets, "BANG_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/exp2-S.mat"
        )
        with pytest.raises(OSError, match="save it as") as error:
            datasets.bang2017(tmp_path)
    assert str(tmp_path / "exp2-S.mat") in str(error.value)
