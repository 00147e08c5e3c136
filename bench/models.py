"""Which models get which workloads, besides the fixed shape that all get."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tools.model_inputs import Shape
from tools.models import QUANTIZED


@dataclass(frozen=True)
class Traffic:
    """A stream of inputs whose shapes vary as they do in OCR."""

    calls: int
    draw: Callable[[random.Random], Shape]

    def shapes(self, unseen: int) -> tuple[Shape, list[Shape], list[Shape]]:
        """A shape to warm up with, the stream's shapes, and `unseen` others. The same every time."""
        rng = random.Random(0)
        warm_up, *stream = (self.draw(rng) for _ in range(1 + self.calls))
        others: list[Shape] = []
        while len(others) < unseen:
            if (shape := self.draw(rng)) not in (warm_up, *stream, *others):
                others.append(shape)
        return warm_up, stream, others


DETECTION = Traffic(60, lambda rng: (1, 3, rng.randrange(256, 961, 32), rng.randrange(256, 961, 32)))
RECOGNITION = Traffic(120, lambda rng: (rng.randint(1, 6), 3, 48, rng.randint(320, 900)))

TRAFFIC = {
    f"ppocrv{version}-{size}-{task}": traffic
    for size in ("mobile", "server")
    for version in (4, 5)
    for task, traffic in {"det": DETECTION, "rec": RECOGNITION}.items()
}

# These need a new interpreter for each measurement, and Traffic on a server model takes the peers minutes a
# round. So other models get them only when they are asked for by name.
BY_DEFAULT = {
    "traffic": [name for name in TRAFFIC if "mobile" in name],
    "cold": [*TRAFFIC, "ppocrv2-cls-reexport", "resnet50", "mobilenetv2", "pphumanseg-v2-lite"],
}

# Only the tests compare their results. Paddle computes the first two wrongly, and a rounding or a near-tie
# may change those of the others by any amount.
UNCOMPARED = (
    *("ctr-dnn-slots-fluid", "mobilenetv1-mkldnn-fused"),
    *QUANTIZED,
    *("blazeface", "blazeface-fluid", "picodet-mainbody-cond", "slanet-table", "slanet-table-pir"),
)
