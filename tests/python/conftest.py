"""Skips the tests that need Paddle itself, unless `--paddle` is given, or the corpus, if it is absent."""

import pytest

from tools.corpus import SHARED
from tools.environments import PADDLE_PYTHON


def pytest_addoption(parser):
    parser.addoption("--paddle", action="store_true", help="also compare with Paddle itself")


def pytest_configure(config):
    config.addinivalue_line("markers", "paddle: runs Paddle itself, and is skipped without --paddle")
    config.addinivalue_line("markers", "corpus: reads ../shared, and is skipped without it")


def pytest_runtest_setup(item):
    if item.get_closest_marker("paddle") and not item.config.getoption("--paddle"):
        pytest.skip("needs Paddle: run `make test-paddle`")
    if item.get_closest_marker("corpus") and not SHARED.exists():
        pytest.skip(f"needs the corpus in {SHARED}")


@pytest.fixture(scope="session")
def paddle_python():
    """Paddle's major version, 2 or 3, to the interpreter that has it."""
    for python in PADDLE_PYTHON.values():
        assert python.exists(), f"{python} is missing: run `make test-paddle`"
    return PADDLE_PYTHON
