"""How a user loads and calls each engine, in its fastest fp32 mode.

Nothing is imported here: an engine exists only in its own environment, and its import is timed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.models import Shape

# From the one input of a model to its first output.
Call = Callable[[Any], Any]


@dataclass(frozen=True)
class Engine:
    module: str
    # Takes the imported module, the model's file, the threads, and the input's shape if that is fixed.
    load: Callable[[Any, Path, int, Shape | None], Call]
    # The suffixes of the model files that it reads, the preferred one first.
    reads: tuple[str, ...]
    # The Paddle environment that holds it, or None for Sampan's own.
    environment: int | None = None

    @property
    def is_peer(self) -> bool:
        return self.environment is not None


def load_sampan(sampan: Any, file: Path, threads: int, shape: Shape | None) -> Call:
    model = sampan.load(file, threads=threads)
    feed = model.inputs[0].name
    return lambda x: model.run({feed: x})[0]


def load_predictor(inference: Any, file: Path, threads: int, shape: Shape | None) -> Call:
    config = inference.Config(str(file), str(file.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.enable_mkldnn()
    if shape is None:
        config.set_mkldnn_cache_capacity(10)  # As PaddleOCR does: unbounded, the cache grows with each shape.
    if file.suffix == ".pdmodel":
        config.enable_memory_optim()  # PIR always reuses memory, and refuses this switch.
    predictor = inference.create_predictor(config)
    feed = predictor.get_input_handle(predictor.get_input_names()[0])
    fetches = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def call(x: Any) -> Any:
        feed.copy_from_cpu(x)
        predictor.run()
        outputs = [fetch.copy_to_cpu() for fetch in fetches]
        return outputs[0]

    return call


def load_openvino(openvino: Any, file: Path, threads: int, shape: Shape | None) -> Call:
    core = openvino.Core()
    model = core.read_model(file)
    if shape is not None:
        model.reshape(list(shape))
    # Without the precision hint it computes in bf16 wherever the CPU can.
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    compiled = core.compile_model(model, "CPU", options)
    return lambda x: compiled(x)[0]


def load_onnxruntime(onnxruntime: Any, file: Path, threads: int, shape: Shape | None) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    feed = session.get_inputs()[0].name
    return lambda x: session.run(None, {feed: x})[0]


ENGINES = {
    "sampan": Engine("sampan", load_sampan, (".pdmodel", ".json")),
    "sampan-predictor": Engine("sampan.inference", load_predictor, (".pdmodel", ".json")),
    "paddle2": Engine("paddle.inference", load_predictor, (".pdmodel",), environment=2),
    "paddle3": Engine("paddle.inference", load_predictor, (".pdmodel", ".json"), environment=3),
    "openvino": Engine("openvino", load_openvino, (".pdmodel", ".onnx"), environment=3),
    "onnxruntime": Engine("onnxruntime", load_onnxruntime, (".onnx",), environment=3),
}
