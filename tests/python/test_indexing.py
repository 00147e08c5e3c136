"""The indexing operators beyond their rows: their kernels on large tensors, and the plans made of them."""

import itertools

import numpy as np
import pytest

import sampan
from programs import DTYPE_CODES, Program, Typed
from sampan import _native
from test_kernels import before_guard_page

WIDTHS = ["bool", "int16", "float32", "int64"]


def numbers(shape, dtype="float32", below=99):
    return np.random.default_rng(shape).integers(0, 2 if dtype == "bool" else below, shape).astype(dtype)


def one_operator(op_type, out="Out", **arguments):
    """A program that is fed the arrays among the arguments, and its feeds."""
    p = Program()
    feeds = {slot: value for slot, value in arguments.items() if isinstance(value, np.ndarray)}
    inputs = {slot: p.feed(slot, array.shape, array.dtype) for slot, array in feeds.items()}
    results = p.op(op_type, out=out, **arguments | inputs)
    p.fetch(*(results if isinstance(results, tuple) else [results]))
    return p, feeds


@pytest.fixture
def check(tmp_path):
    """Compares one operator with NumPy, on the reference kernels and on the CPU's, whole and in tiles."""

    def run(expected, op_type, **arguments):
        program, feeds = one_operator(op_type, **arguments)
        path = program.save(tmp_path)
        feeds = {name: before_guard_page(array) for name, array in feeds.items()}
        for model in (sampan.load(path, optimize=False), sampan.load(path), _native.load(path, partitions=7)):
            wanted = expected if isinstance(expected, list) else [expected]
            for ours, theirs in zip(model.run(feeds), wanted, strict=True):
                np.testing.assert_array_equal(ours, theirs, strict=True)

    return run


def steps(program, feeds, folder):
    return sampan.load(program.save(folder)).profile(feeds)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_movement_of_every_element_size(dtype, check):
    x = numbers((5, 67, 70), dtype)
    check(x.transpose(2, 0, 1), "transpose2", X=x, axis=[2, 0, 1])
    check(x[1:, :, 3:60], "slice", Input=x, axes=[0, 2], starts=[1, 3], ends=[9, 60])
    check(np.tile(x[..., :1], (2, 1, 9)), "tile", X=x[..., :1], repeat_times=[2, 1, 9])
    check(np.roll(x, 5, 1), "roll", X=x, shifts=Typed("longs", [5]), axis=Typed("longs", [1]))
    for sides in ([1, 2, 0, 0, 3, 1], [0, 0, 2, 1, 0, 0], [2, 0, 0, 0, 0, 0]):
        check(np.pad(x, np.reshape(sides, (3, 2))), "pad", X=x, paddings=sides)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("dtype", WIDTHS)
def test_gather_and_scatter_of_every_element_size(dtype, axis, check):
    x = numbers((9, 11, 300), dtype)
    rows = numbers((14,), "int32", below=9) - 4
    check(x.take(rows, axis), "gather", X=x, Index=rows, axis=axis)

    each = numbers(x.shape, "int64", below=9)
    check(np.take_along_axis(x, each, axis), "take_along_axis", out="Result", Input=x, Index=each, Axis=axis)

    index = (slice(None),) * axis + (slice(8, 0, -3),)
    expected, part = x.copy(), numbers(x[index].shape, dtype)
    expected[index] = part
    bounds = {"axes": [axis], "starts": [8], "ends": [0], "steps": [-3]}
    check(expected, "set_value", Input=x, ValueTensor=part, **bounds)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_scatter_adds_every_repeat(dtype, axis, check):
    x, rows = numbers((9, 11, 200), dtype), numbers((30,), "int64", below=9)
    updates = numbers(x.take(rows, axis).shape, dtype)
    expected = x.copy()
    np.add.at(expected, (slice(None),) * axis + (rows,), updates)
    check(expected, "index_add", X=x, Index=rows, AddValue=updates, axis=axis)


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_ranking_along_any_axis(dtype, axis, check):
    x = numbers((3, 4, 5, 600), dtype, below=500)
    check(x.argmax(axis), "arg_max", X=x, axis=axis)
    check(x.argmin(axis).astype("int32"), "arg_min", X=x, axis=axis, dtype=DTYPE_CODES["int32"])
    ranked = [np.sort(x, axis), x.argsort(axis, kind="stable")]
    check(ranked, "argsort", out=["Out", "Indices"], X=x, axis=axis, stable=True)


def test_indices_may_be_smaller_than_the_data(check):
    x, each, values = numbers((4, 5, 3)), np.int64([[[2], [0]], [[1], [1]]]), numbers((2, 3, 2))
    taken = np.take_along_axis(x[:2, :2], each, 2)
    check(taken, "take_along_axis", out="Result", Input=x, Index=each, Axis=2)
    expected = x.copy()
    np.put_along_axis(expected[:2, :2], each, values[:, :2, :1], 2)
    check(expected, "put_along_axis", out="Result", Input=x, Index=each, Value=values, Axis=2)


def test_fed_bounds_follow_python(tmp_path):
    bounds = dict.fromkeys(["StartsTensor", "EndsTensor", "StridesTensor"], np.array([1]))
    program, _ = one_operator("strided_slice", Input=np.arange(4), axes=[0], **bounds)
    model = sampan.load(program.save(tmp_path))
    ends = [-(2**63) + 1, *range(-6, 7), 2**63 - 1]
    for size, start, end, step in itertools.product([0, 1, 4], ends, ends, [-3, -1, 1, 2]):
        x = np.arange(size)
        (ours,) = model.run({"Input": x} | dict(zip(bounds, np.array([[start], [end], [step]]), strict=True)))
        expected = x[start : None if step < 0 and end == -1 else end : step]
        assert ours.tolist() == expected.tolist(), (size, start, end, step)


