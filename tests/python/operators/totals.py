"""Products, truth tests, norms and running totals."""

from math import inf, nan

from operators.drawn import drawn
from operators.reduction import CUBE, reduce
from operators.rows import (
    EMPTY,
    PIR,
    F,
    N,
    W,
    api,
    beyond_paddle2,
    constant,
    fed,
    feed,
    op,
    paddle,
    refused,
    unconvertible,
)

NUMERIC, TRUTHS = ["prod", "amax", "amin", "logsumexp"], ["any", "all"]
ORDERS = [0, 1, 2, 3, 0.5, -1, inf, -inf]


def reductions(draw):
    shape = draw.shape(2, 4)
    options = {"axis": draw.axes(shape), "keepdim": draw.flag()}
    first, offset = draw.integer(0, len(shape)), draw.integer(0, 3)
    return [
        reduce(draw.name, feed(*shape), NUMERIC, **options),
        reduce(f"{draw.name}_truths", feed(*shape, dtype="bool"), TRUTHS, **options),
        reduce(
            f"{draw.name}_integers", feed(*shape, dtype="int64"), ["prod", "amax", "sum", "min"], **options
        ),
        reduce(f"{draw.name}_spread", feed(*shape, 2), ["var", "std"], axis=[*options["axis"], len(shape)]),
        api(f"{draw.name}_trace", lambda x: paddle.trace(x, offset, first, -1), feed(*shape, 3)),
        op(
            f"{draw.name}_frobenius",
            "frobenius_norm",
            X=feed(*shape),
            dim=options["axis"],
            keep_dim=draw.flag(),
        ),
        unconvertible(
            api(
                f"{draw.name}_variance",
                lambda x: paddle._C_ops.variance(x, *options.values()),
                feed(*shape),
                only=PIR,
            )
        ),
    ]


def norms(draw):
    shape = draw.shape(2, 3)
    axis, keeps, limit, order = draw.axis(shape), draw.flag(), draw.real(0.5, 3), draw.real(1, 4)

    def build(x, y):
        lengths = [paddle.linalg.norm(x, p, axis, keeps) for p in ORDERS]
        distances = [paddle.dist(x, y, p) for p in (0, order, inf, -inf)]
        scaled = [F.normalize(x, order, axis), paddle.renorm(x, order, axis, limit)]
        return [*lengths, *distances, *scaled, paddle.nn.clip.clip_by_norm(x, limit)]

    return [
        api(draw.name, build, feed(*shape), feed(*draw.narrowed(shape))),
        op(
            f"{draw.name}_l2_normalize", "norm", out=["Out", "Norm"], X=feed(*shape), axis=axis, epsilon=0.125
        ),
        op(f"{draw.name}_l1", "l1_norm", X=feed(*shape)),
        op(f"{draw.name}_squared", "squared_l2_norm", X=feed(*shape)),
    ]


def scans(draw):
    shape = draw.shape()
    axis, dtype = draw.axis(shape), draw.choice(["int32", "int64"])

    def build(x, k):
        sums = [paddle.cumsum(x, axis), paddle.cumsum(k, axis), paddle.logcumsumexp(x, axis)]
        extremes = [*paddle.cummax(x, axis, dtype), *paddle.cummin(k, axis, dtype)]
        return [*sums, paddle.cumprod(x, axis), paddle.cumprod(k, axis), *extremes]

    return [api(draw.name, build, feed(*shape), feed(*shape, dtype="int64", span=(-2, 3)))]


def in_every_direction(operator, *arguments):
    return lambda x: [
        getattr(paddle._C_ops, operator)(x, axis, *arguments, exclusive, reverse)
        for axis in (1, 2)
        for exclusive, reverse in ((True, False), (False, True), (True, True))
    ]


