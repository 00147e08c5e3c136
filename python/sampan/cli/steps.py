"""The steps of profiled runs, as tables and as a trace."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sampan import StepProfile
from sampan.cli.text import print_table, shape_text

Run = Sequence[StepProfile]

_COST_HEADINGS = ("ms", "share", "GFLOP/s", "GB/s")


class _Timed(NamedTuple):
    step: StepProfile
    seconds: float


def print_profile(runs: Sequence[Run]) -> None:
    # Runs on the same feeds take the same steps, unless the model branches on random numbers.
    steps = [
        _Timed(samples[0], statistics.median(sample.duration for sample in samples))
        for samples in zip(*runs, strict=False)
    ]
    total = _seconds(steps)

    print(f"\nSteps, each the median of {len(runs)} runs:")
    rows = [
        (
            index,
            step.kernel,
            step.library,
            shape_text(step.shape),
            *_costs([steps[index]], total),
            step.source,
        )
        for index, (step, _) in enumerate(steps)
    ]
    print_table(
        [("step", "kernel", "library", "result", *_COST_HEADINGS, "source"), *rows], align="><<<>>>><"
    )

    kernels = defaultdict(list)
    for timed in steps:
        kernels[timed.step.kernel, timed.step.library].append(timed)
    groups = [*sorted(kernels.items(), key=lambda item: -_seconds(item[1])), (("total", ""), steps)]
    print("\nBy kernel:")
    totals = [(*key, len(group), *_costs(group, total)) for key, group in groups]
    print_table([("kernel", "library", "steps", *_COST_HEADINGS), *totals], align="<<>>>>>")


def write_trace(runs: Sequence[Run], path: Path) -> None:
    """Writes the run of median length in the Trace Event format, whose times are microseconds."""
    run = sorted(runs, key=lambda steps: sum(step.duration for step in steps))[len(runs) // 2]
    events = [
        {
            "name": step.kernel,
            "cat": step.library,
            "ph": "X",
            "pid": 0,
            "tid": 0,
            "ts": step.start * 1e6,
            "dur": step.duration * 1e6,
            "args": {"source": step.source, "result": step.shape, "flops": step.flops, "bytes": step.bytes},
        }
        for step in run
    ]
    path.write_text(json.dumps({"traceEvents": events}))


def _seconds(steps: Sequence[_Timed]) -> float:
    return sum(timed.seconds for timed in steps)


def _costs(steps: Sequence[_Timed], total_seconds: float) -> tuple[str, ...]:
    seconds = _seconds(steps)

    def rate(amount: float) -> str:
        return f"{amount / seconds / 1e9:.1f}" if amount and seconds else "-"

    return (
        f"{seconds * 1e3:.3f}",
        f"{seconds / total_seconds:.1%}" if total_seconds else "-",
        rate(sum(timed.step.flops for timed in steps)),
        rate(sum(timed.step.bytes for timed in steps)),
    )
