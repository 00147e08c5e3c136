"""Programs and their blocks. They are views of their descs, so an edit to either shows in both at once."""

from __future__ import annotations

import contextlib
import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

from numpy.typing import DTypeLike

from sampan import core
from sampan.op_roles import OpRole
from sampan.static.operator import Operator, set_desc_attr
from sampan.static.variable import (
    Parameter,
    Variable,
    Variables,
    VarType,
    convert_np_dtype_to_dtype_,
    names_of,
)

Slots = Mapping[str, Variables | None]

_DEFINED_TYPES = frozenset(core.get_all_op_names())


class _Operators(Sequence[Operator]):
    """A block's operators as they are now. Indexing takes constant time."""

    def __init__(self, block: Block) -> None:
        self._block = block

    def __len__(self) -> int:
        return self._block.desc.op_size()

    @overload
    def __getitem__(self, index: int) -> Operator: ...
    @overload
    def __getitem__(self, index: slice) -> list[Operator]: ...
    def __getitem__(self, index: int | slice) -> Operator | list[Operator]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return Operator(self._block, self._block.desc.op(index + len(self) if index < 0 else index))

    def __repr__(self) -> str:
        return repr(list(self))


class _Variables(Mapping[str, Variable]):
    """A block's own variables as they are now."""

    def __init__(self, block: Block) -> None:
        self._block = block

    def __len__(self) -> int:
        return len(self._block.desc.all_vars())

    def __iter__(self) -> Iterator[str]:
        return iter([desc.name() for desc in self._block.desc.all_vars()])

    def __getitem__(self, name: str) -> Variable:
        desc = self._block.desc.find_var(name)
        if desc is None:
            raise KeyError(name)
        return (Parameter if desc.is_parameter() else Variable)(self._block, desc)

    def __repr__(self) -> str:
        return repr(dict(self))


class Block:
    """Get one from `Program.global_block` or `Program.block`."""

    def __init__(self, program: Program, idx: int) -> None:
        self.program = program
        self.idx = idx
        self.desc = program.desc.block(idx)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and (self.program, self.idx) == (other.program, other.idx)

    def __hash__(self) -> int:
        return hash((self.program, self.idx))

    def __repr__(self) -> str:
        return f"<block {self.idx}>"

    def __str__(self) -> str:
        lines = [f"    {item}" for item in (*self.vars.values(), *self.ops)]
        return "\n".join([f"{{ // block {self.idx}", *lines, "}"])

    @property
    def parent_idx(self) -> int:
        return self.desc.parent

    @property
    def forward_block_idx(self) -> int:
        return self.desc.get_forward_block_idx()

    @property
    def ops(self) -> Sequence[Operator]:
        return _Operators(self)

    @property
    def vars(self) -> Mapping[str, Variable]:
        return _Variables(self)

    def has_var(self, name: str) -> bool:
        return self.desc.has_var(name)

    def var(self, name: str) -> Variable:
        if not self.has_var(name):
            similar = ", ".join(map(repr, difflib.get_close_matches(name, self.vars, cutoff=0)))
            raise ValueError(
                f"block {self.idx} has no variable {name!r}; the nearest are {similar or 'none'}"
            )
        return self.vars[name]

    def _find_var_recursive(self, name: str) -> Variable | None:
        desc = self.desc.find_var_recursive(name)
        if desc is None:
            return None
        candidates = (block.vars.get(name) for block in self.program.blocks)
        return next(var for var in candidates if var is not None and var.desc.id() == desc.id())

    def _var_recursive(self, name: str) -> Variable:
        return self._find_var_recursive(name) or self.var(name)

    def all_parameters(self) -> list[Parameter]:
        return [var for var in self.vars.values() if isinstance(var, Parameter)]

    def create_var(
        self,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: DTypeLike | VarType | None = None,
        type: VarType | None = None,
        lod_level: int | None = None,
        persistable: bool | None = None,
        stop_gradient: bool | None = None,
        need_check_feed: bool = False,
        is_data: bool = False,
    ) -> Variable:
        """Declares a variable. If the block has it already, what is given must agree with it."""
        if name is None:
            names = (f"_generated_var_{number}" for number in itertools.count(len(self.vars)))
            name = next(itertools.filterfalse(self.desc.has_var_recursive, names))
        properties: dict[str, object] = {
            "type": type,
            "shape": None if shape is None else [-1 if size is None else size for size in shape],
            "dtype": None if dtype is None else convert_np_dtype_to_dtype_(dtype),
            "lod_level": lod_level,
            "persistable": persistable,
        }
        given = {key: value for key, value in properties.items() if value is not None}
        if self.has_var(name):
            for key, value in given.items():
                if (old := getattr(self.desc.var(name), key)()) != value:
                    raise ValueError(f"the variable {name!r} exists with the {key} {old}, not {value}")
        else:
            try:
                for key, value in ({"type": VarType.LOD_TENSOR} | given).items():
                    getattr(self.desc.var(name), f"set_{key}")(value)
            except BaseException:
                self._remove_var(name)
                raise
        var = self.var(name)
        if stop_gradient is not None:
            var.stop_gradient = stop_gradient
        if need_check_feed or is_data:
            var.desc.set_need_check_feed(True)
        return var

    def create_parameter(
        self, name: str, shape: Sequence[int], dtype: DTypeLike | VarType, trainable: bool = True
    ) -> Parameter:
        """Declares a parameter in block 0. Its value comes from the scope."""
        block = self.program.global_block()
        var = block.create_var(name, shape, dtype, persistable=True, stop_gradient=not trainable)
        var.desc.set_is_parameter(True)
        return Parameter(block, var.desc)

    def _rename_var(self, name: str, new_name: str) -> Variable:
        self.desc._rename_var(self.var(name).name, new_name)
        return self.var(new_name)

    def _remove_var(self, name: str, sync: bool = True) -> None:
        self.desc._remove_var(name)

    def _insert_op(
        self,
        index: int,
        type: str,
        inputs: Slots | None = None,
        outputs: Slots | None = None,
        attrs: Mapping[str, object] | None = None,
    ) -> Operator:
        """Adds an operator, or raises and adds nothing.

        One that Sampan defines gets its default attributes, and its outputs their types. Any other is taken
        as it is given.
        """
        desc = self.desc._insert_op(index)
        try:
            desc.set_type(type)
            for slot, variables in (inputs or {}).items():
                desc.set_input(slot, names_of(variables))
            for slot, variables in (outputs or {}).items():
                desc.set_output(slot, names_of(variables))
            for name, value in {"op_role": int(OpRole.Forward), **(attrs or {})}.items():
                if value is not None:
                    set_desc_attr(desc, name, value)
            if type in _DEFINED_TYPES:
                self._infer(desc)
        except BaseException:
            self._remove_op(index)
            raise
        return Operator(self, desc)

    def _infer(self, op: core.OpDesc) -> None:
        op.check_attrs()
        if op.has_attr("sub_block"):
            return
        with contextlib.suppress(NotImplementedError):  # Paddle may run what Sampan cannot.
            op.infer_shape(self.desc)
            op.infer_var_type(self.desc)

    def append_op(self, *args: Any, **kwargs: Any) -> Operator:
        """As `_insert_op`, at the end."""
        return self._insert_op(len(self.ops), *args, **kwargs)

    def _prepend_op(self, *args: Any, **kwargs: Any) -> Operator:
        """As `_insert_op`, at the start."""
        return self._insert_op(0, *args, **kwargs)

    _insert_op_without_sync = _insert_op

    def _remove_op(self, index: int, sync: bool = True) -> None:
        if not 0 <= index < len(self.ops):
            raise IndexError(f"block {self.idx} has {len(self.ops)} operators, and none at index {index}")
        self.desc._remove_op(index, index + 1)

    def _sync_with_cpp(self) -> None:
        """Does nothing: a view is never behind its desc."""


