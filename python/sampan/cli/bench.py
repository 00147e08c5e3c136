"""Measure a model's latency and memory, in all or step by step."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from sampan.cli.feeds import gather_feeds
from sampan.cli.options import add_model_and_inputs, load_model, positive_integer
from sampan.cli.steps import print_profile, write_trace
from sampan.cli.text import print_table, with_prefix

Result = TypeVar("Result")

_SECONDS = 2
_FEWEST_RUNS = 5
_MOST_RUNS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser)
    parser.add_argument(
        "--runs", metavar="N", type=positive_integer, help=f"default: as many as fit in {_SECONDS} seconds"
    )
    parser.add_argument("--profile", action="store_true", help="also time each step and each kind of kernel")
    parser.add_argument("--trace", metavar="FILE", type=Path, help="write one run's steps for Perfetto")


def execute(options: argparse.Namespace) -> None:
    memory_before = _memory("VmRSS")
    model, load_time = _timed(lambda: load_model(options))
    feeds = gather_feeds(options, model.inputs)

    def time_run() -> float:
        return _timed(lambda: model.run(feeds))[1]

    first_time = time_run()
    times = _repeat(time_run, options.runs)
    low, median, high = np.percentile(times, [10, 50, 90])
    print_table(
        [
            ("kernels", model.instruction_set),
            ("threads", model.threads),
            ("load", _milliseconds(load_time)),
            ("first run", _milliseconds(first_time)),
            ("median", f"{_milliseconds(median)} over {len(times)} runs"),
            ("spread", f"{_milliseconds(low)} to {_milliseconds(high)} (10th to 90th percentile)"),
            ("memory added", with_prefix(_memory("VmHWM") - memory_before, "B")),
        ],
        align="<<",
    )

    if options.profile or options.trace:
        runs = _repeat(lambda: model.profile(feeds), options.runs)
        if options.profile:
            print_profile(runs)
        if options.trace:
            write_trace(runs, options.trace)
            print(f"\nOpen {options.trace} at https://ui.perfetto.dev")


def _timed(action: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def _repeat(action: Callable[[], Result], count: int | None) -> list[Result]:
    if count:
        return [action() for _ in range(count)]
    results: list[Result] = []
    deadline = time.perf_counter() + _SECONDS
    while len(results) < _FEWEST_RUNS or (len(results) < _MOST_RUNS and time.perf_counter() < deadline):
        results.append(action())
    return results


def _memory(field: str) -> int:
    """In bytes: VmRSS is what is resident now, and VmHWM the most that has been."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"\n{field}:")[2].split()[0])


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3f} ms"
