// Primitives that rank the elements along an axis. They give positions, and a gather fetches the values.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "sampan/ir/graph.h"

namespace sampan {

// The first position of the largest or smallest element; the axis stays, with size 1. NaNs are passed over,
// as in Paddle, and a line of nothing else gives 0.
struct ArgReduce {
  static constexpr std::string_view kName = "arg_reduce";
  int axis;
  bool largest = true;
  DType dtype = DType::kInt64;  // Or int32.

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  bool operator==(const ArgReduce&) const = default;
};

// Where the search for the largest, or the smallest, starts.
template <class T>
constexpr T worst_value(bool largest) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity) return largest ? -Limits::infinity() : Limits::infinity();
  return largest ? Limits::lowest() : Limits::max();
}

// The int64 positions of the first `count` elements in order. A NaN is larger than any number.
struct ArgSort {
  static constexpr std::string_view kName = "arg_sort";
  enum class Method : uint8_t {
    kSort,
    kStableSort,
    kTop,
    kUnorderedTop,  // Only the last of the results is sure to be in its place.
  };
  int axis;
  Dim count;
  bool descending = false;
  Method method = Method::kStableSort;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  bool operator==(const ArgSort&) const = default;
};

struct SortItem {
  int64_t key;
  int64_t index;
};

// An integer that ascends in the wanted order, so that one compiled sort serves every dtype.
inline int64_t sort_key(int64_t value, bool descending) { return descending ? ~value : value; }
inline int64_t sort_key(double value, bool descending) {
  const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
  return sort_key(std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude, descending);
}

// Brings the `count` items of least key to the front. `count` is at least 1.
void arrange(std::span<SortItem> items, int64_t count, ArgSort::Method method);

}  // namespace sampan
