"""Paddle's results for whole models, live or recorded, and Sampan's distance from them.

A recording keeps the type, the norm and a count sketch of each output: the elements get seeded random signs
and are summed into a few buckets. A sketch is linear and keeps norms (to about 5% with this many buckets), so
the distance between two sketches stands for that between the tensors. Every element takes part, which matters
where a few carry the result, as in a softmax over thousands of characters. Integers and an NMS's boxes are
kept whole, since they are compared one by one.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tools.corpus import IMAGES
from tools.environments import ROOT, paddle_python_for
from tools.model_inputs import Feed, Source

GATE = 1e-4
HERE = Path(__file__).parent
RECORDINGS = HERE / "fixtures" / "models"
RECORDED_TEXT = RECORDINGS / "rapidocr.txt"
BUCKETS = 199  # A prime, so that no column or channel of a tensor falls into a single bucket.
RECORD = np.dtype([("type", "S48"), ("norm", "f8"), ("sketch", "f4", BUCKETS)])


def run_on_paddle(program, inputs):
    """For each input, the list of Paddle's outputs, and after them the levels of the first one's LoD."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{index}.npz") for index in range(len(inputs))]
        for path, source in zip(paths, inputs, strict=True):
            np.savez(path, *(np.asarray(part) for feed in _feeds(source) for part in feed))
        command = [paddle_python_for(program), "-m", "tests.python.run_on_paddle", program, *paths]
        subprocess.run(command, cwd=ROOT, check=True)
        return [list(np.load(path).values()) for path in paths]


def run_on_sampan(model, source):
    """The same list, for one input."""
    feeds = {spec.name: feed.for_sampan() for spec, feed in zip(model.inputs, _feeds(source), strict=True)}
    outputs = model.run(feeds, return_numpy=False)
    return [*map(np.array, outputs), *map(np.array, outputs[0].lod())]


def read_label(*python):
    """The lines that RapidOCR reads on the corpus's product label, when this command runs it."""
    return json.loads(subprocess.check_output([*python, HERE / "read_with_rapidocr.py", IMAGES / "11.jpg"]))


def record_of(output):
    return np.array((_type(output), _norm(output), _sketch(output)), RECORD)[()]


def save_recording(name, inputs, results, whole=()):
    """`whole` has the positions of the floating-point outputs that are not to be sketched."""
    arrays = {}
    for source, outputs in zip(inputs, results, strict=True):
        arrays[str(source)] = np.array([record_of(output) for output in outputs])
        for index, output in enumerate(outputs):
            if index in whole or output.dtype.kind != "f":
                arrays[f"{source}, fetch {index}"] = output
    RECORDINGS.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(RECORDINGS / f"{name}.npz", **arrays)


def load_recording(name, inputs):
    """For each input, the list of its outputs, whole or as records."""
    with np.load(RECORDINGS / f"{name}.npz") as arrays:
        return [
            [
                arrays.get(f"{source}, fetch {index}", record)
                for index, record in enumerate(arrays[str(source)])
            ]
            for source in inputs
        ]


def distance(ours, paddles):
    """‖ours - Paddle's‖ / ‖Paddle's‖, where Paddle's is a whole output or its record."""
    if paddles.dtype == RECORD:
        assert _type(ours) == paddles["type"].decode()
        return _norm(_sketch(ours) - paddles["sketch"]) / paddles["norm"]
    assert _type(ours) == _type(paddles)
    return _norm(ours - paddles) / _norm(paddles)


def _feeds(source):
    """Anything that has an `array()` serves a model of one input."""
    return source.feeds() if isinstance(source, Source) else [Feed(source.array())]


def _type(array):
    return f"{array.dtype}{list(array.shape)}"


def _norm(array):
    return np.linalg.norm(array.astype(np.float64))


def _sketch(array):
    signed = array.ravel() * np.random.default_rng(0).choice([-1.0, 1.0], array.size)
    return np.bincount(np.arange(array.size) % BUCKETS, signed, BUCKETS)
