"""Convolution and pooling along one axis and along three."""

from operators.rows import EMPTY, PIR, F, N, Varying, W, api, feed, generator, op, refused, weight

D = Varying(4, 3)
VOLUME = feed(N, 2, D, 3, Varying(4, 5))
NDHWC = feed(N, D, 3, 4, 2)
SMALL = feed(N, 2, Varying(2, 3), 2, Varying(2, 1))
NEGATIVE = feed(N, 1, Varying(5, 4), 4, Varying(4, 5), span=(-3, -1))
LINE = feed(N, 4, W)


def calling(function):
    def row(name, *operands, only=None, **options):
        return api(f"{function}_{name}", lambda *x: getattr(F, function)(*x, **options), *operands, only=only)

    return row


conv1d, conv3d = calling("conv1d"), calling("conv3d")
conv1d_transpose, conv3d_transpose = calling("conv1d_transpose"), calling("conv3d_transpose")


def pools(name, x, *arguments, **options):
    def build(x):
        averages = [F.avg_pool3d(x, *arguments, exclusive=flag, **options) for flag in (True, False)]
        return F.max_pool3d(x, *arguments, **options), *averages

    return api(f"pool3d_{name}", build, x)


def block(convolve, layout):
    """Two convolutions with all that the passes fold into them."""

    def build(x, first, second, mean, variance, scale, bias):
        y = F.batch_norm(convolve(x, first, padding=1), mean, variance, scale, bias, data_format=layout)
        return F.relu(convolve(F.hardswish(y), second, bias) + y)

    return build


STATISTICS = weight(2), weight(2, span=(0.5, 2)), weight(2), weight(2)


