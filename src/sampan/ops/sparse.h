#pragma once

#include "sampan/ops/lowering.h"

namespace sampan {

// The rows of the input W for `ids`, if it is a sparse table; otherwise null. See SparseLookup for the rest.
Value sparse_rows(const Lowering& op, Value ids, bool forgives, int64_t padding);

}  // namespace sampan
