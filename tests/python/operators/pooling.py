from operators.rows import EMPTY, PIR, F, H, N, Varying, W, api, feed, op, refused

IMAGE = feed(N, 2, H, W)
NHWC = feed(N, H, W, 2)
NEGATIVE = feed(N, 2, H, W, span=(-3, -1))  # Padding that took part in a maximum would win.
DEEP = feed(1, 19, Varying(4, 5), Varying(4, 6))


def both(name, x, *arguments, only=None, **options):
    def build(x):
        return F.max_pool2d(x, *arguments, **options), F.avg_pool2d(x, *arguments, **options)

    return api(name, build, x, only=only)


def inclusive(name, x, *arguments, **options):
    return api(f"inclusive_{name}", lambda x: F.avg_pool2d(x, *arguments, exclusive=False, **options), x)


def adaptive(name, x, size, **options):
    return api(f"adaptive_{name}", lambda x: F.adaptive_avg_pool2d(x, size, **options), x)


ROWS = [
    both("halving", IMAGE, 2),
    both("overlapping", NEGATIVE, 3, 2, 1),
    both("oblong", IMAGE, [3, 2], [1, 3]),
    both("stride_beyond_window", IMAGE, 1, 3),
    both("four_paddings", NEGATIVE, 3, 2, [0, 1, 2, 0]),
    both("same", NEGATIVE, [3, 4], 2, "SAME"),
    both("same_ceil_mode", NEGATIVE, 3, 2, "SAME", ceil_mode=True),
    both("valid", IMAGE, 3, 2, "VALID"),
    both("ceil_mode", NEGATIVE, 2, 2, ceil_mode=True),
    both("ceil_mode_padded", NEGATIVE, 3, 2, 1, ceil_mode=True),
    both("ceil_mode_window_past_the_input", feed(1, 2, 5, 5), 1, 3, ceil_mode=True),
    both("ceil_mode_window_in_padding", feed(1, 1, 5, 5), 2, 2, 1, ceil_mode=True),
    both("window_beyond_input", feed(N, 2, Varying(2, 3), W), [3, 2], [3, 2]),
    both("window_beyond_padded_input", feed(N, 2, 2, 2), 5, 1, 2),
    both("nhwc", NHWC, [3, 2], 2, [1, 0], data_format="NHWC"),
    both("deep", DEEP, 3, 2, 1),
    both("float64", feed(1, 2, 4, 4, dtype="float64"), 3, 2, 1),
    both("empty_batch", feed(EMPTY, 2, 4, 4), 2, only=PIR),
    inclusive("padded", IMAGE, 3, 2, 1),
    inclusive("ceil_mode", IMAGE, 3, 2, ceil_mode=True),
    inclusive("ceil_mode_padded", IMAGE, 3, 2, 1, ceil_mode=True),
    inclusive("four_paddings", IMAGE, 3, 2, [0, 2, 1, 0]),
    inclusive("same", IMAGE, [3, 4], 2, "SAME"),
    inclusive("window_beyond_input", feed(N, 2, Varying(2, 3), W), [3, 2], [3, 2]),
    adaptive("global", DEEP, 1),
    adaptive("uneven", IMAGE, [3, 4]),
    adaptive("enlarging", feed(N, 2, 2, Varying(3, 2)), [3, 5]),
    adaptive("rows_only", feed(N, 2, H, 4), [1, None]),
    adaptive("nhwc", NHWC, [2, 3], data_format="NHWC"),
    op("default_strides", "pool2d", X=IMAGE, pooling_type="max", ksize=[4, 4]),
    op(
        "global_max",
        "pool2d",
        X=NEGATIVE,
        pooling_type="max",
        ksize=[2, 2],
        paddings=[1, 1],
        global_pooling=True,
    ),
    op(
        "global_avg", "pool2d", X=DEEP, pooling_type="avg", ksize=[7, 7], paddings=[1, 1], global_pooling=True
    ),
    op(
        "global_nhwc",
        "pool2d",
        X=NHWC,
        pooling_type="avg",
        ksize=[1, 1],
        global_pooling=True,
        data_format="NHWC",
    ),
    op("global_unset_window", "pool2d", X=IMAGE, pooling_type="avg", ksize=[-1, -1], global_pooling=True),
    op(
        "adaptive_padded", "pool2d", X=IMAGE, pooling_type="avg", ksize=[2, 3], paddings=[1, 1], adaptive=True
    ),
    op(
        "any_layout",
        "pool2d",
        X=IMAGE,
        pooling_type="avg",
        ksize=[3, 3],
        strides=[2, 2],
        data_format="AnyLayout",
    ),
]

REFUSALS = [
    refused("pooling_type", "pool2d", "median", X=IMAGE, pooling_type="median", ksize=[2, 2]),
    refused("no_window", "pool2d", "ksize", X=IMAGE, pooling_type="max"),
    refused("empty_window", "pool2d", "window", X=IMAGE, pooling_type="max", ksize=[0, 2]),
    refused("three_sizes", "pool2d", "ksize", X=IMAGE, pooling_type="max", ksize=[2, 2, 2]),
    refused("zero_stride", "pool2d", "strides", X=IMAGE, pooling_type="max", ksize=[2, 2], strides=[0, 0]),
    refused("rank", "pool2d", "X", X=feed(N, 2, W), pooling_type="max", ksize=[2, 2]),
    refused("input_too_small", "pool2d", [], X=IMAGE, pooling_type="max", ksize=[9, 9]),
]
