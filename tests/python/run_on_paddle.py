"""Runs a model of one input on Paddle, unoptimised. It is started in one of the Paddle environments.

usage: run_on_paddle.py PROGRAM INPUT.npy...

Writes the outputs for each INPUT.npy to INPUT.npz.
"""

import sys
from pathlib import Path

import numpy as np
from paddle import inference


def plain_predictor(program):
    weights = program.with_suffix(".pdiparams")
    paths = (program, weights) if weights.exists() else (program.parent,)
    config = inference.Config(*map(str, paths))
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    return inference.create_predictor(config)


if __name__ == "__main__":
    program, *inputs = map(Path, sys.argv[1:])
    predictor = plain_predictor(program)
    (feed,) = predictor.get_input_names()
    for path in inputs:
        predictor.get_input_handle(feed).copy_from_cpu(np.load(path))
        predictor.run()
        outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
        np.savez(path.with_suffix(".npz"), *outputs)
