"""The detection operators where Paddle gives no answer: it lacks the operator, or fails on the input."""

import numpy as np
import pytest

import sampan
from operators import table
from operators.checks import assert_same_results, both_engines
from operators.recordings import unpacked
from operators.rows import PDMODEL, STATIC, as_list, generator
from programs import Program
from sampan import core


def run(op_type, feeds, optimize=True, out="Out", **attributes):
    program = Program()
    inputs = {slot: program.feed(slot, array.shape, array.dtype) for slot, array in feeds.items()}
    program.fetch(*as_list(program.op(op_type, out=out, **inputs, **attributes)))
    model = sampan.load_bytes(program.program_bytes(), program.weight_bytes(), optimize=optimize)
    return list(map(np.array, model.run(feeds, return_numpy=False)))


def mean_tents(low, high, bins, size):
    """[bins, size]: each cell's mean share of the bilinear surface in each bin.

    The trapezoid rule is exact on pieces that end at whole numbers.
    """
    shares = np.zeros((bins, size))
    edges = np.linspace(low, high, bins + 1)
    for index in range(bins if high > low else 0):
        start, end = edges[index : index + 2]
        points = np.unique(np.clip([start, end, *range(-1, size + 1)], start, end))
        tents = np.maximum(1 - np.abs(points[:, None] - np.arange(size)), 0)
        shares[index] = np.diff(points) @ (tents[1:] + tents[:-1]) / 2 / (end - start)
    return shares


@both_engines
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", range(4))
def test_prroi_pool_against_numpy(seed, dtype, optimize):
    """No Paddle runs it any more, so NumPy is the reference."""
    random = generator("prroi_pool", seed)
    rows, columns = map(int, random.randint(1, 4, 2))
    images = random.uniform(-2, 2, [3, *random.randint(3, 20, 1), *random.randint(3, 8, 2)]).astype(dtype)
    counts = np.array([4, 0, 5], "int64")
    near = random.uniform(-4, 10, (9, 2))
    sides = random.uniform(2, 12, (9, 2)) * np.where(np.arange(9) == 8, -1, 1)[:, None]
    boxes = np.concatenate([near, near + sides], 1).astype(dtype)
    expected = [
        mean_tents(top, bottom, rows, image.shape[1])
        @ image
        @ mean_tents(left, right, columns, image.shape[2]).T
        for image, (left, top, right, bottom) in zip(
            images.repeat(counts, 0), boxes.astype(float) / 2, strict=True
        )
    ]
    feeds = {"X": images, "ROIs": boxes, "BatchRoINums": counts}
    results = run("prroi_pool", feeds, optimize, pooled_height=rows, pooled_width=columns, spatial_scale=0.5)
    assert_same_results(results, [np.array(expected, dtype)], "prroi_pool")


@both_engines
def test_a_box_without_area_aligns_to_zeros(optimize):
    """It has no samples. Paddle's CPU kernel gives NaN, and its GPU kernel 0."""
    feeds = {
        "X": np.ones((1, 2, 4, 4), "float32"),
        "ROIs": np.ones((1, 4), "float32"),
        "RoisNum": np.ones(1, "int32"),
    }
    assert run("roi_align", feeds, optimize, aligned=True)[0].ravel().tolist() == [0, 0]


def test_collected_proposals_stay_with_their_images():
    """Paddle loses count after an image that has none."""
    feeds = {
        "MultiLevelRois": np.arange(12, dtype="float32").reshape(3, 4),
        "MultiLevelScores": np.array([[0.1], [0.5], [0.9]], "float32"),
        "MultiLevelRoIsNum": np.array([1, 0, 0, 2], "int32"),
    }
    boxes, counts = run("collect_fpn_proposals", feeds, out=("FpnRois", "RoisNum"), post_nms_topN=2)
    assert boxes[:, 0].tolist() == [8, 4]
    assert counts.tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize("family", ["boxes", "regions", "suppression"])
def test_wild_numbers_change_no_type(family):
    """A network that has gone wrong gives such boxes and scores, and they must neither crash nor hang."""
    recording = unpacked(family)
    for row in table(family).ROWS:
        if PDMODEL not in row.formats:
            continue
        random = generator("wild", row.name)
        feeds = row.tensors(STATIC, 0, core)
        for name, array in row.feeds(STATIC, 0).items():
            if array.dtype.kind == "f":
                wild = random.choice([np.nan, np.inf, -np.inf, 1e30, -1e30, 1e7, -1e7], array.shape)
                array[...] = np.where(random.uniform(size=array.shape) < 0.3, wild, array)
                if name in row.lengths(0):
                    feeds[name].set(array, core.CPUPlace())
                else:
                    feeds[name] = array
        results = sampan.load(recording.program(row, PDMODEL, STATIC)).run(feeds, return_numpy=False)
        (usual,) = recording.results(row, PDMODEL, STATIC)
        assert [(x.dtype, x.ndim) for x in map(np.array, results)] == [(x.dtype, x.ndim) for x in usual], (
            row.name
        )
