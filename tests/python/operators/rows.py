"""What the tables are written in. Each Paddle imports this too, so it needs numpy alone.

    api("softmax", lambda x: F.softmax(x, axis=1), feed(N, 5, W))     # exported by both Paddles
    op("mul", "mul", X=feed(N, 3, 4), Y=weight(12, 5))                # one legacy operator, run by Paddle 2
    raw("twice", lambda p, x: p.op("sum", X=[x, x]), feed(N, 3))      # several, through programs.py

A row becomes one model with its first sizes declared and, if any of its dims is a Varying, another that
declares those as -1 and is run at both sizes. In a ProgramDesc, the results' LoDs are compared too.
"""

import importlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from programs import Program

PDMODEL, PIR = "pdmodel", "json"  # The formats, by the suffix of their program files.


class _Lazy:
    """A module that is imported when a row is recorded, and never when it is replayed."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        return getattr(importlib.import_module(self._name), attribute)


paddle = _Lazy("paddle")
F = _Lazy("paddle.nn.functional")


class Varying(NamedTuple):
    """A dim, or the values of a feed, in the first run and in the second."""

    first: object
    second: object


N, H, W = Varying(2, 1), Varying(5, 8), Varying(6, 7)
EMPTY = Varying(2, 0)


def generator(*labels):
    """Seeded by the labels. RandomState, because its stream is the same in every release of numpy."""
    return np.random.RandomState(zlib.crc32(repr(labels).encode()))


def _in_run(value, run):
    return value[run] if isinstance(value, Varying) else value


@dataclass(frozen=True)
class Operand:
    is_fed: bool
    shape: tuple
    dtype: str
    span: tuple | None = None
    values: object = None
    lengths: object = None  # Its LoD: for each level, the lengths of the sequences.

    def varies(self):
        return any(isinstance(item, Varying) for item in (*self.shape, self.values, self.lengths))

    def array(self, random, run):
        if self.values is not None:
            return np.array(_in_run(self.values, run), self.dtype)
        shape = [_in_run(dim, run) for dim in self.shape]
        kind = np.dtype(self.dtype).kind
        if kind == "c":
            parts = replace(self, shape=(*self.shape, 2), dtype="float64").array(random, run)
            return np.array(parts[..., 0] + 1j * parts[..., 1], self.dtype)
        if kind != "f":
            low, high = self.span or {"i": (-9, 10), "u": (0, 10), "b": (0, 2)}[kind]
            return np.array(random.randint(low, high, shape), self.dtype)
        values = random.uniform(*(self.span or (-2, 2)), shape)
        # Weights are stored, and round numbers take a quarter of the room.
        return np.array(values if self.is_fed else np.round(values * 32) / 32, self.dtype)


def feed(*shape, dtype="float32", span=None):
    """A feed drawn from [span[0], span[1])."""
    return Operand(True, shape, dtype, span)


def weight(*shape, dtype="float32", span=None):
    return Operand(False, shape, dtype, span)


def fed(values, dtype="float32"):
    """A feed with these values."""
    sizes = zip(*(np.shape(_in_run(values, run)) for run in (0, 1)), strict=True)
    return Operand(True, tuple(a if a == b else Varying(a, b) for a, b in sizes), dtype, values=values)


def constant(values, dtype="int32"):
    """A weight with these values."""
    return Operand(False, np.shape(values), dtype, values=values)


def with_lod(lengths, operand):
    """A feed with a LoD, given as the lengths at each level: `[[2, 3]]`, or a Varying of two such.

    The first size of `operand` becomes the number of rows that they add up to.
    """
    rows = Varying(*(sum(_in_run(lengths, run)[-1]) for run in (0, 1)))
    rows = rows if isinstance(lengths, Varying) else rows.first
    return replace(operand, shape=(rows, *operand.shape[1:]), lengths=lengths)


def sequences(lengths, *row_shape, dtype="float32", span=None):
    """A feed of rows of `row_shape`, with the LoD that `with_lod` takes."""
    return with_lod(lengths, feed(0, *row_shape, dtype=dtype, span=span))


POSITIVE = (0.25, 3)


class Variant(NamedTuple):
    """One of the models that a row becomes."""

    name: str
    dynamic: bool
    runs: tuple
    widened: bool = False  # float64 in place of float32


STATIC = Variant("static", False, (0,))
DYNAMIC = Variant("dynamic", True, (0, 1))
FLOAT64 = Variant("float64", False, (0,), widened=True)


@dataclass(frozen=True)
class Row:
    name: str
    build: Callable
    operands: tuple
    formats: tuple
    is_raw: bool = False
    # Whether the row is saved as it trains, and differentiated by its floating-point feeds.
    differentiated: bool = False
    # The formats whose Paddle cannot differentiate the program, and gives its eager results instead.
    eager: tuple = ()
    # The raw row that Paddle runs in place of this one.
    stand_in: "Row | None" = None
    # The formats from which `convert` must refuse the row, because the other generation cannot say it.
    stays_in: tuple = ()
    # PIR can say the row, but Paddle 3 has no plain CPU kernel for it.
    needs_accelerator: bool = False
    # A ProgramDesc can say the row, but Paddle 2 refuses it or computes it wrongly.
    needs_paddle3: bool = False
    # The reverse.
    needs_paddle2: bool = False

    def __post_init__(self):
        if self.lengths(0):  # PIR cannot declare a LoD.
            object.__setattr__(self, "stays_in", (PDMODEL,))

    def variants(self):
        varies = any(operand.varies() for operand in self.operands)
        return [STATIC, *[DYNAMIC] * varies, *[FLOAT64] * self.differentiated]

    def arrays(self, variant, run):
        """Each operand's value by name: x0, x1... for feeds and w0, w1... for weights."""
        arrays = {}
        for index, operand in enumerate(self.operands):
            array = operand.array(generator(self.name, index), run)
            if variant.widened and array.dtype == "float32":
                array = array.astype("float64")
            arrays[f"{'x' if operand.is_fed else 'w'}{index}"] = array
        return arrays

    def feeds(self, variant, run):
        arrays = zip(self.arrays(variant, run).items(), self.operands, strict=True)
        return {name: array for (name, array), operand in arrays if operand.is_fed}

    def lengths(self, run):
        """The LoD of each feed that has one, by name."""
        named = {f"x{index}": operand.lengths for index, operand in enumerate(self.operands)}
        return {name: _in_run(lengths, run) for name, lengths in named.items() if lengths}

    def tensors(self, variant, run, core):
        """The feeds, of which those with a LoD are LoDTensors of `core`, Paddle's or Sampan's."""
        feeds = self.feeds(variant, run)
        for name, lengths in self.lengths(run).items():
            tensor = core.LoDTensor()
            tensor.set(feeds[name], core.CPUPlace())
            tensor.set_recursive_sequence_lengths(lengths)
            feeds[name] = tensor
        return feeds

    def differentiated_feeds(self):
        return [name for name, array in self.feeds(STATIC, 0).items() if array.dtype.kind == "f"]

    def cotangents(self, outputs):
        """The gradients that arrive at the floating-point outputs, by output index."""
        return {
            index: np.array(generator(self.name, "cotangent", index).uniform(-1, 1, y.shape), y.dtype)
            for index, y in enumerate(outputs)
            if y.dtype.kind == "f"
        }

    def declare(self, variant, make_feed, make_weight):
        """The operands, made by `make_feed(name, shape, dtype, lod_level)` and `make_weight(name, array)`."""
        variables = []
        for (name, array), operand in zip(self.arrays(variant, 0).items(), self.operands, strict=True):
            if operand.is_fed:
                unknown = [variant.dynamic and isinstance(dim, Varying) for dim in operand.shape]
                shape = [-1 if hidden else size for hidden, size in zip(unknown, array.shape, strict=True)]
                variables.append(make_feed(name, shape, array.dtype.name, len(self.lengths(0).get(name, []))))
            else:
                variables.append(make_weight(name, array))
        return variables

    def program(self, variant):
        """A raw row's program."""
        program = Program()
        program.fetch(*as_list(self.build(program, *self.declare(variant, program.feed, program.weight))))
        return program


