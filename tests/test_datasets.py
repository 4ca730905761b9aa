import hashlib
import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat, savemat

from gabriq import datasets
from gabriq.datasets import STUDY_SETS, fetch_study_set

X = np.random.default_rng(0).normal(size=(30, 2))
Y = np.resize([-1, 1], 30)
NAMES = [f"exportBase_heart_folds_10_exec_{k}.mat" for k in range(1, 11)]


def mat_file(fold):
    rows, file = slice(3 * fold, 3 * fold + 3), io.BytesIO()
    savemat(file, {"data": {"test": X[rows], "classTest": Y[rows, None] * 1.0}})
    return file.getvalue()


FILES = {name: mat_file(fold) for fold, name in enumerate(NAMES)}


@pytest.fixture
def origin(monkeypatch, tmp_path):
    """A loopback server of made-up files, whose fourth can be given a fault."""
    state = SimpleNamespace(requests=[], fault=None, cache=tmp_path / "gabriq")
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.lstrip("/")
            state.requests.append(name)
            body, fault = FILES[name], state.fault if name == NAMES[3] else None
            if fault == "absent":
                return self.send_error(404)
            if fault == "busy" and state.requests.count(name) <= state.n_refusals:
                self.send_response(429 if len(state.requests) % 2 else 503)
                self.send_header("Retry-After", state.retry_after)
                return self.end_headers()
            if fault == "dripping":
                with suppress(OSError):
                    while not finished.wait(0.05):
                        self.wfile.write(b"H")
                return None
            if fault == "stalled":
                return finished.wait()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(
                {"cut": body[:50], "wrong": body[::-1]}.get(fault, body)
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        sums = {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()}
        monkeypatch.setattr(datasets, "_SUMS", sums)
        monkeypatch.setattr(
            datasets, "_ORIGIN", f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        finished.set()
        server.shutdown()


def test_files_are_downloaded_once_and_joined_into_folds(origin):
    fetch_study_set("heart")
    data = fetch_study_set("heart")

    assert origin.requests == NAMES
    assert_array_equal(data.X, X)
    assert_array_equal(data.y, Y)
    assert_array_equal(
        [test for _, test in data.cv.split()], np.arange(30).reshape(10, 3)
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "IncompleteRead"),
        ("wrong", "wrong SHA-256"),
        ("absent", "404"),
        ("stalled", "timed out"),
        ("dripping", "timed out"),
    ],
)
@pytest.mark.slow
def test_a_failed_download_leaves_nothing_and_resumes(
    origin, monkeypatch, fault, cause
):
    monkeypatch.setattr(datasets, "_TIMEOUT_SECONDS", 1)
    origin.fault = fault
    with pytest.raises(FileNotFoundError, match=f"{NAMES[3]}.*{cause}") as caught:
        fetch_study_set("heart")
    assert str(origin.cache) in str(caught.value)
    assert sorted(path.name for path in origin.cache.iterdir()) == NAMES[:3]

    origin.fault = None
    assert_array_equal(fetch_study_set("heart").X, X)
    assert origin.requests == NAMES[:4] + NAMES[3:]


@pytest.mark.parametrize(
    ("n_refusals", "retry_after", "n_requests"),
    [(2, "0", 3), (9, "soon", 3), (1, "3600", 1)],
)
def test_a_busy_server_is_asked_again_a_few_times_within_the_deadline(
    origin, monkeypatch, n_refusals, retry_after, n_requests
):
    monkeypatch.setattr(datasets, "_RETRY_PAUSES_SECONDS", (0, 0))
    origin.fault, origin.n_refusals, origin.retry_after = (
        "busy",
        n_refusals,
        retry_after,
    )
    if n_requests > n_refusals:
        assert_array_equal(fetch_study_set("heart").X, X)
    else:
        with pytest.raises(FileNotFoundError, match=r"429|503"):
            fetch_study_set("heart")
    assert origin.requests.count(NAMES[3]) == n_requests


def test_a_corrupt_cached_file_is_named(origin):
    fetch_study_set("heart")
    (origin.cache / NAMES[5]).write_bytes(b"junk")
    with pytest.raises(ValueError, match=f"{NAMES[5]} is corrupt.*delete it"):
        fetch_study_set("heart")


def test_a_given_folder_is_only_read(origin, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"{NAMES[0]} is missing"):
        fetch_study_set("heart", data_home=tmp_path)
    assert not origin.requests
    assert not list(tmp_path.iterdir())


def test_an_unknown_name_lists_the_known_ones(origin):
    with pytest.raises(ValueError, match="australian"):
        fetch_study_set("iris")


@pytest.mark.parametrize("name", STUDY_SETS)
def test_folds_train_on_the_rows_that_the_author_stored(data_home, name):
    data = fetch_study_set(name, data_home=data_home / "study")
    for k, (train, _) in enumerate(data.cv.split(), 1):
        path = data_home / "study" / f"exportBase_{name}_folds_10_exec_{k}.mat"
        stored = loadmat(path, simplify_cells=True)["data"]
        expected = np.c_[stored["train"], stored["classTrain"]].tolist()
        assert sorted(np.c_[data.X, data.y][train].tolist()) == sorted(expected)
