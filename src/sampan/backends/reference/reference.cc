#include "sampan/backends/reference/reference.h"

namespace sampan {
namespace reference {

// Each is defined by the file of its name.
void add_elementwise(KernelRegistry& registry);
void add_images(KernelRegistry& registry);
void add_indexing(KernelRegistry& registry);
void add_movement(KernelRegistry& registry);
void add_reductions(KernelRegistry& registry);
void add_regions(KernelRegistry& registry);
void add_sequences(KernelRegistry& registry);
void add_sparse(KernelRegistry& registry);

}  // namespace reference

void add_reference_kernels(KernelRegistry& registry) {
  reference::add_elementwise(registry);
  reference::add_images(registry);
  reference::add_indexing(registry);
  reference::add_movement(registry);
  reference::add_reductions(registry);
  reference::add_regions(registry);
  reference::add_sequences(registry);
  reference::add_sparse(registry);
}

}  // namespace sampan
