"""float16 and bfloat16. Paddle's CPU has few kernels for them, so NumPy is the reference here.

The rows of operators/precision.py have what Paddle can run.
"""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import sampan
from operators.checks import both_engines
from programs import DTYPE_CODES, Program
from samples import DIGITS, IMAGES, PROBABILITIES

FLOAT16, BFLOAT16 = "float16", "uint16"
both_halves = pytest.mark.parametrize("half", [FLOAT16, BFLOAT16])
EVERY_PATTERN = np.arange(1 << 16, dtype="uint16")


def widened(x):
    return (x.astype("uint32") << 16).view("float32") if x.dtype == BFLOAT16 else x.astype("float32")


def narrowed(x, half):
    with np.errstate(over="ignore", invalid="ignore"):
        if half == FLOAT16:
            return x.astype(half)
        exponent = np.maximum(np.frexp(x)[1], -125) - 8
        rounded = np.ldexp(np.rint(np.ldexp(x.astype("float64"), -exponent)), exponent).astype("float32")
    return (rounded.view("uint32") >> 16).astype(half)


def is_subnormal(x):
    """In float32. Sampan's arithmetic takes those for zero."""
    return (x != 0) & (np.abs(x) < np.finfo("float32").tiny)


def load(program, optimize=True):
    return sampan.load_bytes(program.program_bytes(), program.weight_bytes(), optimize=optimize)


def cast(x, dtype, optimize=True):
    p = Program()
    p.fetch(p.op("cast", X=p.feed("x", x.shape, x.dtype), out_dtype=DTYPE_CODES[dtype]))
    return load(p, optimize).run({"x": x})[0]


def assert_same(ours, expected):
    """Zeros keep their signs, and a NaN may be any."""
    assert ours.dtype == expected.dtype
    ours, expected = widened(ours), widened(expected)
    np.testing.assert_array_equal(ours, expected)
    np.testing.assert_array_equal(np.signbit(ours) | np.isnan(ours), np.signbit(expected) | np.isnan(ours))


