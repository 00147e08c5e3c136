"""The `sampan` command."""

import json
import re

import numpy as np
import pytest

import sampan
from programs import Program
from sampan.cli import main
from samples import DIGITS, IMAGES, assert_probabilities, difference_and_sum, doubler, floats, run_python

SAMPLE = DIGITS / "sample.npy"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    difference_and_sum().save(tmp_path, "pair")
    doubler([-1, 3, -1, -1]).save(tmp_path, "images")
    np.save("five.npy", floats(5))
    np.save("one.npy", floats(1))
    np.save("k=5.npy", floats(5))
    np.savez("both.npz", a=floats(1), b=floats(5))
    np.save("pickled.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "cut.npy").write_bytes(SAMPLE.read_bytes()[:-9])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "both.npz").read_bytes()[:-9])
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff\xe0")


@pytest.fixture
def command(capsys):
    def succeed(*arguments):
        status = main(list(map(str, arguments)))
        captured = capsys.readouterr()
        assert (status, captured.err) == (0, "")
        return captured.out

    return succeed


def row(output, label):
    """The cells after `label` in the last row of a table that starts with it."""
    rows = [re.split(r"\s{2,}", line.strip()) for line in output.splitlines()]
    return [cells[1:] for cells in rows if cells[0] == label][-1]


def test_run_prints_the_top_classes(command):
    output = command("run", DIGITS, SAMPLE)
    assert "float32[4,10]" in output
    assert re.findall(r"row \d: class (\d)", output) == ["2", "0", "7", "5"]


@pytest.mark.parametrize(
    "inputs",
    [
        ["five.npy", "one.npy"],
        ["a=one.npy", "b=five.npy"],
        ["one.npy", "b=five.npy"],
        ["k=5.npy", "--threads", "1", "one.npy"],
        ["--no-optimize", "both.npz"],
    ],
)
def test_run_takes_inputs_in_order_or_by_name(command, inputs):
    assert command("run", "pair", *inputs) == "minus float32[1]: 4\nadded float32[1]: 6\n"


def test_run_saves_the_outputs(command):
    command("run", DIGITS, SAMPLE, "--output", "out.npz")
    with np.load("out.npz") as saved:
        assert_probabilities(saved[sampan.load(DIGITS).outputs[0].name])


def test_run_saves_an_output_of_any_name(command, tmp_path):
    program = Program()
    program.fetch(program.feed("file", [1]))
    command("run", program.save(tmp_path), "five.npy", "-o", "out.npz")
    with np.load("out.npz") as saved:
        assert dict(saved) == {"file": 5}


@pytest.mark.parametrize(
    ("options", "shape"),
    [([], "[1,3,320,320]"), (["--shape", "x=2,3,4,5"], "[2,3,4,5]"), (["--shape", "0,3,1,1"], "[0,3,1,1]")],
)
def test_run_makes_up_the_same_inputs_each_time_and_says_so(command, options, shape):
    output = command("run", "images", *options)
    assert output.startswith("Using random inputs")
    assert f"twice float32{shape}" in output
    assert command("run", "images", *options) == output


@pytest.mark.parametrize(
    ("name", "file_format"), [("inference.pdmodel", "ProgramDesc"), ("inference.json", "PIR")]
)
def test_inspect_describes_a_model(command, name, file_format):
    output = command("inspect", DIGITS / name)
    assert row(output, "format") == [file_format]
    assert row(output, "input") == ["image float32[-1,1,8,8]"]
    # Three convolutions, their batch norms, and a linear layer.
    weights = 16 * 9 + 16 * 9 + 24 * 16
    assert row(output, "parameters")[0].startswith(f"{weights + 4 * (16 + 16 + 24) + 384 * 10 + 10:,} ")
    assert row(output, "softmax") == ["1"]
    flops = 2 * (64 * weights + 384 * 10)
    assert row(output, "work") == [f"{flops / 1e3:.1f} kFLOP"]
    assert row(command("inspect", DIGITS / name, "--shape", "100,1,8,8"), "work") == [
        f"{flops / 1e4:.1f} MFLOP"
    ]


def test_inspect_lists_operators_with_their_variables(command, tmp_path):
    program = Program()
    program.fetch(program.op("relu", X=program.feed("x", [-1, 3]), out={"Out": program.var("y", [-1, 3])}))
    lines = [line.strip() for line in command("inspect", program.save(tmp_path), "--ops").splitlines()]
    start = lines.index("1  relu")
    assert lines[start + 1 : start + 4] == ["in X: x float32[-1,3]", "out Out: y float32[-1,3]", "2  fetch"]
    assert "%" in command("inspect", DIGITS / "inference.json", "--ops")


def test_inspect_lists_everything_unsupported(command, tmp_path):
    program = Program()
    program.fetch(program.op("levitate", X=program.op("teleport", X=program.feed("x", [1]))))
    lines = command("inspect", program.save(tmp_path)).splitlines()
    unsupported = " ".join(line for line in lines if line.startswith("unsupported"))
    assert "levitate" in unsupported
    assert "teleport" in unsupported


def test_bench_reports_latency_and_memory(command):
    output = command("bench", DIGITS, "--threads", 1, "--runs", 3)
    assert row(output, "threads") == ["1"]
    assert re.fullmatch(r"[\d.]+ ms over 3 runs", *row(output, "median"))
    assert all(row(output, label) for label in ("load", "first run", "spread", "memory added"))


def test_bench_profiles_and_traces_every_step(command, tmp_path):
    steps = sampan.load(DIGITS).profile({"image": IMAGES})
    output = command("bench", DIGITS, SAMPLE, "--runs", 3, "--profile", "--trace", "trace.json")
    assert [row(output, str(index))[0] for index in range(len(steps))] == [step.kernel for step in steps]
    assert row(output, "total")[0:3:2] == [str(len(steps)), "100.0%"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [(event["name"], event["args"]["source"]) for event in events] == [
        (step.kernel, step.source) for step in steps
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent", "absent"),
        ("inspect photo.jpg", "photo.jpg"),
        ("run pair absent.npy", "absent.npy: No such file"),
        ("run pair photo.jpg", "photo.jpg is not a .npy or .npz file"),
        ("run pair pickled.npy", "cannot read pickled.npy"),
        ("run pair cut.npy", "cannot read cut.npy"),
        ("run pair cut.npz", "cannot read cut.npz"),
        ("run pair five.npy", "'a'"),
        ("run pair both.npz one.npy", "3 arrays were given"),
        ("run pair both.npz a=one.npy", "'a' is given twice"),
        ("run pair a=both.npz", "names its own arrays"),
        ("run pair both.npz --output absent/out.npz", "absent/out.npz"),
        ("run pair both.npz --shape a=1", "cannot be given with input files"),
        ("run images one.npy", "'x'"),
        ("bench pair --shape 3", "--shape must name one of the inputs ['b', 'a']"),
        ("bench images --shape 100000,3,100000,100000", "allocate"),
    ],
)
def test_an_error_is_one_line(capsys, arguments, message):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("sampan: error: ")
    assert message in line


@pytest.mark.parametrize(
    "arguments", ["", "fly", "run", "run pair --fast", "run pair --shape a=1x3", "bench pair --runs 0"]
)
def test_a_usage_error_is_one_line(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert "--help" in line


def test_runs_as_a_module():
    assert run_python("-m", "sampan", "--version").stdout == f"sampan {sampan.__version__}\n"
    assert run_python("-m", "sampan", "run", "absent").returncode == 1
