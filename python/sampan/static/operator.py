"""The operators of a program. Each is a view of its desc, and has no state of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan import core
from sampan.op_roles import OpRole

if TYPE_CHECKING:
    from sampan.static.program import Block


def set_desc_attr(desc: core.OpDesc, name: str, value: object) -> None:
    """As `desc._set_attr`, but the value may also be blocks or variables of `sampan.static`."""
    if isinstance(value, list | tuple):
        desc._set_attr(name, [getattr(item, "desc", item) for item in value])
    else:
        desc._set_attr(name, getattr(value, "desc", value))


class Operator:
    """Get one from `Block.ops` or `Block.append_op`."""

    def __init__(self, block: Block, desc: core.OpDesc) -> None:
        self.block = block
        self.desc = desc
        self._id = desc.id()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._id == other._id

    def __hash__(self) -> int:
        return self._id

    def __repr__(self) -> str:
        outputs = [f"{slot}={self.output(slot)}" for slot in self.output_names]
        inputs = [f"{slot}={self.input(slot)}" for slot in self.input_names if self.input(slot)]
        attrs = [
            f"{name}={value!r}" for name, value in self.all_attrs().items() if not name.startswith("op_")
        ]
        return f"{', '.join(outputs)} = {self.type}({', '.join(inputs + attrs)})"

    @property
    def type(self) -> str:
        return self.desc.type()

    @property
    def idx(self) -> int:
        """Its position in the block, which takes a search."""
        return self.block.ops.index(self)

    @property
    def input_names(self) -> list[str]:
        return self.desc.input_names()

    @property
    def output_names(self) -> list[str]:
        return self.desc.output_names()

    @property
    def input_arg_names(self) -> list[str]:
        return self.desc.input_arg_names()

    @property
    def output_arg_names(self) -> list[str]:
        return self.desc.output_arg_names()

    @property
    def attr_names(self) -> list[str]:
        return self.desc.attr_names()

    def input(self, name: str) -> list[str]:
        return self.desc.input(name)

    def output(self, name: str) -> list[str]:
        return self.desc.output(name)

    def _rename_input(self, old_name: str, new_name: str) -> None:
        self.desc._rename_input(old_name, new_name)

    def _rename_output(self, old_name: str, new_name: str) -> None:
        self.desc._rename_output(old_name, new_name)

    def has_attr(self, name: str) -> bool:
        return self.desc.has_attr(name)

    def attr_type(self, name: str) -> core.AttrType:
        return self.desc.attr_type(name)

    def attr(self, name: str) -> Any:
        return self.desc.attr(name)

    def all_attrs(self) -> dict[str, Any]:
        blocks = {core.AttrType.BLOCK: self._block_attr, core.AttrType.BLOCKS: self._blocks_attr}
        return {name: blocks.get(self.attr_type(name), self.attr)(name) for name in self.attr_names}

    def _set_attr(self, name: str, val: object) -> None:
        set_desc_attr(self.desc, name, val)

    _update_desc_attr = _set_attr

    def _remove_attr(self, name: str) -> None:
        self.desc.remove_attr(name)

    def _block_attr_id(self, name: str) -> int:
        return self.desc._block_attr_id(name)

    def _blocks_attr_ids(self, name: str) -> list[int]:
        return self.desc._blocks_attr_ids(name)

    def _block_attr(self, name: str) -> Block:
        return self.block.program.block(self._block_attr_id(name))

    def _blocks_attr(self, name: str) -> list[Block]:
        return [self.block.program.block(index) for index in self._blocks_attr_ids(name)]

    def _has_role(self, roles: int) -> bool:
        return self.has_attr("op_role") and bool(self.attr("op_role") & roles)

    def _is_backward_op(self) -> bool:
        return self._has_role(OpRole.Backward)

    def _is_optimize_op(self) -> bool:
        return self._has_role(OpRole.Optimize)
