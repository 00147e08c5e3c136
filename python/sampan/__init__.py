"""Sampan runs PaddlePaddle models from their own files.

>>> model = sampan.load("ch_PP-OCRv4_det_infer")
>>> (mask,) = model.run({"x": image})
"""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from sampan import _native
from sampan._native import Model, StepProfile, TensorSpec, get_flags, set_flags

__all__ = ["Model", "StepProfile", "TensorSpec", "get_flags", "load", "load_bytes", "set_flags"]
__version__: str = _native.version


def load(
    path: str | os.PathLike[str],
    weights: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    threads: int | None = None,
    precision: str = "fp32",
    optimize: bool = True,
) -> Model:
    """Reads a model of any Paddle generation, and compiles it for all input shapes.

    Args:
        path: A folder, a program file, or a prefix such as "dir/inference".
        weights: A combined file, or a folder with one file per variable. By default they are looked for
            beside the program.
        device: Where the model runs.
        threads: By default, and at most, the CPUs that affinity and cgroup quota allow.
        precision: Of the arithmetic.
        optimize: False runs the plain reference kernels, without any pass.
    """
    return _native.load(path, weights, device=device, threads=threads, precision=precision, optimize=optimize)


def load_bytes(
    program: bytes,
    weights: bytes = b"",
    device: str = "cpu",
    threads: int | None = None,
    precision: str = "fp32",
    optimize: bool = True,
) -> Model:
    """As `load`, from the contents of a program file and of a combined weights file."""
    return _native.load_bytes(
        program, weights, device=device, threads=threads, precision=precision, optimize=optimize
    )


def __getattr__(name: str) -> ModuleType:
    if name in ("compat", "core", "inference", "passes", "static"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
