from operators.rows import (
    PDMODEL,
    POSITIVE,
    F,
    N,
    Varying,
    W,
    api,
    constant,
    fed,
    feed,
    generator,
    op,
    paddle,
    raw,
    refused,
    sequences,
    unconvertible,
    weight,
)
from programs import Typed

LENGTHS = Varying([[2, 4, 1]], [[5]])
GAPS = Varying([[0, 3, 0, 2]], [[2, 0]])
NESTED = Varying([[2, 1], [1, 3, 2]], [[1, 2, 1], [2, 1, 1, 3]])
SEQUENCES = Varying(3, 1)
POOLS = ("SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST")


def tokens(lengths, high=4, dtype="int64"):
    return sequences(lengths, 1, dtype=dtype, span=(0, high))


def drawn_lengths(random, counts, low=1):
    return Varying(*([random.randint(low, 6, count).tolist()] for count in counts))


def pool(name, x, **arguments):
    return op(name, "sequence_pool", unused="MaxIndex", X=x, **arguments)


def conv(name, length, start, lengths=LENGTHS, width=2, padding=0):
    trained = {"paddingTrainable": True, "PaddingData": weight(padding, width)} if padding else {}
    slots = {"X": sequences(lengths, width), "Filter": weight(length * width, 3)}
    return op(name, "sequence_conv", contextLength=length, contextStart=start, **slots, **trained)


def drawn(index):
    """A row for each of the operators on packed sequences."""
    random = generator("sequence", index)
    counts, width, window = random.randint(1, 5, 2).tolist(), random.randint(1, 6), random.randint(1, 5)
    lengths, other = drawn_lengths(random, counts), drawn_lengths(random, counts)
    x, each = sequences(lengths, width), Varying(*counts)
    starts = Varying(*([[random.randint(size)] for size in run[0]] for run in lengths))
    rests = Varying(
        *(
            [[size - at] for size, (at,) in zip(run[0], first, strict=True)]
            for run, first in zip(lengths, starts, strict=True)
        )
    )
    arguments = {
        "sequence_pool": {"X": x, "pooltype": POOLS[random.randint(6)], "unused": "MaxIndex"},
        "sequence_softmax": {"X": sequences(lengths, 1)},
        "sequence_expand": {"X": x, "Y": sequences(other, 1)},
        "sequence_expand_as": {"X": feed(each, width), "Y": sequences(other, 1)},
        "sequence_concat": {"X": [x, sequences(other, width)]},
        "sequence_reverse": {"X": x, "out": "Y"},
        "sequence_pad": {"X": x, "PadValue": weight(1), "out": ("Out", "Length")},
        "sequence_unpad": {
            "X": feed(each, 5, width),
            "Length": fed(Varying(*(run[0] for run in lengths)), "int64"),
        },
        "sequence_reshape": {"X": sequences(lengths, width * window), "new_dim": window},
        "sequence_slice": {"X": x, "Offset": fed(starts, "int64"), "Length": fed(rests, "int64")},
        "sequence_erase": {"X": tokens(lengths, 6), "tokens": random.randint(0, 6, 2).tolist()},
        "sequence_enumerate": {"X": tokens(lengths, 9), "win_size": window + 1, "pad_value": -index},
        "row_conv": {"X": x, "Filter": weight(window, width)},
        "cvm": {
            "X": sequences(lengths, width + 2, span=POSITIVE),
            "CVM": feed(each, 2),
            "out": "Y",
            "use_cvm": bool(index),
        },
        "fused_embedding_seq_pool": {
            "W": weight(5, width),
            "Ids": sequences(lengths, window, 1, dtype="int64", span=(0, 5)),
        },
        "fusion_seqpool_concat": {"X": [x, sequences(other, width)], "pooltype": POOLS[random.randint(3)]},
    }
    rows = [unconvertible(op(f"{op_type}_{index}", op_type, **given)) for op_type, given in arguments.items()]
    return [*rows, conv(f"sequence_conv_{index}", window, random.randint(-window, 2), lengths, width)]


