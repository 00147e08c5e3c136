"""What the tables cannot hold: wide batches, and operators that have only a NumPy reference."""

import numpy as np
import pytest

import sampan
from operators.checks import assert_same_results, both_engines
from operators.recurrent import GATES, stack_weights
from operators.rows import generator
from programs import Program
from sampan import core


def load(program, **options):
    return sampan._native.load_bytes(program.program_bytes(), program.weight_bytes(), **options)


def sequences(lengths, array):
    tensor = core.LoDTensor([lengths])
    tensor.set(array)
    return tensor


def uniform(random, *shape, bound=1.0):
    return random.uniform(-bound, bound, shape).astype("float32")


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@both_engines
@pytest.mark.parametrize("seed", range(3))
def test_lstm_unit_against_numpy(seed, optimize):
    """No Paddle that is still to be had has the operator."""
    random = generator("lstm_unit", seed)
    batch, units = random.randint(1, 20, 2)
    x, before = uniform(random, batch, 4 * units), uniform(random, batch, units)
    p = Program()
    p.fetch(
        *p.op(
            "lstm_unit",
            ("C", "H"),
            X=p.feed("x", [-1, -1]),
            C_prev=p.feed("c", [-1, -1]),
            forget_bias=seed / 2,
        )
    )
    i, f, o, candidate = np.split(x, 4, axis=1)
    memory = sigmoid(f + seed / 2) * before + sigmoid(i) * np.tanh(candidate)
    results = load(p, optimize=optimize).run({"x": x, "c": before})
    assert_same_results(results, [memory, sigmoid(o) * np.tanh(memory)], "lstm_unit")


@both_engines
@pytest.mark.parametrize(("reverse", "peepholes", "bound"), [(False, True, 0.0), (True, False, 0.25)])
def test_lstmp_against_numpy(reverse, peepholes, bound, optimize):
    """No Paddle that is still to be had has the operator."""
    random, lengths, units, width = generator("lstmp", reverse), [3, 0, 4], 5, 2
    x, weights, projection = (
        uniform(random, 7, 4 * units),
        uniform(random, width, 4 * units),
        uniform(random, units, width),
    )
    bias, peeps = uniform(random, 4, units), uniform(random, 3, units) * peepholes
    first = {"H0": uniform(random, 3, width), "C0": uniform(random, 3, units)}
    p = Program()
    slots = {"Input": p.feed("x", [-1, 4 * units], lod_level=1), "Weight": weights, "ProjWeight": projection}
    slots["Bias"] = np.concatenate([bias, peeps] if peepholes else [bias]).reshape(1, -1)
    attributes = {"is_reverse": reverse, "use_peepholes": peepholes, "cell_clip": bound, "proj_clip": bound}
    p.fetch(*p.op("lstmp", ("Projection", "Cell"), **slots, **first, **attributes))

    limit = bound or np.inf
    expected = [np.empty((7, size), "float32") for size in (width, units)]
    for rows, h, c in zip(np.split(np.arange(7), np.cumsum(lengths)[:-1]), *first.values(), strict=True):
        for row in rows[::-1] if reverse else rows:
            candidate, i, f, o = (x[row] + h @ weights).reshape(4, units) + bias
            c = sigmoid(i + peeps[0] * c) * np.tanh(candidate) + sigmoid(f + peeps[1] * c) * c
            c = c.clip(-limit, limit)
            h = np.tanh(sigmoid(o + peeps[2] * c) * np.tanh(c) @ projection).clip(-limit, limit)
            expected[0][row], expected[1][row] = h, c
    assert_same_results(load(p, optimize=optimize).run({"x": sequences(lengths, x)}), expected, "lstmp")


def assert_tuned_as_reference(program, feeds, kernel):
    expected = load(program, optimize=False).run(feeds)
    for partitions in (1, 3):
        model = load(program, partitions=partitions)
        assert_same_results(model.run(feeds), expected, kernel)
        assert (kernel, "cpu") in {(step.kernel, step.library) for step in model.profile(feeds)}


@pytest.mark.parametrize("mode", GATES)
def test_a_padded_batch_of_several_groups(mode):
    random, batch, units = generator("wide", mode), 53, 35
    p = Program()
    weights = [uniform(random, *each.shape, bound=0.2) for each in stack_weights(mode, 3, units, 1, 2)]
    first = [uniform(random, 2, batch, units) for _ in range(1 + (mode == "LSTM"))]
    out = {"Out": p.var(), "State": [p.var() for _ in first]}
    slots = {"Input": p.feed("x", [-1, batch, 3]), "SequenceLength": p.feed("lengths", [batch], "int64")}
    p.op(
        "rnn", out, PreState=first, WeightList=weights, mode=mode, hidden_size=units, is_bidirec=True, **slots
    )
    p.fetch(out["Out"], *out["State"])
    feeds = {"x": uniform(random, 5, batch, 3), "lengths": random.randint(0, 6, batch)}
    assert_tuned_as_reference(p, feeds, mode[:4].lower().rstrip("_"))


@pytest.mark.parametrize(("op_type", "gates", "biases"), [("lstm", 4, 7), ("gru", 3, 3)])
def test_a_packed_batch_of_several_groups(op_type, gates, biases):
    random, units = generator("wide", op_type), 35
    lengths = random.randint(0, 6, 80).tolist()
    p = Program()
    slots = {
        "Input": p.feed("x", [-1, gates * units], lod_level=1),
        "Bias": uniform(random, 1, biases * units),
    }
    slots["Weight"] = uniform(random, units, gates * units, bound=0.2)
    p.fetch(p.op(op_type, ("Hidden", "Cell"), is_reverse=True, **slots)[0])
    assert_tuned_as_reference(
        p, {"x": sequences(lengths, uniform(random, sum(lengths), gates * units))}, op_type
    )


def slots_program(random):
    """Two runs of pooled lookups, with a maximum between them that no run takes in."""
    p = Program()
    parts = []
    for index, kind in enumerate(["SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST"]):
        ids = p.feed(f"ids{index}", [-1, 1], "int64", lod_level=1)
        rows = p.op("lookup_table", W=uniform(random, 7, random.randint(1, 40)), Ids=ids)
        parts.append(p.op("sequence_pool", X=rows, pooltype=kind, pad_value=index / 2))
    p.fetch(p.op("concat", X=parts, axis=1))
    lengths = {var.name: random.randint(0, 4, 90).tolist() for var in p.feeds}
    return p, {name: sequences(each, random.randint(0, 7, (sum(each), 1))) for name, each in lengths.items()}


def test_pooled_lookups_side_by_side():
    assert_tuned_as_reference(*slots_program(generator("slots")), "pooled_slots")


def test_a_wrong_id_names_its_slot():
    program, feeds = slots_program(generator("slots"))
    with pytest.raises(ValueError, match=r"lookup_table \(block 0, op 4\).*the index 7 is out of range"):
        load(program).run(feeds | {"ids1": sequences([1] * 90, np.full((90, 1), 7))})


def test_an_operator_that_needs_a_lod_asks_for_it():
    p = Program()
    p.fetch(p.op("sequence_pool", X=p.op("relu", X=p.feed("x", [-1, 2], lod_level=1))))
    with pytest.raises(ValueError, match=r"sequence_pool .*needs a LoD, but the feed .* was given none"):
        load(p).run({"x": np.ones((3, 2), "float32")})
