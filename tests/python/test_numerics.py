"""The arithmetic operators where no recorded row can serve.

That is a NumPy reference for what no Paddle runs any more, or runs wrongly; the statistics of random numbers;
finite differences for gradients; and the tuned kernels on more numbers than a row holds.
"""

import math

import numpy as np
import pytest

import sampan
from operators.checks import assert_same_results, both_engines
from operators.drawn import Draw
from operators.rows import DYNAMIC, constant, fed, feed, generator, op
from programs import DTYPE_CODES
from sampan import _native

every_instruction_set = pytest.mark.parametrize("widest", ["avx512", "avx2", "sse4", "baseline"])


def loaded(row, load=sampan.load_bytes, **options):
    program = row.program(DYNAMIC)
    return load(program.program_bytes(), program.weight_bytes(), **options)


def results(op_type, /, optimize=True, **arguments):
    row = op(op_type, op_type, **arguments)
    return loaded(row, optimize=optimize).run(row.feeds(DYNAMIC, 0))


def check(row, reference, optimize):
    """`reference` takes the feeds in order, and gives the results."""
    model = loaded(row, optimize=optimize)
    for run in DYNAMIC.runs:
        feeds = row.feeds(DYNAMIC, run)
        expected = [np.asarray(y) for y in reference(*feeds.values())]
        assert_same_results(model.run(feeds), expected, f"{row.name}, run {run}")


def rows_of(x):
    return x.reshape(len(x), -1)


def row_sums(x):
    return rows_of(x).sum(1, keepdims=True)


@both_engines
@pytest.mark.parametrize("index", range(3))
def test_retired_operators(index, optimize):
    draw = Draw("retired", index)
    shape, sigma = draw.shape(2, 3), draw.real(0.5, 3)
    x, y = feed(*shape), feed(1 if index == 1 else shape[0], *shape[1:])

    def cosine(x, y):
        lengths = np.sqrt(row_sums(x * x)), np.sqrt(row_sums(y * y))
        return row_sums(x * y) / (lengths[0] * lengths[1]), *lengths

    def smooth_l1(x, y, inside, outside):
        gap = (x - y) * inside
        losses = np.where(abs(gap) < sigma**-2, (gap * sigma) ** 2 / 2, abs(gap) - sigma**-2 / 2)
        return row_sums(losses * outside), gap

    def margin_rank(first, second, label):
        loss = np.maximum(sigma - label * (first - second), 0)
        return loss, (loss > 0).astype("float32")

    weighted = {"X": x, "Y": x, "InsideWeight": x, "OutsideWeight": x}
    for op_type, out, arguments, reference in [
        ("cos_sim", ["Out", "XNorm", "YNorm"], {"X": x, "Y": y}, cosine),
        (
            "squared_l2_distance",
            ["Out", "sub_result"],
            {"X": x, "Y": y},
            lambda x, y: (row_sums((x - y) ** 2), rows_of(x - y)),
        ),
        ("smooth_l1_loss", ["Out", "Diff"], weighted | {"sigma": sigma}, smooth_l1),
        (
            "margin_rank_loss",
            ["Out", "Activated"],
            {"X1": x, "X2": x, "Label": x, "margin": sigma},
            margin_rank,
        ),
    ]:
        check(op(op_type, op_type, out=out, **arguments), reference, optimize)


@pytest.mark.parametrize("last", [2.0, math.inf, math.nan])
def test_the_first_isfinite_tests_the_whole_tensor(last):
    assert results("isfinite", X=fed([[1.0, last]]))[0].tolist() == [math.isfinite(last)]


def test_hard_shrink_drops_its_threshold():
    """As Paddle 2 does, and as both document. Paddle 3.2 keeps it."""
    assert results("hard_shrink", X=fed([-0.5, 0.5, 0.75]))[0].tolist() == [0, 0, 0.75]


def test_ignored_labels_count_for_nothing_in_a_mean():
    scores, weights = fed([[-1.0, -2.0, -3.0]] * 3), constant([1.0, 5.0, 3.0], "float32")
    (loss,) = results("nll_loss", X=scores, Label=fed([0, 1, 2], "int64"), Weight=weights, ignore_index=1)
    assert loss == (1 * 1 + 3 * 3) / (1 + 3)


@both_engines
@pytest.mark.parametrize("index", range(40))
def test_einsum_in_every_form(index, optimize):
    draw = Draw("einsum", index)
    sizes, hidden = {label: draw.size() for label in "abcD"}, draw.shape(1, 2)
    terms, operands = [], []
    for _ in range(draw.integer(1, 5)):
        labels = [draw.choice("abcD") for _ in range(draw.integer(0, 4))]
        shape = [sizes[label] for label in labels]
        if draw.flag():
            place = draw.integer(0, len(labels) + 1)
            labels.insert(place, "...")
            shape[place:place] = draw.narrowed(hidden)
        terms.append("".join(labels))
        operands.append(feed(*shape, dtype=["float32", "int64"][index % 4 == 0], span=(-1, 2)))
    equation = ", ".join(terms)
    if draw.flag():
        equation += "->" + "".join(label for label in "cDab" if label in equation and draw.flag()) + "..."
    check(
        op(equation, "einsum", Operands=operands, equation=equation),
        lambda *x: [np.einsum(equation, *x)],
        optimize,
    )


