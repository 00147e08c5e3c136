"""Prints what scopes, programs and runs do, for comparing Sampan with Paddle: MODEL_PREFIX SAMPLE."""

import sys

import numpy as np
import paddle
from paddle import static
from paddle.base import core
from paddle.framework import IrGraph


def show(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__)


paddle.enable_static()
cpu = paddle.CPUPlace()
exe = static.Executor(cpu)

tensor = core.LoDTensor()
tensor.set(np.ones((5, 1), "float32"), cpu)
for lod in ([], [[0, 2, 5]], [[0, 1], [0, 5]], [[0, 4]], [[1, 5]], [[0]], [[0, 2], [0, 5]]):
    show(lambda lod=lod: (tensor.set_lod(lod), tensor.recursive_sequence_lengths()))
for lengths in ([[2, 3]], [[2, 2]], [[1], [2, 3]], [[]]):
    show(lambda lengths=lengths: (tensor.set_recursive_sequence_lengths(lengths), tensor.lod()))
    show(tensor.has_valid_recursive_sequence_lengths)
variable = static.global_scope().var("number")
variable.set_int(3)
show(variable.get_tensor)
print(cpu, variable.get_int(), tensor.shape(), static.global_scope().find_var("absent"))

program, feeds, fetches = static.load_inference_model(sys.argv[1], exe)
block = program.global_block()
print(feeds, [(var.name, var.shape) for var in fetches], sorted(p.name for p in program.all_parameters()))
print(sorted((var.name, var.persistable, var.stop_gradient) for var in program.list_vars()))
for op in block.ops:
    print(op.idx, op.type, op.input_names, op.input_arg_names, op.output_arg_names, op.has_attr("axis"))
show(lambda: block.var("absent"))
show(lambda: block.create_var(name="image", shape=[1]))

images = np.load(sys.argv[2])
for feed in (images, images.astype("float64"), images[0], images[:, :, :4], images.tolist()):
    show(lambda feed=feed: exe.run(program, {"image": feed}, fetches)[0].argmax(1))

graph = IrGraph(core.Graph(program.desc), for_test=True)
print([(node.id(), node.name()) for node in graph.topology_sort()], graph.graph_num())
print(sorted(node.name() for node in graph.all_persistable_nodes()), len(graph.all_var_nodes()))
graph.resolve_hazard()
print(len(graph.all_var_nodes()), [op.type for op in graph.to_program().global_block().ops])
