"""The pass registry, users' own passes and rewrites, and what a failure leaves behind."""

import re
from itertools import count, pairwise

import numpy as np
import pytest

from optimizing import checked, noise, ops_of, optimized, types_of
from programs import Program
from sampan import core, passes
from sampan.passes import Declined, op, var, weight
from samples import run_python
from tools.environments import ROOT

NUMBERS = count()
SWISH = op("elementwise_mul", X=var("x"), Y=op("sigmoid", X=var("x"))).commutes()
RELU = op("relu", X=var("x"))


def as_pass(function, **options):
    name = f"test_{next(NUMBERS)}_pass"
    passes.register(name, **options)(function)
    return name


def as_rewrite(pattern, rule, **options):
    name = f"test_{next(NUMBERS)}_pass"
    passes.rewrite(name, pattern, **options)(rule)
    return name


def node_named(graph, name):
    return next(node for node in graph.nodes() if node.name() == name)


def state_of(graph):
    def describe(node):
        desc = node.op() if node.is_op() else node.var()
        edges = [[other.id() for other in side] for side in (node.inputs, node.outputs)]
        return node.name(), desc and desc.serialize_to_string(), edges

    return {node.id(): describe(node) for node in graph.nodes()}


@pytest.fixture
def p():
    return Program()


@pytest.fixture
def x(p):
    return p.feed("x", [2, 3])


@pytest.fixture
def desc(p, x):
    y = p.op("elementwise_mul", X=x, Y=p.op("exp", X=p.weight("w", noise(3))))
    p.fetch(p.op("tanh", X=p.op("relu", X=y, out={"Out": p.var("y")}), op_role=1))
    return core.ProgramDesc(p.program_bytes())


@pytest.fixture
def scope():
    scope = core.Scope()
    scope.var("w").get_tensor().set(noise(3), core.CPUPlace())
    return scope


def test_the_guide_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "passes.md").read_text("utf-8"), re.DOTALL)
    script = "\n".join(blocks) + "print('done')"
    assert len(blocks) >= 5
    finished = run_python("-c", script, cwd=ROOT)
    assert finished.stdout == "done\n", finished.stderr


def test_an_unknown_or_repeated_name_is_refused():
    with pytest.raises(ValueError, match=r"no pass named 'nothing'; the passes are .*conv_bn_fuse_pass"):
        core.get_pass("nothing")
    name = as_pass(print)
    with pytest.raises(RuntimeError, match="already"):
        passes.register(name)(print)
    passes.register(name, replace=True)(len)
    assert core.get_pass(name).description.startswith("Return the number")


def test_attributes_are_typed_required_and_set_once(desc):
    seen = []
    name = as_pass(lambda context: seen.append(dict(context.attrs)), attrs={"gain": float, "steps": 3})
    instance, graph = core.get_pass(name), core.Graph(desc)
    assert (instance.type(), instance.has("gain"), instance.has("steps")) == (name, False, True)
    with pytest.raises(ValueError, match=f"pass '{name}': the attribute 'gain', a float, is required"):
        instance.apply(graph)
    with pytest.raises(ValueError, match="'gain' must be a float, but it is a string"):
        instance.set("gain", "high")
    instance.set("gain", 2)
    with pytest.raises(RuntimeError, match="'gain' is set already"):
        instance.set("gain", 3.0)
    instance.set_not_owned("extra", desc)
    instance.apply(graph)
    assert seen == [{"gain": 2.0, "steps": 3, "extra": desc}]


def test_graph_attributes_are_required_and_typed(desc):
    instance, graph = core.get_pass(as_pass(lambda _: None, graph_attrs={"depth": int})), core.Graph(desc)
    with pytest.raises(ValueError, match="the graph must have the attribute 'depth'"):
        instance.apply(graph)
    graph.set("depth", "deep")
    with pytest.raises(ValueError, match="'depth' was read as an integer, but is a string"):
        instance.apply(graph)


def test_apply_pass_returns_the_attributes_and_fills_in_roles(desc):
    attrs = {"i": -3, "n": 2**63, "f": 0.1, "g": 0.1, "s": "text", "b": b"\xff", "l": ["a"], "t": True}
    name = as_pass(lambda context: context.attrs.update(i=context.attrs["i"] + 1))
    block = desc.block(0)
    left = core.apply_pass(desc, core.ProgramDesc(), [name, name], attrs, {"n": "size_t", "g": "float32"})
    assert left == attrs | {"i": -1, "g": float(np.float32(0.1))}
    assert [block.op(index).attr("op_role") for index in range(block.op_size())] == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("value", "kind"), [(2**31, "int"), (-1, "size_t"), ("1", "float"), ([1], "list[str]"), (1, "list")]
)
def test_apply_pass_checks_attribute_types(desc, value, kind):
    with pytest.raises(ValueError, match="attribute 'a' must be"):
        core.apply_pass(desc, None, "strip_callstack_pass", {"a": value}, {"a": kind})


