"""Ranking, searching and counting."""

from math import inf, nan

from operators.draws import call, drawn
from operators.rows import (
    EMPTY,
    PIR,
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
    refused,
    unconvertible,
)
from programs import DTYPE_CODES, Typed

CUBE = feed(N, 4, W)
RANKED = ["Out", "Indices"]
SPECIAL = fed([[1, nan, 3, -inf], [nan, -2, inf, inf], [nan, nan, nan, nan], [0.0, -0.0, -1, 0.0]])
REPEATS = fed(Varying([[3, 1, 1], [3, 1, 1], [2, 2, 5]], [[0, 0, 7], [4, 4, 4], [0, 0, 7]]), "int64")


def tied(*shape, dtype="int32"):
    return feed(*shape, dtype=dtype, span=(0, 4))


def both_extremes(x, **keywords):
    return [paddle.argmax(x, **keywords), paddle.argmin(x, **keywords)]


def sorted_with_indices(x, **keywords):
    return [paddle.sort(x, **keywords), paddle.argsort(x, **keywords)]


def tops(x, k):
    return [each for largest in (True, False) for each in paddle.topk(x, k, largest=largest)]


def searches(d):
    rows = [sorted(row) for row in d.integers(-4, 4, d.sizes[0], 5)]
    keywords = {"right": d.flag(), "out_int32": d.flag()}
    return [fed(d.pick(rows, rows[0]), d.dtype), d.feed(d.sizes[0], W)], keywords


def repeating(d):
    return fed(Varying(d.integers(0, 2, *d.sizes), d.integers(0, 1, *d.sizes)), d.dtype)


def counts(d):
    x = fed(Varying(d.integers(0, 6, 7), d.integers(0, 2, 7)), d.pick("int32", "int64"))
    return [x], {"minlength": d.integer(0, 9)}


def everything_unique(x, **keywords):
    return paddle.unique(x, True, True, True, **keywords)


def everything_consecutive(x, **keywords):
    return paddle.unique_consecutive(x, True, True, **keywords)


