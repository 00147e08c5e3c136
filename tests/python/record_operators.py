"""Records Paddle's programs and results for the operator tables: `record_operators.py [FAMILY...]`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from operators import FAMILIES
from operators.recordings import Recording, table_digest

TESTS = Path(__file__).resolve().parent


def record(family, folder, interpreters):
    """Has each Paddle's interpreter record its format of the family into `folder`."""
    for python in interpreters:
        command = [python, "-m", "operators.oracle", family, folder]
        process = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)
        if process.returncode != 0:
            raise RuntimeError(f"{python} could not record {family}:\n{process.stderr[-6000:]}")
    recording = Recording(family, folder)
    recording.digest.write_text(table_digest(family))
    return recording


def main():
    sys.path.append(str(TESTS.parents[1] / "tools"))
    from environments import PADDLE_PYTHON

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "families", nargs="*", metavar="FAMILY", help=f"by default all: {', '.join(FAMILIES)}"
    )
    for family in parser.parse_args().families or FAMILIES:
        with tempfile.TemporaryDirectory() as folder:
            record(family, folder, PADDLE_PYTHON.values()).pack()
        print(f"Recorded {family}")


if __name__ == "__main__":
    main()
