#include "sampan/primitives/indexing.h"

#include <algorithm>
#include <array>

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

// The positions that constant indices name in a vector of sizes.
std::optional<Ints> known_positions(Value sizes, Value indices, bool wraps) {
  std::optional<Ints> positions = constant_sizes(*known_sizes(indices));
  if (!positions || sizes.rank() != 1) return std::nullopt;
  for (int64_t& position : *positions) position = checked_index(position, sizes.size(0).offset(), wraps);
  return positions;
}

}  // namespace

void index_out_of_range(int64_t index, int64_t size, bool wraps) {
  invalid("the index {} is out of range: it must be from {} to {}", index, wraps ? -size : 0, size - 1);
}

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
  const Scatter add{axis, Scatter::Combine::kAdd, wraps};
  return sum_to(emit(add, {zeros, backward.operand(1), backward.gradient}), x.shape());
}

std::optional<Shape> Gather::sizes(Operands operands) const {
  const std::optional<Ints> positions = known_positions(operands[0], operands[1], wraps);
  if (!positions) return std::nullopt;
  const Shape values = *known_sizes(operands[0]);
  Shape picked;
  for (const int64_t position : *positions) picked.push_back(values[position]);
  return picked;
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
  if (operand == 2)
    return broadcast_to(emit(Gather{axis, wraps}, {backward.gradient, indices}), updates.shape());
  return combine == Combine::kAdd ? backward.gradient
                                  : emit(*this, {backward.gradient, indices, full_like(updates, 0)});
}

std::optional<Shape> Scatter::sizes(Operands operands) const {
  const std::optional<Ints> positions = known_positions(operands[0], operands[1], wraps);
  const Shape updates = *known_sizes(operands[2]);
  if (!positions || positions->size() != updates.size() || combine != Combine::kReplace) return std::nullopt;
  Shape values = *known_sizes(operands[0]);
  for (size_t i = 0; i < updates.size(); ++i) values[(*positions)[i]] = updates[i];
  return values;
}

Type FlatIndex::type(Graph& graph, Operands operands) const {
  const Value points = operands[0];
  check_indices(points, std::max(points.rank(), 1));
  graph.require(Relation::kEqual, points.size(-1), operands[1].size(0),
                "an index has {} coordinates, not {}");
  return {DType::kInt64, {points.shape().begin(), points.shape().end() - 1}};
}

Value progression(Graph& graph, const Dim& start, const Dim& step, const Dim& count) {
  const int64_t longest = start.constant() && step.constant() ? 4096 : 8;
  const int64_t length = count.constant().value_or(-1);
  if (length < 0 || length > longest) return graph.add(Iota{count, start, step});
  Shape values(length);
  for (int64_t i = 0; i < length; ++i) values[i] = start + step * i;
  return graph.add_sizes(DType::kInt64, {length}, std::move(values));
}

Value iota(Graph& graph, const Dim& count, DType dtype) {
  return cast(progression(graph, 0, 1, count), dtype);
}

Value flat_index(Value points, const Shape& box, bool wraps) {
  return emit(FlatIndex{wraps}, {points, points.graph().add_sizes(DType::kInt64, {std::ssize(box)}, box)});
}

Value along_axis(Value x, int axis, int rank) {
  Shape shape(rank, 1);
  shape.at(axis) = product(x.shape());
  return reshape(x, std::move(shape));
}

Value take(Value x, Value indices, int axis, bool wraps) {
  const Value picked = emit(Gather{axis, wraps}, {x, along_axis(indices, axis, x.rank())});
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return reshape(picked, std::move(shape));
}

}  // namespace sampan
