#pragma once

#include "sampan/ops/lowering.h"

namespace sampan {

// `slice` where its input is a tensor array. The result is one element, or another array, as it is declared.
void lower_array_slice(Lowering& op);

}  // namespace sampan
