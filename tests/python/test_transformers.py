"""Attention, layer norm and GELU in many spellings: each is recognised, and agrees with the reference."""

import math

import numpy as np
import pytest

import sampan
from programs import DTYPE_CODES, Program
from test_kernels import INSTRUCTION_SETS, assert_close, before_guard_page


def normal(rng, *shape):
    return rng.normal(size=shape).astype("float32")


def kernels_when_right(program, feeds, folder, monkeypatch):
    """The names of the kernels that run, after checking the results on each instruction set."""
    path = program.save(folder)
    feeds = [{name: before_guard_page(array) for name, array in feed.items()} for feed in feeds]
    expected = [sampan.load(path, optimize=False).run(feed) for feed in feeds]
    for instruction_set, partitions in zip(INSTRUCTION_SETS, (3, 16, 1, 2), strict=True):
        monkeypatch.setenv("SAMPAN_MAX_ISA", instruction_set)
        model = sampan._native.load(path, partitions=partitions)
        for feed, outputs in zip(feeds, expected, strict=True):
            for actual, output in zip(model.run(feed), outputs, strict=True):
                assert_close(actual, output, (instruction_set, [x.shape for x in feed.values()]))
    return [step.kernel for step in model.profile(feeds[0])]


def heads_apart(p, rng, x, memory, heads, depth):
    """As nn.MultiHeadAttention: a projection for each of the three."""

    def project(source):
        product = p.op("matmul_v2", X=source, Y=normal(rng, 6, heads * depth) / 3)
        return p.op(
            "transpose2", X=p.op("reshape2", X=product, shape=[0, 0, heads, depth]), axis=[0, 2, 1, 3]
        )

    return project(x), project(memory), project(memory)


def heads_together(p, rng, x, memory, heads, depth):
    """As ViT and SVTR: one projection, cut in three."""
    product = p.op("matmul_v2", X=memory, Y=normal(rng, 6, 3 * heads * depth) / 3)
    parts = p.op(
        "transpose2", X=p.op("reshape2", X=product, shape=[0, 0, 3, heads, depth]), axis=[2, 0, 3, 1, 4]
    )
    return [
        p.op("slice", Input=parts, axes=[0], starts=[i], ends=[i + 1], decrease_axis=[0]) for i in range(3)
    ]


def one_key_head(p, rng, x, memory, heads, depth):
    return heads_apart(p, rng, x, memory, heads, depth)[0], *heads_apart(p, rng, x, memory, 1, depth)[1:]


def scaled_queries(p, q, k, scale):
    return p.op("matmul_v2", X=p.op("scale", X=q, scale=scale), Y=k, trans_y=True)


def scaled_product(p, q, k, scale):
    return p.op("matmul", X=q, Y=p.op("transpose2", X=k, axis=[0, 1, 3, 2]), alpha=scale)


def divided_product(p, q, k, scale):
    return p.op("elementwise_div", X=p.op("matmul_v2", X=q, Y=k, trans_y=True), Y=np.float32([1 / scale]))


@pytest.mark.parametrize("masks", [0, 1, 2])
@pytest.mark.parametrize("score", [scaled_queries, scaled_product, divided_product])
@pytest.mark.parametrize("split", [heads_apart, heads_together, one_key_head])
def test_attention(split, score, masks, tmp_path, monkeypatch):
    rng = np.random.default_rng([masks, len(score.__name__), len(split.__name__)])
    heads, depth = int(rng.integers(2, 5)), int(rng.choice([3, 15, 16, 50]))
    p = Program()
    x, memory = p.feed("x", [-1, -1, 6]), p.feed("memory", [-1, -1, 6])
    q, k, v = split(p, rng, x, memory, heads, depth)
    scores = score(p, q, k, depth**-0.5)
    for mask in [p.feed("padding", [-1, 1, 1, -1]), p.feed("rows", [1, -1, -1, 1])][:masks]:
        scores = p.op("elementwise_add", X=scores, Y=mask)
    attended = p.op("matmul_v2", X=p.op("softmax", X=scores, axis=-1), Y=v)
    p.fetch(
        p.op("reshape2", X=p.op("transpose2", X=attended, axis=[0, 2, 1, 3]), shape=[0, 0, heads * depth])
    )

    def feed(batch, queries, keys):
        padding = np.where(np.arange(keys) % 3 == 1, -np.inf, normal(rng, batch, 1, 1, keys))
        rows = normal(rng, 1, heads, keys if split is heads_together else queries, 1)
        return {
            "x": normal(rng, batch, queries, 6),
            "memory": normal(rng, batch, keys, 6),
            "padding": padding,
            "rows": rows,
        }

    feeds = [feed(2, 29, 53), feed(1, 1, 1), feed(3, 1, 7), feed(0, 4, 4), feed(1, 75, 17)]
    kernels = kernels_when_right(p, feeds, tmp_path, monkeypatch)
    assert kernels.count("attention") == 1
    assert set(kernels) == {"pointwise", "attention"}


