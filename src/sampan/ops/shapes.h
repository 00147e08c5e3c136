// The reshapes that lowerings of every family need.
#pragma once

#include "sampan/primitives/movement.h"

namespace sampan {

Value flattened(Value x);
// Paddle takes a 0-D tensor for a vector of one element wherever an axis is named.
Value at_least_vector(Value x);
// With all its axes but the first as one.
Value as_matrix(Value x);

Value with_axis(Value x, int axis);
// The axes must have size 1.
Value without_axes(Value x, const Axes& axes);
inline Value without_axis(Value x, int axis) { return without_axes(x, {axis}); }
Value without_marked_axes(Value x, const std::vector<bool>& marked);

}  // namespace sampan