def pooled_after_reset(p, x):
    return p.op("sequence_pool", ("Out", "MaxIndex"), X=p.op("lod_reset", X=x, target_lod=[0, 1, 4]))[0]


def pooled_twice(p, x):
    for kind in ("MAX", "SUM"):
        x = p.op("sequence_pool", ("Out", "MaxIndex"), X=p.op("tanh", X=x), pooltype=kind)[0]
    return x


ROWS = [
    *drawn(0),
    *drawn(1),
    *(
        pool(f"sequence_pool_{kind.lower()}", sequences(GAPS, 2, 3), pooltype=kind, pad_value=0.5)
        for kind in POOLS
    ),
    pool("sequence_pool_nested", sequences(NESTED, 3), pooltype="SQRT"),
    pool("sequence_pool_wide", sequences(LENGTHS, 37), pooltype="MAX", is_test=True),
    pool("sequence_pool_float64", sequences(LENGTHS, 2, dtype="float64"), pooltype="SUM"),
    op("sequence_pool_max_index", "sequence_pool", ("Out", "MaxIndex"), X=sequences(GAPS, 3), pooltype="MAX"),
    raw("pooled_twice", pooled_twice, sequences(NESTED, 2)),
    op("softmax_of_a_vector", "sequence_softmax", X=sequences(NESTED)),
    conv("conv_centred", 3, -1, GAPS),
    conv("conv_trained_padding", 4, -2, padding=3),
    conv("conv_trained_padding_ahead", 2, 0, padding=1),
    op(
        "conv_fused",
        "fusion_seqconv_eltadd_relu",
        unused="ColMat",
        X=sequences(LENGTHS, 2),
        Filter=weight(6, 3),
        Bias=weight(1, 3),
        contextLength=3,
        contextStart=-1,
    ),
    op("row_conv_padded", "row_conv", X=feed(N, W, 3), Filter=weight(3, 3)),
    op("cvm_dense", "cvm", "Y", X=feed(N, 5, span=POSITIVE), CVM=feed(N, 2)),
    op(
        "embedding_pool_padding",
        "fused_embedding_seq_pool",
        W=weight(4, 3),
        Ids=tokens(LENGTHS),
        padding_idx=Typed("long", 2),
    ),
    op(
        "pool_cvm_concat",
        "fusion_seqpool_cvm_concat",
        X=[sequences(LENGTHS, 4, span=POSITIVE)] * 2,
        CVM=feed(SEQUENCES, 2),
    ),
    op("expand_rows", "sequence_expand", X=feed(Varying(4, 2), 2), Y=sequences(GAPS, 1)),
    op(
        "expand_outer_level",
        "sequence_expand",
        X=sequences(Varying([[1, 2]], [[2, 1, 1]]), 2, dtype="int64"),
        Y=sequences(NESTED, 1),
        ref_level=0,
    ),
    op("expand_as_gaps", "sequence_expand_as", X=feed(Varying(4, 2), 2, 2), Y=sequences(GAPS, 1)),
    op("concat_gaps", "sequence_concat", X=[sequences(GAPS, 2, dtype="int32")] * 3),
    op("reverse_gaps", "sequence_reverse", "Y", X=sequences(GAPS, 2, 2, dtype="int64")),
    op(
        "pad_by_a_row",
        "sequence_pad",
        ("Out", "Length"),
        X=sequences(GAPS, 3),
        PadValue=weight(3),
        padded_length=6,
    ),
    unconvertible(
        op("unpad_matrix", "sequence_unpad", X=feed(3, W, dtype="int64"), Length=fed([2, 0, 6], "int64"))
    ),
    op("reshape_wider", "sequence_reshape", X=sequences(Varying([[2, 4]], [[6]]), 3), new_dim=6),
    op("sequence_erase_nested", "sequence_erase", X=tokens(NESTED, dtype="int32"), tokens=[0, 2]),
    op("enumerate_gaps", "sequence_enumerate", X=tokens(GAPS, dtype="int32"), win_size=2),
    unconvertible(op("reset_by_attribute", "lod_reset", X=feed(4, W), target_lod=[0, 1, 1, 4])),
    unconvertible(
        op("reset_by_values", "lod_reset", X=feed(4, 2), Y=fed(Varying([0, 4], [0, 3, 4]), "int32"))
    ),
    unconvertible(raw("pooled_after_reset", pooled_after_reset, feed(4, W))),
    op("reset_by_lod", "lod_reset", X=feed(Varying(6, 7), 2), Y=sequences(NESTED, 1)),
    op("reset_appending", "lod_reset", X=sequences([[1, 2]], 2), Y=constant([0, 1, 2, 3]), append=True),
    op("lod_through_a_sum", "elementwise_add", X=sequences(NESTED, 2), Y=feed(Varying(6, 7), 2)),
    api("mask_longest", lambda x: F.sequence_mask(x), fed(Varying([2, 0, 4], [1]), "int64")),
    api("mask_fixed", lambda x: F.sequence_mask(x, 3, "float32"), feed(N, 2, dtype="int32", span=(0, 5))),
    api(
        "mask_by_tensor",
        lambda x, n: F.sequence_mask(x, n, "bool"),
        feed(W, dtype="int64", span=(0, 5)),
        fed(Varying([4], [2]), "int32"),
    ),
    api("mask_of_floats", lambda x: F.sequence_mask(x, 4, "int32"), feed(W, span=(0, 4))),
    api(
        "exported_pool",
        lambda x: paddle.static.nn.sequence_pool(x * 2, "max"),
        sequences(LENGTHS, 3),
        only=PDMODEL,
    ),
]

