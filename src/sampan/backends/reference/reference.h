// Plain kernels for every primitive that a lowering emits. They are written to be evidently right, sum in
// double, and are the oracle for the tuned ones.
#pragma once

#include "sampan/runtime/kernel.h"

namespace sampan {

void add_reference_kernels(KernelRegistry& registry);

}  // namespace sampan
