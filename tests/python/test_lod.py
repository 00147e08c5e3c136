"""A LoD from feed to fetch, through every way of running a program."""

import numpy as np
import pytest

import sampan
from programs import Program
from sampan import core, inference, static
from samples import run_python

ROWS = np.arange(10, dtype="float32").reshape(5, 2)


def sequences(lengths, array=ROWS):
    tensor = core.LoDTensor(lengths)
    tensor.set(array)
    return tensor


@pytest.fixture
def path(tmp_path):
    """Fetches the sum of two feeds, of which one has a LoD, and the total of its rows."""
    p = Program()
    total = p.op("elementwise_add", X=p.feed("plain", [-1, 2]), Y=p.feed("x", [-1, 2], lod_level=1))
    p.fetch(p.op("relu", X=total), p.op("reduce_sum", X=total, dim=[0], keep_dim=True))
    return p.save(tmp_path)


def test_a_model_passes_the_lod_on_with_the_rows(path):
    model = sampan.load(path)
    assert [spec.lod_level for spec in (*model.inputs, *model.outputs)] == [0, 1, 1, 0]
    feeds = {"plain": ROWS, "x": sequences([[2, 0, 3]])}
    results = model.run(feeds, return_numpy=False)
    assert [result.lod() for result in results] == [[[0, 2, 2, 5]], []]
    assert np.array(results[0]).tolist() == model.run(feeds)[0].tolist() == (2 * ROWS).tolist()


def test_a_lod_that_nothing_needs_may_be_left_out(path):
    results = sampan.load(path).run({"plain": ROWS, "x": ROWS}, return_numpy=False)
    assert [result.lod() for result in results] == [[], []]


def test_a_result_with_other_rows_has_no_lod():
    p = Program()
    p.fetch(p.op("gather", X=p.feed("x", [-1, 2], lod_level=1), Index=p.feed("index", [-1], "int64")))
    feeds = {"x": sequences([[2, 3]]), "index": np.array([4, 0])}
    assert sampan.load_bytes(p.program_bytes()).run(feeds, return_numpy=False)[0].lod() == []


def test_results_have_a_lod_before_the_core_is_imported(path):
    code = f"""
import numpy as np, sampan
x = np.ones((1, 2), "float32")
print(sampan.load({str(path)!r}).run({{"plain": x, "x": x}}, return_numpy=False)[0])"""
    assert run_python("-c", code).stdout == "LoDTensor(float32[1,2])\n"


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": sequences([[2, 2]])}, "'x': level 0 of the LoD must end at 5"),
        ({"x": sequences([[2], [2, 3]])}, "'x' declares a LoD of 1 levels, but it was given 2"),
        ({"plain": sequences([[5]])}, "'plain' declares a LoD of 0 levels"),
        ({"x": core.LoDTensor()}, "'x' is not initialised"),
    ],
)
def test_a_wrong_lod_is_refused(path, feeds, message):
    with pytest.raises(ValueError, match=message):
        sampan.load(path).run({"plain": ROWS, "x": ROWS} | feeds)


def test_a_handle_keeps_its_lod_whatever_is_copied_in(path):
    predictor = inference.create_predictor(inference.Config(str(path), ""))
    x, output = predictor.get_input_handle("x"), predictor.get_output_handle(predictor.get_output_names()[0])
    x.set_lod([[0, 1, 5]])
    assert (x.lod(), x.shape(), output.lod()) == ([[0, 1, 5]], [-1, 2], [])
    predictor.get_input_handle("plain").copy_from_cpu(ROWS)
    for factor in (1, 2):
        x.copy_from_cpu(ROWS * factor)
        predictor.run()
        assert output.lod() == [[0, 1, 5]]
    x.set_lod([[0, 5]])
    predictor.run()
    assert (output.lod(), output.copy_to_cpu().tolist()) == ([[0, 5]], (3 * ROWS).tolist())
    assert predictor.run([ROWS, sequences([[4, 1]])], return_numpy=False)[0].lod() == [[0, 4, 5]]
    with pytest.raises(ValueError, match="'x': level 0 of the LoD"):
        x.set_lod([[1, 5]])
    with pytest.raises(ValueError, match="which is an output"):
        output.set_lod([[0, 5]])


def test_an_executor_compiles_once_for_each_number_of_levels(path):
    exe = static.Executor()
    program, _, fetches = static.load_inference_model(path, exe)
    for lengths in ([[5]], [[1, 4]], [[2], [1, 4]]):
        results = exe.run(program, {"plain": ROWS, "x": sequences(lengths)}, fetches, return_numpy=False)
        assert results[0].recursive_sequence_lengths() == lengths
    assert exe._executor.compilations == 2


def test_an_operator_reads_and_writes_the_lods_of_a_scope():
    scope, desc = core.Scope(), core.OpDesc()
    tensor = scope.var("x").get_tensor()
    tensor.set(ROWS)
    tensor.set_lod([[0, 3, 5]])
    desc.set_type("relu")
    desc.set_input("X", ["x"])
    desc.set_output("Out", ["y"])
    core.Operator.create(desc).run(scope, core.CPUPlace())
    assert scope.find_var("y").get_tensor().lod() == [[0, 3, 5]]


@pytest.mark.parametrize(("options", "lengths"), [([], "[[20]]"), (["--lengths", "x=2,0,1"], "[[2, 0, 1]]")])
def test_the_command_line_makes_random_sequences(path, options, lengths):
    assert f"sequences of lengths {lengths}" in run_python("-m", "sampan", "run", path, *options).stdout
    assert run_python("-m", "sampan", "diff", path, *options).returncode == 0
