"""Fused operators that Paddle runs only on a GPU, each against a NumPy reference and in both formats."""

from math import erf

import numpy as np
import pytest

import sampan
from operators.checks import assert_same_results
from operators.rows import generator
from programs import Program
from sampan import core


def normalized(x, scale=1, bias=0, epsilon=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon) * scale + bias


def gelu(x):
    return x * (1 + np.vectorize(erf)(x / np.sqrt(2))) / 2


def attended(q, k, v, mask=0, scale=None):
    """Each is [batch, time, heads, width]."""
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) * (scale or q.shape[-1] ** -0.5) + mask)
    return np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)


def future(queries, keys, lead):
    return np.triu(np.full((queries, keys), -np.inf), lead + 1)


class Case:
    """Draws sizes and arrays. `op` runs an operator on those, and compares it with the reference."""

    def __init__(self, seed, folder):
        self.random, self.folder, self.is_odd = generator("fused", seed), folder, seed % 2 == 1
        self.batch, self.time, self.heads, self.width = self.random.randint(2, 5, 4).tolist()
        self.hidden = self.heads * self.width

    def __call__(self, *shape):
        return self.random.uniform(-1, 1, shape).astype("float32").astype("float64")

    def tokens(self):
        return self(self.batch, self.time, self.hidden)

    def vectors(self, count):
        return [self(self.hidden) for _ in range(count)]

    def check(self, op_type, expected, feeds, out="Out", **arguments):
        """`feeds` are inputs by slot, and `expected` is a list where `out` is."""

        def narrow(value):
            if isinstance(value, list):
                return [narrow(item) for item in value]
            return value.astype("float32") if getattr(value, "dtype", None) == "float64" else value

        p = Program()
        arrays = {}

        def declare(array):
            arrays[name := f"x{len(arrays)}"] = array
            return p.feed(name, [-1, *array.shape[1:]], array.dtype)

        inputs = {
            slot: [declare(narrow(x)) for x in (value if isinstance(value, list) else [value])]
            for slot, value in feeds.items()
        }
        results = p.op(
            op_type, out=out, **inputs, **{name: narrow(value) for name, value in arguments.items()}
        )
        p.fetch(*(results if isinstance(results, tuple) else [results]))
        source = p.save(self.folder)
        expected = narrow(expected if isinstance(expected, list) else [expected])
        for path in (source, core.save_model(*core.read_model(source), self.folder / "pir.json")):
            for optimize in (False, True):
                assert_same_results(sampan.load(path, optimize=optimize).run(arrays), expected, path.name)


@pytest.fixture(params=range(4))
def c(request, tmp_path):
    return Case(request.param, tmp_path)


def test_skip_layernorm(c):
    x, y, (scale, bias) = c.tokens(), c.tokens(), c.vectors(2)
    expected = normalized(x + y, scale, bias, 0.01)
    c.check(
        "skip_layernorm", expected, {"X": x, "Y": y}, Scale=scale, Bias=bias, epsilon=0.01, begin_norm_axis=2
    )


def test_fc_elementwise_layernorm(c):
    x, w, y, (first, scale, second) = c(c.batch, c.time, 5), c(5, c.hidden), c.tokens(), c.vectors(3)
    total = np.maximum(x @ w + first, 0 if c.is_odd else -np.inf) + y
    c.check(
        "fused_fc_elementwise_layernorm",
        [normalized(total, scale, second), total.mean(-1).ravel(), total.var(-1).ravel()],
        {"X": x, "Y": y},
        ("Out", "Mean", "Variance"),
        W=w,
        Bias0=first,
        Scale=scale,
        Bias1=second,
        x_num_col_dims=2,
        begin_norm_axis=2,
        activation_type="relu" * c.is_odd,
    )


def test_embedding_eltwise_layernorm(c):
    tables, (scale, bias) = [c(rows, c.hidden) for rows in (7, 5, 2)], c.vectors(2)
    ids = [c.random.randint(0, len(table), (c.batch, c.time)) for table in tables]
    expected = normalized(sum(table[each] for table, each in zip(tables, ids, strict=True)), scale, bias)
    feeds = {"Ids": [each[..., None] if c.is_odd else each for each in ids]}
    c.check("fused_embedding_eltwise_layernorm", expected, feeds, Embs=tables, Scale=scale, Bias=bias)


def test_multihead_matmul(c):
    x, w, bias = c.tokens(), c(c.hidden, 3, c.hidden), c(3, c.hidden)
    mask = c(c.batch, 1, 1, c.time) if c.is_odd else c(c.batch, c.heads, c.time, c.time)
    q, k, v = ((x @ w[:, i] + bias[i]).reshape(c.batch, c.time, c.heads, -1) for i in range(3))
    expected = attended(q, k, v, mask, 0.25).reshape(x.shape)
    c.check(
        "multihead_matmul",
        expected,
        {"Input": x, "BiasQK": mask},
        W=w,
        Bias=bias,
        alpha=0.25,
        head_number=c.heads,
    )


