from dataclasses import replace

from operators.rows import (
    PIR,
    POSITIVE,
    H,
    N,
    W,
    api,
    constant,
    fed,
    feed,
    generator,
    op,
    paddle,
    raw,
    refused,
    unconvertible,
    weight,
)


def scale(*values):
    return constant(values, "float32")


# With a scale of 127 a value is its own level, so these are ties, near ties and overflows.
TIES = fed([-200, -128.5, -127.5, -2.5, -1.5, -0.5, 0, 0.49999997, 0.5, 1.5, 2.5, 2.5000002, 126.5, 127.5])
IMAGE, FILTER = feed(N, 3, H, 4), weight(4, 3, 1, 1)
LEVELS = weight(4, 3, 1, 2, dtype="int8", span=(-128, 128))
ZERO = constant([0])
WITH_SCALE = ("Out", "OutScale")
STATE = ("Out", "OutScale", "OutState", "OutAccum")

BY_LARGEST = ["fake_quantize_abs_max", "fake_quantize_dequantize_abs_max"]
BY_CHANNEL = ["fake_channel_wise_quantize_abs_max", "fake_channel_wise_quantize_dequantize_abs_max"]
BY_AVERAGE = ["fake_quantize_moving_average_abs_max", "fake_quantize_dequantize_moving_average_abs_max"]


def trained(p, op_type, x, in_scale, **attributes):
    """As models hold it: the scale is a weight, and an output too."""
    outputs = {"Out": p.var(), "OutScale": in_scale}
    return p.op(op_type, X=x, InScale=in_scale, is_test=True, out=outputs, **attributes)[0]


def at_inference(name, op_type, x, in_scale, **attributes):
    return raw(name, lambda p, x, s: trained(p, op_type, x, s, **attributes), x, in_scale)


def trained_channels(p, x, scales):
    return p.op(BY_CHANNEL[0], X=x, is_test=True, out={"Out": p.var(), "OutScale": scales})[0]


def frozen_convolution(p, x, in_scale, levels, filter_scales):
    x = trained(p, BY_AVERAGE[0], x, in_scale)
    y = p.op("conv2d", Input=x, Filter=levels, out={"Output": p.var(shape=[-1, 4, -1, 4])})
    return p.op(
        "fake_channel_wise_dequantize_max_abs", X=y, Scales=[filter_scales, in_scale], quant_bits=[8, 8]
    )


def simulated_convolution(p, x, in_scale, w):
    w, _ = p.op(BY_CHANNEL[1], X=w, out=WITH_SCALE)
    return p.op("conv2d", Input=trained(p, BY_AVERAGE[1], x, in_scale), Filter=w, out="Output")


def linear(name, op_type, x, scales, **attributes):
    return op(name, op_type, out="Y", X=x, Scale=scales, ZeroPoint=ZERO, **attributes)


def pir(name, op_type, operands, *attributes, results=1):
    """`operands` has None for an absent one."""

    def build(*values):
        given = iter(values)
        outputs = getattr(paddle._C_ops, op_type)(*[each and next(given) for each in operands], *attributes)
        return outputs[:results] if isinstance(outputs, tuple | list) else outputs

    return api(f"pir_{name}", build, *filter(None, operands), only=PIR)


def pir_linear(name, x, scales, axis, bits=8, round_type=0):
    """Paddle 3.2 runs dequantize_linear with the wrong kernel, so test_quantised.py has that."""
    highest = 2 ** (bits - 1) - 1
    attributes = (axis, bits, -highest - 1, highest, round_type, True, False)
    return pir(name, "quantize_linear", [x, scales, ZERO, scale(0), scale(0)], *attributes)


def drawn(index):
    random = generator("quantization", index)
    shape = random.randint(1, 6, random.randint(2, 5)).tolist()
    bits, round_type, axis = (int(random.choice(each)) for each in ([4, 8, 16], [0, 1], [0, 1]))
    x, scales = feed(*shape), weight(shape[axis], span=POSITIVE)
    one = scale(random.uniform(0.5, 2))
    common = {"bit_length": bits, "round_type": round_type}
    rows = [
        *[op(each, each, out=WITH_SCALE, X=x, **common) for each in BY_LARGEST],
        *[op(each, each, out=WITH_SCALE, X=x, quant_axis=axis, **common) for each in BY_CHANNEL],
        *[
            at_inference(each, each, x, one, **common)
            for each in [*BY_AVERAGE, "fake_quantize_range_abs_max"]
        ],
        *[linear(each, each, x, scales, quant_axis=axis, **common) for each in LINEAR],
        pir_linear("linear", x, scales, axis, bits, round_type),
        op("max_abs", "fake_dequantize_max_abs", X=x, Scale=one, max_range=random.uniform(100, 20000)),
        op("channels", DEQUANTIZE_CHANNELS, X=x, Scales=[scales], quant_bits=[bits], quant_axis=axis),
    ]
    return [replace(row, name=f"drawn_{index}_{row.name}") for row in rows]


