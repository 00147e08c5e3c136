"""Seeded shapes and attributes for the rows of the indexing operators."""

from operators.rows import Varying, api, feed, generator, paddle

DTYPES = ("float32", "float64", "int32", "int64")


class Draw:
    """A tensor's shape, an axis of it and a dtype. The sizes in the second run are no smaller."""

    def __init__(self, *labels, ranks=(1, 2, 3, 4)):
        self._random = generator(*labels)
        self.rank = self.pick(*ranks)
        self.sizes = [self.integer(2, 5 if self.rank < 4 else 3) for _ in range(self.rank)]
        self.dims = [self.pick(size, Varying(size, size + 1)) for size in self.sizes]
        self.axis = self.integer(-self.rank, self.rank - 1)
        self.size = self.sizes[self.axis]
        self.dtype = self.pick(*DTYPES)
        self.x = self.feed(*self.dims)

    def integer(self, low, high):
        """Either end may come."""
        return int(self._random.randint(low, high + 1))

    def integers(self, low, high, *shape):
        return self._random.randint(low, high + 1, shape).tolist()

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def axes(self, count=None):
        """Distinct ones, in any order."""
        return self._random.permutation(self.rank)[: count or self.integer(1, self.rank)].tolist()

    def feed(self, *dims):
        return feed(*dims, dtype=self.dtype)

    def indices(self, *dims, below=None):
        return feed(*dims, dtype=self.pick("int32", "int64"), span=(0, below or self.size))

    def along_axis(self, size):
        """The dims, with another on the axis."""
        return [size if axis == self.axis % self.rank else dim for axis, dim in enumerate(self.dims)]


def call(name):
    """Paddle's function of that name, looked up only when a row is recorded."""
    return lambda *operands, **keywords: getattr(paddle, name)(*operands, **keywords)


def drawn(name, function, arguments, count=3, only=None, **options):
    """Rows that call `function`. `arguments(draw)` gives a list of operands and a dict of keywords."""
    rows = []
    for seed in range(count):
        operands, keywords = arguments(Draw(name, seed, **options))
        build = lambda *inputs, keywords=keywords: function(*inputs, **keywords)  # noqa: E731
        rows.append(api(f"{name}_drawn_{seed}", build, *operands, only=only))
    return rows
