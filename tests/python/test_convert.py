"""Programs come back byte for byte, and PIR models become ProgramDescs that compute the same elsewhere."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sampan
from model_cases import CASES, program_file
from model_oracle import distance, run_on_paddle
from operators import FORWARD_FAMILIES, table
from operators.checks import assert_same_results
from operators.recordings import unpacked
from operators.rows import PDMODEL, PIR
from probes import PROBES, copy_with_probes
from programs import Program, Typed
from sampan import core
from samples import DIGITS, IMAGES, assert_probabilities, floats, run_python
from test_corpus import GATE
from tools import corpus

PP_OCR_V5 = [name for name in CASES if name.startswith("ppocrv5")]


def convert(source, target):
    return core.save_model(*core.read_model(source), target)


def recorded(family, file_format):
    """(row, variant, program file) for each recorded model."""
    return [
        (row, variant, unpacked(family).program(row, file_format, variant))
        for row in table(family).ROWS
        if file_format in row.formats
        for variant in row.variants()
    ]


def run_elsewhere(python, engine, jobs):
    """The outputs for each (program, feeds)."""
    paths = [program.with_suffix(f".{index}.npz") for index, (program, _) in enumerate(jobs)]
    for path, (_, feeds) in zip(paths, jobs, strict=True):
        np.savez(path, **feeds)
    script = Path(__file__).with_name("run_converted.py")
    subprocess.run([python, script, engine, *paths], check=True, env=os.environ | {"CI": "true"})
    errors = [file for path in paths if (file := path.with_suffix(".error")).exists()]
    assert not errors, "\n".join(f"{file.name}: {file.read_text()[-600:]}" for file in errors)
    return [list(np.load(path.with_suffix(".out.npz")).values()) for path in paths]


@pytest.mark.corpus
def test_every_program_desc_of_the_corpus_comes_back_identical():
    files = map(corpus.bare_program, corpus.names())
    programs = {file: file.read_bytes() for file in files if file.suffix != ".json"}
    assert len(programs) > 40
    assert not [
        file for file, data in programs.items() if core.ProgramDesc(data).serialize_to_string() != data
    ]


@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_paddles_own_files_are_saved_identical(family, tmp_path):
    for _, _, source in recorded(family, PDMODEL):
        saved = convert(source, tmp_path / "copy.pdmodel")
        assert saved.read_bytes() == source.read_bytes(), source
        if (weights := source.with_suffix(".pdiparams")).exists():
            assert saved.with_suffix(".pdiparams").read_bytes() == weights.read_bytes(), source


def converted_rows(family, folder, for_paddle2=False):
    """(converted program, feeds) and Paddle 3's results, for each run of each PIR recording."""
    jobs, expected = [], []
    for row, variant, source in recorded(family, PIR):
        if for_paddle2 and row.needs_paddle3:
            continue
        target = folder / f"{row.name}-{variant.name}.pdmodel"
        if PIR in row.stays_in:
            with pytest.raises(NotImplementedError, match="a ProgramDesc cannot express"):
                convert(source, target)
            continue
        program = convert(source, target)
        jobs += [(program, row.feeds(variant, run)) for run in variant.runs]
        expected += unpacked(family).results(row, PIR, variant)
    return jobs, expected


@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_converted_operators_in_sampan(family, tmp_path):
    for (program, feeds), expected in zip(*converted_rows(family, tmp_path), strict=True):
        assert_same_results(sampan.load(program, optimize=False).run(feeds), expected, program.name)


@pytest.mark.paddle
@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_converted_operators_in_paddle_2(family, paddle_python, tmp_path):
    runs = zip(*converted_rows(family, tmp_path, for_paddle2=True), strict=True)
    # Paddle 2 cannot compute with empty tensors.
    runs = [run for run in runs if all(x.size for x in run[0][1].values())]
    jobs, expected = [job for job, _ in runs], [wanted for _, wanted in runs]
    results = run_elsewhere(paddle_python[2], "executor", jobs)
    for (program, _), theirs, wanted in zip(jobs, results, expected, strict=True):
        assert_same_results(theirs, wanted, program.name)


def ints(*values):
    return np.array(values, "int64")


