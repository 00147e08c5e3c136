"""What a Graph shows of real programs, random programs and random edits. It runs on Sampan and on Paddle 2.6.

usage: graph_scenarios.py OUT.json SCENARIOS_AS_JSON     (in Paddle's environment)

A scenario is ["file", path], ["program", seed] or ["edits", seed]. Paddle numbers unused variables, and the
nodes of a clone, in the order of a hash table, so those go by name here and all others by id.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from programs import Program, Var

EDITS = 40


def random_program(core, rng):
    """Few names and many writes, with undeclared and unused variables, and nested and gradient blocks."""
    program = Program()
    names = [Var(name) for name in [*"abcdefgh", "a@GRAD", "undeclared", "@EMPTY@"]]
    for _ in range(rng.choice([0, 0, 1, 3])):
        rng.choice(program.blocks).sub_block()
    for block in program.blocks:
        for var in rng.sample(names[:-2], rng.randint(2, 8)):
            block.var(var.name, [block.index, len(var.name)], persistable=rng.random() < 0.2)
        for _ in range(rng.randint(0, 14)):
            slots = rng.sample(["X", "Y", "Bias", "W"], rng.randint(0, 3))
            inputs = {slot: rng.choices(names, k=rng.randint(1, 3)) for slot in slots}
            written = rng.sample([*names, names[-1]], rng.randint(0, 3))
            cut = rng.randint(0, len(written))
            block.op(f"op{rng.randrange(4)}", out={"Out": written[:cut], "Mask": written[cut:]}, **inputs)
    desc = core.ProgramDesc(program.program_bytes())
    for index in range(2, desc.num_blocks()):
        if rng.random() < 0.5:
            desc.block(index)._set_forward_block_idx(rng.randrange(1, index))
    return desc


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except (ValueError, RuntimeError) as error:
        return type(error).__name__


class Observer:
    """Of one block's graph, from when it is new."""

    def __init__(self, core, graph):
        self.core = core
        self.graph = graph
        unused = [node for node in graph.nodes() if node.is_var() and not node.inputs and not node.outputs]
        self._names = {node.id(): node.name() for node in unused}

    def label(self, node):
        return self._names.get(node.id()) or f"{node.id():06}"

    def labels(self, nodes):
        return [self.label(node) for node in nodes]

    def nodes(self):
        return sorted(self.graph.nodes(), key=self.label)

    def describe(self, node):
        desc = node.op() if node.is_op() else node.var()
        is_tensor = node.is_var() and desc is not None and int(desc.type()) == 7
        return [
            [self.label(node), node.name(), int(node.node_type()), node.is_ctrl_var(), node.graph_id()],
            [desc is not None, list(desc.shape()) if is_tensor else None],
            self.labels(node.inputs),
            self.labels(node.outputs),
        ]

    def is_fully_linked(self):
        nodes = self.graph.nodes()
        forward = {(node.id(), other.id()) for node in nodes for other in node.outputs}
        return forward == {(other.id(), node.id()) for node in nodes for other in node.inputs}

    def observe(self):
        core, graph = self.core, self.graph
        adjacency = core.build_adjacency_list(graph)
        return {
            "nodes": [self.describe(node) for node in self.nodes()],
            "adjacency": sorted([self.label(op), sorted(self.labels(adjacency[op]))] for op in adjacency),
            "has_circle": core.has_circle(graph),
            "order": outcome(lambda: self.labels(core.topology_sort(graph))),
            # Across an edge that only one end lists, Paddle's count depends on where its search starts.
            "graph_num": core.graph_num(graph) if self.is_fully_linked() else None,
        }


def by_name(graph):
    def name(node):
        return "control" if node.is_ctrl_var() else node.name()

    return sorted(
        [name(node), [*map(name, node.inputs)], [*map(name, node.outputs)]] for node in graph.nodes()
    )


def versions_in(graph):
    versions = {}
    for node in sorted(graph.nodes(), key=lambda node: node.id()):
        if node.is_var() and node.name() != "@EMPTY@":
            versions.setdefault(node.name(), []).append(node)
    return versions


def observe_block(core, graph):
    observer = Observer(core, graph)
    as_built = observer.observe()
    graph.resolve_hazard(versions_in(graph))
    return as_built | {"hazards": observer.observe()}


