from operators.rows import EMPTY, PIR, F, H, N, W, api, feed, op, paddle, refused, weight


def matmul(name, x, y, only=None, **options):
    return api(name, lambda x, y: paddle.matmul(x, y, **options), x, y, only=only)


def attention(q, k, v):
    return paddle.matmul(F.softmax(paddle.matmul(q, k, transpose_y=True) * 0.5), v)


ROWS = [
    matmul("weight", feed(H, 19), weight(19, 35)),
    matmul("weight_transposed", feed(N, 7), weight(18, 7), transpose_y=True),
    matmul("weight_on_the_left", weight(3, 4), feed(N, 4, W)),
    matmul("weight_of_batches", feed(N, 2, H, 4), weight(2, 4, 3)),
    matmul("long_sums", feed(N, 300), weight(300, 3)),
    matmul("feeds", feed(H, W), feed(W, 3)),
    matmul("left_transposed", feed(N, 4, H), weight(4, 3), transpose_x=True),
    matmul("both_transposed", feed(N, W, 3), feed(N, 4, W), transpose_x=True, transpose_y=True),
    matmul("batches", feed(N, 2, 3, W), feed(N, 2, W, 4)),
    matmul("broadcast_batches", feed(N, 1, 2, 4), feed(3, 4, 2)),
    matmul("broadcast_unknown_batch", feed(N, 2, 4), feed(2, 4, 3)),
    matmul("dot", feed(W), feed(W)),
    matmul("vector_matrix", feed(4), feed(N, 4, 3)),
    matmul("matrix_vector", feed(N, 3, 4), weight(4)),
    matmul("vectors_ignore_transposes", feed(4), feed(3, 4), transpose_x=True, transpose_y=True),
    matmul("outer", feed(H, 1), feed(1, 3)),
    matmul("float64", feed(N, 4, dtype="float64"), weight(4, 3, dtype="float64")),
    matmul("int64", feed(N, 4, dtype="int64"), feed(4, 3, dtype="int64"), only=PIR),
    matmul("empty_batch", feed(EMPTY, 4), weight(4, 3), only=PIR),
    matmul("empty_sums", feed(3, EMPTY), feed(EMPTY, 2), only=PIR),
    api("linear", lambda x, w, b: F.linear(x, w, b), feed(N, 3, 5), weight(5, 17), weight(17)),
    api("linear_then_relu", lambda x, w, b: F.relu(F.linear(x, w, b)), feed(H, 5), weight(5, 4), weight(4)),
    api("linear_then_residual", lambda x, w: paddle.matmul(x, w) * 0.5 + x, feed(N, 3, 4), weight(4, 4)),
    api("row_bias", lambda x, w, b: paddle.matmul(x, w) + b, feed(4, 3), weight(3, 4), weight(4, 1)),
    api("attention", attention, feed(N, 2, H, 3), feed(N, 2, W, 3), feed(N, 2, W, 3)),
    op("legacy", "matmul", X=feed(N, 3, 4), Y=weight(4, 2)),
    op(
        "legacy_alpha",
        "matmul",
        X=feed(N, 4, 3),
        Y=feed(N, 2, 4),
        transpose_X=True,
        transpose_Y=True,
        alpha=0.25,
    ),
    op("legacy_matrix_vector", "matmul", X=feed(H, 4), Y=weight(4)),
    op("legacy_dot", "matmul", X=feed(W), Y=feed(W)),
    op("mul", "mul", X=feed(N, 3, 2, 2), Y=weight(12, 5)),
    op("mul_rows", "mul", X=feed(N, H, 4), Y=weight(4, 3), x_num_col_dims=2),
    op("mul_columns", "mul", X=feed(N, 6), Y=feed(2, 3, 2, 2), y_num_col_dims=2),
]

REFUSALS = [
    refused("inner_sizes", "matmul_v2", ["4", "5"], X=feed(N, 4), Y=weight(5, 3)),
    refused("unknown_inner_sizes", "matmul_v2", ["6", "5"], X=feed(2, W), Y=feed(H, 3)),
    refused("batches", "matmul_v2", [], X=feed(N, 2, 4), Y=feed(3, 4, 2)),
    refused("scalar", "matmul_v2", [], X=feed(), Y=feed(3)),
    refused("mixed_dtypes", "matmul", "float64", X=feed(N, 4), Y=weight(4, 3, dtype="float64")),
    refused("mul_inner_sizes", "mul", ["12", "5"], X=feed(N, 3, 4), Y=weight(5, 3)),
    refused("mul_columns", "mul", "3", X=feed(N, 4), Y=weight(4, 3), x_num_col_dims=3),
]
