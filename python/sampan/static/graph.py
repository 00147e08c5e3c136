"""`core.Graph` and its nodes with the conveniences that quantisation tools are written against."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

from sampan import core
from sampan.static.operator import set_desc_attr
from sampan.static.program import Program
from sampan.static.variable import VarType, as_list

_MARKED_NODES = "__graphviz__marked_node__"


class IrNode:
    """Two that wrap one node are equal."""

    def __init__(self, node: core.Node) -> None:
        self.node = node

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IrNode) and self.node == other.node

    def __hash__(self) -> int:
        return hash(self.node)

    def __repr__(self) -> str:
        return repr(self.node)

    def name(self) -> str:
        return self.node.name()

    def id(self) -> int:
        return self.node.id()

    def node_type(self) -> core.Node.Type:
        return self.node.node_type()

    def var(self) -> core.VarDesc | None:
        return self.node.var()

    def op(self) -> core.OpDesc | None:
        return self.node.op()

    def is_op(self) -> bool:
        return self.node.is_op()

    def is_var(self) -> bool:
        return self.node.is_var()

    def is_ctrl_var(self) -> bool:
        return self.node.is_ctrl_var()

    @property
    def inputs(self) -> list[IrNode]:
        return list(map(_wrapped, self.node.inputs))

    @property
    def outputs(self) -> list[IrNode]:
        return list(map(_wrapped, self.node.outputs))

    # Each of these changes one end of an edge.

    def append_input(self, node: IrNode) -> None:
        self.node.append_input(node.node)

    def append_output(self, node: IrNode) -> None:
        self.node.append_output(node.node)

    def remove_input(self, node: IrNode) -> None:
        self.node.remove_input(node.node)

    def remove_output(self, node: IrNode) -> None:
        self.node.remove_output(node.node)

    def remove_input_by_id(self, node_id: int) -> None:
        self.node.remove_input(node_id)

    def remove_output_by_id(self, node_id: int) -> None:
        self.node.remove_output(node_id)

    def clear_inputs(self) -> None:
        self.node.clear_inputs()

    def clear_outputs(self) -> None:
        self.node.clear_outputs()


class IrVarNode(IrNode):
    @property
    def _desc(self) -> core.VarDesc:
        if (desc := self.var()) is None:
            raise ValueError(f"the node {self.name()!r} has no desc")
        return desc

    def type(self) -> VarType:
        return self._desc.type()

    def dtype(self) -> VarType:
        return self._desc.dtype()

    def shape(self) -> list[int]:
        return self._desc.shape()

    def set_shape(self, shape: Sequence[int]) -> None:
        self._desc.set_shape(shape)

    def persistable(self) -> bool:
        return self._desc.persistable()


class IrOpNode(IrNode):
    @property
    def _desc(self) -> core.OpDesc:
        if (desc := self.op()) is None:
            raise ValueError(f"the node {self.name()!r} has no desc")
        return desc

    def input(self, name: str) -> list[str]:
        return self._desc.input(name)

    def output(self, name: str) -> list[str]:
        return self._desc.output(name)

    def input_arg_names(self) -> list[str]:
        return self._desc.input_arg_names()

    def output_arg_names(self) -> list[str]:
        return self._desc.output_arg_names()

    def rename_input(self, old_input_name: str, new_input_name: str) -> None:
        self._desc._rename_input(old_input_name, new_input_name)

    def rename_output(self, old_output_name: str, new_output_name: str) -> None:
        self._desc._rename_output(old_output_name, new_output_name)

    def set_type(self, new_type: str) -> None:
        self._desc.set_type(new_type)

    def set_attr(self, name: str, val: object) -> None:
        set_desc_attr(self._desc, name, val)


AnyNode = TypeVar("AnyNode", bound=IrNode)
Nodes = IrNode | Iterable[IrNode]


def _wrapped(node: core.Node) -> IrNode:
    return IrOpNode(node) if node.is_op() else IrVarNode(node)


def _unwrapped(nodes: Nodes | None) -> list[core.Node]:
    listed: list[IrNode] = as_list(nodes)
    return [node.node for node in listed]


class IrGraph:
    def __init__(self, graph: core.Graph, for_test: bool = False) -> None:
        if not isinstance(graph, core.Graph):
            raise TypeError(f"expected a core.Graph, but got a {type(graph).__name__}")
        self.graph = graph
        self._for_test = for_test

    def clone(self) -> Self:
        return type(self)(self.graph.clone(), self._for_test)

    def is_test(self) -> bool:
        return self._for_test

    def to_program(self) -> Program:
        return Program._construct_from_desc(self.graph.to_program())

    def get_sub_graph(self, i: int, for_test: bool = False) -> IrGraph:
        return IrGraph(self.graph.get_sub_graph(i), for_test)

    def all_sub_graphs(self, for_test: bool = False) -> list[IrGraph]:
        return [self.get_sub_graph(block, for_test) for block in range(self.graph.sub_graph_size())]

    def all_nodes(self) -> set[IrNode]:
        return set(map(_wrapped, self.graph.nodes()))

    def all_op_nodes(self) -> set[IrOpNode]:
        return {node for node in self.all_nodes() if isinstance(node, IrOpNode)}

    def all_var_nodes(self) -> set[IrVarNode]:
        return {node for node in self.all_nodes() if isinstance(node, IrVarNode)}

    def all_persistable_nodes(self) -> set[IrVarNode]:
        return {node for node in self.all_var_nodes() if node.var() is not None and node.persistable()}

    def _find_node_by_name(self, nodes: Iterable[AnyNode], node_name: str) -> AnyNode:
        """The last that has the name."""
        if matches := [node for node in nodes if node.name() == node_name]:
            return matches[-1]
        raise ValueError(f"none of the nodes is named {node_name!r}")

    def create_var_node_from_desc(self, var_desc: core.VarDesc) -> IrVarNode:
        return IrVarNode(self.graph.create_var_node(var_desc))

    def create_var_node(
        self, name: str, var_type: VarType, shape: Sequence[int], var_dtype: VarType
    ) -> IrVarNode:
        desc = core.VarDesc(name)
        desc.set_type(var_type)
        desc.set_shape(shape)
        desc.set_dtype(var_dtype)
        return self.create_var_node_from_desc(desc)

    def create_persistable_node(
        self, name: str, var_type: VarType, shape: Sequence[int], var_dtype: VarType
    ) -> IrVarNode:
        node = self.create_var_node(name, var_type, shape, var_dtype)
        node._desc.set_persistable(True)
        return node

    def create_control_dep_var(self) -> IrVarNode:
        return IrVarNode(self.graph.create_control_dep_var())

    def create_op_node_from_desc(self, op_desc: core.OpDesc) -> IrOpNode:
        return IrOpNode(self.graph.create_op_node(op_desc))

    def create_op_node(
        self,
        op_type: str,
        attrs: Mapping[str, object],
        inputs: Mapping[str, Nodes],
        outputs: Mapping[str, Nodes],
    ) -> IrOpNode:
        """The node names its inputs and outputs, but has no edges until `link_to` makes them."""
        desc = core.OpDesc()
        desc.set_type(op_type)
        for set_slot, slots in ((desc.set_input, inputs), (desc.set_output, outputs)):
            for slot, nodes in slots.items():
                set_slot(slot, [node.name() for node in _unwrapped(nodes)])
        for name, value in attrs.items():
            set_desc_attr(desc, name, value)
        return self.create_op_node_from_desc(desc)

    def _require_members(self, *nodes: IrNode) -> None:
        for node in nodes:
            if self.graph.retrieve_node(node.id()) != node.node:
                raise ValueError(f"{node} is not in this graph")

    def link_to(self, node_in: IrNode, node_out: IrNode) -> None:
        self._require_members(node_in, node_out)
        node_in.append_output(node_out)
        node_out.append_input(node_in)

    def _relink(self, old: tuple[IrNode, IrNode], new: tuple[IrNode, IrNode]) -> None:
        self._require_members(*old)
        self.link_to(*new)
        source, target = old
        source.remove_output(target)
        target.remove_input(source)

    def update_input_link(self, old_input_node: IrNode, new_input_node: IrNode, op_node: IrOpNode) -> None:
        self._relink((old_input_node, op_node), (new_input_node, op_node))
        op_node.rename_input(old_input_node.name(), new_input_node.name())

    def update_output_link(self, old_output_node: IrNode, new_output_node: IrNode, op_node: IrOpNode) -> None:
        self._relink((op_node, old_output_node), (op_node, new_output_node))
        op_node.rename_output(old_output_node.name(), new_output_node.name())

    def safe_remove_nodes(self, remove_nodes: Nodes) -> None:
        core.graph_safe_remove_nodes(self.graph, _unwrapped(remove_nodes))

    def resolve_hazard(self) -> None:
        """Adds the control variables that keep each variable's reads and writes in their present order."""
        versions: dict[str, list[core.Node]] = defaultdict(list)
        for op in core.topology_sort(self.graph):
            for read in op.inputs:
                versions.setdefault(read.name(), [read])
            for written in op.outputs:
                versions[written.name()].append(written)
        self.graph.resolve_hazard(versions)

    def has_circle(self) -> bool:
        return core.has_circle(self.graph)

    def graph_num(self) -> int:
        return core.graph_num(self.graph)

    def topology_sort(self) -> list[IrOpNode]:
        return list(map(IrOpNode, core.topology_sort(self.graph)))

    def build_adjacency_list(self) -> dict[IrOpNode, set[IrOpNode]]:
        adjacency = core.build_adjacency_list(self.graph)
        return {IrOpNode(op): set(map(IrOpNode, earlier)) for op, earlier in adjacency.items()}

    def draw(
        self,
        save_path: str | os.PathLike[str],
        name: str,
        marked_nodes: Nodes | None = None,
        remove_ctr_var: bool = True,
    ) -> None:
        """Writes SAVE_PATH/NAME.dot. As in Paddle, `remove_ctr_var` takes control variables out for good."""
        marked = set(_unwrapped(marked_nodes))
        if remove_ctr_var:
            controls = {node for node in self.graph.nodes() if node.is_ctrl_var()}
            core.graph_safe_remove_nodes(self.graph, controls)
            marked -= controls
        if self.graph.has(_MARKED_NODES):
            self.graph.erase(_MARKED_NODES)
        self.graph.set(_MARKED_NODES, marked)
        Path(save_path).mkdir(parents=True, exist_ok=True)
        Path(save_path, f"{name}.dot").write_text(self.graph.to_dot(), "utf-8")
