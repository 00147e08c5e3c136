// Integer arithmetic on sizes.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sampan {

// Both take a dividend that is not negative and a positive divisor.
constexpr int64_t ceil_div(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

// Python's `//`.
constexpr int64_t floor_div(int64_t dividend, int64_t divisor) {
  const int64_t quotient = dividend / divisor;
  return quotient - (dividend % divisor != 0 && (dividend < 0) != (divisor < 0));
}

// The integers from `begin` up to, but without, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  Range clipped(int64_t low, int64_t high) const {
    return {std::clamp(begin, low, high), std::clamp(end, low, high)};
  }
  bool operator==(const Range&) const = default;
};

// Part `index` of `total` items cut into `parts` nearly equal runs, with the cuts on multiples of `grain`.
inline Range share_of(int64_t total, int64_t parts, int64_t index, int64_t grain = 1) {
  const int64_t grains = ceil_div(total, grain);
  return Range{grains * index / parts * grain, grains * (index + 1) / parts * grain}.clipped(0, total);
}

}  // namespace sampan
