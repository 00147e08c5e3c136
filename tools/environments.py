"""Where the Makefile puts things, for the tests and the benchmark."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
# By Paddle's major version. The environment of 3 also has OpenVINO and ONNX Runtime.
PADDLE_PYTHON = {major: ROOT / f".venv-paddle{major}" / "bin" / "python" for major in (2, 3)}
