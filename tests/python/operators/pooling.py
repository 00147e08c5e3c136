from operators.rows import (
    EMPTY,
    PIR,
    F,
    H,
    N,
    Varying,
    W,
    api,
    constant,
    feed,
    generator,
    op,
    paddle,
    refused,
    unconvertible,
)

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


def with_index(name, x, *arguments, only=None, **options):
    def build(x):
        pool = F.max_pool2d if len(x.shape) == 4 else F.max_pool3d
        return pool(x, *arguments, return_mask=True, **options)

    return api(f"with_index_{name}", build, x, only=only)


def unpooled(name, x, size, stride, padding=0, output_size=None):
    def build(x):
        pool, unpool = (F.max_pool2d, F.max_unpool2d) if len(x.shape) == 4 else (F.max_pool3d, F.max_unpool3d)
        maxima, indices = pool(x, size, stride, padding, return_mask=True)
        return unpool(maxima, indices, size, stride, padding, output_size=output_size)

    return api(f"unpool_{name}", build, x)


def lp(name, x, power, *arguments, **options):
    return unconvertible(
        api(f"lp_{name}", lambda x: F.lp_pool2d(x, power, *arguments, **options), x, only=PIR)
    )


def drawn(seed):
    random = generator("pooling", seed)
    sides, size, stride, padding = (random.randint(low, low + 2, 2).tolist() for low in (5, 2, 1, 0))
    name = f"drawn_{seed}"
    return [
        with_index(name, feed(N, 2, *sides), size, stride, padding),
        unpooled(name, feed(N, 1, *sides), size, size, output_size=sides),
        lp(name, feed(N, 1, *sides, span=(0.25, 2)), float(random.uniform(1, 3)), size, stride, padding),
    ]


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
    with_index("overlapping", NEGATIVE, 3, 2, 1),
    with_index("deep", DEEP, 2),
    unconvertible(with_index("ceil_mode", IMAGE, 2, ceil_mode=True, only=PIR)),
    with_index("volume", feed(N, 2, Varying(4, 3), 3, 4), [3, 2, 2], 2, [1, 0, 0]),
    api("with_index_ties", lambda x: F.max_pool3d(paddle.floor(x), 2, return_mask=True), feed(N, 2, 4, 4, 4)),
    api("with_index_adaptive", lambda x: F.adaptive_max_pool2d(x, [3, 4], return_mask=True), IMAGE),
    api("with_index_adaptive_volume", lambda x: F.adaptive_max_pool3d(x, 2, True), feed(N, 1, 3, 3, W)),
    api("adaptive_max", lambda x: F.adaptive_max_pool2d(x, 1), DEEP),
    op(
        "with_index_global",
        "max_pool2d_with_index",
        ["Out", "Mask"],
        X=IMAGE,
        ksize=[2, 2],
        global_pooling=True,
    ),
    unpooled("doubling", feed(N, 2, 4, 6), 2, 2),
    unpooled("overlapping", feed(N, 1, 5, 5), 3, 2, 1),
    unpooled("volume", feed(N, 1, 4, 2, 4), 2, 2),
    lp("euclidean", IMAGE, 2.0, 3, 2, 1),
    lp("ceil_mode_nhwc", NHWC, 4.0, 2, ceil_mode=True, data_format="NHWC"),
    unconvertible(op("pyramid_max", "spp", X=IMAGE, pyramid_height=2, pooling_type="max")),
    unconvertible(op("pyramid_avg", "spp", X=feed(N, 1, 7, 8), pyramid_height=3, pooling_type="avg")),
    *(row for seed in range(2) for row in drawn(seed)),
]

REFUSALS = [
    refused("unpool_index", "unpool", "9", X=feed(1, 1, 1, 1), Indices=constant([[[[9]]]]), ksize=[2, 2]),
    refused(
        "unpool_indices", "unpool", "indices", X=feed(1, 1, 1, 2), Indices=constant([[[[0]]]]), ksize=[2, 2]
    ),
    refused("lp_norm_type", "lp_pool2d", "norm_type", X=IMAGE, ksize=[2, 2]),
    refused("pyramid_height", "spp", "pyramid_height", X=IMAGE, pyramid_height=99, pooling_type="max"),
    refused("pooling_type", "pool2d", "median", X=IMAGE, pooling_type="median", ksize=[2, 2]),
    refused("no_window", "pool2d", "ksize", X=IMAGE, pooling_type="max"),
    refused("empty_window", "pool2d", "window", X=IMAGE, pooling_type="max", ksize=[0, 2]),
    refused("three_sizes", "pool2d", "ksize", X=IMAGE, pooling_type="max", ksize=[2, 2, 2]),
    refused("zero_stride", "pool2d", "strides", X=IMAGE, pooling_type="max", ksize=[2, 2], strides=[0, 0]),
    refused("rank", "pool2d", "X", X=feed(N, 2, W), pooling_type="max", ksize=[2, 2]),
    refused("input_too_small", "pool2d", [], X=IMAGE, pooling_type="max", ksize=[9, 9]),
]
