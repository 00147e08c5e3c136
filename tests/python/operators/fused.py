"""The fused operators that Paddle's CPU runs. test_fused_transformers.py has those that only its GPU does."""

from operators.rows import (
    PIR,
    POSITIVE,
    H,
    N,
    W,
    api,
    feed,
    generator,
    op,
    paddle,
    raw,
    refused,
    unconvertible,
    weight,
)


def onednn(name, op_type, **arguments):
    """PIR keeps these in a dialect of their own."""
    return unconvertible(op(name, op_type, use_mkldnn=True, **arguments))


def pir(name, op_type, *operands, attributes=()):
    return api(name, lambda *xs: getattr(paddle._C_ops, op_type)(*xs, *attributes), *operands, only=PIR)


def repeated(p, x, *parameters):
    outputs = {"ReluOut": [p.var() for _ in parameters[2::2]], "Out": p.var()}
    layers = {"W": list(parameters[::2]), "Bias": list(parameters[1::2])}
    return p.op("fusion_repeated_fc_relu", X=x, out=outputs, **layers)[1]


SQUARES = ("SquaredX", "SquaredY", "SquaredXY")
ELEMENTWISE = [f"fused_elementwise_{each}" for each in ("add", "sub", "mul", "div")]
POST_OPERATIONS = [
    {"fuse_activation": "relu"},
    {"fuse_activation": "hard_sigmoid", "fuse_alpha": 0.2, "fuse_beta": 0.5},
    {"fuse_activation": "leaky_relu", "fuse_alpha": 0.1, "fused_output_scale": 0.5},
]


def drawn(index):
    random = generator("fused", index)
    a, b, c, d = random.randint(1, 6, 4).tolist()
    post, flip = POST_OPERATIONS[index], bool(random.randint(2))
    x, name = feed(a, b, c), f"drawn_{index}"
    return [
        op(f"{name}_fc", "fc", Input=x, W=weight(b * c, d), Bias=weight(d), activation_type="relu" * flip),
        onednn(
            f"{name}_matmul",
            "fused_matmul",
            X=x,
            Y=weight(*[c, d][:: -1 if flip else 1]),
            trans_y=flip,
            **post,
        ),
        *[onednn(f"{name}_{each}", each, X=x, Y=feed(c, span=POSITIVE), **post) for each in ELEMENTWISE],
        onednn(f"{name}_transpose", "fused_transpose", X=x, axis=random.permutation(3).tolist()),
        onednn(
            f"{name}_softplus", "fused_softplus", X=x, beta=random.uniform(0.5, 2), fuse_activation="tanh"
        ),
        op(
            f"{name}_squares",
            "fusion_squared_mat_sub",
            unused=SQUARES,
            X=feed(a, b),
            Y=weight(b, c),
            scalar=0.5,
        ),
        raw(f"{name}_repeated", repeated, feed(a, b), weight(b, c), weight(1, c), weight(c, d), weight(1, d)),
    ]


ROWS = [
    op("fc", "fc", Input=feed(N, H, 4), W=weight(4, 19), Bias=weight(1, 19), in_num_col_dims=2),
    op("fc_without_bias", "fc", Input=feed(N, 2, 3), W=weight(6, 2)),
    op("fc_padded", "fc", Input=feed(N, 3), W=weight(7, 9), Bias=weight(5), padding_weights=True),
    onednn("fc_onednn", "fc", Input=feed(N, 3), W=weight(3, 4), Bias=weight(4), **POST_OPERATIONS[2]),
    onednn("fc_reshaped", "fc", Input=feed(N, 3), W=weight(3, 4), fused_reshape2_shape=[-1, 2, 2]),
    pir("pir_fc", "fc", feed(N, H, 4), weight(4, 3), weight(3), attributes=(2, "relu", False)),
    onednn("matmul_residual", "fused_matmul", X=feed(N, 3, 4), Y=weight(4, 2), ResidualData=feed(N, 3, 2)),
    onednn(
        "matmul_split_heads",
        "fused_matmul",
        X=feed(N, H, 6),
        Y=feed(N, W, 6),
        trans_y=True,
        matmul_alpha=0.5,
        **{f"fused_reshape_{each}": [0, 0, 2, 3] for each in "XY"},
        **{f"fused_transpose_{each}": [0, 2, 1, 3] for each in "XY"},
    ),
    onednn(
        "matmul_merge_heads",
        "fused_matmul",
        X=feed(N, 2, H, 4),
        Y=feed(N, 2, 4, 3),
        fused_transpose_Out=[0, 2, 1, 3],
        fused_reshape_Out=[0, 0, 6],
    ),
    onednn("add_channels", ELEMENTWISE[0], X=feed(N, 3, H), Y=weight(3), axis=1, fuse_activation="relu"),
    onednn("mul_unsqueezed", ELEMENTWISE[2], X=feed(N, 3), Y=feed(N, 3), fused_unsqueeze2_axes=[1, 3]),
    onednn(
        "transpose_squeezed", "fused_transpose", X=feed(N, 3, 1, W), axis=[0, 2, 1], fused_squeeze2_axes=[2]
    ),
    onednn("transpose_unsqueezed", "fused_transpose", X=feed(N, 3), axis=[1, 0], fused_unsqueeze2_axes=[1]),
    onednn(
        "transpose_reshaped",
        "fused_transpose",
        X=feed(N, 3, 4),
        axis=[0, 2, 1],
        fused_reshape2_shape=[-1, 12],
    ),
    op("squares", "fusion_squared_mat_sub", out=("Out", *SQUARES), X=feed(N, 3), Y=weight(3, 4)),
    raw("repeated", repeated, feed(N, 3), *[weight(*shape) for shape in [(3, 3), (1, 3)] * 3]),
    *[row for index in range(3) for row in drawn(index)],
]

REFUSALS = [
    refused("fc_sizes", "fc", ["6", "5"], Input=feed(N, 2, 3), W=weight(5, 2)),
    refused(
        "fc_activation",
        "fc",
        "odd",
        NotImplementedError,
        Input=feed(N, 3),
        W=weight(3, 2),
        activation_type="odd",
    ),
    refused(
        "integer_kernel", "fused_matmul", "Scale_x", NotImplementedError, X=feed(2), Y=feed(2), Scale_x=64.0
    ),
    refused("order", "fused_transpose", "0,0", X=feed(N, 3), axis=[0, 0]),
    refused(
        "biases", "fusion_repeated_fc_relu", "biases", X=feed(N, 3), W=[weight(3, 3)] * 2, Bias=weight(3)
    ),
]
