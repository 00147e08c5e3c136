"""Loops, branches and arrays beyond the rows of operators/control.py: what one Paddle or both cannot run."""

import contextlib

import numpy as np
import pytest

import sampan
from operators.checks import both_engines
from programs import DTYPE_CODES, STEP_SCOPES, TENSOR_ARRAY, Program


def counted_loop(p, count, fill_body):
    """Runs the block that `fill_body(block)` fills, `count` times. It gives the variables that it writes."""
    i = p.op("fill_constant", shape=[1], dtype=DTYPE_CODES["int64"], value=0.0)
    going = p.op("less_than", X=i, Y=count, out={"Out": p.var(dtype="bool")})
    body = p.sub_block()
    written = fill_body(body)
    body.op("scale", X=i, bias=1.0, out={"Out": i})
    body.op("less_than", X=i, Y=count, out={"Out": going})
    outputs = {"Out": [*written, i, going], "StepScopes": p.var(kind=STEP_SCOPES)}
    p.op("while", X=[i, count], Condition=going, sub_block=body, out=outputs)


def load(program, optimize=True):
    return sampan.load_bytes(program.program_bytes(), program.weight_bytes(), optimize=optimize)


def trips(count):
    return {"count": np.array([count])}


@both_engines
def test_tensors_of_different_sizes_are_joined(optimize):
    p = Program()
    count, x, array = p.feed("count", [1], "int64"), p.feed("x", [2, -1]), p.var(kind=TENSOR_ARRAY)
    y = p.op("assign", X=x)

    def append_and_double(body):
        body.op("write_to_array", X=y, I=body.op("lod_array_length", X=array), out={"Out": array})
        body.op(
            "assign", X=body.op("concat", X=[y, body.op("scale", X=y, scale=3.0)], axis=1), out={"Out": y}
        )
        return [array, y]

    counted_loop(p, count, append_and_double)
    p.fetch(*p.op("tensor_array_to_tensor", X=array, axis=1, out=["Out", "OutIndex"]))
    model = load(p, optimize)
    parts = [np.float32([[1], [2]])]
    for count in range(1, 5):
        joined, sizes = model.run(trips(count) | {"x": parts[0]})
        np.testing.assert_array_equal(joined, np.hstack(parts))
        assert sizes.tolist() == [part.shape[1] for part in parts]
        parts.append(np.hstack([parts[-1], parts[-1] * 3]))
    with pytest.raises(ValueError, match=r"tensor_array_to_tensor .* the array is empty"):
        model.run(trips(0) | {"x": parts[0]})


@both_engines
@pytest.mark.parametrize("starts_as_dummy", [False, True])
def test_a_variable_that_only_the_loop_defines(starts_as_dummy, optimize):
    p = Program()
    count, x = p.feed("count", [1], "int64"), p.feed("x", [-1, 3])
    y = (
        p.op("fill_constant", shape=[], dtype=DTYPE_CODES["float64"], value=0.0)
        if starts_as_dummy
        else p.var()
    )
    counted_loop(p, count, lambda body: [body.op("relu", X=x, out={"Out": y})])
    p.fetch(y)
    values = np.float32([[1, -2, 3], [-4, 5, 6]])
    (result,) = load(p, optimize).run(trips(2) | {"x": values})
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, values.clip(0))


def accumulating_first_row():
    """The product does not change from turn to turn, and needs a first row."""
    p = Program()
    count, x = p.feed("count", [1], "int64"), p.feed("x", [-1, 3])
    total = p.op("fill_constant", shape=[1, 5], value=0.0)

    def add_row(body):
        row = body.op("slice", Input=x, axes=[0], starts=[0], ends=[1], decrease_axis=[0])
        product = body.op(
            "matmul_v2", X=body.op("reshape2", X=row, shape=[1, 3]), Y=np.ones((3, 5), "float32")
        )
        return [
            body.op("elementwise_max", X=body.op("scale", X=total, scale=2.0), Y=product, out={"Out": total})
        ]

    counted_loop(p, count, add_row)
    p.fetch(total)
    return load(p)


