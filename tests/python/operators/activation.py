from math import inf, nan

from operators.rows import EMPTY, POSITIVE, F, N, W, api, fed, feed, op, paddle, refused, weight

ANYWHERE = ["relu", "relu6", "leaky_relu", "hardsigmoid", "hardswish", "swish", "silu", "sigmoid", "gelu"]
MATH = ["tanh", "exp", "abs", "square", "floor", "erf"]
ON_POSITIVES = ["log", "sqrt", "rsqrt", "reciprocal"]
WIDE = feed(N, 19, span=(-8, 8))
KINKS = fed([-6.0, -3.0, -2.5, -0.0, 0.0, 2.5, 3.0, 6.0])
EXTREMES = fed([-1e30, -200.0, -88.0, -1e-30, 1e-30, 88.0, 200.0, 1e30])


def each(module, names):
    return lambda x: [getattr(module, name)(x) for name in names]


ROWS = [
    *(api(name, each(F, [name]), WIDE) for name in ANYWHERE),
    *(api(name, each(paddle, [name]), feed(N, 19, span=(-4, 4))) for name in MATH),
    *(api(name, each(paddle, [name]), feed(N, 19, span=POSITIVE)) for name in ON_POSITIVES),
    api("kinks", each(F, ANYWHERE), KINKS),
    api("extremes", each(F, ANYWHERE), EXTREMES),
    api("math_extremes", each(paddle, ["tanh", "erf", "abs", "floor"]), EXTREMES),
    api("math_non_finite", each(paddle, MATH), fed([-inf, inf, nan, 1.0])),
    api("outside_the_domain", each(paddle, ON_POSITIVES), fed([-1.0, 0.0, inf, nan, 4.0])),
    api("scalar", each(F, ANYWHERE), feed()),
    api("empty_batch", each(F, ["relu", "sigmoid"]), feed(EMPTY, 3)),
    api(
        "float64",
        each(F, ["relu", "relu6", "hardswish", "silu", "sigmoid", "gelu"]),
        feed(5, dtype="float64"),
    ),
    api("math_float64", each(paddle, MATH + ON_POSITIVES), feed(5, dtype="float64", span=POSITIVE)),
    api("math_int64", each(paddle, ["abs", "square"]), feed(N, 5, dtype="int64")),
    api("leaky_relu_slope", lambda x: F.leaky_relu(x, 0.3), WIDE),
    api("leaky_relu_steep", lambda x: F.leaky_relu(x, 1.5), WIDE),
    api("hardsigmoid_slope", lambda x: F.hardsigmoid(x, slope=0.2, offset=0.4), WIDE),
    api("gelu_tanh", lambda x: F.gelu(x, approximate=True), WIDE),
    api("prelu_shared", lambda x, a: F.prelu(x, a), feed(N, 3, W), weight(1)),
    api("prelu_channels", lambda x, a: F.prelu(x, a), feed(N, 3, 2, W), weight(3)),
    api("prelu_channels_fed", lambda x, a: F.prelu(x, a), feed(N, 3), feed(3)),
    api("prelu_nhwc", lambda x, a: F.prelu(x, a, data_format="NHWC"), feed(N, 2, W, 3), weight(3)),
    op("prelu_element", "prelu", X=feed(N, 3, 2, 2), Alpha=weight(1, 3, 2, 2), mode="element"),
    op("prelu_channels_rank_4", "prelu", X=feed(N, 3, 2, W), Alpha=weight(1, 3, 1, 1), mode="channel"),
    op("leaky_relu_default", "leaky_relu", X=WIDE),
    op("hard_sigmoid_default", "hard_sigmoid", X=WIDE),
    op("hard_swish_attributes", "hard_swish", X=WIDE, threshold=6.0, scale=6.0, offset=3.0),
    op("relu6_threshold", "relu6", X=WIDE, threshold=6.0),
    op("swish_beta", "swish", X=WIDE, beta=1.0),
]

REFUSALS = [
    refused("prelu_mode", "prelu", "row", X=feed(N, 3), Alpha=weight(3), mode="row"),
    refused("prelu_channels", "prelu", "4", X=feed(N, 3, 2, 2), Alpha=weight(4), mode="channel"),
    refused("missing_input", "relu", "X is missing"),
    refused("text_for_a_number", "leaky_relu", "alpha", X=feed(N, 3), alpha="steep"),
]
