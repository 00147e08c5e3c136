// Where the channels are, for the operators that have a layout attribute.
#pragma once

#include "sampan/ops/lowering.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/movement.h"

namespace sampan {

inline bool channels_last(const Lowering& op, std::string_view layout) {
  constexpr int kLastOnes = 3;
  return op.choice(layout, {"NHWC", "NLC", "NDHWC", "NCHW", "NCL", "NC", "NCDHW", "AnyLayout"}) < kLastOnes;
}

inline int channel_axis(const Lowering& op, std::string_view layout, Value x) {
  return checked_axis(channels_last(op, layout) ? -1 : 1, x.rank());
}

// `values`, one for each channel of `x`, shaped to broadcast against it.
inline Value per_channel(Value values, Value x, int axis) {
  Shape shape(x.rank(), 1);
  shape[axis] = x.graph().unify(x.size(axis), product(values.shape()),
                                "the input has {} channels, but a parameter has {}");
  return reshape(values, std::move(shape));
}

}  // namespace sampan
