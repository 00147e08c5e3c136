from operators.rows import EMPTY, PIR, F, H, N, Varying, W, api, feed, op, paddle, refused, weight

IMAGE = feed(N, 4, H, W)
NHWC = feed(N, H, W, 4)
SMALL = feed(N, 4, Varying(2, 3), Varying(3, 4))
# Channel counts that fill whole vectors and leave a remainder.
DEEP = feed(1, 19, Varying(3, 2), Varying(4, 5))


def conv(name, *operands, only=None, **options):
    return api(name, lambda *x: F.conv2d(*x, **options), *operands, only=only)


def transposed(name, *operands, only=None, **options):
    return api(f"transpose_{name}", lambda *x: F.conv2d_transpose(*x, **options), *operands, only=only)


def legacy(name, op_type, x, w, **attributes):
    return op(name, op_type, out="Output", Input=x, Filter=w, **attributes)


def bad(name, op_type, mentions, x, w, **attributes):
    return refused(name, op_type, mentions, out="Output", Input=x, Filter=w, **attributes)


def conv_norm(x, w, mean, variance, scale, bias, **options):
    return F.batch_norm(F.conv2d(x, w, **options), mean, variance, scale, bias)


def statistics(channels):
    return weight(channels), weight(channels, span=(0.5, 2)), weight(channels), weight(channels)


def squeeze_and_excite(x, down, up):
    gate = F.conv2d(F.relu(F.conv2d(F.adaptive_avg_pool2d(x, 1), down)), up)
    return x * F.hardsigmoid(gate)


