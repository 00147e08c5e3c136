"""Save a model in the format of another Paddle generation."""

import argparse
from pathlib import Path

from sampan import _native


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a folder, a program file or a prefix")
    parser.add_argument("out", metavar="OUT", help="NAME.pdmodel, NAME.json, or a folder for Fluid 1.x")
    parser.add_argument("--weights", metavar="PATH", type=Path, help="where they are not beside the program")


def execute(options: argparse.Namespace) -> None:
    program, weights = _native.read_model(options.model, options.weights)
    print(_native.save_model(program, weights, options.out))
