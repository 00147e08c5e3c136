"""Special matrix products, Einstein summation, and linear systems."""

from operators.drawn import drawn
from operators.rows import (
    EMPTY,
    PIR,
    F,
    H,
    N,
    W,
    api,
    beyond_paddle2,
    fed,
    feed,
    paddle,
    refused,
    unconvertible,
    weight,
)


def einsum(name, equation, *operands):
    return api(f"einsum_{name}", lambda *x: paddle.einsum(equation, *x), *operands)


def dominant(x):
    """Far from singular, with its large elements off the diagonal, so that rows must be exchanged."""
    return x * 0.25 + paddle.concat([identity(x)[1:], identity(x)[:1]]) * 3


def identity(x):
    size = x.shape[-1]
    return paddle.stack([(counting(x) == row).astype(x.dtype) for row in range(size)])


def counting(x):
    return paddle.cumsum(paddle.full([x.shape[-1]], 1, "int64")) - 1


def products(draw):
    b, m, k, n = (draw.size() for _ in range(4))
    alpha, beta, outputs = draw.real(-2, 2), draw.real(0.25, 2), draw.integer(1, 4)

    def build(x, y, v, c, p, q):
        chain = paddle.linalg.multi_dot([x, y, paddle.t(y), v])
        return [
            paddle.mv(x, v),
            paddle.dot(v, v),
            paddle.dot(x, x),
            paddle.addmm(c, x, y, beta, alpha),
            chain,
            paddle.bmm(p, q),
        ]

    batches = feed(b, m, k), feed(b, k, n)
    return [
        api(draw.name, build, feed(m, k), feed(k, n), feed(k), feed(*draw.narrowed([m, n])), *batches),
        api(
            f"{draw.name}_bilinear",
            lambda *x: F.bilinear(*x),
            feed(b, 3),
            feed(b, 2),
            weight(outputs, 3, 2),
            weight(1, outputs),
        ),
        unconvertible(
            api(
                f"{draw.name}_baddbmm",
                lambda *x: paddle.baddbmm(*x, beta, alpha),
                feed(b, m, n),
                *batches,
                only=PIR,
            )
        ),
    ]


def equation(draw):
    sizes = {label: draw.size() for label in "abcde"}
    terms = ["".join("abcde"[axis] for axis in draw.axes(sizes)[:3]) for _ in range(draw.integer(1, 4))]
    labels = sorted(set("".join(terms)))
    result = "".join(labels[axis] for axis in draw.axes(labels)[:3])
    operands = [feed(*(sizes[label] for label in term), span=(-1, 1)) for term in terms]
    return [einsum(draw.name, f"{','.join(terms)}->{result}", *operands)]


def systems(draw):
    batch, size, dtype = draw.shape(0, 2), draw.integer(2, 5), draw.choice(["float32", "float64"])
    upper, transposes, unit, power = draw.flag(), draw.flag(), draw.flag(), draw.integer(2, 6)

    def build(x, y):
        linalg, a, heavy = paddle.linalg, dominant(x), x * 0.25 + identity(x) * 3
        factor = linalg.cholesky(paddle.matmul(a, a, transpose_y=True), upper)
        triangular = linalg.triangular_solve(heavy, y, upper, transposes, unit)
        solved = [linalg.solve(a, y), triangular, linalg.cholesky_solve(y, factor, upper)]
        return [paddle.inverse(a), factor, *solved]

    def determinants(x):
        return [paddle.linalg.det(x), paddle.linalg.slogdet(dominant(x))]

    def powers(x):
        return [paddle.linalg.matrix_power(dominant(x) / 3, n) for n in (0, power, -power)]

    return [
        api(draw.name, build, feed(*batch, size, size, dtype=dtype), feed(*batch, size, 5, dtype=dtype)),
        api(f"{draw.name}_determinants", determinants, feed(*batch, size, size, dtype=dtype)),
        # Paddle 3 exports no power of an unknown number of matrices.
        api(f"{draw.name}_powers", powers, feed(*(each.first for each in batch), size, size, dtype=dtype)),
    ]


SINGULAR = fed([[1.0, 2.0], [2.0, 4.0]])

