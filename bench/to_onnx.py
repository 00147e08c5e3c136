"""Converts a model to ONNX. It is started in the environment of the Paddle that the program belongs to.

usage: python -m bench.to_onnx PROGRAM OUT.onnx

That is because paddle2onnx 2 writes invalid graphs for some ProgramDesc files, which version 1 gets right.
"""

import sys
from pathlib import Path

import paddle2onnx

if __name__ == "__main__":
    program, onnx = map(Path, sys.argv[1:])
    # Version 2's clean-up installs packages by itself, and the engines fold constants anyway.
    options = {"optimize_tool": None} if program.suffix == ".json" else {}
    paddle2onnx.export(
        str(program), str(program.with_suffix(".pdiparams")), str(onnx), opset_version=17, **options
    )
