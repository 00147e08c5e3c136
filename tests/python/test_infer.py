"""Shapes, element types and attributes from the operators' definitions, against Paddle's."""

import json
import re
import subprocess

import numpy as np
import pytest

import infer_each
from operators import FORWARD_FAMILIES, table
from operators.recordings import unpacked
from operators.rows import PDMODEL
from programs import DTYPE_CODES, Program
from sampan import _native, core
from tools import corpus

VarType = core.VarDesc.VarType
TYPES = core.get_all_op_names()
# Rows for which Paddle infers a shape that its own result then contradicts.
MISINFERRED = re.compile(
    "branch_too_large"
    "|transpose_output_padding.*|.*interp.*_size_tensor|broadcast_batches|fill_shape_.*|reshape_.*shape_input"
    "|im2sequence_.*|affine_(then_sample|shape_input)|conv3d_transpose_overlapping"
    "|bipartite.*|proposals.*|collect.*|matrix_nms.*|locality.*|retinanet.*|fluid_rcnn"
    "|half_spectrum.*|fc_reshaped|mul_unsqueezed|transpose_(squeezed|unsqueezed|reshaped)"
    "|exported_pool|sequence_(pool|pad|slice|erase)_.*|distance_.*|(likelihood|align)_([0-9]|gaps|to_nothing)"
    "|expand_keeps|expand_by_feed|diag_embed_.*|diagonal_.*|gather_axis_tensor|top_k_v1_tensor"
    "|like_batch_of_sequences|branch_or_nothing"
    "|.*determinants?|solve_vectors|flattened|einsum_ellipsis"
    # Or declares what no one operator tells: the length of a range, or [] for a result that is not asked for.
    "|range_of_numbers|unique|unique_consecutive|cudnn_lstm_flat|fusion_(lstm|gru)_states?"
)
PARTLY_INFERRED = ("batch_norm", " rnn", "viterbi_decode", "edit_distance", "warpctc")


def recorded(family, file_format=PDMODEL):
    """(row, variant, program file) for each model of a family."""
    rows = [row for row in table(family).ROWS if file_format in row.formats]
    return [
        (row, variant, unpacked(family).program(row, file_format, variant))
        for row in rows
        for variant in row.variants()
    ]


def refines(ours, theirs):
    """Whether a shape has all that another says. Paddle computes with -1, so any negative size is unknown."""
    return len(ours) == len(theirs) and all(b < 0 or a == b for a, b in zip(ours, theirs, strict=True))


def departures(path, paddles=None):
    """Where we say less than Paddle does, or otherwise. Without `paddles`, it says what the file declares."""
    found = []
    if MISINFERRED.fullmatch(path.parents[1].name):
        return found
    for where, (before, ours) in infer_each.infer_each(core, path, TYPES).items():
        for name, (shape, lod_level) in ((paddles[where][1] or {}) if paddles else before).items():
            our_shape, our_lod_level = (ours or {}).get(name, (None, None))
            # Older programs declare [1] for a 0-D result, and we keep that. Where Paddle infers nothing
            # for an auxiliary output, its declaration says [].
            if shape == [] and (before[name][0] == [1] if paddles else where.endswith(PARTLY_INFERRED)):
                continue
            if our_shape is None or not refines(our_shape, shape) or our_lod_level < lod_level:
                found.append(f"{path}: {where}: {name} is {our_shape, our_lod_level}, not {shape, lod_level}")
    return found


def departures_from_live_paddle(python, paths, folder):
    result = folder / "paddle.json"
    subprocess.run([python, infer_each.__file__, ",".join(TYPES), result, *paths], check=True)
    pairs = zip(paths, json.loads(result.read_text()), strict=True)
    return [line for path, paddles in pairs for line in departures(path, paddles)]


@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_each_operator_gives_what_paddle_declared(family):
    paths = [path for row, _, path in recorded(family) if not row.is_raw]
    assert [line for path in paths for line in departures(path)] == []


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv4-mobile-det", "ppocrv2-cls", "picodet-layout"])
def test_each_operator_of_a_real_model_gives_what_paddle_declared(name):
    assert departures(corpus.bare_program(name)) == []


