"""`sampan draw` and `Graph.to_dot`, read back through Graphviz."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from programs import Program
from sampan import core
from sampan.cli import main
from samples import DIGITS
from tools import corpus

SVG = "{http://www.w3.org/2000/svg}"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def graph_of(program):
    return core.Graph(core.ProgramDesc(program.program_bytes()))


def render(graph, file_format):
    done = subprocess.run(["dot", f"-T{file_format}"], input=graph.to_dot().encode(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def texts(svg, kind):
    """The lines of each node, edge or cluster."""
    groups = [group for group in ElementTree.fromstring(svg).iter(f"{SVG}g") if group.get("class") == kind]
    return [[text.text.strip() for text in group.iter(f"{SVG}text")] for group in groups]


def layer():
    program = Program()
    x = program.feed("x", [-1, 3, 8, 8])
    convolved, biased = program.var("convolved", [-1, 4, 4, 4]), program.var("biased", [-1, 4, 4, 4])
    weight = np.ones((4, 3, 1, 1), "float32")
    program.op("conv2d", Input=x, Filter=weight, strides=[2, 2], groups=1, out={"Output": convolved})
    bias = program.op("reshape2", X=np.ones(4, "float32"), out={"Out": program.var("bias", [1, 4, 1, 1])})
    program.op("elementwise_add", X=convolved, Y=bias, axis=-1, out={"Out": biased})
    program.fetch(program.op("arg_max", X=biased, axis=1, out={"Out": program.var("y", [-1, 4, 4], "int64")}))
    return program


@needs_graphviz
def test_a_layer_is_one_card_with_its_weights_and_attributes():
    svg = render(graph_of(layer()), "svg")
    assert sorted(texts(svg, "node")) == [
        ["arg_max", "axis 1"],
        ["conv2d", "Filter [4,3,1,1] · strides 2,2", "elementwise_add", "Y [1,4,1,1] (reshape2)"],
        ["feed", "x"],
        ["fetch", "y"],
    ]
    assert sorted(texts(svg, "edge")) == [["[?,3,8,8]"], ["[?,4,4,4]"], ["int64[?,4,4]"]]


@needs_graphviz
def test_a_sub_block_is_a_cluster():
    program = Program()
    x, body = program.feed("x", [2]), program.sub_block()
    body.op("relu", X=x, out={"Out": x})
    program.fetch(program.op("while", X=x, sub_block=body, out={"Out": x}))
    drawing = json.loads(render(graph_of(program), "dot_json"))
    cluster, objects = drawing["objects"][0], drawing["objects"]
    assert [objects[index]["name"] for index in cluster["nodes"]] == ["block1", "b1n0", "b1n1", "b1n2"]
    (dashed,) = (edge for edge in drawing["edges"] if edge.get("style") == "dashed")
    assert "while" in objects[dashed["tail"]]["label"]
    assert objects[dashed["head"]]["name"] == "block1"


@needs_graphviz
@pytest.mark.parametrize(
    "name", ['"]; a -> b [x="', "<b>{a|b}</b>", "&amp; &x; &#1;", "\\N\\G\\", "<script/>名字"]
)
def test_names_stay_text(name):
    program = Program()
    program.fetch(program.op(name, X=program.feed(name, [1]), mode=name, **{name: np.ones(2, "float32")}))
    svg = render(graph_of(program), "svg")
    assert ["feed", name] in texts(svg, "node")
    assert any(" · ".join(lines) == f"{name} · {name} [2] · {name}" for lines in texts(svg, "node"))
    assert len(texts(svg, "node")) == 3


@needs_graphviz
def test_a_long_name_or_a_control_character_does_not_upset_graphviz():
    program = Program()
    program.fetch(program.feed("a\x01\nb" + "字" * 20_000, [1]))
    assert ["feed", "a??b" + "字" * 30 + "…"] in texts(render(graph_of(program), "svg"), "node")


def test_marked_nodes_are_red():
    graph, red = graph_of(layer()), "#e5202e"
    assert red not in graph.to_dot()
    graph.set("__graphviz__marked_node__", {node for node in graph.nodes() if node.name() in ("conv2d", "y")})
    conv2d, y = (line for line in graph.to_dot().splitlines() if red in line)
    assert "conv2d" in conv2d
    assert 'tooltip="y"' in y


@pytest.mark.corpus
def test_every_operator_of_every_corpus_program_is_named():
    for name in corpus.names():
        graph = core.Graph(core.ProgramDesc(corpus.bare_program(name).read_bytes()))
        blocks, drawing = map(graph.get_sub_graph, range(graph.sub_graph_size())), graph.to_dot()
        types = {op.name() for block in blocks for op in core.topology_sort(block)}
        assert {op_type for op_type in types if op_type not in drawing} <= {"fill_constant"}, name


@needs_graphviz
@pytest.mark.parametrize("file", ["inference.pdmodel", "inference.json"])
def test_the_command_renders(file, tmp_path):
    assert main(["draw", str(DIGITS / file), str(tmp_path / "digits.svg")]) == 0
    lines = [line for node in texts((tmp_path / "digits.svg").read_bytes(), "node") for line in node]
    assert (lines.count("conv2d"), lines.count("batch_norm"), lines.count("image")) == (2, 3, 1)


def test_without_graphviz_the_command_writes_only_dot(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["draw", str(DIGITS), str(tmp_path / "digits.svg")]) == 1
    assert "install graphviz, or write a .dot file" in capsys.readouterr().err
    assert main(["draw", str(DIGITS), str(tmp_path / "digits.txt")]) == 1
    assert "must end in .dot, .svg" in capsys.readouterr().err
    assert main(["draw", str(DIGITS), str(tmp_path / "digits.dot")]) == 0
    assert [file.name for file in tmp_path.iterdir()] == ["digits.dot"]
    assert (tmp_path / "digits.dot").read_text("utf-8").startswith("digraph")
