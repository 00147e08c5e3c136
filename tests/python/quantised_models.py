"""The quantised models, and copies of them that are opened at each step that quantises an activation.

Rounding makes a whole model jump: a sum that is off by its last bit lands on the other side of a tie, moves a
value by a level, and the layers after it spread that. Between two such steps a model is as smooth as any.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sampan
from model_cases import LABEL, WORDS, Noise, Photos
from sampan import core
from samples import IMAGES

FIXTURES = Path(__file__).parent / "fixtures" / "quantised"
DIGITS = FIXTURES / "digits.pdmodel"
DIGITS_STEPS = FIXTURES / "digits.npz"

CORPUS_CASES = {
    "ppocrv2-cls-slim": [Noise(2, 32, 100), Photos(WORDS, 48, 192)],
    "ppocrv3-det-slim": [Noise(2, 64, 96), Photos(LABEL, 256, 288)],
    "ppocrv3-rec-slim": [Noise(2, 48, 173), Photos(WORDS, 48, 320)],
    "resnet50-quant-fluid": [Noise(2, 64, 64), Photos(LABEL, 97, 131)],
}

# The slots of the scale and the result, and whether the result is in levels.
QUANTISERS = {
    "fake_quantize_dequantize_moving_average_abs_max": ("InScale", "Out", False),
    "fake_quantize_moving_average_abs_max": ("InScale", "Out", True),
    "quantize_linear": ("Scale", "Y", True),
}
HIGHEST_LEVEL = 127


class Digits:
    def array(self):
        return IMAGES


@dataclass(frozen=True)
class Nudged:
    """Another input, with one element in 10,000 moved by about a level, as by a tie that fell otherwise."""

    source: object
    seed: int

    def __str__(self):
        return f"{self.source}, nudge {self.seed}"

    def array(self):
        array = self.source.array()
        chosen = np.random.default_rng(self.seed).choice(array.size, 1 + array.size // 10000)
        array.flat[chosen] += 1 / HIGHEST_LEVEL
        return array


def with_nudges(source):
    return [source, *(Nudged(source, seed) for seed in range(4))]


@dataclass(frozen=True)
class Step:
    position: int
    x: str
    out: str
    level: float  # The size of a level in `x`,
    unit: float  # and in `out`.


class Opened:
    def __init__(self, path):
        self.path = path
        program, self.weights = core.read_model(path)
        (self.feed,) = program.get_feed_target_names()
        self.steps = []
        for position in range(program.block(0).op_size()):
            op = program.block(0).op(position)
            if op.type() not in QUANTISERS or (op.has_attr("only_observer") and op.attr("only_observer")):
                continue
            scale, out, in_levels = QUANTISERS[op.type()]
            level = self.weights[op.input(scale)[0]].item() / HIGHEST_LEVEL
            self.steps.append(
                Step(position, op.input("X")[0], op.output(out)[0], level, 1 if in_levels else level)
            )

    def save_probed(self, folder):
        """A copy that fetches, after the model's outputs, each step's input and result."""
        program, _ = core.read_model(self.path)
        for step in self.steps:
            _fetch(program, step.x)
            _fetch(program, step.out)
        return core.save_model(program, self.weights, folder / "probed.pdmodel")

    def run_severed(self, image, inputs, results, *, alone, optimize=True):
        """The model's outputs and then each step's result, where what follows a step gets `results` instead.

        If `alone`, the steps get `inputs` too.
        """
        program, _ = core.read_model(self.path)
        block, feeds = program.block(0), {self.feed: image}
        for step, x, result in zip(self.steps, inputs, results, strict=True):
            op = block.op(step.position)
            op._rename_output(step.out, block.var(f"{step.out}@ours").name())
            _fetch(program, f"{step.out}@ours")
            feeds[step.out] = result
            if alone:
                op.set_input("X", [f"{step.out}@input"])
                feeds[f"{step.out}@input"] = x
        for column, (name, array) in list(enumerate(feeds.items()))[1:]:
            _feed(block, name, array, column)
        return self._load(program, optimize).run(feeds)

    def _load(self, program, optimize):
        with tempfile.TemporaryDirectory() as folder:
            return sampan.load(
                core.save_model(program, self.weights, f"{folder}/severed.pdmodel"), optimize=optimize
            )


def _fetch(program, name):
    column = len(program.get_fetch_target_names())
    _connect(program.block(0).append_op(), "fetch", name, "fetch", column)


def _feed(block, name, array, column):
    block.var(name).set_shape(array.shape)
    block.var(name).set_dtype(core.VarDesc.VarType.FP32)
    _connect(block._prepend_op(), "feed", "feed", name, column)


def _connect(op, op_type, source, target, column):
    op.set_type(op_type)
    op.set_input("X", [source])
    op.set_output("Out", [target])
    op._set_attr("col", column)
