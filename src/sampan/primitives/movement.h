// Primitives that rearrange elements and compute nothing. The functions below them emit nothing for a
// movement that changes nothing.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

using Axes = std::vector<int>;

struct Reshape {
  static constexpr std::string_view kName = "reshape";
  Shape shape;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const { return known_sizes(operands[0]); }
  bool operator==(const Reshape&) const = default;
};

// Axis i of the result is axis permutation[i] of the operand.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  Axes permutation;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const;
  bool operator==(const Transpose&) const = default;
};

// Repeats the operand, which has the same rank, along its axes of size 1.
struct Broadcast {
  static constexpr std::string_view kName = "broadcast";
  Shape shape;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
  bool operator==(const Broadcast&) const = default;
};

// The box of `shape` whose first corner is `starts`.
struct Slice {
  static constexpr std::string_view kName = "slice";
  Shape starts;
  Shape shape;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
  bool operator==(const Slice&) const = default;
};

// Zeros of `shape`, with the operand placed at `starts`.
struct Pad {
  static constexpr std::string_view kName = "pad";
  Shape starts;
  Shape shape;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  bool operator==(const Pad&) const = default;
};

struct Concat {
  static constexpr std::string_view kName = "concat";
  int axis;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
  std::string describe() const { return std::to_string(axis); }
  bool operator==(const Concat&) const = default;
};

Axes identity_permutation(int rank);
Axes inverse(const Axes& permutation);
// The permutation that takes axis `from` to position `to` and keeps the others in order.
Axes moving_axis(int rank, int from, int to);

// `items` as a transpose would order them.
template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Axes& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (const int axis : permutation) result.push_back(items[axis]);
  return result;
}

Value reshape(Value x, Shape shape);
// Adds leading axes of size 1.
Value with_rank(Value x, int rank);
Value transpose(Value x, Axes permutation);
// A negative axis counts from the end.
Value move_axis(Value x, int from, int to);
Value broadcast_to(Value x, Shape shape);
Value slice(Value x, Shape starts, Shape shape);
Value slice_axis(Value x, int axis, const Dim& start, const Dim& size);
Value concat(std::vector<Value> parts, int axis);

}  // namespace sampan
