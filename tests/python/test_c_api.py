"""libpaddle_inference_c has Paddle's functions and layouts, and gives the Python API's results."""

import ctypes
import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_int64, c_size_t, c_uint64
from pathlib import Path

import numpy as np
import pytest

import c_api
import sampan
from c_api import Handle, call, config_for, copy_in, copy_out, create_predictor, handles, is_true, last_error
from programs import Program
from samples import DIGITS
from tools.environments import ROOT

LISTED = re.findall(
    r"^PD_\w+", (Path(__file__).parent / "fixtures" / "c_api_functions.txt").read_text(), re.M
)
IMAGES = np.load(DIGITS / "sample.npy")


def from_python(images):
    return sampan.load(DIGITS).run({"image": images})[0]


def with_handles(config):
    predictor = create_predictor(config)
    assert predictor, last_error()
    return predictor, *handles(predictor, "Input"), *handles(predictor, "Output")


def config_of_bytes(program, weights):
    config = call("ConfigCreate", gives=Handle)
    call("ConfigSetModelBuffer", config, program, c_size_t(len(program)), weights, c_size_t(len(weights)))
    return config


def doubler(dtype, shape=(-1, 2), **declared):
    program = Program()
    x = program.feed("x", shape, dtype, **declared)
    program.fetch(program.op("elementwise_add", X=x, Y=x))
    return with_handles(config_of_bytes(program.program_bytes(), b""))


@pytest.fixture
def digits():
    predictor, image, output = with_handles(config_for(DIGITS))
    yield predictor, image, output
    call("PredictorDestroy", predictor)
    call("TensorDestroy", image)
    call("TensorDestroy", output)


def test_exactly_paddles_functions_are_declared_and_exported():
    header = (ROOT / "src" / "paddle_inference_c" / "pd_inference_api.h").read_text()
    assert sorted(re.findall(r"(PD_\w+)\(", header)) == sorted(LISTED)
    assert sorted(c_api.exported_symbols(c_api.LIBRARY)) == sorted([*LISTED, "SampanLastError"])


def test_the_version_is_as_paddlesharp_parses_it():
    version = call("GetVersion", gives=c_char_p).decode()
    assert version == sampan.inference.get_version()
    assert [int(part) for part in version.split("\n")[0].split(":")[1].split(".")] == [3, 2, 2]


@pytest.mark.parametrize("program", ["inference.pdmodel", "inference.json"])
@pytest.mark.parametrize("way", ["together", "apart", "buffers"])
def test_each_way_of_naming_a_model(program, way):
    files = [DIGITS / program, DIGITS / "inference.pdiparams"]
    config = config_of_bytes(*map(Path.read_bytes, files))
    if way == "together":
        call("ConfigSetModel", config, *map(bytes, files))
    elif way == "apart":
        call("ConfigSetProgFile", config, bytes(files[0]))
        call("ConfigSetParamsFile", config, bytes(files[1]))
    assert is_true("ConfigModelFromMemory", config) == (way == "buffers")
    names = [call(f"ConfigGet{part}File", config, gives=c_char_p) for part in ("Prog", "Params")]
    assert names == ([b"", b""] if way == "buffers" else list(map(bytes, files)))

    predictor, image, output = with_handles(config)
    for images in (IMAGES, IMAGES[:1], IMAGES[:0], IMAGES[::-1].copy()):
        copy_in(image, images)
        assert is_true("PredictorRun", predictor)
        expected = sampan.load(files[0]).run({"image": images})[0]
        np.testing.assert_array_equal(copy_out(output), expected, strict=True)
        assert call("PredictorTryShrinkMemory", predictor, gives=c_uint64) == 0


@pytest.mark.parametrize("side", ["Input", "Output"])
def test_names_and_infos(digits, side):
    (spec,) = getattr(sampan.load(DIGITS), f"{side.lower()}s")
    predictor = digits[0]

    def read(infos):
        return [(i[0].name[0].items(), i[0].shape[0].items(), i[0].dtype) for i in infos]

    infos = c_api.take(f"PredictorGet{side}Infos", predictor, c_api.Infos, "IOInfosDestroy", read)
    assert infos == [(spec.name.encode() + b"\0", list(spec.shape), 0)]
    assert call(f"PredictorGet{side}Num", predictor, gives=c_size_t) == 1
    assert call("TensorGetName", *handles(predictor, side), gives=c_char_p).decode() == spec.name


@pytest.mark.parametrize(("code", "dtype"), list(enumerate(c_api.SUFFIXES)))
def test_each_element_type(code, dtype):
    predictor, x, y = doubler(dtype)
    values = np.arange(6, dtype=dtype).reshape(3, 2)
    copy_in(x, values)
    assert is_true("PredictorRun", predictor)
    assert call("TensorGetDataType", y, gives=c_int32) == code
    np.testing.assert_array_equal(copy_out(y), 2 * values, strict=True)


def test_another_element_type_is_unknown():
    assert call("TensorGetDataType", doubler("float64")[1], gives=c_int32) == -1


