"""Tensors made by listing, counting, repeating and padding, and the diagonals of matrices."""

from dataclasses import replace
from math import inf

import numpy as np

from operators.draws import call, drawn
from operators.rows import (
    EMPTY,
    PIR,
    F,
    H,
    N,
    Varying,
    W,
    api,
    constant,
    fed,
    feed,
    op,
    paddle,
    raw,
    refused,
    sequences,
)
from operators.slicing import integers
from programs import DTYPE_CODES, Typed

SHEET = feed(H, W)
IMAGE = feed(N, 2, 3, W)
FLOAT32, INT64 = DTYPE_CODES["float32"], DTYPE_CODES["int64"]
MODES = ("constant", "reflect", "replicate", "circular")


def dim(x, axis):
    return paddle.shape(x)[axis]


def listed(x):
    arrays = [
        np.array([[1.5, -inf]], "float32"),
        np.array([-3, 2**40], "int64"),
        np.array([True, False]),
        np.array(7, "int32"),
    ]
    return [x, *map(paddle.assign, arrays)]


def ranges(d):
    start, step = d.integer(-5, 5), d.pick(1, 3, -2)
    fraction = d.pick(1, 0.25, 0.1) if d.dtype.startswith("float") else 1
    end = start + step * d.integer(1, 5) + d.integer(0, 1) * np.sign(step).item()
    return [fed([number * fraction], d.dtype) for number in (start, end, step)], {"dtype": d.dtype}


def spaced(d):
    ends = [fed([d.integer(-3, 3) + 0.5]) for _ in range(2)]
    return [*ends, integers([d.integer(2, 9)], [1])], {"dtype": d.pick("float32", "float64")}


def image_pad(d):
    layout = d.pick(*{3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}[d.rank])
    return [d.x], {
        "pad": d.integers(0, 1, 2 * d.rank - 4),
        "mode": d.pick(*MODES),
        "value": d.pick(0.0, 2.0),
        "data_format": layout,
    }


def pad(x, **keywords):
    return F.pad(x, **keywords)


def repeats_of_each(d):
    times = Varying(d.integers(1, 3, d.size), [0, *d.integers(1, 2, d.size - 1)])
    return [d.feed(*d.along_axis(d.size)), fed(times, d.pick("int32", "int64"))], {"axis": d.axis}


def diagonal_axes(d):
    return [d.x], dict(zip(("axis1", "axis2"), d.axes(2), strict=True), offset=d.integer(-1, 1))


def fill_diagonal(d):
    offset = d.integer(-1, 1)
    length = len(np.zeros(d.sizes).diagonal(offset))
    return [d.feed(*d.sizes), d.feed(length)], {"offset": offset}


def assigned_into(x):
    target = x + 1
    paddle.assign(x * 2, target)
    return target * 3


def pad2d(name, paddings, mode, layout="NCHW", value=0.0):
    """Paddle 2.6 has no kernel for it, and runs `pad3d` on an image of depth 1."""

    def build(p, x):
        depth = {"axes": [2 if layout == "NCHW" else 1], "out": ["Out", "XShape"]}
        padded = p.op(
            "pad3d",
            X=p.op("unsqueeze2", X=x, **depth)[0],
            paddings=[*paddings[2:], *paddings[:2], 0, 0],
            mode=mode.replace("edge", "replicate"),
            value=value,
            data_format=layout.replace("H", "DH"),
        )
        return p.op("squeeze2", X=padded, **depth)[0]

    row = op(name, "pad2d", X=IMAGE, paddings=paddings, mode=mode, pad_value=value, data_format=layout)
    return replace(row, stand_in=raw(name, build, IMAGE))


def like_batch(name, **attributes):
    return op(name, "fill_constant_batch_size_like", Input=SHEET, **attributes)


