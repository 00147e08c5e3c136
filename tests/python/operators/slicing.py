"""Reading and writing by bounds, and shapes and bounds that are fed."""

import numpy as np

from operators.draws import call, drawn
from operators.rows import (
    EMPTY,
    PDMODEL,
    PIR,
    H,
    N,
    Refusal,
    Varying,
    W,
    api,
    beyond_paddle2,
    constant,
    fed,
    feed,
    op,
    paddle,
    raw,
    refused,
    weight,
)
from programs import Typed

CUBE = feed(N, 4, W)
SHEET = feed(H, W)


def integers(first, second, dtype="int32"):
    return fed(Varying(first, second), dtype)


def assigned(x, index, value):
    """Paddle 3 writes in place, so it gets a copy."""
    return paddle.static.setitem(paddle.assign(x), index, value)


def bounds(d):
    """Python slices that are never empty."""
    steps = [d.pick(1, 2, 3, -1, -2) for _ in d.sizes]
    ends = [(d.pick(None, 0, -size), d.pick(None, size, 9)) for size in d.sizes]
    return tuple(
        slice(low, high, step) if step > 0 else slice(d.pick(None, -1, 9), d.pick(None, 0), step)
        for (low, high), step in zip(ends, steps, strict=True)
    )


def crop_box(d):
    offsets = [d.integer(0, size - 1) for size in d.sizes]
    shape = [d.integer(1, size - offset) for size, offset in zip(d.sizes, offsets, strict=True)]
    return [d.x], {"shape": shape, "offsets": offsets}


def rolls(d):
    axes = d.axes()
    return [d.x], {"shifts": d.integers(-7, 7, len(axes)), "axis": axes}


def columns(d):
    x = feed(d.dims[0], 6)
    return [x, x, x], {"start_index": d.integer(0, 3), "length": d.pick(-1, 1, 3)}


def partial(name):
    return lambda *parts, **keywords: getattr(paddle.incubate.layers, name)(list(parts), **keywords)


def longs(*values):
    return Typed("longs", list(values))


def split_by_feeds(p, x, first, second):
    return p.op(
        "split",
        X=x,
        axis=1,
        SectionsTensorList=[first, second],
        sections=[-1, -1],
        out={"Out": [p.var(), p.var()]},
    )


def unbind_into_two(p, x):
    return p.op("unbind", X=x, out={"Out": [p.var(), p.var()]})


def edited_shape(x):
    shape = paddle.shape(x)
    return [
        paddle.reshape(x, sizes) for sizes in (paddle.flip(shape, 0), shape[::-1], assigned(shape, 1, -1))
    ]


