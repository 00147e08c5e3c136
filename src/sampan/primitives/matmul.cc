#include "sampan/primitives/matmul.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/complex.h"
#include "sampan/primitives/reduction.h"

namespace sampan {

Type MatMul::type(Graph& graph, Operands operands) const {
  const Value a = operands[0];
  const Value b = operands[1];
  SAMPAN_ASSERT(a.rank() == b.rank() && a.rank() >= 2);
  require_arithmetic(a.dtype());
  graph.require(Relation::kEqual, a.size(-1), b.size(-2),
                "the left matrix has {} columns, but the right has {} rows");
  Shape shape = a.shape();
  for (int axis = 0; axis < a.rank() - 2; ++axis) {
    graph.require(Relation::kBroadcasts, a.size(axis), b.size(axis),
                  "the batch sizes {} and {} do not broadcast");
    shape[axis] = broadcast_size(a.size(axis), b.size(axis));
  }
  shape.back() = b.size(-1);
  return {common_dtype(operands), shape};
}

Value MatMul::gradient(const Backward& backward, int operand) const {
  const Value other = transpose_matrices(backward.operand(1 - operand));
  const Value unsummed = operand == 0 ? matmul(backward.gradient, other) : matmul(other, backward.gradient);
  return sum_to(unsummed, backward.operand(operand).shape());
}

Dim MatMul::flops(Value result) const { return 2 * product(result.shape()) * result.operand(0).size(-1); }

Value matmul(Value a, Value b) {
  if (is_complex(a.dtype())) return complex_matmul(a, b);
  const int rank = std::max(a.rank(), b.rank());
  return emit(MatMul{}, {with_rank(a, rank), with_rank(b, rank)});
}

Value transpose_matrices(Value x) { return move_axis(x, -1, -2); }

}  // namespace sampan
