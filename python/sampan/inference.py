"""The interface of `paddle.inference`."""

import enum
from typing import NoReturn

from sampan._native import (
    Config,
    DataType,
    PrecisionType,
    Predictor,
    Tensor,
    XpuConfig,
    get_num_bytes_of_data_type,
    get_version,
)

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


def create_predictor(config: Config) -> Predictor:
    """Loads and compiles the model that `config` names. Later changes to `config` have no effect on it."""
    return Predictor(config)


class PredictorPool:
    """`size` predictors that share one compiled model."""

    def __init__(self, config: Config, size: int) -> None:
        if size < 1:
            raise ValueError(f"the size of a PredictorPool must be at least 1, but is {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise IndexError(f"the pool has {len(self._predictors)} predictors, and none at index {index}")
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling.


def convert_to_mixed_precision(*arguments: object, **options: object) -> NoReturn:
    raise NotImplementedError(
        "Sampan does not convert models to mixed precision; it runs the fp32 model as it is"
    )


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, which is how Paddle says that it has no TensorRT."""
    return (0, 0, 0)


get_trt_runtime_version = get_trt_compile_version
