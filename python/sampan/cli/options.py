"""The arguments that several subcommands take."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import sampan

Shapes = dict[str, tuple[int, ...]]


def add_model(parser: argparse.ArgumentParser, shape_help: str) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a folder, a program file or a prefix")
    parser.add_argument(
        "--shape",
        metavar="[NAME=]1,3,48,320",
        type=named_shape,
        action="append",
        default=[],
        help=shape_help,
    )


def add_model_and_inputs(parser: argparse.ArgumentParser, offer_reference: bool = True) -> None:
    add_model(parser, shape_help="the size of a random input; may be repeated")
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="*",
        default=[],
        help="FILE.npy in feed order, NAME=FILE.npy, or FILE.npz by name; random inputs if there is none",
    )
    parser.add_argument(
        "--lengths",
        metavar="[NAME=]4,9,2",
        type=named_shape,
        action="append",
        default=[],
        help="cuts the rows of an input that has a LoD into sequences; may be repeated",
    )
    parser.add_argument("--weights", metavar="PATH", type=Path, help="where they are not beside the program")
    parser.add_argument("--threads", metavar="N", type=positive_integer, help="default: the CPUs available")
    parser.set_defaults(no_optimize=False)
    if offer_reference:
        parser.add_argument("--no-optimize", action="store_true", help="run the plain reference kernels")


def load_model(options: argparse.Namespace) -> sampan.Model:
    return sampan.load(
        options.model, options.weights, threads=options.threads, optimize=not options.no_optimize
    )


def requested_shapes(options: argparse.Namespace, inputs: Sequence[sampan.TensorSpec]) -> Shapes:
    """The `--shape` arguments by input name. The name may be left out where there is one input."""
    names = [spec.name for spec in inputs]
    shapes = {}
    for name, shape in options.shape:
        if not name and len(names) == 1:
            name = names[0]
        if name not in names:
            raise ValueError(f"--shape must name one of the inputs {names}, but names {name!r}")
        shapes[name] = shape
    return shapes


def positive_integer(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"expected a positive integer, but got {text!r}")
    return int(text)


def named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = sizes.split(",")
    if not all(part.strip().isdecimal() and int(part) < 2**63 for part in parts):
        raise argparse.ArgumentTypeError(f"expected sizes such as x=1,3,48,320, but got {text!r}")
    return name, tuple(map(int, parts))
