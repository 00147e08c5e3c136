"""Reading and writing at the positions that a tensor holds."""

from dataclasses import replace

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
    beyond_paddle2,
    constant,
    fed,
    feed,
    op,
    paddle,
    raw,
    refused,
    weight,
    with_lod,
)
from operators.slicing import assigned

CUBE = feed(N, 4, W)
SHEET = feed(H, W)
TABLE = weight(7, 3)
LENGTHS = Varying([[2, 3]], [[1, 4, 2]])


def indices(*shape, below, dtype="int64"):
    return feed(*shape, dtype=dtype, span=(0, below))


def points(d):
    return d.indices(N, d.integer(1, 3), d.integer(1, d.rank), below=2)


def added_at_points(d):
    index = points(d)
    return [d.x, index, d.feed(*index.shape[:-1], *d.dims[index.shape[-1] :])], {}


def put_at_points(d):
    count = d.integer(1, d.rank)
    rows = [indices(3, below=size) for size in d.sizes[:count]]
    return [d.x, d.feed(3, *d.dims[count:]), *rows], {"accumulate": d.flag()}


def put_along(d):
    """Above rank 2, Paddle misplaces indices that are smaller than the data. NumPy checks those."""
    shape = d.sizes if d.rank > 2 else [2] * d.rank
    keywords = {"axis": d.axis, "reduce": d.pick("assign", "add", "mul"), "broadcast": False}
    return [feed(*d.sizes), d.indices(*shape), feed(*shape)], keywords


def reductions(x, index, values):
    return [
        paddle.put_along_axis(x, index, values, 1, reduce, include_self)
        for reduce in ("add", "mul", "mean", "amax", "amin")
        for include_self in (True, False)
    ]


def first_one_hot(name, **attributes):
    """Paddle 2.6 has only the second version, whose indices lack the last axis."""
    column = indices(H, 1, below=4)

    def build(p, x):
        return p.op("one_hot_v2", X=p.op("squeeze2", X=x, axes=[1], out=["Out", "XShape"])[0], **attributes)

    return replace(op(name, "one_hot", X=column, **attributes), stand_in=raw(name, build, column))


MASK = fed(Varying([[1, 0, 1], [0, 0, 1]], [[0, 1, 0], [1, 1, 1]]), "bool")

