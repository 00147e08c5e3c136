from math import inf

from operators.rows import EMPTY, PIR, F, N, W, api, fed, feed, op, refused

ENTROPY = "softmax_with_cross_entropy"
ENTROPY_SLOTS = ["Loss", "Softmax"]


def both(name, x, only=None, **options):
    return api(name, lambda x: [F.softmax(x, **options), F.log_softmax(x, **options)], x, only=only)


def entropy(name, logits, labels, **options):
    def build(logits, labels):
        return F.softmax_with_cross_entropy(logits, labels, return_softmax=True, **options)

    return api(f"entropy_{name}", build, logits, labels)


def labels(*shape, classes, dtype="int64"):
    return feed(*shape, dtype=dtype, span=(0, classes))


ROWS = [
    both("last_axis", feed(N, 2, W)),
    both("long_rows", feed(N, 83, span=(-9, 9))),
    both("channels", feed(N, 3, 2, W), axis=1),
    both("first_axis", feed(N, 3), axis=0),
    both("negative_axis", feed(N, 3, 4), axis=-2),
    both("one_class", feed(N, 1)),
    both("scalar", feed()),
    both("large_logits", feed(N, 5, span=(1000, 1010))),
    both("float64", feed(N, 5, dtype="float64")),
    both("empty_batch", feed(EMPTY, 5), only=PIR),
    api("masked", lambda x: F.softmax(x), fed([[0.0, -inf, 1.0], [-1e9, 2.0, -1e4]])),
    op("softmax_default_axis", "softmax", X=feed(N, 2, 3)),
    entropy("hard", feed(N, 5), labels(N, 1, classes=5)),
    entropy("hard_int32", feed(N, 5), labels(N, 1, classes=5, dtype="int32")),
    entropy("hard_axis", feed(N, 3, W), labels(N, 1, W, classes=3), axis=1),
    entropy("ignored", feed(N, W, 3), labels(N, W, 1, classes=3), ignore_index=1),
    entropy("ignored_by_default", feed(3, 4), fed([[2], [-100], [0]], "int64")),
    entropy("soft", feed(N, 5), feed(N, 5, span=(0, 0.4)), soft_label=True),
    entropy("soft_axis", feed(N, 3, W), feed(N, 3, W, span=(0, 0.7)), soft_label=True, axis=1),
    op("entropy_float_labels", ENTROPY, out=ENTROPY_SLOTS, Logits=feed(2, 5), Label=fed([[4.0], [1.0]])),
    op("entropy_defaults", ENTROPY, out=ENTROPY_SLOTS, Logits=feed(N, 5), Label=labels(N, 1, classes=5)),
    op(
        "entropy_of_probabilities",
        ENTROPY,
        out=ENTROPY_SLOTS,
        Logits=feed(N, 5, span=(0.05, 0.4)),
        Label=labels(N, 1, classes=5),
        use_softmax=False,
    ),
]

REFUSALS = [
    refused("axis", "softmax", "2", X=feed(N, 3), axis=2),
    refused("negative_axis", "log_softmax", "-3", X=feed(N, 3), axis=-3),
    refused("integers", "softmax", "int32", X=feed(N, 3, dtype="int32")),
    refused("label_count", ENTROPY, [], out=ENTROPY_SLOTS, Logits=feed(N, 5), Label=labels(3, 1, classes=5)),
    refused(
        "label_out_of_range",
        ENTROPY,
        ["7", "5"],
        error=(ValueError, IndexError),
        out=ENTROPY_SLOTS,
        Logits=feed(2, 5),
        Label=fed([[1], [7]], "int64"),
    ),
]
