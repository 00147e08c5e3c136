// Primitives that make, and follow, tensors of indices. Indices are int32 or int64.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// The int64 vector 0, 1, ... of `count` elements.
struct Iota {
  static constexpr std::string_view kName = "iota";
  Dim count;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const Iota&) const = default;
};

// result[i, j, k] = x[i, indices[i, j, k], k] for `axis` 1, of operands (x, indices). They have one rank,
// and broadcast off the axis, so indices of shape [1, n, 1] pick whole slices. An index that is negative or
// too large is an error.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const { return std::to_string(axis); }
  bool operator==(const Gather&) const = default;
};

// A copy of `base` in which, for ascending j, [i, indices[i, j, k], k] is combined with updates[i, j, k], of
// operands (base, indices, updates). The updates have the sizes of `base` off the axis, and the indices
// broadcast to them.
struct Scatter {
  static constexpr std::string_view kName = "scatter";
  enum class Combine : uint8_t { kReplace, kAdd, kMultiply, kMax, kMin };
  int axis;
  Combine combine;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const { return std::to_string(axis); }
  bool operator==(const Scatter&) const = default;
};

Value iota(Graph& graph, const Dim& count, DType dtype = DType::kInt64);
inline Value gather(Value x, Value indices, int axis) { return emit(Gather{axis}, {x, indices}); }
// The slices of `x` along `axis` that `indices` names. Its axes, however many, take the place of that one.
Value take(Value x, Value indices, int axis);
inline Value scatter(Value base, Value indices, Value updates, int axis, Scatter::Combine combine) {
  return emit(Scatter{axis, combine}, {base, indices, updates});
}

}  // namespace sampan