def test_what_does_not_change_runs_once():
    steps = accumulating_first_row().profile(trips(10) | {"x": np.ones((4, 3), "float32")})
    assert [step.flops for step in steps if step.kernel == "pointwise"] == [2 * 3 * 5]


def test_what_does_not_change_is_not_kept_for_the_next_run():
    model = accumulating_first_row()
    for value in (1, 5):
        (total,) = model.run(trips(3) | {"x": np.full((2, 3), value, "float32")})
        assert total.tolist() == [[12 * value] * 5]


def test_a_loop_that_never_turns_checks_nothing():
    model = accumulating_first_row()
    no_rows = {"x": np.ones((0, 3), "float32")}
    assert model.run(trips(0) | no_rows)[0].tolist() == [[0] * 5]
    with pytest.raises(ValueError, match=r"slice \(block 1"):
        model.run(trips(1) | no_rows)
    assert model.run(trips(1) | {"x": np.ones((1, 3), "float32")})[0].tolist() == [[3] * 5]


def test_results_that_pass_through_a_loop_are_copies():
    p = Program()
    count, x = p.feed("count", [1], "int64"), p.feed("x", [3])
    y = p.op("assign", X=x)
    counted_loop(p, count, lambda body: [body.op("relu", X=y, out={"Out": y})])
    p.fetch(y, y)
    values = np.ones(3, "float32")
    for count in (0, 1):
        first, second = load(p).run(trips(count) | {"x": values})
        assert not np.shares_memory(first, values) and not np.shares_memory(first, second)


def test_nested_loops_that_keep_widening_are_refused():
    p = Program()
    count, x = p.feed("count", [1], "int64"), p.feed("x", [1])

    def nest(block, depth):
        y = block.op("fill_constant", shape=[1], value=0.0)

        def grow(body):
            inner = nest(body, depth - 1) if depth > 0 else x
            return [body.op("assign", X=body.op("concat", X=[y, inner]), out={"Out": y})]

        counted_loop(block, count, grow)
        return y

    p.fetch(nest(p, 25))
    with pytest.raises(NotImplementedError, match="too many nested loops"):
        load(p)


def test_an_array_cannot_be_fetched():
    p = Program()
    p.fetch(
        p.op(
            "write_to_array",
            X=p.feed("x", [1]),
            I=np.array([0]),
            out={"Out": p.var("list", kind=TENSOR_ARRAY)},
        )
    )
    with pytest.raises(ValueError, match="'list' is a tensor array"):
        load(p)


def test_print_shows_a_tensor_on_its_first_turns(capfd):
    p = Program()
    count, x = p.feed("count", [1], "int64"), p.feed("x", [1, 3])

    def show(body):
        body.op("print", In=x, message="{seen}", first_n=2, summarize=2)
        return []

    counted_loop(p, count, show)
    p.fetch(p.op("relu", X=x))
    load(p).run(trips(5) | {"x": np.float32([[1.5, -2, 3]])})
    lines = ["Variable: x", "message: {seen}", "shape: [1, 3]", "dtype: float32", "data: [1.5 -2]\n"]
    assert capfd.readouterr().out == "\n  - ".join(lines) * 2


@pytest.mark.parametrize("runs", [False, True])
def test_an_assertion_holds_only_where_its_block_runs(runs):
    p = Program()
    condition, body = p.feed("runs", [1], "bool"), p.sub_block()
    body.op("assert", Cond=body.op("logical_not", X=condition), out={})
    p.op("conditional_block", Cond=condition, sub_block=body, is_scalar_condition=True, out={})
    p.fetch(p.op("logical_not", X=condition))
    with pytest.raises(ValueError, match="assertion fails") if runs else contextlib.nullcontext():
        assert load(p).run({"runs": np.array([runs])})[0].tolist() == [True]
