"""`sampan.static`: editing programs and graphs, and loading and saving them."""

import numpy as np
import pytest

import sampan
from sampan import core, static
from sampan.static import fluid_io
from samples import DIGITS, IMAGES, assert_probabilities

VarType = core.VarDesc.VarType


@pytest.fixture(autouse=True)
def fresh_defaults():
    with static.scope_guard(static.Scope()), static.program_guard(static.Program()):
        yield


@pytest.fixture(params=["pdmodel", "json"])
def suffix(request):
    return request.param


@pytest.fixture
def digits(suffix):
    return static.load_inference_model(DIGITS / f"inference.{suffix}", static.Executor())


def first(program, type):
    return next(op for op in program.global_block().ops if op.type == type)


def weight_names(program):
    return {var.name for var in program.list_vars() if var.persistable and var.type == VarType.LOD_TENSOR}


def classify(program, fetches):
    return static.Executor().run(program, {"image": IMAGES}, fetches)[0]


def test_both_formats_load_as_one_kind_of_program(digits):
    program, feeds, (fetch,) = digits
    conv = first(program, "conv2d")
    assert (feeds, fetch.shape, fetch.dtype) == (["image"], (-1, 10), VarType.FP32)
    assert (conv.input("Input"), conv.attr("strides")) == (["image"], [1, 1])
    assert program.global_block().ops[conv.idx] == conv
    weight = program.global_block().var(conv.input("Filter")[0])
    assert weight.name in weight_names(program)
    assert static.global_scope().find_var(weight.name).get_tensor().shape() == list(weight.shape)
    assert f"persist var {weight.name} : float32[16, 1, 3, 3]" in str(program)


def test_views_follow_their_descs_and_raise_once_those_are_removed(digits):
    block = digits[0].global_block()
    ops, relu = block.ops, first(digits[0], "relu")
    out, position, count = block.var(relu.output("Out")[0]), relu.idx, len(block.ops)
    block.desc._prepend_op().set_type("first")
    block._rename_var(out.name, "renamed")
    assert (len(ops), ops[0].type, ops[-1].type, relu.idx) == (count + 1, "first", "fetch", position + 1)
    assert [out.name] == relu.output("Out") == ["renamed"]
    block._remove_op(relu.idx)
    block._remove_var("renamed")
    for stale in (lambda: relu.type, lambda: out.shape):
        with pytest.raises(RuntimeError, match="has been removed"):
            stale()
    with pytest.raises(ValueError, match="no variable 'imag'; the nearest are 'image'"):
        block.var("imag")


def test_a_new_operator_gets_defaults_and_types_or_is_not_added():
    block = static.default_main_program().global_block()
    x, out = static.data("x", [None, 3], "float64"), block.create_var()
    w = block.create_parameter("w", [3, 5], np.float64)
    op = block.append_op(type="matmul_v2", inputs={"X": x, "Y": [w]}, outputs={"Out": out})
    assert (out.shape, out.dtype, op.attr("trans_x")) == ((-1, 5), VarType.FP64, False)
    with pytest.raises(ValueError, match="matmul_v2"):
        block._prepend_op(type="matmul_v2", inputs={"X": w, "Y": w}, outputs={"Out": out})
    assert (list(block.ops), out.shape, block.all_parameters()) == ([op], (-1, 5), [w])


def test_a_variable_may_be_declared_again_only_in_agreement():
    block = static.default_main_program().global_block()
    assert block.create_var("v", [2], "int32") == block.create_var("v", dtype="int32")
    with pytest.raises(ValueError, match=r"exists with the shape \[2\], not \[3\]"):
        block.create_var("v", [3])
    with pytest.raises(RuntimeError, match="FETCH_LIST"):
        block.create_var("list", [3], type=VarType.FETCH_LIST)
    assert list(block.vars) == ["v"]


def test_a_clone_for_testing_does_not_train():
    program = static.default_main_program()
    block, x = program.global_block(), static.data("x", [4])
    block.append_op(type="dropout", inputs={"X": x}, outputs={"Out": block.create_var("y")})
    block.append_op(type="sgd", attrs={"op_role": core.op_proto_and_checker_maker.OpRole.Optimize})
    (dropout,) = program.clone(for_test=True).global_block().ops
    assert (dropout.attr("is_test"), block.ops[0].attr("is_test")) == (True, False)
    assert len(program.clone().global_block().ops) == 2


def test_guards_restore_the_defaults_after_an_error():
    before = static.default_main_program(), static.global_scope()
    with pytest.raises(KeyError), static.program_guard(static.Program()), static.scope_guard(static.Scope()):
        raise KeyError
    assert (static.default_main_program(), static.global_scope()) == before


