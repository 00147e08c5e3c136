"""`sampan.load` and `Model`: what goes in, what comes out, and who may call."""

import errno
import gc
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pytest

import sampan
from programs import Program
from samples import (
    DIGITS,
    IMAGES,
    PROBABILITIES,
    assert_probabilities,
    assert_works_in_busy_forks,
    difference_and_sum,
    doubler,
    floats,
    run_python,
)


def compiled(program, **options):
    return sampan.load_bytes(program.program_bytes(), program.weight_bytes(), **options)


@pytest.fixture(scope="module")
def digits():
    return sampan.load(DIGITS)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", ["", "inference", "inference.pdmodel", "inference.json"])
def test_loads_a_folder_a_prefix_or_a_file(name, optimize):
    assert_probabilities(*sampan.load(str(DIGITS / name), optimize=optimize).run({"image": IMAGES}))


@pytest.mark.parametrize("name", ["inference.pdmodel", "inference.json"])
def test_loads_bytes(name):
    model = sampan.load_bytes((DIGITS / name).read_bytes(), (DIGITS / "inference.pdiparams").read_bytes())
    assert_probabilities(*model.run({"image": IMAGES}))


@pytest.mark.parametrize("name", ["模型", os.fsdecode(b"not-utf8-\xff")])
def test_loads_weights_from_any_path(tmp_path, name):
    program = shutil.copy(DIGITS / "inference.pdmodel", tmp_path)
    weights = shutil.copy(DIGITS / "inference.pdiparams", tmp_path / name)
    assert_probabilities(*sampan.load(program, weights).run({"image": IMAGES}))


