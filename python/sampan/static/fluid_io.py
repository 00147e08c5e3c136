"""Stands for `paddle.fluid.io`, which keeps a model in a folder."""

import os
from pathlib import Path

from sampan import _native
from sampan.static import io
from sampan.static.defaults import global_scope
from sampan.static.executor import CompiledProgram
from sampan.static.program import Program
from sampan.static.variable import Variables, names_of

__all__ = ["load_inference_model", "save_inference_model"]


def load_inference_model(
    dirname: io.AnyPath | None,
    executor: object = None,
    model_filename: str | bytes | None = None,
    params_filename: str | bytes | None = None,
) -> io.Loaded:
    return io.load_inference_model(dirname, model_filename=model_filename, params_filename=params_filename)


def save_inference_model(
    dirname: io.AnyPath,
    feeded_var_names: Variables,
    target_vars: Variables,
    executor: object = None,
    main_program: Program | CompiledProgram | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[str]:
    """Saves `__model__` and a file for each weight, or the two files that are named. Returns the fetches."""
    if model_filename not in (None, "__model__") and params_filename is None:
        raise ValueError(f"a program named {model_filename!r} needs a params_filename too")
    if params_filename is not None and Path(params_filename).name == Path(model_filename or "__model__").name:
        raise ValueError(f"the program and the weights cannot both be named {params_filename!r}")
    program = io.normalize_program(main_program, feeded_var_names, target_vars)
    Path(dirname).mkdir(parents=True, exist_ok=True)
    if params_filename is None:
        _native._save_model(program.desc, global_scope(), os.fspath(dirname) + os.sep)
    else:
        program_name, weights_name = Path(model_filename or "__model__").name, Path(params_filename).name
        _native._save_model_as(program.desc, global_scope(), dirname, program_name, weights_name)
    return names_of(target_vars)
