"""Operator tests as tables: one module per family, each with its ROWS and REFUSALS.

To test an operator, add a row (see rows.py) and run `record_operators.py FAMILY`.
"""

import importlib

FORWARD_FAMILIES = [
    "activation",
    "algebra",
    "arithmetic",
    "boxes",
    "complex_numbers",
    "control",
    "convolution",
    "elementwise",
    "feature_norms",
    "filling",
    "functions",
    "fused",
    "fused_convolution",
    "gathering",
    "interpolation",
    "labelling",
    "losses",
    "matmul",
    "normalization",
    "ordering",
    "pixels",
    "pooling",
    "precision",
    "quantization",
    "randomness",
    "recurrent",
    "reduction",
    "regions",
    "sampling",
    "sequence",
    "shape",
    "signals",
    "slicing",
    "softmax",
    "suppression",
    "totals",
    "volumes",
]
FAMILIES = [*FORWARD_FAMILIES, "gradients"]


def table(family):
    return importlib.import_module(f"{__name__}.{family}")