def filled(p, x, mask, number, keeps=False):
    """As `paddle.where`, which broadcasts its operands by adding zeros to them."""
    mask = p.op("cast", X=mask, in_dtype=DTYPE_CODES["bool"], out_dtype=DTYPE_CODES["float32"])
    zeros = plus(p, *(p.op("fill_any_like", X=y, value=0.0) for y in (x, mask)))
    mask = p.op(
        "cast", X=plus(p, mask, zeros), in_dtype=DTYPE_CODES["float32"], out_dtype=DTYPE_CODES["bool"]
    )
    choices = [plus(p, p.op("fill_any_like", X=x, value=number), zeros), plus(p, x, zeros)]
    return p.op("where", Condition=mask, X=choices[keeps], Y=choices[not keeps])


def plus(p, x, y):
    return p.op("elementwise_add", X=x, Y=y)


def softmax(p, x):
    return p.op("softmax", X=x, axis=-1)


def in_pairs(p, x, change):
    """Applies `change` with the batch axis parted into batch and two heads."""
    parted = p.op("reshape2", X=p.op("unsqueeze2", X=x, axes=[1]), shape=[-1, 2, 0, 0])
    return p.op("reshape2", X=change(parted), Shape=p.op("shape", Input=x))


def per_head(p, x):
    return p.op("unsqueeze2", X=x, axes=[1])


def first(p, x):
    return p.op("slice", Input=x, axes=[0], starts=[0], ends=[1])


WEIGHINGS = {
    "filled": lambda p, x, mask, bias: softmax(p, filled(p, x, mask, -3.0)),
    "kept": lambda p, x, mask, bias: softmax(p, filled(p, x, mask, -1e9, keeps=True)),
    "filled_twice": lambda p, x, mask, bias: filled(p, softmax(p, filled(p, x, mask, -np.inf)), mask, 0.0),
    "scaled_last": lambda p, x, mask, bias: softmax(
        p, scale(p, filled(p, plus(p, x, bias), mask, -3.0), 0.5)
    ),
    "dropout": lambda p, x, mask, bias: p.op("dropout", X=softmax(p, x), dropout_prob=0.25, is_test=True),
    "heads_in_batch": lambda p, x, mask, bias: softmax(
        p, in_pairs(p, x, lambda y: plus(p, y, per_head(p, first(p, bias))))
    ),
    "softmax_by_head": lambda p, x, mask, bias: in_pairs(
        p, x, lambda y: softmax(p, filled(p, y, per_head(p, first(p, mask)), -3.0))
    ),
}
OTHER_WEIGHINGS = {
    "bias_last": lambda p, x, mask, bias: plus(p, softmax(p, x), bias),
    "filled_after_scale": lambda p, x, mask, bias: filled(p, scale(p, softmax(p, x), 2.0), mask, 1.0),
    "two_softmaxes": lambda p, x, mask, bias: softmax(p, softmax(p, x)),
    "longer_rows": lambda p, x, mask, bias: p.op(
        "reshape2",
        X=softmax(p, p.op("flatten_contiguous_range", X=x, start_axis=1, stop_axis=2)),
        Shape=p.op("shape", Input=x),
    ),
}


@pytest.mark.parametrize("name", [*WEIGHINGS, *OTHER_WEIGHINGS])
def test_what_is_done_to_the_scores(name, tmp_path, monkeypatch):
    rng = np.random.default_rng(len(name))
    p = Program()
    pairs = [p.feed(name, [-1, 2, -1, 5]) for name in ("x", "memory")]
    x, memory = (p.op("flatten_contiguous_range", X=y, start_axis=0, stop_axis=1) for y in pairs)
    mask, bias = p.feed("mask", [-1, -1, -1], "bool"), p.feed("bias", [-1, -1, -1])
    scores = p.op("matmul_v2", X=x, Y=memory, trans_y=True)
    p.fetch(p.op("matmul_v2", X={**WEIGHINGS, **OTHER_WEIGHINGS}[name](p, scores, mask, bias), Y=memory))

    def feed(batch, queries, keys, mask_shape):
        return {
            "x": normal(rng, batch, 2, queries, 5),
            "memory": normal(rng, batch, 2, keys, 5),
            "mask": rng.random(mask_shape) < 0.5,
            "bias": normal(rng, *mask_shape),
        }

    feeds = [feed(2, 29, 19, (4, 29, 19)), feed(1, 1, 7, (2, 1, 7)), feed(3, 26, 4, (1, 26, 1))]
    kernels = kernels_when_right(p, feeds, tmp_path, monkeypatch)
    assert ("attention" in kernels) == (name in WEIGHINGS)


