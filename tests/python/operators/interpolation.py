from operators.rows import EMPTY, PIR, F, N, Varying, api, constant, fed, feed, generator, op, paddle, refused

IMAGE = feed(N, 1, Varying(3, 5), Varying(4, 3))
LARGE = feed(1, 1, Varying(7, 10), Varying(9, 11))
DEEP = feed(1, 19, 2, Varying(2, 1))
MODES = ["nearest", "bilinear"]
LEGACY = ["nearest_interp", "bilinear_interp", "nearest_interp_v2", "bilinear_interp_v2"]


def both(name, x, only=None, **options):
    return api(name, lambda x: [F.interpolate(x, mode=mode, **options) for mode in MODES], x, only=only)


def bilinear(name, x, **options):
    return api(f"bilinear_{name}", lambda x: F.interpolate(x, mode="bilinear", **options), x)


def resized(name, size):
    """To `size(y)`, where y is another image."""

    def build(x, y):
        return [F.interpolate(x, size(y), mode=mode) for mode in MODES]

    return api(name, build, IMAGE, feed(1, 1, Varying(4, 2), Varying(5, 7)))


def legacy(name, op_type, x=IMAGE, **arguments):
    return op(f"{op_type}_{name}", op_type, X=x, interp_method=op_type.split("_")[0], **arguments)


def scale(op_type, factor):
    return [factor, factor] if op_type.endswith("_v2") else factor


def other(mode, name, x, **options):
    """With and without aligned corners."""

    def build(x):
        layout = {"data_format": {3: "NCW", 4: "NCHW", 5: "NCDHW"}[len(x.shape)]}
        corners = [False] if mode == "nearest" else [False, True]
        return [F.interpolate(x, mode=mode, align_corners=flag, **layout | options) for flag in corners]

    return api(f"{mode}_{name}", build, x)


def drawn(seed):
    random = generator("interpolation", seed)
    return [
        other(
            mode,
            f"drawn_{seed}",
            feed(N, 1, *random.randint(2, 5, axes).tolist()),
            size=random.randint(1, 6, axes).tolist(),
            align_mode=seed % 2,
        )
        for mode, axes in [("linear", 1), ("bicubic", 2), ("trilinear", 3), ("nearest", 3)]
    ]


LINE = feed(N, 2, Varying(4, 7))
VOLUME = feed(N, 1, Varying(2, 3), 2, Varying(3, 2))

