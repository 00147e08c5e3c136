"""Stands for `paddle.static.io`: inference models to and from files and bytes.

The weights come from, and go to, `global_scope()`. The `executor` arguments are Paddle's, and are not used.
"""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from sampan import _native
from sampan.static.defaults import default_main_program, global_scope
from sampan.static.executor import CompiledProgram, as_program
from sampan.static.program import Program
from sampan.static.variable import Variable, Variables, as_list, names_of

__all__ = [
    "deserialize_persistables",
    "deserialize_program",
    "load_from_file",
    "load_inference_model",
    "normalize_program",
    "save_inference_model",
    "save_to_file",
    "serialize_persistables",
    "serialize_program",
]

AnyPath: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["pdmodel", "json"]
Loaded: TypeAlias = tuple[Program, list[str], list[Variable]]


def normalize_program(
    program: Program | CompiledProgram | None, feed_vars: Variables, fetch_vars: Variables
) -> Program:
    """A copy in test mode that computes just `fetch_vars` from `feed_vars`, with feed and fetch operators.

    Without a `program`, it takes the one that `fetch_vars` belong to, or else the default main program.
    """
    if program is None:
        listed: list[object] = as_list(fetch_vars)
        owners = (var.block.program for var in listed if isinstance(var, Variable))
        program = next(owners, default_main_program())
    desc = _native._prune_program(as_program(program).desc, names_of(feed_vars), names_of(fetch_vars))
    pruned = Program._construct_from_desc(desc)
    pruned._enter_test_mode()
    return pruned


def _chosen_format(program: Program, format: Format | None) -> Format:
    if format not in (None, "pdmodel", "json"):
        raise ValueError(f"the format must be 'pdmodel' or 'json', but it is {format!r}")
    return format or ("json" if _native._is_pir(program.desc) else "pdmodel")


def save_inference_model(
    path_prefix: AnyPath,
    feed_vars: Variables,
    fetch_vars: Variables,
    executor: object = None,
    *,
    program: Program | CompiledProgram | None = None,
    format: Format | None = None,
    clip_extra: bool = True,
    legacy_format: bool = False,
) -> None:
    """Saves `normalize_program`'s result as PREFIX.pdmodel or PREFIX.json, with PREFIX.pdiparams.

    The format is by default the one that the program was loaded from. `clip_extra` and `legacy_format` have
    no effect: attributes are saved as they stand.
    """
    if not Path(path_prefix).name or os.fspath(path_prefix).endswith(os.sep):
        raise ValueError(f"the prefix must end in a name, as 'out/inference' does, but it is {path_prefix!r}")
    program = normalize_program(program, feed_vars, fetch_vars)
    path = Path(f"{os.fspath(path_prefix)}.{_chosen_format(program, format)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    _native._save_model(program.desc, global_scope(), path)


def _file_in(folder: AnyPath, name: str | bytes, suffix: str) -> Path:
    path = Path(folder, os.fsdecode(name))
    suffixed = path.with_name(path.name + suffix)
    return suffixed if suffixed.exists() else path


def load_inference_model(
    path_prefix: AnyPath | None,
    executor: object = None,
    *,
    model_filename: str | bytes | None = None,
    params_filename: str | bytes | None = None,
) -> Loaded:
    """Loads a model of any generation, and returns its program, its feeds' names and its fetches.

    Args:
        path_prefix: A prefix, a folder or a program file. With either file name, it is their folder. With
            None, the two "names" are the files' contents.
    """
    if path_prefix is not None:
        path = (
            Path(path_prefix) if model_filename is None else _file_in(path_prefix, model_filename, ".pdmodel")
        )
        weights = None if params_filename is None else _file_in(path_prefix, params_filename, ".pdiparams")
        program = Program._construct_from_desc(_native._load_model(path, weights, global_scope()))
    elif isinstance(model_filename, bytes) and isinstance(params_filename, bytes):
        program = deserialize_program(model_filename)
        deserialize_persistables(program, params_filename)
    else:
        raise ValueError("without a path_prefix, model_filename and params_filename must be the files' bytes")
    fetches = [program.global_block().var(name) for name in program.desc.get_fetch_target_names()]
    return program, program.desc.get_feed_target_names(), fetches


def serialize_program(
    feed_vars: Variables,
    fetch_vars: Variables,
    *,
    program: Program | CompiledProgram | None = None,
    format: Format | None = None,
    legacy_format: bool = False,
) -> bytes:
    """The contents of the program file that `save_inference_model` would write."""
    program = normalize_program(program, feed_vars, fetch_vars)
    return _native._serialize_program(program.desc, _chosen_format(program, format) == "json")


def serialize_persistables(
    feed_vars: Variables,
    fetch_vars: Variables,
    executor: object = None,
    *,
    program: Program | CompiledProgram | None = None,
) -> bytes:
    """The contents of the weights file that `save_inference_model` would write."""
    return _native._serialize_weights(normalize_program(program, feed_vars, fetch_vars).desc, global_scope())


def deserialize_program(data: bytes) -> Program:
    return Program.parse_from_string(data)


def deserialize_persistables(program: Program, data: bytes | None, executor: object = None) -> None:
    _native._parse_weights(program.desc, data or b"", global_scope())


def save_to_file(path: AnyPath, content: bytes) -> None:
    Path(path).write_bytes(content)


def load_from_file(path: AnyPath) -> bytes:
    return Path(path).read_bytes()
