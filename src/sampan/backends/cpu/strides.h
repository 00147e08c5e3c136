#pragma once

#include <vector>

#include "sampan/base/tensor.h"

namespace sampan::cpu {

// Where each element of a dense output lies in some source. Axes are merged wherever they can be, so that
// inner loops are long; there are always at least two.
class Strides {
 public:
  struct Axis {
    int64_t size;
    int64_t stride;
  };

  // The strides of a dense tensor, with 0 on each axis of size 1 so that it broadcasts.
  static Ints of_dense(std::span<const int64_t> shape) {
    Ints strides(shape.size());
    int64_t stride = 1;
    for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
      strides[axis] = shape[axis] == 1 ? 0 : stride;
    return strides;
  }

  Strides(std::span<const int64_t> shape, std::span<const int64_t> strides) {
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      if (!axes_.empty() && strides[axis] == axes_.back().size * axes_.back().stride) {
        axes_.back().size *= shape[axis];
      } else {
        axes_.push_back({shape[axis], strides[axis]});
      }
    }
    if (axes_.size() < 2) axes_.resize(2, {1, 0});
  }

  const Axis& inner() const { return axes_[0]; }
  const Axis& middle() const { return axes_[1]; }

  int64_t offset_of(int64_t position) const {
    int64_t offset = 0;
    for (const Axis& axis : axes_) {
      offset += position % axis.size * axis.stride;
      position /= axis.size;
    }
    return offset;
  }

 private:
  std::vector<Axis> axes_;  // Innermost first.
};

}  // namespace sampan::cpu
