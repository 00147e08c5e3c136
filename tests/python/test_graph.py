"""What Sampan's Graph adds to Paddle's: the way back, the verifier, safe handles, and any size."""

import gc
import itertools
import random

import numpy as np
import pytest

import sampan
from graph_scenarios import Observer, random_program, versions_in
from model_cases import CORPUS_CASES
from programs import Program, Var
from sampan import core
from samples import DIGITS, IMAGES, assert_probabilities
from tools import corpus
from tools.environments import ROOT

LARGE = 100_000


def op_desc(op_type, x, out):
    desc = core.OpDesc()
    desc.set_type(op_type)
    desc.set_input("X", [x])
    desc.set_output("Out", [out])
    return desc


def program_of(*ops):
    """From (type, input, output) triples."""
    program = core.ProgramDesc()
    block = program.block(0)
    for op_type, x, out in ops:
        block.append_op().copy_from(op_desc(op_type, x, out))
        for name in (x, out):
            block.var(name).set_shape([2])
    return program


def chain():
    return core.Graph(program_of(("relu", "a", "b"), ("tanh", "b", "c"), ("exp", "c", "d")))


def named(graph, name):
    """The newest node of that name."""
    return max((node for node in graph.nodes() if node.name() == name), key=core.Node.id)


def link(*path):
    for source, target in itertools.pairwise(path):
        source.append_output(target)
        target.append_input(source)


def op_types(program, block=0):
    return [program.block(block).op(index).type() for index in range(program.block(block).op_size())]


@pytest.mark.corpus
def test_every_corpus_program_comes_back_byte_for_byte():
    for name in corpus.names():
        program = core.ProgramDesc(corpus.bare_program(name).read_bytes())
        graph = core.Graph(program)
        graph.verify()
        for source in (graph, graph.clone()):
            assert source.to_program().serialize_to_string() == program.serialize_to_string(), name


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv2-cls", "ppocrv4-mobile-det", "ppocrv5-mobile-rec"])
def test_a_program_that_came_back_gives_the_same_results(name):
    file = corpus.unpack(name)
    back = core.Graph(core.ProgramDesc(file.read_bytes())).to_program()
    model = sampan.load_bytes(back.serialize_to_string(), file.with_suffix(".pdiparams").read_bytes())
    feeds = {model.inputs[0].name: CORPUS_CASES[name][0].array()}
    np.testing.assert_array_equal(model.run(feeds)[0], sampan.load(file).run(feeds)[0], strict=True)


def test_random_programs_come_back_byte_for_byte():
    for seed in range(200):
        program = random_program(core, random.Random(seed))
        graph = core.Graph(program)
        graph.verify()
        assert graph.to_program().serialize_to_string() == program.serialize_to_string(), seed


def test_hazards_can_be_resolved_without_a_list_of_versions():
    for seed in range(100):
        program = random_program(core, random.Random(seed))
        listed, unlisted = core.Graph(program), core.Graph(program)
        listed.resolve_hazard(versions_in(listed))
        unlisted.resolve_hazard()
        assert Observer(core, unlisted).observe() == Observer(core, listed).observe(), seed


def test_dependencies_include_hazards_on_request():
    program = program_of(("relu", "x", "a"), ("sin", "a", "b"), ("cos", "y", "a"))
    assert program.get_op_deps()[0][2] == [core.Node.NoDep, core.Node.NoDep, core.Node.Same]
    assert program.get_op_deps(hazards=True)[0][2] == [core.Node.After, core.Node.After, core.Node.Same]


def test_graph_num_lists_the_parts_where_the_flag_says(tmp_path):
    graph = core.Graph(program_of(("relu", "a", "b"), ("exp", "c", "d")))
    try:
        sampan.set_flags({"FLAGS_print_sub_graph_dir": str(tmp_path / "parts")})
        assert core.graph_num(chain()) == 1
        assert not (tmp_path / "parts").exists()
        assert core.graph_num(graph) == 2
        sampan.set_flags({"FLAGS_print_sub_graph_dir": str(tmp_path)})
        with pytest.raises(IsADirectoryError, match=tmp_path.name):
            core.graph_num(graph)
    finally:
        sampan.set_flags({"FLAGS_print_sub_graph_dir": ""})
    assert (tmp_path / "parts").read_text().splitlines()[4:6] == [
        "part 1, of size 3",
        "  operator 'exp' (block 0, node 3): inputs [c], outputs [d]",
    ]


def test_a_new_operator_goes_just_before_the_first_that_needs_it():
    graph = core.Graph(
        program_of(("relu", "a", "b"), ("sin", "a", "s"), ("exp", "b", "c"), ("cos", "a", "t"))
    )
    b, exp = named(graph, "b"), named(graph, "exp")
    b.remove_output(exp)
    exp.remove_input(b)
    exp.op()._rename_input("b", "new")
    link(b, graph.create_op_node(op_desc("abs", "b", "new")), graph.create_var_node(core.VarDesc("new")), exp)
    graph.verify()
    program = graph.to_program()
    assert op_types(program) == ["relu", "sin", "abs", "exp", "cos"]
    assert program.block(0).has_var("new")


