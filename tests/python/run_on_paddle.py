"""Runs a model on Paddle, unoptimised. It is started in one of the Paddle environments.

usage: python -m tests.python.run_on_paddle PROGRAM INPUT.npz...

Each INPUT.npz holds every feed in order, as its array and then its offsets. It is overwritten with the
outputs, and after them the levels of the first one's LoD.
"""

import sys
from pathlib import Path

import numpy as np
from paddle import inference

from tools.environments import paddle_config_paths


def plain_predictor(program):
    config = inference.Config(*paddle_config_paths(program))
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    return inference.create_predictor(config)


def run(predictor, parts):
    for name, array, offsets in zip(predictor.get_input_names(), parts[::2], parts[1::2], strict=True):
        handle = predictor.get_input_handle(name)
        handle.copy_from_cpu(array)
        if offsets.size:
            handle.set_lod([offsets.tolist()])
    predictor.run()
    handles = [predictor.get_output_handle(name) for name in predictor.get_output_names()]
    return [*(handle.copy_to_cpu() for handle in handles), *handles[0].lod()]


if __name__ == "__main__":
    program, *inputs = map(Path, sys.argv[1:])
    predictor = plain_predictor(program)
    for path in inputs:
        np.savez(path, *run(predictor, list(np.load(path).values())))
