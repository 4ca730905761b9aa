import sys

import numpy as np
import pytest

from gabriq import _core, metrics, quality_samples
from gabriq._graph import progress as _progress
from gabriq._inputs.options import graph_options

# Left alone, each call on these rows would run for many seconds.
X = np.random.default_rng(0).normal(size=(180_000, 24))
Y = X[:, 0] > 0


def test_a_long_call_draws_a_bar_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    watcher = _progress.Watcher("wait")
    watcher((1, 4))
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    watcher((3, 4))
    watcher(None)
    assert "75%|" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "route"),
    [
        (lambda: quality_samples(X, Y, method="count"), "max_neighbors=30"),
        (lambda: quality_samples(X, Y, n_jobs=1), "neighbors="),
        (lambda: metrics.silhouette_score(X, Y), "sample_size"),
    ],
)
@pytest.mark.slow
def test_a_job_of_hours_names_the_faster_route(call, route, monkeypatch):
    monkeypatch.setattr(_progress, "_SAMPLE_SECONDS", 0)
    monkeypatch.setattr(_progress, "_LONG_SECONDS", 0)
    # Warnings are errors in the tests, and an error also stops the call.
    with pytest.raises(RuntimeWarning, match=f"hours.*{route}"):
        call()


@pytest.mark.slow
def test_the_first_steps_of_a_sweep_already_count_all_of_it():
    seen = []

    def observer(steps):
        if steps and steps[0]:
            seen.append(steps)
            raise InterruptedError

    # So little memory makes many slabs, each of which takes a pass over all pairs.
    runner = _core.Runner(1, observer, search="tiles", working_memory=1 << 20)
    options = graph_options("euclidean", 2, False, None)
    with pytest.raises(InterruptedError):
        _core.quality_samples(X, Y.astype(np.uint32), None, "count", options, runner)
    [(done, total)], one_pass = seen, len(X) / 32
    assert done < one_pass < total / 100
