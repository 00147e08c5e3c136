from operators.rows import EMPTY, PIR, H, N, W, api, constant, feed, op, paddle, refused

CUBE = feed(N, 3, W)


def reduce(name, x, names=("sum", "mean", "max", "min"), only=None, **options):
    return api(name, lambda x: [getattr(paddle, name)(x, **options) for name in names], x, only=only)


ROWS = [
    reduce("everything", CUBE),
    reduce("everything_kept", CUBE, keepdim=True),
    reduce("every_axis_listed", CUBE, axis=[2, 0, 1]),
    reduce("first_axis", CUBE, axis=0),
    reduce("middle_axis", CUBE, axis=1, keepdim=True),
    reduce("last_axis", CUBE, axis=-1),
    reduce("apart_axes", CUBE, axis=[0, -1]),
    reduce("pixels", feed(N, 19, H, W), axis=[2, 3], keepdim=True),
    reduce("long_rows", feed(N, 1000), axis=1),
    reduce("negatives", feed(N, 4, span=(-3, -1)), axis=1),
    reduce("vector", feed(W), axis=0),
    reduce("scalar", feed()),
    reduce("float64", feed(N, 4, dtype="float64"), axis=1),
    reduce("int32", feed(N, 4, dtype="int32"), ["sum", "max", "min"], axis=1),
    reduce("int64", feed(N, 4, dtype="int64", span=(2**53, 2**54)), ["sum", "max", "min"], axis=1),
    reduce("count", feed(N, 9, dtype="bool"), ["sum"], axis=1),
    reduce("sum_as_float64", feed(N, 4, dtype="int32"), ["sum"], axis=1, dtype="float64"),
    reduce("empty_batch", feed(EMPTY, 3), axis=1, only=PIR),
    reduce("sum_of_nothing", feed(EMPTY, 3), ["sum"], axis=0, only=PIR),
    # Paddle 2 writes an attribute that names a variable.
    api("axes_from_weight", lambda x, axes: paddle.sum(x, axes), CUBE, constant([0, 2], "int64")),
    op("default_axis", "reduce_sum", X=CUBE),
    op("reduce_all_beats_dim", "reduce_max", X=CUBE, dim=[1], reduce_all=True),
    op("no_axes", "reduce_mean", X=CUBE, dim=[], keep_dim=True),
    op("int32_stays_int32", "reduce_sum", X=feed(N, 4, dtype="int32"), dim=[1]),
    op("mean", "mean", X=CUBE),
]

REFUSALS = [
    refused("axis", "reduce_sum", "3", X=CUBE, dim=[3]),
    refused("negative_axis", "reduce_mean", "-4", X=CUBE, dim=[-4]),
    refused("max_of_nothing", "reduce_max", [], X=feed(N, 0), dim=[1]),
]