class Program:
    def __init__(self) -> None:
        self.desc = core.ProgramDesc()
        self.current_block_idx = 0

    @staticmethod
    def _construct_from_desc(desc: core.ProgramDesc) -> Program:
        program = Program()
        program.desc = desc
        return program

    @staticmethod
    def parse_from_string(binary_str: bytes) -> Program:
        """From the contents of a program file of any generation."""
        return Program._construct_from_desc(core.ProgramDesc(binary_str))

    def __repr__(self) -> str:
        return "\n".join(map(str, self.blocks))

    def to_string(self, throw_on_error: bool = True, with_details: bool = False) -> str:
        return repr(self)

    @property
    def num_blocks(self) -> int:
        return self.desc.num_blocks()

    @property
    def blocks(self) -> list[Block]:
        return [self.block(index) for index in range(self.num_blocks)]

    def block(self, index: int) -> Block:
        return Block(self, index)

    def global_block(self) -> Block:
        return self.block(0)

    def current_block(self) -> Block:
        return self.block(self.current_block_idx)

    def _create_block(self, parent_idx: int | None = None) -> Block:
        parent = self.current_block() if parent_idx is None else self.block(parent_idx)
        self.current_block_idx = self.desc.append_block(parent.desc).id
        return self.current_block()

    def _rollback(self) -> None:
        self.current_block_idx = self.current_block().parent_idx

    def list_vars(self) -> Iterator[Variable]:
        for block in self.blocks:
            yield from block.vars.values()

    def all_parameters(self) -> list[Parameter]:
        return [parameter for block in self.blocks for parameter in block.all_parameters()]

    def clone(self, for_test: bool = False) -> Program:
        """A copy. One for testing has no operators that train, and the rest are in test mode."""
        copy = Program._construct_from_desc(core.ProgramDesc(self.desc))
        if for_test:
            for block in copy.blocks:
                for index, op in reversed(list(enumerate(block.ops))):
                    if op._has_role(OpRole.Backward | OpRole.Optimize | OpRole.LRSched):
                        block._remove_op(index)
            copy._enter_test_mode()
        return copy

    def _enter_test_mode(self) -> None:
        for block in self.blocks:
            for op in block.ops:
                if op.has_attr("is_test"):
                    op._set_attr("is_test", True)

    def _version(self) -> int:
        return self.desc._version()

    def _sync_with_cpp(self) -> None:
        """Does nothing: a view is never behind its desc."""
