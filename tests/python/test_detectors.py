"""Whole detectors, from the image to the boxes that are left, against Paddle's results."""

import numpy as np
import pytest

import sampan
from detectors import BATCHES, NAMES, feeds_of, program_file, record, results_file
from operators.checks import both_engines
from operators.recordings import unpacked
from operators.rows import PDMODEL, PIR
from sampan import core
from test_corpus import GATE


def check_detector(program, optimize, converted=None):
    """The same detections in the same order, with each number within the gate."""
    model = sampan.load(converted or program, optimize=optimize)
    for batch, (_, filled) in BATCHES.items():
        expected = list(np.load(results_file(program, batch)).values())
        # An R-CNN has one row for an image without detections.
        assert (expected[1] > 1).tolist() == filled
        for ours, theirs in zip(model.run(feeds_of(batch)), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, GATE, GATE, err_msg=f"{program}: {batch}", strict=True)


@both_engines
@pytest.mark.parametrize("file_format", [PDMODEL, PIR])
@pytest.mark.parametrize("name", NAMES)
def test_detector(name, file_format, optimize):
    check_detector(program_file(unpacked("detectors").folder, name, file_format), optimize)


@pytest.mark.parametrize(("source", "target"), [(PDMODEL, PIR), (PIR, PDMODEL)])
@pytest.mark.parametrize("name", NAMES)
def test_converted_detector(name, source, target, tmp_path):
    program = program_file(unpacked("detectors").folder, name, source)
    check_detector(program, True, core.save_model(*core.read_model(program), tmp_path / f"model.{target}"))


@pytest.mark.paddle
def test_detectors_live(paddle_python, tmp_path):
    record(tmp_path, paddle_python.values())
    for name in NAMES:
        for file_format in (PDMODEL, PIR):
            check_detector(program_file(tmp_path, name, file_format), optimize=True)
