"""Runs saved models on Paddle or OpenVINO. It is started in one of the Paddle environments.

usage: run_converted.py {executor,predictor,openvino} FEEDS.npz...

NAME.0.npz is fed to NAME.pdmodel. The outputs go to NAME.0.out.npz, or the error to NAME.0.error.
"""

import sys
from pathlib import Path

import numpy as np


def executor(program, feeds):
    import paddle

    paddle.enable_static()
    engine = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        loaded, _, fetches = paddle.static.load_inference_model(str(program.with_suffix("")), engine)
        return engine.run(loaded, feeds, fetches)


def predictor(program, feeds):
    """With Paddle's passes, as it is deployed."""
    from paddle import inference

    config = inference.Config(str(program), str(program.with_suffix(".pdiparams")))
    config.disable_glog_info()
    engine = inference.create_predictor(config)
    for name, array in feeds.items():
        engine.get_input_handle(name).copy_from_cpu(array)
    engine.run()
    return [engine.get_output_handle(name).copy_to_cpu() for name in engine.get_output_names()]


def openvino(program, feeds):
    from openvino import Core

    return Core().compile_model(program, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds).to_tuple()


if __name__ == "__main__":
    run = {"executor": executor, "predictor": predictor, "openvino": openvino}[sys.argv[1]]
    for path in map(Path, sys.argv[2:]):
        try:
            outputs = run(path.with_suffix("").with_suffix(".pdmodel"), dict(np.load(path)))
            np.savez(path.with_suffix(".out.npz"), *outputs)
        except Exception as error:
            path.with_suffix(".error").write_text(str(error))
