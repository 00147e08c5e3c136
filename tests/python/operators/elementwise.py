from math import inf, nan

from operators.rows import (
    EMPTY,
    PIR,
    POSITIVE,
    F,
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
    weight,
)
from programs import DTYPE_CODES

ARITHMETIC = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"]
DIVISIONS = ["floor_divide", "remainder"]
CUBE = feed(N, 3, 4)
DIVIDENDS, DIVISORS = [7, -7, 7, -7, 6, -6, 0], [2, 2, -2, -2, 3, 3, -5]


def each(name, functions, x, y, only=None):
    return api(name, lambda x, y: [getattr(paddle, f)(x, y) for f in functions], x, y, only=only)


def casts(name, x, dtypes):
    return api(f"cast_{name}", lambda x: [paddle.cast(x, dtype) for dtype in dtypes], x)


ROWS = [
    each("same_shape", ARITHMETIC, feed(N, 19), feed(N, 19, span=POSITIVE)),
    each("row", ARITHMETIC, feed(N, 5), weight(5, span=POSITIVE)),
    each("row_on_the_left", ARITHMETIC, weight(5), feed(N, 5, span=POSITIVE)),
    each("channels", ["subtract", "multiply"], feed(N, 3, 2, W), weight(3, 1, 1)),
    each("gate", ["add", "multiply"], feed(N, 3, 2, W), feed(N, 3, 1, 1)),
    each("both_broadcast", ["subtract"], feed(N, 1, W), feed(3, 1)),
    each("unknown_dims_broadcast", ["subtract"], feed(Varying(3, 1), Varying(1, 4)), feed(3, Varying(4, 4))),
    each("unknown_dims_swap_roles", ["subtract"], feed(Varying(1, 3), 2), feed(Varying(3, 1), 2)),
    each("scalar", ARITHMETIC, feed(N, 3), feed(span=POSITIVE)),
    each("scalars", ARITHMETIC, feed(), feed(span=POSITIVE)),
    each("constant_raises_the_rank", ["add", "multiply"], feed(W), constant([[[1.0]]], "float32")),
    each("float64", ARITHMETIC, feed(4, dtype="float64"), feed(4, dtype="float64", span=POSITIVE)),
    each("int32", ARITHMETIC, fed(DIVIDENDS, "int32"), fed(DIVISORS, "int32")),
    each("int64", ["add", "subtract", "maximum"], *[feed(4, dtype="int64", span=(2**53, 2**60))] * 2),
    each("non_finite", ARITHMETIC[:4], fed([1.0, -1.0, 0.0, inf, nan]), fed([0.0, 0.0, 0.0, inf, 1.0])),
    each("empty_batch", ["add", "multiply"], feed(EMPTY, 3), weight(3), only=PIR),
    each("division_int32", DIVISIONS, fed(DIVIDENDS, "int32"), fed(DIVISORS, "int32")),
    each("division_int64", DIVISIONS, fed(DIVIDENDS, "int64"), fed(DIVISORS, "int64")),
    each(
        "remainder_float", ["remainder"], fed([7.5, -7.5, 7.5, -7.5, 6.0]), fed([2.0, 2.0, -2.0, -2.0, -3.0])
    ),
    each("power", ["pow"], feed(N, 5, span=POSITIVE), feed(5)),
    each("power_of_negatives", ["pow"], fed([-2.0, -2.0, -2.0, 0.0]), fed([2.0, 3.0, 0.5, 0.0])),
    each("power_int64", ["pow"], feed(N, 4, dtype="int64"), feed(4, dtype="int64", span=(0, 5))),
    each("compare", COMPARISONS, fed([1.0, 2.0, 3.0, nan, inf]), fed([2.0, 2.0, 2.0, 2.0, inf])),
    each("compare_broadcast", COMPARISONS, feed(N, 6, dtype="int64", span=(0, 3)), constant([1], "int64")),
    each("compare_bool", COMPARISONS[:2], feed(N, 6, dtype="bool"), feed(6, dtype="bool")),
    each(
        "logical", ["logical_and", "logical_or", "multiply"], feed(N, 8, dtype="bool"), feed(8, dtype="bool")
    ),
    each(
        "logical_numbers",
        ["logical_and", "logical_or"],
        fed([0.0, 0.5, 0.0, -2.0]),
        fed([0.0, 0.0, 3.0, 1.0]),
    ),
    api("logical_not", lambda x: paddle.logical_not(x), feed(N, 8, dtype="bool")),
    api("logical_not_numbers", lambda x: paddle.logical_not(x), fed([0, 3, -1], "int32")),
    api("where", lambda c, x, y: paddle.where(c, x, y), feed(3, 4, dtype="bool"), feed(3, 4), feed(3, 4)),
    api("where_hides_nan", lambda x: paddle.where(x > 0, paddle.log(x), x), feed(9)),
    op(
        "where_int64",
        "where",
        Condition=feed(N, 4, dtype="bool"),
        X=feed(N, 4, dtype="int64"),
        Y=feed(N, 4, dtype="int64"),
    ),
    api("python_operators", lambda x: [(x + 1) * 3, 2 - x, x / 4, -x, x > 0.5], feed(N, 3)),
    api("chain", lambda x, y: F.sigmoid(x * y + x) * (y - 2) / (paddle.exp(x) + 1), feed(N, 37), feed(N, 37)),
    api("add_n", lambda x, y, w: paddle.add_n([x, y, w, x]), feed(2, 3), feed(2, 3), weight(2, 3)),
    op("sum_of_one", "sum", X=[feed(N, 3, dtype="int64")]),
    api("pow", lambda x: [paddle.pow(x, y) for y in (2, 3, 0.5, -1, 0, 1, 2.5)], feed(N, 3, span=POSITIVE)),
    api("pow_of_negatives", lambda x: [paddle.pow(x, y) for y in (2, 3, -2)], feed(N, 3, span=(-3, -1))),
    api("pow_int64", lambda x: paddle.pow(x, 3), feed(N, 3, dtype="int64")),
    op("pow_factor_tensor", "pow", X=feed(N, 3), factor=5.0, FactorTensor=constant([2.0], "float32")),
    api("scale", lambda x: paddle.scale(x, 1.5, -0.25), CUBE),
    api("scale_bias_first", lambda x: paddle.scale(x, 1.5, -0.25, bias_after_scale=False), CUBE),
    api("scale_by_weight", lambda x, a: paddle.scale(x, a, 1.0), feed(N, 3), weight(1)),
    api("scale_int64", lambda x: paddle.scale(x, 3, 2), feed(N, 3, dtype="int64", span=(2**53, 2**54))),
    api("scale_int32_by_fraction", lambda x: paddle.scale(x, 2.5, 1.5), feed(N, 5, dtype="int32")),
    api("scale_by_zero", lambda x: paddle.scale(x, 0.0, 1.0), fed([1.0, inf, nan])),
    api(
        "clip",
        lambda x: [paddle.clip(x, -0.5, 1), paddle.clip(x, min=0), paddle.clip(x, max=0.5)],
        feed(N, 9),
    ),
    api("clip_int64", lambda x: [paddle.clip(x, -2, 3), paddle.clip(x, min=0)], feed(N, 9, dtype="int64")),
    api(
        "clip_by_weights",
        lambda x, a, b: paddle.clip(x, a, b),
        CUBE,
        weight(1, span=(-1, 0)),
        weight(1, span=(0, 1)),
    ),
    casts("float32", feed(N, 6, span=(-9, 9)), ["float64", "int64", "int32", "int16", "int8", "bool"]),
    casts("float64", feed(N, 6, dtype="float64", span=(0, 200)), ["float32", "uint8"]),
    casts("to_bool", fed([0.0, -0.0, 0.25, nan]), ["bool"]),
    casts(
        "int64",
        fed([0, -1, 300, 2**31 + 5, 2**53 + 1], "int64"),
        ["int32", "uint8", "float32", "float64", "bool"],
    ),
    casts("uint8", fed([0, 127, 128, 255], "uint8"), ["float32", "int32", "int8"]),
    casts("bool", feed(N, 4, dtype="bool"), ["float32", "int64"]),
    api("cast_there_and_back", lambda x: x.astype("int32").astype("float32"), feed(N, 6, span=(-9, 9))),
    op("cast_to_itself", "cast", X=CUBE, in_dtype=DTYPE_CODES["float32"], out_dtype=DTYPE_CODES["float32"]),
    op("increment", "increment", X=feed(1), step=2.5),
    op("increment_int64", "increment", X=feed(1, dtype="int64")),
    op("axis_0", "elementwise_mul", X=CUBE, Y=feed(N), axis=0),
    op("axis_1", "elementwise_add", X=feed(N, 3, 2, W), Y=weight(3), axis=1),
    op("axis_1_matrix", "elementwise_sub", X=feed(N, 3, 4, 2), Y=weight(3, 4), axis=1),
    op("axis_on_the_left", "elementwise_sub", X=weight(3), Y=CUBE, axis=1),
    op("axis_with_trailing_one", "elementwise_div", X=CUBE, Y=weight(3, 1, span=POSITIVE), axis=1),
    op("axis_with_equal_ranks", "elementwise_max", X=CUBE, Y=feed(N, 1, 4), axis=0),
    op("axis_gate", "elementwise_mul", X=feed(N, 3, 2, 2), Y=feed(N, 3), axis=0),
    op("axis_min", "elementwise_min", X=CUBE, Y=weight(3), axis=1),
    op("axis_pow", "elementwise_pow", X=feed(N, 3, 2, span=POSITIVE), Y=weight(3), axis=1),
]