ROWS = [
    api("reshape_by_feed", call("reshape"), CUBE, integers([0, -1, 2], [-1, 0, 1])),
    api("reshape_by_feed_in_full", call("reshape"), CUBE, integers([6, 8], [14, 2], "int64")),
    api("reshape_by_fed_element", lambda x, size: paddle.reshape(x, [size, -1, 2]), CUBE, integers([3], [0])),
    raw("split_by_feeds", split_by_feeds, CUBE, integers([1], [-1]), integers([-1], [2])),
    api(
        "slice_by_feeds",
        lambda x, a, b: paddle.slice(x, [0, 1], a, b),
        SHEET,
        integers([1, -4], [-99, 2]),
        integers([-1, 5], [3, 99]),
    ),
    api(
        "slice_to_the_largest_bound",
        lambda x, b: paddle.slice(x, [1], [2], b),
        SHEET,
        integers([2**63 - 1], [4], "int64"),
    ),
    api("index_by_feed", lambda x, i: [x[i], x[:, i], x[i, 1:3], x[i, i]], SHEET, integers(2, -2, "int64")),
    api("index_last_by_feed", lambda x, i: x[i], SHEET, integers(-1, 0), only=PDMODEL),
    api("range_from_feed", lambda x, i: [x[i : i + 1], x[:, i:]], SHEET, integers(2, 4)),
    api(
        "range_from_feed_as_a_size",
        lambda x, sizes, i: paddle.expand(x[i : i + 1], [sizes[i : i + 1], 3]),
        feed(H, 3),
        integers([4, 2, 3], [1, 5], "int32"),
        integers(2, 0),
    ),
    api("range_from_feed_squeezed", lambda x, i: x[i : i + 1].squeeze(0), SHEET, integers(2, 4)),
    api("index_weight_by_a_dim", lambda x, w: w[paddle.shape(x)[0]], SHEET, weight(9, 2)),
    api("edited_shape", edited_shape, CUBE),
    api("strided", lambda x: [x[:, ::2, 1::2], x[..., 1:-1:3], x[0, ::3]], CUBE),
    api("strided_backward", lambda x: [x[::-1], x[:, 4:1:-2], x[-2::-3, :0:-1], x[:, -1:-4:-1]], SHEET),
    beyond_paddle2(api("strided_backward_past_the_start", lambda x: x[3:-99:-1], SHEET)),
    beyond_paddle2(api("strided_backward_to_the_last", lambda x: x[3:-1:-1], SHEET)),
    api("strided_bool", lambda x: x[::2, ::-1], feed(H, W, dtype="bool")),
    api("strided_empty_batch", lambda x: x[:, ::2], feed(EMPTY, 5), only=PIR),
    api(
        "strided_by_feeds",
        lambda x, a, b, c: paddle.strided_slice(x, [0, 1], a, b, c),
        SHEET,
        integers([0, 5], [-2, 1]),
        integers([9, 0], [1, 6]),
        integers([2, -2], [-3, 4]),
    ),
    op(
        "strided_lists",
        "strided_slice",
        Input=CUBE,
        axes=[2],
        starts=[0],
        ends=[6],
        strides=[1],
        infer_flags=[-1],
        StartsTensorList=[constant([1])],
        StridesTensorList=[constant([2])],
    ),
    *drawn("strided", lambda x, index: x[index], lambda d: ([d.x], {"index": bounds(d)}), count=5),
    api(
        "set_number", lambda x: [assigned(x, np.s_[:, 1], 2.5), assigned(x, np.s_[..., 1:-1], -np.inf)], CUBE
    ),
    api("set_all", lambda x: assigned(x, np.s_[:], 1), CUBE),
    api("set_element", lambda x: assigned(x, np.s_[0, -1, 2], 7), feed(N, 4, W, dtype="int64")),
    api("set_bool", lambda x: assigned(x, np.s_[1:3], True), feed(H, 2, dtype="bool")),
    api("set_array", lambda x: assigned(x, np.s_[:, 1:3, :2], np.array([[1, 2], [3, 4]], "float32")), CUBE),
    api("set_tensor", lambda x, y: assigned(x, np.s_[:, 2], y), CUBE, feed(N, W)),
    api("set_tensor_broadcast", lambda x, y: assigned(x, np.s_[:, ::2], y), CUBE, feed(2, 1)),
    api("set_tensor_of_higher_rank", lambda x, y: assigned(x, np.s_[0, 1], y), CUBE, feed(1, 1, W)),
    api("set_backward", lambda x, y: assigned(x, np.s_[:, ::-1, 4:0:-2], y), CUBE, feed(4, 2)),
    api("set_with_none", lambda x, y: assigned(x, np.s_[:, None, 1:3], y), CUBE, feed(N, 1, 2, W)),
    api(
        "set_at_feed", lambda x, i, y: assigned(x, np.s_[:, i], y), CUBE, integers(1, -2, "int64"), feed(N, W)
    ),
    api(
        "set_between_feeds",
        lambda x, a, b: assigned(x, np.s_[a:b], 0),
        SHEET,
        integers(1, -3),
        integers(3, 99),
    ),
    *drawn("set", lambda x, index: assigned(x, index, 3), lambda d: ([d.x], {"index": bounds(d)}), count=5),
    api("crop_to_the_end", lambda x: paddle.crop(x, [2, -1], [1, 2]), feed(5, 6)),
    api(
        "crop_by_feeds",
        lambda x, shape, at: paddle.crop(x, shape, at),
        SHEET,
        integers([2, 3], [4, 1]),
        integers([1, 0], [3, 5]),
    ),
    *drawn("crop", call("crop"), crop_box),
    op("crop_v1", "crop", X=feed(5, 6), shape=[2, 3], offsets=[1, 2]),
    op("crop_v1_like", "crop", X=SHEET, Y=feed(N, 3), Offsets=constant([2, 1])),
    api("flip_bool", lambda x: paddle.flip(x, [0, -1]), feed(N, 3, 2, dtype="bool")),
    *drawn("flip", call("flip"), lambda d: ([d.x], {"axis": d.axes()})),
    op("reverse", "reverse", X=CUBE, axis=[-1, 1]),
    op("reverse_int64", "reverse", X=feed(H, 2, dtype="int64"), axis=[0]),
    api("roll_flat", lambda x: paddle.roll(x, 5), CUBE),
    api(
        "roll_by_feed",
        lambda x, shifts: paddle.roll(x, shifts, [0, 1]),
        SHEET,
        integers([1, -2], [-17, 0], "int64"),
    ),
    *drawn("roll", call("roll"), rolls),
    api("unstack_shape", lambda x: paddle.reshape(x, paddle.unstack(paddle.shape(x))[::-1]), CUBE),
    *drawn("unbind", call("unbind"), lambda d: ([d.feed(*d.along_axis(3))], {"axis": d.axis})),
    *drawn("unstack", call("unstack"), lambda d: ([d.feed(*d.along_axis(2))], {"axis": d.axis})),
    *drawn("partial_sum", partial("partial_sum"), columns, count=2, only=PDMODEL),
    *drawn("partial_concat", partial("partial_concat"), columns, count=2, only=PDMODEL),
]

