"""The measurements, and their Markdown tables."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import geometric_mean, median

from bench.engines import ENGINES

TITLES = {
    "traffic": "Traffic: mean ms per call",
    "memory": "Memory: peak MB added over Traffic, from before the load",
    "new-shape": "New shape: time at a shape never seen, over the same one repeated",
    "fixed-shape": "Fixed shape: median ms per call",
    "cold-start": "Cold start: ms to import, load and get the first result",
}

PEERS = {
    "Paddle": [name for name, engine in ENGINES.items() if engine.is_paddle],
    "best": [name for name, engine in ENGINES.items() if engine.is_peer],
}


@dataclass
class Row:
    workload: str
    threads: int
    model: str
    rounds: dict[str, list[float]] = field(default_factory=dict)  # By engine, if it ran.
    # The largest share of Sampan's time that one step on a reference kernel takes, and that kernel.
    reference_step: tuple[float, str] | None = None

    def ratio(self, engine: str, peers: Collection[str]) -> float | None:
        """The best median among those peers, over this engine's."""
        medians = [median(values) for name, values in self.rounds.items() if name in peers]
        return min(medians) / median(self.rounds[engine]) if medians and engine in self.rounds else None


def markdown(rows: Sequence[Row], engines: Sequence[str]) -> Iterator[str]:
    yield "Each cell is the median of the rounds, with their range. A ratio is a peer's over ours: the best"
    yield "of Paddle Inference's modes, or the best of all. A mean is over the models that have the ratio."
    for threads in dict.fromkeys(row.threads for row in rows):
        for workload, title in TITLES.items():
            if chosen := [row for row in rows if (row.workload, row.threads) == (workload, threads)]:
                yield f"\n### {title} (threads: {threads})\n"
                yield from table(chosen, engines)


def table(rows: Sequence[Row], engines: Sequence[str]) -> Iterator[str]:
    # New shape is a ratio already.
    ours = [name for name in engines if not ENGINES[name].is_peer and rows[0].workload != "new-shape"]
    pairs = list(product(ours, PEERS))
    ratios = [[row.ratio(name, PEERS[peers]) for name, peers in pairs] for row in rows]
    profiled = any(row.reference_step for row in rows)
    headings = ["Model", *engines, *(f"{peers} / {name}" for name, peers in pairs)]
    headings += ["largest reference step"] * profiled
    yield line(headings)
    yield line(["---"] * len(headings))
    for row, row_ratios in zip(rows, ratios, strict=True):
        cells = [spread(row.rounds[name]) if name in row.rounds else "n/a" for name in engines]
        cells += [mean_ratio([ratio]) for ratio in row_ratios]
        yield line([row.model, *cells, *[share(row.reference_step)] * profiled])
    if ours and len(rows) > 1:
        means = map(mean_ratio, zip(*ratios, strict=True))
        yield line(["geometric mean", *[""] * len(engines), *means, *[""] * profiled])


def share(step: tuple[float, str] | None) -> str:
    return "n/a" if step is None else f"{step[0]:.1%} {step[1]}" if step[1] else "none"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def spread(values: Sequence[float]) -> str:
    middle = median(values)
    places = 3 if middle < 0.1 else 2 if middle < 10 else 1 if middle < 100 else 0
    return f"{middle:.{places}f} ({min(values):.{places}f}-{max(values):.{places}f})"


def mean_ratio(ratios: Sequence[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{geometric_mean(known):.2f}x" if known else "n/a"
