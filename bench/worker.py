"""Measures an engine, in its own environment and in a new process each time.

usage: python -m bench.worker [MODULE]

It reads jobs, one line of JSON each, forks a child for each, and answers with a line that has the child's
exit status. MODULE is imported beforehand, which saves seconds a job where neither the import nor its memory
counts.
"""

import json
import math
import os
import re
import signal
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any, NoReturn

import numpy as np

from bench.engines import ENGINES, Call, Feeds, for_sampan
from bench.models import TRAFFIC
from tools.model_inputs import Feed, Shape
from tools.models import USUAL_INPUTS

# What each kind of job measures.
WORKLOADS = {
    "fixed": ("fixed-shape",),
    "cold": ("cold-start",),
    "traffic": ("traffic", "memory", "new-shape"),
}
# At a fixed shape, in seconds. The measurement takes at least three calls, unless they last over SLOW.
WARM_UP, MEASUREMENT, SLOW = 0.1, 0.3, 1.0
PROFILES = 2
NEW_SHAPES = 9
# In seconds. An engine that hangs then counts as failed.
PATIENCE = {"fixed": 120, "cold": 120, "traffic": 3600}


@dataclass(frozen=True)
class Job:
    kind: str
    workloads: list[str]
    model: str
    engine: str
    file: str
    inputs: list[str]  # Their names, in feed order.
    threads: int
    result: str
    log: str


class Images:
    """Fresh seeded values for every call, in one buffer that is resident before memory is first read."""

    def __init__(self, name: str, shapes: Iterable[Shape]) -> None:
        self._name = name
        self._rng = np.random.default_rng(0)
        self._buffer = np.ones(max(map(math.prod, shapes)), np.float32)

    def draw(self, shape: Shape) -> Feeds:
        x = self._buffer[: math.prod(shape)].reshape(shape)
        self._rng.random(out=x, dtype=np.float32)
        x -= 0.5
        x *= 2
        return {self._name: Feed(x)}


def milliseconds(call: Call, feeds: Feeds) -> float:
    start = perf_counter()
    call(feeds)
    return (perf_counter() - start) * 1e3


def megabytes(counter: str) -> float:
    (kibibytes,) = re.findall(rf"{counter}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def compared(outputs: list[Any]) -> Any:
    return next((output for output in outputs if output.dtype.kind == "f"), outputs[0])


def usual_feeds(job: Job, rng: np.random.Generator) -> Feeds:
    return dict(zip(job.inputs, USUAL_INPUTS[job.model].draw(rng), strict=True))


def load_for(job: Job, feeds: Feeds) -> Call:
    engine, shapes = ENGINES[job.engine], {name: feed.array.shape for name, feed in feeds.items()}
    return engine.load(import_module(engine.module), Path(job.file), job.threads, shapes)


def largest_reference_step(job: Job, feeds: Feeds) -> dict[str, Any]:
    model = import_module("sampan").load(job.file, threads=job.threads)
    runs = [model.profile(for_sampan(feeds)) for _ in range(PROFILES)]
    steps = min(runs, key=lambda run: sum(step.duration for step in run))
    total = sum(step.duration for step in steps)
    shares = [(step.duration / total, step.kernel) for step in steps if step.library == "reference"]
    share, kernel = max(shares, default=(0, ""))
    return {"reference share": share, "reference kernel": kernel}


def measure_cold(job: Job) -> dict[str, Any]:
    feeds = usual_feeds(job, np.random.default_rng(0))
    start = perf_counter()
    outputs = load_for(job, feeds)(feeds)
    return {"cold-start": (perf_counter() - start) * 1e3, "output": compared(outputs)}


def measure_fixed(job: Job) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    first = usual_feeds(job, rng)
    call = load_for(job, first)

    start = perf_counter()
    results = {"output": compared(call(first))}
    while perf_counter() - start < WARM_UP:
        call(usual_feeds(job, rng))

    start = perf_counter()
    times: list[float] = []
    while perf_counter() - start < (SLOW if len(times) < 3 else MEASUREMENT):
        times.append(milliseconds(call, usual_feeds(job, rng)))
    results["fixed-shape"] = median(times)
    return results | largest_reference_step(job, first) if job.engine == "sampan" else results


def measure_traffic(job: Job) -> dict[str, Any]:
    engine = ENGINES[job.engine]
    warm_up, stream, unseen = TRAFFIC[job.model].shapes(NEW_SHAPES)
    images = Images(job.inputs[0], [warm_up, *stream, *unseen])
    module = import_module(engine.module)
    resident = megabytes("VmRSS")

    call = engine.load(module, Path(job.file), job.threads, None)
    call(images.draw(warm_up))
    results: dict[str, Any] = {"traffic": mean(milliseconds(call, images.draw(shape)) for shape in stream)}
    results["memory"] = megabytes("VmHWM") - resident
    results["output"] = compared(call(images.draw(warm_up)))

    def new_over_repeated(shape: Shape) -> float:
        new, *repeated = (milliseconds(call, images.draw(shape)) for _ in range(3))
        return new / mean(repeated)

    if "new-shape" in job.workloads:
        results["new-shape"] = median(map(new_over_repeated, unseen))
    return results


def work(job: Job) -> NoReturn:
    measure = {"fixed": measure_fixed, "cold": measure_cold, "traffic": measure_traffic}[job.kind]
    log = os.open(job.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    signal.alarm(PATIENCE[job.kind])
    try:
        np.savez(job.result, **measure(job))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def serve(modules: list[str]) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # An import may print.
    for module in modules:
        import_module(module)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            work(Job(**json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1:])
