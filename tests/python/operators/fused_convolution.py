"""Convolutions as Paddle's oneDNN and cuDNN passes leave them.

Paddle 2.6 runs `fused_conv2d` and `fused_conv3d` itself. For the other spellings, which it ignores or cannot
run on a CPU, it records the operators that they stand for.
"""

from dataclasses import replace

from operators.rows import N, Varying, feed, generator, op, raw, refused, unconvertible, weight

IMAGE = feed(N, 3, 3, Varying(3, 4))
FILTER = weight(4, 3, 2, 2, span=(-1, 1))
RESIDUAL = feed(N, 4, 2, Varying(2, 3))


def fused(name, activation="", **arguments):
    slots = {"Input": IMAGE, "Filter": FILTER, "Bias": weight(4)}
    return op(name, "fused_conv2d", out="Output", fuse_activation=activation, **slots | arguments)


def unfused(name, op_type, plain_type, follower, *, residual=False, filters=FILTER, then=None, **attributes):
    """`follower` is the operator that must follow, with the attributes `then`."""
    slots = {"Input": IMAGE, "Filter": filters, "Bias": weight(4)} | (
        {"ResidualData": RESIDUAL} if residual else {}
    )

    def formula(p, x, filters, bias, *residuals):
        y = p.op(plain_type, out="Output", Input=x, Filter=filters)
        y = p.op("elementwise_add", X=y, Y=bias, axis=1)
        for addend in residuals:
            y = p.op("elementwise_add", X=y, Y=addend)
        return p.op(follower, X=y, **(then or {})) if follower else y

    row = op(name, op_type, out="Output", **slots, **attributes)
    return replace(row, stand_in=raw(name, formula, *slots.values()), needs_accelerator=True)


def split(p, x, filters):
    outputs = {"Output": p.var(), "Outputs": [p.var(), p.var()]}
    return p.op("conv2d_fusion", Input=x, Filter=filters, split_channels=[1, 3], out=outputs)[1]


def split_formula(p, x, filters):
    y = p.op("relu", X=p.op("conv2d", out="Output", Input=x, Filter=filters))
    return p.op("split", X=y, sections=[1, 3], axis=1, out={"Out": [p.var(), p.var()]})


def drawn(seed):
    random = generator("fused_convolution", seed)
    size, strides, paddings = (random.randint(low, low + 2, 2).tolist() for low in (2, 1, 0))
    activation = str(random.choice(["relu", "tanh", "sigmoid"]))
    return fused(f"drawn_{seed}", activation, Filter=weight(4, 3, *size), strides=strides, paddings=paddings)


ONLY_IN_PROGRAM_DESC = [
    fused("bias"),
    *(fused(name, name) for name in ["relu", "sigmoid", "tanh", "abs", "mish", "gelu_erf", "gelu_tanh"]),
    fused("leaky_relu", "leaky_relu", fuse_alpha=0.25),
    fused("relu6", "relu6", fuse_beta=6.0, Bias=weight(4, span=(2, 8))),
    fused("clip", "clip", fuse_alpha=-0.5, fuse_beta=1.5),
    fused("swish", "swish", fuse_alpha=1.5),
    fused("hard_sigmoid", "hard_sigmoid", fuse_alpha=0.25, fuse_beta=0.5),
    fused("hard_swish", "hard_swish", fuse_alpha=1 / 6, fuse_beta=0.5),
    op(
        "volume",
        "fused_conv3d",
        out="Output",
        Input=feed(N, 2, 3, 2, 2),
        Filter=weight(2, 2, 2, 1, 2),
        Bias=weight(2),
        strides=[1, 1, 1],
        paddings=[0, 0, 0],
        dilations=[1, 1, 1],
        data_format="NCDHW",
        fuse_activation="relu",
    ),
    *(drawn(seed) for seed in range(3)),
    unfused(
        "residual",
        "fused_conv2d",
        "conv2d",
        "relu",
        residual=True,
        fuse_residual_connection=True,
        fuse_activation="relu",
    ),
    unfused("conv2d_bias", "conv2d", "conv2d", None),
    unfused("conv2d_activation", "conv2d", "conv2d", "relu", fuse_activation="relu"),
    unfused(
        "conv2d_residual",
        "conv2d",
        "conv2d",
        "relu",
        residual=True,
        fuse_residual_connection=True,
        fuse_relu=True,
    ),
    unfused(
        "conv2d_brelu",
        "conv2d",
        "conv2d",
        "clip",
        then={"min": 0.0, "max": 2.0},
        fuse_brelu=True,
        fuse_brelu_threshold=2.0,
    ),
    unfused(
        "conv2d_old_relu6",
        "conv2d",
        "conv2d",
        "clip",
        then={"min": 0.0, "max": 2.0},
        fuse_activation="relu6",
        fuse_alpha=2.0,
    ),
    unfused(
        "transpose",
        "conv2d_transpose",
        "conv2d_transpose",
        "relu",
        filters=weight(3, 4, 2, 2),
        fuse_activation="relu",
    ),
    unfused("cudnn", "conv2d_fusion", "conv2d", "relu", residual=True),
    replace(
        raw("cudnn_split", split, IMAGE, FILTER), stand_in=raw("cudnn_split", split_formula, IMAGE, FILTER)
    ),
]

ROWS = [
    *map(unconvertible, ONLY_IN_PROGRAM_DESC),
    unfused("transpose_bias", "conv2d_transpose_bias", "conv2d_transpose", None, filters=weight(3, 4, 1, 2)),
    unfused("cudnn_swish", "fused_conv2d_add_act", "conv2d", "silu", activation="swish"),
]


def bad(name, mentions, error=ValueError, **arguments):
    return refused(
        name, "conv2d", mentions, error=error, out="Output", Input=IMAGE, Filter=FILTER, **arguments
    )


REFUSALS = [
    bad("activation", "softsign", NotImplementedError, fuse_activation="softsign"),
    bad("bias", ["4", "3"], Bias=weight(3)),
    bad("no_residual", "ResidualData", fuse_residual_connection=True),
    bad("residual_shape", "residual", ResidualData=feed(N, 4, 1, 1), fuse_residual_connection=True),
]
