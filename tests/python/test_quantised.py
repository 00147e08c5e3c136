"""Quantised models against Paddle, one stretch at a time and as a whole; quantised_models.py says why.

1. Given Paddle's input, each step that quantises gives exactly Paddle's levels.
2. Given Paddle's results of the steps before it, each gives Paddle's levels too, except where Paddle's
   input to it is all but a tie. There it may give the other neighbour. The outputs then pass the gate.
3. Left to itself, a model ends within twice as far from Paddle as Paddle moves when the input is nudged.
"""

import numpy as np
import pytest

import sampan
from model_oracle import distance, load_recording, record_of, run_on_paddle
from operators.checks import both_engines
from programs import Program
from quantised_models import CORPUS_CASES, DIGITS, DIGITS_STEPS, Digits, Opened, with_nudges
from samples import IMAGES
from test_corpus import GATE
from tools import corpus

# How near to a tie is all but one, as a part of the step's largest input.
NEAR = 1e-5

every_model = pytest.mark.parametrize("name", CORPUS_CASES)


def check_stretches(model, image, paddles, optimize=True):
    """`paddles` is what the probed copy gave."""
    count = len(paddles) - 2 * len(model.steps)
    inputs, results = paddles[count::2], paddles[count + 1 :: 2]
    assert len(model.steps) > 2
    for alone in (True, False):
        ours = model.run_severed(image, inputs, results, alone=alone, optimize=optimize)
        for step, x, theirs, result in zip(model.steps, inputs, results, ours[count:], strict=True):
            apart = np.abs(result - theirs) / step.unit
            moved = apart > 0.5
            np.testing.assert_allclose(apart, moved & (not alone), rtol=0, atol=GATE, err_msg=step.out)
            levels = x.astype("float64") / step.level
            assert np.all(np.abs(levels[moved] % 1 - 0.5) <= NEAR * np.abs(levels).max()), step.out
        assert all(distance(*pair) <= GATE for pair in zip(ours[:count], paddles[:count], strict=True))


def check_whole(model, source, records):
    """`records` has those of Paddle's output, for the source and then for each nudge of it."""
    ((paddles,), *nudged) = records
    spread = max(np.linalg.norm(other["sketch"] - paddles["sketch"]) for (other,) in nudged) / paddles["norm"]
    (ours,) = model.run({model.inputs[0].name: source.array()})
    assert distance(ours, paddles) <= max(GATE, 2 * spread), source


@both_engines
def test_each_stretch_of_a_model_that_paddle_quantised(optimize):
    with np.load(DIGITS_STEPS) as recorded:
        check_stretches(Opened(DIGITS), IMAGES, list(recorded.values()), optimize)


@pytest.mark.paddle
def test_each_stretch_of_it_live(tmp_path):
    model = Opened(DIGITS)
    check_stretches(model, IMAGES, *run_on_paddle(model.save_probed(tmp_path), [Digits()]))


@pytest.mark.parametrize("suffix", ["pdmodel", "json"])
def test_it_reads_the_digits_in_either_format(suffix, tmp_path):
    path = sampan.core.save_model(*sampan.core.read_model(DIGITS), tmp_path / f"digits.{suffix}")
    assert sampan.load(path).run({"image": IMAGES})[0].argmax(1).tolist() == [2, 0, 7, 5]


@pytest.mark.paddle
@pytest.mark.corpus
@every_model
def test_each_stretch_of_a_real_model(name, tmp_path):
    model, sources = Opened(corpus.unpack(name)), CORPUS_CASES[name]
    for source, paddles in zip(sources, run_on_paddle(model.save_probed(tmp_path), sources), strict=True):
        check_stretches(model, source.array(), paddles)


@pytest.mark.corpus
@pytest.mark.parametrize("oracle", ["recorded", pytest.param("live", marks=pytest.mark.paddle)])
@every_model
def test_a_whole_real_model(name, oracle):
    model = sampan.load(corpus.unpack(name))
    for source in CORPUS_CASES[name]:
        if oracle == "recorded":
            records = load_recording(name, with_nudges(source))
        else:
            records = [
                list(map(record_of, run)) for run in run_on_paddle(corpus.unpack(name), with_nudges(source))
            ]
        check_whole(model, source, records)
    steps = model.profile({model.inputs[0].name: source.array()})
    assert not [step.kernel for step in steps if step.library == "reference"]


@pytest.mark.corpus
def test_a_real_model_as_pir(tmp_path):
    source, feeds = corpus.unpack("ppocrv2-cls-slim"), {"x": CORPUS_CASES["ppocrv2-cls-slim"][0].array()}
    converted = sampan.core.save_model(*sampan.core.read_model(source), tmp_path / "slim.json")
    np.testing.assert_array_equal(sampan.load(converted).run(feeds), sampan.load(source).run(feeds))


def test_dequantize_linear_in_pir(tmp_path):
    """Paddle 3.2 runs it with the wrong kernel, so NumPy is the reference."""
    levels, scales = np.array([[-8, 7], [1, 0]], "float32"), np.array([0.5, 3], "float32")
    p = Program()
    p.fetch(p.op("quantize_linear", X=p.feed("x", [2, 2]), Scale=scales, quant_axis=1, bit_length=4, out="Y"))
    path = sampan.core.save_model(*sampan.core.read_model(p.save(tmp_path)), tmp_path / "pir.json")
    path.write_text(path.read_text().replace("1.quantize_linear", "1.dequantize_linear"))
    assert distance(sampan.load(path).run({"x": levels})[0], levels * scales / 7) < 1e-6


@both_engines
@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_weights_that_alone_are_quantised(dtype, optimize):
    """Paddle's WeightQuantization writes these, and only Paddle Lite runs them, so NumPy is the reference."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (2, 3, 1, 1)).astype("float32")
    kernel, matrix, last = (
        random.integers(-127, 128, shape, dtype) for shape in ((4, 3, 1, 1), (4, 5), (5, 2))
    )
    rows, columns = random.uniform(0.001, 0.01, 4), random.uniform(0.001, 0.01, 5)
    p = Program()
    y = p.op(
        "conv2d",
        Input=p.feed("x", x.shape),
        Filter=p.weight("a", kernel),
        a_quant_scale=rows.tolist(),
        out="Output",
    )
    y = p.op("mul", X=y, Y=p.weight("b", matrix), b_quant_scale=columns.tolist())
    p.fetch(p.op("mul", X=y, Y=p.weight("c", last), c_quant_scale=[0.25]))
    (result,) = sampan.load_bytes(p.program_bytes(), p.weight_bytes(), optimize=optimize).run({"x": x})
    expected = (x.squeeze() @ kernel.squeeze().T * rows) @ matrix * columns @ last * 0.25
    assert distance(result, expected.astype("float32")) < 1e-6
