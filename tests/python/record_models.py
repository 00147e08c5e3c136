"""Records Paddle's results for test_corpus.py and test_rapidocr.py. `make record` runs it.

usage: record_models.py [MODEL...]
"""

import sys
import tempfile
from pathlib import Path

from model_cases import CASES, program_file
from model_oracle import RECORDED_TEXT, read_label, run_on_paddle, save_recording
from probes import copy_with_probes
from tools.environments import PADDLE_PYTHON


def record(name):
    with tempfile.TemporaryDirectory() as scratch:
        probed = copy_with_probes(program_file(name), Path(scratch))
        save_recording(name, CASES[name], run_on_paddle(probed, CASES[name]))


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print("Recording", name, flush=True)
        record(name)
    if not sys.argv[1:]:
        RECORDED_TEXT.write_text("".join(f"{line}\n" for line in read_label(PADDLE_PYTHON[3])), "utf-8")