ROWS = [
    api("gather_by_scalar", lambda x, i: paddle.gather(x, i, 1), CUBE, indices(below=4)),
    api("gather_by_column", lambda x, i: paddle.gather(x, i), SHEET, indices(N, 1, below=5)),
    beyond_paddle2(
        api("gather_negative", lambda x, i: paddle.gather(x, i, 1), SHEET, fed([-1, 0, -6], "int64"))
    ),
    api("gather_nothing", lambda x, i: paddle.gather(x, i), SHEET, indices(EMPTY, below=5), only=PIR),
    api(
        "gather_uint8", lambda x, i: paddle.gather(x, i, 1), feed(N, 4, 3, dtype="uint8"), indices(H, below=4)
    ),
    api(
        "gather_sizes",
        lambda x, order: paddle.reshape(x, paddle.gather(paddle.shape(x), order)),
        CUBE,
        constant([2, 0, 1]),
    ),
    op("gather_axis_tensor", "gather", X=CUBE, Index=indices(3, below=6), Axis=constant([2])),
    *drawn("gather", call("gather"), lambda d: ([d.x, d.indices(H)], {"axis": d.axis % d.rank})),
    beyond_paddle2(
        api("index_select_negative", lambda x, i: paddle.index_select(x, i, 1), SHEET, fed([-1, 2], "int32"))
    ),
    *drawn("index_select", call("index_select"), lambda d: ([d.x, d.indices(N)], {"axis": d.axis})),
    api("gather_nd_one_point", call("gather_nd"), CUBE, indices(3, below=1)),
    beyond_paddle2(api("gather_nd_negative", call("gather_nd"), CUBE, fed([[-1, -4], [0, 3]], "int64"))),
    api("gather_nd_bool", call("gather_nd"), feed(3, 3, dtype="bool"), indices(H, 2, below=3)),
    *drawn("gather_nd", call("gather_nd"), lambda d: ([d.x, points(d)], {}), count=4),
    *drawn(
        "index_sample",
        call("index_sample"),
        lambda d: ([d.x, d.indices(d.dims[0], W, below=2)], {}),
        ranks=[2],
    ),
    api(
        "take_along_broadcast",
        lambda x, i: paddle.take_along_axis(x, i, 1),
        feed(2, 4, 3),
        indices(2, 5, 1, below=4),
        only=PIR,
    ),
    api(
        "take_along_smaller",
        lambda x, i: paddle.take_along_axis(x, i, 1, False),
        feed(4, 3),
        indices(2, 2, below=3),
    ),
    beyond_paddle2(
        api(
            "take_along_negative",
            lambda x, i: paddle.take_along_axis(x, i, 0),
            feed(3, 2),
            fed([[-1, -3]], "int64"),
        )
    ),
    op(
        "take_along_unknown_dims",
        "take_along_axis",
        out="Result",
        Input=CUBE,
        Index=indices(N, H, W, below=4),
        Axis=1,
    ),
    *drawn(
        "take_along",
        call("take_along_axis"),
        lambda d: ([d.feed(*d.sizes), d.indices(*d.sizes)], {"axis": d.axis}),
    ),
    api("masked_select", call("masked_select"), feed(2, 3), MASK),
    api("masked_select_broadcast", call("masked_select"), feed(2, 2, 1, dtype="int64"), MASK),
    api("masked_select_none", call("masked_select"), feed(2), fed([0, 0], "bool")),
    *drawn(
        "masked_select",
        call("masked_select"),
        lambda d: ([d.feed(*d.sizes), fed(d.integers(0, 1, *d.sizes), "bool")], {}),
    ),
    api("index_by_lists", lambda x: [x[:, [3, 0]], x[[0, 0], :, [1, 5]]], CUBE),
    api("index_by_tensors", lambda x, i, j: x[:, i, j], CUBE, indices(3, 1, below=4), indices(2, below=6)),
    api("index_by_mask", lambda x, mask: x[mask], feed(2, 3, 2), MASK),
    *drawn(
        "multiplex",
        lambda a, b, i: paddle.multiplex([a, b], i),
        lambda d: ([d.x, d.x, indices(d.dims[0], 1, below=2, dtype="int32")], {}),
        count=2,
        ranks=[2, 3],
    ),
    *drawn(
        "gather_tree",
        lambda ids, parents: F.gather_tree(ids, parents),
        lambda d: ([indices(*d.dims, below=99), indices(*d.dims, below=d.sizes[2])], {}),
        ranks=[3],
    ),
    api(
        "embedding_padded", lambda ids, w: F.embedding(ids, w, padding_idx=-6), indices(N, W, below=3), TABLE
    ),
    api("embedding_scalar", lambda ids, w: F.embedding(ids, w), indices(below=7), TABLE),
    *drawn(
        "embedding",
        lambda ids, w, **keywords: F.embedding(ids, w, **keywords),
        lambda d: (
            [d.indices(*d.dims, below=4), weight(4, d.integer(1, 5))],
            {"padding_idx": d.pick(None, 0, 2)},
        ),
    ),
    op("lookup_table", "lookup_table", Ids=indices(H, 1, below=7), W=TABLE),
    op("lookup_table_sequences", "lookup_table", Ids=with_lod(LENGTHS, indices(0, 1, below=7)), W=TABLE),
    op("lookup_table_padded", "lookup_table", Ids=indices(N, 5, 1, below=3), W=TABLE, padding_idx=2),
    api(
        "one_hot_fed_depth",
        lambda x, depth: F.one_hot(x, depth),
        indices(H, below=3),
        fed(Varying([3], [5]), "int32"),
    ),
    *drawn(
        "one_hot",
        lambda x, depth: F.one_hot(x, depth),
        lambda d: ([d.indices(*d.dims)], {"depth": d.size + d.integer(0, 2)}),
        ranks=[1, 2],
    ),
    first_one_hot("one_hot_v1", depth=4),
    *drawn(
        "shard_index",
        call("shard_index"),
        lambda d: (
            [d.indices(H, 1, below=11)],
            {
                "index_num": 11,
                "nshards": d.integer(2, 4),
                "shard_id": d.integer(0, 1),
                "ignore_value": d.pick(-1, 99),
            },
        ),
    ),
    api("scatter_one_row", call("scatter"), SHEET, indices(below=5), feed(W)),
    beyond_paddle2(api("scatter_negative", call("scatter"), SHEET, fed([-1, 1], "int64"), feed(2, W))),
    *drawn(
        "scatter",
        call("scatter"),
        lambda d: ([d.x, d.indices(4, below=2), d.feed(4, *d.dims[1:])], {"overwrite": d.flag()}),
        count=4,
    ),
    *drawn("scatter_nd_add", call("scatter_nd_add"), added_at_points, count=4),
    api("scatter_nd", lambda i, y: paddle.scatter_nd(i, y, [3, 4]), indices(H, 2, below=3), feed(H)),
    *drawn(
        "index_add",
        lambda x, i, y, axis: paddle.index_add(x, i, axis, y),
        lambda d: ([d.x, d.indices(4), d.feed(*d.along_axis(4))], {"axis": d.axis}),
    ),
    api(
        "index_put_broadcast",
        lambda x, i, j, y: paddle.index_put(x, (i, j), y),
        CUBE,
        fed([[0], [-1]], "int64"),
        fed([3, -4], "int64"),
        feed(W),
    ),
    api("index_put_mask", lambda x, mask, y: paddle.index_put(x, (mask,), y), feed(2, 3, 2), MASK, feed(2)),
    api(
        "index_put_mask_number",
        lambda x, mask, y: [paddle.index_put(x, (mask,), y, adds) for adds in (False, True)],
        feed(2, 3, 2),
        MASK,
        feed(1),
    ),
    *drawn(
        "index_put", lambda x, y, *rows, accumulate: paddle.index_put(x, rows, y, accumulate), put_at_points
    ),
    api("set_by_list", lambda x: assigned(x, np.s_[:, [3, 0], 1:], 5.0), CUBE),
    api("set_by_mask", lambda x, mask: assigned(x, mask, 0.5), feed(2, 3), MASK),
    api(
        "put_along_number",
        lambda x, i: paddle.put_along_axis(x, i, 9.0, 0),
        feed(4, 3),
        indices(2, 1, below=4),
        only=PIR,
    ),
    api("put_along_reductions", reductions, feed(2, 4), indices(2, 4, below=3), feed(2, 4)),
    *drawn("put_along", call("put_along_axis"), put_along, count=4),
    *drawn(
        "masked_fill",
        lambda x, mask, value: paddle.masked_fill(x, mask, value),
        lambda d: ([d.x, feed(*d.along_axis(1), dtype="bool")], {"value": d.integer(-5, 5)}),
        only=PIR,
    ),
]

