from operators.rows import EMPTY, PIR, POSITIVE, F, N, W, api, feed, op, raw, refused, weight

IMAGE = feed(N, 3, 2, W)
STATISTICS = {"Mean": weight(3), "Variance": weight(3, span=POSITIVE), "Scale": weight(3), "Bias": weight(3)}
LAYER_NORM = {"out": ["Y", "Mean", "Variance"]}


def batch_norm(name, x, only=None, **options):
    return api(
        f"batch_norm_{name}", lambda *x: F.batch_norm(*x, **options), x, *STATISTICS.values(), only=only
    )


def legacy_batch_norm(p, x, mean, variance, scale, bias):
    outputs = {
        "Y": p.var(),
        "MeanOut": mean,
        "VarianceOut": variance,
        "SavedMean": p.var(),
        "SavedVariance": p.var(),
    }
    return p.op(
        "batch_norm", X=x, Mean=mean, Variance=variance, Scale=scale, Bias=bias, is_test=True, out=outputs
    )[0]


def layer_norm(name, x, shape, *parameters, only=None, **options):
    def build(x, *parameters):
        return F.layer_norm(x, shape, *parameters, **options)

    return api(f"layer_norm_{name}", build, x, *parameters, only=only)


ROWS = [
    batch_norm("rank_2", feed(N, 3), data_format="NC"),
    batch_norm("rank_3", feed(N, 3, W), data_format="NCL"),
    batch_norm("rank_3_channels_last", feed(N, W, 3), data_format="NLC"),
    batch_norm("rank_4", IMAGE),
    batch_norm("nhwc", feed(N, 2, W, 3), data_format="NHWC"),
    batch_norm("epsilon", IMAGE, epsilon=9e-4),
    batch_norm("empty_batch", feed(EMPTY, 3, 2, 2), only=PIR),
    api(
        "batch_norm_fed",
        lambda *x: F.batch_norm(*x),
        IMAGE,
        feed(3),
        feed(3, span=POSITIVE),
        feed(3),
        feed(3),
    ),
    api(
        "batch_norm_without_scale",
        lambda x, mean, variance: F.batch_norm(x, mean, variance, None, None),
        IMAGE,
        weight(3),
        weight(3, span=POSITIVE),
    ),
    raw("batch_norm_defaults", legacy_batch_norm, IMAGE, *STATISTICS.values()),
    layer_norm("last_axis", feed(N, 2, 19), [19], weight(19), weight(19)),
    layer_norm("long_rows", feed(N, 70), [70], weight(70), weight(70)),
    layer_norm("two_axes", feed(N, 3, 4), [3, 4], weight(12), weight(12), epsilon=9e-4),
    layer_norm("bare", feed(N, W, 4), [4]),
    layer_norm("scale_only", feed(N, 5), [5], weight(5)),
    layer_norm("fed", feed(N, 5), [5], feed(5), feed(5)),
    layer_norm("one_element", feed(N, 1), [1], weight(1), weight(1)),
    layer_norm("float64", feed(N, 5, dtype="float64"), [5]),
    layer_norm("empty_batch", feed(EMPTY, 5), [5], weight(5), weight(5), only=PIR),
    op("layer_norm_statistics", "layer_norm", X=feed(N, 3, W), begin_norm_axis=2, **LAYER_NORM),
    op("layer_norm_unknown_length", "layer_norm", X=feed(N, 3, W), **LAYER_NORM),
    op("layer_norm_bias_only", "layer_norm", X=feed(N, 5), Bias=weight(5), **LAYER_NORM),
    op("affine_channel", "affine_channel", X=IMAGE, Scale=weight(3), Bias=weight(3), data_layout="NCHW"),
    op(
        "affine_channel_nhwc",
        "affine_channel",
        X=feed(N, 2, W, 3),
        Scale=feed(3),
        Bias=feed(3),
        data_layout="NHWC",
    ),
    op(
        "affine_channel_rank_2",
        "affine_channel",
        X=feed(N, 3),
        Scale=weight(3),
        Bias=weight(3),
        data_layout="NCHW",
    ),
    api("dropout_upscaled", lambda x: F.dropout(x, 0.3, training=False), feed(N, 5)),
    api(
        "dropout_downscaled",
        lambda x: F.dropout(x, 0.3, training=False, mode="downscale_in_infer"),
        feed(N, 5),
    ),
    op("dropout_defaults", "dropout", X=feed(N, 5), is_test=True),
    op("dropout_with_mask", "dropout", X=feed(N, 5), is_test=True, dropout_prob=0.25, unused="Mask"),
]

REFUSALS = [
    refused("batch_norm_channels", "batch_norm", ["3", "4"], X=feed(N, 4, 2, 2), **STATISTICS, out="Y"),
    refused("batch_norm_one_channel", "batch_norm", "3", X=feed(N, 1, 2, 2), **STATISTICS, out="Y"),
    refused("batch_norm_layout", "batch_norm", "CHWN", X=IMAGE, data_layout="CHWN", **STATISTICS, out="Y"),
    refused("layer_norm_scale", "layer_norm", ["4", "5"], X=feed(N, 5), Scale=weight(4), **LAYER_NORM),
    refused("layer_norm_axis", "layer_norm", "3", X=feed(N, 5), begin_norm_axis=3, **LAYER_NORM),
    refused("affine_channel_channels", "affine_channel", "4", X=IMAGE, Scale=weight(4), Bias=weight(4)),
    refused("dropout_implementation", "dropout", "never", X=IMAGE, dropout_implementation="never"),
    refused("dropout_probability", "dropout", "dropout_prob", X=IMAGE, dropout_prob=1.5),
]
