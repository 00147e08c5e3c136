from dataclasses import replace

import numpy as np

from operators.rows import (
    N,
    Varying,
    api,
    fed,
    feed,
    generator,
    op,
    paddle,
    raw,
    refused,
    sequences,
    unconvertible,
    weight,
)

STEPS = Varying(4, 5)
LENGTHS = Varying([[2, 4, 1]], [[5]])
SEQUENCES = Varying(3, 1)
GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
LSTM_SCRATCH = ("BatchGate", "BatchCellPreAct")
GRU_SCRATCH = ("BatchGate", "BatchResetHiddenPrev", "BatchHidden")


def small(*shape):
    return weight(*shape, span=(-0.5, 0.5))


def stack_weights(mode, inputs, units, layers, directions):
    """All the cells' matrices, and then their biases."""
    gates = GATES[mode] * units
    widths = [inputs] * directions + [directions * units] * (layers - 1) * directions
    matrices = [small(gates, size) for width in widths for size in (width, units)]
    return matrices + [small(gates)] * len(matrices)


def dropout_state():
    if not paddle.framework.in_pir_mode():
        return paddle.static.default_main_program().global_block().create_var(dtype="uint8")
    # The suffix keeps it out of the weights file.
    name, zeros = "dropout_state__non_persistable", paddle.nn.initializer.Constant(0)
    paddle.static.global_scope().var(name).get_tensor().set(np.zeros(0, "uint8"), paddle.CPUPlace())
    return paddle.pir.core.create_parameter("uint8", [0], name, initializer=zeros, trainable=False)


def layer(name, mode, inputs, units, layers=1, directions=1, lengths=None, batch=N, states=True):
    """One of paddle.nn's layers, on the row's weights."""
    weights = stack_weights(mode, inputs, units, layers, directions)
    first = [feed(layers * directions, batch, units)] * (2 if mode == "LSTM" else 1) * states

    def build(x, *rest):
        direction = "bidirect" if directions == 2 else "forward"
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            if mode.startswith("RNN"):
                net = paddle.nn.SimpleRNN(inputs, units, layers, direction, activation=mode[4:].lower())
            else:
                net = getattr(paddle.nn, mode)(inputs, units, layers, direction)
        net.eval()
        net._dropout_state = dropout_state()
        net._all_weights = list(rest[: len(weights)])
        given = rest[len(weights) :][: len(first)]
        out, last = net(x, given[0] if len(given) == 1 else given or None, rest[-1] if lengths else None)
        return [out, *last] if mode == "LSTM" else [out, last]

    return api(name, build, feed(batch, STEPS, inputs), *weights, *first, *[lengths] * bool(lengths))


def drawn_layer(mode, index):
    random = generator("rnn", mode, index)
    inputs, units, layers, directions, batch = (random.randint(1, high) for high in (5, 7, 3, 3, 5))
    lengths = fed(random.randint(1, 5, batch).tolist(), "int64") if index else None
    return layer(f"{mode.lower()}_{index}", mode, inputs, units, layers, directions, lengths, batch)


def cudnn_lstm(name, is_flat):
    """Paddle has it only for GPUs, so `rnn` stands in."""
    attributes = {"hidden_size": 3, "num_layers": 2, "is_bidirec": True, "is_test": True}

    def ours(p, x, h, c, lengths, *weights):
        flat = is_flat and p.op("concat", X=[p.op("reshape", X=each, shape=[-1]) for each in weights])
        given = {"W": flat} if is_flat else {"WeightList": list(weights)}
        slots = {"Input": x, "InitH": h, "InitC": c, "SequenceLength": lengths}
        out = ("Out", "LastH", "LastC", "Reserve", "StateOut")
        return p.op("cudnn_lstm", out, **slots, **given, **attributes)[:3]

    def theirs(p, x, h, c, lengths, *weights):
        out = {"Out": p.var(), "State": [p.var(), p.var()], "Reserve": p.var(), "DropoutState": p.var()}
        slots = {"Input": x, "PreState": [h, c], "SequenceLength": lengths, "WeightList": list(weights)}
        p.op("rnn", out=out, mode="LSTM", input_size=2, **slots, **attributes)
        return out["Out"], *out["State"]

    operands = [feed(STEPS, 2, 2), feed(4, 2, 3), feed(4, 2, 3), fed([4, 2], "int32")]
    operands += stack_weights("LSTM", 2, 3, 2, 2)
    return unconvertible(replace(raw(name, ours, *operands), stand_in=raw(name, theirs, *operands)))


def lstm(name, units=3, lengths=LENGTHS, peepholes=True, **arguments):
    slots = {"Input": sequences(lengths, 4 * units), "Weight": small(units, 4 * units)}
    slots["Bias"] = small(1, (7 if peepholes else 4) * units)
    return op(name, "lstm", ("Hidden", "Cell"), LSTM_SCRATCH, use_peepholes=peepholes, **slots, **arguments)


def gru(name, units=3, lengths=LENGTHS, **arguments):
    slots = {"Input": sequences(lengths, 3 * units), "Weight": small(units, 3 * units)}
    return op(name, "gru", "Hidden", GRU_SCRATCH, **slots, **arguments)


def drawn_fluid(make, index):
    random = generator(make.__name__, index)
    lengths = Varying(*([random.randint(1, 5, random.randint(1, 4)).tolist()] for _ in range(2)))
    flags = {
        name: bool(random.randint(2))
        for name in ("is_reverse", "peepholes" if make is lstm else "origin_mode")
    }
    return make(f"fluid_{make.__name__}_{index}", random.randint(1, 20), lengths, **flags)


