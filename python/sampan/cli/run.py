"""Run a model, and print or save its outputs."""

import argparse
import zipfile
from pathlib import Path

import numpy as np

from sampan.cli.feeds import Array, Feeds, gather_feeds
from sampan.cli.options import add_model_and_inputs, load_model
from sampan.cli.text import tensor_type

_MOST_VALUES = 8
_MOST_ROWS = 10
_TOP_CLASSES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser)
    parser.add_argument("-o", "--output", metavar="FILE.npz", type=Path, help="save the outputs by name")


def execute(options: argparse.Namespace) -> None:
    model = load_model(options)
    has_lod = any(spec.lod_level for spec in model.outputs)
    results = model.run(gather_feeds(options, model.inputs), return_numpy=not has_lod)
    outputs = {}
    for spec, result in zip(model.outputs, results, strict=True):
        array = outputs[spec.name] = np.asarray(result)
        print(f"{spec.name} {tensor_type(array)}{_values(array)}")
        if has_lod and result.lod():
            print(f"  sequences of lengths {result.recursive_sequence_lengths()}")
        if array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind == "f":
            _print_top_classes(array)
    if options.output:
        _save(options.output, outputs)
        print(f"Saved to {options.output}")


def _values(array: Array) -> str:
    if array.size == 0:
        return ""
    number = "{:.4g}".format if array.dtype.kind in "fc" else str
    if array.size <= _MOST_VALUES:
        return ": " + ", ".join(map(number, array.ravel().tolist()))
    with np.errstate(all="ignore"):  # Infinities are worth printing, not warning about.
        return f": min {number(array.min())}, mean {array.mean():.4g}, max {number(array.max())}"


def _print_top_classes(scores: Array) -> None:
    for index, row in enumerate(scores[:_MOST_ROWS]):
        best = np.argsort(-row, kind="stable")[:_TOP_CLASSES]
        print(f"  row {index}: " + ", ".join(f"class {label} ({row[label]:.4g})" for label in best))
    if len(scores) > _MOST_ROWS:
        print(f"  and {len(scores) - _MOST_ROWS} more rows")


def _save(path: Path, outputs: Feeds) -> None:
    # np.savez takes the names as keywords, where an output called "file" would collide with its own.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
