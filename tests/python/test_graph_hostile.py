"""Random calls on graphs, nodes and their descs, however wrong, raise or work. Run it under ASan too."""

import random
from collections import Counter

import pytest

from graph_scenarios import random_program
from sampan import core

CALLS = 3000
REFUSALS = (TypeError, ValueError, IndexError, RuntimeError)
PLAIN_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    2**31,
    2**70,
    0.5,
    "a",
    "",
    "__graphviz__marked_node__",
    "\udcff",
    b"a",
]


class Pools:
    """Everything that calls have returned and that has not been dropped, stale or not."""

    def __init__(self, rng):
        self.rng = rng
        self.held = {
            kind: [] for kind in (core.ProgramDesc, core.Graph, core.Node, core.OpDesc, core.VarDesc)
        }

    def keep(self, result):
        if isinstance(result, list | set | dict):
            for item in self.rng.sample(list(result), min(len(result), 6)):
                self.keep(item)
        elif type(result) in self.held:
            pool = self.held[type(result)]
            pool.append(result)
            if len(pool) > (40 if isinstance(result, core.Node) else 4):
                pool.pop(self.rng.randrange(len(pool)))

    def __call__(self, kind=None):
        """Mostly of the kind asked for."""
        if kind is None or self.rng.random() < 0.05:
            kind = self.rng.choice([*self.held, None, None])
        return self.rng.choice(self.held.get(kind) or PLAIN_VALUES)


class Meddler:
    """Edits a graph from a finaliser, in the middle of whichever call drops it."""

    def __init__(self, graph):
        self.graph = graph

    def __del__(self):
        self.graph.create_control_dep_var()
        if not self.graph.has("a"):
            self.graph.set("a", 1)


def calls(rng, pick):
    graph, node, op, var = (
        lambda kind=kind: pick(kind) for kind in (core.Graph, core.Node, core.OpDesc, core.VarDesc)
    )

    def program():
        return pick(core.ProgramDesc)

    def name():
        return rng.choice(["a", "b", "__graphviz__marked_node__", pick()])

    def number():
        return rng.choice([rng.randrange(-1, 4), rng.randrange(60), pick()])

    def nodes():
        return [node() for _ in range(rng.randrange(4))]

    def on(kind, methods, *arguments):
        return {
            method: lambda method=method: getattr(kind, method)(pick(kind), *(make() for make in arguments))
            for method in methods.split()
        }

    def link():
        source, target = node(), node()
        core.Node.append_output(source, target)
        core.Node.append_input(target, source)

    def meddle():
        target = graph()
        core.Graph.has(target, "b")
        target.set_not_owned("b", Meddler(target))
        target.erase("b")

    return {
        "program": lambda: random_program(core, rng),
        "graph": lambda: core.Graph(program()),
        "part": lambda: core.Graph(program(), number(), number()),
        "link": link,
        "meddle": meddle,
        "inputs": lambda: core.Node.inputs.fget(node()),
        "outputs": lambda: core.Node.outputs.fget(node()),
        "set inputs": lambda: core.Node.inputs.fset(node(), nodes()),
        "set outputs": lambda: core.Node.outputs.fset(node(), nodes()),
        "safe remove": lambda: core.graph_safe_remove_nodes(graph(), nodes()),
        "release": lambda: core.Graph.release_nodes(graph()) if rng.random() < 0.2 else None,
        **{
            function: lambda function=function: getattr(core, function)(graph())
            for function in ("has_circle", "graph_num", "topology_sort", "build_adjacency_list")
        },
        **on(core.Graph, "clone nodes create_control_dep_var origin_program_desc sub_graph_size"),
        **on(core.Graph, "verify to_program to_dot resolve_hazard"),
        **on(core.Graph, "has erase get_bool get_int get_float get_double get_string get_marked_nodes", name),
        **on(core.Graph, "set", name, lambda: rng.choice([pick(), {*nodes()}])),
        **on(core.Graph, "get_sub_graph retrieve_node", number),
        **on(core.Graph, "create_op_node", op),
        **on(core.Graph, "create_var_node", var),
        **on(core.Graph, "create_empty_node", name, lambda: rng.choice([*core.Node.Type, 7])),
        **on(core.Graph, "remove_node", node),
        **on(core.Graph, "resolve_hazard", lambda: {"a": nodes(), "b": nodes()}),
        **on(
            core.Node,
            "id name op var is_ctrl_var graph_id original_desc_id clear_inputs clear_outputs __repr__",
        ),
        **on(core.Node, "append_input append_output", node),
        **on(core.Node, "remove_input remove_output", lambda: rng.choice([node, number])()),
        **on(core.OpDesc, "type block input_arg_names"),
        **on(core.OpDesc, "_rename_input _rename_output", name, name),
        **on(core.OpDesc, "copy_from", op),
        **on(core.OpDesc, "_set_attr", lambda: rng.choice(["sub_block", "value", "strides"]), number),
        **on(core.VarDesc, "shape"),
        **on(core.VarDesc, "set_name", name),
        **on(core.VarDesc, "set_persistable", lambda: True),
        **on(core.ProgramDesc, "get_op_deps"),
        **on(core.ProgramDesc, "parse_from_string", lambda: core.ProgramDesc().serialize_to_string()),
    }


@pytest.mark.parametrize("seed", range(20))
def test_no_sequence_of_calls_crashes(seed):
    rng = random.Random(seed)
    pools = Pools(rng)
    choices = list(calls(rng, pools).values())
    outcomes = Counter()
    for _ in range(CALLS):
        if rng.random() < 0.02:  # So that graphs and nodes often belong together, and old graphs die.
            graph = core.Graph(random_program(core, rng))
            pools.held[core.Graph] = [graph] * 3 + pools.held[core.Graph][-1:]
            pools.held[core.Node] = [*graph.nodes(), *pools.held[core.Node][-4:]]
        try:
            pools.keep(rng.choice(choices)())
            outcomes["worked"] += 1
        except REFUSALS:
            outcomes["refused"] += 1
    assert min(outcomes["worked"], outcomes["refused"]) > CALLS / 10
