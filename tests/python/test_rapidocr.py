"""An unmodified client of Paddle runs on Sampan. test_corpus.py gates its detector and recogniser."""

import sys
from importlib.metadata import packages_distributions

import pytest

from model_oracle import RECORDED_TEXT, read_label
from tools.environments import ROOT

pytestmark = pytest.mark.corpus


@pytest.fixture(scope="module")
def lines():
    assert "paddle" not in packages_distributions(), "Paddle must not be installed beside these tests"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "python"))
        return read_label(sys.executable, "-m", "sampan.compat")


def test_reads_the_recorded_text(lines):
    assert lines[0] == "纯臻营养护发素"
    assert lines == RECORDED_TEXT.read_text("utf-8").splitlines()


@pytest.mark.paddle
def test_reads_what_it_reads_on_paddle(lines, paddle_python):
    assert lines == read_label(paddle_python[3])
