"""Records Paddle's results for test_corpus.py and test_rapidocr.py. `make record` runs it.

usage: record_models.py [MODEL...]

The tiny transformers are exported again first.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from model_cases import DECISIONS, RECORDED_CASES, TINY_CASES, edit_operators, probed_results, program_file
from model_oracle import RECORDED_TEXT, read_label, save_recording
from tools.environments import PADDLE_PYTHON
from tools.models import export_transformer


def export(name):
    """Both formats have the same weights, and share one file."""
    program = program_file(name)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(
            export_transformer(name, Path(scratch, name)).parent, program.parent, dirs_exist_ok=True
        )
    if program.suffix == ".pdmodel":
        edit_operators(program, lambda op: op.remove_attr("op_callstack"))  # It holds this machine's paths.


def record(name):
    save_recording(name, RECORDED_CASES[name], probed_results(name), whole=[0] if name in DECISIONS else [])


if __name__ == "__main__":
    for name in sys.argv[1:] or RECORDED_CASES:
        print("Recording", name, flush=True)
        if name in TINY_CASES:
            export(name)
        record(name)
    if not sys.argv[1:]:
        RECORDED_TEXT.write_text("".join(f"{line}\n" for line in read_label(PADDLE_PYTHON[3])), "utf-8")
