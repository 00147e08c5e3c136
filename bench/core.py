"""Times the core API of Sampan and Paddle 2.6, in separate processes and alternating rounds."""

import argparse
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from bench.__main__ import positive
from bench.core_worker import CASES, LIMIT, PASS
from bench.processes import OUT
from bench.report import line, spread
from sampan import core
from tools import corpus
from tools.environments import PADDLE_PYTHON, ROOT

# The interpreter and the module of each.
ENGINES = {"sampan": (Path(sys.executable), "sampan.core"), "paddle2": (PADDLE_PYTHON[2], "paddle.base.core")}

ENOUGH_SECONDS = 10  # A case that has taken this long in all gets no further rounds.

# By engine and case, the milliseconds of each round. A case that ran past the limit has None.
Times = dict[tuple[str, str], list[float] | None]


def repeated(model: bytes, count: int) -> bytes:
    """A chain of `count` operators: the model's own, over and over, each copy with its own variables."""
    source, program = core.ProgramDesc(model).block(0), core.ProgramDesc()
    block = program.block(0)
    ops = [op for op in map(source.op, range(source.op_size())) if op.type() not in ("feed", "fetch")]
    (feed,), (fetch,) = (
        core.ProgramDesc(model).get_feed_target_names(),
        core.ProgramDesc(model).get_fetch_target_names(),
    )

    def declare(name: str, copy: int) -> str:
        original = source.var(name)
        var = block.var(f"{fetch}.{copy - 1}" if name == feed else f"{name}.{copy}")
        var.set_shape(original.shape())
        var.set_dtype(original.dtype())
        var.set_persistable(original.persistable())
        return var.name()

    for index in range(count):
        copy, op = index // len(ops), block.append_op()
        op.copy_from(ops[index % len(ops)])
        for slot in op.input_names():
            op.set_input(slot, [declare(name, copy) for name in op.input(slot)])
        for slot in op.output_names():
            op.set_output(slot, [declare(name, copy) for name in op.output(slot)])
    return program.serialize_to_string()


def wants_another_round(rounds: list[float] | None) -> bool:
    return rounds is not None and sum(rounds) < ENOUGH_SECONDS * 1000


def run_round(engine: str, file: Path, times: Times) -> None:
    python, module = ENGINES[engine]
    cases = [case for case in CASES if wants_another_round(times[engine, case])]
    while cases:
        command = [str(python), "-m", "bench.core_worker", module, str(file), *cases]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        for case, seconds in map(str.split, done.stdout.splitlines()):
            times[engine, case] = [*(times[engine, case] or []), float(seconds) * 1000]
            cases.remove(case)
        if done.returncode == -signal.SIGALRM:
            times[engine, cases.pop(0)] = None
        elif cases:
            sys.exit(f"{engine} failed at {cases[0]} on {file}:\n{done.stderr}")


def measure(file: Path, rounds: int) -> Times:
    times: Times = defaultdict(list)
    for index in range(rounds):
        for engine in list(ENGINES)[:: -1 if index % 2 else 1]:
            run_round(engine, file, times)
    return times


def ratio(above: list[float] | None, below: list[float] | None) -> str:
    if not below:
        return "n/a"
    return f"{median(above) / median(below):.1f}x" if above else f"over {LIMIT * 1000 / median(below):.1f}x"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    return map(line, [header, ["---"] * len(header), *rows])


def comparison(times: Times) -> Iterator[str]:
    rows = []
    for case in CASES:
        cells = [
            spread(rounds) if (rounds := times[name, case]) else f"stopped at {LIMIT} s" for name in ENGINES
        ]
        rows.append([case, *cells, ratio(times["paddle2", case], times["sampan", case])])
    return table(["Case", *ENGINES, "ratio"], rows)


def growth(small: Times, large: Times) -> Iterator[str]:
    rows = [[case, *(ratio(large[name, case], small[name, case]) for name in ENGINES)] for case in CASES]
    return table(["Case", *ENGINES], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.core", description=__doc__)
    parser.add_argument("--model", default="ppocrv4-mobile-rec", help="a ProgramDesc model of the corpus")
    parser.add_argument("--operators", nargs=2, type=positive, default=[10_000, 100_000], metavar="N")
    parser.add_argument("--rounds", type=positive, default=3)
    arguments = parser.parse_args()
    if not corpus.SHARED.exists():
        sys.exit(f"The benchmark needs the model corpus in {corpus.SHARED}")
    OUT.mkdir(parents=True, exist_ok=True)

    model = corpus.bare_program(arguments.model)
    files = [(arguments.model, model)]
    for count in arguments.operators:
        files.append((f"{count:,} operators", OUT / f"core-{count}.pdmodel"))
        files[-1][1].write_bytes(repeated(model.read_bytes(), count))

    print(f"Each cell is the median of the rounds in ms, with their range. The pass is {PASS}.")
    results = []
    for title, file in files:
        results.append(measure(file, arguments.rounds))
        print(
            f"\n### {title} ({file.stat().st_size / 1e6:.1f} MB)\n",
            *comparison(results[-1]),
            sep="\n",
            flush=True,
        )
    print(f"\n### Growth from {files[1][0]} to {files[2][0]}\n", *growth(*results[1:]), sep="\n")


if __name__ == "__main__":
    main()