def observe_program(core, program):
    graph = core.Graph(program)
    blocks = [observe_block(core, graph.get_sub_graph(index)) for index in range(graph.sub_graph_size())]
    count = program.block(0).op_size()
    part = core.Graph(program, count // 3, count - count // 4)
    return {
        **{aspect: [block[aspect] for block in blocks] for aspect in blocks[0]},
        "op_deps": [
            ["".join(str(int(dep)) for dep in row) for row in block] for block in program.get_op_deps()
        ],
        "part": Observer(core, part).observe(),
        "clone": by_name(graph.clone()),
    }


class Editor(Observer):
    """Each `edit_` method makes one random call, or a few. Edges stay between operators and variables."""

    def __init__(self, core, graph, rng):
        super().__init__(core, graph)
        self.rng = rng
        self.one_ended = rng.random() < 0.5
        self.edit_create_op()
        self.edit_create_var()

    def pick(self, test=lambda node: True):
        return self.rng.choice([node for node in self.nodes() if test(node)])

    def pair(self):
        return self.rng.sample(
            [self.pick(lambda node: node.is_op()), self.pick(lambda node: node.is_var())], 2
        )

    def ends(self):
        return self.rng.choice(
            [(True, True), (True, False), (False, True)] if self.one_ended else [(True, True)]
        )

    def edit_create_op(self):
        desc = self.core.OpDesc()
        desc.set_type(f"op{self.rng.randrange(9)}")
        return self.graph.create_op_node(desc).id()

    def edit_create_var(self):
        desc = self.core.VarDesc(self.rng.choice(["a", "new", "my__control_var"]))
        desc.set_shape([self.rng.randrange(9)])
        return self.graph.create_var_node(desc).id()

    def edit_create_without_desc(self):
        node_type = self.rng.choice([self.core.Node.Operation, self.core.Node.Type.Variable])
        return [
            self.graph.create_control_dep_var().name(),
            self.graph.create_empty_node("empty", node_type).id(),
        ]

    def edit_link(self):
        (source, target), (at_source, at_target) = self.pair(), self.ends()
        if at_source:
            source.append_output(target)
        if at_target:
            target.append_input(source)

    def edit_unlink(self):
        source, (at_source, at_target), by_id = self.pick(), self.ends(), self.rng.random() < 0.5
        target = self.rng.choice(source.outputs or [self.pick()])
        if at_source:
            source.remove_output(target.id() if by_id else target)
        if at_target:
            target.remove_input(source.id() if by_id else source)

    def edit_lists(self):
        node = self.pick()
        node.inputs = node.inputs[::-1]
        if self.one_ended:
            self.rng.choice([node.clear_inputs, node.clear_outputs])()

    def edit_remove(self):
        self.edit_create_op()
        self.edit_create_var()
        kept = {self.pick(lambda node: node.is_op()).id(), self.pick(lambda node: node.is_var()).id()}
        doomed = {self.pick(lambda node: node.id() not in kept) for _ in range(3)}
        ids = [node.id() for node in doomed]
        self.core.graph_safe_remove_nodes(self.graph, doomed)
        return [self.graph.retrieve_node(index) is None for index in ids]

    def edit_remove_unlinked(self):
        node = self.graph.create_control_dep_var()
        index = node.id()
        found = self.graph.retrieve_node(index).name()
        self.graph.remove_node(node)
        return [found, self.graph.retrieve_node(index) is None]

    def edit_resolve_hazard(self):
        written = [node for node in self.nodes() if node.is_var() and node.inputs]
        versions = {
            name: [self.pick(lambda node: node.is_var()), *self.rng.sample(written, min(len(written), 2))]
            for name in self.rng.sample("pqr", 2)
        }
        self.graph.resolve_hazard(versions)

    def edit_attribute(self):
        graph, name = self.graph, self.rng.choice("uvw")
        value = self.rng.choice([True, False, 7, -1, 0.1, "text", {"one"}, set(), {self.pick()}])
        getters = [graph.get_bool, graph.get_int, graph.get_float, graph.get_string]
        results = [outcome(graph.set, name, value), graph.has(name), *(outcome(get, name) for get in getters)]
        results.append(outcome(lambda: len(graph.get_marked_nodes(name))))
        return [*results, outcome(graph.erase, self.rng.choice("uvw")), outcome(graph.get_int, "absent")]


def observe_edits(core, rng):
    program = random_program(core, rng)
    graph = core.Graph(program)
    block = rng.randrange(graph.sub_graph_size())
    editor = Editor(core, graph.get_sub_graph(block), rng)
    edits = [name for name in dir(editor) if name.startswith("edit_")] + ["edit_link", "edit_unlink"]
    steps = [[edit, getattr(editor, edit)(), editor.observe()] for edit in rng.choices(edits, k=EDITS)]
    clone = graph.clone()
    copy = clone.get_sub_graph(block)
    ids = Counter(node.id() for node in copy.nodes())
    return {"steps": steps, "clone": [by_name(copy), sorted(ids) == list(range(len(ids))), copy.has("u")]}


def observe(core, kind, argument):
    if kind == "file":
        return observe_program(core, core.ProgramDesc(Path(argument).read_bytes()))
    rng = random.Random(argument)
    return observe_edits(core, rng) if kind == "edits" else observe_program(core, random_program(core, rng))


if __name__ == "__main__":
    from paddle.base import core

    Path(sys.argv[1]).write_text(
        json.dumps([observe(core, *scenario) for scenario in json.loads(sys.argv[2])])
    )
