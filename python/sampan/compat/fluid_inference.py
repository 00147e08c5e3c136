"""Fluid's inference interface, which lives in `paddle.fluid.core`, on top of `sampan.inference`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sampan._native import NativeConfig
from sampan.inference import Config, DataType, Predictor, Tensor


class PaddleBuf:
    """The elements of a PaddleTensor. A list gives float32 ones."""

    def __init__(self, data: NDArray[Any] | Sequence[float] = ()) -> None:
        self.reset(data)

    def reset(self, data: NDArray[Any] | Sequence[float]) -> None:
        if isinstance(data, int):
            raise TypeError("PaddleBuf takes an array or a list of floats, but was given a length")
        self._elements = np.array(data, None if isinstance(data, np.ndarray) else np.float32).ravel()

    def empty(self) -> bool:
        return self._elements.size == 0

    def length(self) -> int:
        """In bytes."""
        return self._elements.nbytes

    def tolist(self, dtype: str) -> list[Any]:
        return list(self._as(dtype).tolist())

    def float_data(self) -> list[float]:
        return self.tolist("float32")

    def int32_data(self) -> list[int]:
        return self.tolist("int32")

    def int64_data(self) -> list[int]:
        return self.tolist("int64")

    def _as(self, dtype: str) -> NDArray[Any]:
        if self._elements.dtype != dtype:
            raise ValueError(f"the PaddleBuf holds {self._elements.dtype}, but was read as {dtype}")
        return self._elements


class PaddleTensor:
    """An input or result of `PaddlePredictor.run`. `lod` holds offsets, and `data` is always a copy."""

    def __init__(
        self,
        data: NDArray[Any] | None = None,
        name: str = "",
        lod: Sequence[Sequence[int]] = (),
        copy: bool = True,
    ) -> None:
        self.name = name
        self.lod = [list(level) for level in lod]
        self.data = PaddleBuf(() if data is None else data)
        self.shape = [] if data is None else list(np.shape(data))
        self.dtype = DataType[self.data._elements.dtype.name.upper()]

    def as_ndarray(self) -> NDArray[Any]:
        return self.data._as(self.dtype.name.lower()).reshape(self.shape).copy()


class PaddlePredictor:
    def __init__(self, predictor: Predictor, by_name: bool) -> None:
        self._predictor = predictor
        self._by_name = by_name

    def run(self, inputs: Sequence[PaddleTensor]) -> list[PaddleTensor]:
        """Takes the inputs in feed order, or by their names if the config asked for that."""
        feeds = self.get_input_names()
        names = [tensor.name for tensor in inputs] if self._by_name else feeds
        if len(inputs) != len(feeds) or set(names) != set(feeds):
            given = [tensor.name for tensor in inputs]
            raise ValueError(f"run takes one tensor for each of {feeds}, but was given {len(given)}: {given}")
        for name, tensor in zip(names, inputs, strict=True):
            handle = self.get_input_tensor(name)
            handle.copy_from_cpu(tensor.as_ndarray())
            handle.set_lod(tensor.lod)
        self._predictor.run()
        outputs = map(self.get_output_tensor, self.get_output_names())
        return [PaddleTensor(handle.copy_to_cpu(), handle.name(), handle.lod()) for handle in outputs]

    def zero_copy_run(self) -> bool:
        """From the input tensors to the output tensors. A failure raises."""
        self._predictor.run()
        return True

    def get_input_names(self) -> list[str]:
        return self._predictor.get_input_names()

    def get_output_names(self) -> list[str]:
        return self._predictor.get_output_names()

    def get_input_tensor(self, name: str) -> Tensor:
        return self._predictor.get_input_handle(name)

    def get_output_tensor(self, name: str) -> Tensor:
        return self._predictor.get_output_handle(name)

    def clone(self) -> "PaddlePredictor":
        return PaddlePredictor(self._predictor.clone(), self._by_name)

    def try_shrink_memory(self) -> None:
        self._predictor.try_shrink_memory()

    clear_intermediate_tensor = try_shrink_memory


def create_paddle_predictor(config: Config | NativeConfig) -> PaddlePredictor:
    config = Config(config)
    return PaddlePredictor(Predictor(config), config.specify_input_name())


NAMES: dict[str, object] = {
    "AnalysisConfig": Config,
    "NativeConfig": NativeConfig,
    "PaddleBuf": PaddleBuf,
    "PaddleDType": DataType,
    "PaddlePredictor": PaddlePredictor,
    "PaddleTensor": PaddleTensor,
    "ZeroCopyTensor": Tensor,
    "create_paddle_predictor": create_paddle_predictor,
}