def test_weights_that_are_fetched_too_are_kept(tmp_path, monkeypatch):
    p = Program()
    x = p.feed("x", [-1, -1, 5])
    weights = p.op("softmax", X=p.op("matmul_v2", X=x, Y=x, trans_y=True))
    p.fetch(p.op("matmul_v2", X=weights, Y=x), weights)
    feeds = [{"x": normal(np.random.default_rng(0), 2, 9, 5)}]
    assert "attention" not in kernels_when_right(p, feeds, tmp_path, monkeypatch)


def scale(p, x, factor, term=0.0):
    return p.op("scale", X=x, scale=factor, bias=term)


def times(p, x, y):
    return p.op("elementwise_mul", X=x, Y=y)


def erf_step(p, x, root=2**0.5):
    return scale(p, p.op("erf", X=p.op("elementwise_div", X=x, Y=np.float32([root]))), 1.0, 1.0)


def tanh_step(p, x):
    cubic = p.op("elementwise_add", X=x, Y=scale(p, p.op("pow", X=x, factor=3.0), 0.044715))
    return scale(p, p.op("tanh", X=scale(p, cubic, math.sqrt(2 / math.pi))), 1.0, 1.0)


ACTIVATIONS = {
    "gelu": lambda p, x: p.op("gelu", X=x),
    "approximate": lambda p, x: p.op("gelu", X=x, approximate=True),
    "half_first": lambda p, x: times(p, scale(p, x, 0.5), erf_step(p, x)),
    "half_last": lambda p, x: scale(p, times(p, erf_step(p, x), x), 0.5),
    "by_tanh": lambda p, x: times(p, scale(p, x, 0.5), tanh_step(p, x)),
    "swish": lambda p, x: p.op("swish", X=x),
    "by_sigmoid": lambda p, x: times(p, p.op("sigmoid", X=x), x),
}
LOOKALIKES = {
    "rough_root": lambda p, x: times(p, scale(p, x, 0.5), erf_step(p, x, 1.414)),
    "quick_gelu": lambda p, x: times(p, p.op("sigmoid", X=scale(p, x, 1.702)), x),
    "clipped": lambda p, x: times(p, p.op("sigmoid", X=x), p.op("clip", X=x, min=-1e4, max=1e4)),
}


@pytest.mark.parametrize("name", ACTIVATIONS | LOOKALIKES)
def test_activation(name, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    p = Program()
    product = p.op("matmul_v2", X=p.feed("x", [-1, 7]), Y=normal(rng, 7, 53))
    p.fetch((ACTIVATIONS | LOOKALIKES)[name](p, product))
    feeds = [{"x": normal(rng, 13, 7)}, {"x": normal(rng, 1, 7) * 1e5}]
    assert (kernels_when_right(p, feeds, tmp_path, monkeypatch) == ["pointwise"]) == (name in ACTIVATIONS)


DIVISIONS = {
    "quotient": lambda p, x, v: p.op("elementwise_div", X=x, Y=p.op("sqrt", X=v)),
    "rsqrt": lambda p, x, v: times(p, p.op("rsqrt", X=v), x),
    "power": lambda p, x, v: times(p, x, p.op("pow", X=v, factor=-0.5)),
}


@pytest.mark.parametrize("division", DIVISIONS)
def test_layer_norm_spelled_out(division, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    p = Program()
    x = p.op("matmul_v2", X=p.feed("x", [-1, -1, 4]), Y=normal(rng, 4, 37))

    def centred():
        return p.op("elementwise_sub", X=x, Y=p.op("reduce_mean", X=x, dim=[-1], keep_dim=True))

    variance = p.op("reduce_mean", X=p.op("pow", X=centred(), factor=2.0), dim=[2], keep_dim=True)
    y = DIVISIONS[division](p, centred(), scale(p, variance, 1.0, 1e-3))
    p.fetch(p.op("elementwise_add", X=times(p, y, normal(rng, 37)), Y=normal(rng, 37)))
    kernels = kernels_when_right(p, [{"x": normal(rng, 2, 5, 4) + 3}], tmp_path, monkeypatch)
    assert kernels == ["pointwise", "normalize"]
