"""Records a family's rows with the installed Paddle: `python -m operators.oracle FAMILY FOLDER`.

Paddle 2 writes ProgramDesc and Paddle 3 writes PIR. Both run the programs on the plain executor, which
applies none of the predictor's passes.
"""

import sys

import numpy as np
import paddle
from paddle import static

from operators import table
from operators.recordings import Recording
from operators.rows import PDMODEL, PIR, as_list

FORMAT = PDMODEL if paddle.__version__.startswith("2.") else PIR
EXECUTOR = static.Executor(paddle.CPUPlace())
SEED = 7  # A program's seed becomes the fixed seed of its random operators.


def make_weight(name, array):
    static.global_scope().var(name).get_tensor().set(array, paddle.CPUPlace())
    zeros = paddle.nn.initializer.Constant(0)  # Goes to the startup program, which is never run.
    return static.create_parameter(array.shape, array.dtype.name, name, default_initializer=zeros)


def trace(row, variant):
    """Appends the row to the default program. Returns its feeds by name, and its outputs."""
    feeds = {}

    def make_feed(name, shape, dtype, lod_level):
        feeds[name] = static.data(name, shape, dtype, lod_level)
        feeds[name].stop_gradient = not (row.differentiated and name in row.differentiated_feeds())
        return feeds[name]

    static.default_main_program().random_seed = SEED
    outputs = as_list(row.build(*row.declare(variant, make_feed, make_weight)))
    return feeds, outputs


def make_reproducible(path):
    """Drops the call stacks, which hold this machine's paths, and orders what Paddle took from sets."""
    program = static.Program.parse_from_string(path.read_bytes())
    for block in program.blocks:
        for operator in block.ops:
            operator.desc.remove_attr("op_callstack")
            if operator.type == "while":
                operator.desc.set_input("X", sorted(operator.input("X")))
                operator.desc.set_output("Out", sorted(operator.output("Out")))
    path.write_bytes(program.desc.serialize_to_string())


def run_afresh(prefix, feeds):
    """In a scope of its own: Paddle 2 leaves emptied tensor arrays behind, and trips over them."""
    with static.scope_guard(static.Scope()):
        program, _, fetches = static.load_inference_model(prefix, EXECUTOR)
        return EXECUTOR.run(program, feeds, fetches, return_numpy=FORMAT == PIR)


def record_inference(row, variant, path):
    prefix = str(path.with_suffix(""))
    if row.is_raw:
        (row.stand_in or row).program(variant).save(path.parent, path.stem)
    else:
        feeds, outputs = trace(row, variant)
        static.save_inference_model(prefix, list(feeds.values()), outputs, EXECUTOR)
    results = [run_afresh(prefix, row.tensors(variant, run, paddle.base.core)) for run in variant.runs]
    if row.stand_in:
        row.program(variant).save(path.parent, path.stem)
    return results


def save_as_trained(feeds, outputs, path):
    """Unlike save_inference_model, leaves `is_test` alone."""
    program = static.default_main_program()
    if FORMAT == PDMODEL:
        program = program.clone()
        static.io.prepend_feed_ops(program, list(feeds))
        static.io.append_fetch_ops(program, [output.name for output in outputs])
        path.write_bytes(program.desc.serialize_to_string())
        if weights := program.all_parameters():
            static.save_vars(EXECUTOR, str(path.parent), program, weights, filename=f"{path.stem}.pdiparams")
    else:
        mapping = paddle.pir.IrMapping()
        program = program.clone(mapping)
        with static.program_guard(program):
            for column, output in enumerate(outputs):
                paddle._pir_ops.fetch(mapping.look_up(output), f"y{column}", column)
        paddle.base.core.serialize_pir_program(program, str(path))
        if program.global_block().all_parameters():
            static.pir_io.save_vars_pir(str(path.parent), program, filename=f"{path.stem}.pdiparams")


def static_gradients(row, variant, feeds, outputs):
    forward = [EXECUTOR.run(feed=row.feeds(variant, run), fetch_list=outputs) for run in variant.runs]
    cotangents = row.cotangents(forward[0])
    seeds = {i: static.data(f"dy{i}", [-1] * dy.ndim, dy.dtype.name) for i, dy in cotangents.items()}
    loss = paddle.add_n([paddle.sum(outputs[i] * seed) for i, seed in seeds.items()])
    gradients = static.gradients(loss, [feeds[name] for name in row.differentiated_feeds()])
    results = []
    for run, values in zip(variant.runs, forward, strict=True):
        arrays = row.feeds(variant, run) | {f"dy{i}": dy for i, dy in row.cotangents(values).items()}
        results.append(values + EXECUTOR.run(feed=arrays, fetch_list=gradients))
    return results


def eager_gradients(row, variant, run):
    with paddle.base.dygraph.guard():
        tensors = {name: paddle.to_tensor(array) for name, array in row.arrays(variant, run).items()}
        inputs = [tensors[name] for name in row.differentiated_feeds()]
        for x in inputs:
            x.stop_gradient = False
        outputs = as_list(row.build(*tensors.values()))
        values = [y.numpy() for y in outputs]
        terms = [paddle.sum(outputs[i] * paddle.to_tensor(dy)) for i, dy in row.cotangents(values).items()]
        gradients = paddle.grad(paddle.add_n(terms), inputs, allow_unused=True)
        pairs = zip(inputs, gradients, strict=True)
        return values + [np.zeros_like(x.numpy()) if dx is None else dx.numpy() for x, dx in pairs]


def record_training(row, variant, path):
    feeds, outputs = trace(row, variant)
    save_as_trained(feeds, outputs, path)
    if FORMAT in row.eager:
        return [eager_gradients(row, variant, run) for run in variant.runs]
    return static_gradients(row, variant, feeds, outputs)


def record_row(row, recording):
    for variant in row.variants():
        path = recording.program(row, FORMAT, variant)
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            static.scope_guard(static.Scope()),
            static.program_guard(static.Program(), static.Program()),
            paddle.utils.unique_name.guard(),
        ):
            runs = (record_training if row.differentiated else record_inference)(row, variant, path)
        if FORMAT == PDMODEL and not row.is_raw:
            make_reproducible(path)
        recording.write_results(row, FORMAT, variant, runs)


def main(family, folder):
    for row in table(family).ROWS:
        if FORMAT in row.formats:
            print(f"Recording {family}/{row.name} as {FORMAT}", file=sys.stderr, flush=True)
            record_row(row, Recording(family, folder))


if __name__ == "__main__":
    paddle.enable_static()
    main(*sys.argv[1:])
