"""`sampan.inference` has the names of both Paddles' `paddle.inference`, and their Config's defaults."""

import json
import subprocess

import pytest

from samples import run_python

pytestmark = pytest.mark.paddle

DESCRIBE = """
import json
from paddle import inference

def public(names):
    return [name for name in names if not name.startswith("_")]

names = public(inference.__all__)
for owner in ("Config", "DataType", "PlaceType", "PrecisionType", "Predictor", "PredictorPool", "Tensor"):
    members = set(public(dir(getattr(inference, owner)))) - {"name", "value"}
    names += [f"{owner}.{member}" for member in members]

defaults = {}
for name in public(dir(inference.Config)):
    try:
        value = getattr(inference.Config(), name)()
    except (TypeError, RuntimeError, ValueError):  # It is no getter.
        continue
    if type(value) in (bool, int, float, str):
        defaults[name] = value
print(json.dumps({"names": names, "defaults": defaults}))
"""


@pytest.fixture(scope="module")
def ours():
    return json.loads(run_python("-c", f"import sampan.compat; sampan.compat.install()\n{DESCRIBE}").stdout)


@pytest.fixture(scope="module")
def paddles(paddle_python):
    return {
        major: json.loads(subprocess.check_output([python, "-c", DESCRIBE], timeout=300).splitlines()[-1])
        for major, python in paddle_python.items()
    }


@pytest.mark.parametrize("major", [2, 3])
def test_has_every_name(ours, paddles, major):
    assert "Config.enable_mkldnn" in paddles[major]["names"]
    assert set(paddles[major]["names"]) - set(ours["names"]) == set()


def test_a_new_config_has_paddles_defaults(ours, paddles):
    expected = paddles[2]["defaults"] | paddles[3]["defaults"]
    differing = {name for name, value in expected.items() if ours["defaults"].get(name) != value}
    assert differing == {"cpu_math_library_num_threads", "summary"}
