from functools import partial

import numpy as np

from operators.rows import (
    PDMODEL,
    PIR,
    N,
    Refusal,
    Varying,
    W,
    api,
    beyond_paddle3,
    fed,
    feed,
    generator,
    paddle,
    raw,
    refused,
    unconvertible,
    weight,
)
from programs import DTYPE_CODES, STEP_SCOPES, TENSOR_ARRAY, Typed

TRIPS = fed(Varying([3], [0]), "int64")


def repeat(count, step, *state):
    """Replaces the state by `step(*state)`, `count` times."""
    if paddle.in_dynamic_mode():  # There while_loop works in place, which autograd refuses.
        for _ in range(count.item()):
            state = step(*state)
        return state
    start = paddle.zeros([1], "int64")
    return paddle.static.nn.while_loop(
        lambda i, *state: i < count, lambda i, *state: [i + 1, *step(*state)], [start, *state]
    )[1:]


def halve_until_small(x):
    trips = paddle.zeros([1], "int32")
    return paddle.static.nn.while_loop(
        lambda x, trips: paddle.max(paddle.abs(x)) > 0.3,
        lambda x, trips: [x * 0.5, trips + 1],
        [x + 0, trips],
    )


def fluid_loop(p, count, x, drops_out=False):
    """As Paddle 1.x wrote loops: the body updates variables of the outer block in place."""
    i = p.op("fill_constant", shape=[1], dtype=DTYPE_CODES["int64"], value=0.0)
    total = p.op("assign", X=x)
    going = p.op("less_than", X=i, Y=count, out={"Out": p.var(dtype="bool")})
    body = p.sub_block()
    body.op("elementwise_add", X=body.op("tanh", X=total), Y=x, out={"Out": total})
    if drops_out:
        body.op("dropout", X=total, is_test=True, out={"Out": total, "Mask": p.var(dtype="uint8")})
    body.op("increment", X=i, out={"Out": i})
    body.op("less_than", X=i, Y=count, out={"Out": going})
    outputs = {"Out": [total, i, going], "StepScopes": p.var(kind=STEP_SCOPES)}
    p.op("while", X=[total, i, x, count], Condition=going, sub_block=body, is_test=True, out=outputs)
    return total, i


def name_reused(p, count, x, reads_it):
    """`y` is a vector of bools before the loop, and a matrix of floats inside it."""
    y = p.op("greater_than", X=count, Y=count, out={"Out": p.var(dtype="bool")})
    i = p.op("fill_any_like", X=count, value=0.0, out={"Out": p.var(dtype="int64")})
    y = p.op("concat", X=[y, y], out={"Out": p.var(dtype="bool")})
    total = p.op("assign", X=x)
    going = p.op("less_than", X=i, Y=count, out={"Out": p.var(dtype="bool")})
    body = p.sub_block()
    body.op("assign", X=body.op("tanh", X=total), out={"Out": y})
    body.op("elementwise_add", X=y, Y=x, out={"Out": total})
    body.op("increment", X=i, out={"Out": i})
    body.op("less_than", X=i, Y=count, out={"Out": going})
    outputs = {"Out": [total, y, i, going], "StepScopes": p.var(kind=STEP_SCOPES)}
    p.op("while", X=[total, y, i, x, count], Condition=going, sub_block=body, is_test=True, out=outputs)
    return (total, y) if reads_it else total


def loop_on(p, condition):
    return p.op("while", X=condition, Condition=condition, sub_block=p.sub_block(), out={"Out": condition})


def grow(count, x):
    """The state gains a row on each turn."""
    start = paddle.zeros([1], "int64")
    rows = paddle.slice(x, [0], [0], [paddle.cast(start + 1, "int32")])
    return paddle.static.nn.while_loop(
        lambda i, rows: i < count,
        lambda i, rows: [i + 1, paddle.concat([rows, x[:1] * rows.sum()])],
        [start, rows],
    )[1]


def when_positive(x, then, otherwise):
    return paddle.static.nn.cond(x.sum() > 0, then, otherwise)


def fluid_branch(p, condition, x, op_type="conditional_block"):
    """As Paddle 1.x wrote them: the block overwrites a variable, or leaves it."""
    y = p.op("scale", X=x, scale=2.0)
    body = p.sub_block()
    body.op("assign", X=body.op("concat", X=[x, y]), out={"Out": y})
    outputs = {"Out": y, "Scope": p.var(kind=STEP_SCOPES)}
    p.op(
        op_type,
        Cond=condition,
        Input=[x, y],
        sub_block=body,
        is_scalar_condition=True,
        out=outputs,
    )
    return y


def rows_or_nothing(x):
    return when_positive(x, lambda: x * 2, lambda: paddle.to_tensor([], "float32")).reshape([-1])


def best_if_many(x):
    """As detectors keep their best candidates. At these fixed sizes, the first branch cannot work."""
    scores = x.reshape([6])
    return paddle.static.nn.cond(paddle.shape(scores)[0] > 10, lambda: scores.topk(10)[0], lambda: scores * 2)


