"""`pip install .` gives a package that works in a new environment, away from the source tree."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from tools.environments import BUILD, ROOT

DIGITS = ROOT / "examples" / "digits"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program of the new environment in a folder of its own, and returns what it prints."""
    folder = tmp_path_factory.mktemp("install")
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # With the compiler of build/dev, and from a folder as deep, ccache finds the objects of that build.
    environment.setdefault("CXX", "c++")
    settings = [f"-Cbuild-dir={BUILD / 'wheel'}", "-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", ROOT, *settings], env=environment, check=True)

    def run(program, *arguments):
        command = [python.with_name(program), *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    return run


def test_the_library_runs_the_example(installed, tmp_path):
    script = """if True:
        import sys, numpy, sampan
        model, sample, result = sys.argv[1:]
        numpy.save(result, sampan.load(model).run({"image": numpy.load(sample)})[0])
    """
    installed("python", "-c", script, DIGITS, DIGITS / "sample.npy", tmp_path / "result.npy")
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), np.load(DIGITS / "expected.npy"), rtol=1e-4)


def test_the_command_is_installed(installed):
    assert "image" in installed("sampan", "inspect", DIGITS)


def test_the_package_has_its_stubs(installed):
    package = Path(installed("python", "-c", "import sampan; print(sampan.__path__[0])").strip())
    assert "site-packages" in package.parts
    assert (package / "py.typed").exists()
    (extension,) = package.glob("*.so")
    assert (package / f"{extension.name.partition('.')[0]}.pyi").exists()


def test_numpy_is_the_only_dependency(installed):
    script = "from importlib.metadata import distributions; print(*(d.name for d in distributions()))"
    assert sorted(installed("python", "-c", script).split()) == ["numpy", "sampan"]
