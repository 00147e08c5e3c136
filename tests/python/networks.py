"""Seeded random layers and networks, for holding the passes and tuned kernels to the reference ones."""

from dataclasses import dataclass

import numpy as np

from programs import Program, Var

# Around every vector width and panel width.
CHANNELS = [1, 2, 3, 5, 8, 15, 16, 17, 24, 33, 48, 50, 64, 100]


@dataclass(frozen=True)
class Image:
    var: Var
    channels: int


class Network:
    """Builds NCHW layers that take any height and width."""

    def __init__(self, seed, channels=None):
        self.rng = np.random.default_rng(seed)
        self.program = Program()
        channels = channels or self.pick(*CHANNELS)
        self.input = Image(self.program.feed("x", [-1, channels, -1, -1]), channels)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def weights(self, *shape, fan_in=1):
        return (self.rng.normal(size=shape) / np.sqrt(fan_in)).astype("float32")

    def apply(self, op_type, x, channels=None, slot="X", **arguments):
        return Image(self.program.op(op_type, **{slot: x.var}, **arguments), channels or x.channels)

    def binary(self, name, x, y):
        return self.apply(f"elementwise_{name}", x, Y=y.var if isinstance(y, Image) else y)

    def conv(self, x, channels=None, size=(1, 1), groups=1, **attributes):
        channels = channels or self.pick(*CHANNELS)
        inputs = x.channels // groups
        taps = self.weights(channels, inputs, *size, fan_in=inputs * size[0] * size[1])
        attributes = attributes or {"padding_algorithm": "SAME"}
        return self.apply(
            "conv2d", x, channels, "Input", Filter=taps, groups=groups, out="Output", **attributes
        )

    def window(self):
        """A filter's size, and attributes with enough padding for an image of one pixel."""
        size = self.pick((1, 1), (3, 3), (3, 3), (5, 5), (1, 3), (7, 2), (2, 5))
        strides = self.pick([1, 1], [1, 1], [2, 2], [2, 1], [1, 2], [3, 4])
        if self.pick(True, False, False):
            return size, {"strides": strides, "padding_algorithm": "SAME"}
        dilations = self.pick([1, 1], [1, 1], [2, 3])
        paddings = []
        for side, dilation in zip(size, dilations, strict=True):
            total = (side - 1) * dilation + self.pick(0, 0, 3)
            before = int(self.rng.integers(total + 1))
            paddings += [before, total - before]
        return size, {"strides": strides, "dilations": dilations, "paddings": paddings}

    def epilogue(self, x):
        for _ in range(self.pick(0, 1, 2, 4)):
            x = self.pick(self.affine, self.affine, self.activation)(x)
        return x

    def affine(self, x):
        shape = self.pick((1,), (1,), (x.channels, 1, 1))
        values = self.rng.uniform(0.5, 1.5, shape) * self.pick(-1, 1)
        return self.binary(self.pick("add", "sub", "mul", "mul", "div"), x, values.astype("float32"))

    def activation(self, x):
        name = self.pick(
            "relu", "relu6", "hard_swish", "hard_sigmoid", "gate", "swish", "gelu", "leaky_relu", "tanh"
        )
        return self.binary("mul", x, self.apply("hard_sigmoid", x)) if name == "gate" else self.apply(name, x)

    # The layers that the tests draw from.

    def pointwise(self, x):
        return self.epilogue(self.conv(x))

    def dense(self, x):
        size, attributes = self.window()
        return self.epilogue(self.conv(x, size=size, **attributes))

    def winograd(self, x):
        x = x if x.channels >= 16 else self.conv(x, 16 + x.channels)
        return self.epilogue(self.conv(x, size=(3, 3), paddings=self.pick([1, 1], [2, 0, 0, 3])))

    def depthwise(self, x):
        size, attributes = self.window()
        return self.epilogue(self.conv(x, x.channels, size, x.channels, **attributes))

    def some_groups(self, x):
        return self.pick(*[count for count in range(1, x.channels + 1) if x.channels % count == 0])

    def grouped(self, x):
        size, attributes = self.window()
        groups = self.some_groups(x)
        return self.epilogue(self.conv(x, groups * self.pick(2, 3), size, groups, **attributes))

    def transposed(self, x):
        groups = self.pick(1, 1, self.some_groups(x))
        channels = self.pick(1, 2) if groups > 1 else self.pick(1, 5, 16, 24)
        size, strides, paddings = self.pick(
            ((2, 2), [2, 2], [0, 0]),
            ((3, 3), [2, 2], [1, 1]),
            ((4, 4), [2, 2], [1, 1]),
            ((3, 2), [1, 3], [1, 0]),
        )
        taps = self.weights(x.channels, channels, *size, fan_in=x.channels // groups)
        attributes = {"groups": groups, "strides": strides, "paddings": paddings, "out": "Output"}
        return self.epilogue(
            self.apply("conv2d_transpose", x, channels * groups, "Input", Filter=taps, **attributes)
        )

    def residual(self, x):
        branch = self.epilogue(self.conv(x, x.channels, self.pick((3, 3), (5, 5)), x.channels))
        if self.pick(True, False):
            branch = self.epilogue(self.conv(self.pointwise(branch), x.channels, self.pick((1, 1), (3, 3))))
        return self.epilogue(self.binary("add", *self.pick((x, branch), (branch, x))))

    def excite(self, x):
        squeezed = self.apply("pool2d", x, pooling_type=self.pick("avg", "max"), ksize=[1, 1], adaptive=True)
        gate = self.apply("hard_sigmoid", self.conv(self.pointwise(squeezed), x.channels))
        return self.binary("add", x, self.binary("mul", x, gate))

    def pool(self, x):
        attributes = self.pick(
            {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1], "exclusive": self.pick(True, False)},
            {"ksize": [2, 2], "strides": [2, 2], "ceil_mode": True},
            {"ksize": [5, 2], "padding_algorithm": "SAME"},
            {"ksize": [7, 4], "adaptive": True},
        )
        return self.apply("pool2d", x, pooling_type=self.pick("avg", "max"), **attributes)

    def resize(self, x):
        size = self.pick({"scale": [2.0, 2.0]}, {"scale": [1.3, 1.7]}, {"out_h": 9, "out_w": 5})
        grid = {"align_corners": self.pick(True, False), "align_mode": self.pick(0, 1)}
        return self.apply(self.pick("nearest_interp_v2", "bilinear_interp_v2"), x, **size, **grid)

    def branches(self, x):
        parts = [x, self.pointwise(x), self.epilogue(self.conv(x, size=(3, 3)))]
        joined = self.program.op("concat", X=[part.var for part in parts], axis=1)
        return Image(joined, sum(part.channels for part in parts))

    def shuffle(self, x):
        groups = self.some_groups(x)
        shape = self.program.op("shape", Input=x.var)
        sides = self.program.op("slice", Input=shape, axes=[0], starts=[2], ends=[4])
        target = self.program.op("concat", X=[np.array([0, groups, x.channels // groups], "int32"), sides])
        swapped = self.apply("transpose2", self.apply("reshape2", x, Shape=target), axis=[0, 2, 1, 3, 4])
        return self.apply("reshape2", swapped, Shape=shape)

    def rearrange(self, x):
        axis = self.pick(2, 3)
        tail = self.apply("slice", x, slot="Input", axes=[axis], starts=[-3], ends=[2**31 - 1])
        joined = Image(self.program.op("concat", X=[tail.var, x.var], axis=axis), x.channels)
        return self.apply("transpose2", joined, axis=[0, 1, 3, 2])

    def reduce(self, x):
        name = self.pick("reduce_mean", "reduce_max", "reduce_min")
        reduced = self.apply(name, x, dim=self.pick([1], [2], [3], [1, 3], [1, 2, 3]), keep_dim=True)
        return self.binary("add", x, reduced)

    def softmax(self, x):
        return self.apply(self.pick("softmax", "log_softmax"), x, axis=self.pick(1, 2, 3))

    def attention(self, x):
        tokens = self.apply("transpose2", x, axis=[0, 2, 3, 1])
        scale, bias = self.weights(2, x.channels)
        if x.channels > 2:  # Narrower rows normalise rounding noise.
            tokens = self.apply(
                "layer_norm", tokens, Scale=scale, Bias=bias, begin_norm_axis=3, epsilon=0.1, out="Y"
            )
        keys = self.apply("matmul_v2", tokens, Y=self.weights(x.channels, x.channels, fan_in=x.channels**2))
        scores = self.apply("softmax", self.apply("matmul_v2", tokens, Y=keys.var, trans_y=True))
        return self.apply("transpose2", self.apply("matmul_v2", scores, Y=tokens.var), axis=[0, 3, 1, 2])


LAYERS = [
    Network.pointwise,
    Network.dense,
    Network.winograd,
    Network.depthwise,
    Network.grouped,
    Network.transposed,
    Network.residual,
    Network.excite,
    Network.pool,
    Network.resize,
    Network.branches,
    Network.shuffle,
    Network.rearrange,
    Network.reduce,
    Network.softmax,
    Network.attention,
]