REFUSALS = [
    refused("reshape_two_fed_unknowns", "reshape2", "-1", X=CUBE, Shape=fed([-1, -1], "int32")),
    refused("reshape_fed_negative", "reshape2", "-2", X=CUBE, Shape=fed([-2, 24], "int32")),
    refused("reshape_fed_count", "reshape2", "48", X=CUBE, Shape=fed([-1, 5], "int32")),
    refused(
        "index_fed_past_the_end",
        "slice",
        "5",
        Input=SHEET,
        axes=[0],
        decrease_axis=[0],
        StartsTensor=fed([5], "int32"),
        EndsTensor=fed([6], "int32"),
    ),
    refused(
        "step_of_zero", "strided_slice", "step", Input=SHEET, axes=[0], starts=[0], ends=[3], strides=[0]
    ),
    refused(
        "fed_step_of_zero",
        "strided_slice",
        "step",
        Input=SHEET,
        axes=[0],
        starts=[0],
        ends=[3],
        StridesTensor=fed([0], "int32"),
    ),
    refused("steps_missing", "strided_slice", "strides", Input=SHEET, axes=[0], starts=[0], ends=[3]),
    refused(
        "set_shape",
        "set_value",
        "broadcast",
        Input=SHEET,
        ValueTensor=feed(3, 6),
        axes=longs(0),
        starts=longs(0),
        ends=longs(2),
        steps=longs(1),
    ),
    refused("set_too_few_values", "set_value", "values", Input=SHEET, shape=longs(6), fp32_values=[1.0]),
    refused("crop_outside", "crop_tensor", "7", X=SHEET, shape=[2, 3], offsets=[0, 4]),
    refused("flip_axis", "flip", "2", X=SHEET, axis=[2]),
    refused("roll_counts", "roll", "shifts", X=SHEET, shifts=longs(1), axis=longs(0, 1)),
    Refusal(raw("unbind_outputs", unbind_into_two, SHEET), ValueError, ("unbind", "5")),
    refused("partial_too_long", "partial_sum", "9", X=[SHEET], start_index=4, length=5),
]