def test_a_missing_file_is_an_oserror_even_if_its_name_is_not_text(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent-\ufffd") as caught:
        sampan.load(tmp_path / os.fsdecode(b"absent-\xff"))
    assert caught.value.errno == errno.ENOENT


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "abacus"}, "abacus"), ({"precision": "fp7"}, "fp7"), ({"threads": -2}, "-2")],
)
def test_refuses_a_bad_option(options, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        sampan.load(DIGITS, **options)


def test_describes_itself(digits):
    (image,), (scores,) = digits.inputs, digits.outputs
    assert (image.name, image.dtype, image.shape) == ("image", np.dtype("float32"), (-1, 1, 8, 8))
    assert (scores.dtype, scores.shape) == (np.dtype("float32"), (-1, 10))
    assert "image: float32[-1,1,8,8]" in repr(digits)
    assert digits.instruction_set in ("avx512", "avx2", "sse4", "baseline")
    assert sampan.load(DIGITS, optimize=False).instruction_set == "reference"


def test_uses_no_more_threads_than_there_are_cpus(digits):
    assert 1 <= digits.threads <= len(os.sched_getaffinity(0))
    counts = [sampan.load(DIGITS, threads=threads).threads for threads in (0, 1, 10_000)]
    assert counts == [digits.threads, 1, digits.threads]


def test_feeds_go_by_name_and_outputs_by_fetch_order():
    model = compiled(difference_and_sum())
    assert [spec.name for spec in model.inputs + model.outputs] == ["b", "a", "minus", "added"]
    assert model.run(MappingProxyType({"a": floats(1), "b": floats(5)})) == [4, 6]


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("padding", "u1")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "contiguous": lambda x: x,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "column-major": np.asfortranarray,
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "field of records": field_of_records,
    "dlpack": OnlyDlpack,
    "strided dlpack": lambda x: OnlyDlpack(np.asfortranarray(x)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_takes_any_layout_and_never_writes_to_it(layout, dtype):
    values = np.arange(-7, 8, dtype=dtype).reshape(3, 5)
    feed = LAYOUTS[layout](values.copy())
    (twice,) = compiled(doubler(dtype=dtype)).run({"x": feed})
    np.testing.assert_array_equal(twice, 2 * values, strict=True)
    np.testing.assert_array_equal(getattr(feed, "array", feed), values)


def test_takes_a_broadcast_array():
    (twice,) = compiled(doubler()).run({"x": np.broadcast_to(floats(1, 2), (3, 2))})
    assert twice.tolist() == [[2, 4]] * 3


@pytest.mark.parametrize("scalar", [np.float32(1.5), np.array(1.5, "float32"), np.array(1.5, ">f4")])
def test_takes_a_scalar(scalar):
    (twice,) = compiled(doubler(shape=())).run({"x": scalar})
    np.testing.assert_array_equal(twice, np.float32(3), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float64"])
def test_a_fetched_feed_is_a_copy_of_the_same_dtype(dtype):
    program = Program()
    program.fetch(program.feed("x", [-1], dtype))
    x = np.arange(5).astype(dtype)
    (result,) = compiled(program).run({"x": x})
    np.testing.assert_array_equal(result, x, strict=True)
    assert not np.shares_memory(result, x)


@pytest.mark.parametrize(
    ("feeds", "error", "words"),
    [
        ({"image": IMAGES.astype("float64")}, ValueError, ["image", "float32", "float64"]),
        ({"image": IMAGES.astype("uint32")}, ValueError, ["image", "uint32"]),
        ({"image": IMAGES.astype("longdouble")}, ValueError, ["image", np.dtype("longdouble").name]),
        ({"image": IMAGES.astype(object)}, ValueError, ["image", "object"]),
        ({"image": np.array(["seven"])}, ValueError, ["image", "str"]),
        ({"image": IMAGES[0]}, ValueError, ["image", "[1,8,8]"]),
        ({"image": IMAGES.transpose(0, 2, 3, 1)}, ValueError, ["image", "[4,8,8,1]"]),
        ({"image": IMAGES[:, :, :6]}, ValueError, ["image", "[4,1,6,8]"]),
        ({"image": IMAGES.tolist()}, TypeError, ["image", "list"]),
        ({"image": None}, TypeError, ["image", "NoneType"]),
        ({"imgae": IMAGES}, ValueError, ["imgae", "image"]),
        ({"image": IMAGES, "label": IMAGES}, ValueError, ["label", "image"]),
        ({}, ValueError, ["image"]),
        ({0: IMAGES}, TypeError, ["str", "0"]),
        ([IMAGES], TypeError, ["names to arrays", "list"]),
    ],
)
def test_a_wrong_feed_is_named_and_does_no_harm(digits, feeds, error, words):
    with pytest.raises(error) as caught:
        digits.run(feeds)
    assert [word for word in words if word not in str(caught.value)] == []
    assert_probabilities(*digits.run({"image": IMAGES}))


def test_an_enormous_result_is_a_memory_error():
    program = Program()
    column, row = program.feed("column", [-1, 1, 1]), program.feed("row", [1, -1, 1])
    plane = program.op("elementwise_add", X=column, Y=row)
    program.fetch(program.op("elementwise_add", X=plane, Y=program.feed("depth", [1, 1, -1])))
    line = np.zeros(1 << 19, "float32")
    feeds = {"column": line[:, None, None], "row": line[None, :, None], "depth": line[None, None, :]}
    model = compiled(program)
    with pytest.raises(MemoryError):
        model.run(feeds)
    assert model.run({name: np.ones((1, 1, 1), "float32") for name in feeds}) == [3]


def test_a_batch_of_zero_gives_empty_outputs(digits):
    assert_probabilities(*digits.run({"image": IMAGES[:0]}), PROBABILITIES[:0])


def test_a_batch_equals_single_runs(digits):
    assert_probabilities(np.concatenate([digits.run({"image": image[None]})[0] for image in IMAGES]))


def test_a_run_does_not_depend_on_the_ones_before(digits):
    (first,) = digits.run({"image": IMAGES})
    digits.run({"image": np.full((300, 1, 8, 8), np.nan, "float32")})
    (second,) = digits.run({"image": IMAGES})
    digits.shrink_memory()
    (third,) = digits.run({"image": IMAGES})
    assert first.tobytes() == second.tobytes() == third.tobytes()


@pytest.mark.parametrize("side", [2, 600])  # Large results come from recycled memory.
def test_outputs_belong_to_the_caller(side):
    model = compiled(doubler())
    outputs = [model.run({"x": np.full((side, side), value, "float32")})[0] for value in range(8)]
    model.shrink_memory()
    del model
    gc.collect()
    for output in outputs:
        output += 1
    assert [np.unique(output).tolist() for output in outputs] == [[2 * value + 1] for value in range(8)]


def test_profile_accounts_for_each_step(digits):
    steps = digits.profile({"image": IMAGES})
    assert steps[-1].shape == (4, 10)
    assert any("conv2d" in step.source for step in steps)
    assert all(step.kernel and step.library and step.duration >= 0 for step in steps)
    assert [step.start for step in steps] == sorted(step.start for step in steps)


def test_threads_share_a_model_from_its_first_run():
    model = sampan.load(DIGITS)
    count = 32
    barrier = threading.Barrier(count)

    def work(index):
        rows = np.arange(index, 2 * index + 1) % len(IMAGES)
        barrier.wait()
        for _ in range(20):
            assert_probabilities(*model.run({"image": IMAGES[rows]}), PROBABILITIES[rows])

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))


def test_load_and_run_release_the_gil():
    # With this switch interval the other thread gets a turn only when the GIL is given up.
    script = f"""
import sys, threading, time, numpy as np, sampan
sys.setswitchinterval(1000)
turns = 0
def count():
    global turns
    while True:
        time.sleep(1e-4)
        turns += 1
model = sampan.load({str(DIGITS)!r})
feeds = {{"image": np.zeros((64, 1, 8, 8), "float32")}}
model.run(feeds)
threading.Thread(target=count, daemon=True).start()
for action in (lambda: model.run(feeds), lambda: sampan.load({str(DIGITS)!r})):
    before = turns
    while turns == before:
        action()
"""
    assert run_python("-c", script).returncode == 0


def test_a_fork_works_while_another_thread_runs(digits):
    many = np.tile(IMAGES, (64, 1, 1, 1))

    def check():
        assert_probabilities(*digits.run({"image": many}), np.tile(PROBABILITIES, (64, 1)))

    assert_works_in_busy_forks(check)


def test_exit_is_clean_while_threads_run():
    script = f"""
import threading, numpy as np, sampan
model = sampan.load({str(DIGITS)!r})
running = threading.Semaphore(0)
def work():
    while True:
        model.run({{"image": np.zeros((16, 1, 8, 8), "float32")}})
        running.release()
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
for _ in range(20):
    running.acquire()
"""
    result = run_python("-c", script)
    assert (result.returncode, result.stderr) == (0, "")


def test_import_is_silent_and_lazy():
    script = """
import sys
def handled(): return [line for line in open("/proc/self/status") if line.startswith(("SigCgt", "Threads"))]
before = handled()
import sampan
assert handled() == before
assert not {"numpy", "sampan.cli", "sampan.compat", "sampan.inference"} & set(sys.modules)
assert sampan.inference.Config and sampan.compat.install
"""
    result = run_python("-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_extension_exports_only_its_entry_point():
    library = sampan._native.__file__
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    assert symbols.split() == ["PyInit__native"]
