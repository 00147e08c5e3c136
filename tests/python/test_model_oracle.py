"""A recording must show the errors that the whole tensor would, and only a near-tie excuses a choice."""

import numpy as np
import pytest

from decisions import has_near_tie, same_boxes, same_indices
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


def test_indices_may_differ_only_at_a_tie():
    scores = np.array([[1.0, 1.00001, 0.2], [0.5, 0.1, 0.499]])
    assert same_indices(np.array([1, 0]), np.array([0, 0]), [scores])
    assert not same_indices(np.array([1, 0]), np.array([1, 2]), [scores])


def test_boxes_may_differ_only_between_candidates_that_tie():
    boxes = np.array([[[0, 0, 9, 9], [1, 1, 9, 9], [20, 20, 30, 30]]], float)
    scores = np.array([[[0.9, 0.900001, 0.5]]])
    first, tied, third = np.column_stack([np.zeros(3), scores[0, 0], boxes[0]])
    paddles, probes = np.array([first, third]), [boxes, scores]
    assert same_boxes(np.array([tied, third]), paddles, probes)
    for wrong in ([0, 0, 0, 0, 0, 0.1], [0, 0.01, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0], [0, 0, 20, 20, 21, 21]):
        assert not same_boxes(np.array([first + wrong, third]), paddles, probes)
    assert not same_boxes(paddles[::-1], paddles, probes)


def test_a_near_tie_is_found_among_the_steps_that_ran():
    assert not has_near_tie(np.array([[[0.1, 0.7, 0.2], [0, 0, 0]]]))
    assert has_near_tie(np.array([[[0.1, 0.7, 0.2], [0.4, 0.1, 0.400001]]]))