LINEAR = ["quantize_linear", "dequantize_linear"]
DEQUANTIZE_CHANNELS = "fake_channel_wise_dequantize_max_abs"
TRAINING = {"X": IMAGE, "InAccum": scale(3), "InState": scale(2), "moving_rate": 0.75}
CODES, TABLE = feed(N, 9, dtype="int8", span=(-128, 128)), weight(128)

ROWS = [
    *[at_inference(f"{each}_ties", each, TIES, scale(127)) for each in BY_AVERAGE],
    *[at_inference(f"{each}_even_ties", each, TIES, scale(127), round_type=0) for each in BY_AVERAGE],
    *[op(f"{each}_training", each, out=STATE, InScale=scale(1), **TRAINING) for each in BY_AVERAGE],
    *[op(f"{each}_image", each, out=WITH_SCALE, X=IMAGE) for each in BY_LARGEST + BY_CHANNEL],
    at_inference("zero_scale", BY_AVERAGE[1], IMAGE, scale(0)),
    op("zero_channel", BY_CHANNEL[1], out=WITH_SCALE, X=fed([[0, 0], [1, -3]])),
    op("observer", "moving_average_abs_max_scale", unused="OutScale", X=IMAGE, is_test=True),
    op("observer_training", "moving_average_abs_max_scale", out=STATE, **TRAINING),
    raw("frozen", frozen_convolution, IMAGE, scale(1.5), weight(4, 3, 1, 1, span=(-127, 127)), weight(4)),
    raw("simulated", simulated_convolution, IMAGE, scale(1.5), FILTER),
    op(
        "dequantize_columns",
        DEQUANTIZE_CHANNELS,
        X=feed(N, W, 3),
        Scales=[weight(3), scale(40)],
        quant_bits=[8, 4],
        x_num_col_dims=2,
    ),
    op("dequantize_int8", "dequantize_abs_max", X=LEVELS, Scale=scale(1.5), max_range=127.0),
    op("dequantize_int16", "dequantize_abs_max", X=feed(N, dtype="int16"), Scale=scale(2), max_range=32767.0),
    op("dequantize_log", "dequantize_log", X=CODES, Dict=TABLE),
    linear("linear_ties", "quantize_linear", TIES, scale(127), quant_axis=-1),
    linear("linear_ties_away", "quantize_linear", TIES, scale(127), quant_axis=-1, round_type=1),
    linear("linear_int8_filter", "dequantize_linear", LEVELS, weight(4), quant_axis=0),
    linear("linear_int8_columns", "dequantize_linear", LEVELS, weight(3), quant_axis=1),
    linear(
        "linear_float64",
        "dequantize_linear",
        feed(N, dtype="float64"),
        weight(1, dtype="float64"),
        quant_axis=-1,
    ),
    *[
        linear(f"{each}_observer", each, IMAGE, scale(1), quant_axis=-1, only_observer=True)
        for each in LINEAR
    ],
    *[pir(each, each, [IMAGE], 8, 1, results=2) for each in BY_LARGEST],
    unconvertible(raw("trained_channels", trained_channels, FILTER, weight(4, span=POSITIVE))),
    pir("channels_and_back", BY_CHANNEL[1], [IMAGE], 8, 1, 0, results=2),
    *[pir(each, each, [IMAGE, scale(1.5), None, None], 0.9, 8, True, 1) for each in BY_AVERAGE],
    pir("range", "fake_quantize_range_abs_max", [IMAGE, scale(1.5), None], 100, 8, True, 0),
    pir("max_abs", "fake_dequantize_max_abs", [IMAGE, scale(1.5)], 127.0),
    pir("dequantize_int8", "dequantize_abs_max", [CODES, scale(1.5)], 127.0),
    pir("dequantize_log", "dequantize_log", [CODES, TABLE]),
    pir_linear("linear_ties", TIES, scale(127), -1),
    *[row for index in range(3) for row in drawn(index)],
]

REFUSALS = [
    refused("bits", BY_LARGEST[0], ["bit length", "40"], X=IMAGE, bit_length=40),
    refused("rounding", BY_LARGEST[0], ["round_type", "2"], X=IMAGE, round_type=2),
    refused("axis", BY_CHANNEL[0], "axis 4", out=WITH_SCALE, X=IMAGE, quant_axis=4),
    refused("no_scale", BY_AVERAGE[0], "0 elements", X=IMAGE, InScale=weight(0), is_test=True),
    refused("no_state", BY_AVERAGE[0], "InAccum", X=IMAGE, InScale=scale(1)),
    refused(
        "window", "fake_quantize_range_abs_max", "is_test", NotImplementedError, X=IMAGE, InScale=scale(1)
    ),
    refused("channels", "dequantize_linear", ["4", "5"], out="Y", X=LEVELS, Scale=weight(5)),
    refused(
        "float8",
        "quantize_linear",
        "float8",
        NotImplementedError,
        out="Y",
        X=FILTER,
        Scale=weight(4),
        qmax=448,
    ),
    refused("few_bits", DEQUANTIZE_CHANNELS, "quant_bits", X=IMAGE, Scales=[weight(3), scale(1)]),
    refused("short_table", "dequantize_log", "index", X=CODES, Dict=weight(2)),
]