ROWS = [
    *drawn(products),
    *drawn(equation, 6),
    *drawn(systems, 4),
    api("bilinear_without_bias", lambda *x: F.bilinear(*x), feed(N, 3), feed(N, 2), feed(4, 3, 2)),
    api("dot_integers", lambda x: paddle.dot(x, x), feed(W, dtype="int64")),
    api("chain_of_vectors", lambda *x: paddle.linalg.multi_dot(list(x)), feed(3), weight(3, 4), feed(4)),
    api("empty_batch", lambda x, y: paddle.bmm(x, y), feed(EMPTY, 2, 3), feed(EMPTY, 3, 2), only=PIR),
    api(
        "translated_mul",
        lambda x, w: paddle._C_ops.matmul_with_flatten(x, w, 1, 1),
        feed(N, 2, 3),
        weight(6, 2),
        only=PIR,
    ),
    einsum("attention", "bhid,bhjd->bhij", feed(N, 2, H, 3), feed(N, 2, W, 3)),
    einsum("weight", "bsh,hnd->bnsd", feed(N, H, 4), weight(4, 2, 3)),
    einsum("weight_first", "oc,nchw->nohw", weight(3, 4), feed(N, 4, 2, W)),
    einsum("outer", "i,j->ij", feed(H), feed(W)),
    einsum("inner", "i,i->", feed(H), feed(H)),
    einsum("implicit", "kj,ji", feed(N, 3), feed(3, W)),
    einsum("ellipsis", "...ij,...jk->...ik", feed(N, 3, 2, W), feed(N, 3, W, 2)),
    beyond_paddle2(einsum("broadcast_ellipsis", "...ij,...jk->...ik", feed(N, 3, 2, W), feed(3, W, 2))),
    einsum("inner_ellipsis", "i...j,j->...i", feed(N, 3, 2, W), feed(W)),
    beyond_paddle2(einsum("broadcast_batch", "bij,bjk->bik", feed(1, 2, W), feed(N, W, 3))),
    beyond_paddle2(einsum("broadcast_sum", "ij,jk->ik", feed(N, 1), feed(W, 3))),
    einsum("diagonal", "ii->i", feed(H, H)),
    einsum("trace", "ii", feed(H, H)),
    einsum("repeated_and_joined", "iji,jk->ki", feed(3, W, 3), feed(W, 2)),
    einsum("float64", "ij,kj->k", feed(N, 3, dtype="float64"), feed(W, 3, dtype="float64")),
    api("solve_vector", lambda x, y: paddle.linalg.solve(dominant(x), y), feed(3, 3), feed(3)),
    api("solve_vectors", lambda x, y: paddle.linalg.solve(dominant(x), y), feed(N, 3, 3), feed(N, 3)),
    api("solve_broadcast", lambda x, y: paddle.linalg.solve(dominant(x), y), feed(3, 3), feed(N, 3, 2)),
    api("inverse_of_weight", lambda x, w: x @ paddle.inverse(dominant(w)), feed(N, 3), weight(3, 3)),
    api("singular_determinant", lambda x: [paddle.linalg.det(x), paddle.linalg.slogdet(x)], SINGULAR),
]

PAIR = [feed(N, 3), feed(4, 2)]
REFUSALS = [
    refused("bmm_of_matrices", "bmm", "rank 3", X=feed(N, 3), Y=feed(3, 2)),
    refused("dot_sizes", "dot", ["3", "4"], X=feed(3), Y=feed(4)),
    refused("addmm_input", "addmm", [], Input=feed(5), X=feed(N, 3), Y=feed(3, 2)),
    refused("einsum_sizes", "einsum", ["3", "4"], Operands=PAIR, equation="ij,jk->ik"),
    refused("einsum_count", "einsum", "1 inputs", Operands=PAIR, equation="ij->i"),
    refused("einsum_rank", "einsum", "'ijk'", Operands=PAIR, equation="ijk,lm->i"),
    refused("einsum_letters", "einsum", "'1'", Operands=PAIR, equation="i1,lm->i"),
    refused("einsum_result", "einsum", "'z'", Operands=PAIR, equation="ij,lm->z"),
    refused("einsum_diagonal", "einsum", ["2", "3"], Operands=PAIR[:1], equation="ii"),
    refused("singular", "inverse", "singular", out="Output", Input=SINGULAR),
    refused("not_square", "determinant", "square", Input=feed(N, 3)),
    refused("not_definite", "cholesky", "positive definite", X=fed([[1.0, 2.0], [2.0, 1.0]])),
    refused("solve_rows", "solve", ["3", "4"], X=feed(3, 3), Y=feed(4, 2)),
]