# What only PIR can say: (operator, arguments, the shapes of its outputs), on an input of shape [1, 2, 4, 4].
PIR_ONLY = {
    "axis": ("reduce_sum", {"AxisTensor": ints(1, 3)}, [[1, 4]]),
    "axes": ("reduce_max", {"AxisTensorList": [ints(2), ints(3)]}, [[1, 2]]),
    "squeezed": ("squeeze2", {"AxesTensor": ints(0)}, [[2, 4, 4]]),
    "sections": ("split", {"SectionsTensor": ints(1, 3), "axis": 2}, [[1, 2, 1, 4], [1, 2, 3, 4]]),
    "window": ("pool2d", {"KernelSize": ints(2, 3), "pooling_type": "max"}, [[1, 2, 3, 2]]),
    "probability": ("dropout", {"ProbabilityTensor": floats(0.25), "is_test": True}, [[1, 2, 4, 4]]),
    "filling": ("fill_any_like", {"ValueTensor": ints(7)}, [[1, 2, 4, 4]]),
    "list": ("full_int_array", {"value": Typed("longs", [3, -(2**40) - 1, 0])}, [[3]]),
}


def converted_pir_only(case, folder):
    """(converted program, feeds), and the results of the original."""
    op_type, arguments, shapes = PIR_ONLY[case]
    program, is_list = Program(), op_type == "full_int_array"
    x = program.feed("x", [1, 2, 4, 4])
    dtype = "int64" if is_list else "float32"
    outputs = [program.var(f"%{index}", shape, dtype) for index, shape in enumerate(shapes)]
    program.fetch(*program.op(op_type, out={"Out": outputs}, **arguments | ({} if is_list else {"X": x})))
    source = program.save(folder / "source")
    feeds = {"x": np.arange(32, dtype="float32").reshape(x.shape)}
    return (convert(source, folder / f"{case}.pdmodel"), feeds), sampan.load(source).run(feeds)


@pytest.mark.parametrize("case", PIR_ONLY)
def test_what_only_pir_can_say_in_sampan(case, tmp_path):
    (program, feeds), expected = converted_pir_only(case, tmp_path)
    assert_same_results(sampan.load(program).run(feeds), expected, case)


@pytest.mark.paddle
def test_what_only_pir_can_say_in_paddle_2(paddle_python, tmp_path):
    jobs, expected = zip(*(converted_pir_only(case, tmp_path) for case in PIR_ONLY), strict=True)
    results = run_elsewhere(paddle_python[2], "executor", jobs)
    for case, theirs, wanted in zip(PIR_ONLY, results, expected, strict=True):
        assert_same_results(theirs, wanted, case)


@pytest.mark.paddle
@pytest.mark.corpus
@pytest.mark.parametrize("name", PP_OCR_V5)
def test_pp_ocr_v5_as_pdmodel_passes_the_gate(name, paddle_python, tmp_path):
    original, inputs = copy_with_probes(program_file(name), tmp_path), CASES[name][:2]
    expected = run_on_paddle(original, inputs)
    program = convert(original, tmp_path / "converted.pdmodel")
    jobs = [(program, {"x": source.array()}) for source in inputs]
    for major, engine in [(2, "executor"), (2, "predictor"), (3, "openvino")]:
        for results, wanted in zip(run_elsewhere(paddle_python[major], engine, jobs), expected, strict=True):
            distances = [distance(*pair) for pair in zip(results, wanted, strict=True)]
            assert len(distances) > PROBES
            assert all(each <= GATE for each in distances), (engine, distances)


@pytest.mark.paddle
def test_paddle_reads_a_fluid_folder(paddle_python, tmp_path):
    class Images:
        def array(self):
            return IMAGES

    ((probabilities,),) = run_on_paddle(convert(DIGITS, tmp_path / "fluid"), [Images()])
    assert_probabilities(probabilities)


@pytest.mark.parametrize("source", ["inference.json", "inference.pdmodel"])
@pytest.mark.parametrize("target", ["out.pdmodel", "out.json", "fluid", "v1.0/"])
def test_the_command(source, target, tmp_path):
    done = run_python("-m", "sampan", "convert", DIGITS / source, f"{tmp_path}/{target}")
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()).is_file()
    assert_probabilities(sampan.load(tmp_path / target).run({"image": IMAGES})[0])


def test_a_converted_program_has_paddles_spelling(tmp_path):
    program, _ = core.read_model(convert(DIGITS / "inference.json", tmp_path / "out.pdmodel"))
    assert program._version() == 2006002
    assert not [var.name() for var in program.block(0).all_vars() if "%" in var.name()]


def test_all_that_cannot_be_expressed_is_listed(tmp_path):
    text = (DIGITS / "inference.json").read_text()
    source = tmp_path / "odd.json"
    source.write_text(text.replace('"1.relu"', '"1.odd"').replace('"1.softmax"', '"1.even"'))
    program, weights = core.read_model(source, DIGITS / "inference.pdiparams")
    with pytest.raises(NotImplementedError, match=r"pd_op.even;\s+pd_op.odd"):
        core.save_model(program, weights, tmp_path / "out.pdmodel")
    assert list(tmp_path.iterdir()) == [source]
