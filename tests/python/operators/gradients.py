"""Each row is differentiated by all its floating-point feeds, so filters and the like are fed here."""

from operators.control import TRIPS, repeat
from operators.rows import (
    PDMODEL,
    PIR,
    POSITIVE,
    F,
    N,
    Varying,
    constant,
    fed,
    feed,
    grad,
    paddle,
    refused,
    weight,
)
from operators.softmax import labels

H, W = Varying(4, 5), Varying(5, 3)
IMAGE = feed(N, 2, H, W)
CUBE = feed(N, 3, 2)
ROW = feed(N, 4)


def conv(name, *operands, **options):
    return grad(f"conv2d_{name}", lambda *x: F.conv2d(*x, **options), *operands)


def conv_transpose(name, *operands, **options):
    return grad(f"conv2d_transpose_{name}", lambda *x: F.conv2d_transpose(*x, **options), *operands)


def statistics(channels):
    return weight(channels), weight(channels, span=POSITIVE), feed(channels), feed(channels)


def batch_norm(name, x, **options):
    return grad(f"batch_norm_{name}", lambda *x: F.batch_norm(*x, **options), x, *statistics(2))


def dropout(name, p, **options):
    return grad(f"dropout_{name}", lambda x: F.dropout(x, p, **options), feed(N, 9))


def entropy(name, logits, labels, **options):
    return grad(f"entropy_{name}", lambda x, y: F.softmax_with_cross_entropy(x, y, **options), logits, labels)


def unary(module, name, span=(-4, 4)):
    return grad(name, lambda x: getattr(module, name)(x), feed(N, 5, span=span))


def binary(name, x, y):
    return grad(name, lambda x, y: getattr(paddle, name)(x, y), x, y)


def matmul(name, x, y, **options):
    return grad(f"matmul_{name}", lambda x, y: paddle.matmul(x, y, **options), x, y)


def classifier(x, filters, mean, variance, scale, bias, dense, label):
    x = F.relu(
        F.batch_norm(F.conv2d(x, filters, stride=2, padding=1), mean, variance, scale, bias, training=True)
    )
    logits = paddle.matmul(paddle.reshape(F.dropout(x, 0.25), [0, 8]), dense)
    return paddle.mean(F.softmax_with_cross_entropy(logits, label))


def recurrent_classifier(count, x, cell, label):
    (state,) = repeat(count, lambda h: [paddle.tanh(paddle.matmul(h, cell) + x)], x * 0.5)
    return F.softmax_with_cross_entropy(state, label)


