"""The tuned kernels of sampling, patches, volumes and narrow groups, against the reference kernels."""

import numpy as np
import pytest

import sampan
from networks import Image, Network
from programs import Program
from test_kernels import assert_matches_reference

SIDES = [(1, 1, 1), (0, 4, 4), (3, 7, 9), (1, 13, 35)]


def fed_weights(network, x, *shape):
    """Weights that are not constant: they are scaled by something that depends on the input."""
    count = network.program.op("shape", Input=x.var)
    batch = network.program.op("slice", Input=count, axes=[0], starts=[0], ends=[1])
    factor = network.program.op("cast", X=batch, in_dtype=2, out_dtype=5)
    return network.program.op(
        "elementwise_mul", X=network.weights(*shape, fan_in=np.prod(shape[1:])), Y=factor
    )


def narrow_groups(network, x):
    members, groups = network.pick(2, 4, 8), network.pick(2, 3, 5, 9)
    size, attributes = network.window()
    wide = network.conv(x, members * groups)
    return network.epilogue(network.conv(wide, wide.channels, size, groups, **attributes))


def computed_filter(network, x):
    size, attributes = network.window()
    groups = network.pick(1, x.channels, network.some_groups(x))
    channels = groups * network.pick(1, 2, 17 if groups == 1 else 3)
    taps = fed_weights(network, x, channels, x.channels // groups, *size)
    return network.apply(
        "conv2d", x, channels, "Input", Filter=taps, groups=groups, out="Output", **attributes
    )


def transposed_by_folding(network, x):
    groups = network.pick(1, network.some_groups(x))
    outputs = network.pick(1, 3 if groups > 1 else 19)
    shape = x.channels, outputs, *network.pick((3, 3), (1, 2))
    taps = network.pick(network.weights(*shape), fed_weights(network, x, *shape))
    window = network.pick({"dilations": [3, 2]}, {"strides": [4, 5]}, {"strides": [2, 2]})
    return network.apply(
        "conv2d_transpose", x, groups * outputs, "Input", Filter=taps, groups=groups, out="Output", **window
    )


def few_outputs(network, x):
    size, dilations = network.pick((7, 7), (1, 7), (5, 2)), network.pick([1, 1], [2, 3])
    window = network.pick({"padding_algorithm": "SAME"}, {"dilations": dilations, "paddings": [0, 13, 20, 1]})
    return network.epilogue(network.conv(network.conv(x, 17), network.pick(1, 3), size, **window))


def prelu(network, x):
    """After each kind of layer, and sometimes after its residual."""
    for size, groups in [((1, 1), 1), ((3, 3), 1), ((3, 3), 36), ((3, 3), 9), ((2, 2), 3)]:
        y = network.conv(x, 36, size, groups)
        y = network.binary("add", x, y) if x.channels == 36 and network.pick(True, False) else y
        x = network.apply("prelu", y, Alpha=network.weights(36), mode="channel")
        x = network.affine(x) if network.pick(True, False) else x
    taps = network.weights(36, 5, 2, 2, fan_in=36)
    y = network.apply("conv2d_transpose", x, 5, "Input", Filter=taps, strides=[2, 2], out="Output")
    return network.apply("prelu", y, Alpha=network.weights(5), mode="channel")


def pixel_shuffle(network, x):
    factor, channels = network.pick(2, 3), network.pick(1, 3, 17)
    y = network.affine(network.conv(x, channels * factor**2, network.pick((1, 1), (3, 3))))
    y = network.apply("prelu", y, Alpha=network.weights(y.channels), mode="channel")
    return network.conv(network.apply("pixel_shuffle", y, channels, upscale_factor=factor), 2)


def deformable(network, x):
    size, point_groups = network.pick((3, 3), (1, 3)), network.pick(1, network.some_groups(x))
    window = {"paddings": [size[0] // 2, 1], "strides": network.pick([1, 1], [2, 1])}
    points = point_groups * size[0] * size[1]
    slots = {"Offset": network.conv(x, 2 * points, size, **window).var}
    if network.pick(True, False):
        slots["Mask"] = network.apply("sigmoid", network.conv(x, points, size, **window)).var
    slots["Filter"] = network.weights(20, x.channels, *size, fan_in=x.channels * 3)
    return network.epilogue(
        network.apply(
            "deformable_conv", x, 20, "Input", deformable_groups=point_groups, out="Output", **slots, **window
        )
    )


def grid(network, x):
    points = network.apply("transpose2", network.apply("tanh", network.conv(x, 2)), axis=[0, 2, 3, 1])
    beyond = network.apply("scale", points, scale=1.2)
    modes = {
        "padding_mode": network.pick("zeros", "border", "reflection"),
        "align_corners": network.pick(True, False),
    }
    return network.apply("grid_sampler", x, Grid=beyond.var, out="Output", **modes)


def layout(network, x):
    """Matrices of every small side, one after another."""
    for axes in ([0, 2, 3, 1], [0, 1, 3, 2], [0, 3, 1, 2]):
        network.program.fetch(network.apply("transpose2", x, axis=axes).var)
    return network.apply(
        "channel_shuffle", network.conv(x, 6 * network.pick(3, 7, 23)), groups=network.pick(2, 2, 3, 6)
    )


def bicubic(network, x):
    size = network.pick({"scale": [2.0, 2.0]}, {"scale": [1.3, 1.7]}, {"out_h": 3, "out_w": 5})
    source = network.conv(x, size=(3, 3))
    return network.conv(
        network.apply("bicubic_interp_v2", source, align_corners=network.pick(True, False), **size)
    )


def unpool(network, x):
    window = {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]}
    maxima, indices = network.program.op("max_pool2d_with_index", X=x.var, out=("Out", "Mask"), **window)
    sides = network.program.op(
        "slice", Input=network.program.op("shape", Input=x.var), axes=[0], starts=[2], ends=[4]
    )
    return network.apply("unpool", Image(maxima, x.channels), Indices=indices, OutputSize=sides, **window)


def norm(network, x):
    scale, bias = network.weights(2, x.channels)
    groups = network.pick({"groups": network.some_groups(x)}, {})
    op_type = "group_norm" if groups else "instance_norm"
    return network.apply(
        op_type, network.conv(x, x.channels), Scale=scale, Bias=bias, epsilon=0.1, out="Y", **groups
    )


def volume(network, x):
    """The rows of the image become the depth, and its channels the height."""
    y = network.apply("transpose2", network.apply("unsqueeze2", x, axes=[1]), axis=[0, 1, 3, 2, 4])
    channels = 1
    for _ in range(2):
        groups = network.pick(1, channels)
        outputs = groups * network.pick(1, 2) if groups > 1 else network.pick(3, 16)
        taps = network.weights(
            outputs, channels // groups, network.pick(1, 3), 3, 2, fan_in=18 * channels // groups
        )
        window = {"strides": [network.pick(1, 2), 2, 1], "padding_algorithm": "SAME", "groups": groups}
        y = network.activation(
            network.apply("conv3d", y, outputs, "Input", Filter=taps, out="Output", **window)
        )
        channels = outputs
    y = network.apply(
        "pool3d", y, pooling_type=network.pick("avg", "max"), ksize=[3, 3, 1], paddings=[1, 1, 0]
    )
    taps = network.weights(channels, 2, 3, 1, 2, fan_in=channels)
    y = network.apply("conv3d_transpose", y, 2, "Input", Filter=taps, strides=[2, 1, 1], out="Output")
    return network.apply("trilinear_interp_v2", y, scale=[1.5, 1.0, 1.2])


def zeros_for_channels(network, x):
    """As ENet widens a shortcut."""
    shape = network.program.op("shape", Input=x.var)
    zeros = network.program.op("fill_constant", ShapeTensor=shape, value=0.0, dtype=5)
    return Image(network.program.op("concat", X=[x.var, zeros], axis=1), 2 * x.channels)


def residuals(network, x):
    for _ in range(3):
        x = network.apply("relu", network.binary("add", x, network.conv(x, x.channels, (3, 3))))
    return x


def tokens(network, x):
    """As SegFormer goes from a convolution to a sequence."""
    y = network.apply("flatten_contiguous_range", network.conv(x, 8, (3, 3)), start_axis=2, stop_axis=3)
    return network.apply("gelu", network.apply("transpose", y, axis=[0, 2, 1]))


def mask(network, x):
    above = network.apply("greater_than", x, Y=network.weights(1))
    return network.apply("cast", above, in_dtype=0, out_dtype=5)


LAYERS = [
    narrow_groups,
    computed_filter,
    transposed_by_folding,
    deformable,
    grid,
    bicubic,
    unpool,
    layout,
    few_outputs,
    prelu,
    pixel_shuffle,
    norm,
    volume,
    zeros_for_channels,
    residuals,
    tokens,
    mask,
]


def built(layer, seed):
    network = Network([seed, LAYERS.index(layer)], channels=[3, 8, 17, 20, 33, 66][seed % 6])
    network.program.fetch(layer(network, network.input).var)
    return network


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.__name__)
def test_layer(layer, seed, tmp_path, monkeypatch):
    assert_matches_reference(built(layer, seed), SIDES, tmp_path, monkeypatch)


def steps_of(network, folder, sides=(16, 16)):
    model = sampan.load(network.program.save(folder), threads=1)
    return model.profile({"x": network.weights(1, network.input.channels, *sides)})


@pytest.mark.parametrize(
    "layer", [computed_filter, transposed_by_folding, few_outputs, deformable, grid, bicubic, narrow_groups]
)
def test_streams_through_rings(layer, tmp_path, monkeypatch):
    network = Network(1, channels=3)
    network.program.fetch(network.conv(layer(network, network.conv(network.input, 16)), 2).var)
    assert_matches_reference(network, [(2, 45, 67)], tmp_path, monkeypatch)


@pytest.mark.parametrize("layer", [norm, deformable, bicubic, unpool, zeros_for_channels])
def test_no_transpose_is_left_between_convolutions(layer, tmp_path):
    network = Network(2, channels=3)
    inner = layer(network, network.conv(network.input, 8, (3, 3)))
    network.program.fetch(network.conv(inner, 1).var)
    assert [step.kernel for step in steps_of(network, tmp_path) if "transpose" in step.kernel] == []


def kernels_of(layer, folder):
    return [step.kernel for step in steps_of(built(layer, 1), folder) if step.library == "cpu"]


def test_residuals_from_the_input_stay_channels_last(tmp_path):
    assert kernels_of(residuals, tmp_path).count("transpose") == 2


def test_an_activation_of_tokens_is_part_of_the_layer(tmp_path):
    assert not any(kernel.startswith("map") for kernel in kernels_of(tokens, tmp_path))


def test_a_mask_is_one_step(tmp_path):
    assert kernels_of(mask, tmp_path) == ["map less select"]


def test_prelu_is_part_of_the_layer(tmp_path):
    network = Network(0, channels=3)
    y = network.apply("prelu", network.conv(network.input, 8), Alpha=network.weights(8), mode="channel")
    network.program.fetch(network.apply("leaky_relu", network.conv(y, 8, (3, 3))).var)
    assert [step.kernel for step in steps_of(network, tmp_path) if step.kernel.startswith("map")] == []


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("optimize", [False, True])
def test_grid_points_at_ties_and_beyond_all_numbers(optimize, axes, tmp_path):
    """A tie goes to the even pixel, as in Paddle 3. A point that is no place on the image gives zero."""
    program = Program()
    x = program.feed("x", [1] * (axes + 1) + [5])
    points = program.feed("points", [1] * axes + [-1, axes])
    program.fetch(program.op("grid_sampler", X=x, Grid=points, mode="nearest", out="Output"))
    places = [-1.25, -0.75, -0.25, 0.25, 0.75, 1.25, np.nan, np.inf, -np.inf, 1e30]
    grid = np.zeros([1] * axes + [len(places), axes], "float32")
    grid[..., 0] = places
    feeds = {"x": np.arange(1, 6, dtype="float32").reshape(x.shape), "points": grid}
    (result,) = sampan.load(program.save(tmp_path), optimize=optimize).run(feeds)
    assert result.ravel().tolist() == [1, 1, 3, 3, 5, 5, 0, 0, 0, 0]
