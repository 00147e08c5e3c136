"""The inputs and the recording of the detectors in export_detectors.py. Run this to record them again."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from operators.recordings import Recording
from operators.rows import generator

NAMES = ["yolov3", "ppyolo", "faster_rcnn", "mask_rcnn"]
# The height and width of the images, and which of them are not blank.
BATCHES = {
    "one": ((64, 96), [True]),
    "mixed": ((48, 32), [True, False, True]),
    "blank": ((32, 32), [False]),
}


def feeds_of(batch):
    size, filled = BATCHES[batch]
    random = generator("detectors", batch)
    feeds = {
        "image": random.normal(size=(len(filled), 3, *size)) * np.reshape(filled, (-1, 1, 1, 1)),
        "im_shape": size - random.randint(0, 6, (len(filled), 2)),
        "scale_factor": random.uniform(0.5, 2, (len(filled), 2)),
    }
    return {name: array.astype("float32") for name, array in feeds.items()}


def program_file(folder, name, file_format):
    return folder / name / file_format / f"model.{file_format}"


def results_file(program, batch):
    return program.with_name(f"{batch}.npz")


def record(folder, interpreters):
    for python in interpreters:
        script = Path(__file__).with_name("export_detectors.py")
        process = subprocess.run(
            [python, script, folder],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONPATH": str(script.parents[2])},
        )
        assert process.returncode == 0, f"{python} could not export:\n{process.stderr[-6000:]}"


if __name__ == "__main__":
    from tools.environments import PADDLE_PYTHON

    with tempfile.TemporaryDirectory() as scratch:
        record(scratch, PADDLE_PYTHON.values())
        Recording("detectors", scratch).pack()
