"""Operator tests as tables: one module per family, each with its ROWS and REFUSALS.

To test an operator, add a row (see rows.py) and run `record_operators.py FAMILY`.
"""

import importlib

FORWARD_FAMILIES = [
    "activation",
    "control",
    "convolution",
    "elementwise",
    "interpolation",
    "matmul",
    "normalization",
    "pooling",
    "reduction",
    "shape",
    "softmax",
]
FAMILIES = [*FORWARD_FAMILIES, "gradients"]


def table(family):
    return importlib.import_module(f"{__name__}.{family}")
