"""The rows of operators/gradients.py against Paddle's gradients, and against finite differences."""

import numpy as np
import pytest

from operators import table
from operators.checks import assert_same_results, both_engines, refusals_of, refused_as, rows_of
from operators.recordings import unpacked
from operators.rows import FLOAT64
from record_operators import record
from sampan import _native

FAMILY = "gradients"
every_row = pytest.mark.parametrize(("family", "row", "file_format"), rows_of([FAMILY]))


def load(path, row, optimize):
    return _native.load(path, optimize=optimize, gradients=row.differentiated_feeds())


def cotangent_feeds(model, row, results):
    """`results` are the outputs followed by the gradients."""
    outputs = results[: -len(row.differentiated_feeds())]
    return {f"{model.outputs[index].name}@GRAD": dy for index, dy in row.cotangents(outputs).items()}


def check_row(recording, row, file_format, optimize):
    for variant in row.variants():
        model = load(recording.program(row, file_format, variant), row, optimize)
        for run, expected in zip(variant.runs, recording.results(row, file_format, variant), strict=True):
            results = model.run(row.feeds(variant, run) | cotangent_feeds(model, row, expected))
            assert_same_results(results, expected, f"{row.name} as {file_format}, {variant.name}, run {run}")


@both_engines
@every_row
def test_row(family, row, file_format, optimize):
    check_row(unpacked(family), row, file_format, optimize)


@every_row
def test_finite_differences(family, row, file_format):
    recording = unpacked(family)
    model = load(recording.program(row, file_format, FLOAT64), row, optimize=False)
    (recorded,) = recording.results(row, file_format, FLOAT64)
    cotangents = cotangent_feeds(model, row, recorded)
    feeds = row.feeds(FLOAT64, 0) | cotangents
    names = [output.name for output in model.outputs]

    def loss(name, x):
        results = dict(zip(names, model.run(feeds | {name: x}), strict=True))
        return sum(np.vdot(results[key.removesuffix("@GRAD")], dy) for key, dy in cotangents.items())

    # Central differences err by step² from truncation and by 1e-16 / step from rounding.
    step = 1e-6
    gradients = dict(zip(names, model.run(feeds), strict=True))
    for name in row.differentiated_feeds():
        x = feeds[name]
        nudges = step * np.eye(x.size).reshape(x.size, *x.shape)
        slopes = [(loss(name, x + nudge) - loss(name, x - nudge)) / (2 * step) for nudge in nudges]
        np.testing.assert_allclose(
            gradients[f"{name}@GRAD"].ravel(), slopes, rtol=1e-7, atol=1e-7, err_msg=name
        )


@pytest.mark.parametrize(("refusal", "variant"), refusals_of([FAMILY]))
def test_refusal(refusal, variant):
    program = refusal.row.program(variant).program_bytes()
    with refused_as(refusal):
        _native.load_bytes(program, b"", gradients=refusal.row.differentiated_feeds())


@pytest.mark.paddle
def test_live(paddle_python, tmp_path):
    recording = record(FAMILY, tmp_path, paddle_python.values())
    for row in table(FAMILY).ROWS:
        for file_format in row.formats:
            for optimize in (False, True):
                check_row(recording, row, file_format, optimize)