def as_list(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def api(name, build, *operands, only=None):
    """`build(*operands)` calls Paddle's API. `only` names a format, where the other cannot serve."""
    return Row(name, build, operands, (only,) if only else (PDMODEL, PIR))


def grad(name, build, *operands, only=None, eager=()):
    return replace(api(name, build, *operands, only=only), differentiated=True, eager=tuple(as_list(eager)))


def raw(name, build, *operands):
    """`build(program, *operands)` appends operators to a programs.Program."""
    return Row(name, build, operands, (PDMODEL,), is_raw=True)


def op(name, op_type, /, out="Out", unused=(), **arguments):
    """One operator. The slots in `out` are fetched; those in `unused` are only there, as Paddle demands."""
    slots = {
        slot: as_list(value)
        for slot, value in arguments.items()
        if any(isinstance(item, Operand) for item in as_list(value))
    }

    def build(program, *variables):
        remaining = iter(variables)
        inputs = {slot: [next(remaining) for _ in operands] for slot, operands in slots.items()}
        outputs = program.op(op_type, out=as_list(out) + as_list(unused), **(arguments | inputs))
        return as_list(outputs)[: len(as_list(out))]

    return raw(name, build, *(operand for operands in slots.values() for operand in operands))


def retired(name, op_type, /, **arguments):
    """A Paddle 1.x operator that Paddle 2.6 has only as `op_type + "2"`, which adds an XShape output."""
    successor = op(name, f"{op_type}2", unused="XShape", **arguments)
    return replace(op(name, op_type, **arguments), stand_in=successor)


def unconvertible(row, *formats):
    """A row that `convert` must refuse to take out of `formats`, by default all that it has."""
    return replace(row, stays_in=formats or row.formats)


def beyond_paddle2(row):
    """A row that only Paddle 3 gets right, in whichever format."""
    return replace(row, formats=(PIR,), needs_paddle3=True)


def beyond_paddle3(row):
    """A row that only Paddle 2 runs, in whichever format."""
    return replace(row, formats=(PDMODEL,), needs_paddle2=True)


class Refusal(NamedTuple):
    """A raw row that must raise `error`, at load or at the first run, with all the words in its message."""

    row: Row
    error: type
    words: tuple


def refused(name, op_type, mentions, /, error=ValueError, **arguments):
    """One operator, whose error must name it and contain `mentions`, a string or several."""
    return Refusal(op(name, op_type, **arguments), error, (op_type, *as_list(mentions)))