REFUSALS = [
    refused("gather_past_the_end", "gather", ["5", "4"], X=SHEET, Index=fed([0, 5], "int64")),
    refused("gather_too_low", "gather", "-6", X=SHEET, Index=fed([-6], "int32")),
    refused("gather_by_floats", "gather", "float32", X=SHEET, Index=feed(2)),
    refused("gather_by_matrix", "gather", "2", X=SHEET, Index=indices(2, 2, below=2)),
    refused("gather_nd_coordinate", "gather_nd", "6", X=SHEET, Index=fed([[0, 6]], "int64")),
    refused("gather_nd_too_deep", "gather_nd", "coordinates", X=SHEET, Index=indices(1, 3, below=2)),
    refused("index_sample_rows", "index_sample", "rows", X=SHEET, Index=indices(1, 2, below=2)),
    refused(
        "take_along_larger",
        "take_along_axis",
        "9",
        out="Result",
        Input=SHEET,
        Index=indices(9, 2, below=2),
        Axis=1,
    ),
    refused("multiplex_candidate", "multiplex", "2", X=[SHEET, SHEET], Ids=fed([[2]], "int32")),
    refused(
        "gather_tree_parent",
        "gather_tree",
        "7",
        Ids=indices(2, 1, 2, below=2),
        Parents=fed([[[0, 0]], [[7, 0]]], "int64"),
    ),
    refused("embedding_negative", "lookup_table_v2", "-1", Ids=fed([-1], "int64"), W=TABLE),
    refused("lookup_table_not_a_column", "lookup_table", "2", Ids=indices(3, 2, below=2), W=TABLE),
    refused("one_hot_class", "one_hot_v2", "4", X=fed([4], "int64"), depth=4),
    refused(
        "shard_index_too_large", "shard_index", "8", X=fed([[8]], "int64"), index_num=8, nshards=2, shard_id=0
    ),
    refused("scatter_past_the_end", "scatter", "5", X=SHEET, Ids=fed([5], "int64"), Updates=feed(1, W)),
    refused("scatter_width", "scatter", "updates", X=SHEET, Ids=fed([0], "int64"), Updates=feed(1, 2)),
    refused(
        "scatter_nd_coordinate",
        "scatter_nd_add",
        "-7",
        X=SHEET,
        Index=fed([[0, -7]], "int64"),
        Updates=feed(1),
    ),
    refused("index_add_count", "index_add", "updates", X=SHEET, Index=fed([0], "int64"), AddValue=feed(2, W)),
    refused(
        "index_put_mask_size",
        "index_put",
        "mask",
        out="out",
        x=SHEET,
        indices=[feed(3, dtype="bool")],
        value=feed(1),
    ),
    refused(
        "put_along_reduction",
        "put_along_axis",
        "median",
        out="Result",
        Input=SHEET,
        Index=indices(1, 1, below=2),
        Value=feed(1, 1),
        Axis=0,
        Reduce="median",
    ),
]
