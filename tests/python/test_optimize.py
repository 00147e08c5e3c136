"""`sampan optimize`, and its results on real models, in Sampan and in Paddle."""

import numpy as np
import pytest

import sampan
from model_cases import CASES, program_file
from model_oracle import distance, load_recording, run_on_paddle
from probes import copy_with_probes
from sampan import core, passes
from sampan.cli import main
from samples import DIGITS
from test_corpus import GATE, assert_passes_gate
from tools import corpus

SAMPLE = {"image": np.load(DIGITS / "sample.npy")}
PLUGIN = """
from sampan.passes import Declined, op, rewrite, var

@rewrite("relu_as_clip_pass", op("relu", X=var("x")), op("softmax"))
def relu_as_clip(match):
    if match.root.name() == "softmax":
        return Declined("it is no relu")
    return match.emit("clip", X=match["x"], min=0.0, max=1e30)
"""


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    def run(*arguments, status=0):
        assert main(["optimize", *map(str, arguments)]) == status
        captured = capsys.readouterr()
        return [" ".join(line.split()) for line in (captured.err if status else captured.out).splitlines()]

    monkeypatch.chdir(tmp_path)
    return run


def assert_reads_digits(path):
    np.testing.assert_allclose(sampan.load(path).run(SAMPLE)[0], np.load(DIGITS / "expected.npy"), atol=1e-5)


@pytest.mark.parametrize("out", ["small.pdmodel", "small.json", "folder"])
@pytest.mark.parametrize("source", ["inference.pdmodel", "inference.json"])
def test_the_command_folds_and_reports(command, source, out):
    lines = command(DIGITS / source, out)
    assert "batch_norm 3 0" in lines
    assert lines[-1].startswith(f"wrote {out}")
    assert_reads_digits(out)


def test_the_command_prunes_and_fixes_shapes(command):
    desc = core.ProgramDesc((DIGITS / "inference.pdmodel").read_bytes())
    ops = [desc.block(0).op(index) for index in range(desc.block(0).op_size())]
    first, *_, last = (op.output("Out")[0] for op in ops if op.type() == "relu")
    channels = desc.block(0).var(first).shape()[1]
    command(
        DIGITS / "inference.pdmodel",
        "part.pdmodel",
        "--inputs",
        first,
        "--outputs",
        last,
        "--shape",
        f"5,{channels},8,8",
    )
    model = sampan.load("part.pdmodel")
    assert [(spec.name, spec.shape[0]) for spec in model.inputs + model.outputs] == [(first, 5), (last, 5)]


def test_the_command_runs_and_lists_a_plugin(command, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    arguments = ["--plugin", "plugin.py", "--passes", "default,relu_as_clip_pass", "--explain"]
    lines = command(DIGITS / "inference.json", "clipped.json", *arguments)
    assert {"relu_as_clip_pass 3 1", "clip 0 3", "batch_norm 3 0"} <= set(lines)
    assert any(line.endswith("it is no relu") for line in lines)
    assert_reads_digits("clipped.json")
    assert [line.split()[0] for line in command("--list") if " default " in line] == passes.default_passes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--passes", "nothing"], "there is no pass named 'nothing'"),
        (["--outputs", "nothing"], "the fetch 'nothing' is not a variable"),
        (["--shape", "1,5,8,8"], "pass 'fix_input_shapes_pass': conv2d"),
        (["--plugin", "nothing.py"], "nothing.py: No such file"),
    ],
)
def test_the_command_writes_nothing_after_an_error(command, tmp_path, arguments, message):
    (line,) = command(DIGITS / "inference.pdmodel", "out.pdmodel", *arguments, status=1)
    assert message in line
    assert not list(tmp_path.iterdir())


# Of every generation: real and generated weights, transposed convolutions, attention and computed shapes.
MODELS = [
    "shufflenetv2-fluid",
    "ppocrv2-cls",
    "ppocrv3-det",
    "ppocrv4-mobile-rec",
    "pphumanseg-v2-lite",
    "pplcnet-textline-ori-pir",
    "ppocrv5-mobile-det",
    "ppocrv5-mobile-rec",
]


@pytest.mark.corpus
@pytest.mark.parametrize("engine", ["sampan", pytest.param("paddle", marks=pytest.mark.paddle)])
@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_optimized_models_pass_the_gate(tmp_path, name, fixed, engine):
    source = copy_with_probes(program_file(name), tmp_path)
    inputs = CASES[name][: 1 if fixed else 2]
    expected = load_recording(name, inputs)
    shapes = {"": inputs[0].array().shape} if fixed else None
    saved, reports = passes.optimize(source, tmp_path / f"optimized{source.suffix}", shapes=shapes)
    assert any("fold_batch_norm" in report.changes for report in reports)
    if engine == "sampan":
        assert_passes_gate(sampan.load(saved), inputs, expected)
        return
    for outputs, records in zip(run_on_paddle(saved, inputs), expected, strict=True):
        assert max(map(distance, outputs, records)) <= GATE


@pytest.mark.corpus
def test_every_corpus_program_survives_the_passes_that_need_no_weights():
    names = [
        "delete_dropout_op_pass",
        "identity_op_clean_pass",
        "common_subexpression_elimination_pass",
        "dead_code_elimination_pass",
    ]
    files = [file for file in map(corpus.bare_program, corpus.names()) if file.suffix != ".json"]
    for file in files:
        desc = core.ProgramDesc(file.read_bytes())
        feeds, fetches = desc.get_feed_target_names(), desc.get_fetch_target_names()
        core.apply_pass(desc, None, names, {}, {})
        pruned = passes.prune(desc, feeds, fetches)
        assert (pruned.get_feed_target_names(), pruned.get_fetch_target_names()) == (feeds, fetches), file
