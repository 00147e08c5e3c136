// The activations that Paddle's fusion passes name in an attribute of the operator that absorbed them.
#pragma once

#include <string_view>

#include "sampan/ir/value.h"

namespace sampan {

// The activation `name` of `x`; "" and "identity" are none, and an unknown name throws. `alpha` and `beta`
// are the operator's `fuse_alpha` and `fuse_beta`: a slope and an offset, or the bounds of a clip.
Value fused_activation(Value x, std::string_view name, double alpha = 0, double beta = 0);

}  // namespace sampan
