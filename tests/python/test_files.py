"""Finding a model's files, and refusing missing, wrong and damaged ones."""

import contextlib
import gzip
import io
import json
import os
import pickle
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sampan
from programs import Program, tensor_record

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
X = np.array([[1, 2]], "float32")
FACTOR = np.array([2, 3], "float32")
OFFSET = np.array([10, 20], "float32")


def affine(factor_name="w_2"):
    """Its weights have one shape, and are stored in another order than they are used."""
    program = Program()
    x = program.feed("x", [-1, 2])
    scaled = program.op("elementwise_mul", X=x, Y=program.weight(factor_name, FACTOR))
    program.fetch(program.op("elementwise_add", X=scaled, Y=program.weight("w_10", OFFSET)))
    return program


def assert_is_affine(model):
    np.testing.assert_array_equal(model.run({"x": X})[0], X * FACTOR + OFFSET)


def assert_is_digits(model):
    (result,) = model.run({model.inputs[0].name: np.load(DIGITS / "sample.npy")})
    np.testing.assert_allclose(result, np.load(DIGITS / "expected.npy"), atol=1e-5)


def save_separately(program, folder):
    folder.mkdir(exist_ok=True)
    (folder / "__model__").write_bytes(program.program_bytes())
    for name, array in program.weights.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(tensor_record(array))
    return folder


@pytest.fixture
def digits(tmp_path):
    return shutil.copytree(DIGITS, tmp_path / "digits")


@pytest.mark.parametrize("name", ["", "v1.5", "v1.5.pdmodel"], ids=["folder", "prefix", "file"])
def test_finds_a_model(tmp_path, name):
    folder = affine().save(tmp_path / "模型 ü", "v1.5").parent
    (folder / "config.json").write_text("{}")
    (folder / "v1.5.json").write_text('{"labels": []}')
    assert_is_affine(sampan.load(folder / name))


@pytest.mark.parametrize(
    ("program", "weights"), [("__model__", "__params__"), ("__model__", "params"), ("model", "params")]
)
def test_finds_a_combined_fluid_model(tmp_path, program, weights):
    (tmp_path / program).write_bytes(affine().program_bytes())
    (tmp_path / weights).write_bytes(affine().weight_bytes())
    assert_is_affine(sampan.load(tmp_path))


@pytest.mark.parametrize("path", [".", "__model__"])
def test_finds_one_file_per_variable(tmp_path, monkeypatch, path):
    monkeypatch.chdir(save_separately(affine("layer/w@0"), tmp_path))
    assert_is_affine(sampan.load(path))


def test_takes_files_under_any_names(tmp_path):
    (tmp_path / "a.json").write_bytes(affine().program_bytes())
    (tmp_path / "b.bin").write_bytes(affine().weight_bytes())
    assert_is_affine(sampan.load(tmp_path / "a.json", weights=tmp_path / "b.bin"))


def test_both_generations_in_a_folder_are_one_model():
    assert sampan.load(DIGITS).outputs[0].name == "fetch_name_0"
    assert_is_digits(sampan.load(DIGITS))
    assert_is_digits(sampan.load(DIGITS / "inference.pdmodel"))


def test_a_folder_of_several_models_lists_them(tmp_path):
    affine().save(tmp_path, "det")
    affine().save(tmp_path, "rec")
    with pytest.raises(ValueError, match=r"holds 2 models.*det\.pdmodel, rec\.pdmodel"):
        sampan.load(tmp_path)


def test_a_program_without_weights_needs_no_file(tmp_path):
    program = Program()
    program.fetch(program.op("relu", X=program.feed("x", [-1, 2])))
    np.testing.assert_array_equal(sampan.load(program.save(tmp_path)).run({"x": X - 2})[0], [[0, 0]])


def test_json_may_be_reformatted(digits):
    path = digits / "inference.json"
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4), encoding="utf-8-sig", newline="\r\n")
    assert_is_digits(sampan.load(digits))


def test_files_may_be_emptied_after_loading(tmp_path):
    model = sampan.load(affine().save(tmp_path))
    for path in tmp_path.iterdir():
        path.write_bytes(b"")
    assert_is_affine(model)


@pytest.mark.parametrize("name", ["", "absent", os.fsdecode(b"\xff")], ids=["folder", "file", "not UTF-8"])
def test_a_missing_program_is_not_found(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=re.escape(str(tmp_path))):
        sampan.load(tmp_path / name)