def test_channels_are_pruned_through_the_scope_and_the_descs(digits):
    """Removing the last convolution's final 8 channels must equal silencing them."""
    program, _, fetches = digits
    block, scope = program.global_block(), static.global_scope()
    conv, norm = ([op for op in block.ops if op.type == type][-1] for type in ("conv2d", "batch_norm"))
    (dense,) = first(program, "matmul_v2").input("Y")
    tensor = scope.find_var(dense).get_tensor()
    tensor.set(np.array(tensor) * (np.arange(24 * 16) < 16 * 16)[:, None], static.CPUPlace())
    silenced = classify(program, fetches)

    per_channel = conv.input("Filter") + norm.input_arg_names
    for name, rows in [
        (dense, 16 * 16),
        *((name, 16) for name in per_channel if block.var(name).persistable),
    ]:
        tensor = scope.find_var(name).get_tensor()
        tensor.set(np.array(tensor)[:rows], static.CPUPlace())
        block.var(name).desc.set_shape(tensor.shape())
    for op in block.ops[1:-1]:
        op.desc.infer_shape(block.desc)
    assert block.var(norm.output("Y")[0]).shape == (-1, 16, 8, 8)
    assert_probabilities(classify(program, fetches), silenced)


def test_a_graph_takes_a_new_operator_and_loses_it_again(digits, tmp_path):
    program, _, fetches = digits
    graph = static.IrGraph(core.Graph(program.desc), for_test=True)
    softmax = graph._find_node_by_name(graph.all_op_nodes(), "softmax")
    logits = graph._find_node_by_name(softmax.inputs, softmax.input("X")[0])
    zeros = graph.create_var_node("zeros", logits.type(), logits.shape(), logits.dtype())
    scale = graph.create_op_node("scale", {"scale": 0.0}, {"X": logits}, {"Out": [zeros]})
    graph.link_to(logits, scale)
    graph.link_to(scale, zeros)
    graph.update_input_link(logits, zeros, softmax)
    graph.resolve_hazard()
    assert (graph.build_adjacency_list()[softmax], graph.has_circle()) == ({scale}, False)
    assert_probabilities(classify(graph.to_program(), fetches), np.full((4, 10), 0.1, np.float32))
    graph.draw(tmp_path / "drawings", "edited", marked_nodes=scale)
    assert "scale" in (tmp_path / "drawings" / "edited.dot").read_text()

    graph.update_input_link(zeros, logits, softmax)
    graph.safe_remove_nodes([scale, zeros])
    assert_probabilities(classify(static.CompiledProgram(graph.graph), fetches))
    assert {node.name() for node in graph.all_persistable_nodes()} >= weight_names(program)
    with pytest.raises(ValueError, match="is not in this graph"):
        graph.clone().link_to(logits, softmax)


@pytest.mark.parametrize("format", [None, "pdmodel", "json"])
def test_saves_in_the_format_it_came_from_unless_told(digits, suffix, format, tmp_path):
    program, feeds, fetches = digits
    edited = static.IrGraph(core.Graph(program.clone().desc)).to_program()
    static.save_inference_model(
        tmp_path / "new" / "v1.0", feeds, fetches, None, program=edited, format=format
    )
    assert {file.name for file in (tmp_path / "new").iterdir()} == {
        f"v1.0.{format or suffix}",
        "v1.0.pdiparams",
    }
    assert_probabilities(sampan.load(tmp_path / "new" / "v1.0").run({"image": IMAGES})[0])


@pytest.mark.parametrize(("model", "params"), [(None, None), (None, "__params__"), ("graph", "values")])
def test_saves_and_loads_a_fluid_folder(digits, model, params, tmp_path):
    program, feeds, fetches = digits
    fluid_io.save_inference_model(tmp_path / "v1.0", feeds, fetches, None, program, model, params)
    assert (tmp_path / "v1.0" / (params or min(weight_names(program)))).exists()
    with static.scope_guard(static.Scope()):
        program, _, fetches = fluid_io.load_inference_model(tmp_path / "v1.0", None, model, params)
        assert_probabilities(classify(program, fetches))


def test_goes_through_bytes(digits):
    program, feeds, fetches = digits
    model = static.serialize_program(feeds, fetches, program=program)
    weights = static.serialize_persistables(feeds, fetches, None, program=program)
    assert weights == (DIGITS / "inference.pdiparams").read_bytes()
    with static.scope_guard(static.Scope()):
        program, _, fetches = static.load_inference_model(None, model_filename=model, params_filename=weights)
        assert_probabilities(classify(program, fetches))


def test_a_failed_load_or_save_leaves_nothing(digits, suffix, tmp_path):
    _, feeds, fetches = digits
    (tmp_path / "cut").write_bytes((DIGITS / "inference.pdiparams").read_bytes()[:-1])
    with static.scope_guard(static.Scope()):
        with pytest.raises(ValueError, match="cut"):
            static.load_inference_model(
                DIGITS, model_filename=f"inference.{suffix}", params_filename=str(tmp_path / "cut")
            )
        assert static.global_scope().size() == 0
        with pytest.raises((ValueError, RuntimeError), match="batch_norm2d_0"):
            static.save_inference_model(tmp_path / "model", feeds, fetches)
    assert [file.name for file in tmp_path.iterdir()] == ["cut"]
