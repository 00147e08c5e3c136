#include "sampan/backends/cpu/cpu.h"

namespace sampan {

std::string_view add_cpu_kernels(KernelRegistry& /*registry*/) { return "reference"; }

}  // namespace sampan
