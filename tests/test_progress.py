import sys

import numpy as np
import pytest

from gabriq import metrics, quality_samples
from gabriq._graph import progress as _progress

X = np.random.default_rng(0).normal(size=(9000, 24))
Y = X[:, 0] > 0


def test_a_long_call_draws_a_bar_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    quality_samples(X[:5000], Y[:5000], method="count", n_jobs=1)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    quality_samples(X[:5000], Y[:5000], method="count", n_jobs=1)
    assert "%|" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "route"),
    [
        (lambda: quality_samples(X, Y, method="count"), "max_neighbors=30"),
        (
            lambda: quality_samples(
                np.vstack([X + shift for shift in range(20)]), np.tile(Y, 20), n_jobs=1
            ),
            "neighbors=",
        ),
        (
            lambda: metrics.silhouette_score(np.tile(X, (20, 1)), np.tile(Y, 20)),
            "sample_size",
        ),
    ],
)
def test_a_job_of_hours_names_the_faster_route(call, route, monkeypatch):
    monkeypatch.setattr(_progress, "_SAMPLE_SECONDS", 0)
    monkeypatch.setattr(_progress, "_LONG_SECONDS", 0)
    # Warnings are errors in the tests, and an error also stops the call.
    with pytest.raises(RuntimeWarning, match=f"hours.*{route}"):
        call()
