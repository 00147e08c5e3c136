"""Sampling at given points: grids and deformable convolution."""

from operators.rows import (
    F,
    H,
    N,
    Varying,
    W,
    api,
    constant,
    fed,
    feed,
    generator,
    op,
    paddle,
    refused,
    weight,
)

IMAGE = feed(N, 2, H, W)
BEYOND = (-2.6, 2.6)
PADDINGS = ["zeros", "border", "reflection"]


def sampled(name, x, grid, modes=("bilinear", "nearest"), paddings=PADDINGS):
    def build(x, grid):
        return [
            F.grid_sample(x, grid, mode, padding, corners)
            for mode in modes
            for padding in paddings
            for corners in (True, False)
        ]

    return api(f"grid_{name}", build, x, grid)


def affine(name, theta, shape):
    return api(
        f"affine_{name}", lambda x: [F.affine_grid(x, shape, corners) for corners in (True, False)], theta
    )


def deformable(name, x, filters, out, masked=True, **options):
    """`out` is the result's height and width."""
    taps = filters.shape[2] * filters.shape[3] * options.get("deformable_groups", 1)
    offsets = feed(x.shape[0], 2 * taps, *out, dtype=x.dtype)
    mask = [feed(x.shape[0], taps, *out, dtype=x.dtype, span=(0, 1))] * masked

    def build(x, offsets, filters, mask=None):
        return paddle.vision.ops.deform_conv2d(x, offsets, filters, mask=mask, **options)

    return api(f"deformable_{name}", build, x, offsets, filters, *mask)


def drawn(seed):
    random = generator("sampling", seed)

    def pair(low, high):
        return random.randint(low, high + 1, 2).tolist()

    sides, size, stride, padding, dilation = pair(5, 6), pair(1, 3), pair(1, 2), pair(0, 1), pair(1, 2)
    out = [(sides[i] + 2 * padding[i] - dilation[i] * (size[i] - 1) - 1) // stride[i] + 1 for i in range(2)]
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    return [
        deformable(f"drawn_{seed}", feed(N, 2, *sides), weight(2, 2, *size), out, **options),
        sampled(f"drawn_{seed}", feed(N, 1, *pair(2, 6)), feed(N, *pair(1, 3), 2, span=(-1.3, 1.3))),
        affine(f"drawn_{seed}", feed(2, 2, 3), [2, 1, *pair(2, 4)]),
    ]


ROWS = [
    sampled("inside", IMAGE, feed(N, 2, Varying(3, 2), 2, span=(-1, 1))),
    sampled("beyond", feed(N, 1, H, W), feed(N, 3, 4, 2, span=BEYOND)),
    sampled("deep", feed(1, 19, 3, 3), feed(1, 1, 3, 2, span=(-1.2, 1.2)), ["bilinear"], ["zeros"]),
    sampled("one_row", feed(1, 1, 1, 4), feed(1, 2, 3, 2, span=BEYOND), ["bilinear"]),
    sampled("edges", feed(1, 1, 3, 3), fed([[[[-1, -1], [1, 1], [-1, 1], [0, 0]]]]), ["bilinear"]),
    sampled("float64", feed(1, 1, 3, 4, dtype="float64"), feed(1, 2, 2, 2, dtype="float64")),
    sampled("volume", feed(N, 2, Varying(3, 2), 3, 4), feed(N, 2, 2, 2, 3, span=(-1.5, 1.5)), ["bilinear"]),
    sampled(
        "volume_nearest", feed(N, 1, 2, 3, 4), feed(N, 2, 2, 2, 3, span=BEYOND), ["nearest"], PADDINGS[1:]
    ),
    # Paddle 2 and 3 differ within half a pixel of a volume's faces, so these points lie inside or far out.
    sampled(
        "volume_nearest_zeros",
        feed(1, 1, 2, 3, 4),
        fed([[[[[0.2, -0.1, 0.3], [2, 0.1, 0.3], [0.6, 0.4, -3.2]]]]]),
        ["nearest"],
        ["zeros"],
    ),
    op("grid_defaults", "grid_sampler", out="Output", X=IMAGE, Grid=feed(N, 2, 2, 2, span=(-1.2, 1.2))),
    affine("image", feed(2, 2, 3), [2, 1, 3, 4]),
    affine("volume", feed(1, 3, 4), [1, 1, 2, 3, 2]),
    affine("float64", feed(1, 2, 3, dtype="float64"), [1, 1, 2, 3]),
    api(
        "affine_then_sample",
        lambda x, theta: F.grid_sample(x, F.affine_grid(theta, paddle.shape(x))),
        feed(N, 1, Varying(3, 2), 3),
        feed(N, 2, 3, span=(-1, 1)),
    ),
    op(
        "affine_shape_input",
        "affine_grid",
        out="Output",
        Theta=feed(2, 2, 3),
        OutputShape=constant([2, 1, 2, 3]),
    ),
    deformable("plain", feed(N, 2, H, 4), weight(2, 2, 3, 3), (H, 4), padding=1),
    deformable("unmasked", feed(N, 2, 4, 4), weight(3, 2, 3, 2), (2, 3), masked=False),
    deformable("deep", feed(1, 19, 3, 3), weight(2, 19, 2, 2, span=(-0.5, 0.5)), (2, 2)),
    deformable("groups", feed(N, 4, 4, 4), weight(6, 2, 3, 3), (2, 2), groups=2),
    deformable("point_groups", feed(N, 4, 4, 4), weight(2, 4, 2, 2), (2, 2), stride=2, deformable_groups=2),
    deformable("both_groups", feed(N, 6, 3, 3), weight(6, 3, 2, 2), (2, 2), groups=2, deformable_groups=3),
    deformable("float64", feed(1, 1, 3, 3, dtype="float64"), weight(1, 1, 2, 2, dtype="float64"), (2, 2)),
    *(row for seed in range(3) for row in drawn(seed)),
]


def bad_grid(name, mentions, grid, **attributes):
    return refused(f"grid_{name}", "grid_sampler", mentions, out="Output", X=IMAGE, Grid=grid, **attributes)


def bad_deformable(name, mentions, **arguments):
    fine = {"Input": feed(1, 2, 3, 3), "Offset": feed(1, 8, 2, 2), "Filter": weight(1, 2, 2, 2)}
    return refused(f"deformable_{name}", "deformable_conv", mentions, out="Output", **fine | arguments)


REFUSALS = [
    bad_grid("coordinates", ["3", "2"], feed(N, 2, 2, 3)),
    bad_grid("batch", "batch", feed(3, 2, 2, 2)),
    bad_grid("mode", "bicubic", feed(N, 2, 2, 2), mode="bicubic"),
    bad_grid("padding_mode", "wrap", feed(N, 2, 2, 2), padding_mode="wrap"),
    refused("affine_no_shape", "affine_grid", "output_shape", out="Output", Theta=feed(1, 2, 3)),
    refused(
        "affine_matrix",
        "affine_grid",
        "columns",
        out="Output",
        Theta=feed(1, 2, 2),
        output_shape=[1, 1, 2, 2],
    ),
    bad_deformable("offset_channels", ["6", "8"], Offset=feed(1, 6, 2, 2)),
    bad_deformable("offset_side", "offsets", Offset=feed(1, 8, 1, 2)),
    bad_deformable("mask", "mask", Mask=feed(1, 3, 2, 2)),
    bad_deformable("point_groups", "groups", Offset=feed(1, 24, 2, 2), deformable_groups=3),
]
