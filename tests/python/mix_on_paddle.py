"""Paddle 2's AMP at level O2, as on a GPU: `mix_on_paddle.py SOURCE TARGET`. Both are prefixes of files."""

import sys

import numpy as np
import paddle
from paddle import static
from paddle.static.amp import AutoMixedPrecisionLists, fp16_utils

if __name__ == "__main__":
    source, target = sys.argv[1:]
    paddle.enable_static()
    executor = static.Executor(paddle.CPUPlace())
    program, feeds, fetches = static.load_inference_model(source, executor)
    block = program.global_block()
    weights = [var for var in program.list_vars() if static.io.is_persistable(var)]
    block.all_parameters = lambda: weights  # A loaded program has none.
    lists = AutoMixedPrecisionLists()
    lists.unsupported_list = {"feed", "fetch"}  # Without a GPU, it would hold every operator.
    fp16_utils.cast_model_to_fp16(program, lists, use_fp16_guard=False, level="O2")
    for var in weights:
        if var.dtype == paddle.float16:
            tensor = static.global_scope().find_var(var.name).get_tensor()
            tensor.set(np.array(tensor).astype("float16"), paddle.CPUPlace())
    static.save_inference_model(target, [block.var(feeds[0])], fetches, executor, program=program)
