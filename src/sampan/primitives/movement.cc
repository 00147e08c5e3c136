#include "sampan/primitives/movement.h"

#include <algorithm>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

void require_sizes(Graph& graph, const Shape& shape) {
  for (const Dim& size : shape)
    graph.require(Relation::kAtLeast, size, 0, "a size of the result would be {0}");
}

void require_inside(Graph& graph, const Shape& starts, const Shape& inner, const Shape& outer) {
  SAMPAN_ASSERT(starts.size() == inner.size() && inner.size() == outer.size());
  require_sizes(graph, inner);
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    graph.require(Relation::kAtLeast, starts[axis], 0, "a part would start at {0}");
    graph.require(Relation::kAtLeast, outer[axis], starts[axis] + inner[axis],
                  "an axis of size {} has no part that ends at {}");
  }
}

}  // namespace

Type Reshape::type(Graph& graph, Operands operands) const {
  require_sizes(graph, shape);
  graph.require(Relation::kEqual, product(operands[0].shape()), product(shape),
                "cannot reshape {} elements into a shape of {}");
  return {operands[0].dtype(), shape};
}

Value Reshape::gradient(const Backward& backward, int operand) const {
  return reshape(backward.gradient, backward.operand(operand).shape());
}

Type Transpose::type(Graph& /*graph*/, Operands operands) const {
  const Value x = operands[0];
  if (!std::ranges::is_permutation(permutation, identity_permutation(x.rank()))) {
    invalid("[{}] is not an order of {} axes", describe(), x.rank());
  }
  return {x.dtype(), permuted(x.shape(), permutation)};
}

Value Transpose::gradient(const Backward& backward, int /*operand*/) const {
  return transpose(backward.gradient, inverse(permutation));
}

std::string Transpose::describe() const { return join(permutation, ","); }

Type Broadcast::type(Graph& graph, Operands operands) const {
  const Value x = operands[0];
  SAMPAN_ASSERT(x.shape().size() == shape.size());
  require_sizes(graph, shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    constexpr std::string_view kComplaint = "a size of {} does not broadcast to {}";
    graph.require(Relation::kBroadcasts, x.size(axis), shape[axis], kComplaint);
    graph.require(Relation::kEqual, broadcast_size(x.size(axis), shape[axis]), shape[axis], kComplaint);
  }
  return {x.dtype(), shape};
}

Value Broadcast::gradient(const Backward& backward, int operand) const {
  return sum_to(backward.gradient, backward.operand(operand).shape());
}

std::optional<Shape> Broadcast::sizes(Operands operands) const {
  const std::optional<Shape> values = known_sizes(operands[0]);
  if (!values || values->size() != 1) return std::nullopt;
  return Shape(product(shape).offset(), values->front());
}

Type Slice::type(Graph& graph, Operands operands) const {
  require_inside(graph, starts, shape, operands[0].shape());
  return {operands[0].dtype(), shape};
}

Value Slice::gradient(const Backward& backward, int operand) const {
  return emit(Pad{starts, backward.operand(operand).shape()}, {backward.gradient});
}

std::optional<Shape> Slice::sizes(Operands operands) const {
  const std::optional<Shape> values = known_sizes(operands[0]);
  if (!values || shape.size() != 1 || !starts[0].constant()) return std::nullopt;
  const auto first = values->begin() + starts[0].offset();
  return Shape(first, first + shape[0].offset());
}

Type Pad::type(Graph& graph, Operands operands) const {
  require_inside(graph, starts, operands[0].shape(), shape);
  return {operands[0].dtype(), shape};
}

Value Pad::gradient(const Backward& backward, int operand) const {
  return slice(backward.gradient, starts, backward.operand(operand).shape());
}

Type Concat::type(Graph& graph, Operands operands) const {
  Shape shape = operands[0].shape();
  for (const Value part : operands.subspan(1)) {
    require_rank(part, operands[0].rank(), "each input");
    for (int i = 0; i < part.rank(); ++i) {
      shape[i] = i == axis ? shape[i] + part.size(i)
                           : graph.unify(shape[i], part.size(i),
                                         "the inputs differ off the joined axis: {} against {}");
    }
  }
  return {common_dtype(operands), shape};
}

Value Concat::gradient(const Backward& backward, int operand) const {
  Dim start = 0;
  for (int i = 0; i < operand; ++i) start = start + backward.operand(i).size(axis);
  const Value part = backward.operand(operand);
  return reshape(slice_axis(backward.gradient, axis, start, part.size(axis)), part.shape());
}

std::optional<Shape> Concat::sizes(Operands operands) const {
  if (axis != 0) return std::nullopt;
  Shape joined;
  for (const Value part : operands)
    std::ranges::copy(known_sizes(part).value_or(Shape()), std::back_inserter(joined));
  return joined;
}

Axes identity_permutation(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes undone(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) undone[permutation[axis]] = axis;
  return undone;
}

Axes moving_axis(int rank, int from, int to) {
  Axes axes = identity_permutation(rank);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

Value reshape(Value x, Shape shape) { return x.shape() == shape ? x : emit(Reshape{std::move(shape)}, {x}); }

Value with_rank(Value x, int rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  return reshape(x, std::move(shape));
}

Value transpose(Value x, Axes permutation) {
  return permutation == identity_permutation(x.rank()) ? x : emit(Transpose{std::move(permutation)}, {x});
}

Value move_axis(Value x, int from, int to) {
  return transpose(x, moving_axis(x.rank(), checked_axis(from, x.rank()), checked_axis(to, x.rank())));
}

Value broadcast_to(Value x, Shape shape) {
  x = with_rank(x, static_cast<int>(shape.size()));
  return x.shape() == shape ? x : emit(Broadcast{std::move(shape)}, {x});
}

Value slice(Value x, Shape starts, Shape shape) {
  const bool whole = x.shape() == shape && starts == Shape(shape.size(), 0);
  return whole ? x : emit(Slice{std::move(starts), std::move(shape)}, {x});
}

Value slice_axis(Value x, int axis, const Dim& start, const Dim& size) {
  Shape starts(x.rank(), 0);
  Shape shape = x.shape();
  starts[axis] = start;
  shape[axis] = size;
  return slice(x, std::move(starts), std::move(shape));
}

Value concat(std::vector<Value> parts, int axis) {
  return parts.size() == 1 ? parts[0] : emit(Concat{axis}, std::move(parts));
}

}  // namespace sampan
