"""What the comparison with Paddle cannot show: stale handles, large blocks, and where Sampan differs."""

import gc
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sampan
from sampan import core
from tools.environments import ROOT

VarType, AttrType = core.VarDesc.VarType, core.AttrType
DIGITS = ROOT / "examples" / "digits"


@pytest.fixture
def block():
    return core.ProgramDesc().block(0)


def digits(name="inference.pdmodel"):
    return core.ProgramDesc((DIGITS / name).read_bytes())


def test_importing_sampan_does_not_bind_the_core():
    script = "import sampan; assert 'OpDesc' not in vars(sampan._native); sampan.core.OpDesc()"
    environment = {**os.environ, "PYTHONPATH": str(Path(sampan.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_the_manuals_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "editing.md").read_text(), re.DOTALL)
    names = {}
    exec(example[1], names)
    sample = np.load(DIGITS / "sample.npy")
    (doubled,) = names["model"].run({names["model"].inputs[0].name: sample})
    np.testing.assert_allclose(doubled, 2 * np.load(DIGITS / "expected.npy"), atol=1e-4)


@pytest.mark.parametrize("name", ["inference.pdmodel", "inference.json"])
def test_either_format_parses(name):
    program = digits(name)
    model = sampan.load(DIGITS / name)
    assert program.get_feed_target_names() == [spec.name for spec in model.inputs]
    assert program.get_fetch_target_names() == [spec.name for spec in model.outputs]
    assert "conv2d" in [program.block(0).op(index).type() for index in range(program.block(0).op_size())]


def test_a_handle_keeps_its_program_alive():
    op = digits().block(0).op(0)
    gc.collect()
    assert op.type() == "feed"
    assert op.block().has_var(op.output("Out")[0])


def test_a_handle_follows_its_desc_and_raises_once_that_is_removed(block):
    op, var = block.append_op(), block.var("x")
    held = {op}
    block._prepend_op()
    block._rename_var("x", "y")
    assert (block.op(1), var.name()) == (op, "y")
    assert block.op(0) != op

    block._remove_op(1, 2)
    block._remove_var("y")
    block.var("y")
    assert op in held
    for call in (op.type, var.name, lambda: block.op(0).copy_from(op)):
        with pytest.raises(RuntimeError, match="has been removed"):
            call()


def test_parsing_replaces_the_blocks_unless_it_fails():
    program = core.ProgramDesc()
    old = program.block(0)
    old.var("x")
    with pytest.raises(ValueError):
        program.parse_from_string(b"\x0a\x7f")
    assert old.has_var("x")

    program.parse_from_string(digits().serialize_to_string())
    assert program.block(0).op_size() == digits().block(0).op_size()
    with pytest.raises(RuntimeError, match="block has been removed"):
        old.op_size()


@pytest.mark.parametrize(
    "call",
    [
        lambda block: block.op(1),
        lambda block: block._insert_op(2),
        lambda block: block._insert_op(-1),
        lambda block: block._remove_op(0, 2),
        lambda block: block._remove_op(1, 0),
        lambda block: block._set_forward_block_idx(1),
        lambda block: core.ProgramDesc().block(1),
    ],
)
def test_a_bad_index_raises(block, call):
    block.append_op()
    with pytest.raises(IndexError):
        call(block)
    assert block.op_size() == 1


def test_set_name_keeps_look_ups_right(block):
    var = block.var("x")
    block.var("taken")
    var.set_name("y")
    assert block.find_var("x") is None
    assert block.find_var("y").id() == var.id()
    with pytest.raises(RuntimeError, match="already declares 'taken'"):
        var.set_name("taken")
    assert [each.name() for each in block.all_vars()] == ["taken", "y"]


def test_renaming_reaches_attributes_that_name_the_variable(block):
    op = block.append_op()
    op.set_vars_attr("shape", [block.var("n")])
    block._rename_var("n", "m")
    assert [var.name() for var in op.attr("shape", True)] == ["m"]


def test_a_block_of_100000_operators(block):
    count = 100_000
    for index in range(count):
        block.var(f"t{index}").set_name(f"v{index}")
        op = block._prepend_op()
        op.set_output("Out", [f"v{index}"])
    found = [block.find_var_recursive(block.op(index).output("Out")[0]).name() for index in range(count)]
    assert found == [f"v{index}" for index in reversed(range(count))]


@pytest.mark.parametrize(
    ("value", "kind", "read"),
    [
        (True, AttrType.BOOL, True),
        ([True, False], AttrType.BOOLS, [True, False]),
        (np.bool_(True), AttrType.BOOL, True),
        (np.int64(3), AttrType.INT, 3),
        (np.float32(0.5), AttrType.FLOAT, 0.5),
        (np.array(2.5), AttrType.FLOAT, 2.5),
        (np.array([1, 2**40]), AttrType.LONGS, [1, 2**40]),
        (VarType.FP32, AttrType.INT, 5),
        (1j, AttrType.SCALAR, core.Scalar(1j)),
    ],
)
def test_an_attribute_takes_the_type_of_its_value(value, kind, read):
    op = core.OpDesc()
    op._set_attr("k", value)
    assert (op.attr_type("k"), op.attr("k")) == (kind, read)


def test_the_present_value_settles_an_ambiguous_type():
    op = core.OpDesc()
    op._set_attr("flag", True)
    op._set_attr("flag", 0)
    op._set_attr("names", ["a"])
    op._set_attr("names", [])
    assert (op.attr_type("flag"), op.attr_type("names")) == (AttrType.BOOL, AttrType.STRINGS)


def test_kinds_and_element_types_are_not_confused():
    var = core.VarDesc("x")
    with pytest.raises(ValueError, match="float32 is an element type"):
        var.set_type(VarType.FP32)
    with pytest.raises(ValueError, match="RAW is a kind"):
        var.set_dtype(VarType.RAW)
    var.set_type(VarType.RAW)
    with pytest.raises(RuntimeError, match="'x' is a RAW"):
        var.shape()
    assert VarType.DENSE_TENSOR is VarType.LOD_TENSOR
    assert VarType.BOOL


@pytest.mark.parametrize("kind", [VarType.STRING, VarType.SPARSE_CSR])
def test_strings_and_csr_tensors_have_shapes(block, kind):
    block.var("x").set_type(kind)
    block.var("x").set_shape([2, 3])
    assert block.var("x").shape() == [2, 3]


def test_variables_are_equal_when_their_bytes_are():
    first, second = core.VarDesc("x"), core.VarDesc("x")
    first._set_attr("k", [1])
    assert first != second
    first.remove_attr("k")
    assert first == second
    assert first.id() != second.id()


def test_a_copy_has_its_own_ids_and_distribution():
    program = digits()
    var = program.block(0).all_vars()[0]
    var.dist_attr.batch_dim = 1
    copy = core.ProgramDesc(program).block(0).find_var(var.name())
    var.dist_attr.batch_dim = 2
    assert copy.dist_attr.batch_dim == 1
    assert copy.original_id() == var.id() != copy.id()


def test_the_hash_follows_edits():
    program = digits()
    assert program.cached_hash_str() == digits().cached_hash_str()
    program.block(0).op(1)._set_attr("k", 1)
    assert program.cached_hash_str() != digits().cached_hash_str()


def test_gradient_names():
    assert core.grad_var_name("x") == "x@GRAD"
    names = ["x", "x@GRAD", "x@GRAD@GRAD", "x@GRAD@RENAME"]
    assert [core.grad_original_var_name(name) for name in names] == ["x", "x", "x@GRAD", "x"]


def test_a_parent_must_be_an_earlier_block():
    program = core.ProgramDesc()
    first, second = program.append_block(program.block(0)), program.append_block(program.block(0))
    first.var("x")
    second.set_parent_idx(1)
    assert second.has_var_recursive("x")
    with pytest.raises(ValueError, match="earlier block"):
        first.set_parent_idx(2)


def test_meshes():
    whole = core.ProcessMeshDesc([2, 3], [5, 4, 3, 2, 1, 0], -1)
    part = core.ProcessMeshDesc([3], [5, 4, 3], whole.id)
    assert (whole.topology, whole.process_group) == ([2, 3], [5, 4, 3, 2, 1, 0])
    assert (part.id, part.parent) == (whole.id + 1, whole.id)
    with pytest.raises(ValueError, match=r"3 processes do not fill a mesh of shape \[2, 2\]"):
        core.ProcessMeshDesc([2, 2], [0, 1, 2], -1)
    with pytest.raises(ValueError, match="distinct processes"):
        core.ProcessMesh([2], [0, 0], ["x"])