@pytest.mark.parametrize("packed", [False, True])
def test_attention(c, packed):
    x, w, bias = c.tokens(), c(3, c.heads, c.width, c.hidden), c(3, c.heads, c.width)
    cache, mask = c(2, c.batch, c.heads, 2, c.width), c(c.batch, 1, c.time, c.time + 2)
    output, (output_bias, scale, shift) = c(c.hidden, c.hidden), c.vectors(3)
    source = normalized(x, scale, shift) if c.is_odd else x
    q, k, v = np.einsum("bte,nhde->nbthd", source, w) + bias[:, None, None]
    k, v = np.concatenate([cache.swapaxes(2, 3), [k, v]], 2)
    y = x + (attended(q, k, v, mask).reshape(x.shape) @ output + output_bias) * 0.75
    if packed:
        w, bias = w.reshape(-1, c.hidden).T, bias.ravel()
    norm = "Ln" if c.is_odd else "Ln2"
    c.check(
        "fused_attention",
        [y if c.is_odd else normalized(y, scale, shift, 0.01), np.stack([k, v]).swapaxes(2, 3)],
        {"X": x, "SrcMask": mask, "CacheKV": cache},
        ("Y", "CacheKVOut"),
        QKVW=w,
        QKVBias=bias,
        OutLinearW=output,
        OutLinearBias=output_bias,
        **{f"{norm}Scale": scale, f"{norm}Bias": shift, "pre_layer_norm": c.is_odd, "ln_epsilon": 0.01},
        transpose_qkv_wb=packed,
        num_heads=c.heads,
        is_test=True,
        dropout_rate=0.25,
    )


def test_feedforward(c):
    x, first, inner, second = c.tokens(), c(c.hidden, 5), c(5), c(5, c.hidden)
    outer, scale, shift = c.vectors(3)
    if c.is_odd:
        expected = x + (gelu(normalized(x, scale, shift) @ first + inner) * 0.5 @ second + outer) * 0.75
        options = {"Ln1Scale": scale, "Ln1Bias": shift, "pre_layer_norm": True}
    else:
        expected = normalized((np.maximum(x @ first + inner, 0) @ second + outer) * 0.75, scale, shift)
        options = {"Ln2Scale": scale, "Ln2Bias": shift, "act_method": "relu", "add_residual": False}
        options["dropout1_implementation"] = "upscale_in_train"
    layers = {"Linear1Weight": first, "Linear1Bias": inner, "Linear2Weight": second, "Linear2Bias": outer}
    c.check("fused_feedforward", expected, {"X": x}, is_test=True, dropout2_rate=0.25, **layers, **options)


@pytest.mark.parametrize("sharing", [1, 2])
def test_flash_attention(c, sharing):
    q = c(c.batch, c.time, c.heads * sharing, c.width)
    k, v = c(2, c.batch, c.time + 1, c.heads, c.width)
    mask = future(c.time, c.time + 1, 1) if c.is_odd else c(c.batch, 1, c.time, c.time + 1)
    feeds = {"q": q, "k": k, "v": v} | ({} if c.is_odd else {"attn_mask": mask})
    c.check(
        "flash_attn",
        attended(q, k.repeat(sharing, 2), v.repeat(sharing, 2), mask),
        feeds,
        "out",
        causal=c.is_odd,
    )


def test_memory_efficient_attention(c):
    q, (k, v) = c(c.batch, c.time, c.heads, c.width), c(2, c.batch, c.time + 1, c.heads, c.width)
    bias = c(c.batch, c.heads, c.time, c.time + 1)
    expected = (
        attended(q, k, v, bias + future(c.time, c.time + 1, 0), 0.5) if c.is_odd else attended(q, k, v, bias)
    )
    options = {"causal": True, "scale": 0.5} if c.is_odd else {}
    c.check(
        "memory_efficient_attention",
        expected,
        {"query": q, "key": k, "value": v, "bias": bias},
        "output",
        **options,
    )


@pytest.mark.parametrize("activation", ["none", "relu", "gelu"])
def test_gemm_epilogue(c, activation):
    x, w, bias = c.tokens(), c(c.hidden, 3), c(3)
    y = x @ w + bias
    smooth = y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))) / 2
    expected = {"none": y, "relu": np.maximum(y, 0), "gelu": smooth}[activation]
    c.check(
        "fused_gemm_epilogue",
        expected,
        {"X": x},
        Y=w.T if c.is_odd else w,
        Bias=bias,
        trans_y=c.is_odd,
        activation=activation,
    )


def test_transpose_flatten_concat(c):
    parts = [c(c.batch, c.heads, size, c.width) for size in (c.time, 1)]
    expected = np.concatenate([part.transpose(0, 2, 3, 1).reshape(c.batch, -1) for part in parts], 1)
    c.check(
        "fusion_transpose_flatten_concat",
        expected,
        {"X": parts},
        trans_axis=[0, 2, 3, 1],
        flatten_axis=1,
        concat_axis=1,
    )


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"dropout": 0.5}, NotImplementedError, "'dropout' is set"),
        ({"return_softmax": True}, NotImplementedError, "return_softmax"),
        ({"k": np.ones((1, 2, 3, 4), "float32")}, ValueError, "cannot share 3"),
        ({"causal": True, "k": np.ones((1, 1, 4, 4), "float32")}, ValueError, "too few"),
    ],
)
def test_refusals(options, error, words):
    p, x = Program(), np.ones((1, 2, 4, 4), "float32")
    p.fetch(p.op("flash_attn", out="out", **{"q": x, "k": x, "v": x} | options))
    with pytest.raises(error, match=words):
        sampan.load_bytes(p.program_bytes(), p.weight_bytes())
