from operators.rows import N, Refusal, Varying, W, api, fed, feed, paddle, raw, weight
from programs import DTYPE_CODES, STEP_SCOPES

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


def fluid_loop(p, count, x):
    """As Paddle 1.x wrote loops: the body updates variables of the outer block in place."""
    i = p.op("fill_constant", shape=[1], dtype=DTYPE_CODES["int64"], value=0.0)
    total = p.op("assign", X=x)
    going = p.op("less_than", X=i, Y=count, out={"Out": p.var(dtype="bool")})
    body = p.sub_block()
    body.op("elementwise_add", X=body.op("tanh", X=total), Y=x, out={"Out": total})
    body.op("increment", X=i, out={"Out": i})
    body.op("less_than", X=i, Y=count, out={"Out": going})
    outputs = {"Out": [total, i, going], "StepScopes": p.var(kind=STEP_SCOPES)}
    p.op("while", X=[total, i, x, count], Condition=going, sub_block=body, is_test=True, out=outputs)
    return total, i


def loop_on(p, condition):
    return p.op("while", X=condition, Condition=condition, sub_block=p.sub_block(), out={"Out": condition})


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
]

REFUSALS = [
    Refusal(raw("float_condition", loop_on, feed(1)), ValueError, ("while", "bool")),
    Refusal(raw("many_conditions", loop_on, fed([False, False], "bool")), ValueError, ("while",)),
]
