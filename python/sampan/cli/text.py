"""Numbers, shapes and tables as the subcommands print them."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from sampan import TensorSpec


def shape_text(shape: Iterable[int]) -> str:
    return f"[{','.join(map(str, shape))}]"


def tensor_type(tensor: TensorSpec | NDArray[Any]) -> str:
    return f"{tensor.dtype.name}{shape_text(tensor.shape)}"


def with_prefix(value: float, unit: str) -> str:
    """`with_prefix(4_700_000, "B")` is "4.7 MB"."""
    for prefix, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:.1f} {prefix}{unit}"
    return f"{value:.0f} {unit}"


def print_table(rows: Iterable[Sequence[object]], align: str) -> None:
    """`align` has a `<` or a `>` for each column."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        print("  ".join(padded).rstrip())
