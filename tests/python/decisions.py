"""Compares results that are choices, which rounding may turn where two scores nearly tie.

The scores themselves are probes, and pass the usual gate. So Sampan's own stand for Paddle's here, and two of
them tie if they are as close as that gate lets either move.
"""

import numpy as np

from model_oracle import GATE


def margin(values):
    return GATE * np.abs(values).max(initial=0)


def same_indices(ours, paddles, probes):
    """An argmax over the last axis: where the indices differ, their scores tie."""
    scores = probes[-1]
    chosen = [np.take_along_axis(scores, x.reshape(*scores.shape[:-1], 1), -1) for x in (ours, paddles)]
    return bool(np.all(np.abs(chosen[0] - chosen[1]) <= margin(scores)))


def same_boxes(ours, paddles, probes):
    """An NMS's rows of label, score and box, which come by image, label and falling score.

    Row by row, the labels are equal and the scores tie. So do the boxes, unless each of the two is a
    candidate with that score: then the other could as well have come first.
    """
    boxes, scores = probes[-2:]
    if paddles.shape[-1] != 6:  # The single -1 that stands for no detections.
        return np.array_equal(ours, paddles)

    def is_candidate(row):
        same_box = np.abs(boxes - row[2:]).max(axis=-1) <= margin(row[2:])
        return np.any(same_box & (np.abs(scores[:, int(row[0])] - row[1]) <= margin(scores)))

    def agree(one, other):
        if one[0] != other[0] or not abs(one[1] - other[1]) <= margin(scores):
            return False
        same_box = np.abs(one[2:] - other[2:]).max() <= margin(other[2:])
        return same_box or (is_candidate(one) and is_candidate(other))

    return all(map(agree, ours, paddles))


def has_near_tie(scores):
    """Whether rounding could change an argmax over the last axis. Steps that never ran are all zeros."""
    runner_up, best = np.moveaxis(np.sort(scores[scores.any(axis=-1)])[:, -2:], -1, 0)
    return bool(np.any(best - runner_up <= margin(scores)))
