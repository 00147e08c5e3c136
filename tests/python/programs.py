"""Writes small Paddle models (a ProgramDesc and combined weights) without Paddle or Sampan.

    program = Program()
    x = program.feed("x", [-1, 3, -1, -1])
    y = program.op("conv2d", Input=x, Filter=np.ones((8, 3, 3, 3), "float32"), strides=[2, 2], out="Output")
    program.fetch(program.op("relu", X=y))
    path = program.save(tmp_path)

Nothing is checked or inferred, so that a test can write a wrong program as easily as a right one.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DTYPE_CODES = {
    "bool": 0,
    "int16": 1,
    "int32": 2,
    "int64": 3,
    "float16": 4,
    "float32": 5,
    "float64": 6,
    "uint8": 20,
    "int8": 21,
    "uint16": 22,  # The bits of bfloat16, which NumPy lacks.
    "complex64": 23,
    "complex128": 24,
}
DENSE_TENSOR, SELECTED_ROWS, FEED_MINIBATCH, FETCH_LIST, STEP_SCOPES, TENSOR_ARRAY = 7, 8, 9, 10, 11, 13

# For each attribute type: Paddle's code, and the field of OpDesc.Attr that holds the value.
ATTRIBUTE_TYPES = {
    "int": (0, 3),
    "float": (1, 4),
    "string": (2, 5),
    "ints": (3, 6),
    "floats": (4, 7),
    "strings": (5, 8),
    "bool": (6, 10),
    "bools": (7, 11),
    "block": (8, 12),
    "long": (9, 13),
    "longs": (11, 15),
}


@dataclass(frozen=True)
class Typed:
    """An attribute whose type does not follow from its Python value: `Typed("longs", [2, 3])`."""

    type: str
    value: object


@dataclass(frozen=True)
class Var:
    name: str
    shape: tuple = ()
    dtype: str = "float32"
    kind: int = DENSE_TENSOR
    persistable: bool = False
    lod_level: int = 0


class Block:
    def __init__(self, program, index, parent):
        self.program = program
        self.index = index
        self.parent = parent
        self._vars = []
        self._ops = []

    def var(self, name=None, shape=(), dtype="float32", *, kind=DENSE_TENSOR, persistable=False, lod_level=0):
        name = name or f"tmp_{self.index}_{len(self._vars)}"
        self._vars.append(Var(name, tuple(shape), np.dtype(dtype).name, kind, persistable, lod_level))
        return self._vars[-1]

    def op(self, op_type, /, out="Out", **arguments):
        """Appends an operator and returns its output, or a tuple of them if it has several slots.

        An argument that is a Var, an array (which becomes a weight) or a list of those fills an input
        slot; any other is an attribute. `out` is a slot or a tuple of slots, each of which gets a new
        variable, or else a dict from slot to a Var or a list of them.
        """
        if not isinstance(out, dict):
            out = {slot: self.var() for slot in _as_list(out)}
        inputs, attributes = {}, {}
        for name, value in arguments.items():
            items = _as_list(value)
            if items and all(isinstance(item, Var | np.ndarray) for item in items):
                inputs[name] = [self._as_var(item) for item in items]
            else:
                attributes[name] = value
        self._ops.append(
            b"".join(_slot(1, slot, variables) for slot, variables in inputs.items())
            + b"".join(_slot(2, slot, _as_list(variables)) for slot, variables in out.items())
            + _field(3, op_type)
            + b"".join(_field(4, _attribute(name, value)) for name, value in attributes.items())
        )
        results = tuple(out.values())
        return results[0] if len(results) == 1 else results

    def sub_block(self):
        """A new block inside this one, to be passed as an operator's `sub_block`."""
        self.program.blocks.append(Block(self.program, len(self.program.blocks), self.index))
        return self.program.blocks[-1]

    def _as_var(self, item):
        return item if isinstance(item, Var) else self.program.weight(None, item)

    def _encode(self):
        return (
            _field(1, self.index)
            + _field(2, self.parent)
            + _field(3, [_var_desc(var) for var in self._vars])
            + _field(4, self._ops)
        )


class Program(Block):
    """Block 0, with the feeds, fetches and weights."""

    def __init__(self):
        super().__init__(self, 0, -1)
        self.blocks = [self]
        self.weights = {}
        self.feeds = []
        self.fetches = []
        self._feed_holder = self.var("feed", kind=FEED_MINIBATCH, persistable=True)
        self._fetch_holder = self.var("fetch", kind=FETCH_LIST, persistable=True)

    def feed(self, name, shape, dtype="float32", lod_level=0):
        var = self.var(name, shape, dtype, lod_level=lod_level)
        self.op("feed", X=self._feed_holder, col=len(self.feeds), out={"Out": var})
        self.feeds.append(var)
        return var

    def weight(self, name, array):
        var = self.var(name, array.shape, array.dtype, persistable=True)
        self.weights[var.name] = array
        return var

    def fetch(self, *variables):
        for var in variables:
            self.op("fetch", X=var, col=len(self.fetches), out={"Out": self._fetch_holder})
            self.fetches.append(var)

    def program_bytes(self):
        return _field(1, [block._encode() for block in self.blocks])

    def weight_bytes(self):
        return b"".join(tensor_record(self.weights[name]) for name in sorted(self.weights))

    def save(self, folder, name="model"):
        """Writes `name.pdmodel` and, if there are weights, `name.pdiparams`. Returns the former's path."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if self.weights:
            (folder / f"{name}.pdiparams").write_bytes(self.weight_bytes())
        path = folder / f"{name}.pdmodel"
        path.write_bytes(self.program_bytes())
        return path


def tensor_record(array):
    """An array as a weights file holds it: version 0, no LoD, version 0, the description, the elements."""
    desc = _tensor_desc(array.dtype.name, array.shape)
    return struct.pack("<IQIi", 0, 0, 0, len(desc)) + desc + array.tobytes()


def sparse_record(ids, height, rows):
    """A SelectedRows as its file holds it: the ids and the height take the place of the LoD."""
    return struct.pack(f"<IQ{len(ids)}qq", 0, len(ids), *ids, height) + tensor_record(rows)[12:]


def _as_list(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def _varint(number):
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _field(number, value):
    """One protobuf field, or a repeated one for a list."""
    if isinstance(value, list | tuple):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _tensor_desc(dtype, shape):
    return _field(1, DTYPE_CODES[dtype]) + _field(2, shape)


def _var_desc(var):
    var_type = _field(1, var.kind)
    if var.kind == DENSE_TENSOR:
        levels = _field(2, var.lod_level) if var.lod_level else b""
        var_type += _field(3, _field(1, _tensor_desc(var.dtype, var.shape)) + levels)
    if var.kind == SELECTED_ROWS:
        var_type += _field(2, _tensor_desc(var.dtype, var.shape))
    return _field(1, var.name) + _field(2, var_type) + _field(3, var.persistable)


def _slot(number, name, variables):
    return _field(number, _field(1, name) + _field(2, [var.name for var in variables]))


def _typed(value):
    if isinstance(value, Typed):
        return value
    if isinstance(value, Block):
        return Typed("block", value.index)
    names = {bool: "bool", int: "int", float: "float", str: "string"}
    if isinstance(value, list | tuple):
        return Typed(names[type(value[0])] + "s" if value else "ints", value)
    return Typed(names[type(value)], value)


def _attribute(name, value):
    typed = _typed(value)
    code, field = ATTRIBUTE_TYPES[typed.type]
    values = _as_list(typed.value)
    if typed.type in ("float", "floats"):
        values = [float(item) for item in values]
    return _field(1, name) + _field(2, code) + _field(field, values)
