"""The `--paddle` option, which adds live comparisons with Paddle to the recorded ones."""

import pytest

from environments import PADDLE_PYTHON


def pytest_addoption(parser):
    parser.addoption("--paddle", action="store_true", help="also compare with Paddle itself")


def pytest_configure(config):
    config.addinivalue_line("markers", "paddle: runs Paddle itself, and is skipped without --paddle")


def pytest_runtest_setup(item):
    if item.get_closest_marker("paddle") and not item.config.getoption("--paddle"):
        pytest.skip("needs Paddle: run `make test-paddle`")


@pytest.fixture(scope="session")
def paddle_python():
    """Paddle's major version, 2 or 3, to the interpreter that has it."""
    for python in PADDLE_PYTHON.values():
        assert python.exists(), f"{python} is missing: run `make test-paddle`"
    return PADDLE_PYTHON
