"""A squeeze whose result is only fetched has Paddle's rank at every size, and any other keeps a fixed one."""

import itertools

import numpy as np
import pytest

import sampan
from operators.checks import both_engines
from programs import Program


def squeezed(axes, then, optimize=True):
    program = Program()
    x = program.feed("x", (-1, 2, -1, -1))
    program.fetch(x, *then(program, program.op("squeeze2", X=x, axes=axes, out=["Out", "XShape"])[0]))
    return sampan.load_bytes(program.program_bytes(), b"", optimize=optimize)


@both_engines
@pytest.mark.parametrize(
    ("axes", "declared"), [([2, -1], (-1, 2)), ([1, 0], (2, -1, -1)), ([], (-1, 2, -1, -1))]
)
def test_only_the_axes_of_size_one_go(axes, declared, optimize):
    model = squeezed(axes, lambda program, y: [program.op("scale", X=y, scale=2.0)], optimize)
    assert model.outputs[1].shape == declared
    for batch, height, width in itertools.product((1, 3), repeat=3):
        x = np.random.default_rng(0).random((batch, 2, height, width), "f4")
        ones = tuple(axis for axis in axes or range(4) if x.shape[axis] == 1)
        whole, result = model.run({"x": x})
        np.testing.assert_array_equal(whole, x, strict=True)
        np.testing.assert_array_equal(result, 2 * x.squeeze(ones), strict=True)


@pytest.mark.parametrize(
    "then",
    [lambda program, y: [program.op("softmax", X=y)], lambda program, y: [y, program.op("softmax", X=y)]],
    ids=["read", "read and fetched"],
)
def test_a_result_that_is_read_keeps_its_rank(then):
    model = squeezed([2, 3], then)
    assert model.run({"x": np.ones((3, 2, 1, 1), "f4")})[-1].tolist() == [[0.5, 0.5]] * 3
    with pytest.raises(ValueError, match="an axis to be removed has size 4"):
        model.run({"x": np.ones((3, 2, 4, 1), "f4")})
