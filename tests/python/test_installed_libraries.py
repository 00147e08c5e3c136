"""`cmake --install` gives libraries, headers and a package that the examples in C and C++ build against."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from c_api import exported_symbols
from samples import DIGITS
from tools.environments import BUILD, ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD / "dev", "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="module", params=["c", "cpp"])
def example(request, prefix, tmp_path_factory):
    folder, strict = tmp_path_factory.mktemp(request.param), "-Wall -Wextra -Wpedantic -Werror"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={strict}", f"-DCMAKE_CXX_FLAGS={strict}"]
    source = ROOT / "examples" / request.param
    subprocess.run(["cmake", "-G", "Ninja", "-S", source, "-B", folder, *settings], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "digits"


def test_the_example_reads_the_digits(example):
    lines = subprocess.check_output([example, DIGITS, DIGITS / "sample.npy"], text=True).splitlines()
    digits, probabilities = np.loadtxt(lines).T
    assert digits.tolist() == [2, 0, 7, 5]
    np.testing.assert_allclose(probabilities, np.load(DIGITS / "expected.npy").max(axis=1), rtol=1e-4)


def test_the_example_reports_a_missing_model(example, tmp_path):
    done = subprocess.run(
        [example, tmp_path / "absent", DIGITS / "sample.npy"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "absent" in done.stderr


def test_the_headers_need_only_one_another_and_the_standard_library(prefix):
    headers = list(prefix.glob("include/sampan/**/*.h"))
    assert headers
    for header in headers:
        for included in re.findall(r'#include [<"](.*)[>"]', header.read_text()):
            assert included.replace("_", "").isalpha() or (prefix / "include" / included).exists(), header


def test_the_cpp_library_exports_only_what_the_headers_declare(prefix):
    (library,) = prefix.glob("lib*/libsampan.so")
    declared = set(re.findall(r"\w+", " ".join(map(Path.read_text, prefix.glob("include/sampan/*/*.h")))))
    symbols = exported_symbols(library)
    names = {re.search(r"sampan::([\w:]+)", symbol)[1] for symbol in symbols}
    assert {
        "Model::load",
        "Config::load",
        "Predictor::Handle::copy_out",
        "Tensor::Tensor",
        "size_of",
    } <= names
    assert "typeinfo for sampan::Error" in symbols
    assert not {name for name in names if not declared.issuperset(filter(None, name.split("::")))}


def test_the_c_header_goes_by_each_of_paddles_names(prefix):
    parts = ["common", "config", "inference_api", "predictor", "tensor", "types", "utils"]
    source = "".join(f'#include "pd_{part}.h"\n' for part in parts)
    command = ["cc", "-std=c89", "-pedantic-errors", "-fsyntax-only", "-xc", "-"]
    subprocess.run([*command, f"-I{prefix}/include/paddle_inference_c"], input=source, text=True, check=True)
