"""Stands for `paddle.static`: load a program of any generation, edit it, run it and save it.

>>> exe = static.Executor()
>>> program, feeds, fetches = static.load_inference_model("det/inference", exe)
>>> block = program.global_block()
>>> static.save_inference_model("cut/inference", block.var(feeds[0]), block.var("relu_3.tmp_0"), exe)
"""

from sampan.core import CPUPlace, CUDAPinnedPlace, CUDAPlace, LoDTensor, LoDTensorArray, Scope, XPUPlace
from sampan.static.defaults import (
    data,
    default_main_program,
    default_startup_program,
    global_scope,
    program_guard,
    scope_guard,
)
from sampan.static.executor import CompiledProgram, Executor, cpu_places
from sampan.static.graph import IrGraph, IrNode, IrOpNode, IrVarNode
from sampan.static.io import (
    deserialize_persistables,
    deserialize_program,
    load_from_file,
    load_inference_model,
    normalize_program,
    save_inference_model,
    save_to_file,
    serialize_persistables,
    serialize_program,
)
from sampan.static.operator import Operator
from sampan.static.program import Block, Program
from sampan.static.variable import Parameter, Variable, convert_np_dtype_to_dtype_

__all__ = [
    "Block",
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "CompiledProgram",
    "Executor",
    "IrGraph",
    "IrNode",
    "IrOpNode",
    "IrVarNode",
    "LoDTensor",
    "LoDTensorArray",
    "Operator",
    "Parameter",
    "Program",
    "Scope",
    "Variable",
    "XPUPlace",
    "convert_np_dtype_to_dtype_",
    "cpu_places",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_persistables",
    "deserialize_program",
    "global_scope",
    "load_from_file",
    "load_inference_model",
    "normalize_program",
    "program_guard",
    "save_inference_model",
    "save_to_file",
    "scope_guard",
    "serialize_persistables",
    "serialize_program",
]
