"""Paddle's results for whole models, live or recorded, and Sampan's distance from them.

A recording keeps the type, the norm and a count sketch of each output: the elements get seeded random signs
and are summed into a few buckets. A sketch is linear and keeps norms (to about 5% with this many buckets), so
the distance between two sketches stands for that between the tensors. Every element takes part, which matters
where a few carry the result, as in a softmax over thousands of characters.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tools.corpus import IMAGES
from tools.environments import paddle_python_for

HERE = Path(__file__).parent
RECORDINGS = HERE / "fixtures" / "models"
RECORDED_TEXT = RECORDINGS / "rapidocr.txt"
BUCKETS = 199  # A prime, so that no column or channel of a tensor falls into a single bucket.
RECORD = np.dtype([("type", "S48"), ("norm", "f8"), ("sketch", "f4", BUCKETS)])


def run_on_paddle(program, inputs):
    """For each input, the list of Paddle's outputs."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{index}.npy") for index in range(len(inputs))]
        for path, source in zip(paths, inputs, strict=True):
            np.save(path, source.array())
        subprocess.run([paddle_python_for(program), HERE / "run_on_paddle.py", program, *paths], check=True)
        return [list(np.load(path.with_suffix(".npz")).values()) for path in paths]


def read_label(*python):
    """The lines that RapidOCR reads on the corpus's product label, when this command runs it."""
    return json.loads(subprocess.check_output([*python, HERE / "read_with_rapidocr.py", IMAGES / "11.jpg"]))


def record_of(output):
    return np.array((_type(output), _norm(output), _sketch(output)), RECORD)[()]


def save_recording(name, inputs, results):
    records = {
        str(source): np.array([record_of(output) for output in outputs])
        for source, outputs in zip(inputs, results, strict=True)
    }
    RECORDINGS.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(RECORDINGS / f"{name}.npz", **records)


def load_recording(name, inputs):
    """For each input, the list of its outputs' records."""
    with np.load(RECORDINGS / f"{name}.npz") as records:
        return [list(records[str(source)]) for source in inputs]


def distance(ours, paddles):
    """‖ours - Paddle's‖ / ‖Paddle's‖, where Paddle's is a whole output or its record."""
    if paddles.dtype == RECORD:
        assert _type(ours) == paddles["type"].decode()
        return _norm(_sketch(ours) - paddles["sketch"]) / paddles["norm"]
    assert _type(ours) == _type(paddles)
    return _norm(ours - paddles) / _norm(paddles)


def _type(array):
    return f"{array.dtype}{list(array.shape)}"


def _norm(array):
    return np.linalg.norm(array.astype(np.float64))


def _sketch(array):
    signed = array.ravel() * np.random.default_rng(0).choice([-1.0, 1.0], array.size)
    return np.bincount(np.arange(array.size) % BUCKETS, signed, BUCKETS)
