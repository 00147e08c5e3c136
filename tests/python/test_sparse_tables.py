"""Embeddings that are SelectedRows, which Paddle loads only from a folder with a file for each variable."""

import numpy as np
import pytest

import sampan
from operators.checks import both_engines
from programs import SELECTED_ROWS, Program, Typed, sparse_record
from sampan import core, passes, static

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


@both_engines
def test_slots_share_a_sparse_table(optimize):
    p = Program()
    table = p.var("table", [2**41, 2], kind=SELECTED_ROWS, persistable=True)
    slots = [p.feed(name, [-1, 1], "int64", lod_level=1) for name in "ab"]
    rows = [p.op("lookup_table", W=table, Ids=slot, is_test=True) for slot in slots]
    p.fetch(p.op("concat", X=[p.op("sequence_pool", X=each, pooltype="SUM") for each in rows], axis=1))
    feeds = {"a": core.LoDTensor([[2, 1]]), "b": core.LoDTensor([[0, 3]])}
    for tensor in feeds.values():
        tensor.set(ids(7, 3, 4)["ids"])
    model = sampan.load_bytes(p.program_bytes(), sparse_record(IDS, 2**41, ROWS), optimize=optimize)
    assert model.run(feeds)[0].tolist() == [[8, 10, 0, 0], [0, 0, 8, 10]]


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


@pytest.mark.parametrize("how", ["save_model", "optimize"])
def test_a_sparse_table_survives_editing(how, tmp_path):
    source, target = save_sparse(tmp_path, is_test=True), tmp_path / "edited"
    if how == "optimize":
        passes.optimize(source, target)
    else:
        core.save_model(*core.read_model(source), target)
    assert (target / "table").read_bytes() == (source / "table").read_bytes()
