"""The benchmark's other processes: converters and workers. A failure is pointed to, with its log."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.engines import ENGINES
from bench.worker import Job
from sampan import core
from tools.environments import BUILD, PADDLE_PYTHON, ROOT, paddle_python_for
from tools.models import USUAL_INPUTS

OUT = BUILD / "bench"
# OPENBLAS_* could hold a peer to old kernels. The other two turn off OpenVINO's and ONNX Runtime's telemetry.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT |= {"CI": "true", "ORT_DISABLE_TELEMETRY": "1"}


def start(command: Sequence[str | Path], log: Path) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    with log.open("w") as errors:
        return subprocess.Popen(
            command, cwd=ROOT, env=ENVIRONMENT, stdin=pipe, stdout=pipe, stderr=errors, text=True
        )


def point_to(log: Path | str) -> None:
    print(f"{Path(log).stem} failed: see {log}", file=sys.stderr)


def as_onnx(model: str, program: Path) -> Path | None:
    """Each model is tried once: a conversion that fails leaves its log, and no file."""
    onnx, log = OUT / f"{model}.onnx", OUT / f"{model}.paddle2onnx.log"
    if not onnx.exists() and not log.exists():
        start((paddle_python_for(program), "-m", "bench.to_onnx", program, onnx), log).communicate()
    if onnx.exists():
        return onnx
    point_to(log)
    return None


def file_for(engine: str, model: str, program: Path) -> Path | None:
    """The model's own program if the engine reads that, else a conversion, if there is one."""
    reads = ENGINES[engine].reads
    if ".onnx" in reads and any(feed.offsets for feed in USUAL_INPUTS[model].feeds()):
        return None  # Those engines take no LoD.
    if not program.suffix and ".onnx" in reads:
        # Only Paddle reads a file for each weight.
        combined = OUT / f"{model}.pdmodel"
        program = combined if combined.exists() else core.save_model(*core.read_model(program), combined)
    if program.suffix in reads:
        return program
    return as_onnx(model, program) if ".onnx" in reads else None


class Worker:
    """Its process ends when this one does, or when it is closed."""

    def __init__(self, environment: int | None, *modules: str) -> None:
        python = sys.executable if environment is None else PADDLE_PYTHON[environment]
        self._log = OUT / f"{'.'.join([*modules, 'worker'])}{environment or ''}.log"
        self._process = start((python, "-m", "bench.worker", *modules), self._log)

    def run(self, job: Job) -> dict[str, Any] | None:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(asdict(job)), file=self._process.stdin, flush=True)
        if not (status := self._process.stdout.readline()):
            sys.exit(f"The worker for {job.engine} did not start: see {self._log}")
        if int(status) != 0:
            point_to(job.log)
            return None
        Path(job.log).unlink()
        return dict(np.load(job.result))

    def close(self) -> None:
        self._process.communicate()


lasting_worker = cache(Worker)


def run_job(job: Job) -> dict[str, Any] | None:
    engine = ENGINES[job.engine]
    if job.kind == "fixed":
        return lasting_worker(engine.environment, engine.module).run(job)
    with closing(Worker(engine.environment)) as worker:
        return worker.run(job)