ROWS = [
    api("extremes_of_all", lambda x: both_extremes(x) + both_extremes(x, keepdim=True), CUBE),
    api("extremes_of_scalar", both_extremes, feed()),
    api("extremes_of_vector", lambda x: both_extremes(x, axis=0), feed(W)),
    api("extremes_tied", lambda x: both_extremes(x, axis=0) + both_extremes(x, axis=1), tied(H, 19)),
    api("extremes_special", lambda x: both_extremes(x, axis=0) + both_extremes(x, axis=1), SPECIAL),
    api("extremes_long", lambda x: both_extremes(x, axis=1), feed(N, 700)),
    api("extremes_uint8", lambda x: both_extremes(x, axis=1), tied(N, 5, dtype="uint8")),
    api("extremes_empty_batch", lambda x: both_extremes(x, axis=1), feed(EMPTY, 3), only=PIR),
    op("arg_max_v1", "arg_max", X=CUBE, axis=Typed("long", 1), dtype=-1),
    *drawn(
        "extremes",
        both_extremes,
        lambda d: ([d.x], {"axis": d.axis, "keepdim": d.flag(), "dtype": d.pick("int32", "int64")}),
        count=4,
    ),
    api("top_k_tied", lambda x: tops(x, 20), tied(N, 40)),
    api("top_k_tied_few_of_many", lambda x: tops(x, 3), tied(N, 300)),
    api("top_k_unsorted", lambda x: paddle.topk(x, 6, sorted=False), feed(N, 20)),
    api("top_k_special", lambda x: tops(x, 3), SPECIAL),
    api("top_k_scalar", lambda x: paddle.topk(x, 1), feed()),
    api("top_k_fed", lambda x, k: paddle.topk(x, k), CUBE, fed(Varying([2], [7]), "int32")),
    api("top_k_of_a_dim", lambda x: paddle.topk(x, paddle.shape(x)[0]), CUBE),
    op("top_k_v1", "top_k", out=RANKED, X=CUBE, k=2),
    op("top_k_v1_tensor", "top_k", out=RANKED, X=feed(H, 4), K=constant([3])),
    *drawn(
        "top_k",
        call("topk"),
        lambda d: ([d.x], {"k": d.integer(1, d.size), "axis": d.axis, "largest": d.flag()}),
        count=4,
    ),
    api("sort_tied", lambda x: [paddle.argsort(x, descending=down) for down in (False, True)], tied(N, 40)),
    unconvertible(
        api("sort_stable", lambda x: paddle.argsort(x, descending=True, stable=True), tied(N, 40), only=PIR)
    ),
    api("sort_special", lambda x: sorted_with_indices(x) + sorted_with_indices(x, descending=True), SPECIAL),
    api("sort_scalar", sorted_with_indices, feed()),
    *drawn("sort", sorted_with_indices, lambda d: ([d.x], {"axis": d.axis, "descending": d.flag()})),
    api("kthvalue_tied", lambda x: paddle.kthvalue(x, 9), tied(N, 30)),
    *drawn(
        "kthvalue",
        call("kthvalue"),
        lambda d: ([d.x], {"k": d.integer(1, d.size), "axis": d.axis, "keepdim": d.flag()}),
    ),
    api("searchsorted_special", call("searchsorted"), fed([-1, 0, 2]), fed([nan, inf, -inf, 0])),
    api("searchsorted_mixed", call("searchsorted"), fed([-1, 0, 1], "int64"), feed(N, W)),
    *drawn("searchsorted", call("searchsorted"), searches, count=4),
    api("nonzero_special", call("nonzero"), SPECIAL),
    api("nonzero_none", call("nonzero"), fed([[0, 0]], "bool")),
    api("nonzero_as_tuple", lambda x: paddle.nonzero(x, True), REPEATS),
    *drawn("nonzero", call("nonzero"), lambda d: ([repeating(d)], {})),
    api("unique", call("unique"), REPEATS),
    api("unique_rows", lambda x: everything_unique(x, axis=0), REPEATS),
    unconvertible(
        op(
            "unique_as_first_seen",
            "unique",
            out=["Out", "Index"],
            X=fed([2, 3, 3, 1, 5, 3], "int64"),
            dtype=DTYPE_CODES["int32"],
        )
    ),
    *drawn(
        "unique",
        everything_unique,
        lambda d: ([repeating(d)], {"dtype": d.pick("int32", "int64")}),
        ranks=[1, 2],
    ),
    api("unique_consecutive", call("unique_consecutive"), REPEATS),
    api("unique_consecutive_rows", lambda x: everything_consecutive(x, axis=0), REPEATS),
    *drawn("unique_consecutive", everything_consecutive, lambda d: ([repeating(d)], {}), ranks=[1, 2]),
    api("bincount_weighted", call("bincount"), fed([1, 4, 1, 0], "int64"), feed(4)),
    *drawn("bincount", call("bincount"), counts),
    unconvertible(
        api(
            "histogram_weighted",
            lambda x, w: paddle.histogram(x, 4, -1.0, 1.5, w),
            feed(W),
            feed(W),
            only=PIR,
        )
    ),
    unconvertible(api("histogram_density", lambda x: paddle.histogram(x, 3, density=True), CUBE, only=PIR)),
    api("histogram_of_one_value", lambda x: paddle.histogram(x, 4), fed([2, 2])),
    *drawn(
        "histogram",
        call("histogram"),
        lambda d: ([d.x], {"bins": d.integer(1, 7), **d.pick({}, {"min": -1, "max": 3})}),
        count=4,
    ),
]

REFUSALS = [
    refused("arg_max_of_nothing", "arg_max", "size 0", X=feed(2, 0), axis=1),
    refused("arg_max_axis", "arg_max", "3", X=CUBE, axis=3),
    refused("arg_max_dtype", "arg_min", "float32", X=CUBE, axis=0, dtype=DTYPE_CODES["float32"]),
    refused("top_k_too_many", "top_k_v2", ["6", "9"], out=RANKED, X=CUBE, k=9),
    refused("top_k_fed_negative", "top_k_v2", "-1", out=RANKED, X=CUBE, K=fed([-1], "int32")),
    refused("kthvalue_zero", "kthvalue", "'k'", out=RANKED, X=CUBE, k=0),
    refused("searchsorted_rows", "searchsorted", "3", SortedSequence=feed(3, 2), Values=feed(2, 2)),
    refused("unique_two_axes", "unique", "axis", X=CUBE, axis=[0, 1]),
    refused("bincount_negative", "bincount", "-1", X=fed([2, -1], "int64")),
    refused("histogram_limits", "histogram", "max", X=CUBE, min=2, max=1),
]
