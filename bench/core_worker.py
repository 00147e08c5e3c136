"""Times the core API on one program. The same code runs on Sampan and on Paddle, each in its own environment.

usage: python -m bench.core_worker CORE_MODULE PROGRAM_FILE CASE...

It prints a line for each case, with the median seconds. A case that takes longer than LIMIT ends the process.
"""

import gc
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

LIMIT = 60  # seconds
MEASUREMENT = 0.15  # A case is repeated for at least this many seconds.
PASS = "delete_dropout_op_pass"

# Each takes the core module and a program's bytes, prepares, and returns what is timed.
Timed = Callable[[], object]


def parse(core: Any, data: bytes) -> Timed:
    return lambda: core.ProgramDesc(data)


def serialise(core: Any, data: bytes) -> Timed:
    return core.ProgramDesc(data).serialize_to_string  # type: ignore[no-any-return]


def clone(core: Any, data: bytes) -> Timed:
    program = core.ProgramDesc(data)
    return lambda: core.ProgramDesc(program)


def build_graph(core: Any, data: bytes) -> Timed:
    program = core.ProgramDesc(data)
    return lambda: core.Graph(program)


def sort(core: Any, data: bytes) -> Timed:
    program = core.ProgramDesc(data)
    graph = core.Graph(program)
    return lambda: (core.topology_sort(graph), program)


def run_pass(core: Any, data: bytes) -> Timed:
    program, scope, chosen = core.ProgramDesc(data), core.Scope(), core.get_pass(PASS)
    graph = core.Graph(program)
    graph.set_not_owned("__param_scope__", scope)
    return lambda: (chosen.apply(graph), program, scope)


CASES = {
    "parse": parse,
    "serialise": serialise,
    "clone": clone,
    "graph": build_graph,
    "sort": sort,
    "pass": run_pass,
}


def time_once(timed: Timed) -> float:
    """Freeing the result is not timed."""
    signal.alarm(LIMIT)
    start = perf_counter()
    _result = timed()
    seconds = perf_counter() - start
    signal.alarm(0)
    return seconds


def main(module: str, file: str, *cases: str) -> None:
    core, data = import_module(module), Path(file).read_bytes()
    gc.disable()
    for case in cases:
        times: list[float] = []
        end = perf_counter() + MEASUREMENT
        while perf_counter() < end:
            times.append(time_once(CASES[case](core, data)))
        print(case, median(times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