def test_queued_startup_programs_are_appended(desc):
    addition, startup = Program(), core.ProgramDesc()
    addition.op("fill_constant", shape=[1], out={"Out": addition.var("step", persistable=True)})
    name = as_pass(lambda context: context.append_to_startup(core.ProgramDesc(addition.program_bytes())))
    core.apply_pass(desc, startup, name, {}, {})
    assert types_of(startup) == ["fill_constant"]
    assert startup.block(0).has_var("step")


def test_the_scope_comes_through_the_graph_and_untouched_nodes_stay(desc, scope):
    graph, folding = core.Graph(desc), core.get_pass("constant_folding_pass")
    relu = node_named(graph, "relu")
    with pytest.raises(ValueError, match="pass 'constant_folding_pass': it needs the weights"):
        folding.apply(graph)
    graph.set_not_owned("__param_scope__", scope)
    assert folding.apply(graph).changes == {"fold_constants": 1}
    (folded,) = set(scope.local_var_names()) - {"w"}
    np.testing.assert_allclose(np.array(scope.find_var(folded).get_tensor()), np.exp(noise(3)), 1e-6)
    assert relu in graph.nodes()


def raises(_graph):
    raise KeyError("on purpose")


def interrupted(_graph):
    raise KeyboardInterrupt


def link(*nodes):
    for source, target in pairwise(nodes):
        source.append_output(target)
        target.append_input(source)


def makes_a_cycle(graph):
    link(node_named(graph, "tanh"), graph.create_control_dep_var(), node_named(graph, "relu"))


def half_links(graph):
    node_named(graph, "relu").clear_inputs()


def removes_a_node(graph):
    graph.remove_node(node_named(graph, "y"))


def prunes_and_raises(graph):
    core.get_pass("prune_pass").apply(graph)
    graph.release_nodes()
    raises(graph)


FAILURES = [
    (raises, RuntimeError, "pass '{}': KeyError: 'on purpose'"),
    (prunes_and_raises, RuntimeError, "pass '{}': KeyError"),
    (interrupted, KeyboardInterrupt, "^$"),
    (makes_a_cycle, ValueError, "pass '{}': it left the graph broken: the graph has a cycle"),
    (half_links, ValueError, "pass '{}': it left the graph broken: .*does not have it among its inputs"),
    (removes_a_node, ValueError, "pass '{}': it left the graph broken: .*has been removed"),
]


@pytest.mark.parametrize(("fault", "error", "message"), FAILURES)
def test_a_failure_changes_nothing(desc, scope, fault, error, message):
    def run(context):
        context.set_weight("w", context.weight("w") * 2)
        context.graph.set("visited", True)
        node_named(context.graph, "relu").op()._set_attr("edited", 1)
        fault(context.graph)

    name, before, graph = as_pass(run), desc.serialize_to_string(), core.Graph(desc)
    with pytest.raises(error, match=message.format(name)):
        core.apply_pass(desc, None, ["constant_folding_pass", name], {"__param_scope__": scope}, {})
    assert desc.serialize_to_string() == before

    state, relu, instance = state_of(graph), node_named(graph, "relu").op(), core.get_pass(name)
    instance.set_not_owned("__param_scope__", scope)
    with pytest.raises(error, match=message.format(name)):
        instance.apply(graph)
    assert state_of(graph) == state
    assert not graph.has("visited")
    assert not relu.has_attr("edited")
    assert scope.local_var_names() == ["w"]
    np.testing.assert_array_equal(np.array(scope.find_var("w").get_tensor()), noise(3))


def test_a_graph_that_was_broken_is_not_blamed_on_the_pass(desc):
    graph = core.Graph(desc)
    half_links(graph)
    with pytest.raises(ValueError, match="the graph was broken before it"):
        core.get_pass("strip_callstack_pass").apply(graph)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda m: m.emit("relu", X=m["x"]), "still applies after 256 sweeps"),
        (lambda m: m.emit("relu", X=m.emit("relu", X=m["x"])), r"still applies after \d+ rewrites"),
        (lambda m: m.emit("exp", X=m.root.outputs[0]), "which it is to replace"),
        (lambda m: m.root, "a variable of the block is needed"),
        (lambda m: {m["x"]: m["x"]}, "is not an output of the root"),
        (lambda _: 3, "a rule must return a variable"),
        (lambda m: m["y"], "the pattern has nothing named 'y'"),
        (lambda m: m.value("x"), "is not a constant weight"),
        (lambda m: m.emit("exp", X=noise(1)), "has nowhere to go"),
    ],
)
def test_a_wrong_rule_is_named_and_changes_nothing(desc, rule, message):
    name, graph = as_rewrite(RELU, rule), core.Graph(desc)
    state = state_of(graph)
    with pytest.raises((ValueError, RuntimeError), match=f"pass '{name}': .*{message}"):
        core.get_pass(name).apply(graph)
    assert state_of(graph) == state


