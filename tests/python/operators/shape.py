from math import inf

from operators.rows import (
    EMPTY,
    PIR,
    H,
    N,
    Refusal,
    Varying,
    W,
    api,
    constant,
    feed,
    op,
    paddle,
    raw,
    refused,
    retired,
    weight,
)
from programs import DTYPE_CODES, Typed

CUBE = feed(N, 3, 4)
IMAGE = feed(N, 4, 2, W)
ONES = feed(N, 1, 3, 1)
FLOAT32, INT64 = DTYPE_CODES["float32"], DTYPE_CODES["int64"]


def dim(x, axis):
    return paddle.shape(x)[axis]


def channel_shuffle(x):
    grouped = paddle.reshape(x, [0, 2, 2, dim(x, 2), dim(x, 3)])
    return paddle.reshape(paddle.transpose(grouped, [0, 2, 1, 3, 4]), [0, 4, dim(x, 2), dim(x, 3)])


def split(name, x, count, **arguments):
    """A legacy split into `count` outputs."""

    def build(p, x):
        return p.op("split", X=x, out={"Out": [p.var() for _ in range(count)]}, **arguments)

    return raw(name, build, x)


def split_by_tensors(p, x, axis, first, rest):
    outputs = {"Out": [p.var(), p.var()]}
    return p.op(
        "split", X=x, AxisTensor=axis, SectionsTensorList=[first, rest], sections=[-1, -1], out=outputs
    )


def slice_(name, x, **arguments):
    return op(f"slice_{name}", "slice", Input=x, **arguments)


def fill(name, **arguments):
    return op(f"fill_{name}", "fill_constant", **{"shape": Typed("longs", [2]), "dtype": FLOAT32} | arguments)


