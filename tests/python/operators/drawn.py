"""Shapes and attributes for rows, drawn from a generator that their name seeds."""

from operators.rows import Varying, generator


class Draw:
    def __init__(self, *labels):
        self.name = "_".join(map(str, ("drawn", *labels)))
        self._random = generator(*labels)

    def integer(self, low, high):
        """From `low` up to, but without, `high`."""
        return int(self._random.randint(low, high))

    def real(self, low, high):
        """A multiple of 1/16, which every attribute type holds exactly."""
        return self.integer(low * 16, high * 16) / 16

    def flag(self):
        return bool(self.integer(0, 2))

    def choice(self, items):
        return items[self.integer(0, len(items))]

    def size(self):
        return Varying(self.integer(2, 5), self.integer(1, 5))

    def shape(self, lowest_rank=1, highest_rank=3):
        return [self.size() for _ in range(self.integer(lowest_rank, highest_rank + 1))]

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        return [size if self.integer(0, 3) else 1 for size in shape[self.integer(0, len(shape)) :]]

    def axis(self, shape):
        return self.integer(-len(shape), len(shape))

    def axes(self, shape):
        order = self._random.permutation(len(shape))
        return [int(axis) for axis in order[: self.integer(1, len(shape) + 1)]]


def drawn(make_rows, count=2):
    """The rows that `make_rows(draw)` gives in `count` draws."""
    return [row for index in range(count) for row in make_rows(Draw(make_rows.__name__, index))]
