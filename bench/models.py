"""The corpus models that are timed, and the shapes that they get."""

import random
from collections.abc import Callable
from dataclasses import dataclass

Shape = tuple[int, ...]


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


@dataclass(frozen=True)
class Model:
    fixed_shape: Shape
    traffic: Traffic | None = None
    # Its Traffic takes the peers minutes a round, so it runs only when the model is asked for by name.
    heavy: bool = False


MODELS = {
    "ppocrv4-mobile-det": Model((1, 3, 736, 960), DETECTION),
    "ppocrv4-mobile-rec": Model((6, 3, 48, 320), RECOGNITION),
    "ppocrv5-mobile-det": Model((1, 3, 736, 960), DETECTION),
    "ppocrv5-mobile-rec": Model((6, 3, 48, 320), RECOGNITION),
    "ppocrv4-server-det": Model((1, 3, 480, 640), DETECTION, heavy=True),
    "ppocrv4-server-rec": Model((6, 3, 48, 320), RECOGNITION, heavy=True),
    "ppocrv5-server-det": Model((1, 3, 480, 640), DETECTION, heavy=True),
    "ppocrv5-server-rec": Model((6, 3, 48, 320), RECOGNITION, heavy=True),
    "ppocrv2-cls-reexport": Model((6, 3, 48, 192)),
    "resnet50": Model((1, 3, 224, 224)),
    "mobilenetv2": Model((1, 3, 224, 224)),
    "pphumanseg-v2-lite": Model((1, 3, 144, 256)),
}
