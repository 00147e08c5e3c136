// Primitives that make, and follow, tensors of indices. Indices are int32 or int64.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

[[noreturn]] void index_out_of_range(int64_t index, int64_t size, bool wraps);

// The position that `index` names on an axis of `size`. With `wraps`, a negative one counts from the end.
inline int64_t checked_index(int64_t index, int64_t size, bool wraps) {
  const int64_t position = wraps && index < 0 ? index + size : index;
  if (position < 0 || position >= size) index_out_of_range(index, size, wraps);
  return position;
}

// The int64 vector start, start + step, ... of `count` elements.
struct Iota {
  static constexpr std::string_view kName = "iota";
  Dim count;
  Dim start = 0;
  Dim step = 1;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const Iota&) const = default;
};

// result[i, j, k] = x[i, indices[i, j, k], k] for `axis` 1, of operands (x, indices). They have one rank,
// and broadcast off the axis, so indices of shape [1, n, 1] pick whole slices. Each index goes through
// `checked_index`.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int axis;
  bool wraps = false;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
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
  bool wraps = false;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
  std::string describe() const { return std::to_string(axis); }
  bool operator==(const Scatter&) const = default;
};

// The int64 position in a dense box of each point, of operands (points, the box's int64 sizes). The
// coordinates lie along the points' last axis, which the result lacks. Each goes through `checked_index`.
struct FlatIndex {
  static constexpr std::string_view kName = "flat_index";
  bool wraps = false;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const FlatIndex&) const = default;
};

// A short one is a constant, or holds sizes.
Value progression(Graph& graph, const Dim& start, const Dim& step, const Dim& count);
Value iota(Graph& graph, const Dim& count, DType dtype = DType::kInt64);
Value flat_index(Value points, const Shape& box, bool wraps = false);
// The elements of `x` as a tensor of `rank` whose other axes have size 1.
Value along_axis(Value x, int axis, int rank);
inline Value gather(Value x, Value indices, int axis) { return emit(Gather{axis}, {x, indices}); }
// The slices of `x` along `axis` that `indices` names. Its axes, however many, take the place of that one.
Value take(Value x, Value indices, int axis, bool wraps = false);
inline Value scatter(Value base, Value indices, Value updates, int axis, Scatter::Combine combine) {
  return emit(Scatter{axis, combine}, {base, indices, updates});
}

}  // namespace sampan