def fusion_lstm(name, peepholes, **arguments):
    scratch = (
        "XX",
        "BatchedInput",
        "BatchedHidden",
        "BatchedCell",
        "ReorderedH0",
        "ReorderedC0",
        "CheckedCell",
    )
    slots = {"X": sequences(LENGTHS, 2), "WeightX": small(2, 12), "WeightH": small(3, 12)}
    slots["Bias"] = small(1, 21 if peepholes else 12)
    return op(name, "fusion_lstm", ("Hidden", "Cell"), scratch, use_peepholes=peepholes, **slots, **arguments)


def fusion_gru(name, **arguments):
    slots = {"X": sequences(LENGTHS, 2), "WeightX": small(2, 9), "WeightH": small(3, 9)}
    return op(
        name,
        "fusion_gru",
        "Hidden",
        ("ReorderedH0", "XX", "BatchedInput", "BatchedOut"),
        **slots,
        **arguments,
    )


def fusion_gru_origin():
    """Paddle's own kernel ignores `origin_mode`, which only oneDNN's honours, so `gru` stands in."""

    def unfused(p, x, input_weights, hidden_weights):
        slots = {"Input": p.op("mul", X=x, Y=input_weights), "Weight": hidden_weights}
        return p.op("gru", ("Hidden", *GRU_SCRATCH), origin_mode=True, **slots)[0]

    row = fusion_gru("fusion_gru_origin", origin_mode=True)
    return replace(row, stand_in=raw(row.name, unfused, *row.operands))


def gru_unit(name, units=3, **arguments):
    slots = {"Input": feed(N, 3 * units), "HiddenPrev": feed(N, units), "Weight": small(units, 3 * units)}
    return op(name, "gru_unit", ("Hidden", "Gate", "ResetHiddenPrev"), **slots, **arguments)


STATE = feed(SEQUENCES, 3)
ROWS = [
    *(drawn_layer(mode, index) for mode in GATES for index in range(2)),
    layer("lstm_from_zeros", "LSTM", 3, 2, 2, 2, states=False),
    layer("gru_lengths", "GRU", 2, 3, 2, 2, fed(Varying([2, 4], [3]), "int32")),
    layer("lstm_empty_sequence", "LSTM", 2, 2, 1, 2, fed(Varying([0, 4], [1]), "int64")),
    cudnn_lstm("cudnn_lstm_list", is_flat=False),
    cudnn_lstm("cudnn_lstm_flat", is_flat=True),
    *(drawn_fluid(make, index) for make in (lstm, gru) for index in range(3)),
    lstm("lstm_states", H0=STATE, C0=STATE, is_reverse=True),
    lstm("lstm_activations", gate_activation="tanh", cell_activation="relu", candidate_activation="sigmoid"),
    lstm("lstm_identity", peepholes=False, cell_activation="identity", candidate_activation="relu"),
    lstm("lstm_empty_sequences", lengths=[[0, 3, 0, 2]]),
    gru("gru_state", H0=STATE, Bias=small(1, 9), is_reverse=True),
    gru("gru_activations", activation="relu", gate_activation="tanh", origin_mode=True),
    fusion_lstm("fusion_lstm", peepholes=False),
    fusion_lstm("fusion_lstm_states", peepholes=True, H0=STATE, C0=STATE, is_reverse=True, use_seq=False),
    fusion_gru("fusion_gru"),
    fusion_gru("fusion_gru_state", H0=STATE, Bias=small(1, 9), is_reverse=True, use_seq=False),
    fusion_gru_origin(),
    gru_unit("gru_unit"),
    gru_unit("gru_unit_origin", 5, Bias=small(1, 15), origin_mode=True, activation=3, gate_activation=2),
]


def wrong_rnn(name, mentions, error=ValueError, **changes):
    slots = {
        "Input": feed(4, 2, 2),
        "PreState": feed(1, 2, 3),
        "WeightList": stack_weights("GRU", 2, 3, 1, 1),
    }
    arguments = slots | {"mode": "GRU", "hidden_size": 3} | changes
    return refused(name, "rnn", mentions, error, out=("Out", "State"), **arguments)


REFUSALS = [
    wrong_rnn("mode", "RNN_TANH", mode="LSTMP"),
    wrong_rnn("one_state", "2 states", mode="LSTM"),
    wrong_rnn("units", ["9", "12"], hidden_size=4),
    wrong_rnn("states_of_another_batch", "first hidden state", PreState=feed(1, 3, 3)),
    wrong_rnn("few_weights", "8 weights", is_bidirec=True, PreState=feed(2, 2, 3)),
    wrong_rnn("layers", "'num_layers'", num_layers=2**30),
    wrong_rnn("long_sequence", "from 0 to 4", SequenceLength=fed([5, 1], "int32")),
    wrong_rnn("negative_length", "is -1", SequenceLength=fed([-1, 1], "int64")),
    wrong_rnn("training_dropout", "dropout", NotImplementedError, num_layers=2, dropout_prob=0.5),
    refused("no_lod", "gru", "needs a LoD", out="Hidden", Input=feed(4, 9), Weight=small(3, 9)),
    refused("gates", "gru", ["8", "9"], out="Hidden", Input=sequences(LENGTHS, 8), Weight=small(3, 9)),
    refused(
        "no_peepholes",
        "lstm",
        ["Bias", "21"],
        out=("Hidden", "Cell"),
        Input=sequences(LENGTHS, 12),
        Weight=small(3, 12),
        Bias=small(1, 12),
    ),
]
