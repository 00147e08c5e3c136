"""Describe a model: its inputs, outputs, size and operators, and anything unsupported."""

import argparse

from sampan import _native
from sampan.cli.options import add_model, requested_shapes
from sampan.cli.text import print_table, tensor_type, with_prefix


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser, shape_help="the size of an input, for the count of FLOPs; may be repeated")
    parser.add_argument(
        "--ops", action="store_true", help="list each operator, with the names and types of its variables"
    )


def execute(options: argparse.Namespace) -> None:
    summary = _native.summarize(options.model)
    if options.shape:
        summary = _native.summarize(options.model, requested_shapes(options, summary.inputs))

    print_table(
        [
            ("file", summary.file),
            ("format", summary.format),
            *(("input", f"{spec.name} {tensor_type(spec)}") for spec in summary.inputs),
            *(("output", f"{spec.name} {tensor_type(spec)}") for spec in summary.outputs),
            ("parameters", f"{summary.parameters:,} ({with_prefix(summary.parameter_bytes, 'B')})"),
            ("work", _work(summary)),
            *(("unsupported", cause) for cause in summary.unsupported),
        ],
        align="<<",
    )
    print()
    by_count = sorted(summary.operators.items(), key=lambda item: -item[1])
    print_table([("operator", "count"), *by_count, ("total", sum(summary.operators.values()))], align="<>")
    if options.ops:
        _print_operators(_native.list_operators(options.model))


def _print_operators(operators: list[_native.ListedOperator]) -> None:
    for operator in operators:
        if operator.position == 0:
            print(f"\nblock {operator.block}")
        print(f"{operator.position:>5}  {operator.type}")
        for side, variables in (("in", operator.inputs), ("out", operator.outputs)):
            for variable in variables:
                print(f"{side:>12} {variable.slot}: {variable.name} {variable.type}".rstrip())


def _work(summary: _native.Summary) -> str:
    if summary.flops is not None:
        return with_prefix(summary.flops, "FLOP")
    return "unknown" if summary.unsupported else "depends on the input sizes; give them with --shape"
