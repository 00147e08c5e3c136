"""Normalisation by groups, instances, neighbouring channels, rows, past batches and singular values."""

from dataclasses import replace

from operators.rows import (
    PIR,
    POSITIVE,
    F,
    N,
    Varying,
    W,
    api,
    fed,
    feed,
    generator,
    op,
    raw,
    refused,
    unconvertible,
    weight,
)

IMAGE = feed(N, 6, 2, Varying(3, 4))
AFFINE = {"Scale": weight(6), "Bias": weight(6)}
GROUP_NORM = {"out": ["Y", "Mean", "Variance"]}
INSTANCE_NORM = {"out": ["Y", "SavedMean", "SavedVariance"]}
SUMMARY = {
    "BatchSize": weight(6, span=(1, 3)),
    "BatchSum": weight(6),
    "BatchSquareSum": weight(6, span=(1, 3)),
}


def group_norm(name, x, groups, *parameters, **options):
    def build(x, *parameters):
        return F.group_norm(x, groups, 1e-3, *parameters, **options)

    return api(f"group_norm_{name}", build, x, *parameters, only=PIR)


def instance_norm(name, x, *parameters):
    return api(
        f"instance_norm_{name}", lambda x, *affine: F.instance_norm(x, None, None, *affine), x, *parameters
    )


def lrn(name, x, **attributes):
    return op(f"lrn_{name}", "lrn", out=["Out", "MidOut"], X=x, **attributes)


def data_norm(name, x, **arguments):
    return unconvertible(
        op(f"data_norm_{name}", "data_norm", out=["Y", "Means", "Scales"], X=x, **SUMMARY, **arguments)
    )


def spectral_norm(name, shape, dim, iterations):
    rest = shape[0] * shape[1] * shape[2] // shape[dim]
    vectors = {"U": weight(shape[dim], span=POSITIVE), "V": weight(rest, span=POSITIVE)}
    matrix = feed(*shape, span=POSITIVE)
    return op(
        f"spectral_norm_{name}", "spectral_norm", Weight=matrix, **vectors, dim=dim, power_iters=iterations
    )


# Paddle's CPU builds cannot run the operators below, so they record the same formula in other operators.


def batch_norm_as(name, op_type, then=None, **attributes):
    def norm(op_type, **attributes):
        def build(p, x, mean, variance, scale, bias):
            outputs = {
                "Y": p.var(),
                "MeanOut": mean,
                "VarianceOut": variance,
                "SavedMean": p.var(),
                "SavedVariance": p.var(),
            }
            slots = {"X": x, "Mean": mean, "Variance": variance, "Scale": scale, "Bias": bias}
            return p.op(op_type, **slots, is_test=True, out=outputs, **attributes)[0]

        return build

    def formula(p, *operands):
        y = norm("batch_norm")(p, *operands)
        return p.op(then, X=y, alpha=attributes.get("alpha", 0.0)) if then else y

    operands = IMAGE, weight(6), weight(6, span=POSITIVE), *AFFINE.values()
    return replace(
        raw(name, norm(op_type, **attributes), *operands),
        stand_in=raw(name, formula, *operands),
        needs_accelerator=True,
    )


def rms_norm(name, x, **slots):
    def formula(p, x, *variables):
        given = dict(zip(slots, variables, strict=True))
        for slot in ("residual", "bias"):
            x = p.op("elementwise_add", X=x, Y=given[slot]) if slot in given else x
        power = p.op("reduce_mean", X=p.op("square", X=x), dim=[-1], keep_dim=True)
        y = p.op("elementwise_mul", X=x, Y=p.op("rsqrt", X=p.op("scale", X=power, bias=1e-3)))
        y = p.op("elementwise_mul", X=y, Y=given["norm_weight"])
        return p.op("elementwise_add", X=y, Y=given["norm_bias"]) if "norm_bias" in given else y

    row = op(name, "rms_norm", out="out", x=x, **slots, epsilon=1e-3, begin_norm_axis=len(x.shape) - 1)
    return replace(row, stand_in=raw(name, formula, x, *slots.values()), needs_accelerator=True)


def drawn(seed):
    random = generator("feature_norms", seed)
    groups, members, height, width = random.randint(2, 4, 4).tolist()
    x, name = feed(N, groups * members, height, width), f"drawn_{seed}"
    affine = weight(groups * members), weight(groups * members)
    return [
        op(f"group_norm_{name}", "group_norm", X=x, Scale=affine[0], groups=groups, **GROUP_NORM),
        instance_norm(name, x, *affine),
        lrn(
            name,
            x,
            n=2 * seed + 1,
            k=float(random.uniform(1, 2)),
            alpha=0.1,
            beta=float(random.uniform(0.5, 1)),
        ),
        spectral_norm(name, (groups, height, width), seed, members),
    ]


