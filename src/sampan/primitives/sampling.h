// Reading an image or a volume between its pixels.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Linear interpolation at given points, with zeros outside. The operands are
//   the source       [batch, height, width, channels], or with a depth too;
//   the points       [batch, rows, columns, groups · taps · axes], in pixels;
//   their factors    [batch, rows, columns, groups · taps], which may be left out.
// Each group of channels has its own points. The result is [batch, rows, columns, taps · channels].
struct Sample {
  static constexpr std::string_view kName = "sample";
  int64_t groups = 1;
  int64_t taps = 1;
  bool innermost_first = false;  // A point is (x, y), and not (y, x).

  // Calls `action(pixel, weight)` for the pixels around `point` that lie inside `sides` and have some weight.
  // They are counted row by row. A point with a NaN has none.
  template <class Real, class Action>
  void for_each_corner(const Real* point, std::span<const int64_t> sides, Action action) const {
    if (sides.size() == 2) return corners<2>(point, sides, 0, Real{1}, action);
    corners<3>(point, sides, 0, Real{1}, action);
  }

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const Sample&) const = default;

 private:
  // Goes on along the last `kAxes` axes from a `pixel` and `weight` that the others have given.
  template <size_t kAxes, class Real, class Action>
  void corners(const Real* point, std::span<const int64_t> sides, int64_t pixel, Real weight,
               Action& action) const {
    if constexpr (kAxes == 0) {
      action(pixel, weight);
    } else {
      const int64_t side = sides[sides.size() - kAxes];
      const Real place = point[innermost_first ? kAxes - 1 : sides.size() - kAxes];
      if (!(place > -1 && place < static_cast<Real>(side))) return;
      const int64_t low = place < 0 ? -1 : static_cast<int64_t>(place);
      const Real past = place - static_cast<Real>(low);
      if (low >= 0 && low < side)
        corners<kAxes - 1>(point, sides, pixel * side + low, weight * (1 - past), action);
      if (past > 0 && low + 1 < side)
        corners<kAxes - 1>(point, sides, pixel * side + low + 1, weight * past, action);
    }
  }
};

}  // namespace sampan