def collected(count, x):
    """The array [x, x + 1, ...] of `count` + 1 tensors."""
    array = paddle.tensor.array_write(x, paddle.zeros([1], "int64"))

    def step(i, y):
        paddle.tensor.array_write(y + 1, paddle.tensor.array_length(array), array)
        return [i + 1, y + 1]

    last, _ = paddle.static.nn.while_loop(lambda i, y: i < count, step, [paddle.zeros([1], "int64"), x + 0])
    return array, last


def array_ends(count, x):
    array, last = collected(count, x)
    first = paddle.tensor.array_read(array, paddle.zeros([1], "int64"))
    return first * 2, paddle.tensor.array_read(array, last) * 2, paddle.tensor.array_length(array) * 2


def array_joined(count, x, axis, stacks):
    return paddle.tensor.manipulation.tensor_array_to_tensor(collected(count, x)[0], axis, stacks)[0] * 2


def array_parts(count, x):
    array, _ = collected(count, x)
    return array[0] * 2, array[-1] * 2, paddle.concat(array[1:3]) * 2


def array_popped(count, x, index):
    array, _ = collected(count, x)
    popped = array.pop(index)
    return paddle.concat(array) * popped.sum()


def array_copied(count, x):
    array, _ = collected(count, x)
    copy = paddle.assign(array)
    paddle.tensor.array_write(x * 9, paddle.tensor.array_length(copy), copy)
    return paddle.concat(array) * 2, paddle.concat(copy) * 2


def read_array(p, index, x):
    array = p.var(kind=TENSOR_ARRAY)
    p.op("write_to_array", X=x, I=p.weight("two", np.array([2])), out={"Out": array})
    return p.op("read_from_array", X=array, I=index)


def impossible_branch(p, condition, x):
    y, body = p.op("reshape", X=x, shape=[2]), p.sub_block()
    body.op("reshape", X=y, shape=[3], out={"Out": y})
    p.op("conditional_block", Cond=condition, sub_block=body, is_scalar_condition=True, out={"Out": y})
    return y


def array_as_tensor(p, x):
    return p.op("relu", X=p.op("write_to_array", X=x, I=np.array([0]), out={"Out": p.var(kind=TENSOR_ARRAY)}))


def asserted(p, holds):
    p.op("assert", Cond=holds, Data=[holds], summarize=Typed("long", 1), out={})
    return p.op("logical_not", X=holds)


def unlike_choices(p, mask, x):
    return p.op("select_input", X=[x, p.op("reshape", X=x, shape=[-1])], Mask=mask)


SIGNS = fed(Varying([[1, 2, 3], [4, -5, 6]], [[-7, 1, 2], [0, 1, -1]]))
MANY_TRIPS = fed(Varying([4], [2]), "int64")


def drawn_rows():
    for index in range(3):
        random = generator("control", index)
        shape = [Varying(*map(int, random.randint(1, 5, 2))) for _ in range(random.randint(1, 4))]
        trips = fed(Varying(*random.randint(1, 5, (2, 1)).tolist()), "int64")
        axis, stacks = int(random.randint(len(shape))), bool(random.randint(2))
        yield api(f"drawn_join_{index}", partial(array_joined, axis=axis, stacks=stacks), trips, feed(*shape))
        yield api(f"drawn_ends_{index}", array_ends, trips, feed(*shape))
        yield api(f"drawn_branch_{index}", lambda x: when_positive(x, x.exp, x.abs), feed(*shape))


