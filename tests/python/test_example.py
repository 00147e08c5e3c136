"""The example model gives Paddle's answers in both of its formats."""

import numpy as np
import pytest

import sampan
from tools.environments import ROOT

DIGITS = ROOT / "examples" / "digits"


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("program", ["inference.pdmodel", "inference.json"])
def test_reads_the_sample_digits(program, optimize):
    model = sampan.load(DIGITS / program, optimize=optimize)
    (probabilities,) = model.run({"image": np.load(DIGITS / "sample.npy")})
    assert probabilities.argmax(axis=1).tolist() == [2, 0, 7, 5]
    np.testing.assert_allclose(probabilities, np.load(DIGITS / "expected.npy"), rtol=1e-4)
