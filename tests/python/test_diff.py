"""`sampan diff`."""

import re

import numpy as np
import pytest

from programs import Program
from sampan.cli import main
from samples import DIGITS, floats


def diff(capsys, *arguments):
    status = main(["diff", *map(str, arguments)])
    return status, capsys.readouterr().out


@pytest.mark.parametrize("program", ["inference.pdmodel", "inference.json"])
def test_a_sound_model_passes(program, capsys):
    status, output = diff(capsys, DIGITS / program, DIGITS / "sample.npy", "--all")
    assert status == 0
    assert output.count("batch_norm (block 0") >= 3
    assert output.endswith("All are within 0.0001.\n")


def test_names_an_operator_whose_own_kernel_departs(tmp_path, capsys):
    """The reference sums in double, where the 1 survives."""
    program = Program()
    x = program.op("abs", X=program.feed("x", [-1, 3]))
    product = program.op("matmul_v2", X=x, Y=floats([1e8], [1], [-1e8]))
    program.fetch(program.op("tanh", X=product))
    np.save(tmp_path / "x.npy", floats([1, 1, 1]))
    status, output = diff(capsys, program.save(tmp_path), tmp_path / "x.npy")
    assert status == 1
    assert re.search(rf"First past 0.0001:\n +1.0e\+00  {product.name}  matmul_v2 \(block 0, op 2\)", output)


def test_names_the_operator_at_which_fusion_departs(tmp_path, capsys):
    """Adding and taking away 1e8 loses the product, unless the two are folded into one bias."""
    program = Program()
    y = program.op("matmul_v2", X=program.feed("x", [-1, 1]), Y=floats([1]))
    for term in [1e8, -1e8]:
        y = program.op("elementwise_add", X=y, Y=floats(term))
    program.fetch(program.op("exp", X=y))
    np.save(tmp_path / "x.npy", floats([1]))
    status, output = diff(capsys, program.save(tmp_path), tmp_path / "x.npy")
    assert status == 1
    assert re.search(r"once fused with those before it:\n.* elementwise_add \(block 0, op 3\)", output)
