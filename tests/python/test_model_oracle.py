"""A recording must show the errors that the whole tensor would."""

import numpy as np
import pytest

from model_oracle import distance, record_of


@pytest.mark.parametrize(
    "wrong",
    [np.s_[...], np.s_[:, 3], np.s_[..., -1], np.s_[1, 2, 3, 4]],
    ids=["all", "channel", "column", "one"],
)
def test_a_record_gives_the_distance(wrong):
    paddles = np.random.default_rng(1).normal(size=(2, 8, 64, 64)).astype(np.float32)
    ours = paddles.copy()
    ours[wrong] += 0.01
    assert distance(ours, record_of(paddles)) == pytest.approx(distance(ours, paddles), rel=0.15)
