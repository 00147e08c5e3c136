"""The variables of a program. Each is a view of its desc, and has no state of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from sampan import core

if TYPE_CHECKING:
    from sampan.static.program import Block

VarType: TypeAlias = core.VarDesc.VarType
Item = TypeVar("Item")

_NUMPY_NAMES = {
    VarType.BOOL: "bool",
    VarType.UINT8: "uint8",
    VarType.INT8: "int8",
    VarType.INT16: "int16",
    VarType.INT32: "int32",
    VarType.INT64: "int64",
    VarType.FP16: "float16",
    VarType.FP32: "float32",
    VarType.FP64: "float64",
    VarType.BF16: "uint16",  # NumPy has no bfloat16, so Paddle passes its bits.
    VarType.COMPLEX64: "complex64",
    VarType.COMPLEX128: "complex128",
}
_VAR_TYPES = {name: var_type for var_type, name in _NUMPY_NAMES.items()} | {"bfloat16": VarType.BF16}


def convert_np_dtype_to_dtype_(dtype: DTypeLike | VarType) -> VarType:
    if isinstance(dtype, VarType):
        return dtype
    name = dtype if isinstance(dtype, str) and dtype in _VAR_TYPES else np.dtype(dtype).name
    if name not in _VAR_TYPES:
        raise ValueError(f"the dtype must be one of {', '.join(_VAR_TYPES)}, but it is {name}")
    return _VAR_TYPES[name]


def numpy_name(dtype: VarType) -> str:
    return _NUMPY_NAMES[dtype]


def as_list(items: Item | Iterable[Item] | None) -> list[Item]:
    """Paddle takes one item, or none, wherever it takes a list."""
    if items is None:
        return []
    if isinstance(items, Iterable) and not isinstance(items, str | bytes):
        return list(items)
    return [items]


def names_of(variables: Variables | None) -> list[str]:
    listed: list[object] = as_list(variables)
    names = [item.name if isinstance(item, Variable) else item for item in listed]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"expected a Variable or its name, but got {name!r}")
    return list(map(str, names))


class Variable:
    """Get one from `Block.var`, `Block.create_var` or `data`."""

    def __init__(self, block: Block, desc: core.VarDesc) -> None:
        self.block = block
        self.desc = desc
        self._id = desc.id()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and self._id == other._id

    def __hash__(self) -> int:
        return self._id

    def __repr__(self) -> str:
        role = "param" if self.is_parameter else "persist var" if self.persistable else "var"
        if self.type not in (VarType.LOD_TENSOR, VarType.SELECTED_ROWS):
            return f"{role} {self.name} : {self.type.name}"
        return f"{role} {self.name} : {numpy_name(self.dtype)}{list(self.shape)}"

    @property
    def name(self) -> str:
        return self.desc.name()

    @property
    def type(self) -> VarType:
        return self.desc.type()

    @property
    def dtype(self) -> VarType:
        return self.desc.dtype()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.desc.shape())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def lod_level(self) -> int:
        return self.desc.lod_level()

    @property
    def is_data(self) -> bool:
        return self.desc.need_check_feed()

    @property
    def is_parameter(self) -> bool:
        return self.desc.is_parameter()

    @property
    def persistable(self) -> bool:
        return self.desc.persistable()

    @persistable.setter
    def persistable(self, value: bool) -> None:
        self.desc.set_persistable(value)

    @property
    def stop_gradient(self) -> bool:
        return self.desc.stop_gradient()

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        self.desc.set_stop_gradient(value)


class Parameter(Variable):
    """A persistable variable that training would change."""

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value


Variables: TypeAlias = Variable | str | Iterable[Variable | str]