ROWS = [
    *drawn(reductions),
    *drawn(norms),
    *drawn(scans, 3),
    reduce("everything", CUBE, NUMERIC),
    reduce("scalar", feed(), NUMERIC),
    reduce("float64", feed(N, 4, dtype="float64"), NUMERIC, axis=1),
    reduce("int32_product", feed(N, 4, dtype="int32"), ["prod"], axis=1),
    reduce("small_integers", feed(N, 40, dtype="int16", span=(9000, 9999)), ["sum"], axis=1),
    reduce("all_truths", feed(N, 2, dtype="bool"), TRUTHS),
    reduce("one_truth", feed(dtype="bool"), TRUTHS),
    reduce(
        "long_masks",
        fed([[i == 290 for i in range(300)], [True] * 300, [False] * 300], "bool"),
        TRUTHS,
        axis=1,
    ),
    reduce("long_integers", feed(N, 300, dtype="int32", span=(-9999, 9999)), ["sum", "max", "min"], axis=1),
    beyond_paddle2(reduce("truth_of_numbers", fed([[0.0, 0.5], [0.0, 0.0], [nan, 2.0]]), TRUTHS, axis=1)),
    reduce("truth_of_nothing", feed(EMPTY, 3, dtype="bool"), TRUTHS, axis=0, only=PIR),
    reduce("product_of_nothing", feed(EMPTY, 3), ["prod"], axis=0, only=PIR),
    reduce("large_logarithms", fed([[1000.0, 1001.0], [-inf, -2000.0]]), ["logsumexp"], axis=1),
    api("product_axes_from_weight", lambda x, axes: paddle.prod(x, axes), CUBE, constant([0, 2], "int64")),
    api("whole_norms", lambda x: [paddle.linalg.norm(x), paddle.linalg.norm(x, "fro", [1, 2], True)], CUBE),
    api("cosine_similarity", lambda x, y: F.cosine_similarity(x, y), feed(N, W), feed(N, W)),
    api("l2_normalize", lambda x: paddle._C_ops.norm(x, 1, 1e-10, True)[0], CUBE, only=PIR),
    op("p_norm_as_vector", "p_norm", X=CUBE, porder=3.0, asvector=True),
    op("p_norm_as_vector_kept", "p_norm", X=CUBE, asvector=True, keepdim=True),
    op("clip_by_norm_of_zeros", "clip_by_norm", X=fed([0.0, 0.0]), max_norm=1.0),
    api("traces", lambda x: [paddle.trace(x, offset) for offset in (0, 2, -1)], feed(3, W, dtype="int32")),
    api("flattened", lambda x: [paddle.cumsum(x), paddle.logcumsumexp(x), *paddle.cummax(x)], CUBE),
    api("scalar_scans", lambda x: [paddle.cumsum(x, 0), paddle.cumsum(x), paddle.cumprod(x, 0)], feed()),
    api("wide_scan", lambda x: paddle.cumsum(x, 0), feed(3, 37, dtype="float64")),
    api("empty_scan", lambda x: [paddle.cumsum(x, 0), paddle.cumsum(x, 1)], feed(EMPTY, 3), only=PIR),
    api("scan_of_mask", lambda x: paddle.cumsum(x, -1, dtype="int64"), feed(N, W, dtype="bool")),
    api("scan_axis_from_weight", lambda x, axis: paddle.cumsum(x, axis), CUBE, constant([1], "int64")),
    api(
        "running_nan", lambda x: [*paddle.cummax(x, 0), *paddle.cummin(x, 0)], fed([1.0, 1.0, nan, 3.0, nan])
    ),
    api("sum_directions", in_every_direction("cumsum", False), CUBE, only=PIR),
    api("logarithm_directions", in_every_direction("logcumsumexp", False), CUBE, only=PIR),
    unconvertible(api("product_directions", in_every_direction("cumprod"), CUBE, only=PIR)),
    op("sum_backwards", "cumsum", X=CUBE, axis=1, exclusive=True, reverse=True),
    op("default_scan_axis", "cumsum", X=CUBE),
]

REFUSALS = [
    refused("scan_axis", "cumsum", "3", X=CUBE, axis=3),
    refused("scan_of_bool", "cumsum", "bool", X=feed(N, dtype="bool")),
    refused("running_index_dtype", "cummax", "float32", out=["out", "indices"], x=CUBE, dtype=5),
    refused("trace_axes", "trace", "axis1", Input=CUBE, axis1=1, axis2=-2),
    refused("norm_of_integers", "p_norm", "int64", X=feed(N, dtype="int64")),
    refused("cosine_rows", "cos_sim", ["3", "4"], X=feed(N, 3), Y=feed(N, 4)),
]
