"""The flags' interface, and the effect of each that has one."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan
from networks import Network
from programs import Program
from samples import DIGITS, IMAGES, assert_probabilities, doubler, floats, run_python
from tools import flag_table

REGISTRY = sampan.core.globals()


@pytest.fixture(autouse=True)
def restore_flags():
    # Once set, paddle_num_threads is no longer at its default, so its test has a process of its own.
    names = [name for name in REGISTRY.keys() - {"FLAGS_paddle_num_threads"} if REGISTRY.is_public(name)]
    values = sampan.get_flags(names)
    yield
    sampan.set_flags(values)


def load(program, **options):
    return sampan.load_bytes(program.program_bytes(), program.weight_bytes(), **options)


def test_values_go_in_and_out_by_either_way():
    values = {"FLAGS_use_mkldnn": True, "FLAGS_eager_delete_tensor_gb": 1.5, "FLAGS_selected_gpus": "0,1"}
    sampan.set_flags(values)
    assert sampan.get_flags(tuple(values)) == values == {name: REGISTRY[name] for name in values}
    REGISTRY["FLAGS_eager_delete_tensor_gb"] = 2
    REGISTRY["FLAGS_call_stack_level"] = np.int32(0)
    assert repr(sampan.get_flags("FLAGS_eager_delete_tensor_gb")) == "{'FLAGS_eager_delete_tensor_gb': 2.0}"
    assert (REGISTRY["FLAGS_call_stack_level"], REGISTRY.get_default("FLAGS_call_stack_level")) == (0, 1)


def test_unknown_and_private_names():
    assert "FLAGS_nope" not in REGISTRY
    assert (REGISTRY.get("FLAGS_nope"), REGISTRY.get("FLAGS_nope", -1)) == (None, -1)
    assert REGISTRY["FLAGS_free_idle_chunk"] is False
    with pytest.raises(RuntimeError, match="no flag 'FLAGS_nope'"):
        REGISTRY["FLAGS_nope"]
    for name in ["FLAGS_nope", "FLAGS_free_idle_chunk"]:
        assert not REGISTRY.is_public(name)
        with pytest.raises(RuntimeError, match=name):
            REGISTRY[name] = True
        with pytest.raises(ValueError, match=name):
            sampan.get_flags(name)
        with pytest.raises(ValueError, match=name):
            sampan.set_flags({name: True})
    with pytest.raises(TypeError):
        sampan.set_flags(["FLAGS_benchmark"])


@pytest.mark.parametrize("value", [3, 1.5, "1", [1], 2**70])
def test_a_bad_value_changes_nothing(value):
    with pytest.raises(ValueError, match="FLAGS_call_stack_level must be an int from 0 to 2"):
        sampan.set_flags({"FLAGS_benchmark": True, "FLAGS_call_stack_level": value})
    assert (REGISTRY["FLAGS_benchmark"], REGISTRY["FLAGS_call_stack_level"]) == (False, 1)


def test_the_environment_is_read_at_import(monkeypatch):
    monkeypatch.setenv("FLAGS_use_mkldnn", "True")
    monkeypatch.setenv("FLAGS_eager_delete_tensor_gb", "-1")
    names = ["FLAGS_eager_delete_tensor_gb", "FLAGS_use_mkldnn"]
    code = f"import sampan; print(*sampan.get_flags({names}).values())"
    assert run_python("-c", code).stdout == "-1.0 True\n"
    monkeypatch.setenv("FLAGS_use_mkldnn", "maybe")
    assert "FLAGS_use_mkldnn must be a bool, but it is given 'maybe'" in run_python("-c", code).stderr


def test_flags_change_under_running_threads():
    model = sampan.load(DIGITS)
    names = ["FLAGS_check_nan_inf", "FLAGS_init_allocated_mem", "FLAGS_use_system_allocator"]

    def work(index):
        for turn in range(200):
            sampan.set_flags({names[(index + turn) % 3]: turn % 2, "FLAGS_selected_gpus": "0" * turn})
            assert_probabilities(model.run({"image": IMAGES})[0])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_the_manual_is_in_step():
    assert flag_table.PAGE.read_text(encoding="utf-8") == flag_table.page()


def test_check_nan_inf_names_the_first_bad_operator():
    program = Program()
    y = program.op("matmul_v2", X=program.feed("x", [-1, 2]), Y=np.eye(2, dtype="float32"))
    for name in ["relu", "log", "exp"]:  # The exponential hides the logarithm's infinity.
        y = program.op(name, X=y)
    program.fetch(y)
    bad = {"x": floats([1, -1])}
    assert load(program).run(bad)[0].tolist() == [[1, 0]]

    sampan.set_flags({"FLAGS_check_nan_inf": True})
    for model in [load(program), load(program, optimize=False)]:
        with pytest.raises(RuntimeError, match=r"log \(block 0, op 3\).* 0 are NaN and 1 are infinite"):
            model.run(bad)
        assert model.run({"x": floats([1, 1])})[0].tolist() == [[1, 1]]


def test_check_nan_inf_sees_inside_a_model_that_was_loaded_without_it():
    network = Network(0, channels=16)
    network.program.fetch(network.conv(network.conv(network.input, 16, (3, 3), 16), 16).var)
    model, feeds = load(network.program), {"x": np.full((1, 16, 40, 40), np.nan, "float32")}
    assert model.profile(feeds)[1].streamed
    sampan.set_flags({"FLAGS_check_nan_inf": True})
    with pytest.raises(RuntimeError, match=r"conv2d \(block 0, op 1\)"):
        model.run(feeds)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_call_stack_level(level):
    source = Program()
    x = source.feed("x", [-1])
    source.fetch(source.op("reshape2", X=x, shape=[2], op_callstack=['  File "net.py", line 7, in build']))
    program = sampan.static.Program.parse_from_string(source.program_bytes())
    sampan.set_flags({"FLAGS_call_stack_level": level})
    with pytest.raises(ValueError, match="cannot reshape 3 elements") as caught:
        sampan.static.Executor().run(
            program, feed={"x": floats(1, 2, 3)}, fetch_list=[source.fetches[0].name]
        )
    assert str(caught.value).count("net.py") == (level >= 1)
    assert str(caught.value).count("C++ stack") == (level == 2)


def test_paddle_num_threads_counts_once_it_is_set():
    code = f"""