def test_a_control_variable_reorders_operators():
    graph = core.Graph(program_of(("sin", "a", "s"), ("cos", "a", "t"), ("exp", "a", "u")))
    link(named(graph, "cos"), graph.create_control_dep_var(), named(graph, "sin"))
    graph.verify()
    assert op_types(graph.to_program()) == ["cos", "sin", "exp"]


def test_nodes_own_their_descs_and_the_newest_is_believed():
    program = program_of(("relu", "a", "a"))
    graph = core.Graph(program)
    named(graph, "a").var().set_shape([7])
    named(graph, "relu").op().set_type("tanh")
    assert list(graph.retrieve_node(1).var().shape()) == list(program.block(0).var("a").shape()) == [2]
    assert op_types(program) == op_types(graph.origin_program_desc()) == ["relu"]
    back = graph.to_program()
    assert (op_types(back), list(back.block(0).var("a").shape())) == (["tanh"], [7])


def test_a_variable_that_only_a_sub_block_uses_stays_declared_outside():
    source = Program()
    source.sub_block().op("relu", X=source.var("outer", [3]))
    graph = core.Graph(core.ProgramDesc(source.program_bytes()))
    core.graph_safe_remove_nodes(graph, {named(graph, "outer")})
    program = graph.to_program()
    assert [program.block(index).has_var("outer") for index in (0, 1)] == [True, False]


def test_an_attribute_that_names_a_variable_is_an_input():
    program = program_of(("relu", "a", "size"), ("reshape2", "x", "y"))
    program.block(0).op(1).set_var_attr("A", program.block(0).var("size"))
    graph = core.Graph(program)
    assert [node.name() for node in named(graph, "reshape2").inputs] == ["size", "x"]


def test_an_output_listed_twice_is_refused():
    source = Program()
    source.op("split", out={"Out": [Var("a"), Var("a")]})
    with pytest.raises(ValueError, match=r"split \(block 0, op 0\): 'a' is among its outputs twice"):
        core.Graph(core.ProgramDesc(source.program_bytes()))


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (1, 0), (0, 2)])
def test_a_range_outside_the_block_is_refused(start, end):
    with pytest.raises(ValueError, match=f"within 0 to 1, but are {start} to {end}"):
        core.Graph(program_of(("relu", "a", "b")), start, end)


def second_weight(graph):
    desc = core.VarDesc("a")
    desc.set_shape([3])
    desc.set_persistable(True)
    graph.create_var_node(desc)


