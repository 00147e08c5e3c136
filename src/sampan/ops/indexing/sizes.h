// Arithmetic on the integers that operators take as sizes and bounds. A Dim has no branches, so a condition
// is a Dim that is 1 or 0.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Whether `size` was read from a tensor's elements, and so may turn out to be any integer, -1 and 0 included.
inline bool is_measured(const Dim& size) { return size.symbol_index() && !size.never_negative(); }

// Unlike `min`, does not overflow on the huge numbers that stand for "no bound".
inline Dim clipped(const Dim& size, const Dim& low, const Dim& high) {
  return 0 - max(0 - max(size, low), 0 - high);
}

inline Dim is_negative(const Dim& size) { return min(max(0 - size, 0), 1); }

// A negative index counts from the end.
inline Dim from_start(const Dim& index, const Dim& size) { return index + is_negative(index) * size; }

// `size`, or `otherwise` where that is negative, as in the sizes that mean "keep" or "the rest".
inline Dim unless_negative(const Dim& size, const Dim& otherwise) {
  if (is_measured(size)) return max(size + is_negative(size) * (otherwise - size), 0);
  return size.constant().value_or(0) < 0 ? otherwise : size;
}

}  // namespace sampan
