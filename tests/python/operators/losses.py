"""Losses and metrics. test_numerics.py has those that no Paddle runs any more."""

from operators.drawn import drawn
from operators.rows import (
    PIR,
    POSITIVE,
    F,
    N,
    W,
    api,
    beyond_paddle2,
    fed,
    feed,
    op,
    paddle,
    refused,
    unconvertible,
    weight,
)
from operators.softmax import labels

REDUCTIONS = ["none", "sum", "mean"]
PROBABLE = (0.05, 0.95)


def pairwise(draw):
    shape, delta, smoothing = draw.shape(), draw.real(0.25, 1.5), draw.real(0, 1)

    def build(x, p, q):
        entropies = [
            F.binary_cross_entropy(p, q, reduction="none"),
            F.binary_cross_entropy_with_logits(x, q, reduction="none"),
        ]
        divergences = [F.kl_div(x, q - 0.25, how) for how in (*REDUCTIONS, "batchmean")]
        errors = [F.smooth_l1_loss(x, q, "none", delta), F.square_error_cost(x, q)]
        return [*entropies, *divergences, *errors, F.label_smooth(q, epsilon=smoothing)]

    rows = draw.size()
    column, truths = feed(rows, 1, span=PROBABLE), feed(rows, 1, span=(0, 1))
    return [
        api(draw.name, build, feed(*shape), feed(*shape, span=PROBABLE), feed(*shape, span=PROBABLE)),
        api(f"{draw.name}_log_loss", lambda p, y: F.log_loss(p, y, delta / 16), column, truths),
        op(f"{draw.name}_hinge", "hinge_loss", out="Loss", Logits=feed(rows, 1), Labels=truths),
        unconvertible(op(f"{draw.name}_rank", "rank_loss", Left=feed(rows, 1), Right=column, Label=truths)),
    ]


def by_class(draw):
    rows, classes, pixels = draw.size(), draw.integer(2, 6), draw.choice([[], [2, draw.size()]])
    ignored, outer = draw.integer(0, classes), draw.shape(1, 2)

    def likelihoods(x, y, w):
        # In a reduced loss Paddle writes past its result for each ignored label, so only the last has any.
        counted = [F.nll_loss(x, y, weights, reduction=how) for how in REDUCTIONS for weights in (None, w)]
        return [*counted, F.nll_loss(x, y, w, ignored, "none")]

    scores = (
        feed(rows, classes, *pixels),
        labels(rows, *pixels, classes=classes),
        weight(classes, span=POSITIVE),
    )
    x, hard = feed(*outer, classes, span=PROBABLE), labels(*outer, 1, classes=classes)
    indices = labels(rows, 2, classes=classes)
    return [
        api(draw.name, likelihoods, *scores),
        unconvertible(
            op(f"{draw.name}_hard", "cross_entropy", out="Y", X=x, Label=hard, ignore_index=ignored)
        ),
        unconvertible(op(f"{draw.name}_soft", "cross_entropy", out="Y", X=x, Label=x, soft_label=True)),
        unconvertible(
            op(f"{draw.name}_second", "cross_entropy2", out=["Y", "MatchX"], unused="XShape", X=x, Label=hard)
        ),
        op(
            f"{draw.name}_accuracy",
            "accuracy",
            out=["Accuracy", "Correct", "Total"],
            Out=feed(rows, 2),
            Indices=indices,
            Label=labels(rows, 1, classes=classes),
        ),
    ]


SIGMOID = "sigmoid_cross_entropy_with_logits"

ROWS = [
    *drawn(pairwise),
    *drawn(by_class),
    api(
        "certainties",
        lambda p, y: F.binary_cross_entropy(p, y, reduction="none"),
        fed([0.0, 1.0, 1.0]),
        fed([1.0, 0.0, 1.0]),
    ),
    beyond_paddle2(
        api(
            "positive_weight",
            lambda x, y, w: F.binary_cross_entropy_with_logits(x, y, reduction="none", pos_weight=w),
            feed(N, 3),
            feed(N, 3, span=(0, 1)),
            weight(3, span=POSITIVE),
        )
    ),
    op(
        "ignored_labels",
        SIGMOID,
        X=fed([[90.0, -90.0, 1.0, 0.0]]),
        Label=fed([[0.0, 1.0, -1.0, 1.0]]),
        ignore_index=-1,
        normalize=True,
    ),
    api("all_ignored", lambda x, y: F.nll_loss(x, y, ignore_index=1), feed(1, 3), fed([1], "int64")),
    unconvertible(
        api(
            "logarithmic_target",
            lambda x, y: F.kl_div(x, y, "none", log_target=True),
            feed(N, W),
            feed(N, W),
            only=PIR,
        )
    ),
    # Too long for one formula, so one 0-D step streams into the next.
    beyond_paddle2(
        api(
            "scalars",
            lambda *x: paddle._C_ops.sigmoid_cross_entropy_with_logits(*x, True, -100),
            *[feed()] * 3,
        )
    ),
    api("prior", lambda y, prior: F.label_smooth(y, prior, 0.25), feed(N, 4), weight(1, 4)),
    api("float64", lambda x, y: [F.smooth_l1_loss(x, y), F.kl_div(x, y)], *[feed(N, 3, dtype="float64")] * 2),
    unconvertible(op("impossible", "cross_entropy", out="Y", X=fed([[0.0, 1.0]]), Label=fed([[0]], "int64"))),
    unconvertible(
        op("flat_labels", "cross_entropy", out="Y", X=feed(N, 3, span=PROBABLE), Label=labels(N, classes=3))
    ),
]

REFUSALS = [
    refused("label", "cross_entropy", "7", out="Y", X=feed(1, 3), Label=fed([[7]], "int64")),
    refused("reduction", "kldiv_loss", "median", out="Loss", X=feed(N), Target=feed(N), reduction="median"),
    refused("label_count", "bce_loss", ["6", "4"], X=feed(2, 3), Label=feed(2, 2)),
    refused(
        "class_weights", "nll_loss", ["4", "3"], X=feed(N, 3), Label=labels(N, classes=3), Weight=weight(4)
    ),
]
