"""Declares a new shape for a model's input, and infers the others: PREFIX NEW_PREFIX SIZE..."""

import sys

import paddle
import paddle.base
import paddle.static

prefix, new_prefix, *sizes = sys.argv[1:]
paddle.enable_static()
exe = paddle.base.Executor(paddle.CPUPlace())
program, (name,), fetches = paddle.static.io.load_inference_model(prefix, exe)
assert program.desc._version() >= 0
(block,) = program.blocks
block.var(name).desc.set_shape(list(map(int, sizes)))
for op in block.ops:
    if op.type.startswith("matmul") and not op.has_attr("head_number"):
        op._set_attr("head_number", 1)
    if op.type not in ("feed", "fetch"):
        op.desc.infer_shape(block.desc)
paddle.static.io.save_inference_model(new_prefix, [block.var(name)], fetches, exe, program=program)