ROWS = [
    op("group_norm", "group_norm", X=IMAGE, groups=2, **AFFINE, **GROUP_NORM),
    op("group_norm_one_group", "group_norm", X=IMAGE, groups=1, Bias=weight(6), **GROUP_NORM),
    op(
        "group_norm_nhwc",
        "group_norm",
        X=feed(N, 2, W, 6),
        groups=3,
        data_layout="NHWC",
        **AFFINE,
        **GROUP_NORM,
    ),
    op("group_norm_rank_2", "group_norm", X=feed(N, 12), groups=2, **GROUP_NORM),
    group_norm("image", IMAGE, 3, *AFFINE.values()),
    group_norm("sequence", feed(N, 6, W), 6),
    group_norm("volume_channels_last", feed(N, 2, 2, 2, 6), 2, *AFFINE.values(), data_format="NDHWC"),
    group_norm("float64", feed(1, 4, 5, dtype="float64"), 2),
    instance_norm("image", IMAGE, *AFFINE.values()),
    instance_norm("bare_sequence", feed(N, 2, W)),
    instance_norm("volume", feed(N, 1, 2, 2, 3), feed(1), feed(1)),
    op("instance_norm_statistics", "instance_norm", X=IMAGE, epsilon=1e-3, **INSTANCE_NORM),
    lrn("defaults", IMAGE),
    lrn("wider_than_the_channels", feed(N, 2, 1, W), n=7, k=1.0, alpha=0.3),
    lrn("nhwc", feed(N, 1, W, 5), n=3, alpha=0.2, beta=0.5, data_format="NHWC"),
    data_norm("plain", feed(N, 6)),
    data_norm("affine", feed(N, 6), scale_w=weight(6), bias=weight(6), enable_scale_and_shift=True),
    data_norm("slots", fed([[0, 1, 2, 3, 0, 5], [1, 1, 2, 0, 4, 5]]), slot_dim=3),
    spectral_norm("no_iterations", (2, 3, 2), 1, 0),
    batch_norm_as("sync_batch_norm", "sync_batch_norm"),
    unconvertible(batch_norm_as("batch_norm_with_relu", "batch_norm", "relu", fuse_with_relu=True)),
    unconvertible(batch_norm_as("inplace_abn", "inplace_abn")),
    unconvertible(
        batch_norm_as("inplace_abn_leaky", "inplace_abn", "leaky_relu", activation="leaky_relu", alpha=0.25)
    ),
    unconvertible(batch_norm_as("inplace_abn_elu", "inplace_abn", "elu", activation="elu", alpha=0.5)),
    rms_norm("rms_norm", feed(N, 2, 19), norm_weight=weight(19)),
    rms_norm(
        "rms_norm_whole",
        feed(N, 5),
        bias=weight(5),
        residual=feed(N, 5),
        norm_weight=weight(5),
        norm_bias=weight(5),
    ),
    *(row for seed in range(2) for row in drawn(seed)),
]

REFUSALS = [
    refused("group_norm_groups", "group_norm", ["6", "4"], X=IMAGE, groups=4, **GROUP_NORM),
    refused("group_norm_no_groups", "group_norm", "groups", X=IMAGE, **GROUP_NORM),
    refused("group_norm_scale", "group_norm", ["6", "5"], X=IMAGE, groups=2, Scale=weight(5), **GROUP_NORM),
    refused("instance_norm_rank", "instance_norm", "rank", X=feed(N), **INSTANCE_NORM),
    refused("lrn_even", "lrn", "odd", X=IMAGE, n=4),
    refused("data_norm_slots", "data_norm", "slots", out="Y", X=feed(N, 6), slot_dim=4, **SUMMARY),
    refused(
        "spectral_norm_iterations",
        "spectral_norm",
        "power_iters",
        Weight=feed(2, 2),
        U=weight(2),
        V=weight(2),
        power_iters=10**9,
    ),
    refused(
        "rms_norm_quantised",
        "rms_norm",
        "quant_scale",
        error=NotImplementedError,
        out="out",
        x=feed(N, 2),
        norm_weight=weight(2),
        epsilon=0.1,
        begin_norm_axis=1,
        quant_scale=2.0,
    ),
]
