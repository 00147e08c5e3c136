// Checks that many type rules and lowerings share. Each throws kInvalidArgument.
#pragma once

#include <string_view>

#include "sampan/ir/value.h"

namespace sampan {

// The one dtype of `operands`.
DType common_dtype(Operands operands);
// Float32 or float64.
void require_floating(Value x);
// `what` names the value in the message: "the filter".
void require_rank(Value x, int rank, std::string_view what);
// `axis` counted from the start, where a negative one counts from the end.
int checked_axis(int64_t axis, int rank);

}  // namespace sampan
