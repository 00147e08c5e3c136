// Tuned float32 kernels for the CPU.
#pragma once

#include "sampan/runtime/kernel.h"

namespace sampan {

// Adds those for the best instruction set that the processor has and SAMPAN_MAX_ISA allows, and names it.
std::string_view add_cpu_kernels(KernelRegistry& registry);

}  // namespace sampan