@both_halves
@pytest.mark.parametrize("widest", ["reference", "avx512", "avx2", "sse4", "baseline"])
def test_every_number_and_every_tie_is_cast_exactly(half, widest, monkeypatch):
    optimize = widest != "reference"
    monkeypatch.setenv("SAMPAN_MAX_ISA", widest if optimize else "")
    numbers = EVERY_PATTERN[1:].view(half)  # So that the last vector is not full.
    numbers = numbers[~is_subnormal(widened(numbers))]
    assert_same(cast(numbers, "float32", optimize), widened(numbers))

    finite = np.unique(widened(numbers)[np.isfinite(widened(numbers))]).astype("float64")
    ties = np.append(finite[1:] + finite[:-1], 3 * finite[-1] - finite[-2]) / 2
    ties = ties.astype("float32")
    x = np.concatenate([widened(numbers), ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.append(x[~is_subnormal(x)], np.array([np.finfo("float32").max, 1e-37, -1e30], "float32"))
    assert_same(cast(x, half, optimize), narrowed(x, half))


@both_halves
def test_casts_with_other_dtypes(half):
    x = np.array([0, -1, 2, 100])
    for dtype in ("int8", "int64", "float64", "complex64", FLOAT16):
        there = cast(x.astype(dtype), half)
        assert_same(there, narrowed(x.astype("float32"), half))
        np.testing.assert_array_equal(cast(there, dtype), x.astype(dtype), strict=True)


@both_halves
def test_a_strided_feed(half):
    x = narrowed(np.arange(12, dtype="float32"), half).reshape(3, 4).T
    assert_same(cast(x, "float32"), widened(x))


@both_engines
@both_halves
def test_each_operator_rounds_its_result(half, optimize):
    x, y = narrowed(np.random.default_rng(0).uniform(-4, 4, (2, 3, 37)).astype("float32"), half)
    p = Program()
    product = p.op("elementwise_mul", X=p.feed("x", x.shape, half), Y=y)
    third = p.op("fill_constant", shape=[1], value=1 / 3, dtype=DTYPE_CODES[half])
    p.fetch(p.op("transpose", X=p.op("elementwise_add", X=product, Y=third), axis=[1, 0]))
    terms = [narrowed(each, half) for each in (widened(x) * widened(y), np.array([1 / 3], "float32"))]
    expected = narrowed(widened(terms[0]) + widened(terms[1]), half).T
    assert_same(load(p, optimize).run({"x": x})[0], expected)


def test_a_chain_of_0d_steps():
    p = Program()
    p.fetch(p.op("scale", X=p.op("relu", X=p.feed("x", [], FLOAT16)), scale=3.0))
    assert_same(load(p).run({"x": np.array(0.5, FLOAT16)})[0], np.array(1.5, FLOAT16))


@both_halves
def test_an_attribute_may_ask_for_another_dtype(half):
    p = Program()
    x = p.feed("x", [2, 3], half)
    p.fetch(
        p.op("fill_any_like", X=x, value=0.1),
        p.op("fill_any_like", X=x, value=0.1, dtype=DTYPE_CODES["float32"]),
        p.op("reduce_sum", X=x, out_dtype=DTYPE_CODES["float32"]),
        p.op("less_than", X=x, Y=x),
        *p.op("layer_norm", X=x, out=("Y", "Mean", "Variance")),
    )
    dtypes = [each.dtype for each in load(p).run({"x": np.zeros((2, 3), half)})]
    assert dtypes == [half, "float32", "float32", "bool", half, "float32", "float32"]


@both_halves
@pytest.mark.parametrize("threads", [1, 3])
def test_a_network_in_mixed_precision_runs_on_the_tuned_kernels(half, threads):
    """As AMP's level O2 leaves it: half weights and activations, beside float32 statistics."""
    random = np.random.default_rng(1)
    image = random.uniform(-1, 1, (2, 8, 40, 50)).astype("float32")
    kernel = narrowed(random.normal(0, 0.3, (16, 8, 1, 1)).astype("float32"), half)
    statistics = random.uniform(0.5, 1.5, (4, 16)).astype("float32")

    p = Program()
    x = p.op("cast", X=p.feed("x", image.shape), out_dtype=DTYPE_CODES[half])
    convolved = p.op("conv2d", Input=x, Filter=kernel, out="Output")
    slots = {
        slot: p.weight(slot, each)
        for slot, each in zip(("Mean", "Variance", "Scale", "Bias"), statistics, strict=True)
    }
    outputs = {"Y": p.var(), "MeanOut": slots["Mean"], "VarianceOut": slots["Variance"]}
    p.fetch(convolved, p.op("relu", X=p.op("batch_norm", X=convolved, is_test=True, out=outputs, **slots)[0]))
    model = sampan.load_bytes(p.program_bytes(), p.weight_bytes(), threads=threads)
    first, second = model.run({"x": image})
    assert not [step.kernel for step in model.profile({"x": image}) if step.library == "reference"]

    def assert_rounded(ours, exact):
        assert ours.dtype == half
        half_a_place = 2.0 ** (-11 if half == FLOAT16 else -8)
        np.testing.assert_allclose(widened(ours), exact, rtol=half_a_place, atol=2e-6)

    pixels = widened(narrowed(image, half)).astype("float64")
    assert_rounded(first, np.einsum("nchw,oc->nohw", pixels, widened(kernel).squeeze()))
    mean, variance, scale, bias = statistics.astype("float64")[..., None, None]
    assert_rounded(second, np.maximum((widened(first) - mean) / np.sqrt(variance + 1e-5) * scale + bias, 0))


@pytest.mark.paddle
@both_engines
def test_the_example_as_paddles_amp_leaves_it(optimize, paddle_python, tmp_path):
    script = Path(__file__).with_name("mix_on_paddle.py")
    subprocess.run([paddle_python[2], script, DIGITS / "inference", tmp_path / "mixed"], check=True)
    _, weights = sampan.core.read_model(tmp_path / "mixed.pdmodel")
    assert {each.dtype.name for each in weights.values()} == {FLOAT16, "float32"}
    (ours,) = sampan.load(tmp_path / "mixed.pdmodel", optimize=optimize).run({"image": IMAGES})
    assert ours.dtype == FLOAT16
    np.testing.assert_allclose(ours, PROBABILITIES, atol=2 * np.finfo(FLOAT16).eps)
