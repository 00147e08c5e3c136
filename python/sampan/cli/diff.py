"""Find the first operator whose optimised result departs from the reference kernels'."""

import argparse

from sampan import _native
from sampan.cli.feeds import gather_feeds
from sampan.cli.options import add_model_and_inputs, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser, offer_reference=False)
    parser.add_argument(
        "--tolerance", type=float, default=1e-4, help="of the difference's norm over the reference's (1e-4)"
    )
    parser.add_argument("--all", action="store_true", help="list every operator's distance")


def execute(options: argparse.Namespace) -> None:
    feeds = gather_feeds(options, load_model(options).inputs)
    comparison = _native.compare_with_reference(
        options.model, options.weights, feeds, options.tolerance, options.threads or 0
    )
    for difference in (comparison.operators if options.all else []) + comparison.outputs:
        print(_line(difference))
    if comparison.operators:
        print(f"Largest of {len(comparison.operators)} operators' results:")
        print(_line(max(comparison.operators, key=lambda difference: difference.distance)))

    if first := comparison.first_departure:
        fused = ", once fused with those before it" if comparison.fused else ""
        print(f"First past {options.tolerance:g}{fused}:\n{_line(first)}")
    if first or comparison.fused:
        raise ValueError(
            f"the optimised results depart from the reference by more than {options.tolerance:g}"
        )
    print(f"All are within {options.tolerance:g}.")


def _line(difference: _native.Difference) -> str:
    return f"  {difference.distance:8.1e}  {difference.variable}  {difference.source or 'output'}"
