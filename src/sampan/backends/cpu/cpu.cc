#include "sampan/backends/cpu/cpu.h"

#include <algorithm>
#include <cstdlib>

#include "sampan/backends/cpu/layer_kernel.h"
#include "sampan/base/error.h"

namespace sampan {
namespace cpu {

// Each is defined by the file of its name.
void add_attention(KernelRegistry& registry, const Loops& loops);
void add_formulas(KernelRegistry& registry, const Loops& loops);
void add_halves(KernelRegistry& registry, const Loops& loops);
void add_images(KernelRegistry& registry, const Loops& loops);
void add_indexing(KernelRegistry& registry);
void add_layouts(KernelRegistry& registry, const Loops& loops);
void add_matmul(KernelRegistry& registry, const Loops& loops);
void add_movement(KernelRegistry& registry, const Loops& loops);
void add_patches(KernelRegistry& registry, const Loops& loops);
void add_ordering(KernelRegistry& registry, const Loops& loops);
void add_reductions(KernelRegistry& registry, const Loops& loops);
void add_regions(KernelRegistry& registry, const Loops& loops);
void add_sampling(KernelRegistry& registry, const Loops& loops);
void add_sequences(KernelRegistry& registry, const Loops& loops);
void add_sparse(KernelRegistry& registry, const Loops& loops);
void add_typed_maps(KernelRegistry& registry);
void add_typed_reductions(KernelRegistry& registry);

}  // namespace cpu

namespace {

const cpu::Loops& best_loops() {
  constexpr std::array<std::string_view, 4> kBestFirst{"avx512", "avx2", "sse4", "baseline"};
  const char* const cap = std::getenv("SAMPAN_MAX_ISA");  // NOLINT(concurrency-mt-unsafe): we never set any.
  const auto* const allowed =
      cap == nullptr || *cap == 0 ? kBestFirst.begin() : std::ranges::find(kBestFirst, cap);
  if (allowed == kBestFirst.end())
    invalid("SAMPAN_MAX_ISA must be one of {}, but it is '{}'", join(kBestFirst), cap);
  const std::vector<const cpu::Loops*> supported = cpu::supported_loops();
  return **std::ranges::find_if(supported, [&](const cpu::Loops* loops) {
    return std::ranges::find(kBestFirst, loops->name) >= allowed;
  });
}

std::unique_ptr<Kernel> make_layer(const cpu::Loops& loops, const Layer& layer) {
  if (!layer.window) return cpu::make_pointwise(loops, layer);
  if (std::unique_ptr<Kernel> depthwise = cpu::make_depthwise(loops, layer)) return depthwise;
  std::unique_ptr<Kernel> winograd = cpu::make_winograd(loops, layer);
  return winograd ? std::move(winograd) : cpu::make_convolution(loops, layer);
}

}  // namespace

std::string_view add_cpu_kernels(KernelRegistry& registry) {
  const cpu::Loops& loops = best_loops();
  registry.add<Layer>(cpu::kLibrary,
                      [&loops](const Layer& layer, Value) { return make_layer(loops, layer); });
  cpu::add_attention(registry, loops);
  cpu::add_formulas(registry, loops);
  cpu::add_halves(registry, loops);
  cpu::add_images(registry, loops);
  cpu::add_indexing(registry);
  cpu::add_layouts(registry, loops);  // Ahead of the general transpose.
  cpu::add_matmul(registry, loops);
  cpu::add_movement(registry, loops);
  cpu::add_patches(registry, loops);
  cpu::add_ordering(registry, loops);
  cpu::add_reductions(registry, loops);
  cpu::add_regions(registry, loops);
  cpu::add_sampling(registry, loops);
  cpu::add_sequences(registry, loops);
  cpu::add_sparse(registry, loops);
  cpu::add_typed_maps(registry);
  cpu::add_typed_reductions(registry);

  return loops.name;
}

}  // namespace sampan
