#include "sampan/primitives/indexing.h"

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

void check_indices(Value indices, int rank) {
  if (indices.dtype() != DType::kInt32 && indices.dtype() != DType::kInt64)
    invalid("indices must be int32 or int64, but they are {}", name_of(indices.dtype()));
  require_rank(indices, rank, "the indices");
}

Dim broadcast_with_indices(Graph& graph, const Dim& data, const Dim& indices) {
  graph.require(Relation::kBroadcasts, data, indices, "the data has size {} where the indices have {}");
  return broadcast_size(data, indices);
}

}  // namespace

Type Iota::type(Graph& graph, Operands /*operands*/) const {
  graph.require(Relation::kAtLeast, count, 0, "a size of the result would be {0}");
  return {DType::kInt64, {count}};
}

Type Gather::type(Graph& graph, Operands operands) const {
  const Value x = operands[0];
  check_indices(operands[1], x.rank());
  Shape shape = operands[1].shape();
  for (int i = 0; i < x.rank(); ++i) {
    if (i != axis) shape[i] = broadcast_with_indices(graph, x.size(i), shape[i]);
  }
  return {x.dtype(), shape};
}

Value Gather::gradient(const Backward& backward, int operand) const {
  const Value x = backward.operand(operand);
  Shape shape = backward.gradient.shape();
  shape[axis] = x.size(axis);
  const Value zeros = broadcast_to(scalar_like(x, 0), shape);
  return sum_to(scatter(zeros, backward.operand(1), backward.gradient, axis, Scatter::Combine::kAdd),
                x.shape());
}

Type Scatter::type(Graph& graph, Operands operands) const {
  const Value base = operands[0];
  const Value updates = operands[2];
  common_dtype(std::array{base, updates});
  check_indices(operands[1], base.rank());
  require_rank(updates, base.rank(), "the updates");
  for (int i = 0; i < base.rank(); ++i) {
    if (i != axis)
      graph.unify(base.size(i), updates.size(i), "the data has size {} where the updates have {}");
    graph.unify(broadcast_with_indices(graph, updates.size(i), operands[1].size(i)), updates.size(i),
                "there are {} indices for {} updates");
  }
  return base.type();
}

Value Scatter::gradient(const Backward& backward, int operand) const {
  if (combine != Combine::kAdd && combine != Combine::kReplace) no_gradient_for(kName);
  const Value indices = backward.operand(1);
  const Value updates = backward.operand(2);
  if (operand == 2) return broadcast_to(gather(backward.gradient, indices, axis), updates.shape());
  return combine == Combine::kAdd ? backward.gradient
                                  : scatter(backward.gradient, indices, full_like(updates, 0), axis, combine);
}

Value iota(Graph& graph, const Dim& count, DType dtype) { return cast(graph.add(Iota{count}), dtype); }

Value take(Value x, Value indices, int axis) {
  Shape along_axis(x.rank(), 1);
  along_axis.at(axis) = product(indices.shape());
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return reshape(gather(x, reshape(indices, std::move(along_axis)), axis), std::move(shape));
}

}  // namespace sampan
