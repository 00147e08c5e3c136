"""Completes a corpus model whose embedding is a sparse table, which the corpus generates no values for.

Paddle loads such a table only from a file of its own, so the copy is a Fluid folder.
"""

import math
import shutil
import struct
from pathlib import Path

import numpy as np

from sampan import core

# A dense tensor's record: a version, no LoD, a version, and the size of the description before its elements.
HEADER = struct.Struct("<IQIi")
FLOAT32 = 5


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def table_record(height: int, width: int, vocabulary: int) -> bytes:
    """It has the ids below `vocabulary`, in no order."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(vocabulary)
    description = bytes([0x08, FLOAT32]) + b"".join(b"\x10" + varint(size) for size in (len(ids), width))
    index = struct.pack("<IQ", 0, len(ids)) + ids.tobytes() + struct.pack("<q", height)
    values = rng.standard_normal((len(ids), width), np.float32)
    return index + struct.pack("<Ii", 0, len(description)) + description + values.tobytes()


def write_with_tables(program: Path, folder: Path, vocabulary: int) -> None:
    """All the weights beside `program` are float32."""
    folder.mkdir()
    shutil.copyfile(program, folder / "__model__")
    variables = core.ProgramDesc(program.read_bytes()).block(0).all_vars()
    with program.with_suffix(".pdiparams").open("rb") as weights:
        for var in sorted((var for var in variables if var.persistable()), key=lambda var: var.name()):
            if var.type() == core.VarDesc.VarType.SELECTED_ROWS:
                height, width = var.shape()
                (folder / var.name()).write_bytes(table_record(height, width, vocabulary))
            elif var.type() == core.VarDesc.VarType.LOD_TENSOR:
                header = weights.read(HEADER.size)
                rest = weights.read(HEADER.unpack(header)[-1] + 4 * math.prod(var.shape()))
                (folder / var.name()).write_bytes(header + rest)
