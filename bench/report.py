"""The measurements, and their Markdown tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from bench.engines import ENGINES

TITLES = {
    "traffic": "Traffic: mean ms per call",
    "memory": "Memory: peak MB added over Traffic, from before the load",
    "new-shape": "New shape: time at a shape never seen, over the same one repeated",
    "fixed-shape": "Fixed shape: median ms per call",
    "cold-start": "Cold start: ms to import, load and get the first result",
}


@dataclass
class Row:
    workload: str
    threads: int
    model: str
    rounds: dict[str, list[float]] = field(default_factory=dict)  # By engine, if it ran.

    def ratio(self, engine: str) -> float | None:
        """The best peer's median over this engine's."""
        peers = [median(values) for name, values in self.rounds.items() if ENGINES[name].is_peer]
        return min(peers) / median(self.rounds[engine]) if peers and engine in self.rounds else None


def markdown(rows: Sequence[Row], engines: Sequence[str]) -> Iterator[str]:
    yield "Each cell is the median of the rounds, with their range. A ratio is the best peer's over ours."
    for threads in dict.fromkeys(row.threads for row in rows):
        for workload, title in TITLES.items():
            if chosen := [row for row in rows if (row.workload, row.threads) == (workload, threads)]:
                yield f"\n### {title} (threads: {threads})\n"
                yield from table(chosen, engines)


def table(rows: Sequence[Row], engines: Sequence[str]) -> Iterator[str]:
    # New shape is a ratio already.
    ours = [name for name in engines if not ENGINES[name].is_peer and rows[0].workload != "new-shape"]
    ratios = [[row.ratio(name) for name in ours] for row in rows]
    yield line(["Model", *engines, *(f"ratio, {name}" for name in ours)])
    yield line(["---"] * (1 + len(engines) + len(ours)))
    for row, row_ratios in zip(rows, ratios, strict=True):
        cells = [spread(row.rounds[name]) if name in row.rounds else "n/a" for name in engines]
        yield line([row.model, *cells, *(mean_ratio([ratio]) for ratio in row_ratios)])
    if ours and len(rows) > 1:
        yield line(["geometric mean", *[""] * len(engines), *map(mean_ratio, zip(*ratios, strict=True))])


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def spread(values: Sequence[float]) -> str:
    middle = median(values)
    places = 2 if middle < 10 else 1 if middle < 100 else 0
    return f"{middle:.{places}f} ({min(values):.{places}f}-{max(values):.{places}f})"


def mean_ratio(ratios: Sequence[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{geometric_mean(known):.2f}x" if len(known) == len(ratios) else "n/a"
