"""Keeps a model from one variable to another: FOLDER PROGRAM_FILE INPUT OUTPUT NEW_PREFIX."""

import sys

import paddle
from paddle import static
from paddle.base import core

folder, program_file, source, target, new_prefix = sys.argv[1:]
paddle.enable_static()
exe = static.Executor(paddle.CPUPlace())
program, _, _ = static.io.load_inference_model(
    folder, exe, model_filename=program_file, params_filename="inference.pdiparams"
)
block = program.global_block()
while ends := [op.idx for op in block.ops if op.type in ("feed", "fetch")]:
    block._remove_op(ends[0])
program.desc.flush()

feed = block.create_var(name="feed", type=core.VarDesc.VarType.FEED_MINIBATCH, persistable=True)
fetch = block.create_var(name="fetch", type=core.VarDesc.VarType.FETCH_LIST, persistable=True)
assert block.has_var(source)
block._prepend_op(type="feed", inputs={"X": [feed]}, outputs={"Out": [block.var(source)]}, attrs={"col": 0})
block.append_op(type="fetch", inputs={"X": [target]}, outputs={"Out": [fetch]}, attrs={"col": 0})
static.io.save_inference_model(
    path_prefix=new_prefix,
    feed_vars=[block.var(source)],
    fetch_vars=[block.var(target)],
    executor=exe,
    program=program,
)