ROWS = [
    both("doubling", DEEP, scale_factor=2),
    both("size", IMAGE, size=[5, 7]),
    both("shrinking", LARGE, size=[3, 4]),
    both("same_size", feed(N, 2, 3, 4), size=[3, 4]),
    both("to_one_pixel", IMAGE, size=[1, 1]),
    both("from_one_pixel", feed(N, 2, 1, 1), size=[2, 3]),
    both("two_scales", IMAGE, scale_factor=[1, 3]),
    both("fractional_scale", IMAGE, scale_factor=[1.5, 1.7]),
    both("fractional_shrinking", LARGE, scale_factor=[0.5, 0.3]),
    both("scale_that_keeps_the_size", IMAGE, scale_factor=1.1),
    both("scale_that_keeps_one_side", IMAGE, scale_factor=[1.1, 2.0]),
    both("scale_that_rounds_in_float32", feed(1, 1, Varying(10, 20), 10), scale_factor=[0.7, 0.9]),
    both("ratio_that_rounds_in_float32", feed(1, 1, 1, Varying(14, 26)), size=[1, 46]),
    both("nhwc", feed(N, 2, Varying(3, 2), 2), size=[3, 5], data_format="NHWC"),
    both("empty_batch", feed(EMPTY, 1, 2, 2), scale_factor=2, only=PIR),
    bilinear("corners", IMAGE, size=[5, 7], align_corners=True),
    bilinear("corners_scale", IMAGE, scale_factor=1.5, align_corners=True),
    bilinear("corners_shrinking", LARGE, size=[1, 4], align_corners=True),
    bilinear("align_mode_1", IMAGE, size=[5, 7], align_mode=1),
    bilinear("align_mode_1_scale", IMAGE, scale_factor=1.5, align_mode=1),
    resized("size_from_shape", lambda y: paddle.shape(y)[2:]),
    resized("size_from_dims", lambda y: [paddle.shape(y)[2] * 2, 3]),
    api(
        "scale_from_weight",
        lambda x, factors: [F.interpolate(x, scale_factor=factors, mode=mode) for mode in MODES],
        IMAGE,
        constant([2.0, 1.5], "float32"),
    ),
    *(
        row
        for name in LEGACY
        for row in [
            legacy("defaults", name, out_h=5, out_w=6),
            legacy("half_pixel", name, out_h=4, out_w=7, align_corners=False, align_mode=0),
            legacy("scale_beats_size", name, out_h=9, out_w=9, scale=scale(name, 1.5), align_corners=False),
            legacy(
                "scale_tensor",
                name,
                scale=scale(name, 3.0),
                Scale=constant([1.5], "float32"),
                align_corners=False,
            ),
            legacy("out_size", name, out_h=9, out_w=9, OutSize=constant([4, 5]), align_corners=False),
            legacy(
                "out_size_and_scale",
                name,
                scale=scale(name, 3.0),
                OutSize=constant([4, 5]),
                align_corners=False,
            ),
            legacy("size_tensor", name, OutSize=constant([9, 9]), SizeTensor=[constant([2]), constant([5])]),
        ]
    ),
    other("linear", "scale", LINE, scale_factor=1.7),
    other("linear", "nwc", feed(N, 3, 2), size=[5], data_format="NWC"),
    other("bicubic", "scale", IMAGE, scale_factor=[1.5, 1.7]),
    other("bicubic", "shrinking", LARGE, size=[1, 4]),
    other("bicubic", "deep", DEEP, size=[3, 2]),
    other("bicubic", "scale_that_keeps_the_size", IMAGE, scale_factor=1.1),
    other("trilinear", "doubling", VOLUME, scale_factor=2),
    other("trilinear", "frames_only", VOLUME, scale_factor=[1, 2, 1.5]),
    other("trilinear", "scale_that_keeps_the_frames", VOLUME, scale_factor=[2, 1.2, 1.2]),
    other("trilinear", "ndhwc", feed(N, 2, 2, 2, 2), size=[3, 1, 3], data_format="NDHWC"),
    other("nearest", "volume", VOLUME, scale_factor=[1.5, 2, 1.7]),
    legacy("defaults", "linear_interp", LINE, out_w=5),
    legacy("scale", "bicubic_interp", scale=1.5, align_corners=False),
    legacy("scale", "trilinear_interp", VOLUME, scale=1.5, align_corners=False, align_mode=0),
    legacy("volume_corners", "nearest_interp_v2", VOLUME, out_d=4, out_h=3, out_w=2),
    legacy("int32", "nearest_interp_v2", feed(N, 2, 2, 2, dtype="int32"), out_h=3, out_w=4),
    legacy(
        "int64", "nearest_interp_v2", feed(N, 1, 2, 2, dtype="int64", span=(2**60, 2**61)), out_h=3, out_w=4
    ),
    legacy("uint8", "bilinear_interp_v2", feed(N, 1, 2, 3, dtype="uint8", span=(0, 256)), out_h=3, out_w=5),
    api(
        "size_from_data",
        lambda x, size: [F.interpolate(x, size, mode=mode) for mode in [*MODES, "bicubic"]],
        IMAGE,
        fed(Varying([4, 5], [2, 6]), "int32"),
    ),
    api(
        "scale_from_data",
        lambda x, factors: [
            F.interpolate(x, scale_factor=factors, mode=mode) for mode in [*MODES, "bicubic"]
        ],
        IMAGE,
        fed(Varying([1.5, 1.7], [1.1, 1.2])),
    ),
    legacy("one_scale_from_data", "bilinear_interp", Scale=fed(Varying([1.5], [0.7])), align_corners=False),
    *(row for seed in range(2) for row in drawn(seed)),
]

REFUSALS = [
    refused("negative_size_from_data", "bilinear_interp_v2", "-2", X=IMAGE, OutSize=fed([-2, 3], "int32")),
    refused("negative_scale_from_data", "bilinear_interp_v2", "Scale", X=IMAGE, Scale=fed([-2.0])),
    refused("two_scales_for_a_volume", "trilinear_interp_v2", "scale", X=VOLUME, scale=[2.0, 2.0]),
    refused("no_size", "nearest_interp_v2", [], X=IMAGE, interp_method="nearest"),
    refused("scaled_to_nothing", "bilinear_interp_v2", [], X=IMAGE, scale=[0.1, 0.1]),
    refused("rank", "bilinear_interp_v2", "X", X=feed(N, 3), out_h=2, out_w=2),
    refused("three_sizes", "bilinear_interp_v2", "3", X=IMAGE, OutSize=constant([2, 2, 2])),
    refused("data_layout", "bilinear_interp_v2", "CHWN", X=IMAGE, out_h=2, out_w=2, data_layout="CHWN"),
    refused("empty_image", "bilinear_interp_v2", [], X=feed(N, 1, 0, 2), out_h=2, out_w=2),
]