ROWS = [
    conv("plain", IMAGE, weight(2, 4, 3, 3)),
    conv("bias", IMAGE, weight(2, 4, 3, 3), weight(2), padding=1),
    conv("fed_filter", IMAGE, feed(2, 4, 3, 2), feed(2), stride=2, padding=1),
    conv("strides", IMAGE, weight(3, 4, 2, 3), stride=[2, 3], padding=[0, 1]),
    conv("stride_beyond_kernel", IMAGE, weight(3, 4, 2, 2), stride=3),
    conv("dilation", IMAGE, weight(2, 4, 3, 2), dilation=[2, 3], padding=1),
    conv("four_paddings", IMAGE, weight(2, 4, 3, 3), stride=2, padding=[0, 1, 2, 3]),
    conv("padding_beyond_kernel", SMALL, weight(1, 4, 2, 2), weight(1), padding=3),
    conv("kernel_beyond_input", SMALL, weight(2, 4, 5, 5), padding=2),
    conv("kernel_beyond_padded_input", feed(N, 4, Varying(2, 5), 3), weight(2, 4, 3, 3), stride=2),
    conv("same", IMAGE, weight(2, 4, 3, 4), stride=2, padding="SAME"),
    conv("same_stride_beyond_kernel", IMAGE, weight(2, 4, 1, 2), stride=4, padding="SAME"),
    conv("same_drops_dilation", IMAGE, weight(1, 4, 3, 3), dilation=2, padding="SAME"),
    conv("valid", IMAGE, weight(2, 4, 3, 3), stride=2, padding="VALID"),
    conv("groups", IMAGE, weight(6, 2, 3, 3), stride=2, groups=2),
    conv("nhwc", NHWC, weight(2, 4, 3, 2), weight(2), stride=2, padding=[1, 0], data_format="NHWC"),
    conv(
        "nhwc_same_groups", NHWC, weight(2, 2, 3, 3), stride=2, padding="SAME", groups=2, data_format="NHWC"
    ),
    conv("stem", feed(1, 3, H, W), weight(17, 3, 3, 3), stride=2, padding=1),
    conv("deep", DEEP, weight(18, 19, 3, 3), padding=1),
    conv("one_channel", feed(N, 1, H, W), weight(1, 1, 3, 3)),
    conv("float64", feed(1, 2, 4, 4, dtype="float64"), weight(2, 2, 3, 3, dtype="float64")),
    conv("empty_batch", feed(EMPTY, 4, 3, 3), weight(2, 4, 3, 3), only=PIR),
    conv("pointwise", DEEP, weight(35, 19, 1, 1), weight(35)),
    conv("pointwise_strided", IMAGE, weight(3, 4, 1, 1), stride=2),
    conv("pointwise_padded", SMALL, weight(2, 4, 1, 1), weight(2), padding=1),
    conv("pointwise_groups", SMALL, weight(6, 2, 1, 1), groups=2),
    conv("depthwise", DEEP, weight(19, 1, 3, 3), weight(19), padding=1, groups=19),
    conv("depthwise_5x5", IMAGE, weight(4, 1, 5, 5), stride=[2, 1], padding=2, groups=4),
    conv("depthwise_dilation", IMAGE, weight(4, 1, 3, 3), dilation=2, padding=[1, 0, 0, 1], groups=4),
    conv("depthwise_multiplier", IMAGE, weight(8, 1, 3, 3), stride=2, groups=4),
    conv("depthwise_same", IMAGE, weight(4, 1, 3, 3), stride=2, padding="SAME", groups=4),
    conv("depthwise_nhwc", NHWC, weight(4, 1, 3, 3), stride=2, groups=4, data_format="NHWC"),
    conv("depthwise_fed_filter", IMAGE, feed(4, 1, 3, 3), stride=2, groups=4),
    conv("grouped_fed_filter", IMAGE, feed(6, 2, 2, 3), stride=2, groups=2),
    conv("narrow_groups", feed(1, 20, 3, Varying(3, 2)), weight(20, 4, 3, 3), padding=1, groups=5),
    api(
        "filter_from_features",
        lambda x, y: F.conv2d(x, y.reshape([-1, 4, 1, 1])),
        SMALL,
        feed(Varying(3, 2), 4),
    ),
    api(
        "cross_correlation",
        lambda x, y: F.conv2d(x, y.reshape([-1, 1, 3, 3]), groups=4),
        IMAGE,
        feed(1, 4, 3, 3),
    ),
    transposed("grouped_fed_filter", SMALL, feed(4, 2, 2, 3), stride=[2, 1], padding=1, groups=2),
    transposed("plain", SMALL, weight(4, 2, 3, 3)),
    transposed("doubling", DEEP, weight(19, 3, 2, 2), weight(3), stride=2),
    transposed("overlapping", SMALL, weight(4, 2, 4, 4), stride=2, padding=1),
    transposed("stride_beyond_kernel", SMALL, weight(4, 1, 2, 1), weight(1), stride=[3, 2]),
    transposed("fed_filter", SMALL, feed(4, 1, 3, 2), stride=2),
    transposed("dilation", SMALL, weight(4, 1, 3, 2), dilation=[2, 3], padding=1),
    transposed("four_paddings", SMALL, weight(4, 2, 3, 3), stride=2, padding=[0, 1, 2, 0]),
    transposed("same", SMALL, weight(4, 1, 3, 4), stride=2, padding="SAME"),
    transposed("same_small_kernel", SMALL, weight(4, 1, 2, 1), stride=3, padding="SAME"),
    transposed("valid", SMALL, weight(4, 1, 3, 3), stride=2, padding="VALID"),
    transposed("groups", SMALL, weight(4, 3, 2, 2), groups=2),
    transposed("nhwc", feed(N, 2, W, 4), weight(4, 2, 2, 3), weight(2), stride=[2, 1], data_format="NHWC"),
    transposed("output_padding", SMALL, weight(4, 1, 3, 3), stride=2, padding=1, output_padding=[1, 0]),
    transposed("output_padding_only", SMALL, weight(4, 1, 2, 2), weight(1), stride=2, output_padding=1),
    transposed("output_size", feed(N, 4, 2, 3), weight(4, 1, 3, 3), stride=2, output_size=[6, 7]),
    transposed("depthwise", SMALL, weight(4, 1, 4, 4), stride=2, padding=1, groups=4),
    api(
        "transpose_output_size_from_shape",
        lambda x, w: F.conv2d_transpose(x, w, stride=2, padding=1, output_size=paddle.shape(x)[2:] * 2),
        SMALL,
        weight(4, 1, 3, 3),
    ),
    # Neighbours that the passes fold or fuse into a convolution.
    api(
        "then_norm_relu",
        lambda *x: F.relu(conv_norm(*x, padding=1)),
        SMALL,
        weight(3, 4, 3, 3),
        *statistics(3),
    ),
    api(
        "depthwise_then_norm_hardswish",
        lambda *x: F.hardswish(conv_norm(*x, padding=1, groups=4)),
        SMALL,
        weight(4, 1, 3, 3),
        *statistics(4),
    ),
    api("after_affine", lambda x, w: F.conv2d(x * 0.5 + 3, w, padding=1), SMALL, weight(2, 4, 3, 3)),
    api("then_residual", lambda x, w: F.relu(F.conv2d(x, w, padding=1) + x), SMALL, weight(4, 4, 3, 3)),
    api(
        "then_broadcast_residual",
        lambda x, w, y: F.conv2d(x, w) + y,
        SMALL,
        weight(3, 4, 1, 1),
        feed(N, 3, 1, 1),
    ),
    api("then_affine", lambda x, w, a: F.relu6(F.conv2d(x, w)) * a + 1, SMALL, weight(3, 4, 1, 1), weight(1)),
    api("result_used_twice", lambda x, w: [y := F.conv2d(x, w), F.relu(y)], SMALL, weight(2, 4, 1, 1)),
    api("shared_filter", lambda x, w: [F.conv2d(x, w) * 2, F.conv2d(x + 1, w)], SMALL, weight(2, 4, 1, 1)),
    api("squeeze_and_excite", squeeze_and_excite, SMALL, weight(2, 4, 1, 1), weight(4, 2, 1, 1)),
    legacy("defaults", "conv2d", IMAGE, weight(1, 4, 3, 3)),
    legacy("any_layout", "conv2d", IMAGE, weight(2, 4, 3, 3), strides=[2, 2], data_format="AnyLayout"),
    legacy(
        "valid_drops_paddings",
        "conv2d",
        IMAGE,
        weight(1, 4, 3, 3),
        paddings=[1, 1],
        padding_algorithm="VALID",
    ),
    legacy("conv2d_as_depthwise", "conv2d", IMAGE, weight(4, 1, 3, 3), strides=[2, 2], groups=4),
    legacy("depthwise_conv2d", "depthwise_conv2d", SMALL, weight(4, 1, 3, 3), paddings=[1, 1], groups=4),
    legacy("transpose_any_layout", "conv2d_transpose", SMALL, weight(4, 1, 2, 2), data_format="AnyLayout"),
    legacy("depthwise_conv2d_transpose", "depthwise_conv2d_transpose", SMALL, weight(4, 1, 2, 2), groups=4),
]