ROWS = [
    conv("plain", IMAGE, feed(2, 2, 3, 3), feed(2)),
    conv("strided", IMAGE, feed(1, 2, 2, 3), stride=[3, 2], padding=[0, 1, 2, 0]),
    conv("dilated", IMAGE, feed(1, 2, 2, 2), dilation=2, padding=1, stride=2),
    conv("same", IMAGE, feed(1, 2, 3, 2), stride=2, padding="SAME"),
    grad(
        "conv3d",
        lambda *x: F.conv3d(*x, stride=[2, 1, 1], padding=1),
        feed(N, 2, 3, 1, 2),
        feed(1, 2, 3, 2, 2),
    ),
    grad(
        "conv3d_transpose",
        lambda *x: F.conv3d_transpose(*x, stride=2),
        feed(N, 2, 2, 1, 2),
        feed(2, 1, 3, 1, 2),
    ),
    grad("unfold", lambda x: F.unfold(x, 2, paddings=1), feed(N, 2, 2, 3)),
    grad("instance_norm", lambda x, a, b: F.instance_norm(x, weight=a, bias=b), IMAGE, feed(2), feed(2)),
    conv("groups", feed(N, 4, 3, 3), feed(2, 2, 2, 2), groups=2),
    conv("depthwise", IMAGE, feed(2, 1, 3, 3), stride=2, padding=1, groups=2),
    conv("nhwc", feed(N, H, W, 2), feed(1, 2, 2, 2), stride=2, data_format="NHWC"),
    conv_transpose("strided", feed(N, 2, 2, 2), feed(2, 1, 3, 3), stride=2, padding=1, output_padding=1),
    conv_transpose("groups", feed(N, 2, 2, 2), feed(2, 2, 2, 2), groups=2),
    batch_norm("training", IMAGE, training=True),
    batch_norm("training_rank_2", feed(H, 2), training=True, data_format="NC"),
    batch_norm("training_rank_3", feed(N, 2, W), training=True, data_format="NCL", epsilon=9e-4),
    batch_norm("training_nhwc", feed(N, 2, W, 2), training=True, data_format="NHWC"),
    batch_norm("global_statistics", feed(N, 2, 2, W), training=True, use_global_stats=True),
    batch_norm("inference", feed(N, 2, 2, W)),
    grad("layer_norm", lambda x, a, b: F.layer_norm(x, [4], a, b), feed(N, 2, 4), feed(4), feed(4)),
    dropout("upscaled", 0.25),
    dropout("downscaled", 0.5, mode="downscale_in_infer"),
    dropout("everything", 1.0),
    dropout("inference_upscaled", 0.25, training=False),
    dropout("inference_downscaled", 0.25, training=False, mode="downscale_in_infer"),
    grad("reshape", lambda x: paddle.reshape(x, [0, -1]), CUBE),
    grad("reshape_by_dims", lambda x: paddle.reshape(x, [-1, paddle.shape(x)[0]]), CUBE),
    entropy("hard", ROW, labels(N, 1, classes=4)),
    entropy("axis", feed(N, 3, W), labels(N, 1, W, classes=3), axis=1),
    entropy("ignored", feed(N, H, 3), labels(N, H, 1, classes=3), ignore_index=1),
    entropy("ignored_by_default", feed(3, 4), fed([[2], [-100], [0]], "int64")),
    # Paddle's gradient takes soft labels to be constants that sum to one.
    entropy("soft", feed(2, 3), constant([[0.5, 0.25, 0.25], [0, 0.125, 0.875]], "float32"), soft_label=True),
    entropy("soft_axis", feed(2, 2), constant([[0.25, 1], [0.75, 0]], "float32"), soft_label=True, axis=0),
    grad("while_carried", lambda n, x: repeat(n, lambda y: [paddle.tanh(y) * 1.5], x * 2), TRIPS, ROW),
    grad(
        "while_captured",
        lambda n, x, w: repeat(n, lambda y: [y * w + x], x * 2),
        TRIPS,
        ROW,
        feed(4),
        eager=PDMODEL,
    ),
    grad(
        "while_two_states",
        lambda n, a, b: repeat(n, lambda a, b: [paddle.tanh(a * b), a + b], a * 1.5, b * 0.5),
        TRIPS,
        ROW,
        ROW,
    ),
    grad(
        "while_nested",
        lambda n, x: repeat(n, lambda y: repeat(n, lambda z: [paddle.tanh(z * x)], y + 1), x * 2),
        TRIPS,
        ROW,
        eager=(PDMODEL, PIR),
    ),
    grad(
        "classifier",
        classifier,
        feed(H, 1, 4, 4),
        feed(2, 1, 3, 3),
        *statistics(2),
        feed(8, 3),
        labels(H, 1, classes=3),
    ),
    grad(
        "recurrent_classifier",
        recurrent_classifier,
        TRIPS,
        ROW,
        feed(4, 4, span=(-1, 1)),
        labels(N, 1, classes=4),
        eager=PDMODEL,
    ),
    *(
        unary(F, name)
        for name in ["relu", "leaky_relu", "hardsigmoid", "hardswish", "silu", "sigmoid", "gelu"]
    ),
    *(unary(F, name) for name in ["softmax", "log_softmax"]),
    *(unary(paddle, name) for name in ["tanh", "exp", "abs", "square", "erf"]),
    *(unary(paddle, name, POSITIVE) for name in ["log", "sqrt", "rsqrt", "reciprocal"]),
    unary(F, "relu6", (-4, 10)),
    grad("prelu", lambda x, a: F.prelu(x, a), CUBE, feed(3)),
    *(
        binary(name, feed(N, 1, 2), feed(3, 1))
        for name in ["add", "subtract", "multiply", "maximum", "minimum"]
    ),
    binary("divide", CUBE, feed(2, span=POSITIVE)),
    binary("pow", feed(N, 3, span=POSITIVE), feed(3)),
    grad("unknown_dims_broadcast", lambda x, y: x * y, feed(Varying(1, 3), 2), feed(Varying(3, 1), 2)),
    grad("used_twice", lambda x: [x * x + x, paddle.add_n([x, x])], ROW),
    grad("scale", lambda x: paddle.scale(x, 1.5, 2.0, bias_after_scale=False), ROW),
    grad("power", lambda x: x**3, ROW),
    grad("clip", lambda x: paddle.clip(x, -1, 1), ROW),
    grad("where", lambda x, y: paddle.where(x > y, x * 2, y * y), feed(2, 4), feed(2, 4)),
    matmul("matrices", ROW, feed(4, 3)),
    matmul("transposed", feed(4, N), feed(3, 4), transpose_x=True, transpose_y=True),
    matmul("broadcast", feed(N, 1, 2, 3), feed(1, 2, 3, 2)),
    matmul("shared_matrix", CUBE, feed(2, 4)),
    matmul("vector", CUBE, feed(2)),
    matmul("dot", feed(W), feed(W)),
    grad("transpose", lambda x: paddle.transpose(x, [1, 2, 0]), CUBE),
    grad(
        "squeeze_and_flatten",
        lambda x: paddle.flatten(paddle.squeeze(paddle.unsqueeze(x, [0, 2]), 0), 1),
        CUBE,
    ),
    grad("concat", lambda x, y: paddle.concat([x, y, x], 1), feed(N, W), ROW),
    grad("stack", lambda x, y: paddle.stack([x, y], 1), ROW, ROW),
    grad("split", lambda x: paddle.split(x, [1, -1], 1), feed(N, W)),
    grad("slice", lambda x: [x[1:-1, 1:], x[-1]], feed(H, W)),
    grad("sum", lambda x: [paddle.sum(x), paddle.sum(x, [0, 2])], CUBE),
    grad("mean", lambda x: [paddle.mean(x), paddle.mean(x, 0, keepdim=True)], CUBE),
    grad("max_and_min", lambda x: [paddle.max(x, 1), paddle.min(x)], CUBE),
    grad("shared_ties", lambda x: [f(paddle.concat([x, x], 1), 1) for f in (paddle.amax, paddle.amin)], CUBE),
]

REFUSALS = [
    refused(
        "pool2d", "pool2d", "gradient", error=NotImplementedError, X=IMAGE, pooling_type="avg", ksize=[2, 2]
    ),
    refused("resize", "bilinear_interp_v2", "gradient", error=NotImplementedError, X=IMAGE, out_h=2, out_w=2),
]