ROWS = [
    api("counted", lambda n, x: repeat(n, lambda y: [y * 2 + 1], x), TRIPS, feed(N, 3)),
    api(
        "captures",
        lambda n, x, w: repeat(n, lambda h: [paddle.tanh(h @ w + x)], x * 0),
        TRIPS,
        feed(N, 4),
        weight(4, 4),
    ),
    api("two_states", lambda n, a, b: repeat(n, lambda a, b: [a * b, a + b], a, b), TRIPS, feed(W), feed(W)),
    api(
        "counted_by_a_dim",
        lambda x: repeat(paddle.shape(x)[:1].astype("int64"), lambda y: [y + x], x * 2),
        feed(N, 3),
    ),
    api(
        "nested",
        lambda n, x: repeat(n, lambda y: repeat(n, lambda z: [z + x], y * 0.5), x * 2),
        TRIPS,
        feed(N, 3),
    ),
    api(
        "in_turn",
        lambda n, x: repeat(n, lambda y: [y + 1], *repeat(n, lambda y: [y * 2], x)),
        TRIPS,
        feed(N, 3),
    ),
    api(
        "convolving",
        lambda n, x, w: repeat(n, lambda y: [paddle.nn.functional.conv2d(y, w, padding=1)], x),
        TRIPS,
        feed(1, 2, 3, W),
        weight(2, 2, 3, 3, span=(-0.5, 0.5)),
    ),
    api("until_small", halve_until_small, feed(N, 3)),
    raw("in_place", fluid_loop, TRIPS, feed(N, 3)),
    unconvertible(raw("name_reused", partial(name_reused, reads_it=False), TRIPS, feed(N, 3))),
    unconvertible(raw("name_reused_and_read", partial(name_reused, reads_it=True), MANY_TRIPS, feed(N, 3))),
    raw("mask_declared_outside", partial(fluid_loop, drops_out=True), TRIPS, feed(N, 3)),
    api("growing", grow, TRIPS, feed(N, 3)),
    api("branch", lambda x: when_positive(x, lambda: x * 2, lambda: x - 1), SIGNS),
    api(
        "branch_sizes",
        lambda x, y: when_positive(x, lambda: paddle.concat([x, y]), lambda: y + 1) * 2,
        SIGNS,
        feed(N, 3),
    ),
    api(
        "branch_pair", lambda x: when_positive(x, lambda: (x + 1, x.sum(0)), lambda: (x * 3, x.max(0))), SIGNS
    ),
    api(
        "branch_nested",
        lambda x: when_positive(
            x, lambda: when_positive(x - 2, x.exp, x.abs), lambda: when_positive(x + 2, x.tanh, x.exp)
        ),
        SIGNS,
    ),
    api(
        "branch_guarding",  # The reshape would fail where it is not taken.
        lambda two_rows, x: paddle.static.nn.cond(two_rows, lambda: x.reshape([6]), lambda: x.sum(0)),
        fed(Varying([True], [False]), "bool"),
        feed(N, 3),
    ),
    api(
        "branch_in_loop",
        lambda n, x: repeat(n, lambda y: [when_positive(y, lambda: y - 3, lambda: y * -2)], x + 0),
        MANY_TRIPS,
        SIGNS,
    ),
    api(
        "switch",
        lambda i, x: paddle.static.nn.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: x - 3]),
        fed(Varying([1], [7]), "int32"),
        feed(N, 3),
    ),
    raw(
        "branch_for_inference",
        partial(fluid_branch, op_type="conditional_block_infer"),
        fed(Varying([True], [False]), "bool"),
        feed(N, 3),
    ),
    raw("branch_in_place", fluid_branch, fed(Varying([True], [False]), "bool"), feed(N, 3)),
    beyond_paddle3(api("branch_or_nothing", rows_or_nothing, SIGNS)),  # It loses a branch's empty result.
    api("branch_too_large", best_if_many, fed([3, 1, 4, 1, 5, 9]), only=PDMODEL),
    api("array_ends", array_ends, TRIPS, feed(N, 3)),
    api("array_stacked", partial(array_joined, axis=1, stacks=True), TRIPS, feed(N, 3)),
    api("array_joined", partial(array_joined, axis=1, stacks=False), TRIPS, feed(N, 3, dtype="int64")),
    api("array_parts", array_parts, MANY_TRIPS, feed(N, 3)),
    api("array_without_last", partial(array_popped, index=-1), MANY_TRIPS, feed(N, 3), only=PIR),
    api("array_without_first", partial(array_popped, index=0), MANY_TRIPS, feed(N, 3), only=PIR),
    api("array_copied", array_copied, MANY_TRIPS, feed(N, 3)),
    raw("asserted", asserted, fed([True], "bool")),
    *drawn_rows(),
]

REFUSALS = [
    Refusal(raw("float_condition", loop_on, feed(1)), ValueError, ("while", "bool")),
    Refusal(raw("many_conditions", loop_on, fed([False, False], "bool")), ValueError, ("while",)),
    Refusal(
        raw("past_the_end", read_array, fed([3], "int64"), feed(2)),
        ValueError,
        ("read_from_array", "3 tensors"),
    ),
    Refusal(
        raw("in_a_gap", read_array, fed([1], "int64"), feed(2)),
        ValueError,
        ("read_from_array", "never written"),
    ),
    Refusal(raw("array_as_tensor", array_as_tensor, feed(2)), ValueError, ("relu", "tensor array")),
    Refusal(raw("failing_assertion", asserted, fed([False], "bool")), ValueError, ("assert", "fails")),
    Refusal(
        raw("unlike_ranks", unlike_choices, fed([0], "int32"), feed(2, 3)),
        NotImplementedError,
        ("select_input", "one branch"),
    ),
    Refusal(
        raw("name_reused_without_a_turn", partial(name_reused, reads_it=True), fed([0], "int64"), feed(2, 3)),
        NotImplementedError,
        ("while", "at least once"),
    ),
    Refusal(
        raw("impossible_branch", impossible_branch, fed([True], "bool"), feed(2)),
        ValueError,
        ("reshape (block 1", "2 elements"),
    ),
    refused("mask_too_large", "select_input", "mask is 2", X=[feed(2), feed(2)], Mask=fed([2], "int32")),
]
