"""Functions of one tensor, beyond the common ones of activation.py."""

from math import inf, nan

from operators.activation import EXTREMES, WIDE, each
from operators.drawn import drawn
from operators.rows import (
    EMPTY,
    PIR,
    POSITIVE,
    F,
    N,
    W,
    api,
    beyond_paddle2,
    fed,
    feed,
    op,
    paddle,
    refused,
    unconvertible,
)

ANYWHERE = ["expm1", "sin", "cos", "atan", "sinh", "cosh", "asinh", "ceil", "trunc", "sign"]
IN_UNIT_RANGE = ["asin", "acos", "atanh", "erfinv", "tan", "log1p"]
ON_POSITIVES = ["log2", "log10", "log1p", "lgamma", "digamma"]
TESTS = ["isnan", "isinf", "isfinite"]
SMOOTH = ["elu", "selu", "celu", "softplus", "softsign", "log_sigmoid", "mish", "tanhshrink"]
KINKED = ["softshrink", "hardshrink", "hardtanh", "thresholded_relu"]
NON_FINITE = fed([-inf, inf, nan, 0.0, -1.0, 1.0])
TIES = fed([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 8388609.0, inf, nan])
UNIT = (-0.95, 0.95)


def mathematics(draw):
    shape, margin = draw.shape(), draw.real(0.0625, 0.4)

    def build(x):
        plain = each(paddle, ANYWHERE + IN_UNIT_RANGE + TESTS)(x)
        return [*plain, *each(paddle, [*ON_POSITIVES, "acosh"])(x + 2), paddle.logit(x, margin)]

    return [api(draw.name, build, feed(*shape, span=UNIT))]


def activations(draw):
    a, b = draw.real(0.25, 2), draw.real(1.25, 3)

    def build(x):
        by_one = [f(x, a) for f in (F.elu, F.celu, F.softshrink, F.hardshrink, F.thresholded_relu)]
        by_two = [F.selu(x, b, a), F.softplus(x, a, b), F.hardtanh(x, -a, b), paddle.stanh(x, a, b)]
        return [*by_one, *by_two, *each(F, SMOOTH[4:])(x)]

    shape, groups, axis = [draw.size() for _ in range(4)], draw.integer(2, 4), draw.choice([1, -1])
    shape[axis] = groups * draw.integer(1, 3)
    halves = feed(*draw.shape(0, 2), 2 * draw.integer(1, 4))
    return [
        api(draw.name, build, feed(*draw.shape(), span=(-5, 5))),
        api(f"{draw.name}_maxout", lambda x: F.maxout(x, groups, axis), feed(*shape)),
        unconvertible(api(f"{draw.name}_swiglu", lambda x: paddle._C_ops.swiglu(x, None), halves, only=PIR)),
        op(f"{draw.name}_rrelu", "rrelu", unused="Noise", X=halves, lower=a / 8, upper=b / 3, is_test=True),
        op(f"{draw.name}_soft_relu", "soft_relu", X=feed(*draw.shape()), threshold=a),
    ]


ROWS = [
    *drawn(mathematics),
    *drawn(activations),
    api("anywhere", each(paddle, ANYWHERE), feed(N, 19, span=(-4, 4))),
    api("large_angles", each(paddle, ["sin", "cos"]), fed([100.0, -3141.5926, 38000.0, 1e5, -1e9])),
    api("tiny", each(paddle, ["log1p", "sin", "erfinv"]), fed([1e-30, -1e-10, 1e-5])),
    api(
        "non_finite",
        each(paddle, [*ANYWHERE[:-1], *IN_UNIT_RANGE[:3], *ON_POSITIVES[:3], *TESTS]),
        NON_FINITE,
    ),
    api("erfinv_at_its_ends", lambda x: paddle.erfinv(x), fed([-1.0, -0.999, 0.0, 0.999, 1.0])),
    api("gamma_of_negatives", each(paddle, ["lgamma", "digamma"]), fed([-0.5, -2.25, -7.75], "float64")),
    api("levels", lambda x: paddle.floor(paddle.log2(x)), fed([2.0**n for n in range(-3, 12)]), only=PIR),
    api(
        "float64",
        each(paddle, ANYWHERE + IN_UNIT_RANGE + ON_POSITIVES),
        feed(5, dtype="float64", span=(0.1, 0.9)),
    ),
    api(
        "integers",
        each(paddle, ["exp", "expm1", "log", "log2", "log1p", "trunc", *TESTS]),
        fed([1, 2, 5], "int64"),
    ),
    beyond_paddle2(
        api("more_integers", each(paddle, ["sin", "sqrt", "sign", "ceil"]), fed([0, 2, 5], "int32"))
    ),
    api("scalar", lambda x: each(paddle, ANYWHERE + TESTS)(x) + each(F, SMOOTH + KINKED)(x), feed()),
    api("empty_batch", lambda x: [paddle.sin(x), paddle.isnan(x), F.mish(x)], feed(EMPTY, 3), only=PIR),
    api("logit_unclamped", lambda x: paddle.logit(x), fed([-0.5, 0.0, 0.25, 1.0, 1.5])),
    api("gammaln", lambda x: paddle.gammaln(x), feed(N, 3, span=POSITIVE), only=PIR),
    unconvertible(api("round", lambda x: paddle.round(x), TIES)),
    unconvertible(
        api(
            "round_decimals",
            lambda x: [paddle.round(x, d) for d in (2, -1)],
            feed(N, 5, span=(-99, 99)),
            only=PIR,
        )
    ),
    unconvertible(api("rint", lambda x: paddle._C_ops.rint(x), TIES, only=PIR)),
    *(
        unconvertible(op(f"any_{test}_{name}", test, X=x))
        for test in ("isnan", "isinf")
        for name, x in (("some", NON_FINITE), ("none", feed(N, 3)))
    ),
    api("activations", each(F, SMOOTH + KINKED), WIDE),
    api("activations_extremes", each(F, SMOOTH + KINKED), EXTREMES),
    api("activations_float64", each(F, SMOOTH + KINKED), feed(7, dtype="float64", span=(-25, 25))),
    api(
        "kinks",
        each(F, ["softshrink", "hardtanh", "thresholded_relu", "elu"]),
        fed([-1.0, -0.5, 0.0, 0.5, 1.0]),
    ),
    unconvertible(api("thresholded_value", lambda x: F.thresholded_relu(x, 0.5, -3.0), feed(N, 5), only=PIR)),
    unconvertible(api("swiglu", lambda x, y: paddle._C_ops.swiglu(x, y), feed(N, W), feed(N, W), only=PIR)),
    api("rrelu", lambda x: F.rrelu(x, training=False), feed(N, 5), only=PIR),
    op("rrelu_training", "rrelu", out=["Out", "Noise"], X=feed(N, 5), lower=0.25, upper=0.25),
    op("mish_threshold", "mish", X=WIDE, threshold=1.5),
    op("brelu_default", "brelu", X=feed(N, 9, span=(-9, 40))),
    op("stanh_default", "stanh", X=WIDE),
]

REFUSALS = [
    refused("maxout_groups", "maxout", ["5", "2"], X=feed(N, 5, 2, 2), groups=2),
    refused("maxout_no_groups", "maxout", "groups", X=feed(N, 4, 2, 2), groups=0),
    refused("swiglu_odd", "swiglu", "halves", X=feed(N, 5)),
    refused("elu_of_integers", "elu", "int64", X=feed(N, 5, dtype="int64")),
]
