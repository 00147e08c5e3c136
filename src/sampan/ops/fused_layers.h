// The steps that Paddle's fused operators share.
#pragma once

#include "sampan/ops/lowering.h"

namespace sampan {

// With the axes from `first` on as one.
Value flattened_from(Value x, int64_t first);
// x · weights along the last axis, and the input in the slot `bias`, if there is one.
Value dense(const Lowering& op, Value x, Value weights, std::string_view bias);

}  // namespace sampan