ROWS = [
    api("reshape", lambda x: paddle.reshape(x, [-1, 2, 3]), CUBE),
    api("reshape_copies_dims", lambda x: paddle.reshape(x, [0, 0, -1]), IMAGE),
    api("reshape_to_scalar", lambda x: paddle.reshape(x, []), feed(1, 1)),
    api("reshape_scalar", lambda x: paddle.reshape(x, [1, -1]), feed()),
    api("reshape_twice", lambda x: paddle.reshape(paddle.reshape(x, [-1]), [-1, 6]), CUBE),
    api("reshape_by_dims", lambda x: paddle.reshape(x, [dim(x, 0) * 2, -1, dim(x, 3)]), IMAGE),
    api("reshape_by_quotient", lambda x: paddle.reshape(x, [dim(x, 1) // 2, 2, -1]), feed(3, Varying(4, 6))),
    api("reshape_by_computed_minus_one", lambda x: paddle.reshape(x, [dim(x, 0) * 0 - 1, 2]), CUBE),
    api("reshape_like", lambda x, y: paddle.reshape(x, paddle.shape(y)), feed(W, N), feed(N, W)),
    api(
        "reshape_by_concatenation",
        lambda x, tail: paddle.reshape(x, paddle.concat([paddle.shape(x)[:1].astype("int32"), tail])),
        CUBE,
        constant([2, -1]),
    ),
    api("reshape_empty_batch", lambda x: paddle.reshape(x, [-1, 6]), feed(EMPTY, 2, 3), only=PIR),
    op("reshape_v1", "reshape", X=CUBE, shape=[0, -1]),
    op("reshape_shape_input", "reshape2", X=CUBE, shape=[-1], Shape=constant([0, 6, -1]), unused="XShape"),
    op(
        "reshape_list_beats_shape_input",
        "reshape2",
        X=CUBE,
        Shape=constant([-1]),
        ShapeTensor=[constant([-1]), constant([2])],
        unused="XShape",
    ),
    api("transpose", lambda x: paddle.transpose(x, [1, 0]), feed(Varying(19, 3), 18)),
    api("transpose_to_nhwc", lambda x: paddle.transpose(x, [0, 2, 3, 1]), IMAGE),
    api("transpose_rank_5", lambda x: paddle.transpose(x, [2, 0, 3, 1, 4]), feed(N, 2, 3, 2, 2)),
    api("transpose_identity", lambda x: paddle.transpose(x, [0, 1, 2]), CUBE),
    api("transpose_twice", lambda x: paddle.transpose(paddle.transpose(x, [1, 2, 0]), [0, 2, 1]), CUBE),
    api("transpose_negative_axes", lambda x: paddle.transpose(x, [-1, 0, -2]), CUBE),
    api("transpose_int64", lambda x: paddle.transpose(x, [1, 0]), feed(N, 3, dtype="int64")),
    api("transpose_bool", lambda x: paddle.transpose(x, [1, 0]), feed(N, 5, dtype="bool")),
    api("transpose_empty_batch", lambda x: paddle.transpose(x, [1, 0]), feed(EMPTY, 3)),
    op("transpose_v1", "transpose", X=CUBE, axis=[2, 0, 1]),
    api("channel_shuffle", channel_shuffle, IMAGE),
    api("squeeze", lambda x: [paddle.squeeze(x, 1), paddle.squeeze(x, [-1, 1])], ONES),
    api("squeeze_all", lambda x: paddle.squeeze(x), feed(1, 2, 1, 3)),
    api("squeeze_keeps_longer_dims", lambda x: paddle.squeeze(x, [1, 2]), ONES),
    api("squeeze_unknown_dim", lambda x: paddle.squeeze(x, 1), feed(3, Varying(1, 1), W)),
    api(
        "squeeze_absent_cache",
        lambda x: paddle.squeeze(x, 0).reshape([-1]),
        feed(Varying(1, 0), Varying(2, 0), Varying(3, 0)),
    ),
    api("squeeze_to_scalar", lambda x: paddle.squeeze(x, 0), feed(1)),
    retired("squeeze_v1", "squeeze", X=ONES, axes=[3]),
    api(
        "unsqueeze", lambda x: [paddle.unsqueeze(x, axes) for axes in (0, -1, [1, 3], [2, 0], [-1, -1])], CUBE
    ),
    api("unsqueeze_scalar", lambda x: paddle.unsqueeze(x, 0), feed()),
    retired("unsqueeze_v1", "unsqueeze", X=CUBE, axes=[1]),
    op("unsqueeze_axes_tensor", "unsqueeze2", X=CUBE, AxesTensor=constant([0, 2]), unused="XShape"),
    op(
        "unsqueeze_axes_list",
        "unsqueeze2",
        X=CUBE,
        AxesTensorList=[constant([3]), constant([1])],
        unused="XShape",
    ),
    api("flatten", lambda x: [paddle.flatten(x), paddle.flatten(x, 1), paddle.flatten(x, -3, -2)], CUBE),
    api("flatten_scalar", lambda x: paddle.flatten(x), feed()),
    api("flatten_empty_batch", lambda x: paddle.flatten(x, 1), feed(EMPTY, 2, 3)),
    retired("flatten_v1", "flatten", X=CUBE),
    op("flatten2", "flatten2", X=CUBE, axis=2, unused="XShape"),
    op("flatten2_axis_0", "flatten2", X=CUBE, axis=0, unused="XShape"),
    api("concat_channels", lambda x, y: paddle.concat([x, y, x], 1), feed(N, 1, 2, W), feed(N, 2, 2, W)),
    api("concat_unknown_dims", lambda x, y: paddle.concat([x, y], -1), feed(N, H), feed(N, W)),
    api(
        "concat_weight",
        lambda x, w: paddle.concat([w, x]),
        feed(N, 3, dtype="int64"),
        weight(1, 3, dtype="int64"),
    ),
    api("concat_one", lambda x: paddle.concat([x]), CUBE),
    api("concat_empty_part", lambda x, y: paddle.concat([x, y]), feed(EMPTY, 3), feed(1, 3)),
    op("concat_axis_tensor", "concat", X=[CUBE, CUBE], axis=0, AxisTensor=constant([2])),
    api("stack", lambda x, y: [paddle.stack([x, y], axis) for axis in (0, 1, -1)], feed(N, 3), feed(N, 3)),
    api("stack_scalars", lambda x, y: paddle.stack([x, y, x]), feed(), feed()),
    api("split_evenly", lambda x: paddle.split(x, 2, 1), IMAGE),
    api("split_unknown_dim", lambda x: paddle.split(x, 3, -1), feed(2, Varying(6, 9))),
    api("split_sections", lambda x: paddle.split(x, [1, 2, 1], 2), CUBE),
    api("split_with_a_rest", lambda x: paddle.split(x, [2, -1, 1], 1), feed(N, W)),
    raw("split_by_tensors", split_by_tensors, CUBE, constant([2]), constant([1]), constant([-1])),
    api("slice", lambda x: paddle.slice(x, [1, 3], [1, 2], [3, 5]), IMAGE),
    api("slice_from_the_end", lambda x: paddle.slice(x, [0, 1], [-3, 1], [-1, -2]), feed(H, W)),
    api("slice_clamps", lambda x: paddle.slice(x, [0, 1], [-100, 2], [6, 2**31 - 1]), feed(H, W)),
    api("slice_to_nothing", lambda x: paddle.slice(x, [1], [2], [2]), CUBE),
    api("slice_by_dims", lambda x, y: paddle.slice(x, [0], [1], [dim(y, 0)]), feed(9, 2), feed(H)),
    api(
        "index_by_a_dim",
        lambda x: [x[dim(x, 0) - 1], x[:, -dim(x, 0)], x[dim(x, 0) - 3]],
        feed(Varying(2, 4), W),
    ),
    api("slice_half", lambda x: x[:, dim(x, 1) // 2 :], feed(N, W)),
    api("index", lambda x: [x[0], x[:, -1], x[-1, :, 2], x[0, 1, 2]], CUBE),
    slice_("decreasing", CUBE, axes=[1, 2], starts=[1, 0], ends=[2, 2], decrease_axis=[1]),
    slice_(
        "tensors",
        CUBE,
        axes=[1, 2],
        StartsTensor=constant([1, -2]),
        EndsTensor=constant([3, 9], "int64"),
        infer_flags=[-1, -1],
    ),
    slice_("list", CUBE, axes=[2], starts=[0], ends=[3], StartsTensorList=[constant([1])], infer_flags=[-1]),
    api("shape", lambda x: paddle.shape(x), IMAGE),
    api("shape_of_scalar", lambda x: paddle.shape(x), feed()),
    api(
        "shape_arithmetic",
        lambda x: [dim(x, 0) * dim(x, 1) - 1, dim(x, 1) % 4, paddle.shape(x) + 1],
        feed(H, W),
    ),
    api("shape_as_numbers", lambda x: x / dim(x, 1).astype("float32"), feed(N, W)),
    api("assign", lambda x: paddle.assign(x), CUBE),
    api(
        "full",
        lambda x: [x, paddle.full([2, 1], 1.5), paddle.full([], 7, "int64"), paddle.full([2], True, "bool")],
        CUBE,
    ),
    api(
        "full_by_dims",
        lambda x: [paddle.full([dim(x, 0), 2], -inf), paddle.full(paddle.shape(x), 3, "int32")],
        CUBE,
    ),
    api("full_with_a_dim", lambda x: paddle.full([2], dim(x, 0).astype("float32")), CUBE),
    api(
        "full_like",
        lambda x: [paddle.full_like(x, 2.5), paddle.ones_like(x, "int64"), paddle.zeros_like(x, "bool")],
        CUBE,
    ),
    op("fill_any_like_own_dtype", "fill_any_like", X=feed(N, 3, dtype="int32"), value=4.0),
    fill("value", value=1.5),
    fill("text_beats_value", value=1.0, str_value="2.5"),
    fill("text_infinity", str_value="-inf"),
    fill("text_nan", str_value="nan"),
    fill("text_int64", dtype=INT64, str_value=str(2**40 + 1)),
    fill("text_fraction_as_int64", dtype=INT64, str_value="3.0"),
    fill("value_tensor", value=1.0, ValueTensor=constant([4.5], "float32")),
    fill("shape_tensor", value=1.0, ShapeTensor=constant([1, 3])),
    fill("shape_list", value=1.0, ShapeTensorList=[constant([3]), constant([1], "int64")]),
]

REFUSALS = [
    refused("reshape_count", "reshape2", "5", X=CUBE, shape=[5, 5]),
    refused("reshape_indivisible", "reshape2", "5", X=CUBE, shape=[-1, 5]),
    refused("reshape_two_unknowns", "reshape2", "-1", X=CUBE, shape=[-1, -1]),
    refused("reshape_negative", "reshape2", "-2", X=CUBE, shape=[-2, -12]),
    refused("reshape_copies_no_dim", "reshape2", [], X=CUBE, shape=[0, 0, 0, 0]),
    refused("transpose_repeated_axis", "transpose2", [], X=CUBE, axis=[0, 1, 1]),
    refused("transpose_rank", "transpose2", [], X=CUBE, axis=[1, 0]),
    refused("squeeze_axis", "squeeze2", "4", X=ONES, axes=[4]),
    refused("unsqueeze_axis", "unsqueeze2", "5", X=CUBE, axes=[5]),
    refused("flatten_backwards", "flatten_contiguous_range", "axis", X=CUBE, start_axis=2, stop_axis=1),
    refused("concat_shapes", "concat", ["5", "6"], X=[feed(2, H), feed(2, W)], axis=0),
    refused("concat_ranks", "concat", [], X=[CUBE, IMAGE]),
    refused("concat_dtypes", "concat", "int64", X=[CUBE, feed(N, 3, 4, dtype="int64")]),
    refused("stack_shapes", "stack", [], out="Y", X=[feed(H), feed(W)]),
    Refusal(split("split_unevenly", feed(H), 2, num=2), ValueError, ("split", "5")),
    Refusal(split("split_sections", feed(H), 2, sections=[1, 2]), ValueError, ("split", "5")),
    Refusal(split("split_outputs", feed(W), 2, num=3), ValueError, ("split", "3")),
    refused("index_past_the_end", "slice", [], Input=CUBE, axes=[0], starts=[2], ends=[3], decrease_axis=[0]),
    refused("index_too_low", "slice", [], Input=CUBE, axes=[0], starts=[-3], ends=[-2], decrease_axis=[0]),
    refused("slice_axis", "slice", "3", Input=CUBE, axes=[3], starts=[0], ends=[1]),
    refused("slice_counts", "slice", "starts", Input=CUBE, axes=[0, 1], starts=[0], ends=[1, 1]),
    refused(
        "slice_decreases_two", "slice", [], Input=CUBE, axes=[1], starts=[0], ends=[2], decrease_axis=[1]
    ),
    refused("fill_negative_size", "fill_constant", "-3", shape=[-3], dtype=FLOAT32),
    refused("fill_text", "fill_constant", "many", shape=[1], dtype=FLOAT32, str_value="many"),
]
