"""`sampan.inference`, used as the clients of `paddle.inference` use it."""

import gc
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sampan import inference
from sampan.inference import Config, DataType, PrecisionType, create_predictor
from samples import (
    DIGITS,
    IMAGES,
    PROBABILITIES,
    assert_probabilities,
    assert_works_in_busy_forks,
    difference_and_sum,
    doubler,
    floats,
    on_new_thread,
)

PROGRAM, WEIGHTS = str(DIGITS / "inference.pdmodel"), str(DIGITS / "inference.pdiparams")


def from_memory(program, weights):
    config = Config()
    config.set_model_buffer(program, len(program), weights, len(weights))
    return config


def predictor_of(program):
    return create_predictor(from_memory(program.program_bytes(), program.weight_bytes()))


def handles(predictor):
    """The input handles, then the output handles."""
    return [
        *map(predictor.get_input_handle, predictor.get_input_names()),
        *map(predictor.get_output_handle, predictor.get_output_names()),
    ]


def predict(predictor, array):
    source, result = handles(predictor)
    source.copy_from_cpu(array)
    predictor.run()
    return result.copy_to_cpu()


def configured(*calls):
    config = Config()
    for method, *arguments in calls:
        getattr(config, method)(*arguments)
    return config


CONFIGS = {
    "files": lambda: Config(PROGRAM, WEIGHTS),
    "PIR files": lambda: Config(DIGITS / "inference.json", Path(WEIGHTS)),
    "folder": lambda: Config(str(DIGITS)),
    "folder and prefix": lambda: Config(str(DIGITS), "inference"),
    "copy": lambda: Config(Config(PROGRAM, WEIGHTS)),
    "native": lambda: Config(Config(PROGRAM, WEIGHTS).to_native_config()),
    "native folder": lambda: Config(Config(DIGITS).to_native_config()),
    "memory": lambda: from_memory(Path(PROGRAM).read_bytes(), Path(WEIGHTS).read_bytes()),
    "set_model": lambda: configured(("set_model", "elsewhere"), ("set_model", PROGRAM, WEIGHTS)),
    "file by file": lambda: configured(("set_params_file", WEIGHTS), ("set_prog_file", PROGRAM)),
    "GPU withdrawn": lambda: configured(("set_model", DIGITS), ("enable_use_gpu", 100), ("disable_gpu",)),
}


@pytest.mark.parametrize("form", CONFIGS)
def test_each_way_to_name_a_model(form):
    assert_probabilities(predict(create_predictor(CONFIGS[form]()), IMAGES))


def test_config_reports_its_model():
    def source(config):
        return config.model_dir(), config.prog_file(), config.params_file(), config.model_from_memory()

    assert source(CONFIGS["files"]()) == ("", PROGRAM, WEIGHTS, False)
    assert source(CONFIGS["folder"]()) == (str(DIGITS), "", "", False)
    assert source(CONFIGS["folder and prefix"]()) == ("", str(DIGITS / "inference.json"), WEIGHTS, False)
    assert source(CONFIGS["memory"]()) == ("", "", "", True)
    assert PROGRAM in CONFIGS["files"]().summary()


@pytest.mark.parametrize(
    ("call", "getter", "value"),
    [
        (("switch_ir_optim", False), "ir_optim", False),
        (("switch_ir_optim", 0), "ir_optim", False),
        (("disable_mkldnn",), "mkldnn_enabled", False),
        (("disable_onednn",), "mkldnn_enabled", False),
        (("enable_mkldnn_bfloat16",), "onednn_bfloat16_enabled", True),
        (("enable_mkldnn_int8", {"conv2d"}), "mkldnn_int8_enabled", True),
        (("enable_memory_optim",), "memory_optim_enabled", True),
        (("enable_new_ir", True), "new_ir_enabled", True),
        (("enable_new_executor",), "new_executor_enabled", True),
        (("enable_profile",), "profile_enabled", True),
        (("disable_glog_info",), "glog_info_disabled", True),
        (("switch_use_feed_fetch_ops", True), "use_feed_fetch_ops_enabled", True),
        (("enable_tensorrt_inspector", True), "tensorrt_inspector_enabled", True),
        (("set_trt_dynamic_shape_info", {"image": [1, 1, 8, 8]}), "tensorrt_dynamic_shape_enabled", True),
        (("set_tensorrt_optimization_level", 5), "tensorrt_optimization_level", 5),
        (("set_cpu_math_library_num_threads", 10), "cpu_math_library_num_threads", 10),
    ],
)
def test_a_switch_is_remembered_and_changes_no_bit(call, getter, value):
    plain, tuned = Config(DIGITS), configured(("set_model", DIGITS), call)
    assert getattr(plain, getter)() != value
    assert getattr(tuned, getter)() == value
    assert (
        predict(create_predictor(tuned), IMAGES).tobytes()
        == predict(create_predictor(plain), IMAGES).tobytes()
    )