REFUSALS = [
    bad("channels", "conv2d", ["3", "4"], IMAGE, weight(2, 3, 3, 3)),
    bad("rank", "conv2d", "Input", feed(N, 4, W), weight(2, 4, 3, 3)),
    bad("filter_rank", "conv2d", "Filter", IMAGE, weight(2, 4, 3)),
    bad("input_too_small", "conv2d", [], SMALL, weight(2, 4, 5, 5)),
    bad("input_too_small_strided", "conv2d", [], SMALL, weight(2, 4, 5, 5), strides=[2, 2]),
    bad("zero_stride", "conv2d", "strides", IMAGE, weight(2, 4, 3, 3), strides=[0, 1]),
    bad("one_stride", "conv2d", "strides", IMAGE, weight(2, 4, 3, 3), strides=[1]),
    bad("zero_dilation", "conv2d", "dilations", IMAGE, weight(2, 4, 3, 3), dilations=[0, 1]),
    bad("three_paddings", "conv2d", "paddings", IMAGE, weight(2, 4, 3, 3), paddings=[1, 1, 1]),
    bad("zero_groups", "conv2d", "groups", IMAGE, weight(2, 4, 3, 3), groups=0),
    bad("uneven_groups", "conv2d", "groups", IMAGE, weight(3, 2, 3, 3), groups=2),
    bad("padding_algorithm", "conv2d", "FULL", IMAGE, weight(2, 4, 3, 3), padding_algorithm="FULL"),
    bad("data_format", "conv2d", "CHWN", IMAGE, weight(2, 4, 3, 3), data_format="CHWN"),
    bad("mixed_dtypes", "conv2d", "float64", IMAGE, weight(2, 4, 3, 3, dtype="float64")),
    bad("transpose_channels", "conv2d_transpose", ["3", "4"], SMALL, weight(3, 2, 2, 2)),
    bad(
        "transpose_output_size",
        "conv2d_transpose",
        ["9", "3"],
        SMALL,
        weight(4, 2, 2, 2),
        output_size=[9, 9],
    ),
    bad("transpose_cropped_away", "conv2d_transpose", [], SMALL, weight(4, 2, 2, 2), paddings=[3, 3]),
]