@pytest.mark.paddle
def test_each_operator_against_live_paddle(paddle_python, tmp_path):
    paths = [path for family in FORWARD_FAMILIES for _, _, path in recorded(family)]
    assert departures_from_live_paddle(paddle_python[2], paths, tmp_path) == []


@pytest.mark.paddle
@pytest.mark.corpus
def test_the_corpus_against_live_paddle(paddle_python, tmp_path):
    paths = [path for path in map(corpus.bare_program, corpus.names()) if path.suffix != ".json"]
    found = departures_from_live_paddle(paddle_python[2], paths, tmp_path)
    # Two branches that are never taken ask for the top 1000 of fewer. Paddle does not check that.
    assert [line for line in found if not re.search("mainbody.* [68]/1 top_k_v2", line)] == []


@pytest.mark.parametrize("file_format", ["pdmodel", "json"])
@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_whole_programs_give_the_types_of_paddles_results(family, file_format):
    for row, variant, path in recorded(family, file_format):
        if row.name.endswith("_marks_nothing"):  # Its result is [[-1]], which no declaration allows for.
            continue
        program, _ = _native.read_model(path)
        outputs = [program.block(0).find_var(name) for name in program.get_fetch_target_names()]
        for var in outputs:
            if var.name() not in program.get_feed_target_names():
                var.set_shape([infer_each.WRONG_SIZE] * len(var.shape()))
                var.set_dtype(VarType.INT16)
        core.infer_types(program)
        for results in unpacked(family).results(row, file_format, variant):
            for var, result in zip(outputs, results, strict=True):
                assert var.dtype().value == DTYPE_CODES[result.dtype.name], path
                assert refines(result.shape, var.shape()), (path, result.shape, var.shape())
                # The values of weights and feeds are not known, so only they may leave a size open.
                if (
                    not variant.dynamic
                    and all(operand.values is None for operand in row.operands)
                    and not row.lengths(0)
                ):
                    assert tuple(var.shape()) == result.shape, path


def desc_of(program):
    return core.ProgramDesc(program.program_bytes())


def shape_of(desc, var):
    return list(desc.block(0).find_var(var.name).shape())


def last_operator(desc):
    return desc.block(0).op(desc.block(0).op_size() - 1)


def infer_last(program):
    desc = desc_of(program)
    last_operator(desc).infer_shape(desc.block(0))
    return desc


def test_a_whole_program_follows_a_computed_shape_past_an_unknown_operator():
    p = Program()
    strange = p.op("strange", X=p.feed("x", [4]), out={"Out": p.var(shape=[-1, 6, 5])})
    sizes = p.op("shape", Input=strange)
    out = p.op("reshape2", X=p.feed("y", [-1, 30]), Shape=sizes)
    desc = desc_of(p)
    core.infer_types(desc)
    assert [shape_of(desc, var) for var in (strange, sizes, out)] == [[-1, 6, 5], [3], [-1, 6, 5]]


def test_a_loop_forgets_only_the_sizes_that_it_changes():
    p = Program()
    rows, going = p.op("assign", X=p.feed("x", [2, 3])), p.feed("going", [1], "bool")
    body = p.sub_block()
    body.op("concat", X=[rows, rows], axis=0, out={"Out": rows})
    p.op("while", X=rows, Condition=going, sub_block=body, out={"Out": rows})
    out = p.op("relu", X=rows)
    desc = desc_of(p)
    core.infer_types(desc)
    assert shape_of(desc, out) == [-1, 3]


def test_a_program_that_does_not_fit_is_left_as_it_was():
    p = Program()
    p.op("matmul_v2", X=p.op("relu", X=p.feed("x", [2, 3])), Y=p.feed("y", [4, 5]))
    desc = desc_of(p)
    before = desc.serialize_to_string()
    with pytest.raises(ValueError, match=r"matmul_v2 \(block 0, op 3\).*\[2,3\].*\[4,5\]"):
        core.infer_types(desc)
    assert desc.serialize_to_string() == before