def test_memory_in_place_serves_run_after_run(digits):
    predictor, image, output = digits
    c_api.reshape(image, IMAGES.shape)
    pixels = np.ctypeslib.as_array(
        call("TensorMutableDataFloat", image, 0, gives=POINTER(c_float)), IMAGES.shape
    )
    for images in (IMAGES, IMAGES[::-1]):
        c_api.reshape(image, IMAGES.shape)
        pixels[...] = images
        assert is_true("PredictorRun", predictor)
        place, count = c_int32(-1), c_int32()
        data = call("TensorDataFloat", output, byref(place), byref(count), gives=POINTER(c_float))
        assert (place.value, data[: count.value]) == (0, from_python(images).ravel().tolist())


def test_a_lod_goes_in_and_comes_out():
    predictor, x, y = doubler("float32", lod_level=2)
    assert c_api.lod_of(x) == []
    lod = [[0, 1, 3], [0, 2, 2, 5]]
    c_api.set_lod(x, lod)
    copy_in(x, np.ones((5, 2), "f4"))
    assert is_true("PredictorRun", predictor)
    assert c_api.lod_of(x) == c_api.lod_of(y) == lod

    copy_in(x, np.ones((4, 2), "f4"))
    assert not is_true("PredictorRun", predictor)
    assert "must end at 4" in last_error()
    c_api.set_lod(x, [[0, 2**63]])
    assert "does not fit" in last_error()


def test_a_caller_may_move_to_another_thread_between_any_two_calls(digits):
    """As a goroutine does."""
    predictor, image, output = digits
    threads = [ThreadPoolExecutor(1) for _ in range(3)]
    for turn, (feeder, runner, reader) in enumerate(itertools.product(threads, repeat=3)):
        images = IMAGES[turn % 4 :]
        feeder.submit(copy_in, image, images).result()
        assert runner.submit(is_true, "PredictorRun", predictor).result()
        np.testing.assert_array_equal(reader.submit(copy_out, output).result(), from_python(images))


def test_clones_run_at_once_and_outlive_their_original():
    original = create_predictor(config_for(DIGITS))
    clones = [call("PredictorClone", original, gives=Handle) for _ in IMAGES]
    call("PredictorDestroy", original)

    def read(clone, image):
        (x,), (y,) = handles(clone, "Input"), handles(clone, "Output")
        answers = set()
        for _ in range(50):
            copy_in(x, image[None])
            assert is_true("PredictorRun", clone)
            answers.add(copy_out(y).argmax())
        return answers

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read, clones, IMAGES)) == [{2}, {0}, {7}, {5}]


def test_a_handle_outlives_its_predictor():
    predictor, image, output = with_handles(config_for(DIGITS))
    copy_in(image, IMAGES)
    assert is_true("PredictorRun", predictor)
    with ThreadPoolExecutor(2) as finalizers:
        finalizers.submit(call, "PredictorDestroy", predictor)
        finalizers.submit(call, "TensorDestroy", image)
    np.testing.assert_array_equal(copy_out(output), from_python(IMAGES))
    call("TensorDestroy", output)


@pytest.mark.parametrize(
    ("setter", "arguments", "getter", "afterwards"),
    [
        ("SwitchIrOptim", [0], "IrOptim", False),
        ("EnableNewIR", [1], "NewIREnabled", True),
        ("EnableNewExecutor", [1], "NewExecutorEnabled", True),
        ("EnableMemoryOptim", [1], "MemoryOptimEnabled", True),
        ("EnableProfile", [], "ProfileEnabled", True),
        ("DisableGlogInfo", [], "GlogInfoDisabled", True),
        ("DisableFCPadding", [], "UseFcPadding", False),
        ("EnableCudnn", [], "CudnnEnabled", True),
        ("EnableGpuMultiStream", [], "ThreadLocalStreamEnabled", True),
        ("EnableONNXRuntime", [], "ONNXRuntimeEnabled", True),
        ("DisableMKLDNN", [], "OnednnEnabled", False),
        ("DisableONEDNN", [], "MkldnnEnabled", False),
        ("EnableMkldnnBfloat16", [], "OnednnBfloat16Enabled", True),
        ("EnableOnednnInt8", [], "MkldnnInt8Enabled", True),
        ("EnableMkldnnQuantizer", [], "MkldnnQuantizerEnabled", True),
        ("EnableTensorRtDla", [0], "TensorRtDlaEnabled", True),
        ("EnableTensorRtOSS", [], "TensorRtOssEnabled", True),
        ("EnableTunedTensorRtDynamicShape", [b"ranges", 1], "TrtAllowBuildAtRuntime", True),
    ],
)
def test_a_switch_is_read_back_and_changes_nothing(setter, arguments, getter, afterwards):
    config = config_for(DIGITS)
    assert is_true(f"Config{getter}", config) != afterwards
    call(f"Config{setter}", config, *arguments)
    assert is_true(f"Config{getter}", config) == afterwards
    predictor, image, output = with_handles(config)
    copy_in(image, IMAGES)
    assert is_true("PredictorRun", predictor)
    np.testing.assert_array_equal(copy_out(output), from_python(IMAGES))


