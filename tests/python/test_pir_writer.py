"""Programs of either format, written as PIR, compute what Paddle computed from the originals."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sampan
from model_cases import CASES, program_file
from model_oracle import distance, load_recording, run_on_paddle
from operators import FORWARD_FAMILIES, table
from operators.checks import assert_same_results, rows_of
from operators.recordings import unpacked
from operators.rows import PDMODEL, STATIC, N, Row, fed, feed, op, raw, weight
from programs import DTYPE_CODES, TENSOR_ARRAY, Program
from sampan import _native
from test_control_flow import counted_loop
from test_corpus import GATE
from tools import corpus

RUN_ROWS = Path(__file__).with_name("run_pir_rows.py")


def as_pir(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return _native.save_model(*_native.read_model(source), folder / "inference.json")


def operations(path):
    return json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]["ops"]


def run_on_paddle3(python, jobs):
    """`jobs` has, by program file, the feeds of each run. Returns the results likewise."""
    for path, runs in jobs.items():
        for run, feeds in enumerate(runs):
            np.savez(path.with_name(f"feeds-{run}.npz"), **feeds)
    process = subprocess.run([python, RUN_ROWS, *jobs], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-4000:]
    return {
        path: [list(np.load(path.with_name(f"results-{run}.npz")).values()) for run in range(len(runs))]
        for path, runs in jobs.items()
    }


@pytest.mark.parametrize(("family", "row", "file_format"), rows_of(FORWARD_FAMILIES))
def test_a_row_as_pir(family, row, file_format, tmp_path):
    recording = unpacked(family)
    if file_format == PDMODEL and PDMODEL in row.stays_in:
        with pytest.raises(NotImplementedError, match="cannot be written as PIR"):
            as_pir(recording.program(row, file_format, STATIC), tmp_path)
        return
    for variant in row.variants():
        path = as_pir(recording.program(row, file_format, variant), tmp_path / variant.name)
        model = sampan.load(path, optimize=False)
        for run, expected in zip(variant.runs, recording.results(row, file_format, variant), strict=True):
            assert_same_results(model.run(row.feeds(variant, run)), expected, f"{variant.name}, run {run}")


@pytest.mark.paddle
def test_all_rows_as_pir_in_paddle(paddle_python, tmp_path):
    jobs, expected = {}, {}
    for family in FORWARD_FAMILIES:
        for row in table(family).ROWS:
            for file_format in row.formats:
                if (
                    row.needs_accelerator
                    or row.needs_paddle2
                    or (file_format == PDMODEL and PDMODEL in row.stays_in)
                ):
                    continue
                variant = row.variants()[-1]
                source = unpacked(family).program(row, file_format, variant)
                path = as_pir(source, tmp_path / family / row.name / file_format)
                jobs[path] = [row.feeds(variant, run) for run in variant.runs]
                expected[path] = unpacked(family).results(row, file_format, variant)
    for path, runs in run_on_paddle3(paddle_python[3], jobs).items():
        for results, wanted in zip(runs, expected[path], strict=True):
            assert_same_results(results, wanted, str(path))


@pytest.mark.parametrize("number", [1e30, 1e-5, 2.0, 1 / 3, -0.0])
def test_a_float_is_valid_json_and_keeps_its_value(number, tmp_path):
    program = Program()
    program.fetch(program.op("leaky_relu", X=program.feed("x", [1]), alpha=number))
    path = as_pir(program.save(tmp_path), tmp_path / "pir")
    assert [each["#"] for each in operations(path)] == ["1.data", "1.leaky_relu", "1.fetch"]
    assert sampan.load(path).run({"x": np.array([-1], "float32")})[0] == -np.float32(number)


def shared_statistics(p, x, *statistics):
    """Two inference batch norms that both write their statistics back."""
    slots = dict(zip(("Mean", "Variance", "Scale", "Bias"), statistics, strict=True))
    for _ in range(2):
        outputs = {"Y": p.var(), "MeanOut": slots["Mean"], "VarianceOut": slots["Variance"]}
        x = p.op("batch_norm", X=x, is_test=True, out=outputs, **slots)[0]
    return x


def overwritten(p, x):
    y = p.op("relu", X=x)
    first = p.op("scale", X=y, scale=2.0)
    p.op("reshape", X=y, shape=[-1], out={"Out": y})
    return first, y


def declared_as_vector(p, x):
    return p.op("reduce_sum", X=x, reduce_all=True, out={"Out": p.var(shape=[1])})


def loop_from_nothing(p, count, x):
    """As exporters start one: with a dummy of another rank and dtype, and an array that is only declared."""
    y = p.op("fill_constant", shape=[1], dtype=DTYPE_CODES["float64"], value=0.0)
    array = p.var(kind=TENSOR_ARRAY)

    def step(body):
        body.op("relu", X=x, out={"Out": y})
        body.op("write_to_array", X=y, I=body.op("lod_array_length", X=array), out={"Out": array})
        return [y, array]

    counted_loop(p, count, step)
    return y, p.op("tensor_array_to_tensor", X=array, axis=0, out=["Out", "OutIndex"])[0]


WIDE = feed(N, 19, span=(-8, 8))
# What no Paddle that is still to be had computes from the original, so that Sampan's result is the measure.
LEGACY_ROWS: list[Row] = [
    op("hard_swish", "hard_swish", X=WIDE, threshold=5.0, scale=4.0, offset=2.0),
    op("relu6", "relu6", X=WIDE, threshold=4.0),
    op("swish", "swish", X=WIDE, beta=1.5),
    op("mean_as_float64", "reduce_mean", X=WIDE, dim=[1], out_dtype=6),
    op("overhanging_ones", "elementwise_add", X=feed(N, 3, 4), Y=weight(4, 1), axis=2),
    op(
        "any_layout",
        "conv2d",
        out="Output",
        Input=feed(N, 2, 3, 3),
        Filter=weight(2, 2, 1, 1),
        data_format="AnyLayout",
    ),
    raw("declared_as_vector", declared_as_vector, WIDE),
    raw("loop_from_nothing", loop_from_nothing, fed([2], "int64"), WIDE),
    raw("overwritten", overwritten, WIDE),
    raw("shared_statistics", shared_statistics, feed(N, 3, 2, 2), *[weight(3, span=(0.5, 2))] * 4),
]


@pytest.mark.parametrize("engine", ["sampan", pytest.param("paddle", marks=pytest.mark.paddle)])
def test_legacy_behaviour_is_rewritten(engine, request, tmp_path):
    jobs, expected = {}, {}
    for row in LEGACY_ROWS:
        variant = row.variants()[-1]
        source = row.program(variant).save(tmp_path / row.name)
        path = as_pir(source, tmp_path / row.name / "pir")
        jobs[path] = [row.feeds(variant, run) for run in variant.runs]
        expected[path] = [sampan.load(source).run(feeds) for feeds in jobs[path]]
    if engine == "paddle":
        results = run_on_paddle3(request.getfixturevalue("paddle_python")[3], jobs)
    else:
        results = {path: [sampan.load(path).run(feeds) for feeds in runs] for path, runs in jobs.items()}
    for path, runs in results.items():
        for ours, wanted in zip(runs, expected[path], strict=True):
            assert_same_results(ours, wanted, str(path))


def test_every_cause_is_listed_and_nothing_is_written(tmp_path):
    p = Program()
    x, w = p.feed("x", [2, 3]), p.weight("w", np.ones((3, 3), "float32"))
    p.op("relu", X=w, out={"Out": w})
    p.op("relu", X=p.var("unwritten", [2]))
    p.fetch(p.op("matmul", X=p.op("strange", X=x), Y=w, head_number=3))
    with pytest.raises(NotImplementedError) as raised:
        as_pir(p.save(tmp_path), tmp_path / "pir")
    for cause in ("strange", "matmul with 'head_number' set", "weight 'w' is updated", "written 'unwritten'"):
        assert cause in str(raised.value)
    assert not list((tmp_path / "pir").iterdir())


def variable_names(path):
    listed = _native.list_operators(path)
    return {variable.name for operator in listed for variable in operator.inputs + operator.outputs}


def test_values_keep_their_names_in_a_saved_file(tmp_path):
    source = Path(__file__).parents[2] / "examples" / "digits" / "inference.json"
    assert "%" in "".join(variable_names(source))
    assert variable_names(as_pir(source, tmp_path)) == variable_names(source)


def test_a_name_that_looks_like_a_number_belongs_to_its_output(tmp_path):
    p = Program()
    y = p.op("relu", X=p.feed("x", [3]), out={"Out": p.var("%2")})
    p.op("scale", X=y, scale=2.0, out={"Out": y})
    p.fetch(y)
    model = sampan.load(as_pir(p.save(tmp_path), tmp_path / "pir"))
    assert [output.name for output in model.outputs] == ["%2"]
    assert model.run({"x": np.array([-1, 0, 2], "float32")})[0].tolist() == [0, 0, 4]


def untranslated(ops, names):
    """Each such operation without its numbers: its attributes, its result types, and those in its regions."""
    found = []
    for each in ops:
        if each["#"] in names:
            attributes = {
                a["N"]: a["AT"] for a in each["A"] if a["N"] not in ("struct_name", "stop_gradient")
            }
            found.append((each["#"], len(each["I"]), attributes, [result["TT"] for result in each["O"]]))
        for region in each.get("regions", []):
            found += untranslated(region["blocks"][0]["ops"], names)
    return found


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["pir-ifelse", "slanet-table-pir"])
def test_untranslated_operations_survive(name, tmp_path):
    names = {"1.invented_if", "1.invented_argmax"}
    source = Path(shutil.copytree(corpus.unpack(name).parent, tmp_path / "source"), "inference.json")
    source.write_text(re.sub(r'"1\.(if|argmax)"', r'"1.invented_\1"', source.read_text()))
    original = untranslated(operations(source), names)
    assert original
    assert untranslated(operations(as_pir(source, tmp_path)), names) == original


REAL_MODELS = [
    f"ppocrv{v}-{size}-{task}" for v in (4, 5) for size in ("mobile", "server") for task in ("det", "rec")
]


def assert_passes_gate(name, sources, results):
    for source, outputs, records in zip(sources, results, load_recording(name, sources), strict=True):
        assert distance(outputs[0], records[0]) <= GATE, source


@pytest.mark.corpus
@pytest.mark.parametrize(
    "name", ["ppocrv2-cls", "ppocrv4-mobile-rec", "ppocrv5-mobile-det", "shufflenetv2-fluid"]
)
def test_a_real_model_as_pir(name, tmp_path):
    model, sources = sampan.load(as_pir(program_file(name), tmp_path)), CASES[name][:2]
    assert_passes_gate(name, sources, [model.run({model.inputs[0].name: x.array()}) for x in sources])


@pytest.mark.paddle
@pytest.mark.corpus
@pytest.mark.parametrize("name", [*REAL_MODELS, "ppocrv2-cls", "shufflenetv2-fluid"])
def test_a_real_model_as_pir_in_paddles_predictor(name, tmp_path):
    sources = CASES[name][:2]
    assert_passes_gate(name, sources, run_on_paddle(as_pir(program_file(name), tmp_path), sources))