# Random numbers. A share or a mean of COUNT of them is more than seven deviations from its expectation in
# fewer than one run in 10¹¹.

COUNT = 40_000


def assert_mean(samples, mean, deviation):
    assert abs(samples.mean(dtype="float64") - mean) < 7 * deviation / math.sqrt(samples.size)


def assert_shares(samples, shares):
    assert np.isin(samples, list(shares)).all()
    for value, share in shares.items():
        assert_mean(samples == value, share, math.sqrt(share * (1 - share)))


@pytest.mark.parametrize(
    ("op_type", "arguments", "mean", "deviation"),
    [
        ("uniform_random", {"min": 1.0, "max": 4.0}, 2.5, math.sqrt(9 / 12)),
        ("gaussian_random", {"mean": 1.0, "std": 2.0}, 1, 2),
        ("gaussian_random_batch_size_like", {"Input": feed(COUNT), "mean": -1.0, "std": 0.5}, -1, 0.5),
        ("truncated_gaussian_random", {"mean": 1.0, "std": 2.0}, 1, 2 * 0.8796257),
    ],
)
def test_real_distributions(op_type, arguments, mean, deviation):
    row = op(op_type, op_type, shape=[-1 if "Input" in arguments else COUNT, 1], **arguments)
    model = loaded(row)
    (first,), (second,) = (model.run(row.feeds(DYNAMIC, 0)) for _ in range(2))
    assert first.shape == (COUNT, 1)
    assert not np.array_equal(first, second)
    assert_mean(first, mean, deviation)
    assert_mean((first - mean) ** 2, deviation**2, math.sqrt(2) * deviation**2)


def test_discrete_distributions():
    weights = fed([[1.0, 0.0, 3.0, 4.0]] * COUNT)
    assert_shares(results("randint", shape=[COUNT], low=-1, high=3)[0], dict.fromkeys(range(-1, 3), 1 / 4))
    assert_shares(results("bernoulli", X=fed([0.25] * COUNT))[0], {0: 3 / 4, 1: 1 / 4})
    assert_shares(results("sampling_id", X=weights, max=8.0)[0], {0: 1 / 8, 2: 3 / 8, 3: 1 / 2})
    assert_shares(
        results("multinomial", X=weights, num_samples=2, replacement=True)[0], {0: 1 / 8, 2: 3 / 8, 3: 1 / 2}
    )
    (pairs,) = results("multinomial", X=weights, num_samples=2)
    assert_shares(pairs[pairs[:, 0] == 3, 1], {0: 1 / 4, 2: 3 / 4})


def test_exponential_and_gumbel_distributions():
    assert_mean(results("exponential", X=feed(COUNT), **{"lambda": 4.0})[0], 1 / 4, 1 / 4)
    (chosen,) = results("gumbel_softmax", X=fed([[0.0, math.log(3)]] * COUNT), hard=True, temperature=0.5)
    assert (chosen.sum(1) == 1).all()
    assert_shares(chosen[:, 1], {0: 1 / 4, 1: 3 / 4})