def test_passes_threads_and_the_summary():
    config = config_for(DIGITS)
    assert c_api.texts("ConfigAllPasses", config) == []
    for name in (b"a", b"b"):
        call("ConfigAppendPass", config, name)
    call("ConfigInsertPass", config, c_size_t(0), b"c")
    call("ConfigDeletePass", config, b"a")
    assert c_api.texts("ConfigAllPasses", config) == ["c", "b"]
    call("ConfigSetCpuMathLibraryNumThreads", config, 3)
    assert call("ConfigGetCpuMathLibraryNumThreads", config, gives=c_int32) == 3
    summary = c_api.take("ConfigSummary", config, c_api.Text, "CstrDestroy")
    assert b"threads: 3\n" in summary
    assert summary.index(b"\0") == len(summary) - 1


@pytest.mark.parametrize(
    ("setter", "arguments", "complaint"),
    [
        ("EnableUseGpu", [c_uint64(100), 0, 0], "'cuda' is not available"),
        ("EnableTensorRtEngine", [c_int64(1), 1, 3, 0, 0, 0], "no TensorRT back end"),
        ("EnableXpu", [0, 0, 0, b"", b"int16", 0, 0], "no XPU back end"),
        ("EnableCustomDevice", [b"npu", 0, 0], "no custom device back end"),
        ("SetModelDir", [bytes(DIGITS / "absent")], "absent"),
        ("SetModel", [None, None], "must not be null"),
        ("SetModelBuffer", [b"\xff\xff", c_size_t(2), None, c_size_t(0)], "program"),
        ("SetCpuMathLibraryNumThreads", [-2], "but is -2"),
        ("SetInvalid", [], "not valid"),
    ],
)
def test_a_config_that_cannot_be_honoured_gives_no_predictor(setter, arguments, complaint, capfd):
    config = config_for(DIGITS)
    call(f"Config{setter}", config, *arguments)
    assert not create_predictor(config)
    assert complaint in last_error()
    assert last_error() in capfd.readouterr().err


def test_a_request_for_the_gpu_can_be_withdrawn():
    config = config_for(DIGITS)
    call("ConfigEnableUseGpu", config, c_uint64(500), 1, 0)
    assert is_true("ConfigUseGpu", config)
    read_back = [
        call(f"Config{name}", config, gives=c_int32) for name in ("MemoryPoolInitSizeMb", "GpuDeviceId")
    ]
    assert read_back == [500, 1]
    call("ConfigDisableGpu", config)
    assert create_predictor(config)
    assert last_error() is None


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda x: copy_in(x, IMAGES.astype("i4")), "must be float32"),
        (lambda x: copy_in(x, IMAGES[0]), "but it is float32 [1,8,8]"),
        (lambda x: copy_in(x, np.ones((1, 3, 8, 8), "f4")), "cannot take"),
        (lambda x: c_api.reshape(x, (1, 1, 8, 8)), "has no data"),
        (lambda x: c_api.reshape(x, (-4, 1, 8, 8)), "has no data"),
        (lambda x: c_api.reshape(x, (1,) * 10), "has no data"),
        (lambda x: copy_in(x, np.broadcast_to(np.float32(0), (2**20, 2**20, 2**20))), "has no data"),
        (lambda x: call("TensorCopyFromCpuFloat", x, None), "has no data"),
        (lambda x: call("TensorMutableDataFloat", x, 1), "has no data"),
    ],
)
def test_a_bad_input_fails_the_run_and_leaves_no_older_result(digits, mistake, complaint):
    predictor, image, output = digits
    for spoil in (lambda x: None, mistake, lambda x: None):
        copy_in(image, IMAGES)
        spoil(image)
        assert is_true("PredictorRun", predictor) == (spoil is not mistake)
        if spoil is mistake:
            assert complaint in last_error()
            assert copy_out(output).size == 0
            assert "its last run failed" in last_error()
        else:
            np.testing.assert_array_equal(copy_out(output), from_python(IMAGES))


def test_other_mistakes_are_named(digits):
    predictor, image, output = digits
    assert not call("PredictorGetInputHandle", predictor, b"picture", gives=Handle)
    assert last_error() == "the model has no input 'picture'; its inputs are 'image'"
    call("TensorCopyFromCpuFloat", image, IMAGES.ctypes)
    assert "PD_TensorReshape first" in last_error()
    c_api.reshape(output, (1,))
    assert "is an output" in last_error()

    copy_in(image, IMAGES)
    assert is_true("PredictorRun", predictor)
    untouched = np.zeros(40, "i8")
    call("TensorCopyToCpuInt64", output, untouched.ctypes)
    assert "was read as int64, but it is float32" in last_error()
    assert not untouched.any()


@pytest.mark.parametrize("name", sorted(set(LISTED) - {"PD_ConfigCreate", "PD_GetVersion"}))
def test_null_is_refused_or_destroyed_as_nothing(name):
    call("GetVersion")
    call(name.removeprefix("PD_"), *[ctypes.c_void_p()] * 8)
    assert last_error() is None if name.endswith("Destroy") else "must not be null" in last_error()
