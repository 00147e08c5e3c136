from operators.rows import (
    EMPTY,
    PIR,
    H,
    N,
    W,
    api,
    beyond_paddle2,
    fed,
    feed,
    generator,
    op,
    paddle,
    refused,
    weight,
)


def z(*shape, dtype="complex64"):
    return feed(*shape, dtype=dtype)


def call(name, function, *operands, only=None, **options):
    return api(name, lambda *values: getattr(paddle, function)(*values, **options), *operands, only=only)


def drawn(index):
    random = generator("complex", index)
    shape = random.randint(1, 5, random.randint(1, 4)).tolist()
    other = [size if random.rand() < 0.6 else 1 for size in shape[random.randint(len(shape)) :]]
    dtype, real = [("complex64", "float32"), ("complex128", "float64")][index % 2]
    x, y = z(*shape, dtype=dtype), z(*other, dtype=dtype)
    axis = int(random.randint(len(shape)))
    return [
        api(f"drawn_{index}_parts", lambda x: [getattr(paddle, each)(x) for each in PARTS], x),
        api(f"drawn_{index}_arithmetic", lambda x, y: [x + y, x - y, x * y, x / (y + 3), x.sum(axis)], x, y),
        call(f"drawn_{index}_complex", "complex", feed(*shape, dtype=real), feed(*other, dtype=real)),
        call(f"drawn_{index}_as_complex", "as_complex", feed(*shape, 2, dtype=real)),
    ]


PARTS = ["real", "imag", "conj", "angle", "abs", "as_real"]
EXTREMES = fed([0, -1, 1j, -2j, 3e30 + 4e30j, 3e-30 - 4e-30j], "complex64")

ROWS = [
    *[call(each, each, z(N, W)) for each in PARTS],
    *[call(f"{each}_0d", each, z()) for each in PARTS],
    *[call(f"{each}_extremes", each, EXTREMES) for each in ("abs", "angle")],
    call("real_conj", "conj", feed(N, 3)),
    call("real_angle", "angle", feed(N, 3)),
    call("complex", "complex", feed(N, 1, W), weight(3, 1)),
    call("as_complex", "as_complex", feed(N, H, 2)),
    call("empty", "conj", z(EMPTY, 3), only=PIR),
    api("arithmetic", lambda x, y: [x + y, x - y, x * y, x / (y + 3)], z(N, W), z(W)),
    op("weight", "elementwise_mul", X=z(N, 3), Y=weight(3, dtype="complex64")),
    beyond_paddle2(
        api("large_quotient", lambda x: x / x.conj(), fed([3e30 + 4e30j, 3e-30 - 4e-30j], "complex64"))
    ),
    api("with_real", lambda x, y: [x * y, y - x], z(N, 3), feed(3)),
    api("with_float64", lambda x, y: x + y, z(N, 3), feed(3, dtype="float64")),
    op("with_complex128", "elementwise_mul", X=z(N, 3), Y=z(3, dtype="complex128")),
    call("scale", "scale", z(N, 3), scale=1.5, bias=-2.0),
    call("exp", "exp", z(N, W)),
    beyond_paddle2(api("log_and_sqrt", lambda x: [x.log(), x.sqrt()], z(N, W))),
    beyond_paddle2(
        api(
            "equal",
            lambda x, y: [x == y, x != y],
            fed([1j, 1, 2 + 1j], "complex64"),
            fed([1j, 1j, 2], "complex64"),
        )
    ),
    call("matmul", "matmul", z(N, H, 3), z(3, 4)),
    call("matmul_transposed", "matmul", z(N, 3, 2), z(4, 3), transpose_x=True, transpose_y=True),
    call("sum", "sum", z(N, H, 3), axis=[0, 2]),
    call("mean", "mean", z(N, H), axis=1, keepdim=True, only=PIR),
    api("casts_from", lambda x: [x.astype(each) for each in ("complex128", "float32", "int32")], z(N, 3)),
    api(
        "casts_to",
        lambda x, y: [x.astype("complex128"), y.astype("complex64")],
        feed(N),
        feed(3, dtype="int64"),
    ),
    api("full", lambda x: x + paddle.ones([3], "complex64"), z(N, 3), only=PIR),
    api(
        "moved", lambda x: paddle.concat([x, x[:, 1:3]], 1).transpose([1, 0]).reshape([-1]), z(N, 4), only=PIR
    ),
    api("moved_complex128", lambda x: x.transpose([1, 0]).unsqueeze(0), z(N, 4, dtype="complex128")),
    *[row for index in range(4) for row in drawn(index)],
]

REFUSALS = [
    refused("no_pairs", "as_complex", "3", X=feed(N, 3)),
    refused("integer_pairs", "as_complex", "int32", X=feed(N, 2, dtype="int32")),
    refused("not_complex", "as_real", "float32", X=feed(N, 2)),
    refused("mixed_parts", "complex", "float64", X=feed(N), Y=feed(N, dtype="float64")),
    refused("order", "less_than", "complex64", NotImplementedError, X=z(N), Y=z(N)),
    refused("largest", "reduce_max", "complex64", NotImplementedError, X=z(N)),
]