def test_a_long_search_passes_over_nans(check):
    x = numbers((6, 900), below=10000)
    x[:, ::301] = x[3, :500] = np.nan
    check(np.nanargmax(x, 1), "arg_max", X=x, axis=1)


# No Paddle that is still to be had runs most of these, so each has a NumPy reference.
def test_old_forms_against_numpy(check):
    x, ids = numbers((2, 3)), np.array([4, -1, 1, 4, 2])
    check(np.tile(x, (2, 3)), "expand_as", X=x, target_tensor=numbers((4, 9)))
    padded = np.pad(x, [(0, 2), (0, 1)], constant_values=7)
    check(padded, "pad_constant_like", X=numbers((4, 4)), Y=x, pad_value=7.0)
    check(np.diag(x[0]), "diag", Diagonal=x[0])
    check(np.array([3, -(2**40)]), "full_int_array", value=Typed("longs", [3, -(2**40)]))
    check(x, "memcpy_d2h", X=x)
    check(x, "memcpy_h2d", X=x)
    check(x[::-1], "flip", X=x, dims=[0])
    image = x[None, None]
    check(
        np.pad(image, [(0, 0), (0, 0), (1, 0), (2, 3)], "edge"),
        "pad2d",
        X=image,
        Paddings=np.int32([1, 0, 2, 3]),
        mode="edge",
    )
    hot = (ids[:, None] == np.arange(3)).astype("int64")
    check(hot, "one_hot_v2", X=ids, depth=3, dtype=DTYPE_CODES["int64"], allow_out_of_range=True)
    found = [np.array([4, -1, 1, 2]), np.int32([0, 1, 2, 0, 3]), np.int32([2, 1, 1, 1])]
    check(found, "unique_with_counts", out=["Out", "Index", "Count"], X=ids, dtype=DTYPE_CODES["int32"])
    bounds = {"axes": [1], "starts": [1], "ends": [3], "steps": [1]}
    check(
        np.float32([[x[0, 0], 5, 6], [x[1, 0], 5, 6]]),
        "set_value",
        Input=x,
        shape=[2],
        fp32_values=[5.0, 6.0],
        **bounds,
    )


def test_what_pir_lacks_is_refused_by_name(tmp_path):
    program, _ = one_operator("pad_constant_like", X=numbers((4,)), Y=numbers((2,)))
    with pytest.raises(NotImplementedError, match="pad_constant_like"):
        _native.save_model(*_native.read_model(program.save(tmp_path)), tmp_path / "out.json")


def test_pads_and_arg_max_keep_a_network_channels_last(tmp_path):
    p = Program()
    y = p.op("conv2d", Input=p.feed("x", [-1, 3, -1, -1]), Filter=numbers((4, 3, 1, 1)), out="Output")
    for mode, value in [("constant", 0.0), ("constant", 1.0), ("reflect", 0.0)]:
        deep = p.op("unsqueeze2", X=y, axes=[2])
        padded = p.op("pad3d", X=deep, paddings=[1, 0, 1, 2, 0, 0], mode=mode, value=value)
        y = p.op(
            "conv2d",
            Input=p.op("squeeze2", X=padded, axes=[2]),
            Filter=numbers((4, 4, 1, 1), below=3),
            out="Output",
        )
    p.fetch(p.op("arg_max", X=y, axis=1))
    feeds = {"x": numbers((2, 3, 8, 9), below=3)}
    assert [step.kernel for step in steps(p, feeds, tmp_path)].count("transpose") == 1
    np.testing.assert_array_equal(*(sampan.load(tmp_path, optimize=on).run(feeds)[0] for on in (False, True)))


def test_indexing_a_shape_runs_nothing(tmp_path):
    p = Program()
    x = p.feed("x", [-1, -1, -1])
    sizes = p.op("flip", X=p.op("shape", Input=x), axis=[0])
    sizes = p.op("gather", X=sizes, Index=np.array([1, 0, 2]))
    sizes = p.op("strided_slice", Input=sizes, axes=[0], starts=[0], ends=[3], strides=[2])
    sizes = p.op("set_value", Input=sizes, axes=[0], starts=[1], ends=[2], steps=[1], int32_values=[-1])
    p.fetch(p.op("relu", X=p.op("reshape2", X=x, Shape=sizes)))
    assert [tuple(step.shape) for step in steps(p, {"x": numbers((2, 3, 4))}, tmp_path)] == [(3, 8)]


def test_a_range_over_a_size_and_an_index_by_a_tensor_measure_nothing(tmp_path):
    p = Program()
    x, i = p.feed("x", [-1, 3]), p.feed("i", [1], "int64")
    rows = p.op("slice", Input=p.op("shape", Input=x), axes=[0], starts=[0], ends=[1])
    end = p.op("scale", X=p.op("cast", X=rows, out_dtype=DTYPE_CODES["float32"]), scale=2.0)
    p.fetch(p.op("range", Start=np.float32([0]), End=end, Step=np.float32([1])))
    bounds = {"axes": [0], "StartsTensorList": [i], "EndsTensorList": [p.op("scale", X=i, bias=1.0)]}
    row = p.op("slice", Input=x, decrease_axis=[0], **bounds)
    p.fetch(
        p.op("set_value", Input=x, ValueTensor=p.op("relu", X=row), decrease_axes=[0], steps=[1], **bounds)
    )
    names = {step.kernel for step in steps(p, {"x": numbers((4, 3)), "i": np.array([2])}, tmp_path)}
    assert {"iota", "gather", "scatter"} <= names
    assert not [name for name in names if "measure" in name]
