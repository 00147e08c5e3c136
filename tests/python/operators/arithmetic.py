"""Operators between tensors, beyond the common ones of elementwise.py."""

from math import inf, nan

from operators.drawn import drawn
from operators.elementwise import COMPARISONS, each
from operators.rows import (
    EMPTY,
    PIR,
    F,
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
    refused,
    unconvertible,
    weight,
)

BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
CHOICES = ["fmax", "fmin", "heaviside"]
SHIFTED, COUNTS = [-128, -77, -1, 0, 5, 127], [[-1], [0], [1], [3], [7], [8], [33], [70]]
NEAR = fed([1.0, 1.0, 0.0, nan, nan, inf, inf]), fed([1.000001, 1.001, 1e-9, nan, 1.0, inf, 1.0])


def shifts(dtype, values=SHIFTED, counts=COUNTS):
    def build(x, n):
        return [
            f(x, n, how)
            for f in (paddle.bitwise_left_shift, paddle.bitwise_right_shift)
            for how in (True, False)
        ]

    return unconvertible(api(f"shifts_{dtype}", build, fed(values, dtype), fed(counts, dtype), only=PIR))


def broadcasting(draw):
    shape, dtype = draw.shape(), draw.choice(["int32", "int64"])
    other, tolerance = draw.narrowed(shape), draw.real(0.25, 1)

    def on_floats(x, y, w):
        near = [f(x, x + y, tolerance, 0.25) for f in (paddle.isclose, paddle.allclose)]
        return [
            *(getattr(paddle, f)(x, y) for f in CHOICES),
            paddle.atan2(x, x + y),
            paddle.lerp(x, y, w),
            *near,
        ]

    def on_integers(x, y):
        names = [*BITWISE, *CHOICES, "logical_xor"]
        return [
            *(getattr(paddle, f)(x, y) for f in names),
            paddle.bitwise_not(x),
            paddle.equal_all(x, x + y * 0),
        ]

    return [
        api(draw.name, on_floats, feed(*shape), feed(*other), feed(*draw.narrowed(shape))),
        api(f"{draw.name}_integers", on_integers, feed(*shape, dtype=dtype), feed(*other, dtype=dtype)),
        unconvertible(each(f"{draw.name}_copysign", ["copysign"], feed(*shape), feed(*other), only=PIR)),
    ]


def products(draw):
    vectors, rows = draw.shape(0, 2), draw.shape(2, 3)
    axis = draw.integer(0, len(vectors) + 1)
    vectors.insert(axis, 3)
    return [
        each(f"{draw.name}_kron", ["kron"], feed(*draw.shape(1, 2)), feed(*draw.shape(1, 2))),
        api(f"{draw.name}_cross", lambda x, y: paddle.cross(x, y, axis), feed(*vectors), feed(*vectors)),
        unconvertible(op(f"{draw.name}_minus", "minus", X=feed(*rows), Y=feed(*rows))),
    ]


ROWS = [
    *drawn(broadcasting),
    *drawn(products),
    each("nan_is_ignored", CHOICES[:2], fed([nan, 1.0, nan, -inf]), fed([2.0, nan, nan, 3.0])),
    beyond_paddle2(each("nan_is_kept", ["maximum", "minimum"], fed([nan, 1.0, nan]), fed([2.0, nan, nan]))),
    each("heaviside_at_zero", ["heaviside"], fed([-1.0, 0.0, -0.0, 2.0]), fed([0.5])),
    each("atan2_quadrants", ["atan2"], fed([0.0, 1.0, -1.0, 0.0, inf]), fed([-1.0, 0.0, -1.0, 0.0, inf])),
    # Paddle's float64 result has only the digits of a float32.
    api(
        "atan2_integers", lambda y, x: paddle.atan2(y, x).astype("float32"), *[feed(N, 3, dtype="int32")] * 2
    ),
    unconvertible(
        each("copysign_zeros", ["copysign"], fed([2.0, -3.0, 4.0]), fed([-0.0, 0.0, -inf]), only=PIR)
    ),
    each(
        "floor_divide_float",
        ["floor_divide"],
        fed([1.0, -7.5, 6.0], "float64"),
        fed([0.1, 2, -2], "float64"),
        only=PIR,
    ),
    each(
        "power_corners",
        ["pow"],
        fed([[0.0], [-2.0], [1.0], [inf], [nan], [1e20]]),
        fed([0.0, 3.0, -2.0, 0.75]),
    ),
    each("bitwise_bool", [*BITWISE, "logical_xor"], feed(N, 8, dtype="bool"), feed(8, dtype="bool")),
    *(each(f"bitwise_{t}", BITWISE, feed(N, 4, dtype=t), feed(4, dtype=t)) for t in ("uint8", "int16")),
    api(
        "bitwise_not",
        lambda *x: list(map(paddle.bitwise_not, x)),
        feed(5, dtype="bool"),
        feed(5, dtype="uint8"),
    ),
    *(shifts(dtype) for dtype in ("int8", "int32", "int64")),
    shifts("uint8", [0, 77, 255], COUNTS[1:]),
    each("equal_all_by_shape", ["equal_all"], feed(N, 3, span=(1, 1)), feed(Varying(2, 3), 3, span=(1, 1))),
    each("equal_all_by_rank", ["equal_all"], fed([[1.0]]), fed([1.0])),
    each("equal_all_by_value", ["equal_all"], fed([1, 2], "int64"), fed(Varying([1, 2], [1, 3]), "int64")),
    api(
        "close",
        lambda x, y: [paddle.isclose(x, y), paddle.isclose(x, y, equal_nan=True), paddle.allclose(x, y)],
        *NEAR,
    ),
    op("close_by_tensors", "isclose", Input=NEAR[0], Other=NEAR[1], Rtol=constant([0.01], "float64")),
    api("lerp_by_number", lambda x, y: paddle.lerp(x, y, 0.25), feed(N, 3), weight(3)),
    each("cross_finds_its_axis", ["cross"], feed(2, 3, W), feed(2, 3, W)),
    each("kron_integers", ["kron"], feed(2, 1, 2, dtype="int64"), feed(N, dtype="int64")),
    each("empty_batch", [*CHOICES, "logical_xor"], feed(EMPTY, 3), feed(3), only=PIR),
    each("long_masks", COMPARISONS, feed(N, 3, 400, dtype="int32"), feed(3, 1, dtype="int32")),
    api(
        "mask", lambda x, k: F.softmax(paddle.where(k > 0, x, x - 1e4)), feed(N, W), feed(N, W, dtype="int64")
    ),
]

REFUSALS = [
    refused("bits_of_floats", "bitwise_and", "float32", X=feed(N, 3), Y=feed(3)),
    refused("tolerance", "isclose", ["rtol", "loose"], Input=feed(N), Other=feed(N), rtol="loose"),
    refused("cross_of_pairs", "cross", ["2", "3"], X=feed(N, 2), Y=feed(N, 2), dim=1),
    refused("cross_without_triples", "cross", "size 3", X=feed(N, 4), Y=feed(N, 4)),
]
