"""Has Paddle quantise the example model, and records its results for all the quantised models."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from model_oracle import run_on_paddle, save_recording
from quantised_models import CORPUS_CASES, DIGITS, DIGITS_STEPS, Digits, Opened, with_nudges
from sampan import core
from samples import DIGITS as EXAMPLE
from tools import corpus
from tools.environments import PADDLE_PYTHON


def record_digits(scratch):
    script = Path(__file__).with_name("quantise_on_paddle.py")
    subprocess.run([PADDLE_PYTHON[2], script, EXAMPLE, scratch], check=True)
    program, weights = core.read_model(scratch / "inference.pdmodel")
    for position in range(program.block(0).op_size()):
        program.block(0).op(position).remove_attr("op_callstack")  # It holds this machine's paths.
    DIGITS.parent.mkdir(exist_ok=True)
    core.save_model(program, weights, DIGITS)
    np.savez_compressed(DIGITS_STEPS, *run_on_paddle(Opened(DIGITS).save_probed(scratch), [Digits()])[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record_digits(Path(folder))
    for name, sources in CORPUS_CASES.items():
        inputs = [each for source in sources for each in with_nudges(source)]
        save_recording(name, inputs, run_on_paddle(corpus.unpack(name), inputs))