def test_accepts_the_tuning_of_ocr_clients():
    config = Config(PROGRAM, WEIGHTS)
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.set_cpu_math_library_num_threads(0)
    config.set_optimization_level(3)
    config.delete_pass("conv_transpose_eltwiseadd_bn_fuse_pass")
    config.pass_builder().set_passes(["fc_fuse_pass"])
    assert (config.use_gpu(), config.use_xpu(), config.tensorrt_engine_enabled()) == (False, False, False)
    assert_probabilities(predict(create_predictor(config), IMAGES))


@pytest.mark.parametrize(
    ("calls", "error", "message"),
    [
        ([], ValueError, "names no model"),
        ([("set_model", "absent.pdmodel", WEIGHTS)], FileNotFoundError, "absent.pdmodel"),
        ([("set_model", DIGITS, "absent")], FileNotFoundError, "absent"),
        (
            [("set_model_buffer", b"abc", 4, b"", 0)],
            ValueError,
            "prog_buffer_size is 4, but prog_buffer has 3",
        ),
        ([("set_cpu_math_library_num_threads", -1)], ValueError, "-1"),
        ([("set_model", DIGITS), ("enable_use_gpu", 100, 0, PrecisionType.Half)], RuntimeError, "cuda"),
        ([("enable_tensorrt_engine", 1 << 30)], RuntimeError, "no TensorRT"),
        ([("enable_xpu",)], RuntimeError, "no XPU"),
        ([("set_xpu_config", inference.XpuConfig())], RuntimeError, "set_xpu_config: Sampan has no XPU"),
        ([("set_model_buffer", b"", 0, b"", 0), ("to_native_config",)], ValueError, "in memory"),
        ([("enable_custom_device", "npu", 0)], RuntimeError, "no custom device"),
    ],
)
def test_a_request_that_cannot_be_met_is_an_error(calls, error, message):
    with pytest.raises(error, match=message):
        create_predictor(configured(*calls))


def test_the_pass_list_reads_back_and_outlives_its_config():
    config = Config()
    passes = config.pass_builder()
    passes.set_passes(["a", "b"])
    passes.insert_pass(0, "first")
    passes.insert_pass(30, "last")
    config.delete_pass("a")
    del config
    gc.collect()
    assert passes.all_passes() == ["first", "b", "last"]


def test_what_would_be_ignored_wrongly_is_refused():
    with pytest.raises(NotImplementedError, match="no hooks"):
        predictor_of(doubler()).register_output_hook(print)
    with pytest.raises(NotImplementedError, match="mixed precision"):
        inference.convert_to_mixed_precision(PROGRAM, WEIGHTS, "a", "b", PrecisionType.Half, 1)


def test_enumerations_have_paddles_values():
    assert Config.Precision.Half is Config.Half is PrecisionType.Half
    assert [PrecisionType.Float32, PrecisionType.Int8, PrecisionType.Half] == [0, 1, 2]
    assert [DataType.FLOAT32, DataType.INT64, DataType.INT32, DataType.FLOAT64] == [0, 1, 2, 7]
    assert inference.get_num_bytes_of_data_type(DataType.INT64) == 8
    fields = dict(line.split(": ") for line in inference.get_version().splitlines())
    assert list(fields) == ["version", "commit", "branch"]


