#include "sampan/runtime/kernel.h"

#include "sampan/base/error.h"

namespace sampan {

KernelRegistry::Choice KernelRegistry::choose(Value node, const PlanOptions& options) const {
  const std::string_view primitive = node.primitive()->name();
  if (const auto found = entries_.find(primitive); found != entries_.end()) {
    for (const Entry& entry : found->second) {
      if (std::unique_ptr<Kernel> kernel = entry.make(node, options))
        return {std::move(kernel), entry.library};
    }
  }
  unimplemented("there is no {} kernel for {}", primitive, name_of(node.dtype()));
}

}  // namespace sampan