def test_what_a_pass_is_lent_ends_with_it(desc):
    kept = []
    core.apply_pass(desc, None, [as_rewrite(RELU, kept.append), as_pass(kept.append)], {}, {})
    match, context = kept
    for use in (lambda: match["x"], lambda: context.weight("w")):
        with pytest.raises(RuntimeError, match="only valid while"):
            use()
    assert node_named(context.graph, "relu").is_op()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: var("x"), "must end in an operator"),
        (lambda: op("relu", X=var("x")).named("x"), "names both an operator and a variable"),
        (lambda: op("sum", X=[var(str(i)) for i in range(40)]), "32 operators and variables at most"),
        (RELU.commutes, "two inputs are needed"),
    ],
)
def test_a_pattern_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        as_rewrite(make(), print)


def test_a_repeated_name_is_one_node_in_either_order(tmp_path, p, x):
    y = p.op("elementwise_mul", X=x, Y=p.op("sigmoid", X=x))
    y = p.op("elementwise_mul", X=p.op("sigmoid", X=y), Y=y)
    p.fetch(p.op("elementwise_mul", X=y, Y=p.op("sigmoid", X=x)))
    result = checked(tmp_path, p, as_rewrite(SWISH, lambda m: m.emit("swish", X=m["x"])))
    assert result.types == ["swish", "swish", "sigmoid", "elementwise_mul"]


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        (op("scale"), 3),
        (op("scale", X=var("x")), 2),
        (op("scale", X=var("x")).with_other_inputs(), 3),
        (op("scale", X=var("x"), ScaleTensor=weight("s")), 1),
        (op("scale", X=weight("x")), 0),
        (op("scale", scale=0.1), 1),
        (op("scale", scale=1, bias_after_scale=True), 2),
        (op("scale", scale=lambda value: value < 1), 1),
        (op("scale", missing=1), 0),
        (op("concat", X=[var("a"), var("b")]), 1),
        (op("concat", X=var("a")), 0),
        (op(X=op("layer_norm")).with_other_inputs(), 2),
        (op(X=op("layer_norm").output("Mean")), 1),
    ],
)
def test_patterns(tmp_path, p, x, pattern, matches):
    y, mean = p.op("layer_norm", X=x, out=("Y", "Mean"))
    p.op("scale", X=mean)
    p.fetch(p.op("concat", X=[p.op("scale", X=y, scale=0.1), p.op("scale", X=y, ScaleTensor=noise(1))]))
    assert (
        optimized(tmp_path, p, as_rewrite(pattern, lambda _: Declined("seen"))).reasons == ["seen"] * matches
    )


def test_a_matched_operator_stays_if_the_replacement_uses_it(tmp_path, p, x):
    inner = p.op("relu", X=x)
    p.fetch(p.op("exp", X=p.op("relu", X=inner)), inner)
    name = as_rewrite(op("relu", X=RELU.named("inner")), lambda m: m["inner"].outputs[0])
    assert checked(tmp_path, p, name).types == ["relu", "exp"]


def test_several_outputs_are_replaced_and_new_types_inferred(tmp_path, p, x):
    def split_transposed(match):
        halves = match.emit(
            "split", X=match.emit("transpose2", X=match["x"], axis=[1, 0]), num=2, axis=1, out=["Out"] * 2
        )
        return {
            old: match.emit("transpose2", X=new, axis=[1, 0])
            for old, new in zip(match.root.outputs, halves, strict=True)
        }

    p.fetch(*p.op("split", X=x, num=2, axis=0, out={"Out": [p.var(), p.var()]}))
    result = checked(tmp_path, p, as_rewrite(op("split", X=var("x"), axis=0), split_transposed))
    first = ops_of(result.desc)[0]
    assert result.desc.block(0).var(first.output("Out")[0]).shape() == [3, 2]


def test_rules_reach_sub_blocks_but_add_no_weights_there(tmp_path, p, x):
    body = p.sub_block()
    body.op("relu", X=body.op("elementwise_mul", X=x, Y=body.op("sigmoid", X=x)), out={"Out": x})
    p.fetch(p.op("conditional_block", Input=x, sub_block=body, out={"Out": x}))
    swish = as_rewrite(SWISH, lambda m: m.emit("swish", X=m["x"]))
    maximum = as_rewrite(RELU, lambda m: m.emit("elementwise_max", X=m["x"], Y=np.zeros(1, "float32")))
    result = optimized(tmp_path, p, swish, maximum)
    assert types_of(result.desc, 1) == ["swish", "relu"]
    assert result.reasons == ["only the operators of block 0 can be given new weights"]


def test_control_variables_go_with_their_operators(p, x):
    y = p.op("assign", X=x)
    p.fetch(p.op("exp", X=y), p.op("relu", X=x))
    graph = core.Graph(core.ProgramDesc(p.program_bytes()))
    link(node_named(graph, "assign"), graph.create_control_dep_var(), node_named(graph, "relu"))
    core.get_pass("identity_op_clean_pass").apply(graph)
    assert not any(node.is_ctrl_var() or node.name() == "assign" for node in graph.nodes())