def test_names_keep_the_programs_order():
    predictor = predictor_of(difference_and_sum())
    assert (predictor.get_input_names(), predictor.get_output_names()) == (["b", "a"], ["minus", "added"])
    with pytest.raises(RuntimeError, match="no input 'minus'; its inputs are 'b', 'a'"):
        predictor.get_input_handle("minus")


def test_run_takes_a_list():
    predictor = predictor_of(difference_and_sum())
    assert predictor.run([floats(5), floats(1)]) == [4, 6]
    with pytest.raises(ValueError, match="each of 'b', 'a', but was given 3"):
        predictor.run([floats(5)] * 3)


def test_handles_last_through_shape_changes_and_shrinking():
    predictor = create_predictor(Config(DIGITS))
    image, scores = handles(predictor)
    assert (image.shape(), scores.shape(), scores.type()) == ([-1, 1, 8, 8], [-1, 10], DataType.FLOAT32)
    results = {}
    for batch in (3, 1, 0, 4):
        image.reshape(IMAGES[:batch].shape)
        assert image.shape() == [batch, 1, 8, 8]
        image.copy_from_cpu(IMAGES[:batch])
        predictor.run()
        predictor.clear_intermediate_tensor()
        predictor.try_shrink_memory()
        assert scores.shape() == [batch, 10]
        results[batch] = scores.copy_to_cpu()
    for batch, result in results.items():
        assert_probabilities(result, PROBABILITIES[:batch])


def test_a_handle_keeps_its_predictor_alive():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    predict(predictor, floats([1, 2]))
    del predictor
    gc.collect()
    assert (x.copy_to_cpu().tolist(), twice.copy_to_cpu().tolist()) == ([[1, 2]], [[2, 4]])


def test_copies_go_both_ways():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    data = np.ones((400, 400), "float32")
    x.copy_from_cpu(data)
    data[:] = 7
    predictor.run()
    twice.copy_to_cpu()[:] = 9
    assert (twice.copy_to_cpu() == 2).all()


def test_shared_data_is_read_in_place_and_kept_alive():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    data = np.ones((400, 400), "float32")
    x.share_external_data(data)
    data[:] = 7
    del data
    predictor.run()
    assert (twice.copy_to_cpu() == 14).all()


def test_reshape_keeps_the_elements_only_if_they_fit():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    x.copy_from_cpu(floats(1, 2, 3, 4))
    x.reshape([2, 2])
    predictor.run()
    assert twice.copy_to_cpu().tolist() == [[2, 4], [6, 8]]
    x.reshape([3, 3])
    with pytest.raises(RuntimeError, match="input 'x' has no data"):
        predictor.run()


def test_misuse_is_named_and_does_no_harm():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    with pytest.raises(RuntimeError, match="'twice' has no data"):
        twice.copy_to_cpu()
    with pytest.raises(RuntimeError, match="input 'x' has no data"):
        predictor.run()
    with pytest.raises(ValueError, match="'twice', which is an output"):
        twice.copy_from_cpu(floats([1]))
    with pytest.raises(TypeError, match="'x' must be a NumPy array"):
        x.copy_from_cpu([[1.0]])
    with pytest.raises(ValueError, match="'x' declares a LoD of 0 levels"):
        x.set_lod([[0, 1]])
    x.set_lod([])
    assert x.lod() == []
    assert predict(predictor, floats([1])) == 2


def test_a_failed_run_leaves_no_stale_result():
    predictor = predictor_of(doubler())
    predict(predictor, floats([1]))
    with pytest.raises(ValueError, match="float64"):
        predict(predictor, np.ones((1, 1)))
    with pytest.raises(RuntimeError, match="last run failed"):
        handles(predictor)[1].copy_to_cpu()


def test_an_input_stays_until_it_is_replaced():
    predictor = predictor_of(difference_and_sum())
    b, a, minus, _ = handles(predictor)
    a.copy_from_cpu(floats(1))
    for value in (5, 8):
        b.copy_from_cpu(floats(value))
        predictor.run()
        assert minus.copy_to_cpu() == value - 1


