"""Times Sampan and its peers, each in its own process and in alternating rounds, and prints the ratios."""

import argparse
import json
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import sampan
from bench.engines import ENGINES, for_sampan
from bench.models import BY_DEFAULT, TRAFFIC, UNCOMPARED
from bench.processes import OUT, file_for, run_job
from bench.report import TITLES, Row, markdown
from bench.worker import WORKLOADS, Job, compared
from sampan import core
from tools import corpus
from tools.models import USUAL_INPUTS, program_file

AGREEMENT = 1e-4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--models", nargs="+", choices=USUAL_INPUTS, metavar="MODEL", help="default: all")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--threads", nargs="+", type=positive, default=[2])
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--json", type=Path, default=OUT / "results.json", help="where every round is saved")
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected at least 1, got {text}")
    return int(text)


def jobs_for(kind: str, workloads: list[str], model: str, engines: list[str], threads: int) -> list[Job]:
    program = program_file(model)
    inputs = core.read_model(program)[0].get_feed_target_names()
    jobs = []
    for engine in engines:
        if file := file_for(engine, model, program):
            result, log = OUT / "result.npz", OUT / f"{model}.{kind}.{engine}.log"
            jobs.append(
                Job(kind, workloads, model, engine, str(file), inputs, threads, str(result), str(log))
            )
    return jobs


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


def distance(ours: Any, theirs: Any) -> float:
    if ours.size != theirs.size:
        return math.inf
    apart = np.linalg.norm(ours.ravel() - theirs.ravel())
    return float(apart and apart / np.linalg.norm(theirs))


def is_wanted(kind: str, model: str, by_name: bool) -> bool:
    if kind == "traffic" and model not in TRAFFIC:
        return False
    return by_name or model in BY_DEFAULT.get(kind, USUAL_INPUTS)


def distance_from_peers(engine: str, results: dict[str, list[dict[str, Any]]]) -> float | None:
    """The relative distance of this engine's output from the nearest peer's, in its worst round."""
    peers = [rounds[0]["output"] for name, rounds in results.items() if ENGINES[name].is_peer]
    if not peers:
        return None
    distances = [[distance(result["output"], peer) for result in results[engine]] for peer in peers]
    return float(np.nan_to_num(np.max(distances, axis=1), nan=math.inf).min())


def is_as_exact_as_a_peer(engine: str, model: str, results: dict[str, list[dict[str, Any]]]) -> bool:
    """Where the output is so small that rounding shows, the reference kernels judge: they sum in float64."""
    plain = sampan.load(program_file(model), optimize=False)
    feeds = zip(plain.inputs, USUAL_INPUTS[model].draw(np.random.default_rng(0)), strict=True)
    exact = compared(plain.run(for_sampan({spec.name: feed for spec, feed in feeds})))
    errors = {name: distance(rounds[0]["output"], exact) for name, rounds in results.items()}
    return errors[engine] <= min(error for name, error in errors.items() if ENGINES[name].is_peer)


def main() -> int:
    arguments = parse_arguments()
    if not corpus.SHARED.exists():
        sys.exit(f"The benchmark needs the model corpus in {corpus.SHARED}")
    OUT.mkdir(parents=True, exist_ok=True)
    ours = [engine for engine in arguments.engines if not ENGINES[engine].is_peer]
    rows: list[Row] = []
    distances: list[float] = []
    faults: list[str] = []

    for threads, model, kind in product(arguments.threads, arguments.models or USUAL_INPUTS, WORKLOADS):
        workloads = [workload for workload in WORKLOADS[kind] if workload in arguments.workloads]
        if not workloads or not is_wanted(kind, model, by_name=bool(arguments.models)):
            continue
        label = f"{model}, {kind}, threads: {threads}"
        print(label, file=sys.stderr)
        results = run_rounds(jobs_for(kind, workloads, model, arguments.engines, threads), arguments.rounds)

        for workload in workloads:
            values = {
                name: [float(result[workload]) for result in rounds] for name, rounds in results.items()
            }
            rows.append(Row(workload, threads, model, values))
        if kind == "fixed" and "sampan" in results:
            least = min(results["sampan"], key=lambda result: float(result["reference share"]))
            rows[-1].reference_step = float(least["reference share"]), str(least["reference kernel"])
        for engine in ours:
            if engine not in results:
                faults.append(f"{label}: {engine} failed")
            elif model not in UNCOMPARED and (apart := distance_from_peers(engine, results)) is not None:
                distances.append(apart)
                if apart > AGREEMENT and (
                    kind == "traffic" or not is_as_exact_as_a_peer(engine, model, results)
                ):
                    faults.append(f"{label}: {engine}'s output is {apart:.1e} from the nearest peer's")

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
