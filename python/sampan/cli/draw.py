"""Draw a model's graph, as DOT text or through Graphviz."""

import argparse
import shutil
import subprocess
from pathlib import Path

from sampan import _native

_RENDERED = (".svg", ".png", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a folder, a program file or a prefix")
    parser.add_argument("out", metavar="OUT", type=Path, help="a .dot file, or a .svg, .png or .pdf one")


def execute(options: argparse.Namespace) -> None:
    suffix = options.out.suffix.lower()
    if suffix not in (".dot", *_RENDERED):
        raise ValueError(f"OUT must end in .dot, .svg, .png or .pdf, but is {options.out}")
    drawing = _native.draw(options.model).encode()
    options.out.write_bytes(_render(drawing, suffix) if suffix in _RENDERED else drawing)


def _render(drawing: bytes, suffix: str) -> bytes:
    dot = shutil.which("dot")
    if dot is None:
        raise RuntimeError(f"a {suffix} file needs `dot` on PATH: install graphviz, or write a .dot file")
    done = subprocess.run([dot, f"-T{suffix[1:]}"], input=drawing, capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(
            f"{dot} failed with status {done.returncode}: {done.stderr.decode(errors='replace')}"
        )
    return done.stdout
