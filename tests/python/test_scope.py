"""Scopes, what they hold, and operators run alone on them."""

import gc

import numpy as np
import pytest

from sampan import core
from samples import floats

CPU = core.CPUPlace()


def tensor_of(array):
    tensor = core.LoDTensor()
    tensor.set(array, CPU)
    return tensor


def scope_with(**arrays):
    scope = core.Scope()
    for name, array in arrays.items():
        scope.var(name).get_tensor().set(array, CPU)
    return scope


def value(scope, name):
    return np.array(scope.find_var(name).get_tensor()).tolist()


def operator(type, inputs, outputs, **attrs):
    desc = core.OpDesc()
    desc.set_type(type)
    for slot, name in inputs.items():
        desc.set_input(slot, [name])
    for slot, name in outputs.items():
        desc.set_output(slot, [name])
    for name, attr in attrs.items():
        desc._set_attr(name, attr)
    return core.Operator.create(desc)


def test_a_kid_sees_its_ancestors_and_may_hide_them():
    root = core.Scope()
    kid = root.new_scope()
    grandkid = kid.new_scope()
    root.var("a").set_int(1)
    assert grandkid.find_var("a").get_int() == 1
    kid.var("a").set_int(2)
    kid.var("b")
    assert (grandkid.find_var("a").get_int(), root.find_var("a").get_int(), root.find_var("b")) == (
        2,
        1,
        None,
    )
    assert (root._kids(), kid.local_var_names(), kid.size()) == ([kid], ["a", "b"], 2)
    kid.erase(["a", "absent"])
    assert grandkid.find_var("a").get_int() == 1


def test_what_is_held_outlives_erasing_dropping_and_its_scope():
    root = scope_with(shared=floats(3))
    kid = root.new_scope()
    tensor = kid.var("w").get_tensor()
    tensor.set(floats(1, 2), CPU)
    kid.erase(["w"])
    del root
    gc.collect()
    assert value(kid, "shared") == [3]
    grandkid = kid.new_scope()
    kid.drop_kids()
    assert grandkid.find_var("shared") is None
    del kid, grandkid
    gc.collect()
    assert np.array(tensor).tolist() == [1, 2]


def test_nesting_has_a_limit():
    scope = core.Scope()
    with pytest.raises(NotImplementedError, match="nested more than 1000"):
        for _ in range(100_000):
            scope = scope.new_scope()


def test_a_variable_keeps_its_first_kind():
    variable = core.Scope().var("v")
    assert not variable._is_initialized()
    variable.set_float(0.1)
    assert (variable.is_float(), variable.is_int(), variable.get_float()) == (True, False, 0.1)
    with pytest.raises(ValueError, match="must hold a LoDTensor, but it holds a float"):
        variable.get_tensor()


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_a_tensor_copies_in_and_out(dtype, shape):
    source = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype).T
    expected = source.copy()
    tensor = tensor_of(source)
    source[...] = 1
    np.asarray(tensor)[...] = 1
    np.testing.assert_array_equal(np.array(tensor), expected, strict=True)
    assert tensor.shape() == list(expected.shape)


def test_an_empty_tensor_cannot_be_read():
    with pytest.raises(RuntimeError, match="not initialised"):
        np.array(core.LoDTensor())


def test_offsets_and_lengths_are_two_views_of_a_lod():
    tensor = tensor_of(np.zeros((5, 1), np.float32))
    tensor.set_lod([[0, 2, 3], [0, 2, 2, 5]])
    assert tensor.recursive_sequence_lengths() == [[2, 1], [2, 0, 3]]
    assert tensor.has_valid_recursive_sequence_lengths()
    tensor.set_recursive_sequence_lengths([[1, 4]])
    assert tensor.lod() == core.LoDTensor([[1, 4]]).lod() == [[0, 1, 5]]
    tensor.set(floats(1), CPU)
    assert not tensor.has_valid_recursive_sequence_lengths()
    with pytest.raises(ValueError, match="not the lengths"):
        tensor.set_recursive_sequence_lengths([[6, -1]])


