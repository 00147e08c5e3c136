"""Times Sampan and its peers, each in its own process and in alternating rounds, and prints the ratios."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bench.engines import ENGINES
from bench.models import MODELS
from bench.report import TITLES, Row, markdown
from bench.worker import WORKLOADS, Job
from tools import corpus
from tools.environments import BUILD, PADDLE_PYTHON, ROOT, paddle_python_for

OUT = BUILD / "bench"
AGREEMENT = 1e-4
# OPENBLAS_* could hold a peer to old kernels. The other two turn off OpenVINO's and ONNX Runtime's telemetry.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT |= {"CI": "true", "ORT_DISABLE_TELEMETRY": "1"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--models", nargs="+", choices=MODELS, help="default: all, less the servers' Traffic")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--threads", nargs="+", type=positive, default=[2])
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--json", type=Path, default=OUT / "results.json", help="where every round is saved")
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected at least 1, got {text}")
    return int(text)


def succeeds(command: Sequence[str | Path], label: str) -> bool:
    """Runs a command quietly. If it fails, its output is kept and pointed to."""
    done = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, capture_output=True)
    if done.returncode != 0:
        log = OUT / f"{label}.log"
        log.write_bytes(done.stdout + done.stderr)
        print(f"{label} failed with status {done.returncode}: see {log}", file=sys.stderr)
    return done.returncode == 0


def file_for(engine: str, model: str) -> Path | None:
    """The model's own program if the engine reads that, else its conversion to ONNX, if any."""
    program, onnx = corpus.unpack(model), OUT / f"{model}.onnx"
    if program.suffix in ENGINES[engine].reads:
        return program
    if onnx.suffix not in ENGINES[engine].reads:
        return None
    convert = (paddle_python_for(program), "-m", "bench.to_onnx", program, onnx)
    return onnx if onnx.exists() or succeeds(convert, f"{model}.paddle2onnx") else None


def run_job(job: Job) -> dict[str, Any] | None:
    environment = ENGINES[job.engine].environment
    python = sys.executable if environment is None else PADDLE_PYTHON[environment]
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.npz")
        command = (python, "-m", "bench.worker", json.dumps(asdict(job)), result)
        return dict(np.load(result)) if succeeds(command, f"{job.model}.{job.kind}.{job.engine}") else None


def run_rounds(jobs: Sequence[Job], rounds: int) -> dict[str, list[dict[str, Any]]]:
    """Each engine's results by round. An engine that fails is left out."""
    results: dict[str, list[dict[str, Any]]] = {job.engine: [] for job in jobs}
    for index in range(rounds):
        for job in jobs[:: -1 if index % 2 else 1]:
            if job.engine not in results:
                continue
            if result := run_job(job):
                results[job.engine].append(result)
            else:
                del results[job.engine]
    return results


def distance_from_peers(engine: str, results: dict[str, list[dict[str, Any]]]) -> float | None:
    """The relative distance of this engine's output from the nearest peer's, in its worst round."""
    peers = [rounds[0]["output"] for name, rounds in results.items() if ENGINES[name].is_peer]
    if not peers:
        return None
    distances = [
        [np.linalg.norm(result["output"] - peer) / np.linalg.norm(peer) for result in results[engine]]
        for peer in peers
    ]
    return float(np.max(distances, axis=1).min())


def main() -> int:
    arguments = parse_arguments()
    if not corpus.SHARED.exists():
        sys.exit(f"The benchmark needs the model corpus in {corpus.SHARED}")
    OUT.mkdir(parents=True, exist_ok=True)
    ours = [engine for engine in arguments.engines if not ENGINES[engine].is_peer]
    rows: list[Row] = []
    distances: list[float] = []
    faults: list[str] = []

    for threads, model, kind in product(arguments.threads, arguments.models or MODELS, WORKLOADS):
        workloads = [workload for workload in WORKLOADS[kind] if workload in arguments.workloads]
        has_traffic = MODELS[model].traffic and (arguments.models or not MODELS[model].heavy)
        if not workloads or (kind == "traffic" and not has_traffic):
            continue
        label = f"{model}, {kind}, threads: {threads}"
        print(label, file=sys.stderr)
        files = {engine: file_for(engine, model) for engine in arguments.engines}
        jobs = [
            Job(kind, workloads, model, engine, str(file), threads) for engine, file in files.items() if file
        ]
        results = run_rounds(jobs, arguments.rounds)

        for workload in workloads:
            values = {
                name: [float(result[workload]) for result in rounds] for name, rounds in results.items()
            }
            rows.append(Row(workload, threads, model, values))
        for engine in ours:
            if engine not in results:
                faults.append(f"{label}: {engine} failed")
            elif (distance := distance_from_peers(engine, results)) is not None:
                distances.append(distance)
                if not distance <= AGREEMENT:
                    faults.append(f"{label}: {engine}'s output is {distance:.1e} from the nearest peer's")

    cpu = ", ".join(set(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())))
    print(f"\n{cpu}; fp32; rounds: {arguments.rounds}.", *markdown(rows, arguments.engines), sep="\n")
    if distances:
        print(f"\nSampan's outputs are at most {np.max(distances):.1e} from the nearest peer's.")
    report = {"cpu": cpu, "rows": [asdict(row) for row in rows], "faults": faults}
    arguments.json.write_text(json.dumps(report, indent=1))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
