from operators.rows import (
    F,
    N,
    Varying,
    api,
    fed,
    feed,
    generator,
    op,
    paddle,
    refused,
    sequences,
    unconvertible,
    weight,
    with_lod,
)

LENGTHS = Varying([[2, 4, 1]], [[5]])
GAPS = Varying([[0, 3, 0, 2]], [[1, 0]])
PADDED = fed(Varying([4, 2], [3]), "int64")
COLUMN = fed(Varying([[4], [2]], [[3]]), "int64")
CRF_SCRATCH = ("Alpha", "EmissionExps", "TransitionExps")


def tokens(lengths, span=(0, 3), dtype="int64"):
    return sequences(lengths, 1, dtype=dtype, span=span)


def padded_tokens(*shape, span=(0, 3), dtype="int64"):
    return feed(*shape, dtype=dtype, span=span)


def decoding(name, scores, **arguments):
    tags = scores.shape[-1]
    transitions = weight(tags + 2, tags, dtype=scores.dtype)
    return op(name, "crf_decoding", "ViterbiPath", Emission=scores, Transition=transitions, **arguments)


def likelihood(name, scores, **arguments):
    tags = scores.shape[-1]
    slots = {"Emission": scores, "Transition": weight(tags + 2, tags)}
    return unconvertible(op(name, "linear_chain_crf", "LogLikelihood", CRF_SCRATCH, **slots, **arguments))


def viterbi(name, scores, lengths, has_ends):
    def build(*operands):
        return paddle.text.viterbi_decode(*operands, include_bos_eos_tag=has_ends)

    return api(name, build, scores, weight(*[scores.shape[-1]] * 2, dtype=scores.dtype), lengths)


def ctc_loss(name, classes, blank, labels, lengths, label_lengths):
    def build(*operands):
        return F.ctc_loss(*operands, blank=blank, reduction="none")

    return api(
        name,
        build,
        feed(6, len(lengths), classes),
        fed(labels, "int32"),
        fed(lengths, "int64"),
        fed(label_lengths, "int64"),
    )


def distance(name, normalized, *operands):
    def build(guesses, references, *lengths):
        if paddle.framework.in_pir_mode():  # The function below has no branch for it.
            return paddle._C_ops.edit_distance(guesses, references, *lengths, normalized)
        return paddle.nn.functional.loss.edit_distance(guesses, references, normalized, None, *lengths)

    return api(name, build, *operands)


def drawn(index):
    random = generator("labelling", index)
    count, tags = random.randint(1, 5), random.randint(3, 20)
    lengths, short = random.randint(4, 7, count).tolist(), random.randint(1, 3, count).tolist()
    padded = [padded_tokens(count, 6), padded_tokens(count, 2), fed(lengths, "int64"), fed(short, "int64")]
    return [
        decoding(f"decoding_{index}", sequences([lengths], tags)),
        likelihood(f"likelihood_{index}", sequences([lengths], tags), Label=tokens([lengths])),
        viterbi(f"viterbi_{index}", feed(count, 7, tags), fed(lengths, "int64"), has_ends=bool(index % 2)),
        op(
            f"align_{index}",
            "ctc_align",
            "Output",
            Input=tokens([lengths]),
            blank=index,
            merge_repeated=bool(index % 2),
        ),
        ctc_loss(
            f"ctc_{index}",
            tags,
            index,
            random.randint(index + 1, tags + index, (count, 2)) % tags,
            lengths,
            short,
        ),
        distance(f"distance_{index}", bool(index % 2), *padded),
    ]


ROWS = [
    *(row for index in range(3) for row in drawn(index)),
    decoding("decoding_gaps", sequences(GAPS, 4)),
    decoding("decoding_float64", sequences(LENGTHS, 3, dtype="float64")),
    decoding("decoding_labels", sequences(LENGTHS, 3), Label=tokens(LENGTHS)),
    decoding("decoding_padded", feed(N, 5, 4), Length=COLUMN),
    decoding("decoding_padded_labels", feed(N, 5, 2), Length=COLUMN, Label=padded_tokens(N, 5, span=(0, 2))),
    likelihood("likelihood_gaps", sequences(GAPS, 3), Label=tokens(GAPS)),
    likelihood("likelihood_padded", feed(N, 5, 3), Label=padded_tokens(N, 5, 1), Length=COLUMN),
    viterbi("viterbi_batches", feed(N, 5, 4), PADDED, has_ends=True),
    viterbi("viterbi_one_step", feed(3, 2, 4, dtype="float64"), fed([1, 2, 1], "int64"), has_ends=True),
    op("align_gaps", "ctc_align", "Output", Input=tokens(GAPS, dtype="int32"), blank=2),
    op("align_to_nothing", "ctc_align", "Output", Input=with_lod([[2, 1]], fed([[0], [0], [0]], "int64"))),
    op(
        "align_padded",
        "ctc_align",
        ("Output", "OutputLength"),
        Input=padded_tokens(N, 5),
        InputLength=COLUMN,
        padding_value=-7,
    ),
    ctc_loss("ctc_repeats", 4, 3, [[1, 1, 2], [0, 0, 0], [2, 1, 0]], [6, 4, 3], [3, 3, 0]),
    op(
        "ctc_packed",
        "warpctc",
        "Loss",
        "WarpCTCGrad",
        Logits=sequences(LENGTHS, 4),
        Label=tokens(Varying([[1, 2, 1]], [[2]]), (1, 4), "int32"),
        norm_by_times=True,
    ),
    op(
        "distance_packed",
        "edit_distance",
        ("Out", "SequenceNum"),
        Hyps=tokens(GAPS),
        Refs=tokens(Varying([[2, 2, 0, 4]], [[3, 1]])),
    ),
]

SCORES = {"Emission": sequences(LENGTHS, 3), "Transition": weight(5, 3)}
REFUSALS = [
    refused(
        "square_transitions",
        "crf_decoding",
        "3 rows",
        out="ViterbiPath",
        **SCORES | {"Transition": weight(3, 3)},
    ),
    refused("few_labels", "crf_decoding", "2 labels", out="ViterbiPath", Label=padded_tokens(2, 1), **SCORES),
    refused(
        "wild_label",
        "linear_chain_crf",
        "from 0 to 2",
        out="LogLikelihood",
        Label=tokens(LENGTHS, (3, 9)),
        **SCORES,
    ),
    refused(
        "long_path",
        "viterbi_decode",
        "from 0 to 2",
        out=("Scores", "Path"),
        Input=feed(1, 2, 3),
        Transition=weight(3, 3),
        Length=fed([3], "int64"),
    ),
    refused("float_path", "ctc_align", "integers", out="Output", Input=sequences(LENGTHS, 1)),
    refused(
        "wild_blank",
        "warpctc",
        "'blank' is 4",
        out="Loss",
        Logits=sequences(LENGTHS, 4),
        Label=tokens(LENGTHS),
        blank=4,
    ),
    refused(
        "wild_class",
        "warpctc",
        "from 0 to 3",
        out="Loss",
        Logits=sequences(LENGTHS, 4),
        Label=tokens(LENGTHS, (4, 9)),
    ),
    refused(
        "empty_reference",
        "edit_distance",
        "reference 0 is empty",
        Hyps=tokens(GAPS),
        Refs=tokens(GAPS),
        normalized=True,
    ),
]