ROWS = [
    api("assign_value", listed, feed(1)),
    op("assign_value_empty", "assign_value", shape=[0], dtype=FLOAT32),
    like_batch("like_batch", shape=[-1, 3], value=2.5),
    like_batch(
        "like_batch_other_axes",
        shape=[2, 1],
        input_dim_idx=1,
        output_dim_idx=1,
        dtype=INT64,
        str_value="16777217",
    ),
    op(
        "like_batch_of_sequences",
        "fill_constant_batch_size_like",
        Input=sequences(Varying([[2, 3]], [[1, 4, 2]]), 2),
        shape=[-1, 3],
    ),
    op("fill_zeros_like", "fill_zeros_like", X=feed(N, 3, dtype="int64")),
    api(
        "empty",
        lambda x: [
            paddle.ones_like(paddle.empty([dim(x, 0), 2], "int32")),
            paddle.ones_like(paddle.empty_like(x)),
        ],
        SHEET,
    ),
    api("numel", lambda x, y: [paddle.numel(x), paddle.numel(y)], SHEET, feed()),
    api("is_empty", call("is_empty"), feed(EMPTY, 3)),
    api("print", lambda x: paddle.static.Print(x, summarize=1) * 2, feed(N)),
    api("assign_into", assigned_into, feed(3)),
    op("share_data", "share_data", X=SHEET),
    op("memcpy", "memcpy", X=SHEET, dst_place_type=0),
    api(
        "range_of_dims",
        lambda x: [
            paddle.arange(dim(x, 0)),
            paddle.arange(dim(x, 1), 1, -2),
            paddle.arange(dim(x, 1), dtype="float32"),
        ],
        SHEET,
    ),
    api(
        "range_by_halves_to_a_dim",
        lambda x: paddle.arange(0.5, dim(x, 1).astype("float32"), 1.5, "float32"),
        SHEET,
    ),
    api(
        "range_of_numbers",
        lambda x: [x, paddle.arange(2, 11, 3), paddle.arange(0, 1, 0.125, "float32")],
        feed(1),
    ),
    api("range_counts_in_its_dtype", lambda x: [x, paddle.arange(1, 1.3, 0.1, "float32")], feed(1), only=PIR),
    api(
        "range_of_fractions_as_integers",
        lambda x: [x, paddle.arange(0.5, 7, 1.5, "int64")],
        feed(1),
        only=PIR,
    ),
    api("range_of_nothing", lambda end: paddle.arange(3, end), integers([3], [5], "int64")),
    op(
        "range_rounds_as_float32",
        "range",
        Start=constant([0], "float32"),
        End=constant([0.3], "float32"),
        Step=constant([0.1], "float32"),
    ),
    op(
        "range_to_feed_rounds_as_float32",
        "range",
        Start=constant([0], "float32"),
        End=fed(Varying([0.3], [0.7])),
        Step=constant([0.1], "float32"),
    ),
    *drawn("range", call("arange"), ranges, count=5),
    api("linspace_int64", lambda count: paddle.linspace(0, 10, count, "int64"), integers([4], [7])),
    api("linspace_by_a_dim", lambda x: paddle.linspace(-1, 1, paddle.shape(x)[0]), feed(H, 2)),
    *drawn("linspace", call("linspace"), spaced),
    *drawn("logspace", call("logspace"), spaced, count=2),
    api("expand_keeps", lambda x: paddle.expand(x, [2, -1, 3]), feed(N, 1)),
    api("expand_scalar", lambda x: paddle.expand(x, [2, 3]), feed(dtype="bool")),
    api("expand_to_dims", lambda x, y: paddle.expand(x, [dim(y, 0), -1]), feed(1, 3), feed(H)),
    api("expand_by_feed", call("expand"), feed(N, 1), integers([2, -1, 3], [1, 4, -1])),
    *drawn(
        "expand",
        call("expand"),
        lambda d: ([d.feed(*[d.pick(1, size) for size in d.sizes])], {"shape": [2, *d.sizes]}),
    ),
    op("expand_v1", "expand", X=feed(N, 1, 3), expand_times=[2, 3, 1]),
    op(
        "expand_v1_list",
        "expand",
        X=feed(N, 2),
        expand_times=[-1, -1],
        expand_times_tensor=[constant([1]), fed([2], "int32")],
    ),
    op("expand_as_by_shape", "expand_as_v2", X=feed(3, 1), target_shape=[2, 3, 2]),
    *drawn("expand_as", call("expand_as"), lambda d: ([d.feed(*d.along_axis(1)), d.feed(2, *d.dims)], {})),
    *drawn(
        "broadcast_tensors",
        lambda *inputs: paddle.broadcast_tensors(inputs),
        lambda d: ([d.feed(*d.along_axis(1)), d.feed(*d.dims[d.axis :])], {}),
    ),
    api("tile_by_dim", lambda x, y: paddle.tile(x, [dim(y, 0), 1, 2]), feed(1, 2, 2), feed(N)),
    api("tile_by_feed", call("tile"), feed(N, 2, dtype="bool"), integers([2, 1], [1, 3])),
    *drawn(
        "tile",
        call("tile"),
        lambda d: ([d.x], {"repeat_times": d.integers(1, 3, d.integer(1, 3))}),
        ranks=[1, 2],
    ),
    api("meshgrid_with_scalar", call("meshgrid"), feed(), feed(W)),
    *drawn("meshgrid", call("meshgrid"), lambda d: ([d.feed(size) for size in d.dims], {}), ranks=[2, 3]),
    api("repeat_flat", lambda x: paddle.repeat_interleave(x, 2), feed(2, 3)),
    *drawn(
        "repeat",
        call("repeat_interleave"),
        lambda d: ([d.x], {"repeats": d.integer(1, 3), "axis": d.axis}),
        ranks=[1, 2, 3],
    ),
    *drawn("repeat_each", call("repeat_interleave"), repeats_of_each, ranks=[1, 2, 3]),
    api("pad_modes", lambda x: [F.pad(x, [2, 1, 0, 2], mode, -inf) for mode in MODES], feed(1, 1, 3, W)),
    api("pad_circular_twice_over", lambda x: F.pad(x, [5, 4], "circular", data_format="NCL"), feed(N, 1, 2)),
    api("pad_cuts", lambda x: F.pad(x, [-1, 2, 1, -1], value=3.0), IMAGE),
    api(
        "pad_by_feed",
        lambda x, sides: [F.pad(x, sides, mode) for mode in MODES[:2]],
        feed(1, 1, 3, W),
        integers([1, 0, 2, 1], [0, 2, 0, 0]),
    ),
    api("pad_fed_value", lambda x, value: F.pad(x, [1, 0, 0, 2], value=value), feed(N, 3), feed(1)),
    *drawn("pad_image", pad, image_pad, count=8, ranks=[3, 4, 5]),
    *drawn(
        "pad",
        pad,
        lambda d: ([d.x], {"pad": d.integers(0, 2, 2 * d.rank), "value": d.pick(0.0, -3.0)}),
        ranks=[1, 2, 3],
    ),
    pad2d("pad2d", [1, 0, 0, 2], "constant", value=1.5),
    pad2d("pad2d_reflect", [2, 1, 0, 1], "reflect"),
    pad2d("pad2d_edge_nhwc", [0, 2, 1, 0], "edge", "NHWC"),
    api("triangles_far_off", lambda x: [paddle.tril(x, -9), paddle.triu(x, -9)], feed(N, 3, dtype="bool")),
    *drawn("tril", call("tril"), lambda d: ([d.x], {"diagonal": d.integer(-2, 2)}), ranks=[2, 3, 4]),
    *drawn("triu", call("triu"), lambda d: ([d.x], {"diagonal": d.integer(-2, 2)}), ranks=[2, 3, 4]),
    *drawn(
        "diag",
        call("diag"),
        lambda d: ([d.feed(*d.sizes)], {"offset": d.integer(-1, 1), "padding_value": d.pick(0, 6)}),
        count=4,
        ranks=[1, 2],
    ),
    *drawn(
        "diag_embed",
        call("diag_embed"),
        lambda d: ([d.x], {"offset": d.integer(-1, 2), "dim1": d.integer(0, d.rank - 1)}),
        ranks=[1, 2],
    ),
    *drawn("diagonal", call("diagonal"), diagonal_axes, ranks=[2, 3, 4]),
    *drawn(
        "fill_diagonal",
        lambda x, y, offset: paddle.diagonal_scatter(x, y, offset),
        fill_diagonal,
        count=2,
        ranks=[2],
    ),
    api("eye", lambda x: [x, paddle.eye(3), paddle.eye(2, 4, "int64"), paddle.eye(3, 1, "float64")], feed(1)),
    api("eye_of_dims", lambda x: [paddle.eye(dim(x, 0)), paddle.eye(dim(x, 0), dim(x, 1))], SHEET, only=PIR),
]