def drawn(seed):
    random = generator("volumes", seed)

    def triple(low, high):
        return random.randint(low, high + 1, 3).tolist()

    groups = int(random.choice([1, 2]))
    options = {"stride": triple(1, 2), "padding": triple(0, 1), "dilation": triple(1, 2), "groups": groups}
    return [
        conv3d(f"drawn_{seed}", feed(N, 2, *triple(3, 4)), weight(2, 2 // groups, *triple(1, 2)), **options),
        conv3d_transpose(f"drawn_{seed}", feed(1, 2, *triple(2, 2)), weight(2, 1, *triple(2, 3)), **options),
        pools(f"drawn_{seed}", feed(N, 1, *triple(3, 5)), triple(2, 3), triple(1, 2), triple(0, 1)),
    ]


ROWS = [
    conv1d("plain", LINE, weight(3, 4, 3), weight(3), padding=1),
    conv1d("causal", LINE, weight(2, 2, 2), padding=[2, 0], dilation=2, groups=2),
    conv1d("depthwise_nlc", feed(N, W, 4), weight(4, 1, 3), stride=2, groups=4, data_format="NLC"),
    conv1d_transpose("upsampling", LINE, weight(4, 2, 8), weight(2), stride=4, padding=2),
    api(
        "conv1d_block",
        lambda *x: block(F.conv1d, "NCL")(*x),
        feed(N, 2, W),
        weight(2, 2, 3),
        weight(2, 2, 1),
        *STATISTICS,
    ),
    api("pool1d", lambda x: [F.max_pool1d(x, 3, 2, 1), F.avg_pool1d(x, 2, ceil_mode=True)], LINE),
    api("adaptive_pool1d", lambda x: [F.adaptive_avg_pool1d(x, 4), F.adaptive_max_pool1d(x, 4)], LINE),
    conv3d("plain", VOLUME, weight(2, 2, 3, 3, 3), weight(2), padding=1),
    conv3d("spatial", VOLUME, weight(3, 2, 1, 3, 3), stride=[1, 2, 2], padding=[0, 1, 1]),
    conv3d(
        "temporal", VOLUME, weight(1, 2, 3, 1, 1), stride=[2, 1, 1], padding=[2, 0, 0], dilation=[2, 1, 1]
    ),
    conv3d("six_paddings", VOLUME, weight(1, 2, 2, 2, 2), stride=2, padding=[0, 3, 1, 0, 0, 1]),
    conv3d("same", VOLUME, weight(1, 2, 3, 2, 3), stride=2, padding="SAME"),
    conv3d("depthwise", VOLUME, weight(2, 1, 3, 3, 3), stride=[1, 2, 2], padding=1, groups=2),
    conv3d("ndhwc", NDHWC, weight(3, 2, 2, 2, 3), weight(3), data_format="NDHWC"),
    conv3d("fed_filter", VOLUME, feed(2, 2, 2, 2, 2), stride=2),
    conv3d("float64", feed(1, 2, 3, 2, 2, dtype="float64"), weight(2, 2, 2, 2, 1, dtype="float64")),
    conv3d("empty_batch", feed(EMPTY, 1, 2, 2, 2), weight(1, 1, 2, 2, 2), only=PIR),
    api(
        "conv3d_block",
        lambda *x: block(F.conv3d, "NCDHW")(*x),
        SMALL,
        weight(2, 2, 3, 3, 3),
        weight(2, 2, 1, 1, 1),
        *STATISTICS,
    ),
    op(
        "conv3d_any_layout",
        "conv3d",
        out="Output",
        Input=SMALL,
        Filter=weight(1, 2, 2, 1, 1),
        data_format="AnyLayout",
    ),
    conv3d_transpose("doubling", SMALL, weight(2, 2, 2, 2, 2), weight(2), stride=2),
    conv3d_transpose(
        "overlapping", SMALL, weight(2, 1, 3, 3, 3), stride=2, padding=1, output_padding=[1, 0, 1]
    ),
    conv3d_transpose(
        "output_size", feed(N, 2, 2, 1, 2), weight(2, 1, 3, 2, 1), stride=2, output_size=[6, 2, 4]
    ),
    conv3d_transpose("groups", SMALL, weight(2, 2, 3, 1, 2), groups=2),
    conv3d_transpose(
        "same_ndhwc",
        feed(N, 2, 1, 2, 2),
        weight(2, 1, 3, 3, 2),
        stride=2,
        padding="SAME",
        data_format="NDHWC",
    ),
    pools("halving", VOLUME, 2),
    pools("overlapping", NEGATIVE, 3, 2, 1),
    pools("spatial", VOLUME, [1, 3, 3], [1, 2, 2], [0, 1, 1]),
    pools("temporal", VOLUME, [3, 1, 1], 1, [1, 0, 0]),
    pools("ceil_mode", NEGATIVE, 3, 2, 1, ceil_mode=True),
    pools("same", NEGATIVE, [3, 2, 3], 2, "SAME"),
    pools("ndhwc", NDHWC, [3, 2, 2], 2, data_format="NDHWC"),
    api("pool3d_adaptive", lambda x: [F.adaptive_avg_pool3d(x, size) for size in (1, [3, 2, 3])], VOLUME),
    op("pool3d_global_max", "pool3d", X=NEGATIVE, pooling_type="max", ksize=[2, 2, 2], global_pooling=True),
    *(row for seed in range(3) for row in drawn(seed)),
]

REFUSALS = [
    refused("conv3d_rank", "conv3d", "5", out="Output", Input=feed(N, 2, 3, 3), Filter=weight(1, 2, 1, 1, 1)),
    refused(
        "conv3d_channels", "conv3d", ["3", "2"], out="Output", Input=VOLUME, Filter=weight(1, 3, 2, 1, 1)
    ),
    refused("conv3d_too_shallow", "conv3d", [], out="Output", Input=VOLUME, Filter=weight(1, 2, 6, 1, 1)),
    refused(
        "conv3d_two_strides",
        "conv3d",
        "strides",
        out="Output",
        Input=VOLUME,
        Filter=weight(1, 2, 1, 1, 1),
        strides=[1, 1],
    ),
    refused(
        "conv3d_transpose_channels",
        "conv3d_transpose",
        ["3", "2"],
        out="Output",
        Input=SMALL,
        Filter=weight(3, 1, 2, 2, 2),
    ),
    refused("pool3d_two_sizes", "pool3d", "ksize", X=VOLUME, pooling_type="max", ksize=[2, 2]),
]
