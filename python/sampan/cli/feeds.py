"""A model's inputs, from the files named on the command line or at random."""

import argparse
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

import sampan
from sampan import TensorSpec
from sampan.cli.options import Shapes, requested_shapes
from sampan.cli.text import tensor_type

Array = NDArray[Any]
Feeds = dict[str, Array]

_SIDE = 320  # A multiple of 32, as detectors need.
_WORDS = 20  # Of a random sentence.


def gather_feeds(options: argparse.Namespace, inputs: Sequence[TensorSpec]) -> dict[str, object]:
    lengths = _requested_lengths(options, inputs)
    arrays = _gather_arrays(options, inputs, lengths)
    return arrays | {
        spec.name: _as_sequences(arrays[spec.name], spec.lod_level, lengths.get(spec.name))
        for spec in inputs
        if spec.lod_level and spec.name in arrays and arrays[spec.name].ndim
    }


def _requested_lengths(options: argparse.Namespace, inputs: Sequence[TensorSpec]) -> Shapes:
    """The `--lengths` arguments by input name. One without a name stands for the inputs that have none."""
    names = [spec.name for spec in inputs if spec.lod_level]
    given: Shapes = dict(options.lengths)
    for name in given:
        if not (name in names if name else names):
            raise ValueError(f"--lengths must name one of the inputs that have a LoD, which are {names}")
    return {name: lengths for name in names if (lengths := given.get(name, given.get("")))}


def _as_sequences(array: Array, levels: int, lengths: Sequence[int] | None) -> object:
    """By default the rows are one sequence. Each outer level has one, of all that the next has."""
    nested = [list(lengths or [len(array)])]
    while len(nested) < levels:
        nested.insert(0, [len(nested[0])])
    tensor = sampan.core.LoDTensor(nested)
    tensor.set(array)
    return tensor


def _gather_arrays(options: argparse.Namespace, inputs: Sequence[TensorSpec], lengths: Shapes) -> Feeds:
    if options.inputs and options.shape:
        raise ValueError("--shape sizes random inputs, so it cannot be given with input files")
    if options.inputs:
        return _read_feeds(options.inputs, [spec.name for spec in inputs])

    shapes = {spec.name: _usual_shape(spec, lengths.get(spec.name)) for spec in inputs}
    shapes |= requested_shapes(options, inputs)
    random = default_rng(0)
    feeds = {spec.name: _random_array(random, spec, shapes[spec.name]) for spec in inputs}
    if feeds:
        described = ", ".join(f"{name} {tensor_type(array)}" for name, array in feeds.items())
        print(f"Using random inputs (--shape changes their sizes): {described}\n")
    return feeds


def _read_feeds(arguments: Sequence[str], names: Sequence[str]) -> Feeds:
    feeds: Feeds = {}
    unnamed: list[Array] = []
    for argument in arguments:
        name, named, file = argument.partition("=")
        if not named or (name not in names and Path(argument).exists()):
            name, file = "", argument
        content = _read_file(file)
        if isinstance(content, dict):
            if name:
                raise ValueError(f"{file} names its own arrays, so it cannot be given as {name}=")
        elif name:
            content = {name: content}
        else:
            unnamed.append(content)
            continue
        if repeated := sorted(feeds.keys() & content.keys()):
            raise ValueError(f"input {repeated[0]!r} is given twice")
        feeds |= content

    remaining = [name for name in names if name not in feeds]
    if len(unnamed) > len(remaining):
        raise ValueError(f"{len(feeds) + len(unnamed)} arrays were given, but the model's inputs are {names}")
    return feeds | dict(zip(remaining, unnamed, strict=False))


def _read_file(file: str) -> Array | Feeds:
    with Path(file).open("rb") as stream:
        # NumPy would take anything else for a pickle, and suggest loading it unsafely.
        if not stream.peek().startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise ValueError(f"{file} is not a .npy or .npz file")
        try:
            content = np.load(stream, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return content
            return {name: np.asarray(array) for name, array in content.items()}
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"cannot read {file}: {error}") from error


def _usual_shape(spec: TensorSpec, lengths: Sequence[int] | None) -> tuple[int, ...]:
    """The declared sizes, with a guess for each unknown one: a batch of 1, a colour image, a side of 320."""
    guesses = {0: 1, 1: 3} if len(spec.shape) == 4 else {0: _WORDS if spec.lod_level else 1}
    shape = tuple(size if size >= 0 else guesses.get(axis, _SIDE) for axis, size in enumerate(spec.shape))
    return (sum(lengths), *shape[1:]) if lengths else shape


def _random_array(random: Generator, spec: TensorSpec, shape: tuple[int, ...]) -> Array:
    if spec.dtype.kind == "f":
        return random.random(shape, np.float32).astype(spec.dtype, copy=False)
    return random.integers(2, size=shape).astype(spec.dtype)  # Valid as ids, labels and masks alike.