REFUSALS = [
    refused(
        "assign_value_count", "assign_value", "2 values", shape=[3], dtype=FLOAT32, fp32_values=[1.0, 2.0]
    ),
    refused(
        "like_batch_axis", "fill_constant_batch_size_like", "2", Input=SHEET, shape=[1, 1], output_dim_idx=2
    ),
    refused("range_step", "range", "step", Start=constant([0]), End=constant([3]), Step=constant([0])),
    refused("range_fed_step", "range", "step", Start=fed([0]), End=fed([3]), Step=fed([0])),
    refused("range_endless", "range", "finite", Start=fed([0]), End=fed([inf]), Step=fed([1])),
    refused("linspace_count", "linspace", "-2", Start=fed([0]), Stop=fed([1]), Num=fed([-2], "int32")),
    refused("expand_size", "expand_v2", ["5", "4"], X=SHEET, shape=[4, -1]),
    refused("expand_rank", "expand_v2", "rank", X=SHEET, shape=[6]),
    refused("expand_new_axis", "expand_v2", "-1", X=SHEET, Shape=fed([-1, 5, 6], "int32")),
    refused("expand_v1_rank", "expand", "expand_times", X=SHEET, expand_times=[2]),
    refused("expand_as_v1_multiple", "expand_as", "multiple", X=feed(2), target_tensor=feed(5)),
    refused("tile_negative", "tile", "-2", X=SHEET, RepeatTimes=fed([-2, -2], "int32")),
    refused("meshgrid_matrix", "meshgrid", "rank", X=[SHEET]),
    refused("repeat_negative", "repeat_interleave", "-1", X=feed(2), RepeatsTensor=fed([3, -1], "int64")),
    refused("pad_count", "pad", "paddings", X=SHEET, paddings=[1, 1]),
    refused("pad_mode", "pad2d", "wrap", X=IMAGE, paddings=[0, 0, 0, 0], mode="wrap"),
    refused("pad_reflects_too_far", "pad2d", "reflect", X=IMAGE, paddings=[3, 0, 0, 0], mode="reflect"),
    refused("pad_like_smaller", "pad_constant_like", "2", X=feed(2), Y=feed(3)),
    refused("triangle_of_vector", "tril_triu", "rank", X=feed(3)),
    refused("diagonal_one_axis", "diagonal", "same axis", Input=SHEET, axis1=1, axis2=-1),
    refused("eye_negative", "eye", "-3", num_rows=Typed("long", -3)),
]