X = sequences(LENGTHS, 2)
REFUSALS = [
    refused("no_lod", "sequence_pool", "needs a LoD", X=feed(3, 2)),
    refused("pool_type", "sequence_pool", "AVERAGE", X=X, pooltype="MIN"),
    refused("wide_softmax", "sequence_softmax", "2 elements", X=X),
    refused("nested_reverse", "sequence_reverse", "one level", out="Y", X=sequences(NESTED, 2)),
    refused(
        "conv_stride",
        "sequence_conv",
        "contextStride",
        NotImplementedError,
        X=X,
        Filter=weight(2, 2),
        contextLength=1,
        contextStride=2,
    ),
    refused("conv_window", "sequence_conv", "not a window", X=X, Filter=weight(2, 2), contextLength=0),
    refused(
        "conv_padding",
        "sequence_conv",
        "PaddingData has 1 rows",
        X=X,
        Filter=weight(6, 2),
        PaddingData=weight(1, 2),
        paddingTrainable=True,
        contextLength=3,
        contextStart=-1,
    ),
    refused("expand_level", "sequence_expand", "'ref_level'", X=X, Y=X, ref_level=1),
    refused("expand_counts", "sequence_expand", "4 counts", X=X, Y=sequences(GAPS, 1)),
    refused("concat_counts", "sequence_concat", "3 sequences", X=[X, sequences(GAPS, 2)]),
    refused("short_padding", "sequence_pad", "padded to 3", X=X, PadValue=weight(1), padded_length=3),
    refused("long_unpadding", "sequence_unpad", "from 0 to 3", X=feed(1, 3), Length=fed([4], "int64")),
    refused("uneven_reshape", "sequence_reshape", "6 elements", X=sequences([[3, 1]], 2), new_dim=4),
    refused(
        "slice_outside",
        "sequence_slice",
        "not inside",
        X=sequences([[3]], 2),
        Offset=fed([[2]], "int64"),
        Length=fed([[2]], "int64"),
    ),
    refused("reset_past_the_rows", "lod_reset", "from 0 to 4", X=feed(4, 2), Y=fed([0, 5], "int32")),
    refused("reset_to_nothing", "lod_reset", "0 offsets", X=feed(4, 2)),
]
