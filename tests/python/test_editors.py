"""Scripts written for Paddle that edit models, run under `python -m sampan.compat`.

Those in `editors` make the calls that Paddle2ONNX's tools do. With PADDLE2ONNX_TOOLS naming that project's
`tools/paddle` folder, the tools themselves run too.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import sampan
from sampan import static
from samples import DIGITS, HANG_SECONDS, IMAGES, assert_probabilities, run_python

EDITORS = Path(__file__).with_name("editors")
TOOLS = os.environ.get("PADDLE2ONNX_TOOLS")

needs_tools = pytest.mark.skipif(TOOLS is None, reason="needs PADDLE2ONNX_TOOLS")
both_authors = pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_tools)])
both_formats = pytest.mark.parametrize("suffix", ["pdmodel", "json"])


def run_script(*arguments, **options):
    result = run_python("-m", "sampan.compat", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def copy_digits(folder, suffix):
    folder.mkdir()
    for name in (f"inference.{suffix}", "inference.pdiparams"):
        shutil.copy(DIGITS / name, folder)
    return folder / "inference"


def load(path):
    with static.scope_guard(static.Scope()):
        return static.load_inference_model(path)


@both_authors
@both_formats
def test_a_model_cut_in_two_computes_what_it_did_whole(real, suffix, tmp_path):
    original = copy_digits(tmp_path / "whole", suffix)
    program, _, (output,) = load(original)
    (middle,) = [op for op in program.global_block().ops if op.type == "relu"][1].output("Out")
    values = IMAGES
    for half, source, target in [("front", "image", middle), ("back", middle, output.name)]:
        file = tmp_path / half / f"inference.{suffix}"
        if real:
            files = ["--model_dir", original.parent, "--model_filename", file.name, "--save_dir", file.parent]
            names = [
                "--params_filename",
                "inference.pdiparams",
                "--input_names",
                source,
                "--output_names",
                target,
            ]
            run_script(Path(TOOLS, "prune_paddle_model.py"), *files, *names)
        else:
            run_script(EDITORS / "cut.py", original.parent, file.name, source, target, file.with_suffix(""))
        assert file.with_suffix(".pdiparams").stat().st_size < (DIGITS / "inference.pdiparams").stat().st_size
        (values,) = sampan.load(file).run({source: values})
    assert_probabilities(values)


@both_authors
@both_formats
def test_a_new_input_shape_reaches_every_variable(real, suffix, tmp_path):
    original, fixed = copy_digits(tmp_path / "free", suffix), tmp_path / "fixed" / "inference"
    if real:
        paths = ["--model_path", original, "--save_path", fixed]
        run_script(
            Path(TOOLS, "infer_paddle_model_shape.py"), *paths, "--input_shape_dict", "{'image': [4,1,8,8]}"
        )
    else:
        run_script(EDITORS / "resize.py", original, fixed, *IMAGES.shape)
    program, _, (output,) = load(f"{fixed}.{suffix}")
    block = program.global_block()
    results = [op.output_arg_names[0] for op in block.ops if op.type in ("conv2d", "relu", "pool2d")]
    assert ({block.var(name).shape[0] for name in results}, output.shape) == ({4}, (4, 10))
    assert_probabilities(sampan.load(fixed).run({"image": IMAGES})[0])


@needs_tools
def test_merges_the_weights_of_a_fluid_folder(tmp_path):
    assert (
        run_python("-m", "sampan", "convert", DIGITS / "inference.pdmodel", tmp_path / "many").returncode == 0
    )
    run_script(Path(TOOLS, "merge_params.py"), tmp_path / "many", tmp_path / "one")
    assert sorted(file.name for file in (tmp_path / "one").iterdir()) == ["__model__", "__params__"]
    assert_probabilities(sampan.load(tmp_path / "one").run({"image": IMAGES})[0])


def test_only_editors_import_the_editing_modules():
    code = """
import sys, sampan.compat
sampan.compat.install()
import paddle, paddle.inference
hasattr(paddle, "to_tensor")
print("sampan.core" in sys.modules, "sampan.static" in sys.modules)
from paddle.fluid.framework import Program
print(Program is paddle.static.Program, paddle.CPUPlace is paddle.base.core.CPUPlace is paddle.fluid.CPUPlace)
"""
    assert run_python("-c", code).stdout.split() == ["False", "False", "True", "True"]


@pytest.mark.paddle
def test_a_script_observes_what_it_does_in_paddle(paddle_python, tmp_path):
    arguments = [EDITORS / "observe.py", copy_digits(tmp_path / "model", "pdmodel"), DIGITS / "sample.npy"]
    expected = subprocess.check_output([paddle_python[2], *arguments], text=True, timeout=HANG_SECONDS)
    assert run_script(*arguments).splitlines() == expected.splitlines()
