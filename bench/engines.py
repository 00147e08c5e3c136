"""How a user loads and calls each engine, in its fastest fp32 mode.

No engine is imported here: each exists only in its own environment, and its import is timed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tools.environments import paddle_config_paths
from tools.model_inputs import Feed, Shape

Feeds = Mapping[str, Feed]
# From a model's inputs to its outputs.
Call = Callable[[Feeds], list[Any]]
# Those of the inputs, if they are fixed.
Shapes = dict[str, Shape] | None

# A Fluid 1.x program has no suffix.
PROGRAM_DESC, PIR, ONNX = ("", ".pdmodel"), (".json",), (".onnx",)


@dataclass(frozen=True)
class Engine:
    module: str
    # Takes the imported module, the model's file and the threads.
    load: Callable[[Any, Path, int, Shapes], Call]
    # The suffixes of the model files that it reads.
    reads: tuple[str, ...]
    # The Paddle environment that holds it, or None for Sampan's own.
    environment: int | None = None

    @property
    def is_peer(self) -> bool:
        return self.environment is not None

    @property
    def is_paddle(self) -> bool:
        return self.module == "paddle.inference"


def for_sampan(feeds: Feeds) -> dict[str, object]:
    return {name: feed.for_sampan() for name, feed in feeds.items()}


def arrays_of(feeds: Feeds) -> dict[str, Any]:
    return {name: feed.array for name, feed in feeds.items()}


def load_sampan(sampan: Any, file: Path, threads: int, shapes: Shapes) -> Call:
    model = sampan.load(file, threads=threads)
    return lambda feeds: model.run(for_sampan(feeds))


def load_predictor(inference: Any, file: Path, threads: int, shapes: Shapes, onednn: bool = True) -> Call:
    config = inference.Config(*paddle_config_paths(file))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    if onednn:
        config.enable_mkldnn()
        if shapes is None:
            config.set_mkldnn_cache_capacity(10)  # As PaddleOCR does: unbounded, it grows with each shape.
    else:
        config.disable_mkldnn()
    if file.suffix in PROGRAM_DESC:
        config.enable_memory_optim()  # PIR always reuses memory, and refuses this switch.
    predictor = inference.create_predictor(config)
    inputs = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}
    outputs = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def call(feeds: Feeds) -> list[Any]:
        for name, (array, offsets) in feeds.items():
            inputs[name].copy_from_cpu(array)
            if offsets:
                inputs[name].set_lod([offsets])
        predictor.run()
        return [output.copy_to_cpu() for output in outputs]

    return call


def load_openvino(openvino: Any, file: Path, threads: int, shapes: Shapes) -> Call:
    core = openvino.Core()
    model = core.read_model(file)
    if shapes is not None:
        model.reshape({name: list(shape) for name, shape in shapes.items()})
    # Without the precision hint it computes in bf16 wherever the CPU can.
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    compiled = core.compile_model(model, "CPU", options)
    return lambda feeds: list(compiled(arrays_of(feeds)).values())


def load_onnxruntime(onnxruntime: Any, file: Path, threads: int, shapes: Shapes) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, arrays_of(feeds))


load_plain_predictor = partial(load_predictor, onednn=False)

ENGINES = {
    "sampan": Engine("sampan", load_sampan, PROGRAM_DESC + PIR),
    "sampan-predictor": Engine("sampan.inference", load_predictor, PROGRAM_DESC + PIR),
    "paddle2": Engine("paddle.inference", load_predictor, PROGRAM_DESC, environment=2),
    "paddle3": Engine("paddle.inference", load_predictor, PROGRAM_DESC + PIR, environment=3),
    # Without oneDNN, each runs its own format.
    "paddle2-plain": Engine("paddle.inference", load_plain_predictor, PROGRAM_DESC, environment=2),
    "paddle3-plain": Engine("paddle.inference", load_plain_predictor, PIR, environment=3),
    "openvino": Engine("openvino", load_openvino, (".pdmodel", *ONNX), environment=3),
    "onnxruntime": Engine("onnxruntime", load_onnxruntime, ONNX, environment=3),
}