def test_a_permutation_has_each_number_once_and_in_any_place():
    (order,) = results("randperm", n=COUNT, dtype=DTYPE_CODES["int32"])
    assert order.dtype == "int32"
    assert np.array_equal(np.sort(order), np.arange(COUNT))
    assert_shares(order[: COUNT // 2] * 2 // COUNT, {0: 1 / 2, 1: 1 / 2})


def test_rrelu_draws_its_slopes_in_training():
    (slopes,) = results("rrelu", X=fed([-1.0] * COUNT), lower=0.25, upper=0.75)
    assert_mean(-slopes, 0.5, 0.5 / math.sqrt(12))
    assert np.ptp(slopes) > 0.49


# Gradients


def doubles(*shape, span=(-2, 2)):
    return feed(*shape, dtype="float64", span=span)


WITH_ZEROS = fed([[2.0, 0.0, 3.0, 0.5], [0.0, 1.5, 0.0, 2.0], [1.0, -2.0, 0.5, 3.0]], "float64")
SMOOTH = (
    "log1p expm1 sin cos tan asin acos atan sinh cosh asinh atanh erfinv elu celu softplus mish logsigmoid"
)
DIFFERENTIABLE = [
    *((op_type, {"X": doubles(5, span=(-0.9, 0.9))}) for op_type in SMOOTH.split()),
    *((op_type, {"X": fed([-2.5, -0.25, 0.5, 7.0], "float64")}) for op_type in ("lgamma", "digamma")),
    ("acosh", {"X": doubles(5, span=(1.5, 4))}),
    ("softplus", {"X": fed([0.0, 800.0, -800.0], "float64")}),
    ("atan2", {"X1": doubles(2, 3), "X2": doubles(3)}),
    ("reduce_prod", {"X": WITH_ZEROS, "dim": [1]}),
    ("logsumexp", {"X": doubles(3, 4), "axis": [1]}),
    ("einsum", {"Operands": [doubles(2, 2, 3), doubles(3, 4)], "equation": "iij,jk->ki"}),
    *(
        (op_type, {"X": WITH_ZEROS, axis: 1, "exclusive": exclusive, "reverse": reverse})
        for op_type, axis in (("cumsum", "axis"), ("cumprod", "dim"), ("logcumsumexp", "axis"))
        for exclusive, reverse in ((False, False), (False, True), (op_type != "logcumsumexp", False))
    ),
]


@pytest.mark.parametrize(("op_type", "arguments"), DIFFERENTIABLE, ids=[case[0] for case in DIFFERENTIABLE])
def test_gradients_agree_with_finite_differences(op_type, arguments):
    row = op(op_type, op_type, **arguments)
    feeds, forward = row.feeds(DYNAMIC, 0), loaded(row)
    (cotangent,) = row.cotangents(forward.run(feeds)).values()
    backward = loaded(row, _native.load_bytes, gradients=list(feeds))
    gradients = backward.run(feeds | {f"{forward.outputs[0].name}@GRAD": cotangent})[1:]
    step = 1e-6
    for (name, x), gradient in zip(feeds.items(), gradients, strict=True):
        nudges = step * np.eye(x.size).reshape(x.size, *x.shape)
        rises = [
            forward.run(feeds | {name: x + h})[0] - forward.run(feeds | {name: x - h})[0] for h in nudges
        ]
        np.testing.assert_allclose(
            gradient.ravel(), [np.vdot(rise, cotangent) / (2 * step) for rise in rises], rtol=1e-7, atol=1e-7
        )


# Tuned kernels

CORNERS = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1e-37, 3.4e38, math.inf, -math.inf, math.nan]


def floats_of_every_size(lowest, highest):
    random = generator("sizes", lowest)
    return np.float32(
        [*CORNERS, *np.sort(random.choice([-1, 1], 4000) * 10 ** random.uniform(lowest, highest, 4000))]
    )


def assert_accurate(ours, exact):
    """To four units in the last place. Runs take subnormal numbers for zero."""
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(
            ours, exact.astype("float32"), rtol=4 * np.finfo("float32").eps, atol=np.finfo("float32").tiny
        )


@every_instruction_set
@pytest.mark.parametrize("function", ["log", "log1p", "expm1", "sin", "cos"])
def test_vector_functions_are_accurate(function, widest, monkeypatch):
    monkeypatch.setenv("SAMPAN_MAX_ISA", widest)
    for x in (floats_of_every_size(-37, 38), floats_of_every_size(-2, 5)):
        with np.errstate(all="ignore"):
            assert_accurate(results(function, X=fed(x))[0], getattr(np, function)(x.astype("float64")))


@every_instruction_set
def test_vector_powers_are_accurate(widest, monkeypatch):
    monkeypatch.setenv("SAMPAN_MAX_ISA", widest)
    x, y = floats_of_every_size(-37, 38), np.float32([*CORNERS, 0.75, 5.0, 4.0, -1.25])[:, None]
    with np.errstate(all="ignore"):
        assert_accurate(results("elementwise_pow", X=fed(x), Y=fed(y))[0], x.astype("float64") ** y)


TYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64"]
MAPS = ["equal", "not_equal", "less_than", "less_equal", "logical_and", "logical_or", "logical_xor"]
MAPS += [f"elementwise_{name}" for name in ("add", "sub", "mul", "max", "min", "fmax")]


def typed_cases(dtype):
    x, row, column = (feed(*shape, dtype=dtype) for shape in ((3, 5, 301), (301,), (3, 5, 1)))
    yield from (("cast", {"X": x, "out_dtype": DTYPE_CODES[to]}) for to in TYPES)
    yield from (
        (name, {"X": x, "Y": other}) for name in MAPS for other in (x, row, column, feed(dtype=dtype))
    )
    yield "where", {"Condition": feed(5, 1, dtype="bool"), "X": row, "Y": column}
    for axes in ([0], [1], [2], [0, 2], []):
        yield from ((f"reduce_{name}", {"X": x, "dim": axes}) for name in ("max", "min", "any", "all"))
        if "float" not in dtype:
            yield from ((f"reduce_{name}", {"X": x, "dim": axes}) for name in ("sum", "prod"))
    if "int" in dtype:
        yield from (("bitwise_xor", {"X": x, "Y": row}), ("abs", {"X": x}))
        for axis, way in ((0, True), (1, False), (2, True), (2, False)):
            yield "cumsum", {"X": x, "axis": axis, "exclusive": way, "reverse": axis == 2}
            yield "cumprod", {"X": x, "dim": axis, "exclusive": not way, "reverse": way}


@pytest.mark.parametrize("dtype", TYPES)
def test_typed_kernels_agree_with_the_reference(dtype):
    for op_type, arguments in typed_cases(dtype):
        row = op(op_type, op_type, **arguments)
        feeds, model = row.feeds(DYNAMIC, 0), loaded(row)
        assert_same_results(
            model.run(feeds), loaded(row, optimize=False).run(feeds), f"{op_type} {arguments}"
        )
        assert "reference" not in {step.library for step in model.profile(feeds)}, op_type