REFUSALS = [
    refused("shapes", "elementwise_add", ["4", "5"], X=CUBE, Y=weight(5)),
    refused("unknown_shapes", "elementwise_mul", ["2", "6"], X=feed(N, 3), Y=feed(W, 3)),
    refused("axis", "elementwise_add", "axis", X=CUBE, Y=weight(3), axis=5),
    refused("mixed_dtypes", "elementwise_add", "int64", X=CUBE, Y=weight(4, dtype="int64")),
    refused("division_by_zero", "elementwise_floordiv", "zero", X=fed([1], "int32"), Y=fed([0], "int32")),
    refused("remainder_by_zero", "elementwise_mod", "zero", X=fed([1], "int64"), Y=fed([0], "int64")),
    refused("sum_shapes", "sum", [], X=[feed(N, 3), feed(N, 4)]),
    refused(
        "cast_to_no_dtype",
        "cast",
        "99",
        error=NotImplementedError,
        X=CUBE,
        in_dtype=DTYPE_CODES["float32"],
        out_dtype=99,
    ),
    refused("clip_crossed_bounds", "clip", ["min", "max"], X=CUBE, min=1.0, max=-1.0),
    refused("where_numbers", "where", "bool", Condition=CUBE, X=CUBE, Y=CUBE),
]
