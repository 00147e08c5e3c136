"""What the tables cannot hold: operators that no Paddle has any more, wide batches, and sparse tables."""

import numpy as np
import pytest

import sampan
from operators.checks import assert_same_results, both_engines
from operators.recurrent import GATES, stack_weights
from operators.rows import generator
from programs import SELECTED_ROWS, Program, Typed, sparse_record
from sampan import core, static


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


def test_an_operator_that_needs_a_lod_asks_for_it():
    p = Program()
    p.fetch(p.op("sequence_pool", X=p.op("relu", X=p.feed("x", [-1, 2], lod_level=1))))
    with pytest.raises(ValueError, match=r"sequence_pool .*needs a LoD, but the feed .* was given none"):
        load(p).run({"x": np.ones((3, 2), "float32")})


IDS = [2**40, 7, 3, 11]
ROWS = np.arange(1, 11, dtype="float32").reshape(5, 2)  # A table that grows has room to spare.


def save_sparse(folder, op_type="lookup_table", record=None, **attributes):
    p = Program()
    table = p.var("table", [2**41, 2], kind=SELECTED_ROWS, persistable=True)
    p.fetch(p.op(op_type, W=table, Ids=p.feed("ids", [-1, 1], "int64"), **attributes))
    (folder / "__model__").write_bytes(p.program_bytes())
    (folder / "table").write_bytes(record or sparse_record(IDS, 2**41, ROWS))
    return folder


def ids(*values):
    return {"ids": np.array(values, "int64").reshape(-1, 1)}


@both_engines
def test_a_sparse_table_gives_zeros_for_what_it_lacks(optimize, tmp_path):
    model = sampan.load(save_sparse(tmp_path, is_test=True, padding_idx=Typed("long", 11)), optimize=optimize)
    assert model.run(ids(3, 0, 2**40, 8, 11, 7, 2**50))[0].tolist() == [
        [5, 6],
        [0, 0],
        [1, 2],
        [0, 0],
        [0, 0],
        [3, 4],
        [0, 0],
    ]
    with pytest.raises(ValueError, match="must not be negative"):
        model.run(ids(-2))


@both_engines
@pytest.mark.parametrize("op_type", ["lookup_table", "lookup_table_v2"])
def test_without_is_test_an_id_must_have_a_row(op_type, optimize, tmp_path):
    model = sampan.load(save_sparse(tmp_path, op_type), optimize=optimize)
    assert model.run(ids(11))[0].ravel().tolist() == [7, 8]
    with pytest.raises(ValueError, match=r"lookup_table.*no row for the id 4"):
        model.run(ids(4))


def test_a_sparse_table_is_a_selected_rows_of_the_scope_and_is_saved_as_it_came(tmp_path):
    exe, scope = static.Executor(), core.Scope()
    with static.scope_guard(scope):
        program, feeds, fetches = static.load_inference_model(save_sparse(tmp_path), exe)
        table = scope.find_var("table").get_selected_rows()
        assert (scope.local_var_names(), table.rows(), table.height()) == (["table"], IDS, 2**41)
        assert exe.run(program, ids(7), fetches)[0].tolist() == [[3, 4]]
        static.save_inference_model(tmp_path / "copy", feeds, fetches, exe, program=program)
        table.set_rows([7])
        assert exe.run(program, ids(7), fetches)[0].tolist() == [[1, 2]]
    assert (tmp_path / "copy.pdiparams").read_bytes() == (tmp_path / "table").read_bytes()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (sparse_record(IDS, 9, ROWS[:3]), "4 ids"),
        (sparse_record(IDS, 9, ROWS.T), r"declares float32 \[-1,2\]"),
        (bytes(4) + (2**61).to_bytes(8, "little") + bytes(40), "truncated"),
    ],
    ids=["few_rows", "width", "count"],
)
def test_a_damaged_sparse_table_is_refused(record, message, tmp_path):
    with pytest.raises(ValueError, match=f"weight 'table'.*{message}"):
        sampan.load(save_sparse(tmp_path, record=record))
