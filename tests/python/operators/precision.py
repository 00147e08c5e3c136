"""Promotion, and what Paddle's CPU can do in float16 and bfloat16. test_halves.py has the rest.

Paddle 2's CPU truncates to both formats, where Paddle 3's rounds.
"""

from dataclasses import replace

from operators.rows import PIR, F, N, W, api, beyond_paddle2, fed, feed, op, paddle, raw, refused, weight
from programs import DTYPE_CODES


def promoted(op_type, x, y, dtype):
    """Paddle 3 promotes as it exports, and Paddle 2 runs only what is cast already; `dtype` is 3's choice."""

    def with_casts(p, *operands):
        x, y = (
            p.op("cast", X=each, in_dtype=DTYPE_CODES[each.dtype], out_dtype=DTYPE_CODES[dtype])
            for each in operands
        )
        return p.op(op_type, X=x, Y=y)

    name = "_".join([op_type, *(f"{each.dtype}_{len(each.shape)}d" for each in (x, y))])
    function = {"elementwise_add": "add", "elementwise_mul": "multiply", "less_than": "less_than"}[op_type]
    return [
        replace(op(name, op_type, X=x, Y=y), stand_in=raw(name, with_casts, x, y)),
        api(f"exported_{name}", lambda x, y: getattr(paddle, function)(x, y), x, y, only=PIR),
    ]


def vector(dtype):
    return feed(3, dtype=dtype)


def number(dtype):
    return feed(dtype=dtype)


def in_bfloat16(name, function, *operands):
    return beyond_paddle2(api(name, lambda *xs: function(*(x.astype("bfloat16") for x in xs)), *operands))


def half(*shape):
    return feed(*shape, dtype="float16")


EDGES = fed([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 65519, 65520, 2**-25, 3 * 2**-25, -1e30])

ROWS = [
    *promoted("elementwise_add", vector("float32"), vector("float64"), "float64"),
    *promoted("elementwise_mul", vector("float32"), vector("float16"), "float32"),
    *promoted("less_than", vector("float64"), vector("float16"), "float64"),
    *promoted("elementwise_add", vector("float32"), number("float64"), "float32"),
    *promoted("elementwise_add", number("float32"), number("float64"), "float64"),
    *promoted("elementwise_mul", vector("int64"), number("float32"), "float32"),
    *promoted("elementwise_mul", number("int64"), vector("int32"), "int32"),
    *promoted("elementwise_add", vector("float32"), number("int64"), "float32"),
    *promoted("elementwise_add", vector("int32"), vector("complex64"), "complex64"),
    *promoted("elementwise_mul", vector("complex64"), number("float64"), "complex128"),
    beyond_paddle2(api("to_float16", lambda x: x.astype("float16"), EDGES)),
    api("from_float16", lambda x: [x.astype(each) for each in ("float32", "float64", "int32")], half(N, W)),
    beyond_paddle2(api("float16_scale", lambda x: paddle.scale(x, 3.0), half(N, W))),
    api("float16_less", lambda x, y: x < y, half(N, W), half(W)),
    api("float16_ones", lambda x: paddle.ones_like(x), half(N, W)),
    api(
        "float16_moved",
        lambda x, w: paddle.concat([x, w]).transpose([1, 0]),
        half(N, 3),
        weight(2, 3, dtype="float16"),
    ),
    in_bfloat16("to_bfloat16", lambda x: x, EDGES),
    in_bfloat16("bfloat16_arithmetic", lambda x, y: F.relu(x * y + y), feed(N, W), feed(W)),
    in_bfloat16("bfloat16_with_float16", lambda x, y: x + y.astype("float16"), feed(N, W), feed(W)),
]

REFUSALS = [
    refused("two_integers", "elementwise_add", ["int32", "int64"], X=vector("int32"), Y=vector("int64")),
    refused("two_kinds", "less_than", ["float16", "int64"], X=vector("float16"), Y=vector("int64")),
]