FAULTS = {
    "variable 'b'.* outputs operator 'tanh'.*does not have it among its inputs": lambda graph: named(
        graph, "tanh"
    ).clear_inputs(),
    "operator 'tanh'.* inputs variable 'b'.*does not have it among its outputs": lambda graph: named(
        graph, "b"
    ).clear_outputs(),
    "variable 'b'.*operator 'tanh'.*has been removed": lambda graph: graph.remove_node(named(graph, "tanh")),
    "operator 'relu'.*operator 'exp'.*is not a variable": lambda graph: link(
        named(graph, "relu"), named(graph, "exp")
    ),
    "cycle of length 3: operator 'relu'.* -> operator 'tanh'.* -> operator 'exp'": lambda graph: link(
        named(graph, "d"), named(graph, "relu")
    ),
    "'exp'.* is linked to 'a', which is not among the inputs": lambda graph: link(
        named(graph, "a"), named(graph, "exp")
    ),
    "'exp'.* has 'd' among the outputs of its desc, but is not linked": lambda graph: (
        core.graph_safe_remove_nodes(graph, {named(graph, "d")})
    ),
    r"must agree, but variable 'a'.*\[3\].* and variable 'a'.*\[2\]": second_weight,
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_verifier_names_the_fault(message):
    graph = chain()
    graph.verify()
    FAULTS[message](graph)
    with pytest.raises(ValueError, match=message):
        graph.verify()


def test_a_graph_with_a_cycle_has_no_program():
    graph = chain()
    link(named(graph, "b"), named(graph, "relu"))
    with pytest.raises(ValueError, match="cycle of length 1"):
        graph.to_program()


def test_handles_keep_their_graph_alive():
    source = Program()
    source.sub_block().op("relu", X=source.var("outer", [3]))
    sub_graph = core.Graph(core.ProgramDesc(source.program_bytes())).get_sub_graph(1)
    node, desc = named(chain(), "tanh"), named(chain(), "exp").op()
    gc.collect()
    assert [op.name() for op in core.topology_sort(sub_graph)] == ["relu"]
    assert (node.inputs[0].inputs[0].name(), desc.type()) == ("relu", "exp")


def test_a_removed_node_and_its_desc_raise():
    graph = chain()
    tanh, b = named(graph, "tanh"), named(graph, "b")
    desc, nodes = tanh.op(), graph.nodes()
    graph.remove_node(tanh)
    for use in (
        tanh.name,
        tanh.op,
        desc.type,
        lambda: b.append_output(tanh),
        lambda: graph.remove_node(tanh),
    ):
        with pytest.raises(RuntimeError, match="has been removed"):
            use()
    assert nodes - graph.nodes() == {tanh}
    assert b.outputs == [tanh]
    assert [op.name() for op in core.topology_sort(graph)] == ["relu", "exp"]
    b.remove_output(tanh)
    assert b.outputs == []


def test_released_nodes_can_still_be_read():
    graph = chain()
    released = graph.release_nodes()
    assert (graph.nodes(), core.graph_num(graph)) == (set(), 0)
    assert [node.name() for node in released] == ["relu", "a", "b", "tanh", "c", "exp", "d"]
    assert released[0].op().type() == "relu"


def test_nodes_of_another_graph_are_refused():
    graph, stranger = chain(), named(chain(), "b")
    with pytest.raises(ValueError, match="different graphs"):
        named(graph, "exp").append_input(stranger)
    for use in (
        lambda: graph.remove_node(stranger),
        lambda: core.graph_safe_remove_nodes(graph, [named(graph, "a"), stranger]),
        lambda: graph.resolve_hazard({"b": [named(graph, "b"), stranger]}),
        lambda: graph.set("marks", {stranger}),
    ):
        with pytest.raises(RuntimeError, match="of another graph"):
            use()
    assert len(graph.nodes()) == 7


def test_a_sub_graph_refuses_what_needs_the_main_graph():
    graph = chain()
    first = graph.get_sub_graph(0)
    assert first.nodes() == graph.nodes()
    for use in (first.clone, first.to_program, first.sub_graph_size, lambda: first.get_sub_graph(0)):
        with pytest.raises(ValueError, match="needs the main graph"):
            use()
    with pytest.raises(ValueError, match="no sub-graph 1: the graph has 1"):
        graph.get_sub_graph(1)


def test_a_float_attribute_keeps_its_precision():
    graph = chain()
    graph.set("rate", 0.1)
    assert (graph.get_double("rate"), graph.get_float("rate")) == (0.1, float(np.float32(0.1)))
    with pytest.raises(ValueError, match="'rate' was read as an integer, but is a float"):
        graph.get_int("rate")


@pytest.mark.parametrize(
    ("arguments", "controls"),
    [
        pytest.param(lambda i: (f"v{i}", f"v{i + 1}"), 1, id="chain"),
        pytest.param(lambda i: ("v0", f"v{i + 1}"), LARGE, id="readers"),
        pytest.param(lambda i: ("v0", "v0"), LARGE, id="writers"),
    ],
)
def test_a_hundred_thousand_operators(arguments, controls):
    program = program_of(*(("relu", *arguments(i)) for i in range(LARGE)), ("exp", "x", "v0"))
    graph = core.Graph(program)
    graph.resolve_hazard()
    graph.verify()
    ops = core.topology_sort(graph)
    assert [op.id() for op in ops] == sorted(op.id() for op in ops)
    assert sum(node.is_ctrl_var() for node in graph.nodes()) == controls
    assert core.graph_num(graph) == 1
    assert graph.to_program().block(0).op_size() == len(ops) == LARGE + 1
    with pytest.raises(MemoryError, match="at most 10000 in a block, but block 0 has 100001"):
        program.get_op_deps()
    for op in reversed(ops):
        core.graph_safe_remove_nodes(graph, {op})
    assert core.graph_num(graph) == len(graph.nodes())


def test_a_long_chain_that_was_made_backwards():
    graph = core.Graph(core.ProgramDesc())
    path = [graph.create_empty_node("n", kind) for kind in [core.Node.Operation, core.Node.Variable] * LARGE]
    link(*reversed(path))
    assert core.topology_sort(graph) == path[-2::-2]
    link(path[0], path[-1])
    assert core.has_circle(graph)


def test_the_manuals_example(monkeypatch):
    monkeypatch.chdir(ROOT)
    example = {}
    exec((ROOT / "docs" / "graph.md").read_text("utf-8").split("```")[1].removeprefix("python"), example)
    weights = (DIGITS / "inference.pdiparams").read_bytes()
    (logits,) = sampan.load_bytes(example["edited"].serialize_to_string(), weights).run({"image": IMAGES})
    assert logits.min() < 0
    assert_probabilities(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))