@pytest.mark.parametrize("lod", [[[0]], [[1, 5]], [[0, 3, 2, 5]], [[0, 4]], [[0, 3], [0, 2, 5]]])
def test_a_bad_lod_is_refused(lod):
    tensor = tensor_of(np.zeros(5, np.float32))
    with pytest.raises(ValueError, match="level 0 of the LoD"):
        tensor.set_lod(lod)
    assert tensor.lod() == []


def test_selected_rows_and_arrays_live_in_their_variable():
    scope = core.Scope()
    rows = scope.var("rows").get_selected_rows()
    rows.set_rows([4, 0])
    rows.set_height(9)
    rows.get_tensor().set(np.ones((2, 3), np.float32), CPU)
    again = scope.find_var("rows").get_selected_rows()
    assert (again.rows(), again.height(), again.numel()) == ([4, 0], 9, 6)
    assert core.SelectedRows([1], 2).rows() == [1]

    array = scope.var("array").get_lod_tensor_array()
    array.append(tensor_of(floats(0)))
    first = array[0]
    for number in range(1, 100):
        array.append(tensor_of(floats(number)))
    first.set(floats(-1), CPU)
    array[-1] = tensor_of(floats(7))
    assert [np.array(item)[0] for item in scope.var("array").get_lod_tensor_array()] == [-1, *range(1, 99), 7]


def test_other_places_are_values_that_cannot_be_used():
    gpu = core.CUDAPlace(1)
    assert (repr(gpu), gpu == core.CUDAPlace(1), gpu == core.XPUPlace(1)) == ("Place(gpu:1)", True, False)
    for use in (lambda: core.LoDTensor().set(floats(1), gpu), lambda: core.Executor(gpu)):
        with pytest.raises(RuntimeError, match=r"Place\(gpu:1\) is not available"):
            use()


def test_an_operator_runs_alone_with_its_current_attributes():
    scope = scope_with(x=floats(1, 2))
    scale = operator("scale", {"X": "x"}, {"Out": "x"}, scale=3.0)
    assert (scale.type(), scale.attr("bias"), scale.inputs()) == ("scale", 0, {"X": ["x"]})
    scale.run(scope, CPU)
    scale.set_attr("bias", 1)
    scale.run(scope, CPU)
    assert value(scope, "x") == [10, 19]
    with pytest.raises(RuntimeError, match="scale has no attribute 'slope'"):
        scale.set_attr("slope", 1.0)


def test_an_operator_takes_a_shape_from_the_elements_of_an_input():
    scope = scope_with(x=floats(1, 2, 3, 4), shape=np.array([2, -1], np.int32))
    reshape = operator("reshape2", {"X": "x", "Shape": "shape"}, {"Out": "y", "XShape": "@TEMP@"})
    reshape.runtime_infer_shape(scope)
    tensor = scope.find_var("y").get_tensor()
    assert (tensor.shape(), tensor._is_initialized()) == ([2, 2], False)
    operator("relu", {"X": "y"}, {"Out": "z"}).runtime_infer_shape(scope)
    assert scope.find_var("z").get_tensor().shape() == [2, 2]
    reshape.run(scope, CPU)
    assert value(scope, "y") == [[1, 2], [3, 4]]
    assert reshape.output_vars(False) == ["y"]
    assert reshape.output_vars(True)[1].startswith("@TEMP@reshape2@")


def test_an_operator_names_what_it_lacks():
    with pytest.raises(ValueError, match="elementwise_add: input Y is missing"):
        operator("elementwise_add", {"X": "x"}, {"Out": "z"})
    add = operator("elementwise_add", {"X": "x", "Y": "y"}, {"Out": "z"})
    scope = scope_with(x=floats(1))
    with pytest.raises(RuntimeError, match="the scope has no variable 'y'"):
        add.run(scope, CPU)
    scope.var("y")
    with pytest.raises(RuntimeError, match="'y' is not initialised"):
        add.run(scope, CPU)
    assert scope.find_var("z") is None