import sampan
def threads(**options): return sampan.load({str(DIGITS)!r}, **options).threads
before = threads()
sampan.set_flags({{"FLAGS_paddle_num_threads": 1}})
print(before, threads(), threads(threads=before))"""
    default = sampan.load(DIGITS).threads
    assert run_python("-c", code).stdout.split() == [str(default), "1", str(default)]


def test_cpu_deterministic_gives_the_same_bits_however_the_work_is_cut(tmp_path):
    network = Network(0, channels=16)
    network.program.fetch(network.conv(network.conv(network.input, 16, (3, 3)), 16, (3, 3)).var)
    path, feeds = network.program.save(tmp_path), {"x": network.weights(1, 16, 150, 70)}

    def distinct_results():
        return len(
            {sampan._native.load(path, partitions=count).run(feeds)[0].tobytes() for count in (1, 2, 3)}
        )

    assert distinct_results() > 1
    sampan.set_flags({"FLAGS_cpu_deterministic": True})
    assert distinct_results() == 1


def test_benchmark_reports_each_step(capfd):
    model = sampan.load(DIGITS)
    steps = model.profile({"image": IMAGES})
    sampan.set_flags({"FLAGS_benchmark": True})
    model.run({"image": IMAGES})
    lines = capfd.readouterr().err.splitlines()
    assert all(step.kernel in line and step.source in line for step, line in zip(steps, lines, strict=True))


def test_the_memory_limit():
    model, large = load(doubler()), np.ones((8192, 4096), "float32")
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    sampan.set_flags({"FLAGS_fraction_of_cpu_memory_to_use": large.nbytes / 2 / physical})
    with pytest.raises(MemoryError, match=f"{large.nbytes} bytes.*FLAGS_fraction_of_cpu_memory_to_use"):
        model.run({"x": large})
    sampan.set_flags({"FLAGS_fraction_of_cpu_memory_to_use": 1})
    assert model.run({"x": large})[0][-1, -1] == 2


def test_the_system_allocator_keeps_nothing_between_runs():
    model, feeds = load(doubler(), threads=1), {"x": np.ones((500, 500), "float32")}

    def faults_of_a_later_run():
        model.run(feeds)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        model.run(feeds)
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    pages = feeds["x"].nbytes // resource.getpagesize()
    assert faults_of_a_later_run() < pages / 2
    sampan.set_flags({"FLAGS_use_system_allocator": True})
    assert faults_of_a_later_run() >= pages
