"""Runs `infer_shape` on each operator of a program alone, with Sampan's core or with Paddle's.

In Paddle's environment: infer_each.py TYPE,TYPE... RESULT.json PROGRAM...
"""

import json
import sys
from pathlib import Path

WRONG_SIZE = 77


def tensors_of(core, block, names):
    variables = [block.find_var_recursive(name.encode()) for name in names]
    return [var for var in variables if var is not None and var.type() == core.VarDesc.VarType.LOD_TENSOR]


def declared(variables):
    return {var.name(): [list(var.shape()), var.lod_level()] for var in variables}


def is_inferred(core, block, op):
    """What a block or a tensor array gives keeps its declared type."""
    names = op.input_arg_names() + op.output_arg_names()
    kinds = {var.type() for name in names if (var := block.find_var_recursive(name.encode()))}
    runs_a_block = op.has_attr("sub_block")
    return (
        op.type() not in ("feed", "fetch")
        and not runs_a_block
        and core.VarDesc.VarType.LOD_TENSOR_ARRAY not in kinds
    )


def infer_each(core, path, types):
    """By "block/position type", the declared [shape, LoD level] of each output, and then the inferred ones.

    The latter is None where inference fails, and lacks the outputs that it leaves alone.
    """
    program = core.ProgramDesc(Path(path).read_bytes())
    results = {}
    for block in map(program.block, range(program.num_blocks())):
        for position, op in enumerate(map(block.op, range(block.op_size()))):
            if op.type() in types and is_inferred(core, block, op):
                results[f"{block.id}/{position} {op.type()}"] = infer_one(core, block, op)
    return results


def infer_one(core, block, op):
    outputs = tensors_of(core, block, op.output_arg_names())
    before = declared(outputs)
    for var in outputs:
        if var.name() not in op.input_arg_names():
            var.set_shape([WRONG_SIZE] * (len(var.shape()) or 2))
    try:
        op.check_attrs()
        op.infer_shape(block)
        after = {name: type_ for name, type_ in declared(outputs).items() if set(type_[0]) != {WRONG_SIZE}}
    except (ValueError, RuntimeError, IndexError):
        after = None
    for var in outputs:
        var.set_shape(before[var.name()][0])
        var.set_lod_level(before[var.name()][1])
    return before, after


if __name__ == "__main__":
    from paddle.base import core

    types, result, *paths = sys.argv[1:]
    Path(result).write_text(json.dumps([infer_each(core, path, types.split(",")) for path in paths]))
