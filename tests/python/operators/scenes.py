"""Feeds and builders that the tables of the detection operators share."""

from dataclasses import replace

import numpy as np

from operators.rows import Operand, Varying, as_list, generator, op, paddle, unconvertible, with_lod


def drawn(label, draw, shape, dtype="float32"):
    """A feed with the values of `draw(random, shape)`, where `shape` may vary."""
    shapes = [[dim[run] if isinstance(dim, Varying) else dim for dim in shape] for run in (0, 1)]
    values = Varying(*(draw(generator(label, sizes), sizes) for sizes in shapes))
    varies = any(isinstance(dim, Varying) for dim in shape)
    return Operand(True, tuple(shape), dtype, values=values if varies else values.first)


def boxes(*shape, within=(0, 12), sides=(2, 8), scale=1, dtype="float32"):
    """A feed [*shape, 4] of boxes that often overlap. Corners are on a grid, so overlaps tie too."""

    def draw(random, sizes):
        near = random.randint(4 * within[0], 4 * within[1], [*sizes[:-1], 2])
        far = near + random.randint(4 * sides[0], 4 * sides[1], near.shape)
        return np.concatenate([near, far], -1) / 4 * scale

    return drawn("boxes", draw, (*shape, 4), dtype)


def polygons(*shape, corners):
    """A feed [*shape, 2 * corners] of polygons that go either way round, and need not be convex."""

    def draw(random, sizes):
        count = [*sizes[:-1], corners]
        turns = (np.arange(corners) + random.uniform(0, 0.8, count)) * random.choice(
            [-1, 1], [*count[:-1], 1]
        )
        points = random.uniform(2, 5, count) * np.exp(2j * np.pi * turns / corners)
        return (np.stack([points.real, points.imag], -1) + random.uniform(0, 5, [*count[:-1], 1, 2])).reshape(
            sizes
        )

    return drawn("polygons", draw, (*shape, 2 * corners))


def scores(*shape, levels=1024, dtype="float32"):
    """A feed in [0, 1). With few `levels`, it is full of ties."""
    return drawn("scores", lambda random, sizes: random.randint(0, levels, sizes) / levels, shape, dtype)


def rows(table, count, dtype="float32"):
    """A feed of the first `count` rows of a table."""
    return drawn("rows", lambda _, sizes: table[: sizes[0]], (count, len(table[0])), dtype)


def total(counts):
    return Varying(*map(sum, counts)) if isinstance(counts, Varying) else sum(counts)


def counted(counts, dtype="int32"):
    """A RoisNum."""
    images = Varying(*map(len, counts)) if isinstance(counts, Varying) else len(counts)
    return Operand(True, (images,), dtype, values=counts)


def by_image(counts, operand):
    """The feed, with the LoD that stands for a RoisNum in Paddle 1."""
    lengths = Varying(*([each] for each in counts)) if isinstance(counts, Varying) else [counts]
    return replace(with_lod(lengths, operand), shape=operand.shape)


def without_api(op_type, inputs, outputs, **attributes):
    """Appends an operator that `paddle.vision` lacks. Arguments are in PIR's order; `outputs` has dtypes."""
    if paddle.framework.in_pir_mode():
        return getattr(paddle._C_ops, op_type)(*inputs.values(), *attributes.values())
    helper = paddle.base.layer_helper.LayerHelper(op_type)
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in outputs.items()}
    filled = {slot: as_list(value) for slot, value in inputs.items() if value is not None}
    helper.append_op(type=op_type, inputs=filled, outputs=results, attrs=attributes)
    return list(results.values())


def fluid(name, op_type, /, **arguments):
    """A row of one operator that PIR lacks."""
    return unconvertible(op(name, op_type, **arguments))
