"""What test_operators.py and test_gradients.py share."""

import contextlib

import numpy as np
import pytest

from operators import table

# Sums in another order, and other approximations of exp and the like, move a result by a few units in the
# last place of the largest term. Inputs are of the order of 1, so terms are never much smaller than that.
ULPS = 32

both_engines = pytest.mark.parametrize("optimize", [False, True], ids=["reference", "optimized"])


def rows_of(families):
    """Parameters (family, row, file_format)."""
    return [
        pytest.param(family, row, file_format, id=f"{family}/{row.name}/{file_format}")
        for family in families
        for row in table(family).ROWS
        for file_format in row.formats
    ]


def refusals_of(families):
    return [
        pytest.param(refusal, variant, id=f"{family}/{refusal.row.name}/{variant.name}")
        for family in families
        for refusal in table(family).REFUSALS
        for variant in refusal.row.variants()
    ]


def assert_same_results(results, expected, context):
    """Dtypes and shapes are equal; so are the values, those of float32 and wider up to rounding."""
    types = [[(array.dtype.name, array.shape) for array in arrays] for arrays in (results, expected)]
    assert types[0] == types[1], f"{context}: Sampan gave {types[0]}, and Paddle {types[1]}"
    for index, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        message = f"{context}, result {index}"
        if theirs.dtype.kind not in "fc" or theirs.dtype == "float16":
            np.testing.assert_array_equal(ours, theirs, message)
            continue
        tolerance = ULPS * np.finfo(theirs.dtype).eps
        # The cap keeps one huge element from excusing the others.
        scale = np.clip(np.abs(theirs[np.isfinite(theirs)]).max(initial=0), 1, 16)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale, err_msg=message)


@contextlib.contextmanager
def refused_as(refusal):
    with pytest.raises(refusal.error) as raised:
        yield
    missing = [word for word in refusal.words if word not in str(raised.value)]
    assert not missing, f"{missing} not in: {raised.value}"