def test_clones_have_handles_of_their_own():
    first = predictor_of(doubler())
    second = first.clone()
    predict(first, floats([1]))
    predict(second, floats([5]))
    assert [handles(predictor)[1].copy_to_cpu() for predictor in (first, second)] == [2, 10]


def test_a_pool_holds_separate_predictors():
    pool = inference.PredictorPool(Config(DIGITS), 2)
    assert pool.retrieve(0) is not pool.retrieve(1)
    assert_probabilities(predict(pool.retrieve(1), IMAGES))
    with pytest.raises(IndexError, match="index 2"):
        pool.retrieve(2)


def test_a_steady_loop_takes_no_fresh_pages():
    predictor = predictor_of(doubler())
    data = np.ones((512, 512), "float32")  # 256 pages, too few for a huge one

    def faults_in(runs):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(runs):
            predict(predictor, data)
            predictor.try_shrink_memory()
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    faults_in(5)
    assert faults_in(20) < 256


def test_the_memory_of_one_huge_input_goes_back():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    predictor = predictor_of(doubler())
    huge = np.ones((3000, 4000), "float32")
    before = resident()
    for data in [huge, *[huge[:300, :300]] * 20]:
        predict(predictor, data)
        predictor.try_shrink_memory()
    assert resident() - before < huge.nbytes / 2


def test_threads_that_share_a_predictor_get_their_own_results():
    predictor = predictor_of(difference_and_sum())
    b, a, minus, added = handles(predictor)
    count = 8
    barrier = threading.Barrier(count)

    def work(index):
        for turn in range(50):
            pause = barrier.wait if turn % 2 else lambda: None  # Lockstep is the worst interleaving.
            b.reshape([index + 1])
            b.copy_from_cpu(np.full(index + 1, turn, "float32"))
            a.copy_from_cpu(np.full(index + 1, index, "float32"))
            pause()
            predictor.run()
            pause()
            yield minus.copy_to_cpu().tolist(), added.copy_to_cpu().tolist()

    with ThreadPoolExecutor(count) as pool:
        for index, results in enumerate(pool.map(lambda index: list(work(index)), range(count))):
            size = index + 1
            assert results == [([turn - index] * size, [turn + index] * size) for turn in range(50)]


def test_steps_in_sequence_may_be_on_any_thread():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second, ThreadPoolExecutor(1) as third:
        orders = [
            (first, first, first),
            (second, first, first),
            (first, second, first),
            (first, second, third),
        ]
        for value, (writer, runner, reader) in enumerate(2 * orders):
            writer.submit(x.copy_from_cpu, floats([value])).result()
            runner.submit(predictor.run).result()
            assert reader.submit(twice.copy_to_cpu).result() == 2 * value


def test_an_input_outlives_the_thread_that_copied_it():
    predictor = predictor_of(doubler())
    x, twice = handles(predictor)
    predict(predictor, floats([1]))
    on_new_thread(x.share_external_data, floats([3]))
    for _ in range(2):
        predictor.run()
        assert twice.copy_to_cpu() == 6


def test_a_thread_is_refused_rather_than_given_anothers_data():
    predictor = predictor_of(difference_and_sum())
    b, a, minus, _ = handles(predictor)

    def request(value):
        b.copy_from_cpu(floats(value))
        a.copy_from_cpu(floats(value))
        predictor.run()
        minus.copy_to_cpu()

    request(1)
    on_new_thread(request, 2)
    with pytest.raises(RuntimeError, match=r"already read its output 'minus'.*clone"):
        minus.copy_to_cpu()
    with pytest.raises(RuntimeError, match=r"replaced this thread's input 'b'.*clone"):
        predictor.run()
    b.copy_from_cpu(floats(3))
    with pytest.raises(RuntimeError, match=r"replaced this thread's input 'a'.*clone"):
        predictor.run()


def test_a_fork_works_while_another_thread_predicts():
    predictor = create_predictor(Config(DIGITS))

    def check():
        assert_probabilities(predict(predictor, IMAGES))

    assert_works_in_busy_forks(check)