@pytest.mark.parametrize(
    ("op_type", "slot", "count", "attributes", "expected"),
    [
        ("reshape2", "Shape", 2, {}, [-1, -1]),
        ("reshape2", "Shape", 2, {"shape": [-1, 6]}, [-1, 6]),
        ("concat", "AxisTensor", 1, {}, [-1, -1, -1, -1]),
        ("unsqueeze2", "AxesTensor", 2, {}, [-1] * 6),
        ("nearest_interp_v2", "OutSize", 2, {}, [1, 2, -1, -1]),
        ("nearest_interp_v2", "Scale", 2, {}, [1, 2, -1, -1]),
    ],
)
def test_an_argument_of_unknown_value_gives_unknown_sizes(op_type, slot, count, attributes, expected):
    p = Program()
    argument = p.feed("argument", [count], "float32" if slot == "Scale" else "int32")
    out = p.op(op_type, X=p.feed("x", [1, 2, 3, 4]), **{slot: argument}, **attributes)
    assert shape_of(infer_last(p), out) == expected


def test_shapes_need_no_element_types_and_element_types_no_shapes():
    p = Program()
    out = p.op("elementwise_add", X=p.feed("x", [2, 1], "float16"), Y=p.feed("y", [3], "bool"))
    assert shape_of(infer_last(p), out) == [2, 3]

    p = Program()
    out = p.op("less_than", X=p.feed("x", [2]), Y=p.feed("y", [3]))
    desc = desc_of(p)
    last_operator(desc).infer_var_type(desc.block(0))
    assert desc.block(0).find_var(out.name).dtype() == VarType.BOOL


def test_the_lod_level_passes_with_the_rows():
    p = Program()
    x = p.feed("x", [-1, 3])
    kept, lost = p.op("mul", X=x, Y=np.zeros((3, 2), "float32")), p.op("reduce_sum", X=x, dim=[0])
    desc = desc_of(p)
    desc.block(0).find_var("x").set_lod_level(2)
    core.infer_types(desc)
    assert [desc.block(0).find_var(var.name).lod_level() for var in (kept, lost)] == [2, 0]


def test_feeds_and_fetches_keep_their_types():
    p = Program()
    x = p.feed("x", [-1, 3])
    p.fetch(x)
    desc = infer_last(p)
    desc.block(0).op(0).infer_shape(desc.block(0))
    assert shape_of(desc, x) == [-1, 3]


def test_an_unknown_operator_or_variable_is_named():
    p = Program()
    p.op("strange", X=p.feed("x", [4]))
    with pytest.raises(RuntimeError, match="no operator 'strange'"):
        infer_last(p)
    desc = desc_of(p)
    last_operator(desc).set_type("relu")
    last_operator(desc).set_input("X", ["absent"])
    with pytest.raises(RuntimeError, match=r"relu.*no variable 'absent'"):
        last_operator(desc).infer_shape(desc.block(0))


def operator(op_type, **arguments):
    p = Program()
    p.op(op_type, X=p.feed("x", [4]), **arguments)
    return last_operator(desc_of(p))


def test_check_attrs_fills_in_converts_and_keeps():
    op = operator("scale", scale=2, mine="kept")
    op.check_attrs()
    attributes = {name: op.attr(name) for name in op.attr_names()}
    assert attributes == {"scale": 2.0, "bias": 0.0, "bias_after_scale": True, "mine": "kept"}
    assert op.attr_type("scale") == core.AttrType.FLOAT


@pytest.mark.parametrize(
    ("op_type", "attributes", "message"),
    [
        ("clip", {}, "clip: .*missing: min, max"),
        ("softmax", {"axis": 0.5}, "softmax: attribute 'axis' must be an integer"),
        ("scale", {"bias": "one"}, "scale: attribute 'bias' must be a number"),
    ],
)
def test_check_attrs_refuses_and_changes_nothing(op_type, attributes, message):
    op = operator(op_type, **attributes)
    with pytest.raises(ValueError, match=message):
        op.check_attrs()
    assert set(op.attr_names()) == set(attributes)


def test_the_registry():
    assert {"feed", "conv2d", "while"} <= set(TYPES)
    assert core.get_op_slots("clip") == (["X", "Min", "Max"], ["Out"])
    assert core.get_op_attrs_default_value(b"mul") == {"x_num_col_dims": 1, "y_num_col_dims": 1}
    assert not core.op_support_gpu("conv2d")
