"""Measures one engine on one model, once. Each measurement gets a new process, in the engine's environment.

usage: python -m bench.worker JOB_AS_JSON RESULT.npz

There are two kinds of job, since a process can be new only once: "fixed" measures the cold start and then
the fixed shape, and "traffic" measures Traffic and its memory and then new shapes.
"""

import json
import math
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import ENGINES, Call
from bench.models import MODELS, Shape

WORKLOADS = {"fixed": ("fixed-shape", "cold-start"), "traffic": ("traffic", "memory", "new-shape")}
# At a fixed shape, the warm-up and then the measurement each last at least this long, and this many calls.
WARM_UP = (0.2, 1)
MEASUREMENT = (0.6, 3)
NEW_SHAPES = 9


@dataclass(frozen=True)
class Job:
    kind: str
    workloads: list[str]
    model: str
    engine: str
    file: str
    threads: int


class Inputs:
    """Fresh seeded values for every call, in one buffer that is resident before memory is first read."""

    def __init__(self, shapes: Iterable[Shape]) -> None:
        self._rng = np.random.default_rng(0)
        self._buffer = np.ones(max(map(math.prod, shapes)), np.float32)

    def draw(self, shape: Shape) -> NDArray[np.float32]:
        x = self._buffer[: math.prod(shape)].reshape(shape)
        self._rng.random(out=x, dtype=np.float32)
        x -= 0.5
        x *= 2
        return x


def milliseconds(call: Call, x: NDArray[np.float32]) -> float:
    start = perf_counter()
    call(x)
    return (perf_counter() - start) * 1e3


def megabytes(counter: str) -> float:
    (kibibytes,) = re.findall(rf"{counter}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure_fixed(job: Job) -> dict[str, Any]:
    engine, shape = ENGINES[job.engine], MODELS[job.model].fixed_shape
    inputs = Inputs([shape])
    first = inputs.draw(shape)

    start = perf_counter()
    call = engine.load(import_module(engine.module), Path(job.file), job.threads, shape)
    output = call(first)
    results = {"cold-start": (perf_counter() - start) * 1e3, "output": output}

    def repeat(seconds: float, calls: int) -> list[float]:
        times: list[float] = []
        while len(times) < calls or sum(times) < seconds * 1e3:
            times.append(milliseconds(call, inputs.draw(shape)))
        return times

    if "fixed-shape" in job.workloads:
        repeat(*WARM_UP)
        results["fixed-shape"] = median(repeat(*MEASUREMENT))
    return results


def measure_traffic(job: Job) -> dict[str, Any]:
    engine, traffic = ENGINES[job.engine], MODELS[job.model].traffic
    assert traffic is not None
    warm_up, stream, unseen = traffic.shapes(NEW_SHAPES)
    inputs = Inputs([warm_up, *stream, *unseen])
    module = import_module(engine.module)
    resident = megabytes("VmRSS")

    call = engine.load(module, Path(job.file), job.threads, None)
    call(inputs.draw(warm_up))
    results: dict[str, Any] = {"traffic": mean(milliseconds(call, inputs.draw(shape)) for shape in stream)}
    results["memory"] = megabytes("VmHWM") - resident
    results["output"] = call(inputs.draw(warm_up))

    def new_over_repeated(shape: Shape) -> float:
        new, *repeated = (milliseconds(call, inputs.draw(shape)) for _ in range(3))
        return new / mean(repeated)

    if "new-shape" in job.workloads:
        results["new-shape"] = median(map(new_over_repeated, unseen))
    return results


if __name__ == "__main__":
    job = Job(**json.loads(sys.argv[1]))
    np.savez(sys.argv[2], **(measure_fixed if job.kind == "fixed" else measure_traffic)(job))
