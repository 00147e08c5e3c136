"""Random operators where Paddle's result is determined. test_numerics.py has their statistics."""

from operators.drawn import drawn
from operators.rows import PIR, F, N, W, api, constant, fed, feed, op, paddle, refused, unconvertible
from programs import DTYPE_CODES, Typed


def seeded(draw):
    shape, dtype = [size.first for size in draw.shape()], draw.choice(["float32", "float64"])
    low, width, seed = draw.real(-2, 2), draw.real(0.25, 3), draw.integer(1, 1000)

    def build(x):
        normal = paddle.tensor.random.gaussian(shape, low, width, seed, dtype)
        return [x + 0, paddle.uniform(shape, dtype, low, low + width, seed), normal]

    like = {
        "Input": feed(*draw.shape(2, 2)),
        "shape": [2, -1],
        "input_dim_idx": draw.integer(0, 2),
        "output_dim_idx": 1,
    }
    return [
        api(draw.name, build, feed(1)),
        op(
            f"{draw.name}_like", "uniform_random_batch_size_like", **like, min=low, max=low + width, seed=seed
        ),
        op(
            f"{draw.name}_truncated", "truncated_gaussian_random", shape=shape, mean=low, std=width, seed=seed
        ),
        unconvertible(op(f"{draw.name}_id", "sampling_id", X=feed(draw.size(), 5, span=(0, 0.4)), seed=seed)),
    ]


def truncated(x):
    arguments = [7], 0.5, 2.0, 3, -1.0, 1.5, paddle.float32, paddle.CPUPlace()
    return x + paddle._C_ops.truncated_gaussian_random(*arguments)


ROWS = [
    *drawn(seeded, 3),
    api("shaped_by_feed", lambda x: paddle.uniform(paddle.shape(x), seed=5), feed(N, W)),
    api(
        "shaped_by_list", lambda x: paddle.tensor.random.gaussian([paddle.shape(x)[0], 3], seed=5), feed(N, W)
    ),
    api(
        "bounds_from_weights",
        lambda x, a, b: x + paddle.uniform([3], min=a, max=b, seed=2),
        feed(3),
        constant([2.0], "float32"),
        constant([5.0], "float32"),
    ),
    unconvertible(
        op(
            "diagonal",
            "uniform_random",
            shape=Typed("longs", [3, 4]),
            seed=9,
            diag_num=2,
            diag_step=4,
            diag_val=7.0,
        )
    ),
    unconvertible(api("truncated_between", truncated, feed(7), only=PIR)),
    api(
        "one_integer",
        lambda x: [paddle.randint(-3, -2, paddle.shape(x), t) for t in ("int32", "int64")],
        feed(N, W),
    ),
    op("uniform_in_place", "uniform_random_inplace", X=feed(N, 3), min=2.0, max=3.0, seed=4),
    op(
        "gaussian_in_place",
        "gaussian_inplace",
        out="out",
        x=feed(N, 3, dtype="float64"),
        mean=2.0,
        std=3.0,
        seed=4,
    ),
    api("fast_decay", lambda x: (x + 1).exponential_(1e30), feed(N, 3)),
    api(
        "certain_gumbel",
        lambda x: [F.gumbel_softmax(x, 0.5, hard, 0) for hard in (False, True)],
        fed([[0.0, 99.0], [99.0, 0.0], [0.0, 0.0]]),
    ),
    api("permutation_sum", lambda x: x + paddle.randperm(9).sum(), feed(2, dtype="int64")),
    api("certain_coins", lambda x: paddle.bernoulli(x), fed([[0.0, 1.0], [1.0, 0.0]])),
    api(
        "certain_categories",
        lambda x: paddle.multinomial(x, 3, True),
        fed([[0.0, 2.0, 0.0], [0.0, 0.0, 0.5]]),
    ),
    api("every_category", lambda x: paddle.multinomial(x, 3).sum(), fed([1.0, 0.0, 3.0, 2.0])),
]

REFUSALS = [
    refused("negative_size", "gaussian_random", "-2", shape=[-2, 3]),
    refused("uniform_integers", "uniform_random", "int32", shape=[2], dtype=DTYPE_CODES["int32"]),
    refused("empty_range", "randint", ["low", "high"], shape=[2], low=3, high=3),
    refused("negative_weight", "multinomial", "negative", X=fed([1.0, -1.0])),
    refused("too_few_categories", "multinomial", "sample 1", X=fed([1.0, 0.0]), num_samples=2),
]
