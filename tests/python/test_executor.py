"""`sampan.static.Executor`: what a run reads, what it stores, and when it compiles."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan
from sampan import core, static
from samples import DIGITS, IMAGES, assert_probabilities, floats


@pytest.fixture(autouse=True)
def fresh_defaults():
    with static.scope_guard(static.Scope()), static.program_guard(static.Program(), static.Program()):
        yield


@pytest.fixture
def exe():
    return static.Executor(static.CPUPlace())


def op(type, out, attrs=None, block=None, **inputs):
    block = block or static.default_main_program().global_block()
    result = block._find_var_recursive(out) or block.create_var(out)
    block.append_op(type=type, inputs=inputs, outputs={"Out": result}, attrs=attrs)
    return result


def parameter(name, shape, value):
    startup = static.default_startup_program().global_block()
    startup.create_parameter(name, shape, "float32")
    op("fill_constant", name, {"shape": shape, "value": value, "dtype": core.VarDesc.VarType.FP32}, startup)
    return static.default_main_program().global_block().create_parameter(name, shape, "float32")


def stored(name):
    return np.array(static.global_scope().find_var(name).get_tensor()).tolist()


@pytest.fixture
def product(exe):
    """y = x * w, where w is [2, 2]."""
    y = op("elementwise_mul", "y", X=static.data("x", [None, 2]), Y=parameter("w", [2], 2.0))
    exe.run(static.default_startup_program())
    return lambda **options: exe.run(feed={"x": [[1, 3]]}, fetch_list=[y], **options)[0].tolist()


@pytest.fixture
def accumulator(exe):
    """total += 10 / divisor, in integers, and `seen` is the total from before."""
    total = parameter("total", [1], 0.0)
    op("assign", "seen", X=total)
    ten, divisor = (static.data(name, [1], "int64") for name in ("ten", "divisor"))
    share = op("elementwise_div", "share", X=ten, Y=divisor)
    op("elementwise_add", "total", X=total, Y=op("cast", "real", {"out_dtype": total.dtype}, X=share))
    exe.run(static.default_startup_program())
    return lambda divisor, **options: exe.run(feed={"ten": [10], "divisor": [divisor]}, **options)


@pytest.mark.parametrize("file", ["inference.pdmodel", "inference.json"])
def test_runs_a_loaded_model_to_the_same_bits_as_load(exe, file):
    program, feeds, fetches = static.load_inference_model(DIGITS / file, exe)
    for images in (IMAGES[:1], IMAGES):
        (result,) = exe.run(program, {feeds[0]: images}, fetches)
    assert_probabilities(result)
    np.testing.assert_array_equal(result, sampan.load(DIGITS / file).run({feeds[0]: IMAGES})[0])
    assert exe._executor.compilations == 1


def test_any_variable_may_be_fed_or_fetched(exe):
    program, _, fetches = static.load_inference_model(DIGITS / "inference.pdmodel", exe)
    image, middle, again = exe.run(program, {"image": IMAGES}, ["image", "relu_1.tmp_0", "relu_1.tmp_0"])
    np.testing.assert_array_equal(image, IMAGES)
    again[...] = 0
    (result,) = exe.run(
        static.CompiledProgram(program), {"relu_1.tmp_0": middle}, fetches, return_numpy=False
    )
    assert isinstance(result, core.LoDTensor)
    assert_probabilities(np.array(result))


def test_what_no_fetch_needs_is_neither_fed_nor_supported(exe, product):
    op("no_such_operator", "z", X=static.data("other", [1]))
    assert product() == [[2, 6]]
    with pytest.raises(NotImplementedError, match="no_such_operator"):
        exe.run(feed={"other": floats(1)}, fetch_list=["z"])


def test_the_next_run_sees_a_changed_weight_or_program(exe, product):
    assert product() == product() == [[2, 6]]
    assert exe._executor.compilations == 2
    static.global_scope().find_var("w").get_tensor().set(floats(5, 7), static.CPUPlace())
    assert product(use_program_cache=True) == [[5, 21]]
    static.default_main_program().desc.block(0).op(0).set_type("elementwise_add")
    assert product(use_program_cache=True) == [[6, 10]]
    kid = static.global_scope().new_scope()
    kid.var("w").get_tensor().set(floats(0, 0), static.CPUPlace())
    assert (product(scope=kid), product()) == ([[1, 3]], [[6, 10]])


def test_a_flag_that_shapes_the_plan_compiles_it_again(exe, product):
    product()
    sampan.set_flags({"FLAGS_cpu_deterministic": True})
    try:
        assert (product(), exe._executor.compilations) == ([[2, 6]], 3)
    finally:
        sampan.set_flags({"FLAGS_cpu_deterministic": False})


def test_the_cache_is_bounded(exe, product):
    for number in range(20):
        static.global_scope().var("w").get_tensor().set(floats(number, 1), static.CPUPlace())
        assert product() == [[number, 3]]
    assert exe._executor.plan_count == 8
    exe.close()
    assert exe._executor.plan_count == 0


def test_state_is_stored_without_compiling_again(exe, accumulator):
    assert [accumulator(divisor, fetch_list=["seen"])[0][0] for divisor in (10, 1, 1)] == [0, 1, 11]
    assert (stored("total"), exe._executor.compilations) == ([21], 2)
    accumulator(10, fetch_list=["total"])[0][0] = -1
    accumulator(1, fetch_list=["share"], use_prune=True)
    assert stored("total") == [22]


def test_a_failed_run_changes_nothing(accumulator):
    accumulator(10)
    with pytest.raises(ValueError, match=r"elementwise_div \(block 0, op 1\)"):
        accumulator(0)
    assert stored("total") == [1]
    accumulator(1)
    assert stored("total") == [11]


def test_a_store_that_cannot_be_made_stops_all_the_others(exe):
    for name in "abc":
        parameter(name, [1], 1.0)
    static.global_scope().var("b").set_int(0)
    with pytest.raises(ValueError, match="'b' must be a LoDTensor, but the scope has an int"):
        exe.run(static.default_startup_program())
    assert static.global_scope().local_var_names() == ["b"]


def test_threads_lose_no_update(accumulator):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(accumulator, [10] * 200))
    assert stored("total") == [200]


def test_a_loop_updates_state(exe):
    main = static.default_main_program()
    count, limit = parameter("count", [1], 0.0), static.data("limit", [1])
    more = op("less_than", "more", X=count, Y=limit)
    body = main._create_block()
    op("elementwise_add", "count", block=body, X=count, Y=parameter("step", [1], 2.0))
    op("less_than", "more", block=body, X=count, Y=limit)
    main._rollback()
    inputs, outputs = {"Condition": more, "X": [count, limit]}, {"Out": [count, more]}
    main.global_block().append_op(type="while", inputs=inputs, outputs=outputs, attrs={"sub_block": body})
    exe.run(static.default_startup_program())
    exe.run(feed={"limit": [5]})
    assert stored("count") == [6]


def test_an_uninitialised_weight_is_named(exe, product):
    with pytest.raises(RuntimeError, match="'w' is not initialised: run the startup program"):
        product(scope=static.Scope())


@pytest.mark.parametrize(
    ("feed", "fetch", "message"),
    [
        ({}, "y", "the input 'x' was not fed; the program's inputs are 'x'"),
        ({"X": np.ones((1, 2), "f")}, "y", "no variable 'X' to feed; its inputs are 'x'"),
        ({"x": np.ones((1, 2), "f")}, "Y", "no variable 'Y' to fetch; it has 'y'"),
        ({"x": np.ones((1, 2))}, "y", r"'x' must be float32 \[-1,2\], but it is float64 \[1,2\]"),
        ({"x": np.ones((2, 1), "f")}, "y", r"'x' must be float32 \[-1,2\], but it is float32 \[2,1\]"),
        ({"x": np.ones(2, "f")}, "y", r"but it is float32 \[2\]"),
        ({"x": core.LoDTensor()}, "y", "the feed 'x' is not initialised"),
    ],
)
def test_a_bad_feed_or_fetch_is_explained(exe, product, feed, fetch, message):
    with pytest.raises(ValueError, match=message):
        exe.run(feed=feed, fetch_list=[fetch])
    assert product() == [[2, 6]]


def test_an_unchecked_feed_may_have_any_shape(exe, product):
    static.default_main_program().global_block().var("x").desc.set_need_check_feed(False)
    assert exe.run(feed={"x": floats(4)}, fetch_list="y")[0].tolist() == [8, 8]


def test_a_tensor_is_a_feed_and_its_lod_passes_with_the_rows(exe, product):
    tensor = core.LoDTensor()
    tensor.set(np.ones((1, 2), np.float32), static.CPUPlace())
    assert exe.run(feed={"x": tensor}, fetch_list="y")[0].tolist() == [[2, 2]]
    tensor.set_lod([[0, 1]])
    assert exe.run(feed={"x": tensor}, fetch_list="y", return_numpy=False)[0].lod() == [[0, 1]]
