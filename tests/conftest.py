import functools
import os
from pathlib import Path

import pytest

from gabriq import _core

RUNNER = _core.Runner


@pytest.fixture
def force(monkeypatch):
    """Make later calls run with a given search, SIMD level or working memory."""

    def apply(**settings):
        monkeypatch.setattr(_core, "Runner", functools.partial(RUNNER, **settings))

    return apply


@pytest.fixture(params=["tree", "tiles"])
def search(request, force):
    """Run a test through each search in turn."""
    force(search=request.param)
    return request.param


@pytest.fixture(scope="session")
def data_home():
    """The folder of third-party data sets, which the repository does not hold."""
    if not os.environ.get("GABRIQ_TEST_DATA"):
        pytest.skip("GABRIQ_TEST_DATA is not set")
    return Path(os.environ["GABRIQ_TEST_DATA"])