def test_missing_weights_are_named(tmp_path):
    path = affine().save(tmp_path / "combined")
    path.with_suffix(".pdiparams").unlink()
    with pytest.raises(FileNotFoundError, match=r"model\.pdiparams"):
        sampan.load(path)

    folder = save_separately(affine(), tmp_path / "separate")
    (folder / "w_2").unlink()
    with pytest.raises(FileNotFoundError, match="w_2"):
        sampan.load(folder)
    (folder / "w_2").mkdir()
    with pytest.raises(IsADirectoryError, match="w_2"):
        sampan.load(folder)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        sampan.load(tmp_path / "pipe")


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{}/outside"])
def test_a_weight_cannot_lie_outside_its_folder(tmp_path, name):
    folder = save_separately(affine(name.format(tmp_path)), tmp_path / "model")
    assert (tmp_path / "outside").exists()
    with pytest.raises(ValueError, match="outside' does not name a file inside this folder"):
        sampan.load(folder)


def zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inference.pdmodel", b"")
    return buffer.getvalue()


WRONG_FILES = {
    "empty": (b"", "an empty file"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
    "html": (b"\n<!DOCTYPE html>\n<title>404</title>", "an HTML page"),
    "tar": (tarfile.TarInfo("inference.pdmodel").tobuf(), "an archive"),
    "gzip": (gzip.compress(b"model"), "an archive"),
    "zip": (zip_archive(), "an archive"),
    "onnx": (b"\x08\x08\x12\x07pytorch", "an ONNX model"),
    "pickle": (pickle.dumps({"w": FACTOR}, protocol=2), "a Python pickle"),
}


@pytest.mark.parametrize("name", ["inference.json", "inference.pdmodel", "inference.pdiparams"])
@pytest.mark.parametrize(("content", "verdict"), WRONG_FILES.values(), ids=WRONG_FILES)
def test_a_wrong_file_is_recognised(digits, name, content, verdict):
    (digits / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: expected .* appears to be .*{verdict}"):
        sampan.load(digits if name == "inference.pdiparams" else digits / name)


def test_swapped_files_are_recognised():
    program, weights = DIGITS / "inference.pdmodel", DIGITS / "inference.pdiparams"
    with pytest.raises(ValueError, match="appears to be a Paddle weights file"):
        sampan.load(weights, weights=program)
    with pytest.raises(ValueError, match="appears to be a Paddle program"):
        sampan.load(program, weights=program)


def test_weights_of_another_model_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"inference\.pdiparams: weight 'w_10': .* declares float32 \[2\]"):
        sampan.load(affine().save(tmp_path), weights=DIGITS / "inference.pdiparams")


def test_unsupported_operators_are_listed_at_once(tmp_path):
    program = Program()
    program.fetch(program.op("second_unknown", X=program.op("first_unknown", X=program.feed("x", [1]))))
    with pytest.raises(NotImplementedError, match=r"(?s)first_unknown.*second_unknown"):
        sampan.load(program.save(tmp_path))


def test_unsupported_pir_operations_keep_their_names(digits):
    path = digits / "inference.json"
    path.write_text(path.read_text().replace('"1.conv2d"', '"1.first"').replace('"1.softmax"', '"1.second"'))
    with pytest.raises(NotImplementedError, match=r"(?s)pd_op\.first.*pd_op\.second"):
        sampan.load(path)


@pytest.mark.parametrize("name", ["model.pdmodel", "model.pdiparams"])
def test_every_truncation_is_refused(tmp_path, name):
    path = affine().save(tmp_path)
    whole = (tmp_path / name).read_bytes()
    for length in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(ValueError, match=name):
            sampan.load(path)
    assert_is_affine(sampan.load(affine().save(tmp_path)))


@pytest.mark.parametrize("name", ["inference.pdmodel", "inference.json"])
def test_a_changed_byte_gives_a_model_or_an_error_that_blames_it(digits, name):
    path = digits / name
    whole = path.read_bytes()
    random = np.random.default_rng(0)
    for position in random.integers(len(whole), size=500):
        changed = bytearray(whole)
        changed[position] ^= 1 << random.integers(8)
        path.write_bytes(changed)
        with contextlib.suppress(ValueError, NotImplementedError):
            sampan.load(path, threads=1)
    path.write_bytes(whole)
    assert_is_digits(sampan.load(path))
