"""Where the Makefile puts things, for the tests and the benchmark."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
# By Paddle's major version. The environment of 3 also has OpenVINO and ONNX Runtime.
PADDLE_PYTHON = {major: ROOT / f".venv-paddle{major}" / "bin" / "python" for major in (2, 3)}


def paddle_python_for(program: Path) -> Path:
    """Paddle 3 for a PIR program, and Paddle 2 for a ProgramDesc."""
    return PADDLE_PYTHON[3 if program.suffix == ".json" else 2]


def paddle_config_paths(program: Path) -> list[str]:
    """For Paddle's Config, which takes a Fluid model by its folder, and refuses an empty weights file."""
    if not program.suffix:
        return [str(program.parent)]
    weights = program.with_suffix(".pdiparams")
    return [str(program), str(weights) if weights.stat().st_size else ""]
