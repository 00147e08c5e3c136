"""Fluid's inference interface, which `sampan.compat` puts in `paddle.fluid.core`."""

import numpy as np
import pytest

from sampan.compat.fluid_inference import NativeConfig, PaddleBuf, PaddleTensor, create_paddle_predictor
from sampan.inference import Config, DataType
from samples import DIGITS, IMAGES, assert_probabilities, difference_and_sum, floats


def subtracter(by_name=False):
    """Its inputs are b and a, and its first output is b - a."""
    model, config = difference_and_sum(), Config()
    program, weights = model.program_bytes(), model.weight_bytes()
    config.set_model_buffer(program, len(program), weights, len(weights))
    config.switch_specify_input_names(by_name)
    return create_paddle_predictor(config)


def test_runs_a_tensor_that_is_filled_field_by_field():
    config = NativeConfig()
    config.model_dir = str(DIGITS)
    tensor = PaddleTensor()
    tensor.shape, tensor.dtype = list(IMAGES.shape), DataType.FLOAT32
    tensor.data = PaddleBuf(IMAGES.ravel().tolist())
    (scores,) = create_paddle_predictor(config).run([tensor])
    assert_probabilities(scores.as_ndarray())
    assert scores.data.float_data() == scores.as_ndarray().ravel().tolist()
    assert (scores.shape, scores.lod, scores.data.length()) == ([4, 10], [], 160)


def test_runs_through_zero_copy_tensors():
    predictor = create_paddle_predictor(Config(DIGITS)).clone()
    predictor.get_input_tensor("image").copy_from_cpu(IMAGES)
    assert predictor.zero_copy_run()
    assert_probabilities(predictor.get_output_tensor(predictor.get_output_names()[0]).copy_to_cpu())


@pytest.mark.parametrize(("by_name", "difference"), [(False, 4), (True, -4)])
def test_names_count_only_on_request(by_name, difference):
    minus, _ = subtracter(by_name).run([PaddleTensor(floats(5), "a"), PaddleTensor(floats(1), "b")])
    assert (minus.name, minus.data.float_data()) == ("minus", [difference])


def test_a_missing_input_is_not_taken_from_the_run_before():
    predictor, one = subtracter(), PaddleTensor(floats(1))
    predictor.run([one, one])
    with pytest.raises(ValueError, match=r"each of \['b', 'a'\], but was given 1"):
        predictor.run([one])


def test_elements_are_never_read_as_another_dtype():
    tensor = PaddleTensor(np.array([1, 2], "int64"))
    assert (tensor.dtype, tensor.data.int64_data()) == (DataType.INT64, [1, 2])
    with pytest.raises(ValueError, match="holds int64, but was read as float32"):
        tensor.data.float_data()
