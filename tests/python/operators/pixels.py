"""Operators that move elements between pixels, channels, frames and patches."""

from dataclasses import replace

from operators.rows import (
    F,
    H,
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

IMAGE = feed(N, 2, H, W)
WINDOW = {
    "kernel_sizes": [2, 2],
    "strides": [1, 1],
    "paddings": [0, 0, 0, 0],
    "dilations": [1, 1],
    "out": "Y",
}


def layouts(name, function, channels, height, width, *arguments, batch=N, dtype="float32"):
    """A row with the channels first, and one with them last."""
    shapes = {"NCHW": (channels, height, width), "NHWC": (height, width, channels)}
    return [
        api(
            f"{function}_{name}_{layout.lower()}",
            lambda x, layout=layout: getattr(F, function)(x, *arguments, data_format=layout),
            feed(batch, *shape, dtype=dtype),
        )
        for layout, shape in shapes.items()
    ]


def unfold(name, x, *arguments):
    return api(f"unfold_{name}", lambda x: F.unfold(x, *arguments), x)


def fold(name, x, *arguments):
    return api(f"fold_{name}", lambda x: F.fold(x, *arguments), x)


def im2sequence(name, x, **arguments):
    return op(f"im2sequence_{name}", "im2sequence", X=x, **arguments)


def space_to_depth(channels, side):
    """No Paddle to be had runs this operator, so it runs Darknet's formula as reshapes and a transpose."""
    x, name = feed(2, channels, side, 2 * side), f"space_to_depth_{side}"

    def formula(p, x):
        for op_type, attributes in [
            ("reshape2", {"shape": [2, side, side, channels // side**2, side, 2 * side]}),
            ("transpose2", {"axis": [0, 3, 4, 1, 5, 2]}),
            ("reshape2", {"shape": [2, channels * side**2, 1, 2]}),
        ]:
            x, _ = p.op(op_type, X=x, out=("Out", "XShape"), **attributes)
        return x

    return unconvertible(
        replace(op(name, "space_to_depth", X=x, blocksize=side), stand_in=raw(name, formula, x))
    )


def drawn(seed):
    random = generator("pixels", seed)

    def pair(low, high):
        return random.randint(low, high + 1, 2).tolist()

    sides, size, stride, padding, dilation = pair(5, 6), pair(1, 3), pair(1, 3), pair(0, 1), pair(1, 2)
    out = [(sides[i] + 2 * padding[i] - dilation[i] * (size[i] - 1) - 1) // stride[i] + 1 for i in range(2)]
    factor, groups = pair(2, 3)
    name = f"drawn_{seed}"
    return [
        unfold(name, feed(N, 1, *sides), size, stride, padding, dilation),
        fold(name, feed(2, size[0] * size[1], out[0] * out[1]), sides, size, stride, padding, dilation),
        im2sequence(name, feed(N, 1, *sides), kernels=size, strides=stride, paddings=padding + pair(0, 1)),
        layouts(name, "pixel_shuffle", factor**2, *pair(1, 2), factor)[seed % 2],
        layouts(name, "pixel_unshuffle", 1, factor, factor * groups, factor)[seed % 2],
        layouts(name, "channel_shuffle", factor * groups, *pair(1, 2), groups)[seed % 2],
        layouts(name, "temporal_shift", 5 + seed, *pair(1, 2), factor, 0.3, batch=factor * 2)[seed % 2],
    ]


ROWS = [
    *layouts("doubling", "pixel_shuffle", 8, Varying(2, 1), 3, 2),
    *layouts("halving", "pixel_unshuffle", 2, 2, 4, 2),
    *layouts("thirds", "channel_shuffle", 6, 2, Varying(2, 1), 3),
    *layouts("quarter", "temporal_shift", 8, 1, Varying(2, 1), 3, 0.25, batch=Varying(6, 3)),
    *layouts("nothing_moves", "temporal_shift", 1, 1, 2, 2, 0.25, batch=2),
    *layouts("one_frame", "temporal_shift", 4, 1, 2, 1, 0.25),
    *layouts("float64", "pixel_shuffle", 4, 1, 2, 2, dtype="float64"),
    api(
        "pixel_shuffle_between_convolutions",
        lambda x, a, b: F.conv2d(F.relu(F.pixel_shuffle(F.conv2d(x, a), 2)), b),
        feed(N, 2, 2, Varying(2, 3)),
        weight(8, 2, 1, 1),
        weight(1, 2, 2, 2),
    ),
    op("shuffle_channel", "shuffle_channel", X=feed(N, 6, 1, W), group=2),
    space_to_depth(8, 2),
    space_to_depth(9, 3),
    unfold("plain", feed(N, 2, 3, Varying(3, 4)), 2),
    unfold("four_paddings", IMAGE, [3, 2], 3, [0, 1, 2, 0]),
    unfold("float64", feed(1, 1, 3, 3, dtype="float64"), 2),
    fold("overlapping", feed(2, 8, 6), [3, 4], 2),
    fold("gaps", feed(1, 4, 4), [6, 5], 2, 3),
    op(
        "fold_any_batch", "fold", X=feed(N, 4, 10), output_sizes=[3, 4], **WINDOW | {"paddings": [0, 1, 0, 1]}
    ),
    im2sequence("columns", feed(N, 2, 3, W), kernels=[3, 1]),
    im2sequence("real_sizes", feed(2, 1, 4, 4), Y=fed([[8, 5], [3, 8]]), kernels=[2, 2], out_stride=[2, 2]),
    im2sequence("real_size_of_one", feed(1, 1, 3, 3), Y=fed([[2, 2]]), kernels=[2, 2]),
    *(row for seed in range(2) for row in drawn(seed)),
]


REFUSALS = [
    refused("pixel_shuffle_channels", "pixel_shuffle", ["2", "4"], X=IMAGE, upscale_factor=2),
    refused("pixel_shuffle_factor", "pixel_shuffle", "upscale_factor", X=IMAGE, upscale_factor=0),
    refused("pixel_unshuffle_height", "pixel_unshuffle", "height", X=IMAGE, downscale_factor=2),
    refused("channel_shuffle_groups", "channel_shuffle", ["2", "3"], X=IMAGE, groups=3),
    refused("space_to_depth_channels", "space_to_depth", "channels", X=feed(1, 2, 2, 2)),
    refused("temporal_shift_frames", "temporal_shift", "frames", X=IMAGE, seg_num=3),
    refused("temporal_shift_ratio", "temporal_shift", "shift_ratio", X=IMAGE, seg_num=2, shift_ratio=0.7),
    refused("unfold_too_small", "unfold", "small", X=feed(N, 1, 1, 3), **WINDOW),
    refused("fold_patches", "fold", ["5", "4"], X=feed(N, 4, 5), output_sizes=[3, 3], **WINDOW),
    refused(
        "im2sequence_real_size",
        "im2sequence",
        "image 1",
        X=feed(2, 1, 3, 3),
        Y=fed([[3, 3], [9, 3]]),
        kernels=[2, 2],
    ),
]
