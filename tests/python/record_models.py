"""Records Paddle's results for test_corpus.py and test_rapidocr.py. `make record` runs it.

usage: record_models.py [MODEL...]

The tiny transformers are exported again first.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from model_cases import DECISIONS, RECORDED_CASES, TINY_CASES, program_file
from model_oracle import RECORDED_TEXT, read_label, run_on_paddle, save_recording
from probes import copy_with_probes
from sampan import core
from tools.environments import PADDLE_PYTHON
from tools.models import export_transformer


def without_call_stacks(program_bytes):
    """They hold the paths of the machine that exported the program."""
    program = core.ProgramDesc(program_bytes)
    block = program.block(0)
    for index in range(block.op_size()):
        block.op(index).remove_attr("op_callstack")
    return program.serialize_to_string()


def export(name):
    """Both formats have the same weights, and share one file."""
    program = program_file(name)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(
            export_transformer(name, Path(scratch, name)).parent, program.parent, dirs_exist_ok=True
        )
    if program.suffix == ".pdmodel":
        program.write_bytes(without_call_stacks(program.read_bytes()))


def record(name):
    inputs = RECORDED_CASES[name]
    with tempfile.TemporaryDirectory() as scratch:
        results = run_on_paddle(copy_with_probes(program_file(name), Path(scratch)), inputs)
    save_recording(name, inputs, results, whole=[0] if name in DECISIONS else [])


if __name__ == "__main__":
    for name in sys.argv[1:] or RECORDED_CASES:
        print("Recording", name, flush=True)
        if name in TINY_CASES:
            export(name)
        record(name)
    if not sys.argv[1:]:
        RECORDED_TEXT.write_text("".join(f"{line}\n" for line in read_label(PADDLE_PYTHON[3])), "utf-8")
