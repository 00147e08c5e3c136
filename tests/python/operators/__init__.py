"""Operator tests as tables: one module per family, each with its ROWS and REFUSALS.

To test an operator, add a row (see rows.py) and run `record_operators.py FAMILY`.
"""

import importlib

FORWARD_FAMILIES = [
    "activation",
    "boxes",
    "complex_numbers",
    "control",
    "convolution",
    "elementwise",
    "feature_norms",
    "fused_convolution",
    "interpolation",
    "labelling",
    "matmul",
    "normalization",
    "pixels",
    "filling",
    "gathering",
    "interpolation",
    "matmul",
    "normalization",
    "ordering",
    "pooling",
    "precision",
    "quantization",
    "recurrent",
    "reduction",
    "sampling",
    "sequence",
    "shape",
    "signals",
    "slicing",
    "softmax",
    "volumes",
    "regions",
    "shape",
    "softmax",
    "suppression",
]
FAMILIES = [*FORWARD_FAMILIES, "gradients"]


def table(family):
    return importlib.import_module(f"{__name__}.{family}")
